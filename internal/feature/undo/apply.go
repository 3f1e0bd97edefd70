package undo

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hame/hame/internal/files/gitignore"
	"github.com/hame/hame/internal/files/journal"
	"github.com/hame/hame/internal/files/nofollow"
)

// applier makes a plan's edits, and records them as it would a command's.
type applier struct {
	plan     *Plan
	store    *journal.Store
	span     journal.Span
	recorder *journal.Recorder
	ignores  *gitignore.Tree
	// modes are those to give in the end, since one may forbid the work before it.
	modes    map[string]fs.FileMode
	staged   map[string]string
	failures []error
}

func newApplier(store *journal.Store, span journal.Span, p *Plan) *applier {
	recorder := journal.NewRecorder(store, "/")
	recorder.Next(span, nil)
	return &applier{plan: p, store: store, span: span, recorder: recorder, ignores: gitignore.In(p.workspace), modes: map[string]fs.FileMode{}, staged: map[string]string{}}
}

func (a *applier) close() {
	a.setModes()
	a.recorder.Next(journal.Span{}, nil)
}

// prepare checks that the files are as the plan found them, and saves them.
func (a *applier) prepare() error {
	pruned := false
	makeRoom := func(risk *journal.Risk) journal.Verdict {
		if !risk.StoreFull || pruned || a.store.Prune(a.span.MaxBytes/2, a.plan.oldest, time.Now()) != nil {
			return journal.Refuse
		}
		pruned = true
		return journal.Retry
	}
	for _, e := range a.plan.edits {
		a.unlock(filepath.Dir(e.path), toChangeFolder)
		if _, unlocked := a.modes[e.path]; !unlocked {
			now, _ := journal.Stat(e.path)
			if now.Kind != e.now.Kind || now.Perm != e.now.Perm || now.HasContent() && now.Stamp != e.now.Stamp {
				return ErrOutdated
			}
		}
		effect := journal.Creates | journal.Destroys
		if e.movesAway || e.now.Kind != 0 && e.now.SameContent(e.want) {
			effect = 0
		} else if e.now.Kind == journal.File {
			a.unlock(e.path, toRead)
		}
		if err := a.recorder.Insist(func() error { return a.recorder.Save(e.path, effect) }, makeRoom); err != nil {
			return fmt.Errorf("nothing was changed, since the rewind could not be undone: %w; free some space, or raise undo.maxMB in the settings", err)
		}
	}
	return nil
}

// The rights that the owner needs.
const (
	toRead         = 0o400
	toReadAndWrite = 0o600
	toEnterFolder  = 0o500
	toChangeFolder = 0o700
)

// unlock gives the owner rights that a command took away, until the end.
func (a *applier) unlock(path string, rights fs.FileMode) {
	if path == "/" || unix.Access(path, uint32(rights>>6)) == nil {
		return
	}
	a.unlock(filepath.Dir(path), toEnterFolder)
	state, _ := journal.Stat(path)
	kind := journal.Folder
	if rights == toRead {
		kind = journal.File
	}
	if state.Kind != kind || state.Mode()&rights == rights {
		return
	}
	a.recorder.Save(path, 0)
	if _, noted := a.modes[path]; os.Chmod(path, state.Mode()|rights) == nil && !noted {
		a.modes[path] = state.Mode()
	}
}

// apply goes on after a failure, and reports them all.
func (a *applier) apply(ctx context.Context) error {
	edits := a.plan.edits
	for _, e := range edits {
		if e.shared.Kind != 0 {
			a.do(e, false, func(dir *os.Root, name string) error { return overwrite(dir, name, e.shared) })
		}
		if e.from != "" {
			a.stage(e)
		}
	}
	if len(a.failures) > 0 { // A file that could not be moved aside must not be removed.
		return errors.Join(a.failures...)
	}
	for _, e := range slices.Backward(edits) {
		if e.now.Kind != 0 && !e.movesAway && (e.now.Kind != e.want.Kind || e.now.Kind == journal.Link && !e.now.SameContent(e.want)) {
			delete(a.modes, e.path)
			a.do(e, false, func(dir *os.Root, name string) error { return dir.Remove(name) })
		}
	}
	for _, e := range edits {
		if e.want.Kind != 0 && ctx.Err() == nil {
			a.do(e, true, func(dir *os.Root, name string) error { return a.create(dir, name, e) })
		}
	}
	for _, e := range edits {
		if e.want.Kind != 0 && ctx.Err() == nil {
			a.do(e, false, func(*os.Root, string) error { return a.setAttributes(e) })
		}
		if e.linkTo != "" && ctx.Err() == nil {
			a.do(e, false, func(dir *os.Root, name string) error { return link(dir, name, e) })
		}
	}
	a.setModes()
	return errors.Join(append(a.failures, ctx.Err())...)
}

