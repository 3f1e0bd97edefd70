package hame

import (
	"context"
	"errors"
	"fmt"
	"reflect"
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
		return err
	}
	return s.jump(ctx, point, jump, by)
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

func (s *Session) jump(ctx context.Context, point session.Point, jump session.Jump, by session.Origin) error {
	switch jump {
	case session.Continue, session.ToEnd:
	case session.ToModel:
		if err := s.skip(ctx, "Not run: the harness asked for another reply first."); err != nil {
			return err
		}
	case session.ToTools:
		if turn := s.State().Turn; point != session.AfterModel && (turn == nil || len(turn.Calls) == 0) {
			return fmt.Errorf("%s jumped to the tools with no call to run: add one with Run.Reply", by)
		}
	default:
		return fmt.Errorf("%s jumped to %q, which is no place in the loop", by, jump)
	}
	if s.jumps++; s.jumps > maxJumps {
		s.jumps = 0
		return &Stop{session.Limit, fmt.Sprintf("%s is going in circles without asking the model", by)}
	}
	return s.log.Append(ctx, by, &session.Passed{Point: point, Jump: jump})
}

// admit moves the first waiting message into the conversation.
func (s *Session) admit(ctx context.Context) error {
	if err := s.configure(ctx); err != nil {
		return err
	}
	state := s.State()
	waiting := state.Queue[slices.IndexFunc(state.Queue, func(w session.Waiting) bool { return !w.FollowUp })]
	admitted, parts := &session.Admitted{Seq: waiting.Seq}, waiting.Parts
	for _, m := range s.layers {
		if m.OnInput == nil {
			continue
		}
		run := s.runFor(m.Name, fmt.Sprint("on_input ", waiting.Seq))
		changed, err := m.OnInput(ctx, run, slices.Clone(parts))
		if err != nil {
			return s.dropInput(ctx, run, admitted, err)
		}
		parts = changed
	}
	if !reflect.DeepEqual(parts, waiting.Parts) {
		if admitted.Parts = repair("", parts); admitted.Parts == nil {
			admitted.Dropped = "middleware left nothing of it"
		}
	}
	return s.log.Append(ctx, session.FromHarness, admitted)
}

// dropInput ends the run if the message was its prompt, and else goes on.
func (s *Session) dropInput(ctx context.Context, by *Run, admitted *session.Admitted, cause error) error {
	if ctx.Err() != nil || errors.Is(cause, errWaiting) {
		return cause
	}
	admitted.Dropped = cause.Error()
	if err := s.log.Append(ctx, by.origin, admitted); err != nil {
		return err
	}
	if s.State().Run.Phase == session.Beginning {
		return cause
	}
	return by.Notice("Your message was not passed on: " + cause.Error())
}
