package harness

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/feature/subagents"
	"github.com/hame/hame/llm"
)

// addTeam adds task, handoff and ask_user.
func (in *inputs) addTeam(
	agent *hame.Agent,
	openModel func(context.Context, string) (llm.Model, error),
	openWorktree func(context.Context, *hame.Call) (*subagents.Worktree, error),
) (team *subagents.Team, err error) {
	team = &subagents.Team{Main: agent, OpenModel: openModel, OpenWorktree: openWorktree, Delegate: in.options.Delegate, Worktrees: in.harness.Worktrees()}
	if err := in.settings.Decode("agents", &team.Limits); err != nil {
		return nil, err
	}
	team.Remotes, err = in.remoteAgents()
	if err != nil {
		return nil, err
	}
	team.Agents = in.setup.Agents
	agent.Tools = append(agent.Tools, team.Task(), subagents.AskUser())
	if handoff, ok := team.Handoff(); ok {
		agent.Tools = append(agent.Tools, handoff)
	}
	agent.Gates = append(agent.Gates, team)
	agent.Middleware = append(agent.Middleware, team.Roles(), team.StableTools(), team.Background())
	return team, nil
}

// agentModel opens the model that an agent's file names. Claude Code's short
// names mean Claude only while the session uses Claude; else it is inherited.
func (s *Session) agentModel(ctx context.Context, name string) (llm.Model, error) {
	name = s.catalogue.resolve(name)
	if !strings.Contains(name, "/") {
		if s.Model().Info().Provider != "anthropic" {
			return nil, nil
		}
		name = "anthropic/" + cmp.Or(claudeModel(name, s.harness.config.Getenv), name)
	}
	if strings.HasPrefix(name, "local/") && name != s.catalogue.resolve(s.options.Model) && !slices.Contains(slices.Collect(maps.Values(s.catalogue.names)), name) {
		return nil, fmt.Errorf("%s would start a download; to agree, give it an alias in your settings", name)
	}
	return s.openModel(ctx, name, false)
}

// Entry is something that a session has by name, such as an agent or a skill.
type Entry struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Path is the file that defines it, unless it is built in.
	Path string `json:"path,omitempty"`
}

// Agents lists the agents that task can name.
func (s *Session) Agents() (all []Entry) {
	for _, a := range s.team.Agents {
		all = append(all, Entry{a.Name, a.Description, a.Path})
	}
	for _, r := range s.team.Remotes {
		all = append(all, Entry{Name: r.Name, Description: r.Description})
	}
	return all
}