func (a *applier) do(e *edit, create bool, work func(dir *os.Root, name string) error) {
	const maxReported = 20
	dir, err := nofollow.OpenDir("", filepath.Dir(e.path), create)
	if err == nil {
		err = work(dir, filepath.Base(e.path))
		dir.Close()
	}
	if err != nil && (create || !errors.Is(err, fs.ErrNotExist)) && len(a.failures) < maxReported {
		a.failures = append(a.failures, fmt.Errorf("%s: %w", a.plan.shown(e.path), err))
	}
}

// stage moves a file out of the way, into the nearest folder that will stay.
func (a *applier) stage(e *edit) {
	dir := filepath.Dir(e.from)
	for !within(filepath.Dir(e.path), dir) {
		dir = filepath.Dir(dir)
	}
	a.unlock(dir, toChangeFolder)
	aside := filepath.Join(dir, ".hame-"+rand.Text()[:12])
	if err := a.move(e.from, aside); err != nil {
		a.failures = append(a.failures, err)
	}
	a.staged[e.path] = aside
}

func (a *applier) move(from, to string) error {
	if err := a.recorder.SaveMove(from, to); err != nil {
		return err
	}
	return os.Rename(from, to)
}

func (a *applier) create(dir *os.Root, name string, e *edit) error {
	inPlace := e.shared.Kind != 0 && e.shared.Stamp == e.want.Stamp
	switch {
	case e.want.Kind == journal.Folder:
		a.modes[e.path] = e.want.Mode()
		if e.now.Kind == journal.Folder {
			return nil
		}
		return dir.Mkdir(name, 0o700)
	case e.from != "":
		a.modes[e.path] = e.want.Mode()
		return a.move(a.staged[e.path], e.path)
	case e.want.Kind == journal.Link:
		if state, _ := journal.Stat(e.path); state.SameContent(e.want) { // Only its attributes differ.
			return nil
		}
		target, err := e.want.Bytes()
		if err != nil {
			return err
		}
		return dir.Symlink(string(target), name)
	case inPlace || !e.movesAway && e.now.SameContent(e.want) && (e.want.Open == nil || !relinked(e.now, e.want)):
		a.modes[e.path] = e.want.Mode()
		return nil
	}
	delete(a.modes, e.path)
	return a.write(dir, name, e)
}

// link puts a hard link in the place of a restored copy. Where there can be none, the copy stays.
func link(dir *os.Root, name string, e *edit) error {
	temp := ".hame-" + rand.Text()[:12]
	if nofollow.BehindLink(e.linkTo) || os.Link(e.linkTo, filepath.Dir(e.path)+"/"+temp) != nil {
		return nil
	}
	defer dir.Remove(temp) // A rename between two names of one file leaves both.
	return dir.Rename(temp, name)
}

// write dates a source file now, and what was built from sources as it was dated
// before. A build tool then makes again whatever may be out of date.
func (a *applier) write(dir *os.Root, name string, e *edit) error {
	content, err := e.want.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	if err := nofollow.Replace(dir, name, content, new(e.want.Mode())); err != nil {
		return err
	}
	built := e.rebuildable != "" || a.ignores.Outermost(e.path, false) != ""
	// Git trusts an index only for files that are older than it.
	if e.want.ModTime != 0 && (built || gitPathOf(e.path).isIndex()) {
		return dir.Chtimes(name, time.Time{}, time.Unix(0, e.want.ModTime))
	}
	return nil
}

func overwrite(dir *os.Root, name string, state journal.State) error {
	content, err := state.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	file, err := nofollow.OpenForWriting(dir, name)
	if err != nil {
		return err
	}
	size, err := io.Copy(file, content)
	if err == nil {
		err = file.Truncate(size)
	}
	return errors.Join(err, file.Close())
}

func (a *applier) setModes() {
	for _, path := range slices.Backward(slices.Sorted(maps.Keys(a.modes))) {
		a.do(&edit{path: path}, false, func(dir *os.Root, name string) error { return dir.Chmod(name, a.modes[path]) })
	}
	clear(a.modes)
}
