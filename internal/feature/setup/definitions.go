package setup

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"

	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/feature/instructions"
	"github.com/hame/hame/internal/feature/opencode"
	"github.com/hame/hame/internal/feature/plugins"
	"github.com/hame/hame/internal/feature/slash"
	"github.com/hame/hame/internal/feature/subagents"
	"github.com/hame/hame/skills"
)

const (
	unguarded = "its guards would not hold"
	shadowed  = "another has that name"
)

func (u *Setup) userSkills() []string {
	return u.settings.Dirs.UserFolders("skills", ".hame/skills", ".agents/skills", ".claude/skills", ".codex/skills", ".config/opencode/skills", ".pi/agent/skills")
}

func (u *Setup) userCommands() []string {
	return u.settings.Dirs.UserFolders("commands", ".hame/commands", ".claude/commands", ".codex/prompts",
		".config/opencode/commands", ".config/opencode/command", ".pi/agent/prompts")
}

func (u *Setup) userAgents() []string {
	return u.settings.Dirs.UserFolders("agents", ".hame/agents", ".claude/agents", ".config/opencode/agents", ".config/opencode/agent")
}

// UsersOwn reports whether a skill, command or agent is the user's and not the project's.
func (u *Setup) UsersOwn(path string) bool {
	dirs := slices.Concat(u.userSkills(), u.userCommands(), u.userAgents())
	for _, p := range u.Plugins {
		if p.Trusted && !settings.Within(p.Root, u.settings.Workspace) {
			dirs = append(dirs, p.Root)
		}
	}
	return slices.ContainsFunc(dirs, func(dir string) bool { return settings.Within(path, dir) })
}

// Check returns an error unless the file of a skill or command may be shown to the model.
func (u *Setup) Check(path string, unreadable func(string) bool) error {
	s := u.settings
	if !settings.Within(path, s.Workspace) || u.UsersOwn(path) {
		return nil
	}
	place := instructions.Place{Dirs: host.Dirs{Workspace: s.Workspace}, Trusted: s.TrustsAll(), Unreadable: unreadable}
	return place.Check(path, s.Workspace)
}

func (u *Setup) readSkills() {
	check := func(path string) error { return u.Check(path, func(string) bool { return false }) } // The rules come later.
	folders := u.settings.ProjectFolders(".hame/skills", ".agents/skills", ".claude/skills", ".codex/skills", ".opencode/skills", ".pi/skills")
	found, problems := skills.Load(append(folders, u.userSkills()...), check)
	u.Skills = u.admit(found, problems, plugins.Plugin{})
	folders = u.settings.ProjectFolders(".hame/commands", ".claude/commands", ".opencode/commands", ".opencode/command", ".pi/prompts")
	found, problems = slash.Load(slices.Compact(append(folders, u.userCommands()...)), check)
	u.Commands = u.admit(found, problems, plugins.Plugin{})
	for _, p := range u.Plugins {
		found, problems = skills.Load(p.Skills, check)
		u.Skills = append(u.Skills, u.admit(found, problems, p)...)
		found, problems = slash.Load(p.Commands, check)
		u.Commands = append(u.Commands, u.admit(found, problems, p)...)
	}
}

// admit returns the skills whose guards hold. A plugin's get its name in front.
func (u *Setup) admit(found []skills.Skill, problems []error, from plugins.Plugin) (all []skills.Skill) {
	for _, problem := range problems {
		u.skip("", "", problem.Error())
	}
	for _, skill := range found {
		if from.Name != "" {
			skill.Name = from.Name + ":" + skill.Name
			skill.Body = from.Fill(skill.Body)
			for i, rule := range skill.AllowedTools {
				skill.AllowedTools[i] = from.Fill(rule)
			}
		}
		if skill.Hooks != nil && !u.addHooks(u.part(skill.Path, skill.Hooks, from), "", skill.Path) {
			u.skip(skill.Path, "/"+skill.Name, unguarded)
			continue
		}
		u.apply(skill.Path, "/"+skill.Name)
		for _, field := range skill.Unused {
			u.skip(skill.Path, field, noUse)
		}
		all = append(all, skill)
	}
	return all
}

// part makes the hooks in a file's front matter something that can be trusted.
func (u *Setup) part(path string, hooks json.RawMessage, from plugins.Plugin) *settings.File {
	variables := map[string]string{"CLAUDE_SKILL_DIR": filepath.Dir(path)}
	maps.Copy(variables, from.Variables)
	return u.settings.Add(settings.Part{
		Path: path, Keys: map[string]json.RawMessage{"hooks": hooks}, Plugin: from.Name, Variables: variables,
		NeedsTrust: from.Own || settings.Within(path, u.settings.Workspace) && !u.UsersOwn(path),
	})
}

func (u *Setup) readAgents() {
	folders := u.settings.ProjectFolders(".hame/agents", ".claude/agents", ".opencode/agents", ".opencode/agent")
	for _, folder := range u.userAgents() {
		if !slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
	}
	found, warnings := subagents.Load(folders)
	u.admitAgents(found, warnings, plugins.Plugin{})
	others, _ := u.settings.Others()
	for _, f := range slices.Backward(others) {
		if f.OpenCode() {
			found, warnings = subagents.FromOpenCode(f)
			u.admitAgents(found, warnings, plugins.Plugin{})
		}
	}
	for _, p := range u.Plugins {
		found, warnings = subagents.Load(p.Agents)
		u.admitAgents(found, warnings, p)
	}
	u.Agents = subagents.Roster(u.Agents)
}

func (u *Setup) admitAgents(found []subagents.Agent, warnings []string, from plugins.Plugin) {
	for _, warning := range warnings {
		u.skip("", "", warning)
	}
	for _, a := range found {
		if from.Name != "" {
			a.Name = from.Name + ":" + a.Name
			a.Prompt = from.Fill(a.Prompt)
		}
		key := "the agent " + a.Name
		rules, err := opencode.Read(a.Path, a.Guards, u.settings.Dirs.Home)
		switch {
		case slices.ContainsFunc(u.Agents, func(known subagents.Agent) bool { return known.Name == a.Name }):
			u.Items = append(u.Items, Item{Path: a.Path, Key: key, Reason: shadowed, ByChoice: true})
		case err != nil:
			u.skip(a.Path, key, err.Error())
		case a.Guards["hooks"] != nil && !u.addHooks(u.part(a.Path, a.Guards["hooks"], from), a.Name, ""):
			u.skip(a.Path, key, unguarded)
		default:
			u.Agents = append(u.Agents, a)
			u.apply(a.Path, key)
			if rules.Restricts() {
				u.AgentRules[a.Name] = rules
			}
			for _, field := range a.Unused {
				u.skip(a.Path, field, noUse)
			}
		}
	}
}
