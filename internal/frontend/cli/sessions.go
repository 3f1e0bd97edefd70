package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/hame/hame"
	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/inspect/narrate"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

func (a *app) sessionsCommand() *cobra.Command {
	return parent("sessions", "List, show, search, fork, export, repair and remove sessions",
		a.listCommand(),
		a.showCommand(),
		a.searchCommand(),
		a.diffCommand(),
		a.forkCommand(),
		a.exportCommand(),
		a.repairCommand(),
		a.removeCommand(),
	)
}

// table returns a writer that aligns cells parted by tabs. Flush it.
func table(w io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(w, 0, 0, 2, ' ', 0) }

func (a *app) listCommand() *cobra.Command {
	var here, subagents bool
	cmd := a.withJSON(&cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List sessions, the latest first", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			store, _, err := a.store()
			if err != nil {
				return err
			}
			all, err := session.List(cmd.Context(), store)
			if err != nil {
				return err
			}
			place, _ := host.FindDirs("") // a folder that is gone has no sessions of its own
			all = slices.DeleteFunc(all, func(s session.Summary) bool {
				return (s.Parent != "" && !subagents) || (here && s.Workspace != place.Workspace && s.Original != place.Workspace)
			})
			return a.print(all, func(w io.Writer) { writeSessions(w, all) })
		},
	})
	cmd.Flags().BoolVar(&here, "here", false, "only those of this project")
	cmd.Flags().BoolVar(&subagents, "subagents", false, "those of subagents too")
	return cmd
}

func writeSessions(w io.Writer, all []session.Summary) {
	if len(all) == 0 {
		fmt.Fprintln(w, "No sessions yet.")
		return
	}
	t := table(w)
	fmt.Fprintln(t, "SESSION\tSTATUS\tUPDATED\tSTEPS\tCOST\tPROMPT")
	for _, s := range all {
		fmt.Fprintf(t, "%s\t%s\t%s\t%d\t%s\t%s\n", s.ID, s.Status, s.Updated.Local().Format("2006-01-02 15:04"), s.Steps, narrate.About(s.Estimated && s.Cost != nil, narrate.Cost(s.Cost)), text.Line(s.Title, 60))
	}
	t.Flush()
}

func (a *app) showCommand() *cobra.Command {
	return a.sessionCommand(&cobra.Command{Use: "show SESSION", Short: "Show a session's conversation and how it stands"},
		upToDamage(func(ctx context.Context, store session.Store, id string, _ []string) error {
			var shown struct {
				*hame.Result
				Events []session.Event `json:"events"`
			}
			var calls narrate.Calls
			var state *session.State
			for m, err := range session.History(ctx, store, id) {
				if err != nil {
					return err
				}
				state = m.After
				if a.json {
					shown.Events = append(shown.Events, m.Event)
				} else if line := cmp.Or(calls.Line(id, m.Event), narrate.Words(m)); line != "" {
					if _, err := fmt.Fprintln(a.stdout, text.Safe(line)); err != nil {
						return err
					}
				}
			}
			shown.Result = hame.ResultOf(id, state)
			return a.print(shown, func(w io.Writer) { fmt.Fprintln(w, "\n"+narrate.Result(shown.Result)) })
		}))
}

func (a *app) forkCommand() *cobra.Command {
	var step int
	var name string
	var ownCopy bool
	cmd := a.sessionCommand(&cobra.Command{
		Use:     "fork SESSION [NAME]",
		Short:   "Go on from a session, or one of its steps, in a new one",
		Long:    "Go on from a session, or from before one of its steps, in a new one, whose name is printed. It works in the same files as they are now, unless it gets a worktree.",
		Example: "  hame sessions fork fix retry --step 7 --worktree\n  hame run --session retry --model openai/gpt-6.1-sol",
		Args:    ArgCount(1, 2),
	}, func(ctx context.Context, store session.Store, id string, rest []string) error {
		seq, err := session.BeforeStep(ctx, store, id, step)
		if err != nil {
			return asUsage(err)
		}
		to := cmp.Or(append(rest, name, session.NewID())...)
		if err := session.CheckID(to); err != nil {
			return asUsage(err)
		}
		if ownCopy {
			err = a.forkInWorktree(ctx, id, seq, to)
		} else {
			err = session.Fork(ctx, store, id, seq, to)
		}
		if errors.Is(err, session.ErrExists) {
			return usage("%w; choose another name", err)
		} else if err != nil {
			return err
		}
		return a.print(map[string]any{"session": to, "fork_of": id, "seq": seq}, func(w io.Writer) { fmt.Fprintln(w, to) })
	})
	stepFlag(cmd, &step, "fork from just before step `N`, counted from 1")
	cmd.Flags().StringVar(&name, "name", "", "the new session's name")
	if a.elsewhere == nil {
		cmd.Flags().BoolVarP(&ownCopy, "worktree", "w", false, "give it a copy of the files, as they were then")
	}
	return cmd
}

func (a *app) forkInWorktree(ctx context.Context, id string, seq int64, to string) error {
	h, err := a.harness()
	if err != nil {
		return err
	}
	defer h.Close()
	missed, err := h.ForkInWorktree(ctx, id, seq, to)
	if missed != nil {
		a.say("not as it was then: " + text.Line(strings.Join(missed, ", "), 1000))
	}
	return err
}

func (a *app) removeCommand() *cobra.Command {
	return a.sessionCommand(&cobra.Command{
		Use: "rm SESSION...", Aliases: []string{"remove"}, Args: ArgCount(1, unlimited),
		Short: "Remove sessions, with their subagents; their forks stay whole",
	}, func(ctx context.Context, store session.Store, id string, rest []string) error {
		all, err := session.List(ctx, store)
		if err != nil {
			return err
		}
		doomed := append([]string{id}, rest...)
		for i := 0; i < len(doomed); i++ {
			if err := session.Remove(ctx, store, doomed[i]); err != nil {
				return err
			}
			for _, s := range all {
				if s.Parent == doomed[i] && !slices.Contains(doomed, s.ID) {
					doomed = append(doomed, s.ID)
				}
			}
		}
		return a.print(map[string]any{"removed": doomed}, func(w io.Writer) { fmt.Fprintf(w, "Removed %s.\n", text.Count(len(doomed), "session")) })
	})
}
