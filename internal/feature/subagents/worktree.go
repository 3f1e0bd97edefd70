package subagents

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/files/worktree"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

// Worktree is a subagent's own copy of its caller's folder, with a sandbox.
type Worktree struct {
	*worktree.Tree
	Place session.Place
	// Release closes the sandbox. UpdateRefs changes the caller's refs so that a rewind takes that back.
	Release    func()
	UpdateRefs worktree.RefUpdater
}

// Finish puts what the subagent changed on a branch, and tells the model how to take it.
// A copy that holds nothing is removed.
func (w *Worktree) Finish(ctx context.Context, id, task string) string {
	w.Release()
	if w.Applied().IsZero() && w.RemoveIfApplied(ctx) {
		return "It changed no file."
	}
	changes, err := w.Changes(ctx, false)
	if err != nil {
		return fmt.Sprintf("Its changes are in %s, and cannot be listed: %v", w.Dir(), err)
	}
	var lines []string
	if len(changes) > 0 {
		listing := (&worktree.Report{Changes: changes}).String()
		lines = append(lines, "It changed these in its own copy, and not in your folder:", text.Clip(strings.TrimRight(listing, "\n"), 2000, ""),
			fmt.Sprintf("To merge them into your files, call task with id %s and apply.", id))
	}
	if slices.Contains(w.Repositories, ".") {
		lines = append(lines, w.branch(ctx, task)...)
	}
	if lines == nil {
		return "It changed no file."
	}
	return strings.Join(lines, "\n")
}

func (w *Worktree) branch(ctx context.Context, task string) (lines []string) {
	report, err := w.Branch(ctx, w.DefaultBranch(), text.Line(task, 72), w.UpdateRefs)
	if err != nil {
		return []string{fmt.Sprintf("They could not be put on a branch: %v", err)}
	}
	if report.Branch != "" {
		lines = append(lines, fmt.Sprintf("They are also committed on the branch %s, for git merge %s.", report.Branch, text.Quote(report.Branch)))
	}
	if len(report.Left) > 0 {
		lines = append(lines, "Only apply brings the files that git ignores, and those in other repositories.")
	}
	for _, ref := range report.Refs {
		lines = append(lines, "It left commits on the branch "+strings.TrimPrefix(ref, "refs/heads/")+".")
	}
	return lines
}

// maxNamed bounds the files that an apply declares one by one, since each is logged.
const maxNamed = 5000

// ApplyAccess declares what merging a copy would write, for the gates and for undo.
func ApplyAccess(ctx context.Context, tree *worktree.Tree) (access []session.Access, err error) {
	changes, err := tree.Changes(ctx, false)
	if err == nil && len(changes) > maxNamed {
		err = fmt.Errorf("it changed %d files, and only the user can apply over %d, with `hame apply %s`", len(changes), maxNamed, text.Quote(tree.Session))
	}
	for _, c := range changes {
		access = append(access, session.Access{Kind: session.Write, Target: filepath.Join(tree.Original, c.Path)})
	}
	return access, err
}

func (t *Team) treeOf(s started) (*worktree.Tree, error) {
	tree, err := t.Worktrees.Open(hame.SubagentID(s.call.Run.Session().ID(), s.call.ID))
	if errors.Is(err, worktree.ErrNone) {
		return nil, errors.New("that subagent has no worktree with changes")
	}
	if t.workers.get(s.id).works() {
		return nil, errors.New("that subagent is still at work; wait for its answer")
	}
	return tree, err
}

// apply merges a subagent's copy into its caller's files. After a conflict, the copy has the markers.
func (t *Team) apply(ctx context.Context, s started) (hame.Output, error) {
	tree, err := t.treeOf(s)
	if err != nil {
		return hame.Output{}, err
	}
	report, err := tree.Apply(ctx, worktree.Trial{})
	if errors.Is(err, worktree.ErrConflict) {
		if report, err = tree.Update(ctx); err == nil {
			return hame.Output{Failed: true, Text: "Nothing was applied. Give the subagent this prompt, and then apply again:\n" + report.Prompt()}, nil
		}
	}
	if err != nil {
		return hame.Output{}, err
	}
	return hame.Output{Text: "Applied.\n" + text.Clip(report.String(), 4000, "")}, nil
}
