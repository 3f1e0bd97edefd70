package service

import (
	"context"
	"fmt"
	"strings"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/feature/undo"
	"github.com/hame/hame/internal/model/schema"
	"github.com/hame/hame/session"
)

// This file says what commands do to a session, wherever it runs. Whether the
// session then has work is for session.Next to say.

// Check returns ErrUnusable for a message that no session could take.
func (m Message) Check() error {
	if strings.TrimSpace(m.Text) == "" && len(m.Attachments) == 0 {
		return fmt.Errorf("%w: the message is empty", ErrUnusable)
	}
	if m.Schema != nil {
		if _, err := schema.Compile(m.Schema); err != nil {
			return fmt.Errorf("%w: the schema is not valid: %w", ErrUnusable, err)
		}
	}
	return nil
}

// Check returns ErrUnusable for a first message that no new session could take.
func (c Create) Check() error {
	switch {
	case c.Message == nil:
		return nil
	case c.Message.Accept != nil:
		return fmt.Errorf("%w: a new session has no plan to accept", ErrUnusable)
	}
	return c.Message.Check()
}

// Check returns ErrChanged unless plan is the one that the rewind names, if it names one.
func (r Rewind) Check(plan *undo.Plan) error {
	if r.Plan != "" && r.Plan != plan.ID && !plan.Resumes() {
		return fmt.Errorf("%w: the rewind would now do something else; look at its new plan", ErrChanged)
	}
	return nil
}

// Enqueue queues the message if it belongs behind a run that works or waits for
// an answer. If it reports neither that nor an error, the message is to start a run.
func (m Message) Enqueue(ctx context.Context, s *hame.Session, working bool, key Key) (queued bool, err error) {
	state := s.State()
	underWay := working || state.Run.Status == session.Paused && len(state.Pending()) > 0
	switch {
	case underWay && m.As == Steer && m.Schema != nil:
		return false, fmt.Errorf("%w: only a message that starts a run can have a schema", ErrUnusable)
	case underWay && m.As == Steer:
		return true, s.Steer(ctx, m.Input(key))
	case underWay && m.As == FollowUp:
		return true, s.FollowUp(ctx, m.Input(key))
	case working:
		return false, hame.ErrRunning
	}
	return false, nil
}

// Cancellable reports whether Cancel has anything to stop.
func Cancellable(state *session.State) bool {
	return state.Run.Status == session.Paused || session.Next(state) != session.Rest
}
