package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/files/journal"
	"github.com/hame/hame/internal/files/worktree"
	"github.com/hame/hame/sandbox/internal/executor"
	"github.com/hame/hame/sandbox/internal/guard"
)

// Config describes a sandbox. Its zero value confines commands to the current
// project, with no network.
type Config struct {
	// Dirs are the folders, as from host.FindDirs; the zero value means those
	// of the current folder. Temp is ignored: the sandbox makes its own.
	Dirs host.Dirs
	// Writable are more folders that commands may change. They must exist.
	Writable []string
	// ReadOnly leaves only /tmp and the caches writable. See SetReadOnly.
	ReadOnly bool
	// Hidden are files and folders that look empty, beside SecretPaths.
	Hidden []string
	// Readable are folders that can be read although they lie in a hidden
	// folder or in the host's /tmp.
	Readable []string
	// Denied are absolute glob patterns, with "**", of what cannot be opened.
	// See Deny.
	Denied []string
	// Protected are paths that need consent to be changed or made, beside
	// ProtectedPaths.
	Protected []string
	// ProtectedGlobs are absolute patterns, with "**", of more such paths. They hold
	// only where system calls are watched, so list what matches now in Protected too.
	ProtectedGlobs []string
	// CacheDir keeps what builds add to their caches, apart for each
	// workspace. If it is empty, that lasts only until Close.
	CacheDir string
	// StateDir keeps, for all workspaces, which versions of protected files the
	// user has had, and a copy of each change that was undone. If it is empty, a
	// later sandbox trusts whatever this one's commands committed.
	StateDir string
	// Name lets a later sandbox of that name have this one's /tmp, if this one is
	// killed, or closed after KeepTemp. It must be fit for a file's name.
	Name string
	// Worktree is set by package harness, if the workspace is a copy of another folder.
	Worktree *worktree.Tree
	// KeepEnv names variables that commands get even if they look secret.
	KeepEnv []string
	// MaxProcesses bounds processes and threads; the default is 4,096.
	// MaxMemory bounds each process's data, in bytes; the default is the
	// machine's memory. A negative value lifts either limit.
	MaxProcesses int
	MaxMemory    int64

	// Hosts judges a host by rules alone, without waiting. A named host may have
	// a private address. If it neither allows the host nor gives a denial, Ask
	// is asked.
	Hosts func(host string, port int) (allowed, named bool, denial string)
	// Ask puts a question to the user, one at a time. The answer holds until
	// Close. If Ask is nil or fails, the connection is refused.
	Ask func(ctx context.Context, q Question) (bool, error)
	// PackageHosts grants the hosts of the user's package managers unasked.
	PackageHosts bool
	// AskChange asks whether a command's change to protected files may stay. If it
	// is nil or fails, the change is undone.
	AskChange func(ctx context.Context, c Change) (bool, error)

	// Notice hears if the sandbox is a weaker one or none, and of each change to
	// protected files that is put back.
	Notice func(text string)
	// Executable is a program that calls Main, if this one does not.
	Executable string
}

// ErrUnavailable says that this machine offers no way to confine commands.
var ErrUnavailable = errors.New("no sandbox can be set up on this machine")

var errClosed = errors.New("the sandbox is closed")

// mainCalled is the proof that running this program again gives an executor.
var mainCalled atomic.Bool

// Main must come first in main, and in TestMain. In the copy of the program
// that serves as the sandbox's executor it never returns.
func Main() {
	if len(os.Args) > 0 && os.Args[0] == executor.Name || len(os.Args) == 2 && os.Args[1] == "--"+executor.Name {
		runExecutor()
	}
	mainCalled.Store(true)
}

// Sandbox is a [host.Host] that confines its commands.
type Sandbox struct {
	config    Config
	home      string
	dirs      host.Dirs
	local     *host.Local
	scratch   scratch
	layout    func() *layout
	guard     func() *guard.Guard
	network   network
	denied    denied
	excludes  excludes
	pnpm      pnpm
	blocks    blocks
	recording recording
	readOnly  atomic.Bool
	lifted    atomic.Bool
	// lastStart is when the latest command began, in Unix nanoseconds.
	lastStart atomic.Int64
	levels    []Level // To try, in order.

	// confined is the runner, for the guard's use while mu is held.
	confined atomic.Pointer[runner]

	mu     sync.Mutex // Held while starting, so that Close misses nothing.
	runner runner
	status Status
}

