package hame

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/hame/hame/internal/model/schema"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// maxParallel bounds the calls that run side by side.
const maxParallel = 16

const unknownOutcome = "The outcome of this call is unknown: the harness was interrupted while it ran. " +
	"It was not run again. Check what it did before you repeat it."

// act runs the next open call, and beside it those after it that may.
func (s *Session) act(ctx context.Context) error {
	if err := s.configure(ctx); err != nil {
		return err
	}
	batch := s.nextBatch(s.State().Turn.Calls)
	errs := make([]error, len(batch))
	var running sync.WaitGroup
	for i := 1; i < len(batch); i++ {
		running.Go(func() { errs[i] = s.handle(ctx, batch[i]) })
	}
	errs[0] = s.handle(ctx, batch[0])
	running.Wait()
	if err := cmp.Or(errs...); err != nil || session.Next(s.State()) != session.Pause {
		return err
	}
	return s.askAhead(ctx)
}

func (s *Session) nextBatch(calls []session.CallState) (batch []*job) {
	for _, state := range calls {
		if state.Result != nil {
			continue
		}
		j := s.prepare(state, len(calls))
		if len(batch) > 0 && (state.Waits() || len(batch) == maxParallel || !beside(batch[0].Tool, j.Tool)) {
			break
		}
		batch = append(batch, j)
	}
	return batch
}

func beside(a, b *Tool) bool {
	return a != nil && b != nil && (a.ReadOnly && b.ReadOnly || a.Parallel && b.Parallel)
}

// handle takes one call as far as it can go: to its result, or to a question.
func (s *Session) handle(ctx context.Context, j *job) error {
	if j.state.Running && (j.Tool == nil || !(j.Tool.ReadOnly || j.Tool.Repeatable)) {
		return s.endCall(ctx, j.ID, session.CallUnknown, unknownOutcome)
	}
	if j.invalid != nil {
		return s.endCall(ctx, j.ID, session.CallInvalid, "Not run: "+j.invalid.Error())
	}
	if allowed, err := s.decide(ctx, j); !allowed {
		return err
	}
	started := time.Now()
	out, err := s.wrappedTool(j, 0)(ctx, j.Call)
	if j.broken != nil {
		return j.broken
	}
	if wait, ok := errors.AsType[*Wait](err); ok && len(wait.Questions) > 0 {
		return s.ask(ctx, j, wait.Questions)
	}
	stop, _ := errors.AsType[*Stop](err)
	held := stop != nil && stop.Status == session.Paused || errors.Is(err, errWaiting) || errors.Is(context.Cause(ctx), ErrDetach)
	if err != nil && held && (!j.ran || j.Tool.Repeatable) {
		return err // the call stays open, to run when the run goes on
	}
	ended, origin := result(ctx, j, out, err)
	ended.Took = time.Since(started)
	if err := s.log.Append(ctx, origin, ended); err != nil || stop == nil {
		return err
	}
	return stop
}

// wrappedTool returns the call's tool inside the wrappers from layer i on.
func (s *Session) wrappedTool(j *job, i int) ToolFunc {
	for ; i < len(s.layers); i++ {
		m := s.layers[i]
		if m.WrapTool == nil {
			continue
		}
		run := s.runFor(m.Name, j.ID)
		run.inCall = true
		next := s.wrappedTool(j, i+1)
		return func(ctx context.Context, c *Call) (Output, error) {
			own := *c
			own.Run = run
			return m.WrapTool(ctx, &own, next)
		}
	}
	return func(ctx context.Context, c *Call) (Output, error) { return s.runTool(ctx, j, *c) }
}

// runTool puts the intent on disk, and only then lets it take effect.
func (s *Session) runTool(ctx context.Context, j *job, c Call) (out Output, err error) {
	c.Run = j.Run
	if c.Tool == j.Tool && schema.Equal(c.Args, j.Args) {
		c.Access, c.Outside = j.Access, j.Outside
	} else if err := s.judgeChanged(ctx, &c); err != nil {
		return Output{}, err
	}
	if err := ctx.Err(); err != nil {
		return Output{}, err
	}
	if j.broken = s.log.Append(ctx, session.FromHarness, &session.CallStarted{Call: j.ID}); j.broken == nil && !c.Tool.ReadOnly {
		j.broken = s.log.Sync(ctx)
	}
	if j.broken != nil {
		return Output{}, j.broken
	}
	j.ran = true
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("the tool %s crashed: %v", c.Tool.Name, p)
			out.Details = map[string]string{"stack": string(debug.Stack())}
		}
	}()
	return c.Tool.Run(ctx, &c)
}

// result turns what a tool returned into the event that ends its call.
func result(ctx context.Context, j *job, out Output, err error) (*session.CallEnded, session.Origin) {
	ended := &session.CallEnded{Call: j.ID, Outcome: session.CallOK, Clipped: out.Clipped}
	var remark string
	switch {
	case ctx.Err() != nil && (err != nil || out.Failed):
		ended.Outcome, remark = session.CallInterrupted, "[The call was interrupted before it finished.]"
	case err != nil:
		ended.Outcome, remark = session.CallFailed, "Error: "+err.Error()
	case out.Failed:
		ended.Outcome = session.CallFailed
	}
	if out.Text != "" && remark != "" {
		out.Text += "\n"
	}
	// The slack is for what middleware adds to a result that fits its limit.
	if out.Text += remark; len(out.Text) > j.Limit+j.Limit/4 {
		out.Text, ended.Clipped = text.Clip(out.Text, j.Limit, "ask for less at a time to see the rest"), true
	}
	if ended.Parts = repair(out.Text, out.Media); ended.Parts == nil {
		ended.Parts = []llm.Part{llm.Text("(no output)")}
	}
	if out.Details != nil {
		ended.Details, _ = json.Marshal(out.Details) // details are a courtesy; the result stands without them
	}
	return ended, cmp.Or(out.Origin, j.Run.origin)
}

func (s *Session) endCall(ctx context.Context, id string, outcome session.Outcome, why string) error {
	return s.log.Append(ctx, session.FromHarness, &session.CallEnded{Call: id, Outcome: outcome, Parts: repair(why, nil)})
}

// skip ends every open call without running it.
func (s *Session) skip(ctx context.Context, why string) error {
	return s.skipUnless(ctx, why, func(session.CallState) bool { return false })
}

// abandon makes way for a new prompt. Calls that the user has answered for go
// on; the other open calls end.
func (s *Session) abandon(ctx context.Context) error {
	return s.skipUnless(ctx, "Not run: the user sent a new message first.", func(c session.CallState) bool {
		return len(c.Questions) > 0 && !c.Waits() && !c.Running
	})
}

func (s *Session) skipUnless(ctx context.Context, why string, keep func(session.CallState) bool) error {
	state := s.State()
	calls := state.Side
	if state.Turn != nil {
		calls = slices.Concat(calls, state.Turn.Calls)
	}
	for _, c := range calls {
		var err error
		switch {
		case c.Result != nil || keep(c):
		case c.Running:
			err = s.endCall(ctx, c.ID, session.CallUnknown, unknownOutcome)
		default:
			err = s.endCall(ctx, c.ID, session.CallSkipped, why)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
