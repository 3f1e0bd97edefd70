package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"

	"github.com/spf13/cobra"

	"github.com/hame/hame/internal/files/worktree"
	"github.com/hame/hame/internal/service"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

// applyFlags are the flags of hame apply.
type applyFlags struct {
	service.Apply
	attempt                     int
	diff, resolve, discard, yes bool
}

// withWorktrees makes a command on a session's copy, which may have outlasted the session.
func (a *app) withWorktrees(cmd *cobra.Command, run func(ctx context.Context, trees service.Worktrees, args []string) error) *cobra.Command {
	cmd.ValidArgsFunction = a.completeSession
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		h, err := a.harness()
		if err != nil {
			return err
		}
		defer h.Close()
		err = run(cmd.Context(), service.Worktrees{Harness: h}, args)
		if errors.Is(err, session.ErrNotFound) {
			return usage("%w; `hame ps` shows the names", err)
		}
		return err
	}
	return a.withJSON(cmd)
}

func (a *app) applyCommand() *cobra.Command {
	f := &applyFlags{}
	cmd := a.withWorktrees(&cobra.Command{
		Use:   "apply SESSION [BRANCH]",
		Short: "Bring the changes of a session's worktree into your files, or onto a branch",
		Long: `Merge the changes of a session's worktree into your files, beside your own.
On a conflict it names the files, changes none, and exits 1.`,
		Example: "  hame apply fix --diff\n  hame apply fix\n  hame apply fix --undo\n  hame apply fix --branch parser-fix",
		Args:    ArgCount(1, 2),
	}, func(ctx context.Context, trees service.Worktrees, args []string) error {
		if len(args) == 2 && !f.Branch {
			return usage("a second name is that of a branch; add --branch")
		}
		f.BranchName = cmp.Or(args[1:]...)
		if f.discard && f.attempt == 0 {
			return a.discardAll(ctx, trees, args[0], f.yes)
		}
		var err error
		if args[0], err = trees.Attempt(ctx, args[0], f.attempt); err != nil {
			return err
		}
		switch {
		case f.diff:
			return a.showWorktree(ctx, trees, args[0])
		case f.discard:
			return a.discard(ctx, trees, args[0], f.yes)
		}
		return a.apply(ctx, trees, args[0], f)
	})
	flags := cmd.Flags()
	flags.IntVar(&f.attempt, "attempt", 0, "use the worktree of attempt `N`")
	flags.BoolVar(&f.diff, "diff", false, "print the changes as a patch, and make none")
	flags.BoolVar(&f.DryRun, "dry-run", false, "list the changes and conflicts, and make none")
	flags.BoolVar(&f.Branch, "branch", false, "commit them on BRANCH (default hame/SESSION), and leave your files")
	flags.BoolVar(&f.resolve, "resolve", false, "have the agent resolve any conflicts in its worktree, and then apply")
	flags.BoolVar(&f.Undo, "undo", false, "take the last apply back")
	flags.BoolVar(&f.discard, "discard", false, "delete the worktree, with whatever was not applied")
	flags.BoolVarP(&f.yes, "yes", "y", false, "do not ask before --discard")
	cmd.MarkFlagsMutuallyExclusive("diff", "branch", "resolve", "undo", "discard")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "resolve", "discard")
	return cmd
}

func (a *app) apply(ctx context.Context, trees service.Worktrees, id string, f *applyFlags) error {
	report, err := trees.Apply(ctx, id, f.Apply)
	conflict := errors.Is(err, worktree.ErrConflict)
	if err != nil && !conflict {
		return err
	}
	resolvable := conflict && !f.Undo && !f.DryRun && !f.Branch
	if resolvable && (f.resolve || !a.json && a.interactive() && a.confirm(ctx, report.String()+"Nothing was changed. Have the agent resolve this in its worktree?")) {
		return a.resolve(ctx, trees, id)
	}
	if err := a.print(report, func(w io.Writer) { fmt.Fprint(w, report.String()+outcome(report, id, f)+"\n") }); err != nil || !conflict {
		return err
	}
	return &exit{code: exitFailed}
}

func outcome(r *worktree.Report, id string, f *applyFlags) string {
	command := "hame apply " + text.Quote(id)
	switch {
	case len(r.Conflicts) > 0 && f.Undo:
		return "Nothing was changed: you have edited these since, in the same places."
	case len(r.Conflicts) > 0:
		return "Nothing was changed. To have the agent resolve this: " + command + " --resolve\nTo merge it yourself: " + command + " --branch"
	case f.Undo && r.Branch != "" && r.Applied:
		return "The branch " + r.Branch + " is as it was before. The work is still in the worktree."
	case f.Undo && r.Applied:
		return "Taken back. The work is still in the worktree."
	case r.Branch != "" && r.Applied:
		return "The work is on the branch " + r.Branch + "."
	case len(r.Changes) == 0 || f.Branch:
		return "There is nothing to apply."
	case f.DryRun:
		return "Nothing was changed: this is a dry run."
	}
	return fmt.Sprintf("Applied to %s. To take it back: %s --undo", r.Into, command)
}

