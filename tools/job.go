package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/hame/hame"
	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/process/callpipe"
	"github.com/hame/hame/internal/process/terminal"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

// job is a command and its output. That is read for as long as any child holds the
// other end, so that none blocks or dies of SIGPIPE.
type job struct {
	command, dir string
	started      time.Time
	host         host.Host
	process      host.Process
	source       *os.File
	terminal     *terminal.Terminal // Or nil.
	output       *capture
	caller       *callpipe.Caller // Or nil.
	calls        scriptCalls
	// unwatched is set for a command that was let out of a sandbox.
	unwatched bool

	// exited closes when the shell has ended and all that it wrote is in output; silent
	// when its children have closed their output too; and ended after both.
	exited, silent, ended chan struct{}
	// drawn gets a value when the terminal changes.
	drawn chan struct{}
	exit  host.Exit
	err   error

	// These are set when it gets its number. orphans says that its shell had ended by then.
	id      int
	owner   *hame.Session
	orphans bool
	// attended counts the calls that wait for it, and settled says that its end was reported.
	attended atomic.Int32
	settled  atomic.Bool

	mu       sync.Mutex // Keeps the screen and output in step.
	watchers []*watcher
	polls    int    // Those in a row that brought nothing.
	line     string // What has been typed since the last Enter.
}

type pipeBuffer [64 << 10]byte

var pipeBuffers = sync.Pool{New: func() any { return new(pipeBuffer) }}

func newJob(command string, output *capture) *job {
	return &job{
		command: command, started: time.Now(), output: output,
		exited: make(chan struct{}), silent: make(chan struct{}), ended: make(chan struct{}), drawn: make(chan struct{}, 1),
	}
}

func (j *job) follow() {
	drained := make(chan struct{})
	go j.pump(drained)
	go func() {
		j.exit, j.err = j.process.Wait()
		j.source.SetReadDeadline(time.Unix(1, 0)) // Tells pump.
		select {
		case <-drained:
		case <-j.silent:
		}
		close(j.exited)
		<-j.silent
		j.hangUp()
		j.refuseCalls()
		close(j.ended)
	}()
}

func (j *job) pump(drained chan struct{}) {
	defer close(j.silent)
	buf := pipeBuffers.Get().(*pipeBuffer)
	defer pipeBuffers.Put(buf)
	for {
		n, err := j.source.Read(buf[:])
		j.receive(buf[:n])
		if errors.Is(err, os.ErrDeadlineExceeded) {
			j.source.SetReadDeadline(time.Time{})
			if err = j.drain(buf[:]); err == nil {
				close(drained)
			}
		}
		if err != nil {
			return
		}
	}
}

func (j *job) receive(data []byte) {
	if len(data) == 0 {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.polls = 0
	if j.terminal != nil {
		data = j.terminal.Feed(data)
		select {
		case j.drawn <- struct{}{}:
		default:
		}
	}
	j.output.write(data)
	for _, w := range j.watchers {
		w.see(string(data), j.unreadScreen())
	}
}

func (j *job) unreadScreen() string {
	if j.terminal == nil {
		return ""
	}
	return j.terminal.Unread()
}

func (j *job) hasUnread() bool { return !j.output.empty() || j.unreadScreen() != "" }

func (j *job) hangUp() {
	if j.terminal != nil {
		j.terminal.Close()
	} else {
		j.source.Close()
	}
}

func (j *job) refuseCalls() {
	if j.caller != nil {
		j.caller.Close()
	}
}

// forget is for a command that nobody will ask about again.
func (j *job) forget() {
	j.output.discard()
	j.refuseCalls()
}

// lineWith returns input, after what has been typed of its first line.
func (j *job) lineWith(input string) string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return strings.ReplaceAll(j.line+input, "\r", "\n")
}

func (j *job) typeIn(input string) (notes []string, err error) {
	const maxLine = 4096
	line := j.lineWith(input)
	line = line[strings.LastIndexAny(line, "\n\x03\x15\x1b")+1:] // Ctrl-C, Ctrl-U and Esc start afresh too.
	j.mu.Lock()
	j.line = text.Tail(line, maxLine)
	j.mu.Unlock()
	last, _ := utf8.DecodeLastRuneInString(input)
	if !unicode.IsControl(last) && j.terminal.ReadsLines() {
		notes = append(notes, "The program gets this line only when you type a newline.")
	}
	return notes, j.terminal.Type(input)
}

