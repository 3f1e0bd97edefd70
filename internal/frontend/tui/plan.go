package tui

import (
	"strings"

	"github.com/hame/hame/internal/service"
	"github.com/hame/hame/policy"
)

// offerPlan asks whether to carry out the answer, and reports whether it was a plan.
func (m *model) offerPlan(answer string) bool {
	plan := service.PlanOf(m.session.State())
	if plan == 0 || m.session.Mode() != policy.Plan || !isPlan(answer) {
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
