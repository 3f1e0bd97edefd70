package undo

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hame/hame/internal/files/journal"
	"github.com/hame/hame/internal/files/nofollow"
	"github.com/hame/hame/session"
)

// This file is for a fork that gets a copy of its source's folder.

// copiedValue names that copy. The spans before it are then taken to have happened there.
const copiedValue = "undo/copied"

// Copied returns the event that keeps a fork's rewinds in its own copy.
func Copied(dir string) session.Data { return stored(copiedValue, dir) }

// onlyInCopy drops what a fork's copy does not share with its source: other folders, and git's data.
func onlyInCopy(changes []change, dir string) []change {
	return slices.DeleteFunc(changes, func(c change) bool { return !within(c.Path, dir) || gitPathOf(c.Path).dir != "" })
}

// Restored is what RestoreIn did. Paths are relative.
type Restored struct {
	// Files were put back, and Edited are those of them that somebody else has changed too.
	Files, Edited []string
	// Missed could not be put back.
	Missed []string
}

// RestoreIn gives a fresh copy of a session's folder the files that the agent has changed since
// an event, as they were then. withGit does so for HEAD, refs and the index too.
func (m *Manager) RestoreIn(ctx context.Context, store session.Store, id string, seq int64, dir string, withGit bool) (r Restored, err error) {
	h, err := readHistory(ctx, store, id)
	if err != nil {
		return r, err
	}
	source, spans, _, err := m.changesAfter(ctx, h, seq)
	if err != nil {
		return r, err
	}
	missed := source.gaps
	then := map[string]journal.State{}
	for _, c := range slices.Backward(slices.Concat(spans...)) {
		path, inside := strings.CutPrefix(c.Path, source.workspace+"/")
		git := gitPathOf(c.Path)
		switch {
		case !inside || git.dir != "" && (!withGit || !tellsWhereGitIs(git)):
		case c.Rebuildable != "":
			missed = append(missed, strings.TrimPrefix(c.Rebuildable, source.workspace+"/"))
		case c.cannot != "":
			missed = append(missed, path)
		default:
			next, known := then[path]
			if !known {
				next, _ = journal.Stat(c.Path) // One that cannot be read counts as edited.
			}
			if git.dir == "" && (c.Before.HasContent() || c.After.HasContent()) {
				r.note(path, next.HasContent() != c.After.HasContent() || next.HasContent() && next.Stamp != c.After.Stamp)
			}
			then[path] = c.Before
		}
	}
	findMoved(then, spans)
	failed, err := writeStates(dir, then)
	r.Missed = slices.Compact(slices.Sorted(slices.Values(append(missed, failed...))))
	return r, errors.Join(err, ctx.Err())
}

func (r *Restored) note(path string, edited bool) {
	r.Files = append(r.Files, path)
	if edited {
		r.Edited = append(r.Edited, path)
	}
}

func tellsWhereGitIs(p gitPath) bool {
	first, _, _ := strings.Cut(p.name, "/")
	return filepath.Base(p.dir) == ".git" && slices.Contains([]string{"HEAD", "index", "refs", "packed-refs", "logs"}, first)
}

// findMoved gives a file that was only moved the content that it still has in its new place.
func findMoved(then map[string]journal.State, spans [][]change) {
	now := map[journal.Stamp]journal.State{}
	for _, c := range slices.Concat(spans...) {
		if state, err := journal.Stat(c.Path); err == nil && state.HasContent() {
			now[state.Stamp] = state
		}
	}
	for path, state := range then {
		if state.HasContent() && state.Open == nil {
			state.Open = now[state.Stamp].Open
			then[path] = state
		}
	}
}

// writeStates returns the paths whose content was not kept, which it leaves.
func writeStates(dir string, states map[string]journal.State) (failed []string, err error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	paths := slices.DeleteFunc(slices.Sorted(maps.Keys(states)), func(path string) bool {
		lost := states[path].HasContent() && states[path].Open == nil
		if lost {
			failed = append(failed, path)
		}
		return lost
	})
	for _, path := range slices.Backward(paths) {
		if !nofollow.BehindLink(filepath.Join(dir, path)) {
			_ = root.Remove(path) // A folder stays if it holds anything else.
		}
	}
	for _, path := range paths {
		if writeState(dir, path, states[path]) != nil {
			failed = append(failed, path)
		}
	}
	return failed, nil
}

func writeState(dir, path string, state journal.State) error {
	if state.Kind == 0 || state.Kind == journal.Special {
		return nil
	}
	parent, err := nofollow.OpenDir(dir, filepath.Dir("/"+path), true)
	if err != nil {
		return err
	}
	defer parent.Close()
	name := filepath.Base(path)
	perm := fs.FileMode(state.Perm).Perm()
	switch state.Kind {
	case journal.Folder:
		return parent.MkdirAll(name, perm|0o700)
	case journal.Link:
		target, err := state.Bytes()
		if err != nil {
			return err
		}
		return parent.Symlink(string(target), name)
	}
	content, err := state.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	return nofollow.Replace(parent, name, content, &perm)
}
