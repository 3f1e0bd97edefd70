package service

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hame/hame/internal/files/worktree"
	"github.com/hame/hame/policy"
	"github.com/hame/hame/session"
)

// Copies is what a Service adds if its sessions' worktrees are on this machine.
type Copies interface {
	// Overview also knows each session's changes and servers.
	Overview() *Overview
	Worktree(ctx context.Context, id string) (*Copy, error)
	// Apply returns its report also with worktree.ErrConflict or ErrChanged.
	Apply(ctx context.Context, id string, a Apply, key Key) (*worktree.Report, error)
	// PrepareResolve returns the prompt to Send with the same key, or "" if none is needed.
	PrepareResolve(ctx context.Context, id string, key Key) (prompt string, err error)
	// Discard deletes a worktree. A plan, if given, must be its Copy's.
	Discard(ctx context.Context, id, plan string, key Key) error
	// Fork returns the new session, and what is not as it was then.
	Fork(ctx context.Context, id string, f Fork, key Key) (to string, missed []string, err error)
}

// Copy is how a session's worktree stands.
type Copy struct {
	Dir string `json:"dir"`
	// Into is the folder that an apply changes.
	Into    string            `json:"into"`
	Changes []worktree.Change `json:"changes"`
	// Unapplied counts the files, or else the commits' refs, that are nowhere else.
	Unapplied int       `json:"unapplied"`
	Applied   time.Time `json:"applied,omitzero"`
	// Branch is the name that a branch gets by default, or "" where there is no repository.
	Branch string `json:"branch,omitempty"`
	// Plan names all this, for Discard.
	Plan string `json:"plan"`
}

// Overview implements Copies.
func (l *Local) Overview() *Overview { return &l.overview }

// treeOf returns the copy of a session or an attempt, if its project lies in the roots.
func (l *Local) treeOf(ctx context.Context, id string) (*worktree.Tree, error) {
	standing, err := l.sessions.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	if standing.Parent != "" && standing.Attempt == 0 {
		return nil, fmt.Errorf("%w: a subagent's work is for its parent, %q, to apply", ErrUnusable, standing.Parent)
	}
	tree, err := Worktrees{l.harness}.Of(ctx, id)
	if err != nil {
		return nil, err
	}
	if !l.config.Roots.Holds(tree.Project()) {
		return nil, fmt.Errorf("%w: the worktree's project is outside the server's roots", ErrForbidden)
	}
	return tree, nil
}

// treeToChange is treeOf for a command that changes the user's files, or deletes work.
func (l *Local) treeToChange(ctx context.Context, id string) (*worktree.Tree, error) {
	tree, err := l.treeOf(ctx, id)
	if err != nil {
		return nil, err
	}
	most, _, err := l.config.narrow(l.harness, tree.Project(), Narrowing{})
	if err != nil {
		return nil, err
	}
	most, err = l.harness.Resolve(most)
	if err != nil {
		return nil, unusable(err)
	}
	if most.Mode == string(policy.Plan) {
		return nil, fmt.Errorf("%w: in plan mode it changes no files; use `hame apply`", ErrForbidden)
	}
	return tree, l.accepting()
}

// unusable is for the errors of a worktree, which say what stands in the way.
func unusable(err error) error {
	told := []error{nil, ErrUnusable, ErrChanged, worktree.ErrConflict, session.ErrExists, context.Canceled}
	if slices.ContainsFunc(told, func(known error) bool { return errors.Is(err, known) }) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrUnusable, err)
}

// Worktree implements Copies.
func (l *Local) Worktree(ctx context.Context, id string) (*Copy, error) {
	tree, err := l.treeOf(ctx, id)
	if err != nil {
		return nil, err
	}
	return describeCopy(ctx, tree)
}

func describeCopy(ctx context.Context, tree *worktree.Tree) (_ *Copy, err error) {
	c := &Copy{Dir: tree.Dir(), Into: tree.Original, Applied: tree.Applied()}
	if slices.Contains(tree.Repositories, ".") {
		c.Branch = tree.DefaultBranch()
	}
	c.Changes, err = tree.Changes(ctx, true)
	if err != nil {
		return nil, unusable(err)
	}
	c.Unapplied, err = tree.Unapplied(ctx)
	shown, _ := json.Marshal(c) // plain data
	c.Plan = fmt.Sprintf("%.8x", sha256.Sum256(shown))
	return c, unusable(err)
}

