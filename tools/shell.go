package tools

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/creack/pty"

	"github.com/hame/hame"
	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/process/callpipe"
	"github.com/hame/hame/internal/process/terminal"
)

// maxArgument stays below the 128 KB that Linux allows in one argument.
const maxArgument = 120 << 10

// Shell runs commands on a host, and keeps those that go on as jobs. They end when the
// host is closed.
type Shell struct {
	// Patience is how long a command with no timeout runs before it becomes a job.
	Patience time.Duration
	// Prepare, if set, may add to each command before it starts. letOut says that it
	// runs outside a sandbox that other commands are in.
	Prepare func(cmd *host.Command, letOut bool)

	host    host.Host
	digests digests
	spills  spills
	jobs    jobs
	calls   *callpipe.Server
	// release has a receiver for each call that waits for a command.
	release chan struct{}
}

// NewShell returns a Shell with a Patience of two minutes.
func NewShell(h host.Host) *Shell {
	return &Shell{
		Patience: defaultPatience,
		host:     h,
		digests:  digests{host: h, known: map[string]knownFile{}},
		spills:   spills{host: h},
		calls:    callpipe.New(h),
		release:  make(chan struct{}),
	}
}

// Close stops the jobs. It comes before the host's, which would kill them at once, and have
// them reported as failed.
func (s *Shell) Close() {
	s.jobs.closed.Store(true)
	s.jobs.stopAll()
	s.calls.Close()
}

// command returns bash with a script.
func (s *Shell) command(script string) host.Command {
	cmd := host.Command{Args: []string{"bash", "-c", "--", script}, Dir: s.host.Dirs().Start, Env: []string{
		// An editor, a pager or a password prompt would only cost steps.
		"EDITOR=true", "VISUAL=true", "GIT_EDITOR=true", "GIT_SEQUENCE_EDITOR=true",
		"PAGER=cat", "GIT_PAGER=cat", "GH_PAGER=cat", "MANPAGER=cat", "SYSTEMD_PAGER=cat", "AWS_PAGER=",
		"GIT_TERMINAL_PROMPT=0", "SSH_ASKPASS_REQUIRE=never", "DEBIAN_FRONTEND=noninteractive", "TERM=dumb",
	}}
	if os.Getenv("SHELL") == "" { // bash would look the user's up, at every start.
		cmd.Env = append(cmd.Env, "SHELL=/bin/bash")
	}
	return cmd
}

// letOut reports whether a call runs outside a sandbox that other commands are in.
func (s *Shell) letOut(c *hame.Call) bool {
	_, plain := s.host.(*host.Local)
	return c.Outside && !plain
}

func (s *Shell) start(ctx context.Context, c *hame.Call, in bashArgs) (*job, []string, error) {
	asked := c.Access[0]
	cmd := s.command(asked.Target)
	cmd.Outside = c.Outside
	if in.Background || in.Until != "" {
		cmd.Env = append(cmd.Env, "PYTHONUNBUFFERED=1") // Or a server's first line comes when it ends.
	}
	var notes []string
	err := s.chooseDir(&cmd, asked.Dir)
	if err != nil {
		return nil, nil, err
	}
	if cmd.Hosts, err = grantedHosts(c); err != nil {
		return nil, nil, err
	}
	if len(asked.Target) > maxArgument {
		if cmd.Args, err = s.script(c); err != nil {
			return nil, nil, err
		}
	}
	if s.Prepare != nil {
		s.Prepare(&cmd, s.letOut(c))
	}
	j := newJob(asked.Target, &capture{spills: &s.spills, room: room(c)})
	j.host = s.host
	j.dir = asked.Dir
	j.unwatched = s.letOut(c)
	if err := s.connect(j, &cmd, in.TTY); err != nil {
		return nil, nil, err
	}
	defer cmd.Output.Close()
	s.offerCalls(c, j, &cmd)
	j.process, err = s.host.Start(ctx, cmd)
	if dirs := s.host.Dirs(); err != nil && asked.Dir == "" && !s.exists(dirs.Start, false) && s.exists(dirs.Workspace, true) {
		notes = append(notes, fmt.Sprintf("The starting folder %s no longer exists, so this ran in the project root, %s.", dirs.Start, dirs.Workspace))
		cmd.Dir = dirs.Workspace
		j.process, err = s.host.Start(ctx, cmd)
	}
	if err != nil {
		j.hangUp()
		j.forget()
		return nil, nil, err
	}
	j.follow()
	return j, notes, nil
}

func (s *Shell) chooseDir(cmd *host.Command, dir string) error {
	if dir == "" {
		return nil
	}
	root, err := s.host.OpenDir(dir, false)
	if err != nil {
		return fmt.Errorf("nothing was run, since workdir is not a folder: %w", fileError(s.host, dir, err))
	}
	cmd.Dir = dir
	return root.Close()
}

// connect gives the job a pipe or a terminal, and the command its other end.
func (s *Shell) connect(j *job, cmd *host.Command, tty bool) (err error) {
	if !tty {
		j.source, cmd.Output, err = os.Pipe()
		return err
	}
	open := pty.Open
	if opener, ok := s.host.(host.TerminalOpener); ok && !cmd.Outside {
		open = opener.OpenTerminal
	}
	if j.terminal, cmd.Output, err = terminal.Open(open); err != nil {
		return err
	}
	j.source = j.terminal.Master
	cmd.Input = host.TerminalInput
	cmd.Env = append(cmd.Env, "TERM=xterm", fmt.Sprint("COLUMNS=", terminal.Columns), fmt.Sprint("LINES=", terminal.Rows))
	return nil
}

func (s *Shell) exists(dir string, create bool) bool {
	root, err := s.host.OpenDir(dir, create)
	if err == nil {
		root.Close()
	}
	return err == nil
}

// script hands bash a command that is too long for an argument, in a file that
// is gone before the command starts.
func (s *Shell) script(c *hame.Call) ([]string, error) {
	if s.letOut(c) { // A confined process could rewrite the file.
		return nil, fmt.Errorf("a command outside the sandbox may have at most %d KB", maxArgument>>10)
	}
	temp := s.host.Dirs().Temp
	name := "command-" + rand.Text()[:8]
	dir, err := s.host.OpenDir(temp, true)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	const run = `BASH_EXECUTION_STRING=$(<"$1"); rm -f -- "$1"; shift; eval -- "$BASH_EXECUTION_STRING"`
	return []string{"bash", "-c", run, "bash", filepath.Join(temp, name)}, dir.WriteFile(name, []byte(c.Access[0].Target), 0o600)
}
