package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/hame/hame"
	"github.com/hame/hame/harness"
	"github.com/hame/hame/internal/service"
	"github.com/hame/hame/session"
)

// Sessions is where another binary keeps its sessions.
type Sessions struct {
	Store func() (session.Store, error)
	// Service reaches them, wherever they run.
	Service func(ctx context.Context) (Remote, error)
	// Visit has a session's workspace on this machine until leave is called.
	Visit func(ctx context.Context, id string) (leave func(), err error)
}

// Remote is a service whose runs go on without this process.
type Remote interface {
	service.Service
	Await(ctx context.Context, id string, throughPauses bool) (*session.State, error)
}

// MainWith runs another binary's root command, with hame's signals and exit codes,
// and with the commands that look back at its sessions.
func MainWith(root *cobra.Command, sessions Sessions, args []string) int {
	return execute(args, func(a *app) *cobra.Command { return a.extend(root, sessions) })
}

// CommandWith returns the tree of commands that MainWith runs, to be read and not run.
func CommandWith(root *cobra.Command) *cobra.Command { return (&app{}).extend(root, Sessions{}) }

func (a *app) extend(root *cobra.Command, sessions Sessions) *cobra.Command {
	a.elsewhere = sessions.Store
	a.remote = sessions.Service
	root.Version = Version()
	root.SilenceErrors = true
	root.SilenceUsage = true
	root.PersistentPreRun = func(*cobra.Command, []string) { a.started = true }
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	stored := parent("sessions", "List, show, search, fork, export and remove sessions",
		a.listCommand(), a.showCommand(), a.searchCommand(), a.forkCommand(), a.exportCommand(), a.removeCommand())
	root.AddCommand(stored, a.contextCommand(), a.whyCommand(), visiting(a.replayCommand(), sessions), a.auditCommand())
	root.AddCommand(a.approveCommand(), a.denyCommand(), a.answerCommand(),
		a.remoteCommand("wait", "Wait until a session stops or asks, and give its result", nil),
		a.remoteCommand("resume", "Go on with a session that has stopped, and wait for it", Remote.Resume),
		a.remoteCommand("stop", "Cancel a session's run", Remote.Cancel))
	return root
}

// remoteCommand gives a session a command, if any, and then prints its result.
func (a *app) remoteCommand(name, short string, do func(Remote, context.Context, string, service.Key) error) *cobra.Command {
	return a.sessionCommand(&cobra.Command{Use: name + " SESSION", Short: short}, func(ctx context.Context, _ session.Store, id string, _ []string) error {
		remote, err := a.remote(ctx)
		if err == nil && do != nil {
			err = do(remote, ctx, id, "")
		}
		if err != nil {
			return err
		}
		state, err := remote.Await(ctx, id, false)
		if err != nil {
			return err
		}
		err = a.resultPrinter().finish(hame.ResultOf(id, state))
		if state.Run.Status == session.Cancelled && name == "stop" {
			return nil
		}
		return err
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
