package session

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// The errors of a Store. Test for them with errors.Is.
var (
	ErrNotFound = errors.New("no such session")
	ErrExists   = errors.New("the session exists already")
	ErrConflict = errors.New("another writer has added to the session")
	ErrBusy     = errors.New("the session is open in another process")
)

// Store keeps logs. It is safe for concurrent use. Package storetest checks
// that an implementation keeps these promises.
type Store interface {
	// Append adds events if the log's last Seq is head, and else fails with
	// ErrConflict. A head of zero creates the log.
	Append(ctx context.Context, id string, head int64, events []Event) error
	// Sync returns once all that was appended would survive a power cut.
	Sync(ctx context.Context, id string) error
	// Read yields the events whose Seq is above after, in order.
	Read(ctx context.Context, id string, after int64) iter.Seq2[Event, error]
	// Wait returns once the log has an event whose Seq is above after.
	Wait(ctx context.Context, id string, after int64) error
	// List returns every session, the latest updated first.
	List(ctx context.Context) ([]Summary, error)
	// Fork makes a log named to, with the events of from up to seq.
	Fork(ctx context.Context, from string, seq int64, to string) error
	// Remove deletes a log. Its forks stay whole.
	Remove(ctx context.Context, id string) error
	// SaveFold and LoadFold keep one disposable cache for each log. LoadFold
	// returns nil if there is none.
	SaveFold(ctx context.Context, id string, fold []byte) error
	LoadFold(ctx context.Context, id string) ([]byte, error)
}

// Locker is a Store that can keep a second writer out from the start, where
// Append alone would stop it at its first conflict.
type Locker interface {
	// Lock fails with ErrBusy while another holds the lock and is alive.
	Lock(ctx context.Context, id string) (unlock func(), err error)
}

// NewID returns a fresh session id that sorts by time.
func NewID() string {
	return time.Now().UTC().Format("20060102-150405-") + strings.ToLower(rand.Text()[:6])
}

// CheckID returns an error unless id can name a session in any store.
func CheckID(id string) error {
	odd := func(r rune) bool { return r == '/' || r == '\\' || unicode.IsControl(r) }
	if id == "" || len(id) > 200 || id[0] == '.' || !utf8.ValidString(id) || strings.ContainsFunc(id, odd) {
		return fmt.Errorf("%.60q cannot name a session: use 1 to 200 bytes with no slash, control character or leading dot", id)
	}
	return nil
}

// Fork makes a session named to, which goes on from event seq of from.
func Fork(ctx context.Context, store Store, from string, seq int64, to string) error {
	if err := store.Fork(ctx, from, seq, to); err != nil {
		return err
	}
	forked := Event{Seq: seq + 1, Time: now(), Origin: FromUser, Data: &Forked{From: from, Seq: seq}}
	if err := store.Append(ctx, to, seq, []Event{forked}); err != nil {
		return err
	}
	return store.Sync(ctx, to)
}

// Watch yields the events after a Seq, stored ones and then new ones, until
// ctx ends. It reads from the store, so a slow reader holds up no run.
func Watch(ctx context.Context, store Store, id string, after int64) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		for {
			if err := store.Wait(ctx, id, after); err != nil {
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

func now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }

func notFound(id string) error { return fmt.Errorf("%w: %q", ErrNotFound, id) }

// checkAppend holds the rule that every store shares.
func checkAppend(id string, have, head int64, events []Event) error {
	if have != head {
		return fmt.Errorf("%w: %q is at event %d, not %d", ErrConflict, id, have, head)
	}
	for i, e := range events {
		if e.Seq != head+int64(i)+1 {
			return fmt.Errorf("event %d cannot follow event %d", e.Seq, head+int64(i))
		}
	}
	return nil
}
