package session

import (
	"context"
	"sync"
	"time"
)

// waiters wakes the goroutines that wait for a session to change.
type waiters struct {
	mu       sync.Mutex
	channels map[string]chan struct{}
}

func (w *waiters) wake(id string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if c, ok := w.channels[id]; ok {
		close(c)
		delete(w.channels, id)
	}
}

func (w *waiters) next(id string) <-chan struct{} {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.channels == nil {
		w.channels = map[string]chan struct{}{}
	}
	if w.channels[id] == nil {
		w.channels[id] = make(chan struct{})
	}
	return w.channels[id]
}

// until checks ready whenever the session changes, and at each poll.
func (w *waiters) until(ctx context.Context, id string, poll <-chan time.Time, ready func() (bool, error)) error {
	for {
		changed := w.next(id)
		if ok, err := ready(); ok || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-poll:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
