package tools

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/hame/hame"
	"github.com/hame/hame/host"
	"github.com/hame/hame/session"
)

const (
	defaultTimeout = 2 * time.Minute
	defaultPoll    = 5 * time.Second
	maxTimeout     = time.Hour
	// maxArgument stays below the 128 KB that Linux allows in one argument.
	maxArgument = 120 << 10
)

type bashArgs struct {
	Command             string
	Timeout             float64
	Background, Outside bool
	Job                 int
	Hosts               []string
}

func (in bashArgs) wait(fallback time.Duration) time.Duration {
	if in.Timeout <= 0 {
		return fallback
	}
	return time.Duration(min(in.Timeout, maxTimeout.Seconds()) * float64(time.Second))
}

type shell struct {
	host    host.Host
	digests digests
	spills  spills

	mu      sync.Mutex
	jobs    map[int]*job
	lastJob int
}

// Bash returns the tool that runs commands. Its background jobs belong to the
// value returned, and end when the host is closed. A command that only runs
// apply_patch is forwarded to the tool of that name, if the agent has one.
func Bash(h host.Host) hame.Tool {
	s := &shell{host: h, digests: digests{host: h, known: map[string]knownFile{}}, spills: spills{host: h}, jobs: map[int]*job{}}
	return hame.Tool{
		Name: "bash",
		Description: "Run a command in a fresh bash in the starting folder: cd and variables do not carry over. " +
			"There is no input or terminal. Long output is cut, and saved to a file.",
		Schema: schema(`"command"`, `"command":{"type":"string"},`+
			`"timeout":{"type":"number","description":"Seconds; default 120"},`+
			`"background":{"type":"boolean","description":"Return at once with a job number. For servers and long work"},`+
			`"job":{"type":"integer","description":"A job to act on; command is then \"poll\" (new output, waiting up to timeout) or \"kill\""},`+
			`"hosts":{"type":"array","items":{"type":"string"},"description":"Ask to open these: \"name\", \"name:port\" or \"packages\""},`+
			`"outside":{"type":"boolean","description":"Ask to run outside the sandbox, if it blocked the command"}`),
		Access:  bashAccess,
		Forward: forwardPatch,
		Run:     typed(s.call),
	}
}

func bashAccess(c *hame.Call) ([]session.Access, error) {
	in, err := hame.Args[bashArgs](c)
	switch {
	case err != nil:
		return nil, err
	case in.Job != 0 && in.Command != "poll" && in.Command != "kill":
		return nil, errors.New(`with job, command must be "poll" or "kill"; leave job out to run a command`)
	case in.Job != 0:
		return []session.Access{{Kind: session.Internal, Target: fmt.Sprint("job ", in.Job)}}, nil
	case strings.TrimSpace(in.Command) == "":
		return nil, errors.New("the command is empty")
	case strings.ContainsRune(in.Command, 0):
		return nil, errors.New(`a command cannot hold a NUL character; have printf '\0' write one`)
	}
	hosts, err := hostAccess(in.Hosts)
	return append([]session.Access{{Kind: session.Exec, Target: in.Command, Outside: in.Outside}}, hosts...), err
}

func (s *shell) call(ctx context.Context, c *hame.Call, in bashArgs) (out hame.Output, err error) {
	after := s.digests.watch(c)
	if in.Job != 0 {
		out, err = s.control(ctx, c, in)
	} else {
		out, err = s.run(ctx, c, in)
	}
	return out, errors.Join(err, after())
}

func (s *shell) run(ctx context.Context, c *hame.Call, in bashArgs) (hame.Output, error) {
	if in.Background && !s.roomForJob() {
		return hame.Output{}, fmt.Errorf("%d jobs are running already; kill one first", maxJobs)
	}
	j, notes, err := s.start(ctx, c)
	if err != nil {
		return hame.Output{}, err
	}
	if in.Background {
		return hame.Output{Text: withNote("", "Started job %d.%s", s.adopt(j), strings.Join(append([]string{""}, notes...), " "))}, nil
	}
	timeout := in.wait(defaultTimeout)
	if !j.wait(ctx, c, j.exited, timeout) {
		j.kill()
		if ctx.Err() != nil {
			return j.report(ctx, c, false, notes...), ctx.Err()
		}
		out := j.report(ctx, c, false, append(notes, fmt.Sprintf("The command timed out after %v and was killed. Give a longer timeout, or set background.", timeout))...)
		out.Failed = true
		return out, nil
	}
	if !isClosed(j.silent) && s.roomForJob() {
		notes = append(notes, fmt.Sprintf("Its background processes go on as job %d.", s.adopt(j)))
	} else {
		defer j.output.discard()
	}
	return j.report(ctx, c, true, notes...), nil
}

