package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/hame/hame"
	"github.com/hame/hame/host"
	"github.com/hame/hame/session"
)

const (
	defaultPatience = 2 * time.Minute
	defaultPoll     = 5 * time.Second
	// terminalPatience is how long a program on a terminal may take to go quiet.
	terminalPatience = 10 * time.Second
	maxTimeout       = time.Hour
)

// The commands that go with a job's number.
const (
	pollCommand = "poll"
	killCommand = "kill"
)

type bashArgs struct {
	Command, Workdir         string
	Timeout                  float64
	Background, Outside, TTY bool
	Job                      int
	Input, Until             string
	Hosts                    []string
	// Wait is a timeout after which a command becomes a job, and MaxBytes lowers the
	// limit on the result. Neither is in the schema.
	Wait     float64
	MaxBytes int `json:"max_bytes"`
}

// Bash returns the tool of a new Shell.
func Bash(h host.Host) hame.Tool { return NewShell(h).Tool() }

// Tool returns bash. A command that only runs apply_patch is forwarded to the tool of
// that name, if the agent has one.
func (s *Shell) Tool() hame.Tool {
	tool := hame.Tool{
		Name: "bash",
		Description: "Run a command in a fresh bash: cd and variables do not carry over. Long output is cut, and saved to a file. " +
			"After 2 minutes it goes on as a job; your next step tells you if a job has ended. " +
			"In any script, `hame call TOOL JSON` prints the result of one of your tools: loop and filter there to spare your context.",
		Schema: schema(``, `"command":{"type":"string"},"workdir":{"type":"string"},`+
			`"timeout":{"type":"number","description":"Seconds until the command is killed; for a job, seconds to wait for its exit"},`+
			`"background":{"type":"boolean","description":"Start a job and return at once"},`+
			`"tty":{"type":"boolean","description":"Start a job on a terminal and show its screen: for debuggers, REPLs and prompts"},`+
			`"job":{"type":"integer","description":"Get a job's new output; the command \"kill\" ends it"},`+
			`"input":{"type":"string","description":"Type at a tty job: \\n is Enter, \\u0003 is Ctrl-C"},`+
			`"until":{"type":"string","description":"Return when the output matches this regexp, and leave the job running"},`+
			`"hosts":{"type":"array","items":{"type":"string"},"description":"Ask to open these: \"name\", \"name:port\" or \"packages\""},`+
			`"outside":{"type":"boolean","description":"Ask to run outside the sandbox, if it blocked the command"}`),
		Access:  s.access,
		Forward: forwardPatch,
		Run:     typed(s.call),
	}
	return withAliases(tool, bashAliases(), "wait", "max_bytes")
}

// check refuses arguments that would have no effect together.
func (in bashArgs) check() error {
	if _, err := in.pattern(); err != nil {
		return err
	}
	starts := in.Workdir != "" || in.Outside || len(in.Hosts) > 0
	switch {
	case in.Job != 0 && in.Command != "" && in.Command != pollCommand && in.Command != killCommand:
		return errors.New(`with job, the only command is "kill"; type at a job with input, or leave job out to run a command`)
	case in.Job != 0 && starts:
		return errors.New("workdir, hosts and outside are for a new command; leave them out with job")
	case in.Command == killCommand && in.Job != 0 && (in.Input != "" || in.Until != ""):
		return errors.New(`"kill" takes no input and no until`)
	case in.Job != 0:
		return nil
	case in.Input != "":
		return errors.New("input needs the job to type at: start one with tty, or give the command its input with a pipe")
	case strings.TrimSpace(in.Command) == "":
		return errors.New("the command is empty")
	case strings.ContainsRune(in.Command, 0):
		return errors.New(`a command cannot hold a NUL character; have printf '\0' write one`)
	}
	return nil
}

// pattern returns nil without until.
func (in bashArgs) pattern() (*regexp.Regexp, error) {
	if in.Until == "" {
		return nil, nil
	}
	pattern, err := regexp.Compile("(?m)" + in.Until)
	if err != nil {
		return nil, fmt.Errorf(`until is not a regular expression; put \ before special characters: %w`, err)
	}
	return pattern, nil
}

// limit is how long the call waits.
func (in bashArgs) limit(fallback time.Duration) time.Duration {
	seconds := cmp.Or(max(in.Wait, 0), max(in.Timeout, 0))
	if seconds == 0 {
		return fallback
	}
	return time.Duration(min(seconds, maxTimeout.Seconds()) * float64(time.Second))
}

func (s *Shell) access(c *hame.Call) ([]session.Access, error) {
	in, err := hame.Args[bashArgs](c)
	if err == nil {
		err = in.check()
	}
	if err != nil {
		return nil, err
	}
	if in.Job != 0 {
		return s.jobAccess(in)
	}
	command := session.Access{Kind: session.Exec, Target: in.Command, Outside: in.Outside}
	if in.Workdir != "" {
		if command.Dir, err = s.host.Resolve(in.Workdir); err != nil {
			return nil, err
		}
	}
	hosts, err := hostAccess(in.Hosts)
	return append([]session.Access{command}, hosts...), err
}

