package session

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"
)

// The functions in this file work on any Store. Each uses the store's optional
// method if it has one, and else does what Append and Read allow.

// pollEvery is how often a store is read for events that it cannot announce.
const pollEvery = 300 * time.Millisecond

// optional finds an interface on a store, or on the stores that it wraps.
func optional[T any](store Store) (found T, ok bool) {
	for {
		found, ok = store.(T)
		wrapper, wraps := store.(interface{ Unwrap() Store })
		if ok || !wraps {
			return found, ok
		}
		store = wrapper.Unwrap()
	}
}

// Lock takes a session's lock, if the store is a Locker. Open does this itself.
func Lock(ctx context.Context, store Store, id string) (unlock func(), err error) {
	if locker, ok := optional[Locker](store); ok {
		return locker.Lock(ctx, id)
	}
	return func() {}, nil
}

func syncLog(ctx context.Context, store Store, id string) error {
	if syncer, ok := optional[Syncer](store); ok {
		return syncer.Sync(ctx, id)
	}
	return nil
}

// List returns every session, the latest updated first. It fails with
// errors.ErrUnsupported unless the store is a Lister.
func List(ctx context.Context, store Store) ([]Summary, error) {
	if lister, ok := optional[Lister](store); ok {
		return lister.List(ctx)
	}
	return nil, fmt.Errorf("%w: the store %T cannot list sessions; make it a session.Lister", errors.ErrUnsupported, store)
}

// Remove deletes a session. It fails with errors.ErrUnsupported unless the
// store is a Remover.
func Remove(ctx context.Context, store Store, id string) error {
	if remover, ok := optional[Remover](store); ok {
		if _, own := store.(Remover); !own && !began(ctx, store, id).Equal(began(ctx, remover.(Store), id)) {
			return fmt.Errorf("the store %T changes ids on their way to the store that it wraps, so it needs a Remove of its own", store)
		}
		return remover.Remove(ctx, id)
	}
	return fmt.Errorf("%w: the store %T cannot remove sessions; make it a session.Remover", errors.ErrUnsupported, store)
}

// began returns the time of a session's first event, or zero.
func began(ctx context.Context, store Store, id string) time.Time {
	for e := range store.Read(ctx, id, 0) {
		return e.Time
	}
	return time.Time{}
}

// Wait returns once a session has an event whose Seq is above after.
func Wait(ctx context.Context, store Store, id string, after int64) error {
	if waiter, ok := optional[Waiter](store); ok {
		return waiter.Wait(ctx, id, after)
	}
	for {
		for _, err := range store.Read(ctx, id, after) {
			return err
		}
		select {
		case <-time.After(pollEvery):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Watch yields the events after a Seq, stored ones and then new ones, until
// ctx ends. It reads from the store, so a slow reader holds up no run.
func Watch(ctx context.Context, store Store, id string, after int64) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		for {
			if err := Wait(ctx, store, id, after); err != nil {
				yield(Event{}, err)
				return
			}
			for e, err := range store.Read(ctx, id, after) {
				if !yield(e, err) || err != nil {
					return
				}
				after = e.Seq
			}
		}
	}
}

// Fork makes a session named to, which goes on from event seq of from.
func Fork(ctx context.Context, store Store, from string, seq int64, to string) error {
	var err error
	if forker, ok := optional[Forker](store); ok {
		err = forker.Fork(ctx, from, seq, to)
	} else {
		err = copyLog(ctx, store, from, seq, to)
	}
	if err != nil {
		return err
	}
	forked := Event{Seq: seq + 1, Time: now(), Origin: FromUser, Data: &Forked{From: from, Seq: seq}}
	return appendDurably(ctx, store, to, seq, []Event{forked})
}

func copyLog(ctx context.Context, store Store, from string, seq int64, to string) error {
	var events []Event
	for e, err := range store.Read(ctx, from, 0) {
		if err != nil {
			return err
		}
		events = append(events, e)
		if e.Seq >= seq {
			break
		}
	}
	if err := checkFork(from, int64(len(events)), seq, to); err != nil {
		return err
	}
	err := appendDurably(ctx, store, to, 0, events)
	if errors.Is(err, ErrConflict) {
		return fmt.Errorf("%w: %q", ErrExists, to)
	}
	return err
}

func appendDurably(ctx context.Context, store Store, id string, head int64, events []Event) error {
	unlock, err := Lock(ctx, store, id)
	if err != nil {
		return err
	}
	defer unlock()
	if err := store.Append(ctx, id, head, events); err != nil {
		return err
	}
	return syncLog(ctx, store, id)
}
