package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hame/hame/harness"
	"github.com/hame/hame/internal/files/worktree"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

// Apply says what to do with a worktree's changes. Its zero value merges them into the user's files.
type Apply struct {
	// Branch puts them on a branch instead, named BranchName if that is set.
	Branch     bool   `json:"branch,omitempty"`
	BranchName string `json:"branch_name,omitempty"`
	// Undo takes the last apply back.
	Undo   bool `json:"undo,omitempty"`
	DryRun bool `json:"dry_run,omitempty"`
	// Plan, if set, is that of the report that a person was shown. No other is carried out.
	Plan string `json:"plan,omitempty"`
}

// Worktrees acts on the copies of a harness's sessions.
type Worktrees struct{ Harness *harness.Harness }

// Of returns a session's copy. One may outlast its session.
func (w Worktrees) Of(ctx context.Context, id string) (*worktree.Tree, error) {
	store := w.Harness.Worktrees()
	state, err := session.Load(ctx, w.Harness.Store(), id)
	if errors.Is(err, session.ErrNotFound) {
		if tree, openErr := store.Open(id); openErr == nil {
			return tree, nil
		}
	}
	if err != nil {
		return nil, err
	}
	place := state.Place()
	if tree := store.Of(place.Workspace); tree != nil {
		return tree, nil
	}
	if place.Original != "" {
		return nil, fmt.Errorf("%w: the worktree of %q has been removed, as it had no changes or they were applied or discarded", ErrUnusable, id)
	}
	return nil, fmt.Errorf("%w: %q has no worktree, so its changes are in %s already; `hame rewind` takes them back", ErrUnusable, id, place.Workspace)
}

// Attempt returns the session of one of a session's attempts. For 0 that is the one last
// applied, unless the session has a worktree of its own or made no attempts.
func (w Worktrees) Attempt(ctx context.Context, id string, number int) (string, error) {
	state, err := session.Load(ctx, w.Harness.Store(), id)
	if err != nil && number == 0 {
		return id, nil
	} else if err != nil {
		return "", err
	}
	all := state.Attempts()
	if number == 0 && (all == nil || state.Place().Original != "") {
		return id, nil
	}
	chosen := ""
	var latest time.Time
	for _, a := range all {
		if a.Number == number {
			return a.Session, nil
		}
		if tree, err := w.Harness.Worktrees().Open(a.Session); err == nil && tree.Applied().After(latest) {
			latest = tree.Applied()
			chosen = a.Session
		} else if a.Applied && chosen == "" {
			chosen = a.Session
		}
	}
	if number == 0 && chosen != "" {
		return chosen, nil
	}
	return "", fmt.Errorf("%w: %q made %s; choose one with --attempt", ErrUnusable, id, text.Count(len(all), "attempt"))
}

// OfAttempts returns the copies that a session's attempts still have, those before a
// rewind too. A fork's log also names those of its source, which are not its own.
func (w Worktrees) OfAttempts(ctx context.Context, id string) (trees []*worktree.Tree) {
	seen := map[string]bool{}
	for e, err := range w.Harness.Store().Read(ctx, id, 0) {
		if err != nil {
			break
		}
		switch d := e.Data.(type) {
		case *session.Forked:
			trees = nil
		case *session.Stored:
			for _, a := range session.AttemptsIn(d) {
				if tree, err := w.Harness.Worktrees().Open(a.Session); err == nil && !seen[a.Session] {
					trees = append(trees, tree)
				}
				seen[a.Session] = true
			}
		}
	}
	return trees
}

// atRest is Of for a session that is not changing its files.
func (w Worktrees) atRest(ctx context.Context, id string) (*worktree.Tree, error) {
	tree, err := w.Of(ctx, id)
	if err != nil {
		return nil, err
	}
	state, err := session.Load(ctx, w.Harness.Store(), id)
	if err == nil && state.Run.Status == session.Running && isOpen(w.Harness, id) {
		return nil, fmt.Errorf("%w: %q is still at work; first `hame wait %s`, or `hame stop %[3]s`", ErrUnusable, id, text.Quote(cmp.Or(state.Created.Parent, id)))
	}
	return tree, nil
}

// Apply brings a session's work home. With worktree.ErrConflict or ErrChanged it has
// changed nothing, and the report says why.
func (w Worktrees) Apply(ctx context.Context, id string, a Apply) (*worktree.Report, error) {
	find := w.atRest
	if a.DryRun {
		find = w.Of
	}
	tree, err := find(ctx, id)
	if err != nil {
		return nil, err
	}
	var report *worktree.Report
	how := worktree.Trial{DryRun: a.DryRun, Plan: a.Plan}
	switch {
	case a.Undo:
		report, err = tree.Undo(ctx, how)
	case a.Branch || a.BranchName != "":
		if a.DryRun {
			return nil, fmt.Errorf("%w: a branch changes none of your files, and has no dry run", ErrUnusable)
		}
		report, err = tree.Branch(ctx, cmp.Or(a.BranchName, tree.DefaultBranch()), w.title(ctx, id), nil)
	default:
		report, err = tree.Apply(ctx, how)
	}
	if errors.Is(err, worktree.ErrOutdated) {
		err = fmt.Errorf("%w: %w", ErrChanged, err)
	}
	return report, err
}

func (w Worktrees) title(ctx context.Context, id string) string {
	var summary session.Summary
	for e, err := range w.Harness.Store().Read(ctx, id, 0) {
		if err != nil {
			break
		}
		summary.Apply(e)
	}
	return text.Line(cmp.Or(summary.Title, "Work of "+id), 72)
}

// PrepareResolve merges the user's changes into the copy, and returns the prompt that has the
// agent resolve the conflicts, or "" if there are none.
func (w Worktrees) PrepareResolve(ctx context.Context, id string) (prompt string, err error) {
	tree, err := w.atRest(ctx, id)
	if err != nil {
		return "", err
	}
	report, err := tree.Update(ctx)
	if err != nil || len(report.Conflicts) == 0 {
		return "", err
	}
	return report.Prompt(), nil
}