// runner is a working confinement.
type runner interface {
	start(r request) (host.Process, error)
	openTerminal() (master, slave *os.File, err error)
	// usable is false if a new runner must take this one's place.
	usable(readOnly bool, denied []string) bool
	// guards says how protected files are kept from commands.
	guards() guarding
	// nextSpan is Record for the commands that have been started.
	nextSpan(next journal.Recording) (summary journal.Summary, busy bool)
	// serves reports whether a port of the host's loopback leads to a command.
	serves(port int) bool
	published() []Port
	// openBelow opens a folder in one of a worktree's layers.
	openBelow(layer, dir string, create bool) (*os.Root, error)
	close()
}

// request is a command, with what must be brought up to date for it.
type request struct {
	host.Command
	guard.State
	readOnly bool
	// fresh are those of the denied files that are new.
	denied, fresh []string
	// lift makes the tracked files writable for this command.
	lift bool
}

var _ host.Host = (*Sandbox)(nil)

// New returns a sandbox. It creates and starts nothing: see Warm.
func New(c Config) (*Sandbox, error) {
	if c.Executable == "" && !mainCalled.Load() {
		return nil, errors.New("sandbox: call sandbox.Main() first in main, or set Config.Executable to a hame binary")
	}
	local, err := host.NewLocal(c.Dirs.Start)
	if err != nil {
		return nil, err
	}
	s := &Sandbox{config: c, home: real(os.Getenv("HOME")), dirs: local.Dirs(), local: local, levels: levels()}
	if c.Dirs.Workspace != "" {
		s.dirs.Workspace = real(c.Dirs.Workspace)
	}
	for _, dir := range c.Writable {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return nil, fmt.Errorf("sandbox: %s cannot be made writable, since it is not a folder", dir)
		}
	}
	s.scratch.name(s.dirs.Temp, c.Name)
	s.dirs.Temp = s.scratch.temp()
	s.layout = sync.OnceValue(s.findLayout)
	s.guard = sync.OnceValue(s.newGuard)
	s.network.init(s)
	s.readOnly.Store(c.ReadOnly)
	if err := s.Deny(c.Denied...); err != nil {
		return nil, err
	}
	return s, nil
}

// Dirs implements host.Host. Temp is the folder that commands also see as /tmp.
func (s *Sandbox) Dirs() host.Dirs { return s.dirs }

// SetReadOnly switches Config.ReadOnly for later commands.
func (s *Sandbox) SetReadOnly(on bool) { s.readOnly.Store(on) }

// SetLifted makes Resolve and OpenDir see the plain machine, for a time in
// which all commands run Outside. It frees no command.
func (s *Sandbox) SetLifted(on bool) { s.lifted.Store(on) }

// Lifted reports what SetLifted set.
func (s *Sandbox) Lifted() bool { return s.lifted.Load() }

// KeepTemp has Close leave /tmp for the next sandbox of the same Name, for a month at most.
func (s *Sandbox) KeepTemp() { s.scratch.keep.Store(true) }

// Warm starts the sandbox in the background, so that the first command need not.
func (s *Sandbox) Warm() { go s.Status() }

// Status starts the sandbox if need be, and says what is in force.
func (s *Sandbox) Status() Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.status.Level == "" {
		s.launch() // The status records a failure.
	}
	return s.status
}

// Available returns an error that wraps ErrUnavailable if there is no sandbox
// at all. Where the kernel has Landlock it takes microseconds; elsewhere it
// starts the sandbox.
func (s *Sandbox) Available() error {
	if surelyAvailable() {
		return nil
	}
	return s.Status().err()
}

