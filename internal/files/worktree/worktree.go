// Package worktree gives an agent a copy of a project, and brings its work back.
//
// A copy is an ordinary folder, with a repository of its own that borrows the
// original's objects. Unlike one of git's worktrees it has the uncommitted and
// ignored files too, and shares no branch or stash. Large folders of installed
// packages are not copied while a sandbox can lay an overlay on them; see Layer.
//
// A Store holds NAME/PROJECT for each copy, and beside them .records/NAME with:
//
//	record.json   what it is a copy of, written last
//	base          each file as both trees last had it, and each Apply (gob)
//	pack          the contents that base refers to, one after another
//	objects/N     links to the folders of objects that it borrows, and in N-held hard links to those objects
//	layers/N      what has changed in each layer
package worktree

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hame/hame/internal/files/atomicfile"
	"github.com/hame/hame/internal/files/nofollow"
)

const (
	format     = 1
	recordsDir = ".records"
)

// ErrNone says that a session has no copy.
var ErrNone = errors.New("the session has no worktree")

// Store is the folder that holds the copies.
type Store string

// Tree is one copy.
type Tree struct {
	Format int `json:"format"`
	// Session is the one that it was made for.
	Session string `json:"session"`
	// Original is the workspace that it was made from.
	Original string `json:"original"`
	// Ready is the file system's time when the copying ended.
	Ready time.Time `json:"ready"`
	// Repositories are the folders with a .git, and Rebuildable those of packages and
	// caches. Layered are those of them that began as layers. All are relative.
	Repositories []string `json:"repositories,omitempty"`
	Rebuildable  []string `json:"rebuildable,omitempty"`
	Layered      []string `json:"layered,omitempty"`
	// Skipped could not be read, and Without were not wanted. Neither is in the copy.
	Skipped []string `json:"skipped,omitempty"`
	Without []string `json:"without,omitempty"`

	store Store
	name  string
}

// Name is the session's id as a folder and a branch can have it.
func Name(session string) string {
	name := strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' || r == '_' {
			return r
		}
		return '-'
	}, strings.ToLower(session))
	const longest = 40
	if name == session && len(name) <= longest && name[0] != '-' {
		return name
	}
	return strings.TrimLeft(fmt.Sprintf("%.*s-%.4x", longest, name, sha256.Sum256([]byte(session))), "-")
}

// Dir is the copy itself.
func (t *Tree) Dir() string {
	return filepath.Join(string(t.store), t.name, filepath.Base(t.Original))
}

// Records is the folder that, with Dir, holds all of the copy. Both may move to another
// machine, if they keep their paths and their files' times.
func (t *Tree) Records() string { return t.kept() }

// Place maps a path in the original to the copy, and leaves any other as it is.
func (t *Tree) Place(path string) string { return moved(path, t.Original, t.Dir()) }

func moved(path, from, to string) string {
	if within(path, from) {
		return to + path[len(from):]
	}
	return path
}

func within(path, dir string) bool { return path == dir || strings.HasPrefix(path, dir+"/") }

func (t *Tree) kept(names ...string) string {
	return filepath.Join(append([]string{string(t.store), recordsDir, t.name}, names...)...)
}

func (s Store) resolved() Store {
	dir, _ := nofollow.Resolve("", string(s))
	return Store(dir)
}

// Open returns a session's copy, or ErrNone.
func (s Store) Open(session string) (*Tree, error) { return s.resolved().open(Name(session)) }

