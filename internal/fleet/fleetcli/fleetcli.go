// Package fleetcli is the hame-fleet command.
package fleetcli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	temporallog "go.temporal.io/sdk/log"
	"golang.org/x/term"

	"github.com/hame/hame/harness"
	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/files/nofollow"
	"github.com/hame/hame/internal/fleet"
	"github.com/hame/hame/internal/fleet/pgstore"
	"github.com/hame/hame/internal/frontend/cli"
	"github.com/hame/hame/internal/service"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

// app opens each connection when a command first needs it.
type app struct {
	queue, workspaces string

	store    *pgstore.Store
	temporal client.Client
}

// Main runs the command and returns its exit code.
func Main(args []string) int {
	a := &app{}
	defer a.close()
	return cli.MainWith(a.root(), cli.Sessions{
		Store: func() (session.Store, error) { return a.openStore(context.Background()) },
		Service: func(ctx context.Context) (cli.Remote, error) {
			return a.openService(ctx, service.Policy{Roots: service.Roots{"/"}}, slog.New(slog.DiscardHandler))
		},
		Visit: func(ctx context.Context, id string) (func(), error) { return fleet.Visit(ctx, a.store, id) },
	}, args)
}

// Command returns the tree of commands, to be read and not run.
func Command() *cobra.Command { return cli.CommandWith((&app{}).root()) }

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "hame-fleet",
		Short: "Run hame's agents on many machines, over Temporal and PostgreSQL",
		Long: `Run hame's agents on many machines, over Temporal and PostgreSQL.

HAME_FLEET_DATABASE holds the URL of PostgreSQL. Temporal is found as its own tools find
it: by TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE, TEMPORAL_API_KEY and TEMPORAL_TLS_*.`,
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.queue, "queue", cmp.Or(os.Getenv("HAME_FLEET_QUEUE"), "hame"), "the fleet's task queue, as `NAME`; or set HAME_FLEET_QUEUE")
	flags.StringVar(&a.workspaces, "workspaces", cmp.Or(os.Getenv("HAME_FLEET_WORKSPACES"), "/var/lib/hame/workspaces"),
		"the `DIR` of sessions' workspaces, the same on every machine; or set HAME_FLEET_WORKSPACES")
	root.AddCommand(a.workerCommand(), a.serveCommand(), a.submitCommand(), a.patchCommand())
	return root
}

func (a *app) close() {
	if a.temporal != nil {
		a.temporal.Close()
	}
	if a.store != nil {
		a.store.Close()
	}
}

func (a *app) openStore(ctx context.Context) (_ *pgstore.Store, err error) {
	if a.store != nil {
		return a.store, nil
	}
	url := os.Getenv("HAME_FLEET_DATABASE")
	if url == "" {
		return nil, cli.Usage("set HAME_FLEET_DATABASE to the URL of PostgreSQL, such as postgres://hame@db.example.com/hame")
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	a.store, err = pgstore.Open(ctx, url)
	if err != nil {
		return nil, fmt.Errorf("PostgreSQL (HAME_FLEET_DATABASE): %w", err)
	}
	return a.store, nil
}

func (a *app) openFleet(ctx context.Context, log *slog.Logger) (*fleet.Fleet, error) {
	if !filepath.IsAbs(a.workspaces) || a.queue == "" {
		return nil, cli.Usage("--workspaces must be an absolute path, and --queue not empty")
	}
	workspaces, err := nofollow.Resolve("", a.workspaces)
	if err != nil {
		return nil, cli.Usage("--workspaces: %w", err)
	}
	if _, err := a.openStore(ctx); err != nil {
		return nil, err
	}
	options, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return nil, cli.Usage("Temporal's settings: %w", err)
	}
	options.Logger = temporallog.NewStructuredLogger(slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})))
	a.temporal, err = client.DialContext(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("reaching Temporal (TEMPORAL_ADDRESS): %w", err)
	}
	// Any other failure may only mean that this key is not allowed to ask.
	_, err = a.temporal.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: cmp.Or(options.Namespace, client.DefaultNamespace)})
	if _, missing := errors.AsType[*serviceerror.NamespaceNotFound](err); missing {
		return nil, cli.Usage("Temporal (TEMPORAL_NAMESPACE): %w", err)
	}
	// A command that inherited these could approve its own calls.
	for _, name := range []string{"HAME_FLEET_DATABASE", "PGPASSWORD", "TEMPORAL_API_KEY", "TEMPORAL_TLS_CLIENT_KEY_DATA"} {
		os.Unsetenv(name)
	}
	return &fleet.Fleet{Store: a.store, Temporal: a.temporal, Queue: a.queue, Workspaces: workspaces, Log: log}, nil
}