// Apply implements Copies.
func (l *Local) Apply(ctx context.Context, id string, a Apply, key Key) (report *worktree.Report, err error) {
	if a.Undo && (a.Branch || a.BranchName != "") {
		return nil, fmt.Errorf("%w: undo takes back the last apply, whichever it was, and takes no branch", ErrUnusable)
	}
	find := l.treeToChange
	if a.DryRun {
		find = l.treeOf
	}
	err = l.command(ctx, id, key, func(s *slot) error {
		if _, err := find(ctx, id); err != nil {
			return err
		}
		ctx := context.WithoutCancel(ctx)
		report, err = Worktrees{l.harness}.Apply(ctx, id, a)
		if err == nil && !a.DryRun {
			s.keepResult(ctx, key, report)
		}
		return unusable(err)
	})
	if err == nil && report == nil {
		err = l.sessions.repeated(ctx, id, key, &report)
	}
	return report, err
}

// PrepareResolve implements Copies.
func (l *Local) PrepareResolve(ctx context.Context, id string, key Key) (prompt string, err error) {
	err = l.command(ctx, id, key, func(s *slot) error {
		if _, err := l.treeToChange(ctx, id); err != nil {
			return err
		}
		standing, err := l.sessions.Get(ctx, id)
		if err != nil {
			return err
		}
		if standing.Parent != "" && !standing.Alone {
			return fmt.Errorf("%w: other attempts are under way; wait for them, or stop %q", ErrUnusable, standing.Parent)
		}
		prompt, err = Worktrees{l.harness}.PrepareResolve(context.WithoutCancel(ctx), id)
		if err == nil && prompt == "" {
			s.keepResult(ctx, key, nil)
		}
		return unusable(err)
	})
	return prompt, err
}

// Discard implements Copies.
func (l *Local) Discard(ctx context.Context, id, plan string, key Key) error {
	return l.command(ctx, id, key, func(s *slot) error {
		tree, err := l.treeToChange(ctx, id)
		if err != nil {
			return err
		}
		if s.running() {
			return errRunning
		}
		if plan != "" {
			now, err := describeCopy(ctx, tree)
			if err != nil {
				return err
			}
			if now.Plan != plan {
				return fmt.Errorf("%w: the worktree holds something else now; look again", ErrChanged)
			}
		}
		if !s.held() {
			s.close() // Its jobs hold the copy.
		}
		ctx := context.WithoutCancel(ctx)
		if err := tree.Remove(ctx); err != nil {
			return unusable(err)
		}
		s.keepResult(ctx, key, nil)
		return nil
	})
}

// keepResult logs the key of a command that is done, and so can no longer fail.
func (s *slot) keepResult(ctx context.Context, key Key, result any) {
	l := s.service
	l.overview.Forget(s.id)
	if key == "" {
		return
	}
	encoded, _ := json.Marshal(result) // plain data
	if err := s.logReceipt(ctx, key, encoded); err != nil {
		l.config.Log.Warn("a command's key was not logged", "session", s.id, "error", err)
	}
}

// logReceipt reaches the log whether this process has it open, another, or none.
func (s *slot) logReceipt(ctx context.Context, key Key, result json.RawMessage) error {
	if s.open != nil {
		return errors.Join(s.open.Log().Append(ctx, session.FromUser, key.Receipt(result)), s.sync(ctx))
	}
	log, err := session.Open(ctx, s.service.sessions.Store, s.id)
	if err == nil {
		return errors.Join(log.Append(ctx, session.FromUser, key.Receipt(result)), log.Close())
	}
	g, visitErr := visit(ctx, s.service.harness, s.id, false, nil)
	if visitErr != nil {
		return err
	}
	defer g.close()
	return g.do(ctx, "Receipt", key, result)
}
