// Package subagents lets an agent pass work on: to a subagent with task, to
// another agent with handoff, and to the user with ask_user.
package subagents

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/config/frontmatter"
	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/llm"
)

// maxAgents bounds the files that one folder of agents may hold.
const maxAgents = 500

// Agent is a definition, from a file or built in.
type Agent struct {
	Name, Description string
	// Prompt is the system prompt; empty keeps the main agent's.
	Prompt string
	// Tools, unless nil, are the only ones it has, less Disallowed.
	Tools, Disallowed []string
	// Only holds, for each tool that is listed only with specifiers, those rules. Denied holds
	// the disallowed ones that have a specifier.
	Only   map[string][]string
	Denied []string
	// Skills are loaded before its task.
	Skills []string
	// Model is empty to inherit.
	Model    string
	Effort   llm.Effort
	MaxSteps int
	// ReadOnly refuses every call that could change something.
	ReadOnly bool
	Worktree bool
	// Path is empty for one that is built in.
	Path string
	// Guards holds its "hooks", and OpenCode's "permission" and "permissions", as JSON.
	Guards map[string]json.RawMessage
	// Unused names the fields of its file that have no effect.
	Unused []string
}

func explorer() Agent {
	return Agent{
		Name: "explorer", Description: "read-only search of the code", ReadOnly: true, Tools: []string{"read", "search"},
		Prompt: "You explore a project for another agent, and change nothing. Search and read until you can answer. " +
			"Then answer briefly, with the paths and line numbers that matter.",
	}
}

// Load reads the agents in folders, in order. The warnings name each file that was passed over.
func Load(folders []string) (agents []Agent, warnings []string) {
	for _, folder := range folders {
		paths, err := frontmatter.Find(folder, ".md", maxAgents)
		if err != nil {
			warnings = append(warnings, err.Error())
		}
		for _, path := range paths {
			d, err := frontmatter.Read(path)
			if strings.EqualFold(filepath.Base(path), "README.md") || disabled(d) {
				continue
			}
			var a Agent
			if err == nil {
				a, err = read(d, path, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
			}
			if err != nil {
				warnings = append(warnings, "an agent is skipped: "+err.Error())
			} else {
				agents = append(agents, a)
			}
		}
	}
	return agents, warnings
}

// OpenCodeMain is the name of OpenCode's main agent, whose place hame's takes.
const OpenCodeMain = "build"

// FromOpenCode reads the agents that stand in one of OpenCode's settings files.
func FromOpenCode(f *settings.File) (agents []Agent, warnings []string) {
	var byName map[string]map[string]json.RawMessage
	if err := errors.Join(f.Decode("agent", &byName), f.Decode("agents", &byName)); err != nil {
		return nil, []string{"agents are skipped: " + err.Error()}
	}
	delete(byName, OpenCodeMain)
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		var head bytes.Buffer // JSON is YAML too.
		for key, value := range byName[name] {
			head.WriteString(key + ": ")
			_ = json.Compact(&head, value) // it has been parsed
			head.WriteString("\n")
		}
		d := frontmatter.Parse("---\n" + head.String() + "---")
		d.Body = cmp.Or(d.String("prompt"), d.String("system"))
		a, err := read(d, f.Path, name)
		if err == nil && strings.Contains(d.Body, "{file:") {
			err = errors.New("its prompt is in another file; move the agent to .opencode/agents/" + name + ".md")
		}
		if err != nil && !disabled(d) {
			warnings = append(warnings, fmt.Sprintf("the agent %s of %s is skipped: %v", name, f.Path, err))
		} else if !disabled(d) {
			agents = append(agents, a)
		}
	}
	return agents, warnings
}

// Roster keeps the first agent of each name, and adds the built-in explorer.
func Roster(all []Agent) (agents []Agent) {
	for _, a := range append(slices.Clip(all), explorer()) {
		if !slices.ContainsFunc(agents, func(known Agent) bool { return known.Name == a.Name }) {
			agents = append(agents, a)
		}
	}
	return agents
}

func disabled(d frontmatter.Document) bool {
	return d.Bool("disable", false) || d.Bool("disabled", false)
}

func read(d frontmatter.Document, path, name string) (Agent, error) {
	a := Agent{
		Name: cmp.Or(d.Word("name"), name), Description: d.String("description"), Prompt: d.Body, Path: path,
		Skills: d.List("skills"), Model: d.Word("model"), Effort: llm.Effort(d.Word("effort")),
		ReadOnly: d.Word("permissionMode") == "plan", Worktree: d.Word("isolation") == "worktree",
		Guards: map[string]json.RawMessage{},
	}
	if a.Description == "" {
		return a, fmt.Errorf("%s has no description in its front matter", path)
	}
	for _, key := range []string{"hooks", "permission", "permissions"} {
		if raw, err := d.JSON(key); err != nil {
			return a, fmt.Errorf("%s: %w", path, err)
		} else if raw != nil {
			a.Guards[key] = raw
		}
	}
	a.readTools(d)
	a.Model, _, _ = strings.Cut(a.Model, "#") // OpenCode's variant
	if a.Model == "inherit" {
		a.Model = ""
	}
	a.MaxSteps, _ = strconv.Atoi(cmp.Or(d.Word("maxTurns"), d.Word("steps"), d.Word("maxSteps"))) // without a number, the run's budget is the bound
	a.Unused = d.Among("mcpServers", "memory", "background", "initialPrompt", "temperature")
	return a, nil
}

