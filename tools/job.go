package tools

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/hame/hame"
	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

// job is a command and its output. The pipe is read for as long as any child
// holds it, so that none blocks or dies of SIGPIPE.
type job struct {
	process host.Process
	output  *capture
	// unwatched is set for a command that was let out of a sandbox.
	unwatched bool
	// exited closes when the shell has ended and all that it wrote is in output;
	// silent closes when its children have closed the pipe too.
	exited, silent chan struct{}
	exit           host.Exit
	err            error
}

type pipeBuffer [64 << 10]byte

var pipeBuffers = sync.Pool{New: func() any { return new(pipeBuffer) }}

func follow(process host.Process, pipe *os.File, output *capture) *job {
	j := &job{process: process, output: output, exited: make(chan struct{}), silent: make(chan struct{})}
	drained := make(chan struct{})
	go j.pump(pipe, drained)
	go func() {
		j.exit, j.err = process.Wait()
		pipe.SetReadDeadline(time.Unix(1, 0)) // Tells pump.
		select {
		case <-drained:
		case <-j.silent:
		}
		close(j.exited)
	}()
	return j
}

func (j *job) pump(pipe *os.File, drained chan struct{}) {
	defer pipe.Close()
	defer close(j.silent)
	buf := pipeBuffers.Get().(*pipeBuffer)
	defer pipeBuffers.Put(buf)
	for {
		n, err := pipe.Read(buf[:])
		j.output.write(buf[:n])
		if errors.Is(err, os.ErrDeadlineExceeded) {
			pipe.SetReadDeadline(time.Time{})
			if err = j.drain(pipe, buf[:]); err == nil {
				close(drained)
			}
		}
		if err != nil {
			return
		}
	}
}

// drain takes what is in the pipe now, without waiting for more.
func (j *job) drain(pipe *os.File, buf []byte) (end error) {
	const pipeCapacity = 1 << 20
	raw, err := pipe.SyscallConn()
	if err != nil {
		return err
	}
	raw.Control(func(fd uintptr) {
		for total := 0; total < pipeCapacity; {
			switch n, err := syscall.Read(int(fd), buf); {
			case n > 0:
				j.output.write(buf[:n])
				total += n
			case err == nil:
				end = io.EOF
				return
			case err != syscall.EINTR:
				return
			}
		}
	})
	return end
}

// wait shows output as it comes, and reports whether done closed in time.
func (j *job) wait(ctx context.Context, c *hame.Call, done chan struct{}, limit time.Duration) bool {
	if c.Run != nil {
		j.output.show(c.Progress)
		defer j.output.show(nil)
	}
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case <-done:
	case <-timer.C:
	case <-ctx.Done():
	}
	return isClosed(done)
}

func (j *job) kill() {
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
	out.Origin = j.origin()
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
