package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hame/hame/harness"
	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/feature/undo"
	"github.com/hame/hame/internal/service"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

func (a *app) rewindCommand() *cobra.Command {
	var target undo.Target
	var dryRun, yes bool
	cmd := &cobra.Command{
		Use:   "rewind [SESSION]",
		Short: "Put files and conversation back to before the last prompt, or a step",
		Long: "Put files and conversation back to before the last prompt, or before a step. Only the agent's changes are taken back: " +
			"ignored files and git's state too. A file that you changed since is left alone.",
		Example: "  hame rewind fix --dry-run\n  hame rewind fix --step 7 --files\n  hame rewind fix --undo",
	}
	a.latestSessionCommand(cmd, func(ctx context.Context, store session.Store, id string, _ []string) error {
		if cmd.Flags().Changed("step") && (target.Step < 1 || target.Undo) {
			return usage("--step counts from 1, and does not go with --undo")
		}
		r, err := a.rewinder(ctx, store, id)
		if err != nil {
			return err
		}
		defer r.Close()
		plan, err := r.PlanRewind(ctx, target)
		if _, wrong := errors.AsType[undo.TargetError](err); wrong {
			return asUsage(err)
		}
		if err != nil {
			return err
		}
		ask := !dryRun && !yes && a.interactive()
		if ask && !a.confirm(ctx, plan.String()+"Go ahead?") {
			return errors.New("nothing was changed")
		}
		if !dryRun {
			if err := r.ApplyRewind(ctx, plan); err != nil {
				return err
			}
		}
		return a.printRewind(plan, !dryRun, ask)
	})
	cmd.Flags().IntVar(&target.Step, "step", 0, "go back to before step `N`, counted from 1")
	cmd.Flags().BoolVar(&target.Files, "files", false, "only the files")
	cmd.Flags().BoolVar(&target.Conversation, "conversation", false, "only the conversation")
	cmd.Flags().BoolVar(&target.Undo, "undo", false, "take back the last rewind")
	cmd.Flags().BoolVarP(&dryRun, "dry-run", "n", false, "show what would change, and change nothing")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask first")
	return cmd
}

// rewinder is a session's log, or the process that has that open.
type rewinder interface {
	PlanRewind(context.Context, undo.Target) (*undo.Plan, error)
	ApplyRewind(context.Context, *undo.Plan) error
	Close() error
}

func (a *app) rewinder(ctx context.Context, store session.Store, id string) (rewinder, error) {
	log, busy := session.Open(ctx, store, id)
	if busy == nil {
		manager, err := a.undoManager()
		if err != nil {
			return nil, errors.Join(err, log.Close())
		}
		return logRewinder{manager, log}, nil
	}
	h, err := a.harness()
	if err != nil || !errors.Is(busy, session.ErrBusy) {
		return nil, cmp.Or(err, busy)
	}
	guest, err := service.NewLocal(h, service.Config{}).Visit(ctx, id, harness.Options{})
	if err != nil {
		return nil, busy
	}
	return guest, nil
}

type logRewinder struct {
	manager *undo.Manager
	log     *session.Log
}

func (r logRewinder) PlanRewind(ctx context.Context, t undo.Target) (*undo.Plan, error) {
	return r.manager.Plan(ctx, r.log, t)
}

func (r logRewinder) ApplyRewind(ctx context.Context, plan *undo.Plan) error {
	return r.manager.Apply(ctx, r.log, plan)
}

func (r logRewinder) Close() error { return errors.Join(r.manager.Close(), r.log.Close()) }

func (a *app) printRewind(plan *undo.Plan, applied, shown bool) error {
	return a.print(struct {
		*undo.Plan
		Applied bool `json:"applied"`
	}{plan, applied}, func(w io.Writer) {
		if !shown {
			fmt.Fprint(w, plan)
		}
		if applied {
			fmt.Fprintln(w, "Done. The same command with --undo takes it back.")
		} else {
			fmt.Fprintln(w, "Nothing was changed.")
		}
	})
}

// undoManager opens undo's stores. Close it.
func (a *app) undoManager() (*undo.Manager, error) {
	_, dirs, err := a.store()
	if err != nil {
		return nil, err
	}
	here, _ := host.FindDirs("") // Needed only if the session's workspace has moved.
	return undo.New(dirs.Data, here.Workspace), nil
}

func (a *app) diffCommand() *cobra.Command {
	return a.sessionCommand(&cobra.Command{
		Use:     "diff SESSION",
		Short:   "Show what the agent changed in a session, as a unified diff",
		Example: "  hame sessions diff fix\n  hame sessions diff fix > fix.patch",
	}, func(ctx context.Context, store session.Store, id string, _ []string) error {
		undoManager, err := a.undoManager()
		if err != nil {
			return err
		}
		defer undoManager.Close()
		files, err := undoManager.Diff(ctx, store, id)
		if err != nil {
			return err
		}
		var patch strings.Builder
		for _, file := range files {
			patch.WriteString(file.Diff)
			if file.Diff == "" && !a.json {
				a.say(text.Line(file.Path, 200) + " is not shown: " + file.Status)
			}
		}
		if !a.json && !a.stdout.terminal() { // A patch must keep its every byte.
			_, err := io.WriteString(a.stdout, patch.String())
			return err
		}
		return a.print(files, func(w io.Writer) {
			io.WriteString(w, cmp.Or(strings.ReplaceAll(patch.String(), "\r\n", "\n"), "The agent changed no file.\n"))
		})
	})
}
