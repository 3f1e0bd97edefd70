package service

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hame/hame"
	"github.com/hame/hame/harness"
	"github.com/hame/hame/session"
)

// slot is a session that is in use: by a command, a run or its background jobs.
type slot struct {
	service *Local
	id      string
	users   int         // guarded by the service's mu
	jobs    atomic.Bool // it has started a background job

	// mu orders the commands, and the end of a run among them.
	mu        sync.Mutex
	open      *harness.Session
	placed    bool
	lingering *time.Timer
	// cancel is set while a run is driven, and done closed when that stops.
	cancel    context.CancelCauseFunc
	done      chan struct{}
	cancelled bool
	followed  int64 // the last queued message that a run was started for
}

func (l *Local) hold(id string) *slot {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.slots[id] == nil {
		l.slots[id] = &slot{service: l, id: id}
	}
	l.slots[id].users++
	return l.slots[id]
}

func (s *slot) release() {
	l := s.service
	l.mu.Lock()
	defer l.mu.Unlock()
	if s.users--; s.users == 0 {
		delete(l.slots, s.id)
	}
}

// with calls do while the session is either at work or at rest, never between,
// and then lets go of all that no run needs.
func (l *Local) with(ctx context.Context, id string, do func(*slot) error) error {
	s := l.hold(id)
	defer s.release()
	s.mu.Lock()
	for s.running() && (s.cancelled || session.Next(s.open.State()) == session.Rest) {
		done := s.done
		s.mu.Unlock()
		select {
		case <-done:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		s.mu.Lock()
	}
	defer s.mu.Unlock()
	defer s.rest()
	return do(s)
}

func (s *slot) running() bool { return s.cancel != nil }

// reserve takes one of the places for running sessions.
func (s *slot) reserve() error {
	if s.placed {
		return nil
	}
	l := s.service
	l.mu.Lock() // Drain must not begin to wait between the check and the count
	defer l.mu.Unlock()
	if err := l.accepting(); err != nil {
		return err
	}
	select {
	case l.places <- struct{}{}:
		s.placed = true
		l.runs.Add(1)
		return nil
	default:
		return ErrFull
	}
}

func (s *slot) ensureOpen(ctx context.Context) error {
	if s.open != nil {
		return nil
	}
	l := s.service
	state, err := session.Load(ctx, l.sessions.Store, s.id)
	if err != nil {
		return err
	}
	opts, err := l.config.ForStored(l.harness, state)
	if err != nil {
		return err
	}
	return s.openWith(opts)
}

func (s *slot) openWith(opts harness.Options) (err error) {
	l := s.service
	publish := l.observer()
	opts.Observe = func(u hame.Update) {
		if u.Event != nil && startsJob(u.Event.Data) {
			s.jobs.Store(true)
		}
		publish(u)
	}
	if s.open, err = l.harness.Open(l.work, s.id, opts); err != nil && !errors.Is(err, session.ErrBusy) {
		return fmt.Errorf("%w: %w", ErrUnusable, err)
	}
	return err
}

func startsJob(data session.Data) bool {
	var args struct{ Background bool }
	d, ok := data.(*session.Decided)
	return ok && d.Tool == "bash" && json.Unmarshal(d.Args, &args) == nil && args.Background
}

func (s *slot) receipt(ctx context.Context, key Key) error {
	if key == "" {
		return nil
	}
	return errors.Join(s.open.Log().Append(ctx, session.FromUser, key.Receipt(nil)), s.open.Log().Sync(ctx))
}

// start begins or resumes a run, in the server's name, and drives it.
func (s *slot) start(ctx context.Context, in hame.Input) error {
	if err := s.reserve(); err != nil {
		return err
	}
	if err := s.open.Log().Append(ctx, session.FromHarness, &session.Stored{Name: claimName}); err != nil {
		return err
	}
	if err := s.open.Start(ctx, in); err != nil {
		return err
	}
	s.launch()
	return s.open.Log().Sync(ctx)
}

func (s *slot) launch() {
	s.stopLingering()
	ctx, cancel := context.WithCancelCause(s.service.work)
	s.cancel, s.done, s.cancelled = cancel, make(chan struct{}), false
	s.service.hold(s.id)
	go func() {
		defer s.release()
		err := s.drive(ctx)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.finish(ctx, err)
	}()
}

// drive steps until there is nothing to do, or the run must pause. A drain stops
// it between actions, though never between a run and its follow-up, where the next
// server would not find it.
func (s *slot) drive(ctx context.Context) error {
	for {
		next := session.Next(s.open.State())
		if next == session.Rest || next == session.Pause || s.service.accepting() != nil && next != session.Follow {
			return nil
		}
		if err := s.open.Step(ctx); err != nil {
			return err
		}
	}
}

// finish runs with no command in between, so a message or an answer is either
// seen here or finds the session at rest.
func (s *slot) finish(ctx context.Context, err error) {
	l := s.service
	if next := session.Next(s.open.State()); err == nil && (next == session.Pause || s.cancelled && next != session.Rest) {
		err = s.open.Step(ctx)
	}
	s.cancel(nil)
	s.cancel = nil
	close(s.done)
	state := s.open.State()
	status := state.Run.Status
	stuck := err != nil && (status == session.Running || status == session.Done)
	if !s.cancelled && !stuck && s.goesOn(ctx, state) {
		s.launch()
		return
	}
	if stuck && !errors.Is(err, hame.ErrDetach) && !s.cancelled {
		l.config.Log.Error("run broke off", "session", s.id, "error", err)
	} else {
		l.config.Log.Info("run stopped", "session", s.id, "status", status, "steps", state.Run.Spend.Steps)
	}
	s.rest()
}

// goesOn reports whether there is more to drive. A message that a failed or
// exhausted run left unread gets a run of its own; after a halt or a cancel it
// waits for a person.
func (s *slot) goesOn(ctx context.Context, state *session.State) bool {
	if status := state.Run.Status; (status == session.Failed || status == session.Limit) && len(state.Queue) > 0 && state.Queue[0].Seq != s.followed {
		s.followed = state.Queue[0].Seq
		return s.open.Log().Append(ctx, session.FromUser, &session.Started{Prompt: s.followed, Budget: state.Run.Budget}) == nil
	}
	next := session.Next(state)
	return next == session.Follow || next != session.Rest && s.service.accepting() == nil
}

// rest lets go of the place and the session, unless a run needs them.
func (s *slot) rest() {
	if s.running() {
		return
	}
	l := s.service
	if s.open != nil && !(s.jobs.Load() && l.accepting() == nil && s.linger()) {
		s.close()
	}
	if s.placed {
		s.placed = false
		<-l.places
		l.runs.Done()
	}
}

// linger keeps the session open for its jobs, if not too many others are.
func (s *slot) linger() bool {
	if s.lingering != nil {
		return true
	}
	l := s.service
	select {
	case l.porches <- struct{}{}:
	default:
		return false
	}
	l.hold(s.id)
	var timer *time.Timer
	timer = time.AfterFunc(l.config.Linger, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.lingering == timer {
			s.close()
		}
	})
	s.lingering = timer
	return true
}

func (s *slot) stopLingering() {
	if s.lingering != nil {
		s.lingering.Stop()
		s.lingering = nil
		<-s.service.porches
		s.release()
	}
}

func (s *slot) close() {
	if s.open == nil {
		return
	}
	if err := s.open.Close(); err != nil {
		s.service.config.Log.Error("closing", "session", s.id, "error", err)
	}
	s.open = nil
	s.jobs.Store(false)
	s.stopLingering()
}
