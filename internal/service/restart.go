package service

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/hame/hame"
	"github.com/hame/hame/session"
)

// claimName is the stored value that a server logs just before it starts a run, so
// that the next server knows which runs to recover.
const claimName = "service/claim"

// detachWait is how long runs have to let go, once a drain has cut them short.
const detachWait = 10 * time.Second

// Recover goes on with the runs that a server started and did not finish, as
// there is room. It returns when all are under way, or on a drain.
func (l *Local) Recover(ctx context.Context) error {
	all, err := l.sessions.List(ctx)
	for _, one := range slices.Backward(all) {
		if one.Status != session.Interrupted {
			continue
		}
		err := l.recover(ctx, one.ID)
		for errors.Is(err, ErrFull) && ctx.Err() == nil {
			time.Sleep(100 * time.Millisecond)
			err = l.recover(ctx, one.ID)
		}
		if errors.Is(err, ErrDraining) || ctx.Err() != nil {
			return nil
		}
		if err != nil {
			l.config.Log.Error("run cannot go on", "session", one.ID, "error", err)
		}
	}
	return err
}

func (l *Local) recover(ctx context.Context, id string) error {
	return l.with(ctx, id, func(s *slot) error {
		if s.running() {
			return nil
		}
		if err := s.reserve(); err != nil {
			return err
		}
		if ours, err := claimed(ctx, l.sessions.Store, id); !ours {
			return err
		}
		if err := s.ensureOpen(ctx); err != nil || s.open.State().Run.Status != session.Running {
			return err
		}
		l.config.Log.Info("run goes on", "session", id)
		return s.start(ctx, hame.Input{})
	})
}

// claimed reports whether a server was the last to start or resume a run. The run
// of a queued message belongs to whoever had the one before.
func claimed(ctx context.Context, store session.Store, id string) (ours bool, _ error) {
	claim := false
	for e, err := range store.Read(ctx, id, 0) {
		if err != nil {
			return false, err
		}
		switch d := e.Data.(type) {
		case *session.Stored:
			claim = claim || d.Name == claimName
		case *session.Started:
			ours = claim || ours && d.Prompt != 0
			claim = false
		case *session.Resumed:
			ours = claim
			claim = false
		case *session.Forked:
			ours = false
			claim = false
		}
	}
	return ours, nil
}

// Drain implements Service.
func (l *Local) Drain(ctx context.Context) {
	l.mu.Lock()
	l.drain()
	l.mu.Unlock()
	stopped := make(chan struct{})
	go func() {
		l.runs.Wait()
		close(stopped)
	}()
	select {
	case <-stopped:
	case <-ctx.Done():
	}
	l.detach(hame.ErrDetach)
	select {
	case <-stopped:
	case <-time.After(detachWait):
		l.config.Log.Error("some runs did not stop")
	}
	l.mu.Lock()
	left := slices.Collect(maps.Values(l.slots))
	l.mu.Unlock()
	for _, s := range left {
		s.mu.Lock()
		s.rest()
		s.mu.Unlock()
	}
}
