package service

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/hame/hame"
	"github.com/hame/hame/session"
)

// driver is the goroutine that steps a session for as long as session.Next has
// work for it.
type driver struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	// settled is closed, and replaced, each time the driver has decided whether to
	// go on. The slot's mu guards it.
	settled chan struct{}
}

func (d *driver) cancelled() bool {
	return d.ctx.Err() != nil && !errors.Is(context.Cause(d.ctx), hame.ErrDetach)
}

// start begins or resumes a run, and drives it.
func (s *slot) start(ctx context.Context, in hame.Input) error {
	if err := s.reserve(); err != nil {
		return err
	}
	if !s.attached { // the next server is to go on with this run
		if err := s.open.Log().Append(ctx, session.FromHarness, &session.Stored{Name: claimName}); err != nil {
			return err
		}
	}
	if err := s.open.Start(ctx, in); err != nil {
		return err
	}
	if err := s.markRunner(ctx); err != nil {
		return err
	}
	s.stopLingering()
	s.starts.Add(1)
	s.run = &driver{settled: make(chan struct{})}
	s.run.ctx, s.run.cancel = context.WithCancelCause(s.service.work)
	s.service.acquire(s.id)
	go s.drive(s.run)
	return s.sync(ctx)
}

func (s *slot) drive(d *driver) {
	defer s.release()
	for more := true; more; {
		more = s.settle(d, s.stepUntilPause(d.ctx))
	}
}

// stepUntilPause stops short of a Pause action. settle performs that under the slot's
// lock, so that it cannot race with an answer.
func (s *slot) stepUntilPause(ctx context.Context) error {
	for s.hasWork() && session.Next(s.open.State()) != session.Pause {
		if err := s.step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// hasWork reports whether session.Next has work, and the service is not draining. A
// follow-up is started even during a drain, since the next server recovers only runs
// that have begun.
func (s *slot) hasWork() bool {
	next := session.Next(s.open.State())
	return next == session.Follow || next != session.Rest && s.service.accepting() == nil
}

// step turns a panic into an error, so that it takes down no other session, and
// a terminal can be put back in order.
func (s *slot) step(ctx context.Context) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("the run crashed, which is a bug; the session is saved: %v\n%s", p, debug.Stack())
		}
	}()
	return s.open.Step(ctx)
}

// settle reports whether there is more to drive, and otherwise releases the session.
// It holds the slot's lock, so a message or an answer is either seen here or finds the
// session at rest.
func (s *slot) settle(d *driver, err error) (more bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(d.settled)
	d.settled = make(chan struct{})
	switch {
	case d.cancelled():
		err = errors.Join(err, s.endAsCancelled(context.Cause(d.ctx)))
	case err == nil && session.Next(s.open.State()) == session.Pause:
		err = s.step(d.ctx)
	}
	state := s.open.State()
	brokeOff := err != nil && (state.Run.Status == session.Running || state.Run.Status == session.Done)
	if !brokeOff && d.ctx.Err() == nil && s.hasWork() {
		return true
	}
	log := s.service.config.Log
	if brokeOff && !errors.Is(err, hame.ErrDetach) {
		log.Error("run broke off", "session", s.id, "error", err)
	} else {
		log.Info("run stopped", "session", s.id, "status", state.Run.Status, "steps", state.Run.Spend.Steps)
	}
	d.cancel(nil)
	s.run = nil
	s.lastErr = err
	signal(s.sharing.changed)
	s.rest()
	return false
}

// endAsCancelled ends a run that nobody is stepping, if there is one to end.
func (s *slot) endAsCancelled(cause error) error {
	if !Cancellable(s.open.State()) {
		return nil
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	cancel(cause)
	if s.open.State().Run.Status != session.Running {
		if err := s.open.Start(ctx, hame.Input{}); err != nil {
			return err
		}
	}
	err := s.step(ctx)
	if s.open.State().Run.Status == session.Cancelled {
		return nil
	}
	return err
}
