package worktree

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/hame/hame/internal/files/gitfiles"
	"github.com/hame/hame/internal/files/gitignore"
	"github.com/hame/hame/internal/files/rebuildable"
)

// change is a path that one side has otherwise than the base.
type change struct {
	path      string
	base, now version
}

// survey is what has happened on one side.
type survey struct {
	changes []change
	// rebuildable are the folders that a tool can make again, which no merge touches.
	rebuildable []string
	// left are the changes that work has taken out. Stranded counts those that are nowhere else.
	left     []Conflict
	stranded int
}

func (t *Tree) survey(ctx context.Context, b *base, in side) (s survey, err error) {
	seen := make(map[string]bool, len(b.Files))
	err = filepath.WalkDir(in.dir, func(full string, entry fs.DirEntry, err error) error {
		if full == in.dir || err != nil && !missing(err) {
			return err
		}
		path := full[len(in.dir)+1:]
		was := b.Files[path]
		if was.Kind == absent && t.leavesOut(full, path, entry, &s) {
			return skip(entry)
		}
		seen[path] = true
		if t.untouched(in, full, was) {
			return ctx.Err()
		}
		now, _, err := in.look(path)
		if now.Kind == special {
			now = version{}
		}
		if err == nil && !now.same(was) {
			s.changes = append(s.changes, change{path, was, now})
		}
		return err
	})
	if err != nil {
		return s, fmt.Errorf("looking for changes in %s: %w", in.dir, err)
	}
	for path, was := range b.Files {
		if !seen[path] {
			s.changes = append(s.changes, change{path: path, base: was})
		}
	}
	sortByPath(s.changes)
	return s, nil
}

func sortByPath(changes []change) {
	slices.SortFunc(changes, func(a, b change) int { return strings.Compare(a.path, b.path) })
}

func skip(entry fs.DirEntry) error {
	if entry.IsDir() {
		return fs.SkipDir
	}
	return nil
}

// leavesOut is true for git's own data, for what was never copied, and for what a tool can make again.
func (t *Tree) leavesOut(full, path string, entry fs.DirEntry, s *survey) bool {
	switch {
	case entry.Name() == ".git":
		return slices.Contains(t.Repositories, filepath.Dir(path))
	case slices.Contains(t.Skipped, full):
		return true
	case !entry.IsDir():
		return false
	case slices.Contains(t.Rebuildable, path) || rebuildable.Folder(full) || (Layer{Path: full}).InForce():
		s.rebuildable = append(s.rebuildable, path)
		return true
	}
	return t.staysOut(full)
}

// Disposable returns a test for the folders of the copy that can go without that counting as a change.
func (t *Tree) Disposable() func(path string) bool {
	read := sync.OnceValues(t.readBase)
	return func(path string) bool {
		if slices.Contains(t.Rebuildable, path) {
			return true
		}
		if !rebuildable.Folder(filepath.Join(t.Dir(), path)) {
			return false
		}
		b, err := read()
		return err == nil && b.Files[path].Kind == absent
	}
}

// hasNewPackages reports whether a package was installed or patched. Caches do not count.
func (t *Tree) hasNewPackages(path string) (found bool) {
	dir := filepath.Join(t.Dir(), path)
	if i := slices.Index(t.Layered, path); i >= 0 && t.layer(i, path).InForce() {
		dir = t.layer(i, path).upper()
	}
	folders, _ := fs.Glob(os.DirFS(dir), "lib/python*/site-packages") // The pattern is well formed.
	if filepath.Base(path) == "node_modules" {
		folders = []string{"."}
	}
	for _, packages := range folders {
		_ = fs.WalkDir(os.DirFS(dir), packages, func(_ string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil || found:
				return fs.SkipAll
			case entry.IsDir() && slices.Contains([]string{"__pycache__", ".cache", ".vite", ".vite-temp", ".vitest", ".tmp"}, entry.Name()):
				return fs.SkipDir
			case entry.Type().IsRegular():
				info, err := entry.Info()
				found = err == nil && info.ModTime().After(t.Ready)
			}
			return nil
		})
	}
	return found
}

// untouched reports whether a file is the very one that was copied, so that it need not be read.
// In the original a miss is harmless, since Apply reads each file that it would replace.
func (t *Tree) untouched(in side, full string, was version) bool {
	var stat unix.Stat_t
	switch {
	case unix.Lstat(full, &stat) != nil:
		return false
	case was.Kind == folder:
		return stat.Mode&unix.S_IFMT == unix.S_IFDIR
	case in.copy != nil:
		return was.Kind == regular && was.Size == stat.Size && was.ModTime == stat.Mtim.Nano() && stat.Ctim.Nano() < t.Ready.UnixNano()
	}
	return was.Inode == stat.Ino && stat.Ctim.Nano() < t.Ready.UnixNano()
}

// Change is a file that the copy has changed since it was made or last applied.
type Change struct {
	Path string `json:"path"`
	// Status is "added", "deleted" or "modified".
	Status string `json:"status"`
	// Ignored is set for a file that git ignores. It has no Diff.
	Ignored bool `json:"ignored,omitempty"`
	// Merged is set in a Report for a file that both sides had changed.
	Merged bool   `json:"merged,omitempty"`
	Diff   string `json:"diff,omitempty"`
}

// Changes lists the files that Apply would bring home, with their diffs if asked.
func (t *Tree) Changes(ctx context.Context, diffs bool) ([]Change, error) {
	b, err := t.openBase()
	if err != nil {
		return nil, err
	}
	defer b.close()
	s, err := t.pending(ctx, b)
	all := []Change{}
	ignored := t.ignored()
	for _, c := range s.changes {
		if !isFile(c.base) && !isFile(c.now) {
			continue
		}
		shown := Change{Path: c.path, Status: status(c.base, c.now), Ignored: ignored(c.path)}
		if diffs && !shown.Ignored {
			shown.Diff = t.diff(b, c)
		}
		all = append(all, shown)
	}
	return all, err
}

func isFile(v version) bool { return v.Kind == regular || v.Kind == symlink }

func status(before, after version) string {
	switch {
	case !isFile(before):
		return "added"
	case !isFile(after):
		return "deleted"
	}
	return "modified"
}

// ignored returns git's verdict on a path of the copy.
func (t *Tree) ignored() func(path string) bool { return ignoredIn(t.Dir()) }

func ignoredIn(dir string) func(path string) bool {
	rules := gitignore.In(dir)
	tracked := sync.OnceValue(gitfiles.Find(dir).Tracked)
	return func(path string) bool {
		return rules.Outermost(filepath.Join(dir, path), false) != "" && !tracked().Has(path)
	}
}
