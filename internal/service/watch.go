package service

import (
	"context"
	"iter"

	"github.com/hame/hame"
	"github.com/hame/hame/session"
)

// Watch yields a session's events after a Seq, with no gap, and the live deltas
// in their places between them, until ctx ends. Call Check first.
func (s Sessions) Watch(ctx context.Context, live Service, id string, after int64) iter.Seq2[hame.Update, error] {
	return func(yield func(hame.Update, error) bool) {
		for u, err := range s.Follow(ctx, live, id, after) {
			if !u.SoFar && !yield(u.Update, err) {
				return
			}
		}
	}
}

// Update is an event or a delta. SoFar is as in Delta.
type Update struct {
	hame.Update
	SoFar bool
}

// Follow is Watch, and also yields what was being written when it began.
func (s Sessions) Follow(ctx context.Context, live Service, id string, after int64) iter.Seq2[Update, error] {
	return func(yield func(Update, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		deltas, stop := live.Subscribe(id)
		defer stop()
		events := make(chan session.Event)
		failed := make(chan error, 1)
		go func() { failed <- pump(ctx, session.Watch(ctx, s.Store, id, after), events) }()
		m := merger{id: id, deltas: deltas, sent: after, yield: yield}
		for m.flush() {
			next := deltas
			if m.held != nil {
				next = nil
			}
			select {
			case d := <-next:
				m.held = &d
			case e := <-events:
				if !m.flush() || !m.event(e) {
					return
				}
			case err := <-failed:
				yield(Update{}, err)
				return
			}
		}
	}
}

func pump(ctx context.Context, from iter.Seq2[session.Event, error], to chan<- session.Event) error {
	for e, err := range from {
		if err != nil {
			return err
		}
		select {
		case to <- e:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return ctx.Err()
}

// merger puts each delta after the event that it followed.
type merger struct {
	id     string
	deltas <-chan Delta
	held   *Delta
	// sent is the Seq of the last event yielded, and whole that of the last one that
	// ended a reply.
	sent, whole int64
	yield       func(Update, error) bool
}

// flush yields the deltas that are due.
func (m *merger) flush() bool {
	for {
		if m.held == nil {
			select {
			case d := <-m.deltas:
				m.held = &d
			default:
				return true
			}
		}
		d := m.held
		if d.After > m.sent {
			return true
		}
		m.held = nil
		if d.After >= m.whole && !m.yield(Update{hame.Update{Session: m.id, Delta: &d.Delta}, d.SoFar}, nil) {
			return false
		}
	}
}

func (m *merger) event(e session.Event) bool {
	m.sent = e.Seq
	switch e.Data.(type) {
	case *session.Replied, *session.Retried, *session.Ended:
		m.whole = e.Seq
	}
	return m.yield(Update{Update: hame.Update{Session: m.id, Event: &e}}, nil)
}
