package tui

import (
	"github.com/hame/hame/internal/service"
	"github.com/hame/hame/policy"
)

// offerPlan asks whether to carry out the last answer, and reports whether it was a plan.
func (m *model) offerPlan() bool {
	plan := service.PlanOf(m.session.State())
	if plan == 0 || m.session.Mode() != policy.Plan {
		return false
	}
	accept := func(mode policy.Mode) func() {
		return func() {
			m.check(m.session.AcceptPlan(m.ctx, "The plan is accepted. Carry it out.", service.Acceptance{Plan: plan, Mode: mode}))
		}
	}
	m.notify("hame has a plan")
	m.confirmOrSend(&dialog{title: "Carry out this plan?", choices: []choice{
		{"y", "Yes", "in auto mode: free in the workspace", accept(policy.Auto)},
		{"a", "Yes, but ask", "before each change", accept(policy.Ask)},
		{"n", "No", "keep planning", nil},
	}})
	return true
}
