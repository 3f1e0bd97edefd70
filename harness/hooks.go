package harness

import (
	"cmp"
	"context"
	"slices"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/feature/hooks"
	"github.com/hame/hame/internal/feature/subagents"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/policy"
	"github.com/hame/hame/session"
	"github.com/hame/hame/tools"
)

// addHooks must come before any middleware that changes the user's message, so that
// hooks see it as typed.
func (s *Session) addHooks(agent *hame.Agent) error {
	if s.setup.Hooks == nil {
		return nil
	}
	s.hooks = &hooks.Hooks{
		List: s.setup.Hooks, Workspace: s.dirs.Workspace, Covers: s.ruleCovers, Transcript: s.transcript, Redact: s.redact,
		Env: s.settings.Env, Model: s.hookModel, InForce: s.hookInForce,
		Dir:      func(r *hame.Run) string { return s.placeOf(r).host.Dirs().Start },
		Protects: func(r *hame.Run, a session.Access) bool { return s.placeOf(r).policy.Protects(a) },
		Follow:   func(c *hame.Call) func() (string, error) { return tools.Follow(s.placeOf(c.Run).host, c) },
		Mode: func() string {
			return map[policy.Mode]string{policy.Plan: "plan", policy.Ask: "default", policy.Auto: "acceptEdits", policy.Full: "bypassPermissions"}[s.Mode()]
		},
	}
	s.onClose(s.hooks.Close)
	agent.Middleware = append(agent.Middleware, s.hooks.Middleware())
	return nil
}

// hookModel opens the model that a prompt hook names, else the small one, else the run's.
func (s *Session) hookModel(ctx context.Context, r *hame.Run, name string) (llm.Model, error) {
	name = cmp.Or(name, s.catalogue.names["small"])
	if name != "" {
		if model, err := s.agentModel(ctx, name); model != nil || err != nil {
			return model, err
		}
	}
	return r.Setup().Model, nil
}

// hookInForce reports whether a hook's skill has been used, or its agent binds the run.
func (s *Session) hookInForce(r *hame.Run, hook *hooks.Hook) bool {
	if hook.Skill != "" {
		_, used := usedSkills(topSession(r).State())[hook.Skill]
		return used
	}
	return slices.ContainsFunc(s.team.Binding(r), func(a subagents.Agent) bool { return a.Name == hook.Agent })
}

func (in *inputs) transcript(id string) string {
	if files, ok := in.harness.Store().(*session.Files); ok {
		return files.Path(id)
	}
	return ""
}
