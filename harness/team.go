package harness

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hame/hame"
	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/feature/subagents"
	"github.com/hame/hame/llm"
)

// addTeam adds task, handoff and ask_user.
func (in *inputs) addTeam(
	agent *hame.Agent,
	openModel func(context.Context, string) (llm.Model, error),
	openWorktree func(context.Context, *hame.Call) (*subagents.Worktree, error),
) (team *subagents.Team, err error) {
	team = &subagents.Team{Main: agent, OpenModel: openModel, OpenWorktree: openWorktree, Delegate: in.options.Delegate}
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

// openWorktree gives the worktree a sandbox and rules like the session's own.
func (s *Session) openWorktree(ctx context.Context, c *hame.Call) (*subagents.Worktree, error) {
	name := fmt.Sprintf("%.5x", sha256.Sum256([]byte(hame.SubagentID(c.Run.Session().ID(), c.ID)+c.Run.State().Created.Key)))
	s.worktreeMu.Lock() // git locks its own files, and does not wait for them
	tree, err := subagents.AddWorktree(ctx, c.Run.State().Place().Workspace, filepath.Join(s.harness.dirs.Cache, "worktrees", name))
	s.worktreeMu.Unlock()
	if err != nil {
		return nil, err
	}
	dirs, err := host.FindDirs(tree.Place.Dir)
	if err != nil {
		return nil, err
	}
	place, err := s.newWorkplace(dirs, s.Mode())
	if err != nil {
		return nil, err
	}
	for _, rule := range s.Rules() {
		s.addRuleTo(place, rule)
	}
	s.worktrees.Store(dirs.Workspace, place)
	tree.Host = place.host
	tree.Record = func(ctx context.Context, commands func()) { s.undo.Cover(ctx, c, commands) }
	tree.Release = func() {
		s.worktrees.Delete(dirs.Workspace)
		place.close()
	}
	return tree, nil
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
