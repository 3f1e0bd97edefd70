package cli

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/inspect/narrate"
	"github.com/hame/hame/internal/service"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

func (a *app) psCommand() *cobra.Command {
	var here bool
	cmd := a.withJSON(&cobra.Command{
		Use: "ps", Short: "List the sessions that work or wait, and those that lately ended", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			h, err := a.harness()
			if err != nil {
				return err
			}
			defer h.Close()
			place, _ := host.FindDirs("") // a folder that is gone has no sessions of its own
			rows, err := (&service.Overview{Harness: h}).Rows(cmd.Context(), func(s session.Summary) bool {
				return !here || s.InProject().Workspace == place.Workspace
			})
			if err != nil {
				return err
			}
			return a.print(rows, func(w io.Writer) { writeRows(w, rows) })
		},
	})
	cmd.Flags().BoolVar(&here, "here", false, "only those of this project")
	return cmd
}

func writeRows(w io.Writer, rows []service.Row) {
	if len(rows) == 0 {
		fmt.Fprintln(w, `No session works or waits. To start one: hame run --background --worktree "TASK"`)
		return
	}
	t := table(w)
	fmt.Fprintln(t, "SESSION\tSTATUS\tPROJECT\tCOST\tCHANGES\tTASK\tNOW")
	for _, r := range rows {
		cost := narrate.About(r.Estimated && r.Cost != nil, narrate.Cost(r.Cost))
		now := strings.TrimSpace(text.Line(r.Doing, 60) + " " + r.Addresses())
		fmt.Fprintf(t, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", r.ID, r.Standing(), text.Line(filepath.Base(r.InProject().Workspace), 20), cost, r.Changed(), text.Line(r.Title, 30), now)
	}
	t.Flush()
}
