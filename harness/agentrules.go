package harness

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hame/hame"
	"github.com/hame/hame/host"
	"github.com/hame/hame/policy"
	"github.com/hame/hame/session"
)

// checkAgentRules holds an agent to the rules in its lists of tools, such as Bash(git *).
func (s *Session) checkAgentRules(ctx context.Context, c *hame.Call) session.Decision {
	if c.Run == nil || s.team == nil {
		return session.Decision{}
	}
	for _, a := range s.team.Binding(c.Run) {
		deny := func(rule, format string) session.Decision {
			return session.Decision{Verdict: session.Deny, Basis: session.ByGate, Rule: rule, Source: cmp.Or(a.Path, "built in"), Reason: fmt.Sprintf(format, a.Name, rule)}
		}
		for _, rule := range a.Denied {
			if s.ruleCovers(ctx, rule, c) {
				return deny(rule, "the agent %s may not use %s")
			}
		}
		if only := a.Only[c.Tool.Name]; only != nil && !s.staysWithin(ctx, only, c) {
			return deny(strings.Join(only, ", "), "the agent %s may use only %s")
		}
	}
	return session.Decision{}
}

// staysWithin reports whether rules cover all that a call touches. Beside the commands that
// they name, a script may have those that plainly only read, as in "git log | head".
func (s *Session) staysWithin(ctx context.Context, rules []string, c *hame.Call) bool {
	for _, a := range c.Access {
		part := *c
		part.Access = []session.Access{a}
		covered := a.Kind == session.Internal
		if a.Kind == session.Exec {
			covered = s.judgeAlone(ctx, &part, policy.Ask, session.Allow, rules...) == session.Allow
		} else if !covered {
			covered = slices.ContainsFunc(rules, func(rule string) bool {
				return s.judgeAlone(ctx, &part, policy.Full, session.Deny, rule) == session.Deny
			})
		}
		if !covered {
			return false
		}
	}
	return true
}

// ruleCovers reports whether a rule would deny the call. A rule that cannot be parsed
// covers every call, so that a mistake does not turn a guard off.
func (s *Session) ruleCovers(ctx context.Context, rule string, c *hame.Call) bool {
	verdict := s.judgeAlone(ctx, c, policy.Full, session.Deny, rule)
	return verdict == session.Deny || verdict == ""
}

// judgeAlone judges a call by these rules and no others. The verdict is empty if one cannot be parsed.
func (s *Session) judgeAlone(ctx context.Context, c *hame.Call, mode policy.Mode, verdict session.Verdict, rules ...string) session.Verdict {
	dirs := s.placeOf(c.Run).host.Dirs()
	local, err := host.NewLocal(dirs.Start)
	if err != nil {
		return ""
	}
	judge, err := policy.New(policy.Config{Host: local, Mode: mode, Tools: []string{c.Tool.Name}})
	if err != nil {
		return ""
	}
	for _, rule := range rules {
		if judge.Add(policy.Rule{Verdict: verdict, Text: rule, Base: dirs.Workspace}) != nil {
			return ""
		}
	}
	return cmp.Or(judge.Check(ctx, c).Verdict, session.Allow)
}
