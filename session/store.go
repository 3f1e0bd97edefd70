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
//
// A store may also be a Locker, Syncer, Waiter, Lister, Forker, Remover or
// FoldCache. One that wraps another passes these on, all but FoldCache, with
// the method
//
//	Unwrap() Store
type Store interface {
	// Append adds events if the log's last Seq is head, and else fails with
	// ErrConflict. A head of zero creates the log. Unless the store is a
	// Syncer, the events are durable when it returns.
	Append(ctx context.Context, id string, head int64, events []Event) error
	// Read yields the events whose Seq is above after, in order. It yields
	// ErrNotFound if there is no such log.
	Read(ctx context.Context, id string, after int64) iter.Seq2[Event, error]
}

// Locker is a Store that can keep a second writer out from the start, where
// Append alone would stop it at its first conflict.
type Locker interface {
	// Lock fails with ErrBusy while another holds the lock and is alive.
	Lock(ctx context.Context, id string) (unlock func(), err error)
}

// Syncer is a Store whose Append may return before the events are durable.
type Syncer interface {
	// Sync returns once all that was appended would survive a power cut.
	Sync(ctx context.Context, id string) error
}

// Waiter is a Store that can wait for an event without being polled.
type Waiter interface {
	// Wait returns once the log has an event whose Seq is above after.
	Wait(ctx context.Context, id string, after int64) error
}

// Lister is a Store that can list its sessions.
type Lister interface {
	// List returns every session, the latest updated first.
	List(ctx context.Context) ([]Summary, error)
}

// Forker is a Store that can fork a log without having it read and written again.
type Forker interface {
	// Fork makes a log named to, with the events of from up to seq.
	Fork(ctx context.Context, from string, seq int64, to string) error
}

// Remover is a Store that can delete a log.
type Remover interface {
	// Remove deletes a log. Its forks stay whole.
	Remove(ctx context.Context, id string) error
}

// FoldCache is a Store that keeps a disposable copy of each log's State, so
// that a long log opens quickly. Unwrap does not pass it on, since the copy
// holds the whole conversation, and the wrapper may be there to encrypt that.
type FoldCache interface {
	SaveFold(ctx context.Context, id string, fold []byte) error
	// LoadFold returns nil if none is saved.
	LoadFold(ctx context.Context, id string) ([]byte, error)
}

// NewID returns a fresh session id that sorts by time.
func NewID() string {
	return time.Now().UTC().Format("20060102-150405-") + strings.ToLower(rand.Text()[:6])
}

// CheckID returns an error unless id can name a session in any store.
func CheckID(id string) error {
	forbidden := func(r rune) bool { return r == '/' || r == '\\' || unicode.IsControl(r) }
	if id == "" || len(id) > 200 || id[0] == '.' || !utf8.ValidString(id) || strings.ContainsFunc(id, forbidden) {
		return fmt.Errorf("%.60q cannot name a session: use 1 to 200 bytes with no slash, control character or leading dot", id)
	}
	return nil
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

func checkFork(from string, head, seq int64, to string) error {
	if seq < 1 || seq > head {
		return fmt.Errorf("session %q has no event %d", from, seq)
	}
	return CheckID(to)
}
