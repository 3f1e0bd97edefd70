package cli

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/hame/hame/harness"
	"github.com/hame/hame/internal/files/atomicfile"
	"github.com/hame/hame/internal/frontend/tui"
	"github.com/hame/hame/internal/inspect/export"
)

// withTerminal makes the root command open the terminal.
func (a *app) withTerminal(root *cobra.Command) {
	var chosen sessionChoice
	var attach []string
	config := tui.Config{In: a.stdin, Out: a.stdout.file, Attach: attachments, Export: exportFile, DescribeTrust: describeRequests}
	a.sessionFlags(root, &chosen)
	agentFlags(root, &config.Options)
	root.Flags().StringArrayVar(&attach, "attach", nil, "add a text, image or PDF `FILE` to the prompt (repeatable)")
	root.Flags().BoolVar(&config.Plain, "plain", false, "whole lines and no control codes, for screen readers and dumb terminals")
	root.Args = notMistyped
	root.SuggestionsMinimumDistance = 2
	root.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if !term.IsTerminal(int(a.stdin.Fd())) || !a.stdout.terminal() {
			return usage("there is no terminal on standard input and output; use `hame run \"PROMPT\"`, or see `hame --help`")
		}
		config.Plain = config.Plain || os.Getenv("TERM") == "dumb"
		config.Version = Version()
		config.First.Text = strings.Join(args, " ")
		config.First.Attachments, err = attachments(attach)
		if err != nil {
			return asUsage(err)
		}
		h, err := a.harness()
		if err != nil {
			return err
		}
		defer h.Close()
		config.Session, err = chosen.id(cmd.Context(), h)
		if err != nil {
			return err
		}
		err = tui.Run(cmd.Context(), config)
		if _, unopened := errors.AsType[tui.OpenError](err); unopened {
			return asUsage(err)
		}
		return err
	}
}

// notMistyped keeps a misspelt command from being sent to a model as a prompt.
func notMistyped(cmd *cobra.Command, args []string) error {
	if len(args) == 0 || len(args) > 2 || cmd.ArgsLenAtDash() == 0 || len(args[0]) < 3 || strings.Contains(args[0], " ") {
		return nil
	}
	// Two words are a prompt, unless the second is a quoted one.
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 && (len(args) == 1 || strings.Contains(args[1], " ")) {
		return usage("unknown command %q; did you mean `hame %s`? To send it as a prompt, put -- before it", args[0], near[0])
	}
	return nil
}

// exportFile writes a session in the format that the file's name asks for.
func exportFile(ctx context.Context, h *harness.Harness, id, path string) error {
	format := strings.TrimPrefix(strings.ToLower(filepath.Ext(path)), ".")
	if format == "json" {
		format = "atif"
	}
	write := exportFormats()[format]
	if write == nil {
		return errors.New("the file's name must end in .md, .html, .json or .jsonl")
	}
	var out bytes.Buffer
	if err := write(export.Source{Store: h.Store(), ID: id, Redact: exportMask(ctx, h, id), Version: Version()}, ctx, &out); err != nil {
		return err
	}
	return atomicfile.Write(path, out.Bytes(), 0o600)
}
