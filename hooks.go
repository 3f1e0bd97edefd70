package hame

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hame/hame/session"
)

// maxJumps bounds middleware that keeps jumping without ever asking the model.
const maxJumps = 1000

// pass runs the hooks of one point, and logs where the loop goes.
func (s *Session) pass(ctx context.Context, point session.Point) error {
	if err := s.configure(ctx); err != nil {
		return err
	}
	return s.passConfigured(ctx, point)
}

func (s *Session) passConfigured(ctx context.Context, point session.Point) error {
	jump, by, err := s.hooks(ctx, point)
	if err != nil {
		return s.stopAt(ctx, point, jump, by, err)
	}
	return s.jump(ctx, point, jump, by)
}

// stopAt returns a hook's error. If that is a Stop which came with a jump, it
// first logs the jump, so that the run goes on from there when it is resumed.
func (s *Session) stopAt(ctx context.Context, point session.Point, jump session.Jump, by session.Origin, cause error) error {
	_, stopped := errors.AsType[*Stop](cause)
	if !stopped || jump == session.Continue || waitsForPerson(cause) {
		return cause
	}
	return errors.Join(cause, s.jump(ctx, point, jump, by))
}

// hooks stops at the first hook that jumps, and says whose it was.
func (s *Session) hooks(ctx context.Context, point session.Point) (session.Jump, session.Origin, error) {
	order := slices.All(s.layers)
	if point == session.AfterModel || point == session.AfterAgent {
		order = slices.Backward(s.layers)
	}
	for _, m := range order {
		hook := m.hook(point)
		if hook == nil {
			continue
		}
		run := s.runFor(m.Name, string(point))
		jump, err := hook(ctx, run)
		if err != nil || jump != session.Continue {
			return jump, run.origin, err
		}
	}
	return session.Continue, session.FromHarness, nil
}

func (m *Middleware) hook(point session.Point) Hook {
	switch point {
	case session.BeforeAgent:
		return m.BeforeAgent
	case session.BeforeModel:
		return m.BeforeModel
	case session.AfterModel:
		return m.AfterModel
	}
	return m.AfterAgent
}

// jump checks where a hook sends the loop, and logs it.
func (s *Session) jump(ctx context.Context, point session.Point, jump session.Jump, by session.Origin) error {
	switch jump {
	case session.Continue, session.ToEnd:
	case session.ToModel:
		if err := s.skip(ctx, "Not run: the harness asked for another reply first."); err != nil {
			return err
		}
	case session.ToTools:
		turn := s.State().Turn
		if point != session.AfterModel && (turn == nil || len(turn.Calls) == 0) {
			return fmt.Errorf("%s jumped to the tools with no call to run: add one with Run.Reply", by)
		}
	default:
		return fmt.Errorf("%s jumped to %q, which is no place in the loop", by, jump)
	}
	s.jumps++
	if s.jumps > maxJumps {
		s.jumps = 0
		return limit(session.CauseLoop, fmt.Sprintf("%s is going in circles without asking the model", by))
	}
	return s.log.Append(ctx, by, &session.Passed{Point: point, Jump: jump})
}