// readTools reads a list of tools, or a map that switches them on and off.
func (a *Agent) readTools(d frontmatter.Document) {
	var whole []string
	whole, a.Denied = splitRules(slices.Concat(d.List("disallowedTools"), d.List("disallowed-tools")))
	a.Disallowed = toolNames(whole)
	names := d.List("tools")
	limited := names != nil || d.Word("tools") == "[]"
	if switches := d.Switches("tools"); switches != nil {
		names = nil
		for _, name := range slices.Sorted(maps.Keys(switches)) {
			if switches[name] {
				names = append(names, name)
			} else if name != "*" {
				a.Disallowed = append(a.Disallowed, toolNames([]string{name})...)
			}
		}
		// In OpenCode a tool that is not named stays on.
		all, given := switches["*"]
		limited = given && !all || names != nil && !strings.Contains(a.Path, "opencode")
	}
	if limited && !slices.Contains(names, "*") {
		a.Tools = append([]string{}, toolNames(names)...)
		a.Only = limitsOf(names)
	}
}

// splitRules tells the names of whole tools from rules with a specifier.
func splitRules(list []string) (whole, rules []string) {
	for _, entry := range list {
		if strings.Contains(entry, "(") && !strings.HasSuffix(entry, "(*)") {
			rules = append(rules, entry)
		} else {
			whole = append(whole, entry)
		}
	}
	return whole, rules
}

// limitsOf groups a list's rules by tool. Agent(a, b) names two agents.
func limitsOf(list []string) map[string][]string {
	whole, rules := splitRules(list)
	only := map[string][]string{}
	for _, rule := range rules {
		for _, tool := range toolNames([]string{rule}) {
			if slices.Contains(toolNames(whole), tool) {
				continue
			}
			if tool != "task" {
				only[tool] = append(only[tool], rule)
				continue
			}
			_, agents, _ := strings.Cut(strings.TrimSuffix(rule, ")"), "(")
			for name := range strings.SplitSeq(agents, ",") {
				only[tool] = append(only[tool], "Agent("+strings.TrimSpace(name)+")")
			}
		}
	}
	return only
}

// Binding returns the agents whose guards hold in a run: its own, those above it, and those that handed it off.
func (t *Team) Binding(r *hame.Run) []Agent { return t.binding(r, r.Setup().Name) }

// toolNames turns Claude Code's names into hame's.
func toolNames(names []string) (tools []string) {
	ours := map[string][]string{
		"grep": {"search"}, "glob": {"search"}, "ls": {"search"}, "webfetch": {"fetch"}, "websearch": {"web_search"},
		"edit": {"edit", "apply_patch"}, "multiedit": {"edit", "apply_patch"}, "apply_patch": {"edit", "apply_patch"},
		"patch": {"apply_patch"}, "list": {"search"}, "shell": {"bash"}, "question": {"ask_user"},
		"agent": {"task"}, "lsp": {"symbol"}, "todowrite": {"todo"}, "askuserquestion": {"ask_user"},
	}
	for _, name := range names {
		name, _, _ = strings.Cut(name, "(")
		if strings.HasPrefix(name, "mcp__") {
			tools = append(tools, name)
		} else if same, ok := ours[strings.ToLower(name)]; ok {
			tools = append(tools, same...)
		} else {
			tools = append(tools, strings.ToLower(name))
		}
	}
	return tools
}

// has reports whether the agent may use a tool. A server's name stands for its tools.
func (a Agent) has(tool string) bool {
	names := func(name string) bool {
		stem, glob := strings.CutSuffix(name, "*")
		served, isServers := strings.CutPrefix(tool, "mcp__") // OpenCode writes SERVER_TOOL.
		served = strings.Replace(served, "__", "_", 1)
		if isServers && strings.Contains(a.Path, "opencode") && (name == served || glob && strings.HasPrefix(served, stem)) {
			return true
		}
		return name == tool || strings.HasPrefix(tool, name+"__") || glob && strings.HasPrefix(tool, stem)
	}
	return !slices.ContainsFunc(a.Disallowed, names) && (a.Tools == nil || slices.ContainsFunc(a.Tools, names))
}
