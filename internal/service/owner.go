package service

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/hame/hame"
	"github.com/hame/hame/harness"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// seat is what the host keeps for each front end of a session, its own or a guest's.
type seat struct {
	slot *slot
	// reported is how many of the slot's starts the front end has had the result of.
	reported atomic.Int64
}

// join takes the slot as it is: only a run under way is still to be reported. It needs the slot's lock.
func (t *seat) join() {
	t.reported.Store(t.slot.starts.Load())
	if t.slot.running() {
		t.reported.Add(-1)
	}
}

func (t *seat) needsWait() bool { return t.reported.Load() < t.slot.starts.Load() }

// await returns the latest run's result once the session is at rest.
func (t *seat) await(ctx context.Context) (*hame.Result, error) {
	s := t.slot
	if err := s.lockUnless(ctx, func() bool { return true }); err != nil {
		return nil, err
	}
	defer s.mu.Unlock()
	if s.open == nil {
		return nil, ErrGone
	}
	t.reported.Store(s.starts.Load())
	return s.open.Result(s.lastErr), nil
}

func (t *seat) note(ctx context.Context, origin session.Origin, topic, text string) error {
	s := t.slot
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open == nil {
		return ErrGone
	}
	if err := s.open.Create(ctx); err != nil {
		return err
	}
	return s.open.Log().Append(ctx, origin, &session.Noted{Topic: topic, Parts: []llm.Part{llm.Text(text)}})
}

// owner is the front end for which this process has opened a session.
type owner struct {
	seat
	session *harness.Session
	// detached is set once the session has been left to go on in the background.
	detached atomic.Bool
	closing  sync.Once
}

// own opens a session in this process.
func (l *Local) own(ctx context.Context, id string, opts harness.Options) (*Attached, error) {
	s := l.acquire(id)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open != nil {
		s.release()
		return nil, fmt.Errorf("%w: %q", session.ErrBusy, id)
	}
	o := &owner{seat: seat{slot: s}}
	observe := opts.Observe
	opts.Observe = func(u hame.Update) {
		if observe != nil && !o.detached.Load() {
			observe(u)
		}
	}
	if err := s.openShared(ctx, opts); err != nil {
		s.release()
		return nil, err
	}
	s.attached = true
	o.session = s.open
	o.join()
	return &Attached{View: s.open, commands: l, holder: o}, nil
}

func (o *owner) wait(ctx context.Context) *hame.Result {
	result, err := o.await(ctx)
	if err != nil && !errors.Is(err, ErrGone) && !o.detached.Load() {
		o.slot.interrupt(err)
		result, err = o.await(context.WithoutCancel(ctx))
	}
	if err != nil {
		return o.session.Result(nil)
	}
	return result
}

func (s *slot) interrupt(cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running() {
		s.run.cancel(cause)
	}
}

func (*owner) gone() <-chan struct{} { return nil }

var errClosed = errors.New("the session was closed")

func (o *owner) close() (err error) {
	o.closing.Do(func() { err = o.slot.stopAndClose(errClosed) })
	return err
}

// stopAndClose ends an owner's use of the slot.
func (s *slot) stopAndClose(cause error) error {
	defer s.release()
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.running() { // A guest may have started another.
		s.run.cancel(cause)
		settled := s.run.settled
		s.mu.Unlock()
		<-settled
		s.mu.Lock()
	}
	return s.closeShared()
}
