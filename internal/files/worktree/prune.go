package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	// A copy with no work of its own is kept for keptIdle after its last use, and for
	// keptApplied after an Apply, which can be undone for so long.
	keptIdle    = 24 * time.Hour
	keptApplied = 7 * 24 * time.Hour
)

// Unapplied counts the files whose changes are only in the copy, and the commits' refs too.
func (t *Tree) Unapplied(ctx context.Context) (n int, err error) {
	b, err := t.openBase()
	if err != nil {
		return 0, err
	}
	defer b.close()
	s, err := t.work(ctx, b)
	if err != nil {
		return 0, err
	}
	n = s.stranded
	onBranch := map[string]version{}
	for _, a := range b.Applied {
		for _, e := range a.Edits {
			if a.Branch != "" {
				onBranch[e.Path] = e.Taken
			}
		}
	}
	for _, c := range s.changes {
		if taken, ok := onBranch[c.path]; (isFile(c.base) || isFile(c.now)) && (!ok || !taken.same(c.now)) {
			n++
		}
	}
	for _, repository := range t.Repositories {
		if n == 0 && t.hasOwnObjects(repository) {
			_, unsaved, err := t.refs(ctx, repository)
			if err != nil {
				return 0, err
			}
			n += len(unsaved)
		}
	}
	return n, nil
}

// Applied returns when the copy was last applied, or the zero time.
func (t *Tree) Applied() time.Time {
	b, err := t.openBase()
	if err != nil {
		return time.Time{}
	}
	defer b.close()
	if len(b.Applied) == 0 {
		return time.Time{}
	}
	return b.Applied[len(b.Applied)-1].Time
}

// Merged returns when the copy was last made, applied, updated or taken back. It reads no file.
func (t *Tree) Merged() time.Time {
	saved, err := os.Stat(t.kept("base"))
	if err != nil {
		return time.Time{}
	}
	return saved.ModTime()
}

// Use keeps Prune from the copy until release is called, and for a while after.
func (t *Tree) Use(ctx context.Context) (release func(), err error) {
	unlock, err := t.store.lock(ctx, t.useLock(), shared)
	if err != nil {
		return nil, err
	}
	return func() {
		_ = os.Chtimes(t.kept("record.json"), time.Time{}, time.Now()) // Otherwise it goes a little sooner.
		unlock()
	}, nil
}

func (t *Tree) useLock() string { return "use of " + t.Dir() }

// ErrInUse says that a session is open in the copy.
var ErrInUse = errors.New("a session is open in the worktree; stop or close it first")

// unused holds the copy against sessions, or fails at once.
func (t *Tree) unused() (release func(), err error) {
	over, cancel := context.WithCancelCause(context.Background())
	cancel(ErrInUse)
	return t.store.lock(over, t.useLock(), exclusive)
}

// Prune removes the copies that hold no work and have not been used for a while, and what
// is left of those that were never finished. A copy that it cannot judge stays.
func (s Store) Prune(ctx context.Context, now time.Time) {
	s = s.resolved()
	entries, _ := os.ReadDir(filepath.Join(string(s), recordsDir))
	for _, entry := range slices.Backward(entries) {
		if entry.Name()[0] == '.' || ctx.Err() != nil {
			continue
		}
		t, err := s.open(entry.Name())
		if errors.Is(err, ErrNone) && olderThan(filepath.Join(string(s), recordsDir, entry.Name()), now.Add(-keptIdle)) {
			_ = (&Tree{store: s, name: entry.Name(), Original: "unknown"}).erase()
		}
		if err == nil && olderThan(t.kept("record.json"), now.Add(-keptIdle)) && now.Sub(t.Applied()) > keptApplied {
			_ = t.remove(ctx, true)
		}
	}
}

func olderThan(path string, when time.Time) bool {
	info, err := os.Stat(path)
	return err == nil && info.ModTime().Before(when)
}

// Remove deletes the copy, with whatever work it holds.
func (t *Tree) Remove(ctx context.Context) error { return t.remove(ctx, false) }

// RemoveIfApplied deletes the copy unless it holds work, and reports whether it did.
func (t *Tree) RemoveIfApplied(ctx context.Context) bool { return t.remove(ctx, true) == nil }

func (t *Tree) remove(ctx context.Context, keepWork bool) error {
	release, err := t.unused()
	if err != nil {
		return err
	}
	defer release()
	unlock, err := t.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	for _, other := range t.store.List() {
		if other.Original == t.Dir() {
			return errors.New("the worktree of " + other.Session + " was made from this one, and needs it; discard that first")
		}
	}
	if keepWork {
		if n, err := t.Unapplied(ctx); err != nil || n > 0 {
			return errors.Join(errors.New("it holds work that was not applied"), err)
		}
	}
	return t.erase()
}
