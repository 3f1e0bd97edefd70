package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hame/hame"
	"github.com/hame/hame/harness"
	"github.com/hame/hame/internal/service"
	"github.com/hame/hame/llm/provider"
)

// runFlags are the flags of hame run.
type runFlags struct {
	harness.Options
	session    sessionChoice
	attach     []string
	schema     string
	output     string
	background bool
}

func (a *app) runCommand() *cobra.Command {
	f := &runFlags{output: "text"}
	cmd := &cobra.Command{
		Use:   "run [flags] [PROMPT]",
		Short: "Do a task without a terminal: the answer on stdout, progress on stderr",
		Long: `Do a task without a terminal: the answer on stdout, progress on stderr.
Piped input joins the prompt. Without a prompt, --session or --continue finishes the unfinished run.

Exit codes: 0 done, 1 failed, 2 wrong flags or settings, 3 out of budget or going in circles,
4 waiting for a person, 5 halted by the monitor or a hook, 128 + signal interrupted.`,
		Example: `  hame run "make the tests pass"
  git diff | hame run --mode plan "review this"
  hame run --session fix --max-cost 2 --verify "go test ./..." "fix the parser"
  hame run --model openai-chat/qwen3 --base-url http://127.0.0.1:8000/v1 --output json "list the entry points"`,
		RunE: func(cmd *cobra.Command, args []string) error { return a.run(cmd.Context(), f, strings.Join(args, " ")) },
	}
	a.addRunFlags(cmd, f)
	cmd.Flags().BoolP("print", "p", false, "")
	cmd.Flags().Lookup("print").Hidden = true // It says nothing new here.
	return cmd
}

func (a *app) addRunFlags(cmd *cobra.Command, f *runFlags) {
	a.sessionFlags(cmd, &f.session)
	agentFlags(cmd, &f.Options)
	choice(cmd, &f.OnAsk, "on-ask", "when a person is needed: pause the run (default), or tell the model no", "pause", "deny")
	cmd.Flags().StringArrayVar(&f.attach, "attach", nil, "add a text, image or PDF `FILE` to the prompt (repeatable)")
	cmd.Flags().StringVar(&f.schema, "schema", "", "a `FILE` with a JSON Schema that the answer must fit")
	choice(cmd, &f.output, "output", "the answer; one result object; events, then the result", "text", "json", "jsonl")
	cmd.Flags().BoolVarP(&f.background, "background", "b", false, "print the session's name and return; the run goes on without this shell")
	a.withJSON(cmd)
}

func (a *app) run(ctx context.Context, f *runFlags, prompt string) error {
	if a.json {
		f.output = "json"
	}
	in, err := a.input(ctx, f, prompt)
	if err != nil {
		return asUsage(err)
	}
	h, err := a.harness()
	if err != nil {
		return err
	}
	defer h.Close()
	id, err := f.session.id(ctx, h)
	if err != nil {
		return err
	}
	if f.background {
		return a.runInBackground(ctx, id, f, in)
	}
	progress := a.newProgress(f.output)
	f.Observe = progress.observe
	s, err := a.open(ctx, h, id, f.Options)
	if err != nil {
		return err
	}
	defer s.Close()
	defer a.stdout.watchReader()()
	progress.session = s.ID()
	if err := notForTheTerminal(prompt, s.Commands()); err != nil {
		return err
	}
	err = s.Start(ctx, in)
	if errors.Is(err, hame.ErrNoPrompt) {
		return asUsage(err)
	} else if err != nil {
		return err
	}
	return progress.finish(s.Wait(ctx))
}

// runAside gives a stored session a prompt, with its progress and its answer on stderr.
func (a *app) runAside(ctx context.Context, h *harness.Harness, id, prompt string) error {
	aside := *a
	aside.stdout = a.stderr
	progress := aside.newProgress("text")
	progress.session = id
	s, err := a.open(ctx, h, id, harness.Options{Observe: progress.observe})
	if err != nil {
		return err
	}
	defer s.Close()
	if err := s.Start(ctx, hame.Input{Text: prompt}); err != nil {
		return err
	}
	result := s.Wait(ctx)
	result.Worktree = "" // The caller applies it.
	return progress.finish(result)
}

// open opens a session. With no model to be found it offers the local default,
// if there is a person to agree to the download.
func (a *app) open(ctx context.Context, h *harness.Harness, id string, opts harness.Options) (*service.Attached, error) {
	local := service.NewLocal(h, service.Config{})
	s, err := local.Attach(ctx, id, opts)
	if errors.Is(err, provider.ErrNoModel) && a.interactive() && a.confirm(ctx, err.Error()+"\nDownload it now?") {
		opts.Model = provider.LocalDefault
		s, err = local.Attach(ctx, id, opts)
	}
	return s, asUsage(err)
}
