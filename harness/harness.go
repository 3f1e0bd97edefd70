// Package harness builds the agent of the hame command: it reads the user's and
// the project's settings, picks a model, and puts the tools, the sandbox, the
// rules and all other features around it.
//
//	func main() {
//		sandbox.Main()
//		result, err := harness.Run(ctx, "Make the tests pass.", harness.Options{})
//	}
package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/hame/hame"
	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/feature/otlp"
	"github.com/hame/hame/internal/files/worktree"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// Config is what all the sessions of a Harness share. Its zero value gives what
// the hame command uses.
type Config struct {
	// Getenv reads keys and hame's own variables; the default is os.Getenv. The
	// "env" of the user's settings lies over it.
	// The keys that hame can read through it are masked like those of the environment.
	Getenv func(string) string
	// Store keeps the sessions; the default is the user's file store.
	Store session.Store
	// Model serves the sessions that name none, in place of the usual choice.
	Model llm.Model

	// Tools, Gates and Middleware are added to the built-in ones.
	Tools      []hame.Tool
	Gates      []hame.Gate
	Middleware []hame.Middleware

	// Executable is a hame binary for the sandbox, if this program does not call
	// sandbox.Main.
	Executable string

	// Notice is told what a person should know about the set-up, and Progress how
	// far a model's download has come.
	Notice   func(message string)
	Progress func(file string, done, total int64)
}

// Harness opens sessions. It is safe for concurrent use.
type Harness struct {
	config    Config
	variables *variables
	dirs      settings.Dirs
	models    *openModels
	traces    *otlp.Exporter // nil unless the environment names a collector
	flush     *sync.Once
	pruning   *sync.Once
}

// New returns a harness. It reads and starts nothing yet.
func New(config Config) (*Harness, error) {
	given := config.Getenv
	if given == nil {
		config.Getenv = os.Getenv
	}
	variables := &variables{getenv: config.Getenv}
	config.Getenv = variables.get
	if config.Notice == nil {
		config.Notice = func(string) {}
	}
	dirs, err := settings.FindDirs(config.Getenv)
	if err != nil {
		return nil, err
	}
	if config.Store == nil {
		config.Store = session.NewFiles(dirs.Sessions())
	}
	traces, err := otlp.FromEnv(config.Getenv, config.Notice)
	if err != nil {
		config.Notice(err.Error())
	}
	// Claude Code's variables for traces are not meant for hame's, so they count only from here on.
	variables.getenv = dirs.WithOwnEnv(given)
	return &Harness{config: config, variables: variables, dirs: dirs, models: &openModels{}, traces: traces, flush: &sync.Once{}, pruning: &sync.Once{}}, nil
}

// Run answers one prompt in a new stored session, as hame run does. The error is
// nil only if the run is done.
func Run(ctx context.Context, prompt string, opts Options) (*hame.Result, error) {
	h, err := New(Config{})
	if err != nil {
		return nil, err
	}
	defer h.Close()
	s, err := h.Open(ctx, "", opts)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	return s.Run(ctx, hame.Input{Text: prompt})
}

// Store returns the store of the sessions.
func (h *Harness) Store() session.Store { return h.config.Store }

// DataDir returns hame's data folder, which holds snapshots and memory.
func (h *Harness) DataDir() string { return h.dirs.Data }

// Worktrees returns the folder that holds sessions' copies of projects.
func (h *Harness) Worktrees() worktree.Store { return h.dirs.Worktrees() }

// Close sends the last traces, and stops any local model. Close the sessions first.
func (h *Harness) Close() error {
	if h.traces != nil {
		h.flush.Do(h.traces.Close)
	}
	return h.models.close()
}

// Latest returns the latest session that started in dir; "" is the current
// folder. It fails with session.ErrNotFound if there is none.
func (h *Harness) Latest(ctx context.Context, dir string) (string, error) {
	place, err := host.FindDirs(dir)
	if err != nil {
		return "", err
	}
	all, err := session.List(ctx, h.Store())
	if err != nil {
		return "", err
	}
	for _, s := range all {
		if (s.Dir == place.Start || s.InProject().Dir == place.Start) && s.Parent == "" {
			return s.ID, nil
		}
	}
	return "", fmt.Errorf("%w in %s", session.ErrNotFound, place.Start)
}

// Answer answers a pending question of a session that is not open.
func (h *Harness) Answer(ctx context.Context, id, question string, answer session.Answer) error {
	log, err := session.Open(ctx, h.Store(), id)
	if err != nil {
		return err
	}
	_, err = h.answer(ctx, log, question, answer)
	return errors.Join(err, log.Close())
}

// ErrRuleNotSaved says that an answer of "always" could not be saved, and holds only
// until the session is closed.
var ErrRuleNotSaved = errors.New("the call is approved, but its rule was not saved")

// answer records an answer and, for "always", saves and returns the rules.
func (h *Harness) answer(ctx context.Context, log *session.Log, id string, answer session.Answer) ([]string, error) {
	q, err := log.Answer(ctx, id, answer)
	if err != nil || !answer.Allow || !answer.Always || len(q.Save) == 0 {
		return nil, err
	}
	files := settings.Settings{Dirs: h.dirs, Workspace: log.State().Place().Workspace}
	if _, err := files.Allow(q.Save...); err != nil {
		return q.Save, fmt.Errorf("%w: %w", ErrRuleNotSaved, err)
	}
	return q.Save, nil
}

// settingsFor reads the settings that apply to a session with these options.
func (h *Harness) settingsFor(opts Options) (*settings.Settings, host.Dirs, error) {
	place, err := host.FindDirs(opts.Dir)
	if err != nil {
		return nil, place, err
	}
	files, err := settings.Load(h.dirs, place, opts.Trust)
	return files, place, err
}
