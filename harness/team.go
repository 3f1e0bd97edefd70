package harness

import (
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

// folders returns where files of one kind, such as "agents", may be: under each
// of the names, from the starting folder up to the workspace, and then the user's.
func (s *Session) folders(kind string, under ...string) (all []string) {
	add := func(dir string) {
		for _, name := range under {
			if folder := filepath.Join(dir, name, kind); !slices.Contains(all, folder) {
				all = append(all, folder)
			}
		}
	}
	for dir := s.dirs.Start; ; dir = filepath.Dir(dir) {
		if add(dir); len(dir) <= len(s.dirs.Workspace) {
			break
		}
	}
	all = append(all, filepath.Join(s.harness.dirs.Config, kind))
	if home := s.harness.dirs.Home; home != "" {
		add(home)
	}
	return all
}

// addTeam adds task, handoff and ask_user.
func (s *Session) addTeam(_ context.Context, agent *hame.Agent) error {
	s.team = &subagents.Team{Main: agent, OpenModel: s.agentModel, OpenWorktree: s.openWorktree, Delegate: s.options.Delegate}
	if err := s.settings.Decode("agents", &s.team.Limits); err != nil {
		return err
	}
	remotes, err := s.remoteAgents()
	if s.team.Remotes = remotes; err != nil {
		return err
	}
	var warnings []string
	s.team.Agents, warnings = subagents.Load(s.folders("agents", ".hame", ".claude"))
	for _, warning := range warnings {
		s.notice(warning)
	}
	agent.Tools = append(agent.Tools, s.team.Task(), subagents.AskUser())
	if handoff, ok := s.team.Handoff(); ok {
		agent.Tools = append(agent.Tools, handoff)
	}
	agent.Gates = append(agent.Gates, s.team)
	agent.Middleware = append(agent.Middleware, s.team.Roles(), s.team.Steady())
	return nil
}

// addTeamLimits comes after all that adds tools.
func (s *Session) addTeamLimits(_ context.Context, agent *hame.Agent) error {
	agent.Middleware = append(agent.Middleware, s.team.Narrow())
	return nil
}

// agentModel opens the model that an agent's file names. Claude Code's short
// names mean Claude only while the session uses Claude; else it is inherited.
func (s *Session) agentModel(ctx context.Context, name string) (llm.Model, error) {
	if name = s.catalogue.resolve(name); !strings.Contains(name, "/") {
		if s.Model().Info().Provider != "anthropic" {
			return nil, nil
		}
		if id, ok := map[string]string{"haiku": "haiku-5-5", "sonnet": "sonnet-5-5", "opus": "opus-5-5", "fable": "fable-5-1"}[name]; ok {
			name = "claude-" + id
		}
		name = "anthropic/" + name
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
	tree, err := subagents.AddWorktree(ctx, c.Run.State().Created.Workspace, filepath.Join(s.harness.dirs.Cache, "worktrees", name))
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
		if place.add(rule); rule.Base == s.dirs.Workspace {
			rule.Base = dirs.Workspace
			place.add(rule)
		}
	}
	s.worktrees.Store(dirs.Workspace, place)
	tree.Host, tree.Release = place.host, func() {
		s.worktrees.Delete(dirs.Workspace)
		place.host.Close()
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