// command returns bash with a script.
func (s *shell) command(script string) host.Command {
	cmd := host.Command{Args: []string{"bash", "-c", "--", script}, Dir: s.host.Dirs().Start, Env: []string{
		// Nobody is there to use an editor, a pager or a password prompt.
		"EDITOR=true", "VISUAL=true", "GIT_EDITOR=true", "GIT_SEQUENCE_EDITOR=true",
		"PAGER=cat", "GIT_PAGER=cat", "GH_PAGER=cat", "MANPAGER=cat", "SYSTEMD_PAGER=cat", "AWS_PAGER=",
		"GIT_TERMINAL_PROMPT=0", "SSH_ASKPASS_REQUIRE=never", "DEBIAN_FRONTEND=noninteractive", "TERM=dumb",
	}}
	if os.Getenv("SHELL") == "" { // bash would look the user's up, at every start.
		cmd.Env = append(cmd.Env, "SHELL=/bin/bash")
	}
	return cmd
}

func (s *shell) start(ctx context.Context, c *hame.Call) (j *job, notes []string, err error) {
	dirs, cmd := s.host.Dirs(), s.command(c.Access[0].Target)
	cmd.Outside = c.Outside
	if cmd.Hosts, err = grantedHosts(c); err != nil {
		return nil, nil, err
	}
	if len(c.Access[0].Target) > maxArgument {
		if cmd.Args, err = s.script(c); err != nil {
			return nil, nil, err
		}
	}
	pipe, write, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer write.Close()
	cmd.Output = write
	process, err := s.host.Start(ctx, cmd)
	if err != nil && !s.exists(dirs.Start, false) && s.exists(dirs.Workspace, true) {
		notes = append(notes, fmt.Sprintf("The starting folder %s no longer exists, so this ran in the project root, %s.", dirs.Start, dirs.Workspace))
		cmd.Dir = dirs.Workspace
		process, err = s.host.Start(ctx, cmd)
	}
	if err != nil {
		pipe.Close()
		return nil, nil, err
	}
	j = follow(process, pipe, &capture{spills: &s.spills, room: room(c)})
	_, plain := s.host.(*host.Local)
	j.unwatched = c.Outside && !plain
	return j, notes, nil
}

func (s *shell) exists(dir string, create bool) bool {
	root, err := s.host.OpenDir(dir, create)
	if err == nil {
		root.Close()
	}
	return err == nil
}

// script hands bash a command that is too long for an argument, in a file that
// is gone before the command starts.
func (s *shell) script(c *hame.Call) ([]string, error) {
	if _, plain := s.host.(*host.Local); c.Outside && !plain { // A confined process could rewrite the file.
		return nil, fmt.Errorf("a command outside the sandbox may have at most %d KB", maxArgument>>10)
	}
	temp, name := s.host.Dirs().Temp, "command-"+rand.Text()[:8]
	dir, err := s.host.OpenDir(temp, true)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	const run = `BASH_EXECUTION_STRING=$(<"$1"); rm -f -- "$1"; shift; eval -- "$BASH_EXECUTION_STRING"`
	return []string{"bash", "-c", run, "bash", filepath.Join(temp, name)}, dir.WriteFile(name, []byte(c.Access[0].Target), 0o600)
}

const maxJobs = 64

// roomForJob forgets ended jobs that nobody asked about, if it has to.
func (s *shell) roomForJob() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, j := range s.jobs {
		if len(s.jobs) >= maxJobs && isClosed(j.silent) && isClosed(j.exited) {
			j.output.discard()
			delete(s.jobs, id)
		}
	}
	return len(s.jobs) < maxJobs
}

func (s *shell) adopt(j *job) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastJob++
	s.jobs[s.lastJob] = j
	return s.lastJob
}

func (s *shell) control(ctx context.Context, c *hame.Call, in bashArgs) (hame.Output, error) {
	s.mu.Lock()
	j := s.jobs[in.Job]
	s.mu.Unlock()
	if j == nil {
		return hame.Output{}, fmt.Errorf("there is no job %d; jobs end when hame exits", in.Job)
	}
	if in.Command == "kill" {
		j.kill()
		return j.report(ctx, c, false, fmt.Sprintf("Job %d was killed.", in.Job)), nil
	}
	deadline := time.Now().Add(in.wait(defaultPoll))
	if j.wait(ctx, c, j.exited, time.Until(deadline)) && j.wait(ctx, c, j.silent, time.Until(deadline)) {
		return j.report(ctx, c, true, fmt.Sprintf("Job %d has ended.", in.Job)), nil
	}
	return j.report(ctx, c, false, fmt.Sprintf("Job %d is still running.", in.Job)), ctx.Err()
}