func (s Store) open(name string) (*Tree, error) {
	t := &Tree{store: s, name: name}
	data, err := os.ReadFile(t.kept("record.json"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNone
	}
	if err == nil {
		err = json.Unmarshal(data, t)
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", t.kept("record.json"), err)
	}
	if t.Format > format {
		return nil, fmt.Errorf("%s was made by a later hame; upgrade", t.Dir())
	}
	return t, nil
}

// Of returns the copy that a resolved folder is, or nil.
func (s Store) Of(path string) *Tree {
	if !strings.Contains(path, "/"+filepath.Base(string(s))+"/") { // Spares most starts the look-up.
		return nil
	}
	s = s.resolved()
	rest, inside := strings.CutPrefix(path, string(s)+"/")
	if !inside {
		return nil
	}
	name, _, _ := strings.Cut(rest, "/")
	if t, err := s.open(name); err == nil && t.Dir() == path {
		return t
	}
	return nil
}

// Parent returns the copy that this one was made from, or nil if that is no copy.
func (t *Tree) Parent() *Tree { return t.store.Of(t.Original) }

// Originals returns the folder that this is a copy of and, if that is a copy too, those before it.
func (t *Tree) Originals() (dirs []string) {
	for ; t != nil; t = t.Parent() {
		dirs = append(dirs, t.Original)
	}
	return dirs
}

// Project returns the user's own folder.
func (t *Tree) Project() string {
	all := t.Originals()
	return all[len(all)-1]
}

// List returns all copies that are whole.
func (s Store) List() (all []*Tree) {
	s = s.resolved()
	entries, _ := os.ReadDir(filepath.Join(string(s), recordsDir)) // There is none before the first copy.
	for _, entry := range entries {
		if t, err := s.open(entry.Name()); err == nil {
			all = append(all, t)
		}
	}
	return all
}

// Options say how to make a copy.
type Options struct {
	// Without are folders in the original that stay out.
	Without []string
	// Progress, if set, hears now and then how much is copied, once that takes a while.
	Progress func(files int, bytes int64)
}

// Notices returns a Progress that puts it into words, every few seconds.
func Notices(notice func(string)) func(files int, bytes int64) {
	var last time.Time
	return func(files int, bytes int64) {
		if time.Since(last) > 3*time.Second {
			last = time.Now()
			notice(fmt.Sprintf("copying into the worktree: %d files and %d MB so far", files, bytes>>20))
		}
	}
}

// Create makes a session's copy of a workspace, or returns the one that it has.
func (s Store) Create(ctx context.Context, session, original string, opts Options) (*Tree, error) {
	t := &Tree{Format: format, Session: session, Original: original, store: s.resolved(), name: Name(session)}
	for _, dir := range append([]string{string(s)}, opts.Without...) {
		t.Without = append(t.Without, string(Store(dir).resolved()))
	}
	unlock, err := t.lockWithOriginal(ctx, shared)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if made, err := t.store.open(t.name); !errors.Is(err, ErrNone) {
		return made, err
	}
	if err := t.create(ctx, opts); err != nil {
		return nil, errors.Join(fmt.Errorf("copying %s to %s: %w", original, t.Dir(), err), t.erase())
	}
	return t, nil
}

func (t *Tree) create(ctx context.Context, opts Options) error {
	if parent := t.Parent(); parent != nil { // Overlays do not stack.
		if err := parent.Fill(ctx, "/", opts.Progress); err != nil {
			return err
		}
	}
	if err := t.erase(); err != nil { // An earlier try may have been killed.
		return err
	}
	for _, dir := range []string{t.kept("objects"), filepath.Dir(t.Dir())} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	b, err := t.openBase()
	if err != nil {
		return err
	}
	defer b.close()
	if err := t.copyProject(ctx, b, opts.Progress); err != nil {
		return err
	}
	t.linkNeighbours()
	if err := b.save(); err != nil {
		return err
	}
	saved, err := os.Stat(t.kept("base"))
	if err != nil {
		return err
	}
	t.Ready = saved.ModTime()
	data, err := json.Marshal(t)
	if err != nil {
		return err
	}
	return atomicfile.Write(t.kept("record.json"), data, 0o600)
}

func (t *Tree) erase() error {
	if err := os.RemoveAll(t.kept("record.json")); err != nil { // First, so that half a copy is never taken for work.
		return err
	}
	return errors.Join(removeAll(filepath.Dir(t.Dir())), removeAll(t.kept()))
}

// removeAll also removes read-only folders, such as those of a module cache.
func removeAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // RemoveAll names what stays in the way.
		}
		return nil
	})
	return os.RemoveAll(dir)
}
