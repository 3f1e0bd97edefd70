// Package cli is the hame command: it turns flags into calls, and events into
// output and exit codes.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/hame/hame/harness"
	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

// version is set by the linker in release builds.
var version string

// Version returns the version of this build.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok && info.Main.Version != "" {
		return strings.Trim(info.Main.Version, "()")
	}
	return version
}

// app is what every command shares.
type app struct {
	stdin          *os.File
	stdout, stderr *stream
	// json is the --json flag of the commands that have it.
	json bool
	// started is set once the command line has been understood.
	started bool
	// elsewhere, if set, opens a store in place of the user's own.
	elsewhere func() (session.Store, error)
	// remote reaches the sessions of that store.
	remote func(context.Context) (Remote, error)
}

// Main runs the command and returns its exit code.
func Main(args []string) int { return execute(args, (*app).root) }

// Command returns the tree of commands, to be read and not run.
func Command() *cobra.Command { return (&app{}).root() }

func execute(args []string, command func(*app) *cobra.Command) int {
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	watchSignals(cancel)
	a := &app{stdin: os.Stdin, stdout: &stream{file: os.Stdout, broken: cancel}, stderr: &stream{file: os.Stderr, broken: cancel}}
	root := command(a)
	root.SetArgs(withResumeValue(args))
	root.SetFlagErrorFunc(explainFlag)
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !a.started {
		err = usage("%w\nSee `%s --help`.", err, cmd.CommandPath())
	}
	if err == nil && a.stdout.failure() != nil {
		err = fmt.Errorf("writing the output: %w", a.stdout.failure())
	}
	return a.exitCode(ctx, err)
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "hame [flags] [PROMPT]",
		Short: "An AI agent that is safe by default, loses nothing in a crash, and shows its work",
		Example: `  hame                                  work in the terminal
  hame run "make the tests pass"        work without one
  hame why SESSION                      find out why a run stopped`,
		Version:          Version(),
		SilenceErrors:    true,
		SilenceUsage:     true,
		PersistentPreRun: func(*cobra.Command, []string) { a.started = true },
	}
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	a.withTerminal(root)
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Work",
		a.runCommand(),
		a.approveCommand(),
		a.denyCommand(),
		a.answerCommand(),
		ServeCommand(localBackend),
		a.acpCommand(),
		callCommand(),
	)
	group("Work side by side",
		a.psCommand(),
		a.attachCommand(),
		a.waitCommand(),
		a.stopCommand(),
		a.applyCommand(),
		a.openCommand(),
	)
	root.AddCommand(a.hostCommand())
	group("Look back",
		a.sessionsCommand(),
		a.contextCommand(),
		a.whyCommand(),
		a.replayCommand(),
		a.auditCommand(),
		a.rewindCommand(),
	)
	group("Set up",
		a.loginCommand(),
		a.logoutCommand(),
		a.modelsCommand(),
		a.mcpCommand(),
		a.skillsCommand(),
		a.pluginsCommand(),
		a.trustCommand(),
		a.secretsCommand(),
		a.importCommand(),
		a.doctorCommand(),
	)
	group("Measure",
		a.evalCommand(),
		a.probeCommand(),
	)
	return root
}

// unlimited is ArgCount's upper bound for a command that has none.
const unlimited = math.MaxInt

// ArgCount checks the number of arguments. Unlike Cobra's own checks, its error
// shows the form of the command.
func ArgCount(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("wrong number of arguments; the form is: %s", cmd.UseLine())
		}
		return nil
	}
}

// withJSON gives a command the --json flag.
func (a *app) withJSON(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&a.json, "json", false, "print JSON")
	return cmd
}

// parent returns a command that only holds others.
func parent(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: knownSubcommand}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	cmd.AddCommand(commands...)
	return cmd
}

// print writes value with --json, and otherwise what plain writes, made safe
// for a terminal.
func (a *app) print(value any, plain func(w io.Writer)) error {
	if a.json {
		return writeJSON(a.stdout, value)
	}
	var out strings.Builder
	plain(&out)
	_, err := io.WriteString(a.stdout, text.Safe(out.String()))
	return err
}

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// say tells the user something, on standard error.
func (a *app) say(message string) { fmt.Fprintln(a.stderr, "hame: "+text.Safe(message)) }

// interactive reports whether a person can be asked.
func (a *app) interactive() bool {
	return a.stdin != nil && term.IsTerminal(int(a.stdin.Fd())) && a.stderr.terminal()
}

// confirm asks a question whose answer is no unless the user says yes.
func (a *app) confirm(ctx context.Context, question string) bool {
	fmt.Fprint(a.stderr, text.Safe(question)+" [y/N] ")
	answer := make(chan string, 1)
	go func() {
		var word string
		// "y not?" is no consent, and neither is a failed read.
		if _, err := fmt.Fscanln(a.stdin, &word); err != nil {
			word = ""
		}
		answer <- strings.ToLower(word)
	}()
	select {
	case word := <-answer:
		return word == "y" || word == "yes"
	case <-ctx.Done():
		return false
	}
}

// harness returns the harness of this process. Close it.
func (a *app) harness() (*harness.Harness, error) {
	h, err := harness.New(harness.Config{Notice: a.say, Progress: a.downloadProgress()})
	return h, asUsage(err)
}

// store returns the user's sessions, and the folders that they are among.
func (a *app) store() (session.Store, settings.Dirs, error) {
	dirs, err := settings.FindDirs(os.Getenv)
	if err == nil && a.elsewhere != nil {
		store, err := a.elsewhere()
		return store, dirs, err
	}
	return session.NewFiles(dirs.Sessions()), dirs, asUsage(err)
}

// sessionCommand makes a command whose first argument is a stored session.
func (a *app) sessionCommand(cmd *cobra.Command, run func(ctx context.Context, store session.Store, id string, rest []string) error) *cobra.Command {
	if cmd.Args == nil {
		cmd.Args = ArgCount(1, 1)
	}
	cmd.ValidArgsFunction = a.completeSession
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		store, _, err := a.store()
		if err == nil {
			err = session.Wait(cmd.Context(), store, args[0], 0)
		}
		if errors.Is(err, session.ErrNotFound) {
			return usage("%w; `hame sessions list` shows the names", err)
		}
		if err != nil {
			return err
		}
		return run(cmd.Context(), store, args[0], args[1:])
	}
	return a.withJSON(cmd)
}

func (a *app) completeSession(cmd *cobra.Command, args []string, _ string) (ids []string, _ cobra.ShellCompDirective) {
	if store, _, err := a.store(); err == nil && len(args) == 0 {
		all, _ := session.List(cmd.Context(), store) // on failure, complete nothing
		for _, s := range all[:min(len(all), 200)] {
			ids = append(ids, s.ID+"\t"+s.Title)
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}
