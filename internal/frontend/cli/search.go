package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/feature/memory/recall"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

func (a *app) searchCommand() *cobra.Command {
	var here, subagents bool
	query := recall.Query{Results: true, Context: 120}
	cmd := a.withJSON(&cobra.Command{
		Use: "search TEXT", Short: "Find the sessions with a message that has all these words", Args: ArgCount(1, unlimited),
		RunE: func(cmd *cobra.Command, args []string) error {
			store, _, err := a.store()
			if err != nil {
				return err
			}
			query.Text = strings.Join(args, " ")
			if strings.TrimSpace(query.Text) == "" || query.Limit < 1 {
				return usage("give some words to search for, and a --limit of at least 1")
			}
			place, _ := host.FindDirs("") // a folder that is gone has no sessions of its own
			query.Among = func(s session.Summary) bool {
				return (s.Parent == "" || subagents) && (!here || s.Workspace == place.Workspace)
			}
			hits, err := recall.Search(cmd.Context(), store, query)
			if err != nil {
				return err
			}
			if len(hits) == query.Limit {
				a.say(fmt.Sprintf("these are the latest %d; --limit shows more", len(hits)))
			}
			return a.print(hits, func(w io.Writer) { writeHits(w, hits) })
		},
	})
	cmd.Flags().BoolVar(&here, "here", false, "only those of this project")
	cmd.Flags().BoolVar(&subagents, "subagents", false, "those of subagents too")
	cmd.Flags().IntVar(&query.Limit, "limit", 50, "show at most `N` sessions")
	return cmd
}

func writeHits(w io.Writer, hits []recall.Hit) {
	if len(hits) == 0 {
		fmt.Fprintln(w, "No session matches.")
	}
	for _, h := range hits {
		fmt.Fprintf(w, "%s  %s  %s\n", h.ID, h.Updated.Local().Format("2006-01-02 15:04"), text.Line(h.Title, 60))
		for _, m := range h.Matches {
			fmt.Fprintf(w, "  %s: %s\n", m.From, m.Text)
		}
	}
}