// resolve runs the session once more, with the user's changes merged into its copy.
func (a *app) resolve(ctx context.Context, trees service.Worktrees, id string) error {
	prompt, err := trees.PrepareResolve(ctx, id)
	if err != nil {
		return err
	}
	if prompt != "" {
		if err := a.runAside(ctx, trees.Harness, id, prompt); err != nil {
			a.say("nothing was applied; when the conflicts are resolved, run hame apply " + text.Quote(id))
			return err
		}
	}
	a.stdin = nil // One offer is enough.
	return a.apply(ctx, trees, id, &applyFlags{})
}

func (a *app) showWorktree(ctx context.Context, trees service.Worktrees, id string) error {
	tree, err := trees.Of(ctx, id)
	if err != nil {
		return err
	}
	changes, err := tree.Changes(ctx, true)
	if err != nil {
		return err
	}
	if a.json {
		return writeJSON(a.stdout, changes)
	}
	for _, c := range changes {
		if c.Ignored {
			a.say(fmt.Sprintf("%s (%s) is ignored by git, and not in the patch", c.Path, c.Status))
		} else if a.stdout.terminal() {
			fmt.Fprint(a.stdout, text.Safe(c.Diff))
		} else {
			fmt.Fprint(a.stdout, c.Diff)
		}
	}
	return nil
}

// discardAll also deletes the copies of a session's attempts.
func (a *app) discardAll(ctx context.Context, trees service.Worktrees, id string, yes bool) error {
	attempts := trees.OfAttempts(ctx, id)
	for _, tree := range attempts {
		if err := a.discard(ctx, trees, tree.Session, yes); err != nil {
			return err
		}
	}
	if _, err := trees.Of(ctx, id); err != nil && attempts != nil {
		return nil
	}
	return a.discard(ctx, trees, id, yes)
}

func (a *app) discard(ctx context.Context, trees service.Worktrees, id string, yes bool) error {
	tree, err := trees.Of(ctx, id)
	if err != nil {
		return err
	}
	n, err := tree.Unapplied(ctx)
	question := fmt.Sprintf("%s has %s that cannot be had back. Delete it?", tree.Dir(), text.Count(n, "unapplied change"))
	if (n > 0 || err != nil) && !yes && a.interactive() && !a.confirm(ctx, question) {
		return errors.New("nothing was deleted")
	}
	if err := tree.Remove(ctx); err != nil {
		return err
	}
	return a.print(map[string]any{"session": id, "removed": tree.Dir()}, func(w io.Writer) { fmt.Fprintln(w, "Deleted "+tree.Dir()+".") })
}

func (a *app) openCommand() *cobra.Command {
	var editor string
	var attempt int
	cmd := a.withWorktrees(&cobra.Command{
		Use:     "open SESSION",
		Short:   "Open a session's worktree in your editor, or print its folder",
		Long:    "Open a session's worktree in $VISUAL or $EDITOR. Into a pipe, or with no editor, print its folder.\nInstalled packages are copied in first, so that your own tools find them.",
		Example: "  hame open fix --editor code\n  cd \"$(hame open fix)\"",
		Args:    ArgCount(1, 1),
	}, func(ctx context.Context, trees service.Worktrees, args []string) error {
		id, err := trees.Attempt(ctx, args[0], attempt)
		if err != nil {
			return err
		}
		tree, err := trees.Of(ctx, id)
		if err != nil {
			return err
		}
		if err := tree.Fill(ctx, "/", worktree.Notices(a.say)); err != nil {
			return err
		}
		if a.stdout.terminal() && !a.json {
			editor = cmp.Or(editor, os.Getenv("VISUAL"), os.Getenv("EDITOR"))
		}
		err = a.print(map[string]any{"session": args[0], "dir": tree.Dir()}, func(w io.Writer) { fmt.Fprintln(w, tree.Dir()) })
		if err != nil || editor == "" {
			return err
		}
		return a.edit(ctx, editor, tree)
	})
	cmd.Flags().IntVar(&attempt, "attempt", 0, "open the worktree of attempt `N`")
	cmd.Flags().StringVar(&editor, "editor", "", "the `COMMAND` that opens a folder")
	return cmd
}

func (a *app) edit(ctx context.Context, editor string, tree *worktree.Tree) error {
	release, err := tree.Use(ctx)
	if err != nil {
		return err
	}
	defer release()
	cmd := exec.Command("sh", "-c", editor+` "$1"`, "sh", tree.Dir())
	cmd.Dir = tree.Dir()
	cmd.Stdin = a.stdin
	cmd.Stdout = a.stdout.file
	cmd.Stderr = a.stderr.file
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("the editor %s: %w", editor, err)
	}
	return nil
}
