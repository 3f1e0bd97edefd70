package hame

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hame/hame/session"
)

// drive is the loop: ask the state what is next, and do it, until nothing is.
func (s *Session) drive(ctx context.Context) error {
	for session.Next(s.State()) != session.Rest {
		err := s.step(ctx)
		answeredMeanwhile := waitsForPerson(err) && session.Next(s.State()) == session.Resume
		if err != nil && !answeredMeanwhile {
			return err
		}
	}
	return nil
}

// perform does one action. Each logs what it did, which changes what is next.
func (s *Session) perform(ctx context.Context, action session.Action) error {
	switch action {
	case session.Follow:
		return s.follow(ctx)
	case session.Resume:
		return s.resume(ctx)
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

// step performs the next action, and ends the run if that fails.
func (s *Session) step(ctx context.Context) error {
	defer s.log.Flush()
	ctx = s.timer.context(ctx, s.State().Run)
	defer func() { s.timer.stopUnlessRunning(s.State().Run) }()
	err := context.Cause(ctx)
	if err == nil {
		err = s.perform(ctx, session.Next(s.State()))
	}
	_, stopped := errors.AsType[*Stop](err)
	if err == nil || errors.Is(err, errWaiting) && !stopped {
		return nil // if a call waits, Pause is next
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	handedOver := errors.Is(err, session.ErrConflict) || errors.Is(err, ErrDetach)
	if handedOver || s.State().Run.Status != session.Running {
		return err
	}
	return errors.Join(err, s.end(ctx, ending(ctx, err)))
}

// Step performs the one action that session.Next names, so that a run can be
// driven from outside, each action perhaps on another machine. An action that
// stops the run short of done logs that, and returns the cause.
func (s *Session) Step(ctx context.Context) error {
	if !s.driving.TryLock() {
		return ErrRunning
	}
	defer s.driving.Unlock()
	if err := s.checkWorkflow(); err != nil {
		return err
	}
	return s.step(ctx)
}

// ErrDetach, as the cause of a cancelled context, stops work and leaves the run
// open in the log, for another process to take up.
var ErrDetach = errors.New("the process is handing the run over")

// ending says how an error ends a run.
func ending(ctx context.Context, err error) session.Ended {
	if stop, ok := errors.AsType[*Stop](err); ok {
		return stop.ended()
	}
	if ctx.Err() != nil {
		return session.Ended{Status: session.Cancelled, Cause: session.CauseCancel, Reason: err.Error()}
	}
	return session.Ended{Status: session.Failed, Cause: session.CauseError, Reason: err.Error()}
}

func (s *Session) end(ctx context.Context, end session.Ended) error {
	ctx = context.WithoutCancel(ctx)
	if end.Status == session.Limit && s.agent.Place.Workflow == "" {
		end.Account = account(s.State())
	}
	if end.Status != session.Paused && end.Status != session.Failed {
		if err := s.skip(ctx, "Not run: the run was interrupted first ("+end.Reason+")."); err != nil {
			return err
		}
	}
	s.log.Flush()
	caller := fmt.Sprint("on_end ", s.State().Seq)
	for _, m := range slices.Backward(s.layers) {
		if m.OnEnd != nil {
			m.OnEnd(ctx, s.runFor(m.Name, caller), &end)
		}
	}
	if err := s.log.Append(ctx, session.FromHarness, &end); err != nil {
		return err
	}
	return s.log.Sync(ctx)
}