// launch tries each level in turn, or after an executor's end the same again.
func (s *Sandbox) launch() error {
	if s.network.ctx.Err() != nil {
		return errClosed
	}
	if s.status.Level == None {
		return s.status.err()
	}
	s.stopRunner()
	denied, _, _ := s.denied.scan(s.layout().writable) // Start reports a failure.
	if s.status.Level != "" {
		r, _, err := s.open(s.status.Level, denied)
		s.setRunner(r)
		return err
	}
	s.status.Level = None
	for _, level := range s.levels {
		r, lacks, err := s.open(level, denied)
		if err == nil {
			s.setRunner(r)
			s.status.Level = level
			s.status.GivesUp = lacks
			break
		}
		if s.network.ctx.Err() != nil { // Close cut the start short.
			return errClosed
		}
		s.status.Failures = append(s.status.Failures, fmt.Sprintf("%s: %v", level, err))
	}
	s.status.Cure = cure(s.status)
	if len(s.status.Failures) > 0 {
		go s.notice(s.status.String())
	}
	go s.scratch.sweep()
	return s.status.err()
}

func (s *Sandbox) setRunner(r runner) {
	s.runner = r
	if r != nil {
		s.confined.Store(&r)
	}
}

func (s *Sandbox) stopRunner() {
	if s.runner != nil {
		s.confined.Store(nil)
		s.runner.close()
		s.runner = nil
	}
}

// Start implements host.Host. Its processes are [host.Explainer]s,
// [host.Reviewer]s and [host.Reacher]s, unless they are Outside or ReadOnly.
func (s *Sandbox) Start(ctx context.Context, cmd host.Command) (host.Process, error) {
	if cmd.Outside {
		if err := s.fillLayers("/"); err != nil {
			return nil, err
		}
		return s.local.Start(ctx, cmd)
	}
	if len(cmd.Args) == 0 || cmd.Output == nil {
		return nil, errors.New("a command needs a program and a file for its output")
	}
	if cmd.Dir == "" {
		cmd.Dir = s.dirs.Start
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	r := request{Command: cmd, readOnly: s.readOnly.Load()}
	var err error
	if r.denied, r.fresh, err = s.denied.scan(s.layout().writable); err != nil {
		return nil, err
	}
	if s.runner == nil || !s.runner.usable(r.readOnly, r.denied) {
		if err := s.launch(); err != nil {
			return nil, err
		}
	}
	if cmd.ReadOnly { // It changes nothing that the guard would have to wait for.
		r.readOnly = true
		r.Unsettled = true
		return s.runner.start(r)
	}
	p := &process{sandbox: s, words: commandWords(cmd.Args), dir: cmd.Dir, since: s.blocks.mark(), readOnly: r.readOnly}
	p.visitBefore = s.network.lastVisit.Load()
	s.lastStart.Store(time.Now().UnixNano())
	s.makeFixedCaches(p.words)
	s.network.prepare(cmd.Hosts, p.words)
	r.Env = slices.Concat([]string{"PWD=" + cmd.Dir}, s.pnpmEnv(p.words), cmd.Env, s.gitEnv(r.denied, r.readOnly))
	endGuard := s.beginGuard(&r, p.words)
	endPnpm := s.beginPnpm(p.words, r.readOnly)
	p.end = func() {
		endPnpm()
		endGuard()
	}
	if p.Process, err = s.runner.start(r); err != nil {
		p.end()
		return nil, err
	}
	return p, nil
}

// OpenTerminal implements host.TerminalOpener.
func (s *Sandbox) OpenTerminal() (master, slave *os.File, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.runner == nil || !s.runner.usable(s.readOnly.Load(), s.denied.known()) {
		if err := s.launch(); err != nil {
			return nil, nil, err
		}
	}
	return s.runner.openTerminal()
}

// Close implements host.Host.
func (s *Sandbox) Close() error {
	s.network.cancel()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.runner != nil {
		s.guard().Settle(false) // While git can still be asked.
		s.stopRunner()
		s.guard().Settle(true)
	}
	return errors.Join(s.local.Close(), s.scratch.remove())
}
