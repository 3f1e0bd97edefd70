package service

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hame/hame/harness"
	"github.com/hame/hame/policy"
	"github.com/hame/hame/session"
)

// Acceptance makes a message a person's consent to a plan.
type Acceptance struct {
	// Plan is what PlanOf gave when the plan was shown.
	Plan int64 `json:"plan"`
	// Mode is the one in which to carry it out: ask or auto.
	Mode policy.Mode `json:"mode"`
}

// PlanOf returns the Seq of the plan that a run in plan mode ended with. It is 0 if that
// answer was no plan, or the session has gone on since.
func PlanOf(state *session.State) int64 {
	if state.Run.Status != session.Done || len(state.Queue) > 0 || harness.StoredMode(state) != policy.Plan {
		return 0
	}
	for _, item := range slices.Backward(state.Items) {
		if item.Source != session.SourceReply {
			continue
		}
		if isPlan(item.Message.Text()) {
			return item.Seq
		}
		break
	}
	return 0
}

// isPlan looks for either part of the form that plan mode asks the model for: the
// heading "Plan", or numbered steps.
func isPlan(answer string) bool {
	for line := range strings.Lines(strings.ToLower(answer)) {
		bare := strings.Trim(line, "#*_ \t\r\n")
		heading, _, _ := strings.Cut(bare, ":")
		titled := strings.HasPrefix(line, "#") && strings.Contains(" "+heading+" ", " plan ")
		named := strings.HasSuffix(" "+strings.TrimRight(heading, "*_"), " plan")
		if titled || named || strings.HasPrefix(bare, "1. ") || strings.HasPrefix(bare, "1) ") {
			return true
		}
	}
	return false
}

// AcceptPlan leaves plan mode and sends text, or does neither and fails with ErrChanged.
func (a *Attached) AcceptPlan(ctx context.Context, text string, accept Acceptance) error {
	return a.commands.Send(ctx, a.ID(), Message{Text: text, Accept: &accept}, "")
}

// accept leaves plan mode, if the plan is still the one that was shown.
func (s *slot) accept(ctx context.Context, a Acceptance) error {
	if a.Mode != policy.Ask && a.Mode != policy.Auto {
		return fmt.Errorf("%w: a plan is carried out in ask or auto mode", ErrUnusable)
	}
	state := s.open.State()
	if plan := PlanOf(state); plan == 0 || plan != a.Plan || s.running() {
		return fmt.Errorf("%w: that is no longer the latest plan; read the session's end, and decide again", ErrChanged)
	}
	if !s.attached {
		wanted := Create{Dir: state.Place().InProject().Dir, Narrowing: Narrowing{Mode: string(a.Mode)}}
		if _, err := s.service.config.ForNew(s.service.harness, wanted); err != nil {
			return err
		}
	}
	if err := s.reserve(); err != nil {
		return err
	}
	return s.open.SetMode(ctx, a.Mode)
}
