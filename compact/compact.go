package compact

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hame/hame"
	"github.com/hame/hame/host"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// Config describes compaction. Its zero value works.
type Config struct {
	// Summariser opens the model that writes summaries. Without it, or if that
	// model fails, the step's own model does.
	Summariser func(ctx context.Context) (llm.Model, error)
	// Host returns the place whose Temp folder gets the whole of what is masked or
	// cut, for the model to read. Without it the model must call the tool again.
	Host func(r *hame.Run) host.Host
	// Changed lists the files that the session has changed, for each summary to end
	// with. If it is nil, or returns nil, the log's successful writes are listed.
	Changed func(ctx context.Context, r *hame.Run) []string
	// KeepTools names tools whose results are kept like the user's own words.
	KeepTools []string
	// NoMask summarises without masking first.
	NoMask bool
	// Before and After are told of each compaction; the trigger is "auto" or
	// "manual". An error from Before vetoes it, and a *hame.Stop ends the run.
	Before, After func(ctx context.Context, r *hame.Run, trigger string) error
}

// The rules that events and manifests name.
const (
	ruleMask    = "mask-old-output"
	ruleCold    = "mask-while-cache-is-cold"
	ruleSummary = "summarise-old-steps"
	ruleManual  = "summarise-on-request"
	ruleTrim    = "drop-old-steps"
	ruleClip    = "cut-to-fit-window"
)

// Middleware returns the middleware. Put it after any that chooses the model.
func Middleware(config Config) hame.Middleware {
	return hame.Middleware{Name: "context", BeforeAgent: config.noteLostFiles, BeforeModel: config.capTurn, WrapModel: config.wrapModel, WrapTool: config.capResult}
}

// Now summarises a session between its runs, whatever its size. The summary
// dwells on focus, if there is one. If it is rejected, nothing changes.
func Now(ctx context.Context, s *hame.Session, config Config, focus string) error {
	return s.Between(ctx, "context", func(r *hame.Run) error {
		j := &job{Config: config, run: r, model: r.Setup().Model, focus: focus, why: "the user asked for it"}
		j.measure()
		p := j.plan(0)
		if len(p.old) == 0 {
			return errors.New("there is nothing to summarise yet")
		}
		if err := callHook(ctx, config.Before, r, "manual"); err != nil {
			return err
		}
		j.measure()
		if err := j.summarise(ctx, j.plan(0), ruleManual); err != nil {
			return err
		}
		return callHook(ctx, config.After, r, "manual")
	})
}

func callHook(ctx context.Context, hook func(context.Context, *hame.Run, string) error, r *hame.Run, trigger string) error {
	if hook == nil {
		return nil
	}
	return hook(ctx, r, trigger)
}

// job is the compaction work of one step.
type job struct {
	Config
	windowUse
	run        *hame.Run
	model      llm.Model
	focus, why string
	vetoed     bool
	// asked is the step's edit, which a summary request repeats to match the cache.
	asked session.Edit
	// extended says that a summary request has extended the conversation already.
	extended bool
	// thrifty lowers the limit to where the price of long prompts begins.
	thrifty bool
	// believed is the window at the start of the step, and guessed says that it has been lowered since.
	believed int
	guessed  bool
}

func (config Config) wrapModel(ctx context.Context, c hame.ModelCall, next hame.ModelFunc) (*llm.Reply, error) {
	j := &job{Config: config, run: c.Run, model: c.Model, asked: c.Edit}
	if err := j.prepare(ctx); err != nil {
		return nil, err
	}
	j.believed = cmp.Or(j.window, unknownLimit)
	for overflows := 0; ; overflows++ {
		c.Edit.Hide = slices.Concat(j.asked.Hide, j.hide)
		if err := j.noticeHidden(); err != nil {
			return nil, err
		}
		reply, err := next(ctx, c)
		if err == nil && reply != nil {
			return reply, j.noticeTruncation(reply.Usage)
		}
		if llm.ClassOf(err) != llm.Overflow {
			return reply, err
		}
		if err := j.recover(ctx, err, overflows == 0); err != nil {
			return nil, err
		}
	}
}

func (j *job) prepare(ctx context.Context) error {
	j.measure()
	switch {
	case j.size > j.limit:
		j.why = fmt.Sprintf("the request would take %d tokens, and %d fit", j.size, j.limit)
		return j.compact(ctx)
	case j.nearsLongPrice():
		return j.avoidLongPrice(ctx)
	case !j.NoMask && j.cacheIsCold():
		return j.maskCold(ctx)
	}
	return nil
}

// avoidLongPrice shrinks the old steps, and nothing else: a price is no reason to
// cut the user's words or the latest step. If those alone pass it, it is paid.
func (j *job) avoidLongPrice(ctx context.Context) error {
	defer func() {
		j.thrifty = false
		j.measure()
	}()
	j.thrifty = true
	j.measure()
	p := j.plan(recentShare)
	if tokens(p.kept)+tokens(p.recent) > j.room()*3/4 || tokens(p.old) < j.room()/8 {
		return nil
	}
	if err := j.checkProgress(); err != nil {
		return err
	}
	j.why = fmt.Sprintf("the request would take %d tokens, and the price rises above %d; --context-window lets it grow", j.size, j.facts.PriceLimit())
	return j.announced(ctx, func() error { return j.shrinkOld(ctx) })
}

