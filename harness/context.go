package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/hame/hame"
	"github.com/hame/hame/compact"
	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/feature/instructions"
	"github.com/hame/hame/internal/feature/keepwarm"
	"github.com/hame/hame/internal/feature/memory"
	"github.com/hame/hame/internal/feature/pinned"
	"github.com/hame/hame/internal/feature/subagents"
	"github.com/hame/hame/internal/feature/todo"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
	"github.com/hame/hame/skills"
)

// addContext adds what the model is told beside the prompt.
func (s *Session) addContext(agent *hame.Agent) error {
	agent.Tools = append(agent.Tools, todo.Tool())
	agent.Middleware = append(agent.Middleware, instructions.Middleware(s.instructionsPlace, s.redact), todo.Middleware())
	remember := true
	if err := s.settings.Decode("memory", &remember); err != nil {
		return err
	}
	notes := memory.In(s.harness.dirs.Data, s.harness.dirs.Project(s.dirs.Workspace))
	if remember {
		agent.Tools = append(agent.Tools, notes.Tool())
		agent.Middleware = append(agent.Middleware, notes.Middleware())
	}
	agent.Middleware = append(agent.Middleware, s.loadSkills(), s.grantsMiddleware(), hame.Middleware{Name: "prompt", OnInput: s.expandInput, WrapModel: s.useCommandModel})
	return nil
}

func (s *Session) instructionsPlace(r *hame.Run) instructions.Place {
	place := s.placeOf(r)
	return instructions.Place{Dirs: place.host.Dirs(), Own: s.harness.dirs, Trusted: s.options.Trust, Unreadable: place.policy.Unreadable}
}

// mentioned reads the files that a message names after an @, through the gates.
// Their text is the project's and not the user's, so it goes into notes.
func (s *Session) mentioned(ctx context.Context, r *hame.Run, message string, except []string) error {
	const most = 20
	var names []string
	for _, name := range instructions.Mentions(message) {
		if len(names) < most && !slices.Contains(names, name) && s.readOf(name) != nil && !slices.Contains(except, name) {
			names = append(names, name)
		}
	}
	outputs := make([]hame.Output, len(names))
	for i, name := range names { // all first, since one may pause the run
		var err error
		outputs[i], err = r.CallTool(ctx, "read", s.readOf(name))
		if err != nil {
			return err
		}
	}
	for i, out := range outputs {
		parts := append([]llm.Part{llm.Text("The content of @" + names[i] + ":\n" + out.Text + "\n")}, out.Media...)
		var news session.Data = &session.Noted{Topic: "mention", Parts: parts}
		if out.Failed {
			news = &session.Noticed{Text: "@" + names[i] + " is not attached: " + text.Line(out.Text, 200)}
		}
		if err := r.Session().Log().Append(ctx, session.FromProject.Named(names[i]), news); err != nil {
			return err
		}
	}
	return nil
}

// readOf returns the arguments that read a mention. It returns nil for one that
// names no file, such as a person's name or a decorator.
func (s *Session) readOf(mention string) map[string]any {
	exists := func(name string) bool {
		path := filepath.Join(s.dirs.Start, name)
		if name[0] == '/' || name[0] == '~' {
			path = s.absolute(name)
		}
		_, err := os.Stat(path)
		return err == nil
	}
	if exists(mention) {
		return map[string]any{"path": mention}
	}
	if path, first, count := instructions.Lines(mention); first > 0 && exists(path) {
		return map[string]any{"path": path, "offset": first, "limit": count}
	}
	return nil
}

func (s *Session) addCompaction(agent *hame.Agent) error {
	config, err := s.compaction()
	agent.Middleware = append(agent.Middleware, compact.Middleware(config))
	return err
}

func (s *Session) contextSettings() (settings.Context, error) {
	set := settings.Context{Mask: true, KeepWarm: true}
	err := s.settings.Decode("context", &set)
	return set, err
}

// addKeepWarm comes after all that changes a request.
func (s *Session) addKeepWarm(agent *hame.Agent) error {
	set, err := s.contextSettings()
	if err != nil || !set.KeepWarm {
		return err
	}
	keeper := &keepwarm.Keeper{Attended: s.options.Attended, Awaits: subagents.Awaits}
	s.onClose(keeper.Close)
	agent.Middleware = append(agent.Middleware, keeper.Middleware())
	return nil
}

// pinJobs restates the running jobs, before a summary takes away the calls that started them.
func (s *Session) pinJobs(r *hame.Run) error {
	var lines string
	for _, job := range s.placeOf(r).shell.Jobs() {
		if job.Running {
			lines += fmt.Sprintf("\n- job %d: %s", job.ID, text.Line(job.Command, 200))
		}
	}
	var notes []pinned.Note
	if lines != "" {
		notes = []pinned.Note{{Name: "the list of jobs", Origin: session.FromTool.Named("bash"), Text: "These jobs are running at this point:" + lines}}
	}
	return pinned.Sync(r, "jobs", notes)
}

func (s *Session) compaction() (compact.Config, error) {
	set, err := s.contextSettings()
	config := compact.Config{
		NoMask: !set.Mask, KeepTools: []string{skills.ToolName},
		Host:    func(r *hame.Run) host.Host { return s.placeOf(r).host },
		Changed: s.changedPaths,
		Before: func(ctx context.Context, r *hame.Run, trigger string) error {
			if s.hooks != nil {
				if err := s.hooks.BeforeCompact(ctx, r, trigger); err != nil {
					return err
				}
			}
			return errors.Join(todo.Pin(r), s.pinJobs(r))
		},
	}
	if s.hooks != nil {
		config.After = s.hooks.AfterCompact
	}
	if name := cmp.Or(s.catalogue.names["summary"], s.catalogue.names["small"]); name != "" {
		config.Summariser = s.opener(name, false)
	}
	return config, err
}

// changedPaths has undo's record, which covers what commands changed too. It is
// kept for the main session alone.
func (s *Session) changedPaths(ctx context.Context, r *hame.Run) []string {
	changes, _ := s.changedFiles(ctx, r) // Without it, compaction lists the log's writes.
	delete(changes, ".")                 // This stands for a gap in the record.
	return slices.Sorted(maps.Keys(changes))
}

// Compact summarises the conversation now, between runs. The summary dwells on
// focus, which may be empty. After an error the conversation is as it was.
func (s *Session) Compact(ctx context.Context, focus string) error {
	config, err := s.compaction()
	if err != nil {
		return err
	}
	return compact.Now(ctx, s.Session, config, focus)
}

// Instructions lists the files of instructions that apply in the starting folder.
func (s *Session) Instructions() []string {
	loaded, waiting, _ := s.instructionsPlace(nil).Survey()
	return append(loaded, waiting...)
}

// MemoryDir is the folder of the project's notes. It exists once one is saved.
func (s *Session) MemoryDir() string {
	return memory.In(s.harness.dirs.Data, s.harness.dirs.Project(s.dirs.Workspace)).Dir
}

// Todo is an item of the model's to-do list.
type Todo struct {
	Content string `json:"content"`
	// Status is "pending", "in_progress" or "completed".
	Status string `json:"status"`
}

// Todos returns the model's to-do list.
func (s *Session) Todos() (all []Todo) {
	for _, item := range todo.Of(s.State()) {
		all = append(all, Todo(item))
	}
	return all
}
