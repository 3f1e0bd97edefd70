package service

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hame/hame"
	"github.com/hame/hame/harness"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// Sessions reads, forks and watches the stored sessions that lie in the roots.
type Sessions struct {
	Store session.Store
	Roots Roots
}

// maxDepth bounds the walk from a subagent to the session that began it.
const maxDepth = 16

// Check fails with session.ErrNotFound unless the session is stored and in the
// roots. A subagent, which may work in a worktree elsewhere, goes by its parent.
func (s Sessions) Check(ctx context.Context, id string) error {
	at := id
	for depth := 0; session.CheckID(at) == nil && depth < maxDepth; depth++ {
		place, err := s.place(ctx, at)
		if err != nil && !errors.Is(err, session.ErrNotFound) {
			return err
		}
		if s.Roots.Holds(place.InProject().Workspace) {
			return nil
		}
		at = place.Parent
	}
	return fmt.Errorf("%w: %.200q", session.ErrNotFound, id)
}

func (s Sessions) place(ctx context.Context, id string) (session.Place, error) {
	for e, err := range s.Store.Read(ctx, id, 0) {
		if created, ok := e.Data.(*session.Created); ok {
			return created.Place, nil
		}
		return session.Place{}, err
	}
	return session.Place{}, nil
}

// List returns the sessions that are not subagents, the latest first.
func (s Sessions) List(ctx context.Context) ([]session.Summary, error) {
	all, err := session.List(ctx, s.Store)
	outside := func(one session.Summary) bool { return one.Parent != "" || !s.Roots.Holds(one.InProject().Workspace) }
	return append([]session.Summary{}, slices.DeleteFunc(all, outside)...), err
}

// Standing is how a session stands.
type Standing struct {
	*hame.Result
	session.Place
	Model string `json:"model,omitempty"`
	Mode  string `json:"mode,omitempty"`
	// Verify is the session's own check.
	Verify string `json:"verify,omitempty"`
	// Attempt is its number among its parent's attempts, and Alone says that it now takes commands.
	Attempt int  `json:"attempt,omitempty"`
	Alone   bool `json:"alone,omitempty"`
	// Plan names the plan that a message may accept, or is 0.
	Plan int64 `json:"plan,omitempty"`
	// Seq is that of the last event. Queued counts the messages of Queue.
	Seq    int64     `json:"seq"`
	Queued int       `json:"queued"`
	Queue  []Waiting `json:"queue"`
}

// Waiting is a message that no model has seen yet.
type Waiting struct {
	// Seq names the message to Withdraw.
	Seq  int64  `json:"seq"`
	As   Kind   `json:"as"`
	Text string `json:"text"`
}

func queueOf(state *session.State) []Waiting {
	queue := []Waiting{}
	for _, w := range state.Queue {
		kind := Steer
		if w.FollowUp {
			kind = FollowUp
		} else if w.Seq == state.Run.Prompt {
			kind = Prompt
		}
		queue = append(queue, Waiting{Seq: w.Seq, As: kind, Text: text.Head(llm.JoinText(w.Parts), maxPreview)})
	}
	return queue
}

// maxPreview bounds the text of a Waiting.
const maxPreview = 2000

// Get returns how a session stands.
func (s Sessions) Get(ctx context.Context, id string) (*Standing, error) {
	if err := s.Check(ctx, id); err != nil {
		return nil, err
	}
	state, err := session.Load(ctx, s.Store, id)
	if err != nil {
		return nil, err
	}
	standing := &Standing{Result: hame.ResultOf(id, state), Place: state.Place(), Seq: state.Seq, Queued: len(state.Queue), Queue: queueOf(state)}
	standing.Mode = string(harness.StoredMode(state))
	standing.Verify = harness.StoredOptions(state).Verify
	parent, number := s.attemptOf(ctx, id, state)
	standing.Attempt = number
	standing.Alone = number > 0 && !Cancellable(parent)
	standing.Plan = PlanOf(state)
	if state.Model.Info.ID != "" {
		standing.Model = state.Model.Info.Name()
	}
	return standing, nil
}

var errForkOfSubagent = fmt.Errorf("%w: a subagent cannot be forked", ErrUnusable)

// Fork makes a session that goes on from just before a step, or with 0 from the
// end, and returns its id. An empty name makes one up.
func (s Sessions) Fork(ctx context.Context, id string, step int, name string, key Key) (string, error) {
	if err := s.Check(ctx, id); err != nil {
		return "", err
	}
	if place, err := s.place(ctx, id); err != nil || place.Parent != "" {
		return "", errors.Join(errForkOfSubagent, err)
	}
	to, err := key.SessionID(name)
	if err != nil {
		return "", err
	}
	if made, err := s.Made(ctx, to, key); made || err != nil {
		return to, err
	}
	seq, err := session.BeforeStep(ctx, s.Store, id, step)
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrUnusable, err)
	}
	if err := session.Fork(ctx, s.Store, id, seq, to); err != nil || key == "" {
		return to, err
	}
	log, err := session.Open(ctx, s.Store, to)
	if err != nil {
		return "", err
	}
	return to, errors.Join(log.Append(ctx, session.FromUser, key.Receipt(nil)), log.Close())
}

// Made reports whether the command with that key has made the session already.
// It fails with session.ErrExists if anything else has.
func (s Sessions) Made(ctx context.Context, id string, key Key) (bool, error) {
	place, err := s.place(ctx, id)
	if errors.Is(err, session.ErrNotFound) || err == nil && place == (session.Place{}) {
		return false, nil
	}
	if err == nil && s.Roots.Holds(place.InProject().Workspace) {
		var receipt *session.Receipt
		receipt, err = key.FindStored(ctx, s.Store, id)
		if receipt != nil {
			return true, nil
		}
	}
	if err != nil {
		return false, err
	}
	return false, errTaken(id)
}
