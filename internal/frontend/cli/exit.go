package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/hame/hame/session"
)

// The exit codes, beside 0 and 128 plus a signal.
const (
	exitFailed = 1
	exitUsage  = 2
	exitLimit  = 3
	exitPaused = 4
	exitHalted = 5
)

// exit is an error with an exit code. One without a cause prints nothing.
type exit struct {
	code  int
	cause error
}

func (e *exit) Error() string { return fmt.Sprint(e.cause) }
func (e *exit) Unwrap() error { return e.cause }

// usage is the error for wrong flags or settings, when nothing has run.
func usage(format string, args ...any) error { return &exit{exitUsage, fmt.Errorf(format, args...)} }

func asUsage(err error) error {
	if err == nil || errors.Is(err, session.ErrBusy) {
		return err
	}
	return &exit{exitUsage, err}
}

// exitFor returns the error that gives a status its exit code.
func exitFor(status session.Status) error {
	switch status {
	case session.Done:
		return nil
	case session.Limit:
		return &exit{code: exitLimit}
	case session.Paused:
		return &exit{code: exitPaused}
	case session.Halted:
		return &exit{code: exitHalted}
	}
	return &exit{code: exitFailed}
}

func (a *app) exitCode(ctx context.Context, err error) int {
	if err == nil {
		return 0
	}
	if caught, ok := errors.AsType[signalled](context.Cause(ctx)); ok {
		return 128 + int(caught)
	}
	e, ok := errors.AsType[*exit](err)
	if !ok {
		e = &exit{exitFailed, err}
	}
	if e.cause != nil {
		a.say(err.Error())
	}
	return e.code
}

// signalled is the cause of a context that a signal ended.
type signalled syscall.Signal

func (s signalled) Error() string { return "stopped by a signal: " + syscall.Signal(s).String() }

// watchSignals cancels at the first signal, so that the run can clean up, and
// exits at once if the user presses Ctrl-C again.
func watchSignals(cancel context.CancelCauseFunc) {
	caught := make(chan os.Signal, 4)
	// Catching SIGPIPE turns a closed output into an error that stream sees.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signal.Notify(caught, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(caught, syscall.SIGHUP)
	}
	go func() {
		cancel(signalled((<-caught).(syscall.Signal)))
		for again := range caught {
			if again == syscall.SIGINT {
				os.Exit(128 + int(syscall.SIGINT))
			}
		}
	}()
}

// stream is standard output or error. When its reader goes away, the run stops.
type stream struct {
	file   *os.File
	broken context.CancelCauseFunc

	mu  sync.Mutex
	err error
}

func (s *stream) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	n, err := s.file.Write(p)
	if err != nil {
		s.err = err
	}
	if errors.Is(err, syscall.EPIPE) {
		s.broken(signalled(syscall.SIGPIPE))
	}
	return n, err
}

// watchReader notices that the reader of a pipe has left while nothing is
// being written, until the returned function is called.
func (s *stream) watchReader() (stop func()) {
	var stopped atomic.Bool
	const every = 200 * time.Millisecond
	var look func()
	look = func() {
		if info, err := s.file.Stat(); err != nil || info.Mode()&os.ModeNamedPipe == 0 || stopped.Load() {
			return
		}
		state := []unix.PollFd{{Fd: int32(s.file.Fd()), Events: unix.POLLOUT}}
		unix.Poll(state, 0)
		if state[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0 {
			s.broken(signalled(syscall.SIGPIPE))
		} else {
			time.AfterFunc(every, look)
		}
	}
	time.AfterFunc(every, look)
	return func() { stopped.Store(true) }
}

func (s *stream) failure() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

func (s *stream) terminal() bool { return term.IsTerminal(int(s.file.Fd())) }

// columns is 0 for a stream that is no terminal.
func (s *stream) columns() int {
	columns, _, err := term.GetSize(int(s.file.Fd()))
	if err != nil {
		return 0
	}
	return columns
}
