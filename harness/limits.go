package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/feature/opencode"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/policy"
	"github.com/hame/hame/sandbox"
	"github.com/hame/hame/session"
)

// addLimits holds the session to the guards of other agents that no permission rule can express.
func (s *Session) addLimits(agent *hame.Agent) error {
	limits := &s.setup.Limits
	if limits.NoFull != "" && s.options.Mode == string(policy.Full) {
		return fmt.Errorf("full mode is forbidden by %s; use another mode", limits.NoFull)
	}
	if limits.OnlyManagedRules != "" && s.options.Allow != nil {
		return fmt.Errorf("--allow cannot count, as %s is set", limits.OnlyManagedRules)
	}
	checkModel := func(_ context.Context, model llm.Info) error {
		if why := limits.RefuseModel(model.ID); why != "" {
			return errors.New("the model " + why + "; choose another with --model")
		}
		return nil
	}
	agent.Middleware = append(agent.Middleware, hame.Middleware{Name: "limits", BeforeRequest: checkModel})
	agent.Gates = append(agent.Gates, hame.GateFunc(s.checkOpenCode), hame.GateFunc(s.checkSkills), hame.GateFunc(s.checkAgentRules))
	return checkModel(context.Background(), s.Model().Info())
}

// withinLimits overrules a decision that the sandbox's settings forbid.
func (s *Session) withinLimits(c *hame.Call, d session.Decision) session.Decision {
	if why := s.setup.Limits.RefuseCall(c, d.Outside && s.Mode() != policy.Full); why != "" && d.Verdict != session.Deny {
		return session.Decision{Verdict: session.Deny, Basis: session.ByGate, Reason: why, Rule: "sandbox", Source: "Claude Code's settings"}
	}
	if s.setup.Limits.OnlyManagedRules != "" {
		d.Save = nil
	}
	return d
}

func (s *Session) checkOpenCode(_ context.Context, c *hame.Call) (d session.Decision) {
	all := slices.Clip(s.setup.OpenCode)
	if len(s.setup.AgentRules) > 0 && c.Run != nil {
		for _, a := range s.team.Binding(c.Run) {
			all = append(all, s.setup.AgentRules[a.Name])
		}
	}
	if len(all) == 0 {
		return d
	}
	d = opencode.Check(all, c, s.placeOf(c.Run).host.Dirs().Workspace)
	if d.Verdict == session.Ask && s.Mode() == policy.Full {
		return session.Decision{}
	}
	return d
}

// mayAllow reports whether an allow rule from that source counts.
func (in *inputs) mayAllow(source string) bool {
	return in.setup.Limits.OnlyManagedRules == "" || settings.Within(source, in.harness.dirs.Managed)
}

// askAboutProtected asks about a command's change, unless the settings forbid it outright.
func (s *Session) askAboutProtected(ctx context.Context, c sandbox.Change) (bool, error) {
	if slices.ContainsFunc(c.Paths, s.setup.Limits.RefuseWrite) {
		return false, nil
	}
	return s.askAboutChange(ctx, c)
}
