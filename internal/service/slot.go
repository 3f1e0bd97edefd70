package service

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hame/hame"
	"github.com/hame/hame/harness"
	"github.com/hame/hame/session"
)

// slot is a session that is in use: by a command, a run, its background jobs or
// an attached front end.
type slot struct {
	service *Local
	id      string
	users   int // guarded by the service's mu
	// starts counts the runs that have been started or resumed.
	starts atomic.Int64
	// background is set while the session stays open for as long as it has work.
	background atomic.Bool

	// mu orders the commands, and the end of a run among them.
	mu        sync.Mutex
	open      *harness.Session
	options   harness.Options // with which it was opened
	sharing   *sharing
	attached  bool
	dismissed bool // it is not to stay open for its jobs
	reserved  bool // it counts in the service's runningSlots
	lingering *time.Timer
	run       *driver // nil while nothing is driven
	lastErr   error   // that of the last step
}

// acquire returns a session's slot, which lasts until all its users release it.
func (l *Local) acquire(id string) *slot {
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
	s.users--
	if s.users == 0 {
		delete(l.slots, s.id)
	}
}

// with calls do under the slot's lock, after waiting for a run that is about to stop.
// It then closes the session, unless a run needs it.
func (l *Local) with(ctx context.Context, id string, do func(*slot) error) error {
	s := l.acquire(id)
	defer s.release()
	if err := s.lockUnless(ctx, s.stopping); err != nil {
		return err
	}
	defer s.mu.Unlock()
	defer s.rest()
	return do(s)
}

// lockUnless locks s.mu at a moment when no run is driven, or busy is false.
func (s *slot) lockUnless(ctx context.Context, busy func() bool) error {
	for {
		s.mu.Lock()
		if !s.running() || !busy() {
			return nil
		}
		settled := s.run.settled
		s.mu.Unlock()
		select {
		case <-settled:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (s *slot) running() bool { return s.run != nil }

// stopping reports whether the driver is about to release the session.
func (s *slot) stopping() bool {
	// A client can see a run's end in the store before State shows it. Await sits out that append.
	state, _ := s.open.Log().Await(context.Background(), func(*session.State) bool { return true })
	return s.run.cancelled() || session.Next(state) == session.Rest
}

// reserve counts the session among those that work.
func (s *slot) reserve() error {
	if s.reserved {
		return nil
	}
	l := s.service
	l.mu.Lock() // Drain must not begin to wait between the check and the count
	defer l.mu.Unlock()
	if err := l.accepting(); err != nil {
		return err
	}
	select {
	case l.runningSlots <- struct{}{}:
		s.reserved = true
		l.runs.Add(1)
		return nil
	default:
		return ErrFull
	}
}

// ensureOpen opens a stored session under the server's policy.
func (s *slot) ensureOpen(ctx context.Context) error {
	if s.open != nil {
		return nil
	}
	opts, err := s.storedOptions(ctx)
	if err != nil {
		return err
	}
	return s.openWith(opts)
}

func (s *slot) storedOptions(ctx context.Context) (harness.Options, error) {
	l := s.service
	state, err := session.Load(ctx, l.sessions.Store, s.id)
	if err != nil {
		return harness.Options{}, err
	}
	parent, number := l.sessions.attemptOf(ctx, s.id, state)
	if number == 0 || Cancellable(parent) {
		return l.config.ForStored(l.harness, state)
	}
	was := harness.StoredOptions(state)
	if harness.StoredOptions(parent).Model != "" {
		was.Model = state.Model.Info.Name() // An attempt stores none.
	}
	return l.config.asStored(l.harness, state, was)
}

func (s *slot) openWith(opts harness.Options) (err error) {
	l := s.service
	opts.Observe = l.observer()
	err = s.openShared(l.work, opts)
	if err != nil && !errors.Is(err, session.ErrBusy) {
		return fmt.Errorf("%w: %w", ErrUnusable, err)
	}
	return err
}

// openShared opens the session, and its socket. Without that it still works, for this process alone.
func (s *slot) openShared(ctx context.Context, opts harness.Options) (err error) {
	sh := &sharing{slot: s, attended: opts.Attended, changed: make(chan struct{}, 1)}
	own := opts.Observe
	opts.Observe = func(u hame.Update) {
		if own != nil {
			own(u)
		}
		sh.observe(u)
	}
	s.open, err = s.service.harness.Open(ctx, s.id, opts)
	if err != nil {
		return err
	}
	s.options = opts
	s.sharing = sh
	sh.session.Store(s.open)
	sh.unreachable = sh.listen()
	return nil
}

// held reports whether a front end keeps the session open.
func (s *slot) held() bool { return s.attached || s.sharing.held() && s.service.accepting() == nil }

// hasHad reports whether the command with that key has been carried out.
func (s *slot) hasHad(ctx context.Context, key Key) (bool, error) {
	if s.open != nil {
		receipt, err := key.Find(s.open.State())
		return receipt != nil, err
	}
	receipt, err := key.FindStored(ctx, s.service.sessions.Store, s.id)
	return receipt != nil, err
}

func (s *slot) receipt(ctx context.Context, key Key) error {
	if key == "" {
		return nil
	}
	return errors.Join(s.open.Log().Append(ctx, session.FromUser, key.Receipt(nil)), s.sync(ctx))
}

// sync makes a command durable before a client is told that it is done. An
// attached front end would go down with this process, and need not wait.
func (s *slot) sync(ctx context.Context) error {
	if s.attached {
		return nil
	}
	return s.open.Log().Sync(ctx)
}

// rest releases the reservation and closes the session, unless a run needs them.
func (s *slot) rest() {
	if s.running() {
		return
	}
	l := s.service
	if !s.held() && !s.linger() {
		s.close()
	}
	if s.reserved {
		s.reserved = false
		<-l.runningSlots
		l.runs.Done()
	}
}

// linger keeps a session open for its jobs, if it has any and not too many others
// are kept. It reports whether it does.
func (s *slot) linger() bool {
	l := s.service
	if s.open == nil || s.open.Jobs() == nil || s.dismissed || l.accepting() != nil {
		return false
	}
	if s.lingering != nil {
		return true
	}
	select {
	case l.idleSlots <- struct{}{}:
	default:
		return false
	}
	l.acquire(s.id)
	var timer *time.Timer
	timer = time.AfterFunc(l.config.Linger, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.lingering == timer && s.held() {
			s.stopLingering()
		} else if s.lingering == timer {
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
		<-s.service.idleSlots
		s.release()
	}
}

func (s *slot) close() {
	if err := s.closeShared(); err != nil {
		s.service.config.Log.Error("closing", "session", s.id, "error", err)
	}
}

func (s *slot) closeShared() error {
	if s.open == nil {
		return nil
	}
	s.sharing.close()
	err := s.open.Close()
	s.open = nil
	s.sharing = nil
	s.attached = false
	s.dismissed = false
	s.background.Store(false)
	s.stopLingering()
	return err
}
