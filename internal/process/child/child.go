// Package child runs the programs that the user trusts, such as hooks and MCP
// servers, outside the sandbox. They and all that they start end with their
// group, and also if this process is killed.
package child

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"github.com/hame/hame/host"
)

// grace is how long output may still come after a program has ended. What it
// left running may hold its pipes for ever.
const grace = 100 * time.Millisecond

// Group is a set of programs. Its zero value is ready, and costs nothing.
type Group struct {
	mu     sync.Mutex
	local  *host.Local
	closed bool
}

// Process is a started program. Close its pipes when done.
type Process struct {
	Stdin, Stdout, Stderr *os.File
	// Done is closed when the program has ended with Code.
	Done chan struct{}
	Code int
	// Kill ends it and all that it started.
	Kill func() error
}

func (g *Group) host() (_ *host.Local, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed {
		return nil, errors.New("the session is closed")
	} else if g.local == nil {
		g.local, err = host.NewLocal("/")
	}
	return g.local, err
}

// Start starts a program. The command's Output is ignored.
func (g *Group) Start(ctx context.Context, cmd host.Command) (*Process, error) {
	local, err := g.host()
	if err != nil {
		return nil, err
	}
	p := &Process{Done: make(chan struct{})}
	var stdin, stderr *os.File
	var errs [3]error
	stdin, p.Stdin, errs[0] = os.Pipe()
	p.Stdout, cmd.Output, errs[1] = os.Pipe()
	p.Stderr, stderr, errs[2] = os.Pipe()
	defer closeAll(stdin, cmd.Output, stderr)
	var process host.Process
	if err = errors.Join(errs[:]...); err == nil {
		process, err = local.StartPiped(ctx, cmd, stdin, stderr)
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	p.Kill = process.Kill
	go func() {
		exit, err := process.Wait()
		if p.Code = exit.Code; err != nil {
			p.Code = -1
		}
		close(p.Done)
	}()
	return p, nil
}

// Close closes the pipes.
func (p *Process) Close() { closeAll(p.Stdin, p.Stdout, p.Stderr) }

func closeAll(files ...*os.File) {
	for _, file := range files {
		file.Close()
	}
}

// Result is what a program said, up to a megabyte each way, and how it ended.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Run feeds a program its input and waits for it. When ctx ends it is killed.
func (g *Group) Run(ctx context.Context, cmd host.Command, input []byte) (Result, error) {
	p, err := g.Start(ctx, cmd)
	if err != nil {
		return Result{}, err
	}
	defer p.Close()
	go func() {
		_, _ = p.Stdin.Write(input) // it need not read all
		p.Stdin.Close()
	}()
	var result Result
	var reading sync.WaitGroup
	reading.Go(func() { result.Stdout = p.collect(p.Stdout) })
	reading.Go(func() { result.Stderr = p.collect(p.Stderr) })
	select {
	case <-p.Done:
	case <-ctx.Done():
		err = errors.Join(context.Cause(ctx), p.Kill())
		<-p.Done
	}
	// The deadline wakes a reader that waits on a pipe that something else holds.
	_ = errors.Join(p.Stdout.SetReadDeadline(time.Now().Add(grace)), p.Stderr.SetReadDeadline(time.Now().Add(grace)))
	reading.Wait()
	result.Code = p.Code
	return result, err
}

func (p *Process) collect(pipe *os.File) string {
	const limit = 1 << 20
	data, err := io.ReadAll(io.LimitReader(pipe, limit))
	if errors.Is(err, os.ErrDeadlineExceeded) { // On a busy machine it may pass with output unread.
		_ = pipe.SetReadDeadline(time.Now().Add(grace))
		more, _ := io.ReadAll(io.LimitReader(pipe, limit-int64(len(data))))
		data = append(data, more...)
	}
	_, _ = io.Copy(io.Discard, pipe)
	return string(data)
}

// Close ends every program of the group.
func (g *Group) Close() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed = true; g.local == nil {
		return nil
	}
	return g.local.Close()
}
