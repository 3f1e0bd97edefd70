package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/hame/hame/internal/process/command"
)

// A shell waits for the process that it started, and a run cannot move to another with its
// commands and jobs. So the terminal works in a second process. The first, its launcher, only
// waits, and returns to the shell early if sessions go on in the background.

// launcherVariable names the descriptor on which the second process reaches its launcher.
const launcherVariable = "HAME_LAUNCHER"

// launch runs this program again with the same arguments, and returns its exit status as an error.
func launch() error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	ours, theirs, err := command.SocketPair()
	if err != nil {
		return err
	}
	cmd := &exec.Cmd{Path: program, Args: os.Args, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	// Descriptors that the shell has opened, as for --attach <(…), keep their numbers.
	fd, err := unix.Dup(int(theirs.Fd()))
	theirs.Close()
	if err != nil {
		return err
	}
	cmd.Env = append(os.Environ(), fmt.Sprint(launcherVariable, "=", fd))
	err = cmd.Start()
	unix.Close(fd)
	if err != nil {
		return fmt.Errorf("starting the terminal: %w", err)
	}
	passSignals(cmd.Process)
	if n, _ := ours.Read(make([]byte, 1)); n > 0 {
		return nil
	}
	defer ours.Close()
	failure, failed := errors.AsType[*exec.ExitError](cmd.Wait())
	if !failed {
		return nil
	}
	if status := failure.Sys().(syscall.WaitStatus); status.Signaled() {
		return &exit{code: 128 + int(status.Signal())}
	}
	return &exit{code: failure.ExitCode()}
}

// passSignals takes over from watchSignals. A Ctrl-C that the terminal turns into a signal reaches both processes anyway.
func passSignals(to *os.Process) {
	signal.Reset(syscall.SIGINT, syscall.SIGTERM)
	caught := make(chan os.Signal, 4)
	signal.Notify(caught, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Reset(syscall.SIGHUP)
		signal.Notify(caught, syscall.SIGHUP)
	}
	go func() {
		for s := range caught {
			if s != syscall.SIGINT || !terminalMakesSignals() {
				_ = to.Signal(s) // It may have just ended.
			}
		}
	}()
}

func terminalMakesSignals() bool {
	state, err := unix.IoctlGetTermios(0, getTermios)
	return err == nil && state.Lflag&unix.ISIG != 0
}

// launcher is the second process's end.
type launcher struct {
	file     *os.File
	released atomic.Bool
}

// findLauncher returns nil in the first process. The second ends with the first, as if they were one.
func findLauncher() *launcher {
	fd, err := strconv.Atoi(os.Getenv(launcherVariable))
	if err != nil {
		return nil
	}
	os.Unsetenv(launcherVariable)
	syscall.CloseOnExec(fd)
	l := &launcher{file: os.NewFile(uintptr(fd), "launcher")}
	go func() {
		_, _ = io.Copy(io.Discard, l.file) // It only ever ends.
		if !l.released.Load() {
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		}
	}()
	return l
}

// release gives the shell its prompt back, and takes this process off the terminal. Its context
// ends when the process is told to: by the signal that closed the terminal, or by a later one.
func (l *launcher) release(terminal context.Context) context.Context {
	if context.Cause(terminal) == signalled(syscall.SIGTERM) {
		return terminal
	}
	ctx, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT) // It lasts as long as the process.
	l.released.Store(true)
	_, _ = syscall.Setsid() // It fails only for a group's leader, which the launcher is.
	leaveStandardFiles()
	_, _ = l.file.Write([]byte{0}) // The window may have closed, and the launcher with it.
	return ctx
}
