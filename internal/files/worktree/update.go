package worktree

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hame/hame/internal/text"
)

const (
	userSide  = "the user's"
	agentSide = "the agent's"
	// aside ends the name of the copy's version of a file that cannot hold conflict markers.
	aside = ".conflict"
)

// Update merges what the user has changed into the copy, so that the conflicts can be
// resolved there. Apply refuses until they are. Nothing must be at work in the copy.
func (t *Tree) Update(ctx context.Context) (*Report, error) {
	r := t.report()
	r.Into = t.Dir()
	return r, t.locked(ctx, func(b *base) error {
		s, err := t.survey(ctx, b, t.originalSide())
		if err != nil {
			return err
		}
		if err := b.load(t.originalSide(), s.changes); err != nil {
			return err
		}
		m, err := t.planUpdate(ctx, b, s.changes)
		if err != nil {
			return err
		}
		if err := m.write(t.originalSide()); err != nil {
			return err
		}
		for _, e := range m.edits {
			b.set(e.Path, e.Taken)
		}
		r.Changes = m.shown(t.ignored())
		r.Conflicts = append(r.Conflicts, t.unresolved(b)...)
		r.Applied = true
		return b.save()
	})
}

// planUpdate gives text that conflicts its markers. Anything else of the copy's that is in the way goes aside.
func (t *Tree) planUpdate(ctx context.Context, b *base, changes []change) (*merge, error) {
	m := &merge{ctx: ctx, base: b, into: t.copySide(), ours: agentSide, theirs: userSide}
	if err := m.plan(changes); err != nil {
		return nil, err
	}
	ignored := t.ignored()
	var cleared []string
	isCleared := func(path string) bool {
		return slices.ContainsFunc(cleared, func(dir string) bool { return within(path, dir) })
	}
	slices.SortFunc(m.conflicts, func(a, b Conflict) int { return strings.Compare(a.Path, b.Path) })
	for _, c := range m.conflicts {
		var err error
		switch {
		case ignored(c.Path) || isCleared(c.Path):
		case c.marked != nil && len(c.marked) <= maxSmall:
			err = m.mark(c)
		default:
			cleared = append(cleared, m.inTheWay(c.Path))
			err = t.putAside(m, cleared[len(cleared)-1])
		}
		if err != nil {
			return nil, err
		}
	}
	m.edits = slices.DeleteFunc(m.edits, func(e edit) bool { return isCleared(e.Path) })
	for _, c := range changes {
		if isCleared(c.path) {
			m.edits = append(m.edits, edit{Path: c.path, After: c.now, Base: c.base, Taken: c.now})
		}
	}
	m.sortEdits()
	return m, m.keepBefore()
}

func (m *merge) mark(c Conflict) error {
	before, _, err := m.into.look(c.Path)
	if err != nil {
		return err
	}
	after, err := m.base.keep(before.withContent(c.marked), bytes.NewReader(c.marked))
	m.edits = append(m.edits, edit{Path: c.Path, Before: before, After: after, Base: c.change.base, Taken: c.change.now})
	m.base.Unresolved = append(m.base.Unresolved, c.Path)
	return err
}

// inTheWay returns the file that stands in place of a folder above a path, or else the path.
func (m *merge) inTheWay(path string) string {
	for dir := filepath.Dir(path); dir != "."; dir = filepath.Dir(dir) {
		if v, _, _ := m.into.look(dir); isFile(v) {
			return dir
		}
	}
	return path
}

// putAside renames what the copy has at a path. Where it has nothing, an empty file
// records that it had deleted it.
func (t *Tree) putAside(m *merge, path string) error {
	dir, err := m.into.parent(path, true)
	if err != nil {
		return err
	}
	defer dir.Close()
	name := filepath.Base(path)
	if _, err := dir.Lstat(name + aside); err == nil {
		return fmt.Errorf("%s is in the way; resolve the earlier conflict first", filepath.Join(t.Dir(), path+aside))
	}
	m.base.Unresolved = append(m.base.Unresolved, path)
	if err := dir.Rename(name, name+aside); !missing(err) {
		return err
	}
	return dir.WriteFile(name+aside, nil, 0o644)
}

func (t *Tree) unresolved(b *base) (conflicts []Conflict) {
	for _, path := range slices.Compact(slices.Sorted(slices.Values(b.Unresolved))) {
		_, content, _ := t.copySide().look(path) // One that cannot be read fails the survey.
		_, asideErr := os.Lstat(filepath.Join(t.Dir(), path+aside))
		if asideErr == nil || bytes.Contains(content, []byte("<<<<<<< "+agentSide)) || bytes.Contains(content, []byte(">>>>>>> "+userSide)) {
			conflicts = append(conflicts, Conflict{Path: path, Reason: stillConflict})
		}
	}
	return conflicts
}

// Prompt asks an agent to resolve the conflicts of an Update.
func (r *Report) Prompt() string {
	var paths []string
	for _, c := range r.Conflicts {
		paths = append(paths, text.Quote(c.Path))
	}
	return "The user has changed the project since your copy was made. Those changes are now merged into your folder, and conflict with yours in: " +
		strings.Join(paths, ", ") + ".\nResolve each so that both intentions hold, and check that the result works. A text file has conflict markers. " +
		"Any other has the user's version in its place (or none, if they deleted it), and yours beside it as NAME" + aside +
		" (empty, if you deleted it); remove that file when you have decided."
}
