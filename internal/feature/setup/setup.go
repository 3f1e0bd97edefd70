package setup

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/feature/hooks"
	"github.com/hame/hame/internal/feature/opencode"
	"github.com/hame/hame/internal/feature/plugins"
	"github.com/hame/hame/internal/feature/subagents"
	"github.com/hame/hame/skills"
)

// Setup is what applies in one workspace.
type Setup struct {
	// Plugins are those that are loaded.
	Plugins          []plugins.Plugin
	Skills, Commands []skills.Skill
	Agents           []subagents.Agent
	Hooks            []*hooks.Hook
	// OpenCode has the rules of each of its files, and AgentRules those of agents by name.
	OpenCode   []opencode.Rules
	AgentRules map[string]opencode.Rules
	Limits     Limits
	// Items account for each file and key.
	Items []Item

	settings *settings.Settings
	// hooksOff says why only managed hooks run, and managedHooksOff why not even those.
	hooksOff, managedHooksOff string
	// sandboxOn says that Claude Code's sandbox is enabled, so that what widens it is in use there.
	sandboxOn bool
	errs      []error
}

// Load reads a set-up. The error names each guard that cannot hold; the rest is loaded even so.
func Load(s *settings.Settings) (*Setup, error) {
	u := &Setup{settings: s, AgentRules: map[string]opencode.Rules{}}
	u.readLimits()
	u.readHookSwitches()
	u.readOthers()
	for _, f := range s.Files {
		u.accountFor(f)
		u.addHooks(f, "", "")
	}
	u.readPlugins()
	u.readSkills()
	u.readAgents()
	return u, errors.Join(u.errs...)
}

// Requests lists all that needs trust, in plugins, agents and skills too.
func Requests(s *settings.Settings) []settings.Request {
	_, _ = Load(s) // what is broken is reported when a session opens
	return s.Requests()
}

func (u *Setup) fail(err error) {
	if err != nil {
		u.errs = append(u.errs, err)
	}
}

func (u *Setup) readHookSwitches() {
	for _, f := range u.settings.Files {
		var off *bool
		if f.Trusted {
			u.fail(f.Decode("disableAllHooks", &off))
		}
		if off == nil {
			continue
		}
		u.hooksOff = ""
		if *off {
			u.hooksOff = "disableAllHooks is set in " + f.Path
		}
		if f.Managed {
			u.managedHooksOff = u.hooksOff
		}
	}
	if f := u.settings.ManagedBy("allowManagedHooksOnly"); f != nil {
		u.hooksOff = "allowManagedHooksOnly is set in " + f.Path
	}
}

// addHooks adds a file's hooks, for an agent or a skill if one is named. For those it
// reports whether all their guards hold; for any other file that is an error.
func (u *Setup) addHooks(f *settings.File, agent, skill string) (guarded bool) {
	off := u.hooksOff
	if f.Managed {
		off = u.managedHooksOff
	}
	switch {
	case f.Keys["hooks"] == nil:
		return true
	case off != "":
		u.Items = append(u.Items, Item{Path: f.Path, Key: "hooks", Reason: off, ByChoice: true})
		return true
	case !f.Trusted:
		u.skip(f.Path, "hooks", settings.NeedsTrust)
		return !hooks.Guards(f)
	}
	found, skipped, err := hooks.Read(f)
	if err != nil && agent+skill == "" {
		u.fail(err)
		return false
	} else if err != nil {
		u.skip(f.Path, "hooks", err.Error())
		return false
	}
	for _, why := range skipped {
		u.skip(f.Path, "hooks", why)
	}
	for _, h := range found {
		h.Agent = agent
		h.Skill = skill
		if why := u.Limits.refuseHook(h); why == "" {
			u.Hooks = append(u.Hooks, h)
		} else {
			u.skip(f.Path, "hooks", why)
		}
	}
	u.apply(f.Path, "hooks")
	return true
}

// readOthers reads the hooks in Codex's files, and the rules in OpenCode's.
func (u *Setup) readOthers() {
	others, broken := u.settings.Others()
	for _, err := range broken {
		if err.Guards {
			u.fail(fmt.Errorf("%w; it may hold guards, so mend it or move it away", err))
		}
	}
	for _, f := range others {
		u.accountForOther(f)
		if f.Codex() {
			u.addHooks(f, "", "")
		} else if f.OpenCode() {
			var agents map[string]map[string]json.RawMessage
			_ = f.Decode("agent", &agents) // reported with the agents
			u.addOpenCode(f.Path, f.Keys)
			u.addOpenCode(f.Path, agents[subagents.OpenCodeMain])
		}
	}
	for _, dir := range append(u.settings.Dirs.AtHome(".codex/rules"), filepath.Join(u.settings.Workspace, ".codex/rules")) {
		u.readCodexRules(dir)
	}
}

func (u *Setup) addOpenCode(path string, keys map[string]json.RawMessage) {
	rules, err := opencode.Read(path, keys, u.settings.Dirs.Home)
	u.fail(err)
	for _, rule := range rules.Overridden() {
		u.skip(path, rule, "a later rule allows all that it covers, and the last match wins")
	}
	if err == nil && rules.Restricts() {
		u.OpenCode = append(u.OpenCode, rules)
		u.Limits.deny(path, u.settings.Workspace, rules.Unreadable()...)
	}
}

func (u *Setup) readPlugins() {
	all, err := plugins.Load(u.settings)
	u.fail(err)
	for _, p := range all {
		u.fail(p.Broken)
		name := "the plugin " + p.Name
		if p.Off != "" {
			u.Items = append(u.Items, Item{Path: p.Root, Key: name, Reason: p.Off, ByChoice: p.Disabled})
			continue
		}
		u.Plugins = append(u.Plugins, p)
		u.apply(p.Root, name)
		for _, part := range p.Unused {
			u.skip(p.Root, part, noUse)
		}
		if p.Code != nil {
			u.addHooks(p.Code, "", "")
			u.accountForServers(p.Code)
		}
	}
}

// Protected lists the folders of plugins, whose code runs outside the sandbox.
func (u *Setup) Protected() (paths []string) {
	for _, p := range u.Plugins {
		paths = append(paths, p.Root, p.Variables["CLAUDE_PLUGIN_DATA"])
		if settings.Within(u.settings.Workspace, p.Root) { // The project is the plugin.
			paths = append(paths, filepath.Join(p.Root, "hooks/hooks.json"), filepath.Join(p.Root, ".claude-plugin"))
		}
	}
	if len(paths) > 0 {
		paths = append(paths, filepath.Join(u.settings.Workspace, ".claude-plugin"))
	}
	return paths
}

// Readable lists the folders whose files skills name, and which may lie in hidden ones.
func (u *Setup) Readable() []string {
	dirs := u.userSkills()
	for _, p := range u.Plugins {
		if !settings.Within(p.Root, u.settings.Workspace) {
			dirs = append(dirs, p.Root)
		}
	}
	return slices.Concat(dirs, u.Limits.Readable)
}
