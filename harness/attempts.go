package harness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/hame/hame"
	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/feature/attempts"
	"github.com/hame/hame/internal/feature/subagents"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/policy"
	"github.com/hame/hame/session"
)

// CheckAttempts refuses attempts that could not be told apart, or would lack the conversation.
func (o Options) CheckAttempts(state *session.State) error {
	// On a fleet the run starts before a worker stores the options, so its start does not count.
	begun := state.Run.Seq > 0 && (state.Steps > 0 || state.Attempts() != nil)
	switch stored := StoredOptions(state); {
	case o.Attempts == 0 && (o.Compare || o.AttemptModels != nil):
		return errors.New("--compare and a list of models need --attempts")
	case o.Attempts == 0:
		return nil
	case o.Attempts < 0 || o.Attempts > attempts.Most || len(o.AttemptModels) > o.Attempts:
		return fmt.Errorf("--attempts takes 1 to %d, and at least as many as there are models", attempts.Most)
	case begun && stored.Attempts != o.Attempts:
		return errors.New("attempts are for a session's first task, and their number is then fixed; start a new session")
	case o.Verify == "" && !o.Compare:
		return errors.New("--attempts needs --verify COMMAND to tell which one passes, or --compare for you to choose")
	case o.Mode == string(policy.Plan) && !o.Compare:
		return errors.New("in plan mode no attempt changes a file; add --compare to read their plans")
	}
	return nil
}

func (s *Session) addAttempts(ctx context.Context, agent *hame.Agent) error {
	o := s.options
	if o.Attempts == 0 {
		return nil
	}
	named := []llm.Model{agent.Model}
	for _, name := range o.AttemptModels[min(len(o.AttemptModels), 1):] {
		model, err := s.openModel(ctx, s.catalogue.qualify(name), true)
		if err != nil {
			return err
		}
		named = append(named, model)
	}
	config := attempts.Config{Compare: o.Compare, Discard: o.DiscardAttempts, Verify: o.Verify, Main: agent, Worktrees: s.harness.Worktrees(), Prepare: s.prepareAttempt}
	for i := range o.Attempts {
		config.Models = append(config.Models, named[i%len(named)])
	}
	config.OpenWorktree = func(ctx context.Context, c *hame.Call) (*subagents.Worktree, error) {
		return s.openCopy(ctx, c, true)
	}
	agent.Middleware = append(agent.Middleware, attempts.Middleware(config))
	return nil
}

// prepareAttempt stores the options with which an attempt can be opened as a session of its
// own, as when the user has it resolve a conflict.
func (s *Session) prepareAttempt(ctx context.Context, attempt *hame.Session) error {
	s.mu.Lock()
	own := s.chosen
	s.mu.Unlock()
	own.Attempts = 0
	own.AttemptModels = nil
	own.Compare = false
	own.Worktree = false
	own.Model = "" // Its log names the one that it used.
	value, err := json.Marshal(own)
	if err != nil {
		return err
	}
	return attempt.Log().Append(ctx, session.FromHarness, &session.Stored{Name: optionsName, Value: value, Lasting: true})
}

// standsForUser reports whether a run does the user's own task: the session's, or an attempt's.
func (s *Session) standsForUser(r *hame.Run) bool {
	parent := r.Session().Parent()
	return parent == nil || parent.Parent() == nil && s.placeOf(r).attempt
}

// verifyOn returns where a run's check runs, or nil if it is not held to one.
func (s *Session) verifyOn(r *hame.Run) host.Host {
	if !s.standsForUser(r) || attempts.Compared(r.State()) {
		return nil
	}
	place := s.placeOf(r)
	return preparedHost{place.host, place.shell.Prepare}
}
