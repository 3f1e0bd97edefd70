package cli

import (
	"github.com/spf13/cobra"

	"github.com/hame/hame/harness"
	"github.com/hame/hame/internal/frontend/acp"
)

func (a *app) acpCommand() *cobra.Command {
	var opts harness.Options
	cmd := a.withJSON(&cobra.Command{
		Use:   "acp",
		Short: "Serve an editor over the Agent Client Protocol, on standard input and output",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			h, err := a.harness()
			if err != nil {
				return err
			}
			defer h.Close()
			acp.Serve(cmd.Context(), h, opts, Version(), a.stdin, a.stdout)
			return nil
		},
	})
	agentFlags(cmd, &opts)
	return cmd
}
