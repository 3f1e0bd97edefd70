package worktree

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hame/hame/internal/files/nofollow"
)

var errChanged = errors.New("it changed meanwhile; try again")

func (e edit) changesFile() bool { return !e.Before.same(e.After) }

// keepBefore puts what the edits replace in the pack.
func (m *merge) keepBefore() (err error) {
	for i, e := range m.edits {
		if e.changesFile() && isFile(e.Before) {
			if m.edits[i].Before, err = m.keepOne(e.Path, e.Before); err != nil {
				return fmt.Errorf("saving %s: %w", e.Path, err)
			}
		}
	}
	return m.base.sync()
}

func (m *merge) keepOne(path string, v version) (version, error) {
	now, content, err := m.into.look(path)
	switch {
	case err != nil:
		return v, err
	case !now.same(v):
		return v, errChanged
	case !v.large():
		return m.base.keep(v, bytes.NewReader(content))
	}
	f, err := m.into.open(path)
	if err != nil {
		return v, err
	}
	defer f.Close()
	return m.base.keep(v, f)
}

// write makes the edits, all or none. Large files that are not in the pack come from the other side.
func (m *merge) write(from side) error {
	var steps []edit
	for _, e := range slices.Backward(m.edits) { // First what is in the way, from the inside out.
		if e.changesFile() && e.Before.Kind != absent && (!isFile(e.Before) || !isFile(e.After)) {
			steps = append(steps, edit{Path: e.Path, Before: e.Before})
		}
	}
	for _, e := range m.edits {
		if e.changesFile() && e.After.Kind != absent {
			if !isFile(e.Before) || !isFile(e.After) {
				e.Before = version{}
			}
			steps = append(steps, e)
		}
	}
	for i, step := range steps {
		if err := m.put(step.Path, step.Before, step.After, from); err != nil {
			return errors.Join(fmt.Errorf("writing %s: %w", step.Path, err), m.rollBack(steps[:i]))
		}
	}
	return nil
}

func (m *merge) rollBack(steps []edit) (err error) {
	for _, step := range slices.Backward(steps) {
		if failed := m.put(step.Path, step.After, step.Before, m.into); failed != nil {
			err = errors.Join(err, fmt.Errorf("%s could not be put back: %w", step.Path, failed))
		}
	}
	return err
}

// put replaces one version by another, unless somebody has just changed it.
func (m *merge) put(path string, was, want version, from side) error {
	now, _, err := m.into.look(path)
	if err != nil {
		return err
	}
	if now.Kind == folder && want.Kind == folder {
		return nil
	}
	if !now.same(was) {
		return errChanged
	}
	dir, err := m.into.parent(path, true)
	if err != nil {
		return err
	}
	defer dir.Close()
	name := filepath.Base(path)
	switch {
	case want.Kind == absent:
		return dir.Remove(name)
	case want.Kind == folder:
		return dir.Mkdir(name, want.Perm|0o700)
	case want.Kind == regular && want.sameContent(now):
		return dir.Chmod(name, want.Perm)
	case want.large():
		return m.putLarge(dir, path, want, from)
	}
	content, whole := m.base.content(want)
	if !whole {
		return errors.New("its saved content is damaged")
	}
	if want.Kind == symlink {
		return m.putLink(dir, path, string(content))
	}
	return nofollow.Replace(dir, name, bytes.NewReader(content), &want.Perm)
}

func (m *merge) putLink(dir *os.Root, path, target string) error {
	if t := m.into.copy; t != nil {
		target = moved(target, t.Dir(), t.Original)
	}
	temp := ".hame-" + rand.Text()[:12]
	if err := dir.Symlink(target, temp); err != nil {
		return err
	}
	return dir.Rename(temp, filepath.Base(path))
}

// putLarge keeps the file's time, by which it is known.
func (m *merge) putLarge(dir *os.Root, path string, want version, from side) error {
	var content io.Reader
	var err error
	if want.End > 0 {
		content, err = m.base.reader(want)
	} else {
		f, err := from.open(path)
		if err != nil {
			return err
		}
		defer f.Close()
		content = f
	}
	if err != nil {
		return err
	}
	if err := nofollow.Replace(dir, filepath.Base(path), content, &want.Perm); err != nil {
		return err
	}
	return dir.Chtimes(filepath.Base(path), time.Time{}, time.Unix(0, want.ModTime))
}
