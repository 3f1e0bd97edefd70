package cli

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/hame/hame/harness"
	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/inspect/narrate"
	"github.com/hame/hame/internal/service"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

func (a *app) psCommand() *cobra.Command {
	var here, worktrees bool
	cmd := a.withJSON(&cobra.Command{
		Use: "ps", Short: "List the sessions that work or wait, and those that lately ended", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			h, err := a.harness()
			if err != nil {
				return err
			}
			defer h.Close()
			place, _ := host.FindDirs("") // a folder that is gone has no sessions of its own
			if worktrees {
				return a.listWorktrees(cmd.Context(), h, func(project string) bool { return !here || project == place.Workspace })
			}
			rows, err := (&service.Overview{Harness: h}).Rows(cmd.Context(), func(s session.Summary) bool {
				return !here || s.InProject().Workspace == place.Workspace
			})
			if err != nil {
				return err
			}
			return a.print(rows, func(w io.Writer) { writeRows(w, rows, a.stdout.columns()) })
		},
	})
	cmd.Flags().BoolVar(&here, "here", false, "only those of this project")
	cmd.Flags().BoolVar(&worktrees, "worktrees", false, "list every worktree instead, with those of attempts and subagents")
	return cmd
}

func (a *app) listWorktrees(ctx context.Context, h *harness.Harness, keep func(project string) bool) error {
	type row struct {
		Session   string `json:"session"`
		Dir       string `json:"dir"`
		Project   string `json:"project"`
		Unapplied int    `json:"unapplied"`
	}
	rows := []row{}
	for _, tree := range h.Worktrees().List() {
		if !keep(tree.Project()) {
			continue
		}
		n, err := tree.Unapplied(ctx)
		if err != nil {
			a.say(tree.Session + ": " + err.Error())
		}
		rows = append(rows, row{tree.Session, tree.Dir(), tree.Project(), n})
	}
	return a.print(rows, func(w io.Writer) {
		t := table(w)
		fmt.Fprintln(t, "SESSION\tUNAPPLIED\tFOLDER")
		for _, r := range rows {
			fmt.Fprintf(t, "%s\t%d\t%s\n", r.Session, r.Unapplied, r.Dir)
		}
		t.Flush()
	})
}

// writeRows gives each session a second line if the table is wider than a terminal of that many columns.
func writeRows(w io.Writer, rows []service.Row, columns int) {
	if len(rows) == 0 {
		fmt.Fprintln(w, `No session works or waits. To start one: hame run --background --worktree "TASK"`)
		return
	}
	facts := []string{"SESSION\tSTATUS\tPROJECT\tCOST\tCHANGES"}
	whole := []string{facts[0] + "\tTASK\tNOW"}
	var tasks []string
	for _, r := range rows {
		cost := narrate.About(r.Estimated && r.Cost != nil, narrate.Cost(r.Cost))
		fact := strings.Join([]string{r.ID, r.Standing(), text.Line(filepath.Base(r.InProject().Workspace), 20), cost, r.Changed()}, "\t")
		task := text.Line(r.Title, 30)
		now := strings.TrimSpace(text.Line(r.Doing, 60) + " " + r.Addresses())
		facts = append(facts, fact)
		whole = append(whole, fact+"\t"+task+"\t"+now)
		tasks = append(tasks, strings.TrimSuffix(task+" · "+now, " · "))
	}
	lines := aligned(whole)
	if columns > 0 && slices.ContainsFunc(lines, func(line string) bool { return utf8.RuneCountInString(line) > columns }) {
		lines = aligned(facts)
		for i, task := range tasks {
			lines[i+1] += "\n  " + task
		}
	}
	fmt.Fprintln(w, strings.Join(lines, "\n"))
}

// aligned turns lines with tabs into those of a table.
func aligned(lines []string) []string {
	var out strings.Builder
	t := table(&out)
	fmt.Fprint(t, strings.Join(lines, "\n"), "\n")
	t.Flush()
	return strings.Split(strings.TrimSuffix(out.String(), "\n"), "\n")
}
