package hame

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hame/hame/session"
)

// drive is the loop: ask the state what is next, and do it, until nothing is.
func (s *Session) drive(ctx context.Context) (*Result, error) {
	var err error
	for err == nil && session.Next(s.State()) != session.Rest {
		runCtx, cancel := s.withTimeBudget(ctx)
		for run := s.State().Run.Seq; err == nil && s.State().Run.Seq == run && session.Next(s.State()) != session.Rest; {
			err = s.step(runCtx)
		}
		cancel()
	}
	result := ResultOf(s.ID(), s.State())
	if err != nil && (result.Status == session.Running || result.Status == session.Done) {
		result.Status, result.Reason = session.Failed, err.Error() // the log itself failed
	}
	return result, err
}

// Step performs the one action that session.Next names, so that a run can be
// driven from outside, each action perhaps on another machine. An action that
// stops the run short of done logs that, and returns the cause.
func (s *Session) Step(ctx context.Context) error {
	if !s.driving.TryLock() {
		return ErrRunning
	}
	defer s.driving.Unlock()
	if s.State().Run.Budget.Time <= 0 {
		return s.step(ctx) // what middleware has begun beside the loop goes on
	}
	ctx, cancel := s.withTimeBudget(ctx)
	defer cancel()
	return s.step(ctx)
}

func (s *Session) step(ctx context.Context) error {
	err := context.Cause(ctx)
	if err == nil {
		err = s.perform(ctx, session.Next(s.State()))
	}
	if err == nil || errors.Is(err, errWaiting) {
		return nil
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if errors.Is(err, session.ErrConflict) || errors.Is(err, ErrDetach) || s.State().Run.Status != session.Running {
		return err
	}
	return errors.Join(err, s.end(ctx, ending(ctx, err)))
}

// ErrDetach, as the cause of a cancelled context, stops work and leaves the run
// open in the log, for another process to take up.
var ErrDetach = errors.New("the process is handing the run over")

func (s *Session) perform(ctx context.Context, action session.Action) error {
	switch action {
	case session.Follow:
		return s.log.Append(ctx, session.FromUser, &session.Started{Prompt: s.State().Queue[0].Seq, Budget: s.agent.budget()})
	case session.Admit:
		return s.admit(ctx)
	case session.Begin:
		return s.pass(ctx, session.BeforeAgent)
	case session.Think:
		return s.think(ctx)
	case session.Review:
		return s.pass(ctx, session.AfterModel)
	case session.Act:
		return s.act(ctx)
	case session.Skip:
		return s.skip(ctx, "Not run: the harness ended the run first.")
	case session.Pause:
		return s.pause(ctx)
	case session.Finish:
		return s.pass(ctx, session.AfterAgent)
	case session.End:
		return s.end(ctx, session.Ended{Status: session.Done})
	}
	return nil
}

func (s *Session) withTimeBudget(ctx context.Context) (context.Context, context.CancelFunc) {
	run := s.State().Run
	if run.Budget.Time <= 0 || run.Status != session.Running {
		return context.WithCancel(ctx)
	}
	over := &Stop{session.Limit, fmt.Sprintf("the time budget (%v) is used up", run.Budget.Time)}
	return context.WithDeadlineCause(ctx, time.Now().Add(run.Budget.Time-run.Elapsed), over)
}

// ending says how an error ends a run.
func ending(ctx context.Context, err error) session.Ended {
	if stop, ok := errors.AsType[*Stop](err); ok {
		return session.Ended{Status: stop.Status, Reason: stop.Reason}
	}
	if ctx.Err() != nil {
		return session.Ended{Status: session.Cancelled, Reason: err.Error()}
	}
	return session.Ended{Status: session.Failed, Reason: err.Error()}
}

func (s *Session) end(ctx context.Context, end session.Ended) error {
	ctx = context.WithoutCancel(ctx)
	if end.Status == session.Limit {
		end.Account = account(s.State())
	}
	if end.Status != session.Paused && end.Status != session.Failed {
		if err := s.skip(ctx, "Not run: the run was interrupted first ("+end.Reason+")."); err != nil {
			return err
		}
	}
	for _, m := range slices.Backward(s.layers) {
		if m.OnEnd != nil {
			m.OnEnd(ctx, s.runFor(m.Name, fmt.Sprint("on_end ", s.State().Seq)), &end)
		}
	}
	if err := s.log.Append(ctx, session.FromHarness, &end); err != nil {
		return err
	}
	return s.log.Sync(ctx)
}