// drain takes what is in the pipe now, without waiting for more.
func (j *job) drain(buf []byte) (end error) {
	const pipeCapacity = 1 << 20
	raw, err := j.source.SyscallConn()
	if err != nil {
		return err
	}
	raw.Control(func(fd uintptr) {
		for total := 0; total < pipeCapacity; {
			switch n, err := syscall.Read(int(fd), buf); {
			case n > 0:
				j.receive(buf[:n])
				total += n
			case err == nil || err == syscall.EIO: // A terminal ends with the latter.
				end = io.EOF
				return
			case err != syscall.EINTR:
				return
			}
		}
	})
	return end
}

// How long a command may take to end on SIGTERM. A person waits for a cancel or an exit.
const (
	stopGrace  = 3 * time.Second
	hurryGrace = 200 * time.Millisecond
)

// stop asks the command to end, and kills it after stopGrace, or hurryGrace after ctx has ended.
func (j *job) stop(ctx context.Context) {
	stopped := make(chan struct{})
	grace := stopGrace
	if ctx.Err() != nil {
		grace = hurryGrace
	}
	go func() {
		defer close(stopped)
		if stopper, ok := j.process.(host.Stopper); ok {
			stopper.Stop(grace)
		}
	}()
	select {
	case <-stopped:
	case <-ctx.Done():
		select {
		case <-stopped:
		case <-time.After(hurryGrace):
		}
	}
	j.process.Kill()
	select {
	case <-j.exited:
	case <-time.After(2 * time.Second): // Stuck in the kernel, or not ours to kill.
	}
}

// report gives the output since the last report, and the exit status if ended.
func (j *job) report(ctx context.Context, c *hame.Call, ended bool, notes ...string) hame.Output {
	var out hame.Output
	if ended {
		out.Failed, out.Details = j.err != nil || j.exit.Code != 0, details{Exit: &j.exit.Code}
		if j.err != nil {
			notes = append(notes, fmt.Sprintf("The command's outcome is unknown: %v", j.err))
		} else if out.Failed {
			notes = append(notes, fmt.Sprintf("Exit status %d.", j.exit.Code))
		}
	}
	aboutCalls, called := j.calls.take(ended)
	notes = append(notes, aboutCalls...)
	out.Origin = cmp.Or(j.origin(), called)
	j.mu.Lock()
	if j.terminal != nil {
		screen, note := j.terminal.Report()
		j.output.write([]byte(screen))
		if note != "" {
			notes = append([]string{note}, notes...)
		}
	}
	j.mu.Unlock()
	if why := j.explain(ctx); why != "" {
		notes = append(notes, text.Head(why, max(room(c)/2, noteRoom)))
	}
	space := room(c)
	for _, note := range notes {
		space -= len(note) + 3
	}
	if out.Text, out.Clipped = j.output.take(max(space, 0)); out.Text == "" && len(notes) == 0 {
		notes = append(notes, "No output.")
	}
	for _, note := range notes {
		out.Text = withNote(out.Text, "%s", note)
	}
	return out
}

// origin marks the output of a command that has, or may have, used the network.
func (j *job) origin() session.Origin {
	if reacher, ok := j.process.(host.Reacher); ok && reacher.Reached() != "" {
		return session.FromWeb.Named(reacher.Reached())
	}
	if j.unwatched {
		return session.FromWeb.Named("a command outside the sandbox")
	}
	return ""
}

// explain lets the user review what the host holds back, and says what stays blocked.
func (j *job) explain(ctx context.Context) string {
	if reviewer, ok := j.process.(host.Reviewer); ok && ctx.Err() == nil {
		reviewer.Review(ctx)
	}
	explainer, ok := j.process.(host.Explainer)
	if !ok {
		return ""
	}
	var exit host.Exit
	if isClosed(j.exited) {
		exit = j.exit
	}
	return explainer.Explain(exit, j.output.ending())
}

func isClosed(c chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
