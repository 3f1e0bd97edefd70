// Package guard keeps commands from changing the files that steer programs
// outside the sandbox: agents' instructions and settings, and git's hooks and
// config.
//
// Git must be free to rewrite such files, or a checkout would stop half-way. So
// the guard notes a file's state before a command's first change to it, and
// settles up afterwards. What came from the user's own history stays. Anything
// else is put back, and held until the user has seen it.
package guard

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/hame/hame/sandbox/internal/executor"
)

const (
	// settleEvery is how soon a change that a running command made is checked.
	settleEvery = 2 * time.Second
	// clockStep is how far a file's time may lag behind the clock.
	clockStep = 10 * time.Millisecond
	// pause is how long git may take between two steps of one change.
	pause = 150 * time.Millisecond
)

// Config says what to guard, and gives the guard its means.
type Config struct {
	// Roots are the folders that commands may change, the workspace first.
	Roots []string
	// Sealed paths never change.
	Sealed []string
	// Tracked are the agents' files that are in force here. Only git may write them.
	Tracked []string
	// Globs make what matches them Tracked, whenever it is made.
	Globs []string
	// Names make a file or folder an agent's, wherever it lies.
	Names []string
	// GitDirs, Configs and HookDirs belong to the Roots' own repositories.
	// HookDirs are those that core.hooksPath names.
	GitDirs, Configs, HookDirs []string
	// StateDir keeps the ledger, checkpoints and the held changes. It may be empty.
	StateDir string

	// Git runs git, confined, and returns its output.
	Git func(input string, args ...string) ([]byte, error)
	// Writable reports whether commands can change a path, in Roots or not.
	Writable func(path string) bool
	// Granted reports whether commands may reach a host without a question.
	Granted func(host string, port int) bool
	// Ask shows a diff, and asks whether it may be made. It may be nil.
	Ask func(ctx context.Context, paths []string, diff string) (bool, error)
	// Note tells the model of a refusal, and Notice the user of a change that was put back unasked.
	Note, Notice func(text string)
}

// Guard judges changes. It is safe for concurrent use.
type Guard struct {
	config Config

	mu      sync.Mutex
	running int
	began   time.Time // Of the latest command.
	journal map[string]*entry
	// unsaved are the entries that the call being judged has touched.
	unsaved    []*entry
	checkpoint checkpoint
	newDirs    []string
	windows    map[string]*window // By git folder.
	ledger     ledger
	held       []change
	refused    map[string]bool // The diffs to which the user said no.
	hookDirs   []string
	timer      *time.Timer
	closed     bool
}

// New returns a guard. It touches no file until a command does.
func New(c Config) *Guard {
	return &Guard{
		config:     c,
		journal:    map[string]*entry{},
		checkpoint: checkpoint{dir: checkpointDir(c.StateDir, c.Roots[0])},
		windows:    map[string]*window{},
		ledger:     ledger{dir: c.StateDir},
		refused:    map[string]bool{},
		hookDirs:   c.HookDirs,
	}
}

// State is what an executor must know to start a command.
type State struct {
	// Unsettled says that Tracked files must stay writable for now.
	Unsettled bool
	// HookDirs are Config.HookDirs, with those that the user has approved since.
	HookDirs []string
}

// Begin is called before each command, and End after it.
func (g *Guard) Begin() State {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.running++
	g.began = time.Now().Add(-clockStep)
	return State{Unsettled: len(g.journal) > 0, HookDirs: slices.Clone(g.hookDirs)}
}

// End settles every change so far. Review then asks about those that were put back.
func (g *Guard) End() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.running--
	// Another command may be half-way through replacing a file.
	for waited := time.Duration(0); g.running > 0 && g.touchedWithin(pause) && waited < settleEvery; waited += pause {
		g.mu.Unlock()
		time.Sleep(pause)
		g.mu.Lock()
	}
	g.settle(func(*entry) bool { return true })
	clear(g.windows)
}

// Settle checks what commands that are still running have changed. After the
// last call, the guard allows no more changes.
func (g *Guard) Settle(last bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.settle(func(*entry) bool { return true })
	g.closed = last
}

// settleSoon bounds the time for which a long command's change is in force.
func (g *Guard) settleSoon() {
	if g.timer != nil {
		return
	}
	g.timer = time.AfterFunc(settleEvery, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.timer = nil
		g.checkpoint.touch()
		g.settle(func(e *entry) bool { return e.overdue(g.running > 0) })
		if len(g.journal) > 0 && !g.closed {
			g.settleSoon()
		}
	})
}

func (g *Guard) touchedWithin(d time.Duration) bool {
	for _, e := range g.journal {
		if time.Since(e.touched) < d {
			return true
		}
	}
	return false
}

func (g *Guard) root(path string) string { return executor.Nearest(path, g.config.Roots) }
