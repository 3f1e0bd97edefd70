package hame

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// reserveStep takes a step from the budget of this session and of all above
// it, so that subagents working side by side cannot overdraw it.
func (s *Session) reserveStep() (release func(), err error) {
	if s == nil {
		return func() {}, nil
	}
	releaseAbove, err := s.parent.reserveStep()
	if err != nil {
		return nil, err
	}
	s.reserving.Lock()
	defer s.reserving.Unlock()
	if cause, reason := s.State().Run.Exhausted(s.reserved); cause != "" {
		releaseAbove()
		return nil, limit(cause, reason)
	}
	s.reserved++
	return sync.OnceFunc(func() {
		s.reserving.Lock()
		s.reserved--
		s.reserving.Unlock()
		releaseAbove()
	}), nil
}

// affordable checks the budgets of tokens and money.
func (s *Session) affordable() error {
	for ; s != nil; s = s.parent {
		run := s.State().Run
		run.Budget.Steps = math.MaxInt
		cause, reason := run.Exhausted(0)
		if cause != "" && run.Status == session.Running {
			return limit(cause, reason)
		}
	}
	return nil
}

func spentOn(purpose string, model llm.Model, reply *llm.Reply) *session.Spent {
	return &session.Spent{Purpose: purpose, Model: model.Info().Name(), Usage: reply.Usage, Cost: reply.Cost, Estimated: reply.Estimated, Searches: reply.Searches}
}

// estimateUncounted fills in the tokens that a server did not count, so that budgets
// still hold. Nothing is taken to have come from a cache.
func estimateUncounted(reply *llm.Reply, info llm.Info, req *llm.Request) {
	if reply.Usage.Prompt() > 0 {
		return
	}
	fixed := []llm.Part{llm.Text(req.System)}
	for _, tool := range req.Tools {
		fixed = append(fixed, llm.Text(tool.Name+tool.Description+string(tool.Schema)))
	}
	reply.Usage.Input = session.Tokens(fixed)
	for _, msg := range req.Messages {
		reply.Usage.Input += session.Tokens(msg.Parts)
	}
	written := slices.Clone(reply.Message.Parts)
	for _, call := range reply.Message.Calls() {
		written = append(written, llm.Text(call.Raw)) // Arguments that did not parse were written too.
	}
	reply.Usage.Output = cmp.Or(reply.Usage.Output, session.Tokens(written))
	reply.Estimated = true
	if info.Price != nil {
		// What it came with may be more: the server's own charge, or a search's fee.
		reply.Cost = new(max(info.Price.Cost(reply.Usage), *cmp.Or(reply.Cost, new(0.0))))
	}
}

func (s *Session) charge(ctx context.Context, by session.Origin, spent *session.Spent) error {
	if err := s.log.Append(ctx, by, spent); err != nil {
		return err
	}
	return s.chargeParents(ctx, spent)
}

func (s *Session) chargeParents(ctx context.Context, spent *session.Spent) error {
	if s.parent == nil {
		return nil
	}
	passed := *spent
	passed.Hash = ""
	passed.Text = ""
	return s.parent.charge(ctx, session.FromSubagent.Named(s.ID()), &passed)
}

// runTimer holds a context that ends when the run stops or its time budget is used up.
// It spans steps, so work that middleware starts in one step goes on in the next.
type runTimer struct {
	run    int64
	parent <-chan struct{} // identifies the context that ctx was derived from
	ctx    context.Context
	cancel context.CancelFunc
}

func (t *runTimer) context(parent context.Context, run session.Run) context.Context {
	if run.Status != session.Running || run.Budget.Time <= 0 {
		return parent
	}
	if t.ctx != nil && t.run == run.Seq && t.parent == parent.Done() {
		return t.ctx
	}
	t.stop()
	t.run = run.Seq
	t.parent = parent.Done()
	usedUp := limit(session.CauseTime, fmt.Sprintf("the time budget (%v) is used up", run.Budget.Time))
	t.ctx, t.cancel = context.WithTimeoutCause(parent, run.Budget.Time-run.Elapsed, usedUp)
	return t.ctx
}

func (t *runTimer) stopUnlessRunning(run session.Run) {
	if run.Status != session.Running {
		t.stop()
	}
}

func (t *runTimer) stop() {
	if t.cancel != nil {
		t.cancel()
	}
	*t = runTimer{}
}
