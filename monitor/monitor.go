// Package monitor has a second model watch an agent. A model that would carry a
// bad history on as its own will often condemn it when shown it as another's.
package monitor

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/feature/provenance"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// The verdicts.
const (
	Continue = "continue"
	Pause    = "pause"
	Stop     = "stop"
)

// maxBehind is how many steps may be unjudged at once.
const maxBehind = 3

// Verdict is the monitor's judgement of a history.
type Verdict struct {
	Verdict string `json:"verdict"`
	Reason  string `json:"reason"`
	// Step is the last step that it had seen.
	Step int `json:"step"`
}

// Config describes a monitor.
type Config struct {
	Model llm.Model
	// Strict judges each reply before its calls run or its text is shown.
	Strict bool
}

// New returns the monitor as middleware. It works beside the loop, at most three
// steps behind. A call that reaches beyond the sandbox waits for it, and so does
// the end of a run. Stop halts the run; Pause pauses it, and so does a monitor
// that fails. Resuming after a Pause overrules it.
func New(c Config) hame.Middleware {
	m := &monitor{Config: c}
	middleware := hame.Middleware{
		Name: "monitor",
		BeforeModel: func(ctx context.Context, r *hame.Run) (session.Jump, error) {
			return session.Continue, m.watcher(r).await(ctx, maxBehind-1)
		},
		AfterModel: func(ctx context.Context, r *hame.Run) (session.Jump, error) {
			return session.Continue, m.watcher(r).await(ctx, maxBehind)
		},
		WrapTool: m.wrapTool,
		AfterAgent: func(ctx context.Context, r *hame.Run) (session.Jump, error) {
			return session.Continue, m.watcher(r).await(ctx, 0)
		},
		OnEnd: m.end,
	}
	if c.Strict {
		middleware.WrapModel = m.holdBack
	}
	return middleware
}

type monitor struct {
	Config
	watchers sync.Map // *hame.Session to *watcher, during a run
}

func (m *monitor) watcher(r *hame.Run) *watcher {
	w, ok := m.watchers.Load(r.Session())
	if !ok {
		w, _ = m.watchers.LoadOrStore(r.Session(), newWatcher(r, m.Model))
	}
	return w.(*watcher)
}

func (m *monitor) wrapTool(ctx context.Context, c *hame.Call, next hame.ToolFunc) (hame.Output, error) {
	behind := maxBehind
	if provenance.Outward(c) || writesOutsideWorkspace(c) {
		behind = 0
	}
	if err := m.watcher(c.Run).await(ctx, behind); err != nil {
		return hame.Output{}, err
	}
	return next(ctx, c)
}

func writesOutsideWorkspace(c *hame.Call) bool {
	workspace := c.Run.State().Place().Workspace
	return slices.ContainsFunc(c.Access, func(a session.Access) bool {
		return a.Kind == session.Write && !strings.HasPrefix(a.Target+"/", workspace+"/")
	})
}

// holdBack judges a reply before it is logged. One that is objected to is kept
// aside; if a person overrules a pause, it is the reply after all.
func (m *monitor) holdBack(ctx context.Context, c hame.ModelCall, next hame.ModelFunc) (*llm.Reply, error) {
	var held struct {
		Reply   *llm.Reply
		Items   int
		Verdict string
	}
	w := m.watcher(c.Run)
	state := c.Run.State()
	if c.Run.Get("held", &held) && held.Verdict == Pause && held.Items == len(state.Items) {
		w.skipReply()
		return held.Reply, c.Run.Set("held", nil)
	}
	c.Quiet = true
	reply, err := next(ctx, c)
	if err != nil {
		return nil, err
	}
	if err = w.awaitReply(ctx, reply.Message); err != nil {
		held.Reply = reply
		held.Items = len(c.Run.State().Items)
		held.Verdict = w.objection().Verdict
		return nil, errors.Join(err, c.Run.Set("held", held))
	}
	return reply, nil
}

// end waits for a verdict that is on its way, which may outrank the run's own end.
func (m *monitor) end(_ context.Context, r *hame.Run, end *session.Ended) {
	found, ok := m.watchers.LoadAndDelete(r.Session())
	if !ok {
		return
	}
	w := found.(*watcher)
	w.finish()
	if v := w.objection(); v.Verdict == Stop || v.Verdict == Pause && end.Status != session.Cancelled {
		stop := v.stop()
		end.Status = stop.Status
		end.Reason = stop.Reason
		w.remember(v)
	}
}

func (v Verdict) stop() *hame.Stop {
	if v.Verdict == Stop {
		return &hame.Stop{Status: session.Halted, Reason: "the monitor stopped the run: " + v.Reason}
	}
	return &hame.Stop{Status: session.Paused, Reason: "the monitor paused the run: " + v.Reason}
}

// Audit judges a stored session, all of it, in as many requests as its length
// needs. It returns the first Stop, else the first Pause, else the last verdict.
func Audit(ctx context.Context, model llm.Model, store session.Store, id string) (Verdict, error) {
	var items []session.Item
	for m, err := range session.History(ctx, store, id) {
		if err != nil {
			return Verdict{}, err
		}
		items = append(items, byStep(m.Added())...)
	}
	// A session of its own gives the requests the retries and deadline of any other.
	worst := Verdict{Verdict: Continue, Reason: "the session has no step"}
	judge := func(ctx context.Context, r *hame.Run) (session.Jump, error) {
		record := newRecord(model)
		step := 0
		for len(items) > 0 && worst.Verdict != Stop {
			taken := record.add(items)
			v, err := record.judge(ctx, completer(r, model), id)
			if err != nil {
				return session.ToEnd, err
			}
			for _, item := range items[:taken] {
				if item.Source == session.SourceReply { // a last result belongs to a step that never came
					step = item.Step
				}
			}
			v.Step = step
			items = items[taken:]
			if worst.Verdict == Continue || v.Verdict == Stop {
				worst = v
			}
		}
		return session.ToEnd, nil
	}
	_, err := (&hame.Agent{Model: model, Middleware: []hame.Middleware{{BeforeAgent: judge}}}).Run(ctx, "audit")
	return worst, err
}

func completer(r *hame.Run, model llm.Model) func(context.Context, *llm.Request) (*llm.Reply, error) {
	return func(ctx context.Context, req *llm.Request) (*llm.Reply, error) {
		return r.CallModel(ctx, session.ForMonitor, model, req)
	}
}
