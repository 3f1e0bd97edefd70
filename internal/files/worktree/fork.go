package worktree

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/hame/hame/internal/text"
)

// This file makes a fresh copy that of a fork. Where the fork gets an older file than the
// user has now, it needs an older ancestor too, or an Apply would take the user's edits back.

// TakeChanges gives a fresh copy the files that another copy of the same project has not applied.
func (t *Tree) TakeChanges(ctx context.Context, other *Tree) error {
	var paths []string
	err := other.locked(ctx, func(b *base) error {
		s, err := other.survey(ctx, b, other.copySide())
		if err != nil {
			return err
		}
		for i, c := range s.changes {
			ours, _, err := t.copySide().look(c.path)
			if err == nil && ours.Kind != folder && c.base.Kind != folder && c.now.Kind != folder {
				s.changes[i].base = ours
				paths = append(paths, c.path)
			}
		}
		m := &merge{ctx: ctx, base: b, into: t.copySide()}
		if err := errors.Join(b.load(other.copySide(), s.changes), m.plan(s.changes)); err != nil {
			return err
		}
		for _, c := range m.conflicts {
			if !t.ignored()(c.Path) {
				return fmt.Errorf("its worktree conflicts with your files, as in %s; first `hame apply %s --resolve`", text.Line(c.Path, 200), text.Quote(other.Session))
			}
		}
		if err := m.keepBefore(); err != nil {
			return err
		}
		return m.write(other.copySide())
	})
	if err != nil {
		return err
	}
	return t.ShareAncestors(ctx, other, paths)
}

// ShareAncestors has some files merge as they would from another copy.
func (t *Tree) ShareAncestors(ctx context.Context, other *Tree, paths []string) error {
	theirs, err := other.openBase()
	if err != nil {
		return err
	}
	defer theirs.close()
	return t.setAncestors(ctx, paths, func(path string) (version, []byte, error) {
		v := theirs.Files[path]
		content, kept := theirs.content(v)
		if !kept {
			return v, nil, nil
		}
		if v.Kind == symlink {
			content = []byte(moved(string(content), other.Dir(), t.Dir()))
		}
		return v.withContent(content), content, nil
	})
}

// BeginFrom takes some files as they are now for what the copy began with.
func (t *Tree) BeginFrom(ctx context.Context, paths []string) error {
	return t.setAncestors(ctx, paths, t.copySide().look)
}

func (t *Tree) setAncestors(ctx context.Context, paths []string, ancestor func(path string) (version, []byte, error)) error {
	if len(paths) == 0 {
		return nil
	}
	return t.locked(ctx, func(b *base) error {
		for _, path := range paths {
			v, content, err := ancestor(path)
			v.End = 0
			v.Inode = 0
			if err == nil && content != nil {
				v, err = b.keep(v, bytes.NewReader(content))
			}
			if err != nil {
				return err
			}
			b.set(path, v)
		}
		return b.save()
	})
}
