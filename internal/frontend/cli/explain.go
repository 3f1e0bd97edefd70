package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/hame/hame"
	"github.com/hame/hame/harness"
	"github.com/hame/hame/internal/inspect/explain"
	"github.com/hame/hame/internal/inspect/replay"
	"github.com/hame/hame/session"
)

// latestSessionCommand is a sessionCommand that takes this folder's latest session if none is named.
func (a *app) latestSessionCommand(cmd *cobra.Command, run func(ctx context.Context, store session.Store, id string, rest []string) error) *cobra.Command {
	cmd.Args = ArgCount(0, 1)
	named := a.sessionCommand(cmd, upToDamage(run)).RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			return named(cmd, args)
		}
		h, err := a.harness()
		if err != nil {
			return err
		}
		defer h.Close()
		id, err := h.Latest(cmd.Context(), "")
		if errors.Is(err, session.ErrNotFound) {
			return usage("this folder has no session; name one of those that `hame sessions list` shows")
		}
		if err != nil {
			return err
		}
		if !a.json {
			a.say("this folder's latest session is " + id)
		}
		return named(cmd, []string{id})
	}
	return cmd
}

func (a *app) contextCommand() *cobra.Command {
	var step int
	var raw, all bool
	var find, item string
	cmd := a.latestSessionCommand(&cobra.Command{
		Use:   "context [SESSION]",
		Short: "Show what the model saw at a step, and what it did not",
		Example: `  hame context fix --step 12
  hame context fix --step 12 --raw | jq .
  hame context fix --find "port is 8443"
  hame context fix --item 41`,
	}, func(ctx context.Context, store session.Store, id string, _ []string) error {
		switch {
		case find != "" && item != "" || find+item != "" && (step > 0 || raw):
			return usage("--find and --item each cover the whole session, so they go without each other, --step and --raw")
		case find != "":
			return a.printFound(ctx, store, id, find, all)
		case item != "":
			return a.printItem(ctx, store, id, item)
		}
		c, err := explain.ContextAt(ctx, store, id, step)
		if errors.Is(err, explain.ErrNoStep) {
			return asUsage(err)
		}
		if err != nil {
			return err
		}
		if !raw {
			return a.print(c, func(w io.Writer) { c.Write(w, all) })
		}
		body, err := c.Request.Body()
		if err == nil {
			_, err = a.stdout.Write(body)
		}
		return err
	})
	stepFlag(cmd, &step, "step `N`, counted from 1 (default the last)")
	cmd.Flags().BoolVar(&raw, "raw", false, "print the request's body exactly as it was sent, checked against its logged hash")
	cmd.Flags().BoolVar(&all, "all", false, "list every item")
	cmd.Flags().StringVar(&find, "find", "", "say at which step this `TEXT` came, from where, and when and by which rule it left")
	cmd.Flags().StringVar(&item, "item", "", "print the message, result or summary with this `ID` whole")
	return cmd
}

func (a *app) printFound(ctx context.Context, store session.Store, id, wanted string, all bool) error {
	ledger, err := explain.ReadLedger(ctx, store, id)
	if err != nil {
		return err
	}
	found, answer, err := ledger.Trace(ctx, store, wanted)
	if err != nil {
		return err
	}
	return a.print(struct {
		*explain.Answer
		Items []explain.Item `json:"items"`
	}{answer, found}, func(w io.Writer) {
		fmt.Fprintln(w, answer)
		explain.WriteFound(w, found, all)
	})
}

func (a *app) printItem(ctx context.Context, store session.Store, id, name string) error {
	ledger, err := explain.ReadLedger(ctx, store, id)
	if err != nil {
		return err
	}
	item, err := ledger.Item(name)
	if err != nil {
		return asUsage(err)
	}
	return a.print(item, item.Write)
}

// stepFlag adds --step, whose zero means that it was not given.
func stepFlag(cmd *cobra.Command, step *int, help string) {
	cmd.Flags().IntVar(step, "step", 0, help)
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("step") && *step < 1 {
			return usage("--step counts from 1")
		}
		return nil
	}
}

func (a *app) whyCommand() *cobra.Command {
	var call, about string
	var cost bool
	cmd := a.latestSessionCommand(&cobra.Command{
		Use:   "why [SESSION]",
		Short: "Say why a run stopped, a call ran or not, a text was forgotten, or where the money went",
		Example: `  hame why fix
  hame why fix --call call_7
  hame why fix --about "leave migrations/ alone"
  hame why fix --cost`,
	}, func(ctx context.Context, store session.Store, id string, _ []string) (err error) {
		var answer *explain.Answer
		switch {
		case call != "" && about != "" || cost && call+about != "":
			return usage("give one of --call, --about and --cost")
		case call != "":
			answer, err = explain.WhyCall(ctx, store, id, call)
		case about != "":
			answer, err = explain.WhyAbout(ctx, store, id, about)
		case cost:
			answer, err = explain.WhyCost(ctx, store, id)
		default:
			answer, err = explain.WhyStopped(ctx, store, id)
		}
		if errors.Is(err, explain.ErrNoCall) {
			return asUsage(err)
		}
		if err != nil {
			return err
		}
		return a.print(answer, func(w io.Writer) { fmt.Fprintln(w, answer) })
	})
	cmd.Flags().StringVar(&call, "call", "", "why the call with this `ID` ran or did not")
	cmd.Flags().StringVar(&about, "about", "", "when this `TEXT` left the context, and by which rule")
	cmd.Flags().BoolVar(&cost, "cost", false, "where the tokens and the money went")
	return cmd
}

func (a *app) replayCommand() *cobra.Command {
	var opts harness.Options
	cmd := a.sessionCommand(&cobra.Command{
		Use:   "replay SESSION",
		Short: "Go through a session again with no model and no tool, and name what differs",
		Long: `Go through a session again with no model and no tool: rebuild each request, and judge each call
under today's settings and the rule flags. Exit 0 if all is the same, and else 1.`,
		Example: "  hame replay fix --deny 'Bash(git push *)'",
	}, func(ctx context.Context, store session.Store, id string, _ []string) error {
		h, err := a.harness()
		if err != nil {
			return err
		}
		defer h.Close()
		report, err := replay.Run(ctx, store, id, replay.Rules{Gate: judges(h, opts), OtherMode: opts.Mode != "" || opts.AddDirs != nil})
		if err == nil {
			err = a.print(report, report.Write)
		}
		if err == nil && !report.Same {
			return &exit{code: exitFailed}
		}
		return err
	})
	ruleFlags(cmd, &opts)
	return cmd
}

// judges sets the rules up once for each set of options that a session has had.
func judges(h *harness.Harness, opts harness.Options) func(*session.State) (hame.Gate, error) {
	judge := h.Judges(opts)
	return func(state *session.State) (hame.Gate, error) {
		gate, err := judge(state)
		return gate, asUsage(err)
	}
}
