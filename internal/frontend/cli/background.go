package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/hame/hame"
	"github.com/hame/hame/harness"
	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/inspect/narrate"
	"github.com/hame/hame/internal/process/desktop"
	"github.com/hame/hame/internal/service"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

// runInBackground prints the session's name once its run has begun.
func (a *app) runInBackground(ctx context.Context, id string, f *runFlags, in hame.Input) error {
	message := service.Message{Text: in.Text, Attachments: in.Attachments, Schema: in.Schema}
	id, err := service.Launch(ctx, service.Task{Session: id, Options: f.Options, Message: message}, a.say)
	if errors.Is(err, hame.ErrRunning) {
		return err
	} else if err != nil {
		return asUsage(err)
	}
	a.json = f.output != "text"
	if !a.json && a.stderr.terminal() {
		defer a.say(fmt.Sprintf("it runs in the background: hame ps, hame attach %s, hame wait %[1]s", text.Quote(id)))
	}
	return a.print(map[string]any{"session": id, "status": session.Running}, func(w io.Writer) { fmt.Fprintln(w, id) })
}

func (a *app) hostCommand() *cobra.Command {
	return &cobra.Command{Use: service.HostCommand, Hidden: true, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		return service.Host(cmd.Context(), a.stdin, a.stdout.file, service.Config{Notify: notifyDesktop}, leaveStandardFiles)
	}}
}

// leaveStandardFiles lets go of a terminal or of pipes, so that whoever reads them sees their end.
func leaveStandardFiles() {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return
	}
	defer null.Close()
	for fd := range 3 {
		_ = unix.Dup2(int(null.Fd()), fd) // Both are open.
	}
}

// notifyDesktop does nothing if the setting notify is off.
func notifyDesktop(title, body string) {
	var how any
	dirs, dirsErr := settings.FindDirs(os.Getenv)
	place, placeErr := host.FindDirs("")
	if files, err := settings.Load(dirs, place, false); errors.Join(dirsErr, placeErr, err) == nil {
		_ = files.Decode("notify", &how) // Any value fits.
	}
	if how != "off" && how != false {
		desktop.Notify(title, body)
	}
}

// withService makes a command on a stored session that needs the service.
func (a *app) withService(cmd *cobra.Command, run func(ctx context.Context, local *service.Local, id string) error) *cobra.Command {
	return a.sessionCommand(cmd, func(ctx context.Context, _ session.Store, id string, _ []string) error {
		h, err := a.harness()
		if err != nil {
			return err
		}
		defer h.Close()
		return run(ctx, service.NewLocal(h, service.Config{}), id)
	})
}

func (a *app) waitCommand() *cobra.Command {
	return a.withService(&cobra.Command{
		Use:     "wait SESSION",
		Short:   "Wait until a session stops or asks, and give its result as hame run would",
		Example: `  hame wait "$(hame run --background "make the tests pass")"`,
	}, func(ctx context.Context, local *service.Local, id string) error {
		result, err := local.Await(ctx, id)
		if err != nil {
			return err
		}
		return a.resultPrinter().finish(result)
	})
}

// resultPrinter is for the result of a run that went on elsewhere.
func (a *app) resultPrinter() *progress {
	if a.json {
		return a.newProgress("json")
	}
	return a.newProgress("text")
}

func (a *app) stopCommand() *cobra.Command {
	return a.withService(&cobra.Command{
		Use:   "stop SESSION",
		Short: "Cancel a session's run, wherever it is open, and end its jobs in the background",
	}, func(ctx context.Context, local *service.Local, id string) error {
		result, err := local.Stop(ctx, id)
		if err != nil {
			return err
		}
		return a.print(result, func(w io.Writer) {
			if result.Status == session.Cancelled {
				fmt.Fprintln(w, narrate.Result(result))
			} else {
				fmt.Fprintf(w, "No run had to be cancelled: %s is %s. Jobs that it had left in the background are ended.\n", id, result.Status)
			}
		})
	})
}

func (a *app) attachCommand() *cobra.Command {
	var plain bool
	cmd := a.sessionCommand(&cobra.Command{
		Use:   "attach SESSION",
		Short: "Open a session in this terminal, even while it works elsewhere",
	}, func(ctx context.Context, _ session.Store, id string, _ []string) error {
		if a.json {
			return a.streamSession(ctx, id)
		}
		return a.openTerminal(ctx, &runFlags{session: sessionChoice{resume: id}}, plain, "")
	})
	cmd.Flags().BoolVar(&plain, "plain", false, "whole lines and no control codes, for screen readers and dumb terminals")
	cmd.Flags().Lookup("json").Usage = "print its events from now on as lines of JSON, and then its result"
	return cmd
}

// streamSession watches, and leaves the run as it is.
func (a *app) streamSession(ctx context.Context, id string) error {
	h, err := a.harness()
	if err != nil {
		return err
	}
	defer h.Close()
	local := service.NewLocal(h, service.Config{})
	progress := a.newProgress("jsonl")
	progress.session = id
	if s, err := local.Visit(ctx, id, harness.Options{Observe: progress.observe}); err == nil {
		s.Wait(ctx)
		s.Close()
	}
	result, err := local.Await(ctx, id)
	if err != nil {
		return err
	}
	return progress.finish(result)
}
