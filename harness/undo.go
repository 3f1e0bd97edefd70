package harness

import (
	"context"
	"strings"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/feature/undo"
	"github.com/hame/hame/policy"
)

// addUndo comes after the workplace, whose sandbox records the commands.
func (s *Session) addUndo(agent *hame.Agent) error {
	set := settings.Undo{Ask: true}
	if err := s.settings.Decode("undo", &set); err != nil {
		return err
	}
	config := undo.Config{
		Data:          s.harness.dirs.Data,
		Workspace:     s.dirs.Workspace,
		Added:         s.place.added,
		Scratch:       s.scratchFolders,
		MaxBytes:      max(set.MaxMB, 0) << 20,
		Watchers:      s.watchers,
		UnwatchedJobs: s.hasUnwatchedJobs,
	}
	if set.Ask && s.Mode() != policy.Full {
		config.Ask = s.askAboutLoss
	}
	s.undo = undo.NewTracker(config)
	s.onClose(s.undo.Close)
	agent.Middleware = append(agent.Middleware, s.undo.Middleware())
	agent.Gates = append(agent.Gates, s.undo)
	return nil
}

// scratchFolders are the private /tmp, and subagents' worktrees, whose work ends on a branch.
func (s *Session) scratchFolders() (dirs []string) {
	for _, place := range s.places() {
		dirs = append(dirs, place.host.Dirs().Temp)
		if place != s.place {
			dirs = append(dirs, place.host.Dirs().Workspace)
		}
	}
	return dirs
}

func (s *Session) watchers() (all []undo.Watcher) {
	for _, place := range s.places() {
		if place.sandbox != nil {
			all = append(all, place.sandbox)
		}
	}
	return all
}

func (s *Session) hasUnwatchedJobs() bool {
	for _, place := range s.places() {
		for _, job := range place.shell.Jobs() {
			if job.Running && (job.Outside || place.sandbox == nil || !place.sandbox.Records()) {
				return true
			}
		}
	}
	return false
}

func (s *Session) askAboutLoss(ctx context.Context, path, reason string) (bool, error) {
	question := s.sandboxQuestion("undo", "path", strings.TrimPrefix(path, s.dirs.Workspace+"/"))
	question.Reason = reason
	answer, err := s.Ask(ctx, question)
	return answer.Allow, err
}

// Checkpoint records what background jobs have changed so far, so that a rewind knows of it.
func (s *Session) Checkpoint(ctx context.Context) error { return s.undo.Checkpoint(ctx) }
