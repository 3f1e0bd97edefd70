package hame

import (
	"context"
	"slices"

	"github.com/hame/hame/session"
)

// skip ends the open calls without running them. A workflow's steps stay open,
// since the workflow goes on from them.
func (s *Session) skip(ctx context.Context, why string) error {
	return s.skipUnless(ctx, why, func(c session.CallState) bool { return c.Step != "" })
}

// skipForNewPrompt ends the open calls, but for those that the user has answered for.
func (s *Session) skipForNewPrompt(ctx context.Context) error {
	return s.skipUnless(ctx, "Not run: the user sent a new message first.", func(c session.CallState) bool {
		return len(c.Questions) > 0 && !c.Waits() && !c.Running
	})
}

func (s *Session) skipUnless(ctx context.Context, why string, keep func(session.CallState) bool) error {
	state := s.State()
	calls := state.Side
	if state.Turn != nil {
		calls = slices.Concat(calls, state.Turn.Calls)
	}
	for _, c := range calls {
		var err error
		switch {
		case c.Result != nil || keep(c):
		case c.Running:
			err = s.endCall(ctx, c.ID, session.CallUnknown, unknownOutcome)
		default:
			err = s.endCall(ctx, c.ID, session.CallSkipped, why)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
