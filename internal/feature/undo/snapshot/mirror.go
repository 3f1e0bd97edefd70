package snapshot

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
)

// Mirror takes the snapshots with which a folder moves to another machine. They hold
// ignored files, .git and files of any size, each with its time of modification, without
// which a build tool could take stale output for fresh. No copy stays on this machine.
// A Mirror is for one goroutine at a time.
type Mirror struct {
	to      *Remote
	dir     string
	last    ID
	scanner *Scanner
	omitted map[string]bool
	limits  extent
}

// Choice says what a Mirror leaves out. Its paths are relative.
type Choice struct {
	// Rebuildable picks folders. It is not asked of those that the last snapshot holds,
	// and may be called from many goroutines.
	Rebuildable func(path string) bool
	// Optional, if set, lists the paths that may go if the folder is past the limits.
	// The largest go first, and are TooLarge in the snapshot.
	Optional func() ([]string, error)
}

// NewMirror returns the Mirror of a folder, which goes on from the snapshot last, if
// that is not zero.
func NewMirror(to *Remote, dir string, last ID) *Mirror {
	return &Mirror{to: to, dir: dir, last: last, omitted: map[string]bool{}, limits: extent{MaxTreeBytes, MaxEntries}}
}

// Take uploads what has changed, and returns the snapshot.
func (m *Mirror) Take(ctx context.Context, choice Choice) (ID, error) {
	for {
		tree, err := m.scan(ctx, choice)
		if err == nil {
			m.last = tree
			return tree, nil
		}
		m.scanner = nil
		if !errors.Is(err, ErrHuge) || choice.Optional == nil {
			return ID{}, err
		}
		optional, listErr := choice.Optional()
		if listErr != nil || !m.omitLargest(ctx, optional, choice) {
			return ID{}, errors.Join(err, listErr)
		}
	}
}

// Reconsider has the next Take try again what was too large.
func (m *Mirror) Reconsider() { clear(m.omitted) }

func (m *Mirror) scan(ctx context.Context, choice Choice) (ID, error) {
	if m.scanner == nil {
		known, err := foldersOf(ctx, m.to, top(m.last))
		if err != nil {
			return ID{}, err
		}
		m.scanner = &Scanner{
			MaxBytes: m.limits.bytes, maxEntries: m.limits.entries, tick: fineTick,
			workspace: m.dir, whole: true, portable: true, omitted: m.omitted, top: known,
		}
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	m.scanner.sink = upload{ctx, fail, m.to}
	m.scanner.rebuildable = func(path string) bool { return !inGitFolder(path) && choice.Rebuildable(path) }
	return m.scanner.Take(ctx)
}

func inGitFolder(path string) bool { return strings.Contains("/"+path, "/.git/") }

// isGitLock picks what would block git for good, once its process is on another machine.
func isGitLock(path string) bool { return strings.HasSuffix(path, ".lock") && inGitFolder(path) }

// foldersOf tells a new Scanner which folders a snapshot holds. A restore makes a folder
// and its files at once, so one that got a cache's mark late would now pass for a cache.
func foldersOf(ctx context.Context, from Source, of Entry) (*folder, error) {
	f := &folder{dirty: true}
	entries, err := readFolder(ctx, from, of)
	for i := 0; err == nil && i < len(entries); i++ {
		if n := (node{named: entries[i]}); n.Kind == Folder {
			n.sub, err = foldersOf(ctx, from, n.Entry)
			f.nodes = append(f.nodes, n)
		}
	}
	return f, err
}

// extent is how much a path holds.
type extent struct{ bytes, entries int64 }

// omitLargest leaves out paths until the rest has room to grow, and reports whether there was any.
func (m *Mirror) omitLargest(ctx context.Context, optional []string, choice Choice) bool {
	extents := map[string]extent{}
	for _, path := range optional {
		extents[path] = m.measure(ctx, path, choice)
	}
	rest := m.measure(ctx, ".", choice)
	room := extent{m.limits.bytes / 10 * 9, m.limits.entries / 10 * 9}
	before := len(m.omitted)
	omit := func(size func(extent) int64) {
		slices.SortFunc(optional, func(a, b string) int { return cmp.Compare(size(extents[b]), size(extents[a])) })
		for _, path := range optional {
			if e := extents[path]; size(rest) > size(room) && size(e) > 0 && !m.omitted[path] {
				m.omitted[path] = true
				rest = extent{rest.bytes - e.bytes, rest.entries - e.entries}
			}
		}
	}
	omit(func(e extent) int64 { return e.bytes })
	omit(func(e extent) int64 { return e.entries })
	return len(m.omitted) > before
}

// measure counts what lies in a path as a scan does. What cannot be read counts for nothing.
func (m *Mirror) measure(ctx context.Context, path string, choice Choice) (sum extent) {
	start := filepath.Join(m.dir, path)
	_ = filepath.WalkDir(start, func(full string, entry fs.DirEntry, err error) error {
		if err != nil || full == m.dir {
			return nil
		}
		if full != start {
			sum.entries++
		}
		path := full[len(m.dir)+1:]
		if entry.IsDir() && (m.omitted[path] || choice.Rebuildable(path)) {
			return fs.SkipDir
		}
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && !m.omitted[path] && !isGitPack(path) {
			sum.bytes += info.Size()
		}
		return ctx.Err()
	})
	return sum
}
