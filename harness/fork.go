package harness

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/feature/undo"
	"github.com/hame/hame/internal/files/worktree"
	"github.com/hame/hame/session"
)

// ForkInWorktree is session.Fork for a fork that works in a copy of its own, whose files are as
// they were after event seq. It returns what could not be put back to then.
func (h *Harness) ForkInWorktree(ctx context.Context, from string, seq int64, to string) (missed []string, err error) {
	state, err := session.Load(ctx, h.Store(), from)
	if err != nil {
		return nil, err
	}
	if _, err := session.Load(ctx, h.Store(), to); !errors.Is(err, session.ErrNotFound) {
		return nil, errors.Join(err, fmt.Errorf("%w: %q", session.ErrExists, to))
	}
	was := state.Place()
	if _, err := os.Stat(was.Workspace); err != nil {
		return nil, fmt.Errorf("the files of %q are no longer at %s; fork it without a worktree", from, was.Workspace)
	}
	tree, err := h.freshWorktree(ctx, to, was.InProject().Workspace)
	if err != nil {
		return nil, err
	}
	missed, err = h.restoreIn(ctx, tree, from, was, seq)
	if err == nil {
		err = session.Fork(ctx, h.Store(), from, seq, to)
	}
	if err != nil {
		return nil, errors.Join(err, tree.Remove(context.WithoutCancel(ctx)))
	}
	log, err := session.Open(ctx, h.Store(), to)
	if err != nil {
		return nil, err
	}
	dirs := host.Dirs{Workspace: tree.Dir(), Start: tree.Place(was.InProject().Dir)}
	err = errors.Join(os.MkdirAll(dirs.Start, 0o755), log.Append(ctx, session.FromUser, h.placeFor(dirs).Moved(), undo.Copied(tree.Dir())))
	return missed, errors.Join(err, log.Close())
}

func (h *Harness) restoreIn(ctx context.Context, tree *worktree.Tree, from string, was session.Place, seq int64) (missed []string, err error) {
	source := h.Worktrees().Of(was.Workspace)
	if source != nil {
		if err := tree.TakeChanges(ctx, source); err != nil {
			return nil, err
		}
	}
	manager := undo.New(h.dirs.Data, was.Workspace)
	defer manager.Close()
	restored, err := manager.RestoreIn(ctx, h.Store(), from, seq, tree.Dir(), was.Original == "")
	switch {
	case err != nil:
		return nil, err
	case source != nil:
		return restored.Missed, tree.ShareAncestors(ctx, source, restored.Files)
	}
	return restored.Missed, tree.BeginFrom(ctx, restored.Edited)
}