func (a *app) openService(ctx context.Context, policy service.Policy, log *slog.Logger) (*fleet.Service, error) {
	dirs, err := settings.FindDirs(os.Getenv)
	if err != nil {
		return nil, cli.Usage("%w", err)
	}
	for i, dir := range policy.Options.AddDirs {
		policy.Options.AddDirs[i], err = filepath.Abs(dir)
		if err != nil {
			return nil, err
		}
	}
	h, err := harness.New(harness.Config{})
	if err == nil {
		_, err = h.Resolve(policy.Options)
	}
	if err == nil {
		err = service.CheckRules(policy.Options.Dir, policy.Options.Ask, policy.Options.Deny)
	}
	if err != nil {
		return nil, cli.Usage("%w", err)
	}
	f, err := a.openFleet(ctx, log)
	return &fleet.Service{Fleet: f, Harness: h, Dirs: dirs, Policy: policy}, err
}

func (a *app) workerCommand() *cobra.Command {
	w := &fleet.Worker{}
	cmd := &cobra.Command{
		Use: "worker", Short: "Run sessions, until a signal hands them over", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if w.MaxSessions < 1 || w.MaxSessions > 100_000 || !(w.ModelRate >= 0 && w.ModelRate <= 100_000) || w.Grace < 0 {
				return cli.Usage("--max-sessions must be 1 to 100000, --model-rate 0 to 100000, and --drain not below zero")
			}
			w.Fleet, err = a.openFleet(cmd.Context(), slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), nil)))
			if err != nil {
				return err
			}
			if err := os.MkdirAll(w.Workspaces, 0o700); err != nil {
				return cli.Usage("%w; make the folder, or choose another with --workspaces", err)
			}
			return w.Run(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.IntVar(&w.MaxSessions, "max-sessions", service.DefaultMaxRunning, "how many sessions may work here at once, as `N`")
	flags.Float64Var(&w.ModelRate, "model-rate", 0, "the whole fleet's model requests a second, as `N`; give every worker the same")
	flags.BoolVar(&w.Unsandboxed, "allow-unsandboxed", false, "take sessions that have --mode full or --trust")
	flags.DurationVar(&w.Grace, "drain", 30*time.Second, "how long running calls may take to finish on shutdown")
	return cmd
}

func (a *app) serveCommand() *cobra.Command {
	var shared bool
	cmd := cli.ServeCommand(func(ctx context.Context, config service.Config) (cli.Backend, error) {
		if config.Always {
			return cli.Backend{}, cli.Usage("a fleet saves no rules, so it has no --allow-always; use --allow")
		}
		s, err := a.openService(ctx, config.Policy, config.Log)
		if err != nil {
			return cli.Backend{}, err
		}
		s.Shared = shared
		return cli.Backend{Service: s, Store: s.Store, Roots: service.Roots{s.Workspaces}, Close: s.Harness.Close}, nil
	})
	cmd.Example = "  HAME_TOKEN=… hame-fleet serve --root /srv/projects --mode ask --max-cost 5"
	cmd.Flags().BoolVar(&shared, "shared", false, "the roots are on a volume that all workers have: work there, and not in copies")
	for _, local := range []string{"max-running", "allow-always"} {
		_ = cmd.Flags().MarkHidden(local) // fails only for a flag that is missing
	}
	return cmd
}

func (a *app) patchCommand() *cobra.Command {
	return &cobra.Command{
		Use: "patch SESSION", Short: "Print what a session has changed in its workspace", Args: cli.ArgCount(1, 1),
		Example: "  hame-fleet patch fix | git apply",
		RunE: func(cmd *cobra.Command, args []string) error {
			store, err := a.openStore(cmd.Context())
			if err != nil {
				return err
			}
			state, err := session.Load(cmd.Context(), store, args[0])
			if err != nil {
				return err
			}
			patch, _, err := fleet.Patch(cmd.Context(), store, state)
			if err != nil {
				return err
			}
			omitted, err := fleet.Omitted(cmd.Context(), store, state)
			if err != nil {
				return err
			}
			if len(omitted) > 0 {
				fmt.Fprintln(cmd.ErrOrStderr(), "hame-fleet:", text.Safe(omittedNote(omitted)))
			}
			if term.IsTerminal(int(os.Stdout.Fd())) {
				patch = []byte(text.Safe(string(patch)))
			}
			_, err = cmd.OutOrStdout().Write(patch)
			return err
		},
	}
}
