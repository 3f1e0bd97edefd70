package worktree

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hame/hame/internal/files/gitignore"
)

// This file says which of a copy's changes are work for the original.

// The reasons for which a change is left.
const (
	deletedIgnored  = "ignored by git, so deletions there are not applied"
	databaseInUse   = "part of a database that you have open"
	repositoryStays = "its repository is in the worktree, so only its files come"
)

// work is the survey of the copy, less what must not reach the original.
func (t *Tree) work(ctx context.Context, b *base) (survey, error) {
	s, err := t.survey(ctx, b, t.copySide())
	ignored := ignoredIn(t.Original) // The copy may have lost its rules too.
	rules := gitignore.In(t.Original)
	s.changes = slices.DeleteFunc(s.changes, func(c change) bool {
		left := Conflict{Path: c.path}
		switch {
		case isFile(c.base) && c.now.Kind == absent && ignored(c.path) && !b.brought(c.path):
			// A `git clean` takes .env and data with the build's output, and git has none of them.
			left.Path = strings.TrimPrefix(rules.Outermost(filepath.Join(t.Original, c.path), false), t.Original+"/")
			left.Reason = deletedIgnored
		case filepath.Base(c.path) == ".git" && c.now.Kind == regular && c.base.Kind == absent:
			left.Reason = repositoryStays
			s.stranded++
		default:
			return false
		}
		if len(s.left) == 0 || s.left[len(s.left)-1].Path != left.Path {
			s.left = append(s.left, left)
		}
		return true
	})
	return s, err
}

// brought reports whether an Apply has added a file, which is then not the user's own.
func (b *base) brought(path string) bool {
	return slices.ContainsFunc(b.Applied, func(a applied) bool {
		e, found := a.editOf(path)
		return a.Branch == "" && found && e.Before.Kind == absent
	})
}

// pending is the work that an Apply would bring now.
func (t *Tree) pending(ctx context.Context, b *base) (survey, error) {
	for _, e := range t.takenBack(b) {
		b.set(e.Path, e.Base)
	}
	s, err := t.work(ctx, b)
	ignored := t.ignored()
	s.changes = slices.DeleteFunc(s.changes, func(c change) bool {
		inUse := t.inOpenDatabase(c.path) && ignored(c.path)
		if inUse {
			s.left = append(s.left, Conflict{Path: c.path, Reason: databaseInUse})
		}
		return inUse
	})
	return s, err
}

// inOpenDatabase knows SQLite's files, which are damaged if one is replaced without the others.
func (t *Tree) inOpenDatabase(path string) bool {
	for _, suffix := range []string{"-wal", "-shm", "-journal"} {
		path = strings.TrimSuffix(path, suffix)
	}
	return slices.ContainsFunc([]string{"-wal", "-journal"}, func(suffix string) bool {
		_, err := os.Lstat(filepath.Join(t.Original, path+suffix))
		return err == nil
	})
}

// takenBack returns the edits of the last Apply if the user has undone all of it in
// another way, as with a rewind or with git. One file that they keep means that they took it.
func (t *Tree) takenBack(b *base) (edits []edit) {
	if len(b.Applied) == 0 || b.Applied[len(b.Applied)-1].Branch != "" {
		return nil
	}
	ignored := t.ignored()
	shown := false
	for _, e := range b.Applied[len(b.Applied)-1].Edits {
		if !e.changesFile() {
			continue
		}
		now, _, err := t.originalSide().look(e.Path)
		counts := (isFile(e.Before) || isFile(e.After)) && !ignored(e.Path)
		if err == nil && now.same(e.Before) && b.Files[e.Path].same(e.Taken) {
			edits = append(edits, e)
			shown = shown || counts
		} else if counts {
			return nil
		}
	}
	if !shown {
		return nil
	}
	return edits
}