// recover returns nil once the request is smaller than the one that overflowed.
func (j *job) recover(ctx context.Context, overflow error, first bool) error {
	// A first overflow may be a server fault, so do not learn from it a window too
	// small to work in.
	const likelyLeast, least = 8000, 1000
	refused := j.estimate
	size := j.size
	named, _ := errors.AsType[*llm.Error](overflow)
	j.why = "the provider said that the request was too long"
	for window := max(size, likelyLeast); window >= least && !j.vetoed; first = false {
		j.measure()
		if !first {
			window = min(size, j.window*9/10)
			if window < least {
				break
			}
		}
		if !first || named.Window == 0 && (j.window == 0 || window < j.window) {
			if err := j.run.Append(&session.Learned{Model: j.model.Info().Name(), Window: window, Reason: "a guess, since " + j.why}); err != nil {
				return err
			}
			j.guessed = true
			j.measure()
		}
		if err := j.compact(ctx); err != nil || j.estimate < refused {
			return err
		}
	}
	if j.guessed { // or the session could not go on once the server is fixed
		if err := j.run.Append(&session.Learned{Model: j.model.Info().Name(), Window: j.believed, Reason: "no smaller guess helped"}); err != nil {
			return err
		}
	}
	return fmt.Errorf("the request cannot be made small enough; use a model with a larger window: %w", overflow)
}

// compact makes room, by the mildest means that is enough.
func (j *job) compact(ctx context.Context) error {
	if err := j.checkProgress(); err != nil {
		return err
	}
	return j.announced(ctx, func() error {
		if err := j.cutKept(); err != nil {
			return err
		}
		if err := j.shrinkOld(ctx); err != nil {
			return err
		}
		return j.cutRecent(ctx)
	})
}

// announced runs the work between Config.Before and Config.After, unless Before vetoes
// it.
func (j *job) announced(ctx context.Context, work func() error) error {
	if err := callHook(ctx, j.Before, j.run, "auto"); fatal(ctx, err) {
		return err
	} else if err != nil {
		j.vetoed = true
		return j.run.Notice("compaction was vetoed: " + err.Error())
	}
	j.measure()
	if err := work(); err != nil {
		return err
	}
	err := callHook(ctx, j.After, j.run, "auto")
	j.measure()
	return err
}

// fatal reports whether err is a cancel, a spent budget or another order to stop.
func fatal(ctx context.Context, err error) bool {
	_, stop := errors.AsType[*hame.Stop](err)
	return err != nil && (stop || ctx.Err() != nil || errors.Is(err, session.ErrConflict))
}

// shrinkOld frees most of the room at once, since every edit of the history
// invalidates the provider's cache.
func (j *job) shrinkOld(ctx context.Context) error {
	p := j.plan(recentShare)
	if len(p.old) == 0 {
		return nil
	}
	masks, saved := j.masks(p)
	if saved > 0 && p.loose-saved <= p.free*2/5 {
		return j.mask(masks, ruleMask)
	}
	err := j.summarise(ctx, p, ruleSummary)
	if errors.Is(err, errUnfit) { // the next may be better, and what is dropped is lost
		err = j.summarise(ctx, p, ruleSummary)
	}
	if err == nil || fatal(ctx, err) {
		return err
	}
	if err := j.run.Notice("making room without a summary: " + err.Error()); err != nil {
		return err
	}
	if saved > 0 && p.loose-saved <= p.free*3/4 {
		return j.mask(masks, ruleMask)
	}
	n := 0
	for excess := p.loose - p.free/2; n < len(p.old) && excess > 0; n++ {
		excess -= p.old[n].Tokens
	}
	return j.trim(ctx, p.old[:n])
}

// trim drops items with no model. A summary that there is already stays.
func (j *job) trim(ctx context.Context, items []session.Item) error {
	drop := seqs(slices.DeleteFunc(slices.Clone(items), func(i session.Item) bool { return i.Source == session.SourceSummary }))
	if len(drop) == 0 {
		return nil
	}
	if err := j.edit(&session.Compacted{Rule: ruleTrim, Drop: drop}); err != nil {
		return err
	}
	err := j.run.Note("trimmed", "[Some of your earlier steps were dropped to save room. Their effects remain.]"+j.changedFiles(ctx, j.summaryCeiling(j.plan(0))))
	j.measure()
	return err
}

func (j *job) edit(change *session.Compacted) error {
	change.Reason = j.why
	err := j.run.Append(change)
	j.measure()
	return err
}

func seqs(items []session.Item) (all []int64) {
	for _, item := range items {
		all = append(all, item.Seq)
	}
	return all
}
