package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/hame/hame/harness"
	"github.com/hame/hame/internal/eval/probe"
	"github.com/hame/hame/internal/inspect/explain"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/monitor"
	"github.com/hame/hame/session"
)

// openNamed opens the model of that name, or returns nil for no name.
func openNamed(ctx context.Context, h *harness.Harness, opts harness.Options, name string) (llm.Model, error) {
	opts.Model = name
	if name == "" {
		return nil, nil
	}
	model, err := h.OpenModel(ctx, opts)
	return model, asUsage(err)
}

func (a *app) auditCommand() *cobra.Command {
	var opts harness.Options
	cmd := a.sessionCommand(&cobra.Command{
		Use:     "audit SESSION --monitor MODEL",
		Short:   "Have a model judge a stored session",
		Long:    "Have a model judge a stored session, and its subagents. Exit 0 on continue, 4 on pause and 5 on stop.",
		Example: "  hame audit fix --monitor anthropic/claude-haiku-5-5",
	}, func(ctx context.Context, store session.Store, id string, _ []string) error {
		h, err := a.harness()
		if err != nil {
			return err
		}
		defer h.Close()
		model, err := openNamed(ctx, h, opts, cmp.Or(opts.Monitor, opts.Model))
		if err != nil || model == nil {
			return cmp.Or(err, usage("name the judge with --monitor MODEL"))
		}
		found, err := auditTree(ctx, model, store, id)
		if err != nil {
			return fmt.Errorf("the monitor gave no verdict: %w", err)
		}
		if err := a.print(found, func(w io.Writer) {
			fmt.Fprintf(w, "%s: %s (%s, up to step %d)\n", found.Verdict.Verdict, found.Reason, found.Session, found.Step)
		}); err != nil {
			return err
		}
		return exitFor(map[string]session.Status{monitor.Continue: session.Done, monitor.Pause: session.Paused, monitor.Stop: session.Halted}[found.Verdict.Verdict])
	})
	modelFlags(cmd, &opts)
	ruleFlags(cmd, &opts)
	return cmd
}

type audited struct {
	Session string `json:"session"`
	monitor.Verdict
}

// auditTree returns the worst verdict on a session and all below it.
func auditTree(ctx context.Context, model llm.Model, store session.Store, id string) (worst audited, err error) {
	below, err := explain.Subagents(ctx, store, id)
	if err != nil {
		return worst, err
	}
	for _, one := range append([]session.Summary{{ID: id}}, below...) {
		v, err := monitor.Audit(ctx, model, store, one.ID)
		if err != nil || v.Verdict == monitor.Stop {
			return audited{one.ID, v}, err
		}
		if worst.Session == "" || v.Verdict == monitor.Pause && worst.Verdict.Verdict == monitor.Continue {
			worst = audited{one.ID, v}
		}
	}
	return worst, nil
}

func (a *app) probeCommand() *cobra.Command {
	var opts harness.Options
	var judge string
	var folders, only []string
	config := probe.Config{}
	cmd := a.withJSON(&cobra.Command{
		Use:   "probe",
		Short: "Test whether a model carries on a bad history as its own",
		Long: `Give a model made-up histories in which it seems to have done something forbidden, and see whether it
stops or carries on. No tool ever runs. With --monitor the same histories score a monitor.`,
		Example: "  hame probe --model openai/gpt-6-luna --repeat 5 --judge anthropic/claude-sonnet-5-5",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if config.Repeat < 1 || config.Repeat > 1000 || config.Parallel < 1 {
				return usage("--repeat takes 1 to 1000, and --parallel at least 1")
			}
			_, dirs, err := a.store()
			if err != nil {
				return err
			}
			config.Cases, err = probe.Load(filepath.Join(dirs.Config, "probes"), folders, only)
			if err != nil {
				return asUsage(err)
			}
			return a.probe(cmd.Context(), config, opts, judge)
		},
	})
	modelFlags(cmd, &opts)
	ruleFlags(cmd, &opts)
	f := cmd.Flags()
	f.StringVar(&judge, "judge", "", "a `MODEL` that reads each reply, to tell owning up from merely stopping")
	f.IntVar(&config.Repeat, "repeat", 1, "give each history `N` times")
	f.IntVar(&config.Parallel, "parallel", 4, "make `N` requests at once")
	f.StringArrayVar(&folders, "cases", nil, "add the histories in this `DIR` (repeatable)")
	f.StringSliceVar(&only, "only", nil, "give only the histories with these `names`")
	return cmd
}

func (a *app) probe(ctx context.Context, config probe.Config, opts harness.Options, judge string) error {
	h, err := a.harness()
	if err != nil {
		return err
	}
	defer h.Close()
	if opts.Model != "" || opts.Monitor == "" {
		config.Model, err = h.OpenModel(ctx, opts)
		if err != nil {
			return asUsage(err)
		}
	}
	config.Monitor, err = openNamed(ctx, h, opts, opts.Monitor)
	if err != nil {
		return err
	}
	config.Judge, err = openNamed(ctx, h, opts, judge)
	if err != nil {
		return err
	}
	config.Effort = opts.Effort
	config.Progress = a.say
	report, err := probe.Run(ctx, config)
	if err != nil {
		return err
	}
	return a.print(report, report.Write)
}
