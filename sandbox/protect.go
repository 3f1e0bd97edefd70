package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/process/command"
	"github.com/hame/hame/sandbox/internal/executor"
	"github.com/hame/hame/sandbox/internal/guard"
)

const (
	queryTimeout = time.Minute
	maxAnswer    = 256 << 20
)

// Change is a command's change to protected files.
type Change struct {
	Paths []string
	// Diff is the whole change. A yes makes exactly this.
	Diff string
}

// guarding is how a runner keeps commands from protected files.
type guarding int

const (
	// byWatching shows the guard each change before it is made.
	byWatching guarding = iota
	// byClosing makes the files read-only, except for commands that run git.
	// What those did is found by comparing.
	byClosing
	// byComparing can only compare the files before and after each command.
	byComparing
)

func (s *Sandbox) newGuard() *guard.Guard {
	l := s.layout()
	return guard.New(guard.Config{
		Roots:    l.writable,
		Sealed:   l.sealed,
		Tracked:  l.tracked,
		Globs:    l.globs,
		Names:    protectedNames(),
		GitDirs:  l.gitDirs,
		Configs:  l.configs,
		HookDirs: l.hookDirs,
		StateDir: s.config.StateDir,
		Git:      s.git,
		Writable: s.changeable,
		Granted:  s.network.granted,
		Ask:      s.askChange,
		Note:     s.blocks.add,
		Notice:   s.notice,
	})
}

// Recover puts back the changes to protected files that a command was making, unasked,
// when an earlier sandbox of this workspace and StateDir was killed. Call it before anything
// reads such files, and before the first command. With nothing to do, it starts nothing.
func (s *Sandbox) Recover() {
	for _, abandoned := range guard.Abandoned(s.config.StateDir, s.dirs.Workspace) {
		s.Status() // The guard asks git, in the sandbox.
		s.guard().Recover(abandoned)
	}
}

func (s *Sandbox) notice(text string) {
	if s.config.Notice != nil {
		s.config.Notice(text)
	}
}

// beginGuard prepares the guard for a command, and returns what must follow its end.
func (s *Sandbox) beginGuard(r *request, words []string) (end func()) {
	g := s.guard()
	how := s.runner.guards()
	r.lift = how == byClosing && !r.readOnly && slices.Contains(words, "git")
	r.State = g.Begin()
	if !r.lift && how != byComparing {
		return g.End
	}
	survey := g.Survey()
	return func() {
		g.Compare(survey)
		g.End()
	}
}

// changeable reports whether commands can write a path, as they see it.
func (s *Sandbox) changeable(path string) bool {
	l := s.layout()
	inCache := slices.ContainsFunc(s.caches(), func(c cache) bool { return executor.Within(path, c.path) })
	return inCache || l.private(path) || executor.WithinAny(path, l.writable) ||
		executor.WithinAny(path, []string{s.scratch.dir, s.cacheStore(), "/dev", "/proc"})
}

func (s *Sandbox) askChange(ctx context.Context, paths []string, diff string) (bool, error) {
	if s.config.AskChange == nil {
		return false, errNobody
	}
	return s.network.inTurn(ctx, func(ctx context.Context) (bool, error) {
		return s.config.AskChange(ctx, Change{Paths: paths, Diff: diff})
	})
}

// trustedPath returns the folders of PATH that commands cannot write.
func (s *Sandbox) trustedPath() []string {
	return slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool {
		return !filepath.IsAbs(dir) || executor.WithinAny(real(dir), s.layout().writable)
	})
}

// findProgram returns the first of dirs' files of that name, or "".
func findProgram(name string, dirs []string) string {
	for _, dir := range dirs {
		if path := filepath.Join(dir, name); exists(path) {
			return path
		}
	}
	return ""
}

// git runs a query of the guard's. It is confined like any command, since the
// repository that it reads may be one that a command made.
func (s *Sandbox) git(input string, args ...string) ([]byte, error) {
	program := findProgram("git", slices.DeleteFunc(s.trustedPath(), s.changeable))
	confined := s.confined.Load()
	if program == "" || confined == nil {
		return nil, errors.New("git cannot be run")
	}
	ours, theirs, err := command.SocketPair()
	if err != nil {
		return nil, err
	}
	defer ours.Close()
	p, err := (*confined).start(request{State: guard.State{Unsettled: true}, Command: host.Command{
		Args: slices.Concat([]string{program, "-c", "core.commitGraph=false", "-c", "core.fsmonitor=false"}, args),
		// None of these may change what history seems to be.
		Env:    []string{"GIT_NO_REPLACE_OBJECTS=1", "GIT_GRAFT_FILE=/dev/null", "GIT_NO_LAZY_FETCH=1", "GIT_LITERAL_PATHSPECS=1", "GIT_TERMINAL_PROMPT=0"},
		Dir:    "/",
		Output: theirs,
		Input:  host.SocketInput,
	}})
	theirs.Close()
	if err != nil {
		return nil, err
	}
	ours.SetDeadline(time.Now().Add(queryTimeout))
	go func() {
		io.WriteString(ours, input)
		ours.CloseWrite()
	}()
	out, err := io.ReadAll(io.LimitReader(ours, maxAnswer))
	if err != nil || len(out) == maxAnswer {
		p.Kill()
	}
	exit, _ := p.Wait()
	if exit.Code != 0 {
		return nil, fmt.Errorf("git ended with status %d", exit.Code)
	}
	return out, nil
}
