package cli

import (
	"bytes"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/hame/hame/harness"
	"github.com/hame/hame/internal/files/atomicfile"
	"github.com/hame/hame/internal/frontend/tui"
	"github.com/hame/hame/internal/inspect/export"
)

// withTerminal makes the root command open the terminal, or with -p do what run does.
func (a *app) withTerminal(root *cobra.Command) {
	f := &runFlags{output: "text"}
	var headless, plain bool
	root.Flags().BoolVarP(&headless, "print", "p", false, "work without a terminal, as hame run does, and with its flags")
	a.addRunFlags(root, f)
	onlyHeadless := []string{"on-ask", "schema", "output", "json"}
	for _, name := range onlyHeadless {
		root.Flags().Lookup(name).Hidden = true
	}
	root.Flags().BoolVar(&plain, "plain", false, "whole lines and no control codes, for screen readers and dumb terminals")
	root.Args = func(cmd *cobra.Command, args []string) error {
		if headless {
			return nil
		}
		return notMistyped(cmd, args)
	}
	root.RunE = func(cmd *cobra.Command, args []string) error {
		if headless || f.background {
			return a.run(cmd.Context(), f, strings.Join(args, " "))
		}
		if i := slices.IndexFunc(onlyHeadless, cmd.Flags().Changed); i >= 0 {
			return usage("--%s is for a run without a terminal; add -p, or use `hame run`", onlyHeadless[i])
		}
		return a.openTerminal(cmd.Context(), f, plain, strings.Join(args, " "))
	}
}

func (a *app) openTerminal(ctx context.Context, f *runFlags, plain bool, prompt string) (err error) {
	if !term.IsTerminal(int(a.stdin.Fd())) || !a.stdout.terminal() {
		return usage("there is no terminal on standard input and output; use `hame run \"PROMPT\"`, or see `hame --help`")
	}
	launcher := findLauncher()
	if launcher == nil {
		return launch()
	}
	config := tui.Config{
		In: a.stdin, Out: a.stdout.file, Plain: plain || os.Getenv("TERM") == "dumb", Version: Version(), Options: f.Options,
		Pick: f.session == sessionChoice{resume: pickSession}, Attach: attachments, Export: exportFile, DescribeTrust: describeRequests,
	}
	config.Notify = notifyDesktop
	config.Stay = func() context.Context { return launcher.release(ctx) }
	config.First.Text = prompt
	if config.First.Attachments, err = attachments(f.attach); err != nil {
		return asUsage(err)
	}
	h, err := a.harness()
	if err != nil {
		return err
	}
	defer h.Close()
	if !config.Pick {
		config.Session, err = f.session.id(ctx, h)
	}
	if err != nil {
		return err
	}
	err = tui.Run(ctx, config)
	if _, unopened := errors.AsType[tui.OpenError](err); unopened {
		return asUsage(err)
	}
	return err
}

// exportFile writes a session in the format that the file's name asks for.
func exportFile(ctx context.Context, h *harness.Harness, id, path string) error {
	write := exportFormats()[formatOf(path)]
	if write == nil {
		return errors.New("the file's name must end in .md, .html, .json or .jsonl")
	}
	var out bytes.Buffer
	if err := write(export.Source{Store: h.Store(), ID: id, Redact: exportMask(ctx, h, h.Store(), id), Version: Version()}, ctx, &out); err != nil {
		return err
	}
	return atomicfile.Write(path, out.Bytes(), 0o600)
}
