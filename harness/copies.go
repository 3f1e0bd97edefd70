package harness

import (
	"context"
	"errors"
	"os"
	"sync"

	"github.com/hame/hame"
	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/feature/subagents"
	"github.com/hame/hame/internal/files/worktree"
	commands "github.com/hame/hame/internal/process/command"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

// This file gives subagents their worktrees.

func (s *Session) openWorktree(ctx context.Context, c *hame.Call) (*subagents.Worktree, error) {
	return s.openCopy(ctx, c, false)
}

// openCopy gives a subagent its copy, with a sandbox and rules like the session's own.
func (s *Session) openCopy(ctx context.Context, c *hame.Call, attempt bool) (*subagents.Worktree, error) {
	caller := s.placeOf(c.Run)
	tree, began, err := s.subagentTree(ctx, hame.SubagentID(c.Run.Session().ID(), c.ID), caller.host.Dirs().Workspace)
	if err != nil {
		return nil, err
	}
	dirs := host.Dirs{Workspace: tree.Dir(), Start: tree.Rewrite(caller.host.Dirs().Start)}
	if _, err := os.Stat(dirs.Start); err != nil || began != tree.Dir() {
		dirs.Start = tree.Dir()
	}
	place, err := s.newWorkplace(dirs, s.Mode())
	if err != nil {
		return nil, err
	}
	if err := s.useWorktree(ctx, place); err != nil {
		return nil, errors.Join(err, place.close())
	}
	place.attempt = attempt
	for _, rule := range s.Rules() {
		s.addRuleTo(place, rule)
	}
	s.worktrees.Store(began, place)
	release := sync.OnceFunc(func() {
		s.worktrees.Delete(began)
		place.close()
	})
	return &subagents.Worktree{Tree: tree, Place: s.harness.placeFor(dirs), Release: release, UpdateRefs: s.refUpdater(c, caller)}, nil
}

// subagentTree also returns the workspace that the subagent's log names. For one that the first
// release began in a checkout of git's, that checkout is what is copied.
func (s *Session) subagentTree(ctx context.Context, id, workspace string) (tree *worktree.Tree, began string, err error) {
	state, err := session.Load(ctx, s.harness.Store(), id)
	if errors.Is(err, session.ErrNotFound) {
		tree, err = s.harness.freshWorktree(ctx, id, workspace)
		if err != nil {
			return nil, "", err
		}
		return tree, tree.Dir(), nil
	} else if err != nil {
		return nil, "", err
	}
	began = state.Created.Workspace
	if _, err := os.Stat(began); err == nil && state.Created.Original == "" {
		workspace = began
	}
	tree, err = s.harness.createWorktree(ctx, id, workspace)
	return tree, began, err
}

// refUpdater runs git in the caller's sandbox, where undo records it.
func (s *Session) refUpdater(c *hame.Call, caller *workplace) worktree.RefUpdater {
	return func(ctx context.Context, args ...string) (err error) {
		git := host.Command{Args: append([]string{"git", "-c", "core.hooksPath=" + os.DevNull, "update-ref"}, args...), Dir: caller.host.Dirs().Workspace}
		var code int
		var output string
		s.undo.Cover(ctx, c, func() { code, output, err = commands.Run(ctx, caller.host, git) })
		if err == nil && code != 0 {
			err = errors.New(text.Line(output, 300))
		}
		return err
	}
}
