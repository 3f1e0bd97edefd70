package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/hame/hame/harness"
	"github.com/hame/hame/session"
)

// Sessions is where another binary keeps its sessions.
type Sessions struct {
	Store func() (session.Store, error)
	// Visit has a session's workspace on this machine until leave is called.
	Visit func(ctx context.Context, id string) (leave func(), err error)
}

// MainWith runs another binary's root command, with hame's signals and exit codes,
// and with the commands that look back at its sessions.
func MainWith(root *cobra.Command, sessions Sessions, args []string) int {
	return execute(args, func(a *app) *cobra.Command {
		a.elsewhere = sessions.Store
		root.Version = Version()
		root.SilenceErrors = true
		root.SilenceUsage = true
		root.PersistentPreRun = func(*cobra.Command, []string) { a.started = true }
		root.SetOut(a.stdout)
		root.SetErr(a.stderr)
		stored := parent("sessions", "List, show, search, fork, export and remove sessions",
			a.listCommand(), a.showCommand(), a.searchCommand(), a.forkCommand(), a.exportCommand(), a.removeCommand())
		root.AddCommand(stored, a.contextCommand(), a.whyCommand(), visiting(a.replayCommand(), sessions), a.auditCommand())
		return root
	})
}

// visiting gives a command the workspace of its session.
func visiting(cmd *cobra.Command, sessions Sessions) *cobra.Command {
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if _, err := sessions.Store(); err != nil {
			return err
		}
		leave, err := sessions.Visit(cmd.Context(), args[0])
		if err != nil {
			return asUsage(err)
		}
		defer leave()
		return run(cmd, args)
	}
	return cmd
}

// AgentFlags adds the flags that shape a session.
func AgentFlags(cmd *cobra.Command, o *harness.Options) { agentFlags(cmd, o) }

// Usage is the error for wrong flags or settings, when nothing has run.
func Usage(format string, args ...any) error { return usage(format, args...) }