// jobAccess shows the gates the whole line that is being typed, which may take many calls.
func (s *Shell) jobAccess(in bashArgs) ([]session.Access, error) {
	if in.Input == "" {
		return []session.Access{{Kind: session.Internal, Target: fmt.Sprint("job ", in.Job)}}, nil
	}
	j, err := s.jobs.find(in.Job)
	if err != nil {
		return nil, err
	}
	if j.terminal == nil {
		return nil, fmt.Errorf("job %d has no terminal to type at; start the command again with tty", in.Job)
	}
	return []session.Access{{Kind: session.Exec, Target: j.lineWith(in.Input), Typed: true, Outside: j.unwatched, Dir: j.dir}}, nil
}

func (s *Shell) call(ctx context.Context, c *hame.Call, in bashArgs) (out hame.Output, err error) {
	if in.MaxBytes > 0 {
		c.Limit = min(cmp.Or(c.Limit, defaultLimit), in.MaxBytes+noteRoom)
	}
	after := s.digests.watch(c)
	if in.Job != 0 {
		out, err = s.control(ctx, c, in)
	} else {
		out, err = s.run(ctx, c, in)
	}
	return out, errors.Join(err, after())
}

func (s *Shell) run(ctx context.Context, c *hame.Call, in bashArgs) (hame.Output, error) {
	lasts := in.Background || in.TTY || in.Until != "" || in.Wait > 0
	if lasts && !s.jobs.hasRoom() {
		return hame.Output{}, fmt.Errorf("%d jobs are running already; kill one first", maxJobs)
	}
	j, notes, err := s.start(ctx, c, in)
	if err != nil {
		return hame.Output{}, err
	}
	if in.Background && !in.TTY && in.Until == "" {
		err := s.jobs.adopt(c.Run, j)
		started := append([]string{fmt.Sprintf("Started job %d.", j.id), howToWait}, notes...)
		return hame.Output{Text: withNote("", "%s", strings.Join(started, " ")), Details: details{Advice: howToWait}}, err
	}
	wait := s.waitFor(j, in, s.Patience)
	wait.kills = !lasts && in.Timeout > 0
	why, err := j.wait(ctx, c, wait)
	switch {
	case err != nil:
		j.stop(ctx)
		defer j.forget()
		return j.report(ctx, c, false, notes...), err
	case why == finished:
		return s.finish(ctx, c, j, notes)
	case why != released && !lasts && (in.Timeout > 0 || !s.jobs.hasRoom()):
		j.stop(ctx)
		defer j.forget()
		killed := fmt.Sprintf("The command timed out after %v and was killed. Without a timeout, a long command goes on as a job.", wait.limit)
		out := j.report(ctx, c, false, append(notes, killed)...)
		out.Failed = true
		return out, nil
	}
	err = s.jobs.adopt(c.Run, j)
	return j.reportRunning(ctx, c, why, wait, true, notes), err
}

// finish reports a command that has ended. What it left running becomes a job.
func (s *Shell) finish(ctx context.Context, c *hame.Call, j *job, notes []string) (hame.Output, error) {
	if isClosed(j.silent) || !s.jobs.hasRoom() {
		defer j.forget()
		return j.report(ctx, c, true, notes...), nil
	}
	j.orphans = true
	err := s.jobs.adopt(c.Run, j)
	return j.report(ctx, c, true, append(notes, fmt.Sprintf("Its background processes go on as job %d.", j.id))...), err
}

func (s *Shell) control(ctx context.Context, c *hame.Call, in bashArgs) (hame.Output, error) {
	j, err := s.jobs.find(in.Job)
	if err != nil {
		return hame.Output{}, err
	}
	j.attended.Add(1)
	defer j.attended.Add(-1)
	if in.Command == killCommand && !isClosed(j.ended) {
		j.stop(ctx)
		return j.report(ctx, c, false, fmt.Sprintf("Job %d was killed.", j.id)), j.settle(c.Run)
	}
	wait := s.waitFor(j, in, j.pollTime())
	wait.done = j.ended
	var notes []string
	if in.Input != "" && isClosed(j.ended) {
		notes = append(notes, "Nothing was typed.")
	} else if in.Input != "" {
		if notes, err = j.typeIn(in.Input); err != nil {
			return j.report(ctx, c, false), err
		}
	}
	why, err := j.wait(ctx, c, wait)
	if why == finished {
		return j.report(ctx, c, !j.orphans, append(notes, fmt.Sprintf("Job %d has ended.", j.id))...), j.settle(c.Run)
	}
	return j.reportRunning(ctx, c, why, wait, false, notes), err
}

func (s *Shell) waitFor(j *job, in bashArgs, usual time.Duration) waiting {
	w := waiting{done: j.exited, typed: in.Input, release: s.release}
	w.until, _ = in.pattern()
	switch {
	case w.until != nil:
		w.limit = in.limit(s.Patience)
	case j.terminal == nil:
		w.limit = in.limit(usual)
	case in.Job != 0 && in.Input == "":
		w.limit = in.limit(usual)
		w.quiet = quietFor(in.limit(0) > 0, true)
	default:
		w.limit = in.limit(terminalPatience)
		w.quiet = quietFor(in.limit(0) > 0, false)
	}
	if strings.HasSuffix(in.Input, "\x1b") && w.until == nil {
		w.quiet.atPrompt += time.Second // Programs wait that long to see if a sequence follows.
	}
	return w
}
