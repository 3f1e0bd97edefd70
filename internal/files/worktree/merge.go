package worktree

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Conflict is a path that cannot take a change.
type Conflict struct {
	Path string `json:"path"`
	// Reason is one of the constants below.
	Reason string `json:"reason"`

	change change
	// marked is the text with both versions between conflict markers, if it is text.
	marked []byte
}

// The reasons for a Conflict.
const (
	bothChanged   = "changed on both sides"
	bothAdded     = "added on both sides"
	oneDeleted    = "deleted on one side, and changed on the other"
	notAFolder    = "a folder on one side, and not on the other"
	stillConflict = "its earlier conflict is not resolved yet"
)

// merge brings changes into one side, three ways. The contents of their small files are in the pack.
type merge struct {
	ctx  context.Context
	base *base
	into side
	// ours and theirs name the sides in conflict markers.
	ours, theirs string

	// edits are in the order of their paths. One whose Before is its After only moves the base.
	edits     []edit
	conflicts []Conflict
	// after is what each edit leaves.
	after map[string]version
}

// load puts the contents that a side has changed in the pack, so that a merge is of one moment's files.
func (b *base) load(from side, changes []change) error {
	for i, c := range changes {
		now, content, err := from.look(c.path)
		if now.Kind == special {
			now = version{}
		}
		if err == nil && content != nil {
			now, err = b.keep(now, bytes.NewReader(content))
		}
		if err != nil {
			return err
		}
		changes[i].now = now
	}
	return nil
}

// plan changes nothing. It takes what lies in a folder before the folder.
func (m *merge) plan(changes []change) error {
	m.after = map[string]version{}
	for _, c := range slices.Backward(changes) {
		if err := errors.Join(m.ctx.Err(), m.planOne(c)); err != nil {
			return err
		}
	}
	slices.Reverse(m.conflicts)
	planned := m.edits
	m.edits = nil
	for _, e := range slices.Backward(planned) {
		if e.After.Kind == absent || m.makePlace(e.Path) {
			m.edits = append(m.edits, e)
		} else {
			m.conflicts = append(m.conflicts, Conflict{Path: e.Path, Reason: notAFolder, change: change{e.Path, e.Base, e.Taken}})
		}
	}
	m.sortEdits()
	return nil
}

func (m *merge) sortEdits() {
	slices.SortStableFunc(m.edits, func(a, b edit) int { return strings.Compare(a.Path, b.Path) })
}

func (m *merge) planOne(c change) error {
	ours, content, err := m.into.look(c.path)
	if err != nil {
		return err
	}
	after, conflict, err := m.decide(c, ours, content)
	if conflict.Reason != "" {
		conflict.Path = c.path
		conflict.change = c
		m.conflicts = append(m.conflicts, conflict)
		return nil
	}
	m.edits = append(m.edits, edit{Path: c.path, Before: ours, After: after, Base: c.base, Taken: c.now})
	m.after[c.path] = after
	return err
}

func (m *merge) decide(c change, ours version, content []byte) (after version, _ Conflict, _ error) {
	switch {
	case ours.same(c.now):
		return ours, Conflict{}, nil
	case ours.Kind == folder && c.base.Kind == folder && !m.emptied(c.path):
		if c.now.Kind == absent { // It stays for the files that this side has added.
			return ours, Conflict{}, nil
		}
		return ours, Conflict{Reason: notAFolder}, nil
	case ours.same(c.base):
		return c.now, Conflict{}, nil
	case ours.Kind == folder || c.now.Kind == folder:
		return ours, Conflict{Reason: notAFolder}, nil
	case ours.Kind == absent || c.now.Kind == absent:
		return ours, Conflict{Reason: oneDeleted}, nil
	}
	after, conflict, err := m.mergeFile(c, ours, content)
	after.Perm = c.now.Perm
	if c.now.Perm == c.base.Perm {
		after.Perm = ours.Perm
	}
	return after, conflict, err
}

func (m *merge) mergeFile(c change, ours version, content []byte) (after version, _ Conflict, _ error) {
	conflict := Conflict{Reason: bothChanged}
	if c.base.Kind == absent {
		conflict.Reason = bothAdded
	}
	switch {
	case ours.Kind != regular || c.now.Kind != regular:
		return ours, conflict, nil
	case ours.sameContent(c.now) || c.base.sameContent(c.now):
		return ours, Conflict{}, nil
	case ours.sameContent(c.base):
		return c.now, Conflict{}, nil
	}
	ancestor, known := m.base.content(c.base)
	theirs, small := m.base.content(c.now)
	if !known && c.base.Kind != absent || !small || ours.large() || !isText(content) || !isText(theirs) {
		return ours, conflict, nil
	}
	merged, clean := m.mergeText(content, ancestor, theirs)
	if !clean || len(merged) > maxSmall {
		conflict.marked = merged
		return ours, conflict, nil
	}
	after, err := m.base.keep(ours.withContent(merged), bytes.NewReader(merged))
	return after, Conflict{}, err
}

// mergeText has git do it. Without git it returns nil, and each such file is a conflict.
func (m *merge) mergeText(ours, ancestor, theirs []byte) (merged []byte, clean bool) {
	dir, err := os.MkdirTemp(filepath.Dir(m.base.path), "merge-")
	if err != nil {
		return nil, false
	}
	defer os.RemoveAll(dir)
	for name, content := range map[string][]byte{"ours": ours, "base": ancestor, "theirs": theirs} {
		if os.WriteFile(filepath.Join(dir, name), content, 0o600) != nil {
			return nil, false
		}
	}
	merged, err = gitCommand(m.ctx, dir, "merge-file", "--stdout", "--diff3", "-L", m.ours, "-L", "before both", "-L", m.theirs, "ours", "base", "theirs").Output()
	const mostConflicts = 127 // A higher status is a failure.
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() > 0 && exit.ExitCode() <= mostConflicts {
		return merged, false
	} else if err != nil {
		return nil, false
	}
	return merged, true
}

// emptied reports whether the edits so far remove all that lies in a folder.
func (m *merge) emptied(path string) bool {
	entries, err := os.ReadDir(filepath.Join(m.into.dir, path))
	return err == nil && !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		after, edited := m.after[filepath.Join(path, entry.Name())]
		return !edited || after.Kind != absent
	})
}

// makePlace adds an edit for each folder above a path that this side has deleted. It
// reports false if something else stands there.
func (m *merge) makePlace(path string) bool {
	dir := filepath.Dir(path)
	if dir == "." {
		return true
	}
	after, known := m.after[dir]
	if !known {
		after, _, _ = m.into.look(dir) // One that cannot be read fails the write.
		m.after[dir] = after
	}
	if after.Kind != folder && after.Kind != absent || !m.makePlace(dir) {
		return false
	}
	if after.Kind == absent {
		m.after[dir] = version{Kind: folder, Perm: 0o755}
		m.edits = append(m.edits, edit{Path: dir, After: m.after[dir], Base: m.base.Files[dir], Taken: m.base.Files[dir]})
	}
	return true
}
