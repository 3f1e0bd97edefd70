// Package hooks runs the user's commands at fixed points of a session, in Claude
// Code's format and with its names for tools and their fields.
package hooks

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/text"
)

const events = "SessionStart SessionEnd UserPromptSubmit PreToolUse PermissionRequest PostToolUse PostToolUseFailure " +
	"PreCompact PostCompact Stop SubagentStart SubagentStop Notification"

// Events lists the events that can have hooks.
func Events() []string { return strings.Fields(events) }

// toolNames are all that a matcher may be tested on, with one that stands for servers' tools.
const toolNames = "Bash Read Write Edit MultiEdit NotebookEdit Grep Glob Agent Task Skill WebFetch WebSearch TodoWrite AskUserQuestion ToolSearch " +
	"bash read write edit apply_patch search task skill fetch web_search todo ask_user tool_search browser symbol memory handoff mcp__server__tool"

// guards reports whether an event's hooks can keep something from happening.
func guards(event string) bool {
	return event == "PreToolUse" || event == "PermissionRequest" || event == "UserPromptSubmit"
}

// eventNamed takes an event's name in any case, and returns "" for one that hame lacks.
func eventNamed(written string) string {
	for event := range strings.FieldsSeq(events) {
		if strings.EqualFold(event, strings.NewReplacer("_", "", "-", "", " ", "").Replace(written)) {
			return event
		}
	}
	return ""
}

// Guards reports whether the file has hooks that can keep something from happening.
func Guards(f *settings.File) bool {
	var byEvent map[string]json.RawMessage
	return f.Decode("hooks", &byEvent) != nil || slices.ContainsFunc(slices.Collect(maps.Keys(byEvent)), func(name string) bool { return guards(eventNamed(name)) })
}

// Hook is one handler of one event.
type Hook struct {
	Type, Command, URL, If, OnFailure string
	Prompt, Model                     string
	Args, AllowedEnvVars              []string
	Headers                           map[string]string
	// Timeout is in seconds.
	Timeout     json.Number
	Async, Once bool

	// Agent or Skill is set for a hook that holds only while that one is at work.
	Agent, Skill string `json:"-"`

	event   string
	file    *settings.File
	matches func(name string) bool
}

// Read returns the hooks of a file, and says which are skipped. Hooks that are malformed,
// and a guard that cannot run, are an error.
func Read(f *settings.File) (all []*Hook, skipped []string, err error) {
	var byEvent map[string]json.RawMessage
	if err := f.Decode("hooks", &byEvent); err != nil {
		return nil, nil, err
	}
	for _, written := range slices.Sorted(maps.Keys(byEvent)) {
		warn := func(why string) { skipped = append(skipped, written+": "+why) }
		event := eventNamed(written)
		if event == "" {
			if byEvent[written][0] == '[' {
				warn("hame has no such event, so its hooks are skipped")
			}
			continue
		}
		found, err := readEvent(event, byEvent[written], f.Codex(), warn)
		if err != nil {
			return nil, nil, fmt.Errorf(`%s: the hooks of %s should be like [{"matcher": "Bash", "hooks": [{"type": "command", "command": "…"}]}]: %w`, f.Path, event, err)
		}
		for _, h := range found {
			h.event = event
			h.file = f
			if h.runnable() {
				all = append(all, h)
				continue
			}
			why := fmt.Sprintf("a hook of type %q cannot run: it needs the type command with a command, http with a url, or prompt with a prompt", h.Type)
			if guards(event) {
				return nil, nil, fmt.Errorf("%s: %s: %s. It is a guard, so change or remove it", f.Path, event, why)
			}
			warn(why)
		}
	}
	return all, skipped, nil
}

func (h *Hook) runnable() bool {
	switch h.Type {
	case "command", "":
		return h.Command != ""
	case "http":
		return h.URL != ""
	case "prompt": // A model request needs a run that is under way.
		return h.Prompt != "" && h.event != "SessionEnd" && h.event != "Notification"
	}
	return false
}

// Group is the hooks of an event that share a matcher.
type Group struct {
	Matcher string
	Hooks   []Hook
	Hook    // People leave the inner list out.
}

func readEvent(event string, raw json.RawMessage, alwaysPattern bool, warn func(string)) (all []*Hook, err error) {
	var groups []Group
	if err := json.Unmarshal(raw, &groups); err != nil {
		return nil, err
	}
	forTools := strings.Contains(event, "ToolUse") || event == "PermissionRequest"
	for _, group := range groups {
		matches, err := matcher(group.Matcher, alwaysPattern)
		if err != nil {
			warn(fmt.Sprintf("the matcher %q is not understood (%v), so its hooks run for everything", group.Matcher, err))
		}
		if tool, _, found := strings.Cut(group.Matcher, "("); found && strings.Contains(" Bash Read Write Edit WebFetch ", " "+tool+" ") && !matches(tool) {
			warn(fmt.Sprintf(`the matcher %q tests only a tool's name, so it never matches %s; put the rule in the hook's "if"`, group.Matcher, tool))
		} else if forTools && !strings.Contains(group.Matcher, "__") && !slices.ContainsFunc(strings.Fields(toolNames), matches) {
			warn(fmt.Sprintf("the matcher %q matches none of hame's built-in tools", group.Matcher))
		}
		if group.Command != "" || group.Type != "" {
			group.Hooks = append(group.Hooks, group.Hook)
		}
		for _, h := range group.Hooks {
			h.matches = matches
			all = append(all, &h)
		}
	}
	return all, nil
}

// matcher reads a list of exact names, or else a regular expression. After an error it
// matches everything, so that a mistake does not turn a guard off.
func matcher(pattern string, alwaysPattern bool) (func(string) bool, error) {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_- ,|"
	all := func(string) bool { return true }
	pattern = strings.TrimSpace(pattern)
	if pattern == "" || pattern == "*" {
		return all, nil
	}
	if strings.Trim(pattern, plain) == "" && !alwaysPattern {
		names := strings.FieldsFunc(pattern, func(r rune) bool { return strings.ContainsRune(" ,|", r) })
		return func(name string) bool {
			return slices.ContainsFunc(names, func(listed string) bool { return strings.EqualFold(listed, name) })
		}, nil
	}
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return all, err
	}
	return compiled.MatchString, nil
}

func (h *Hook) String() string {
	if h.Type == "http" {
		address, _, _ := strings.Cut(h.URL, "?")
		return fmt.Sprintf("the %s hook %s from %s", h.event, address, h.file.Path)
	}
	return fmt.Sprintf("the %s hook `%s` from %s", h.event, text.Line(cmp.Or(h.Command, h.Prompt), 80), h.file.Path)
}

// identity is the same for handlers that do the same.
func (h *Hooks) identity(hook *Hook) string {
	return fmt.Sprintf("%q %q %v", []string{hook.URL, hook.Command, hook.Prompt, hook.Model, hook.OnFailure}, hook.Args, []any{hook.Async, hook.timeout(), h.environment(hook)})
}

func (h *Hook) timeout() time.Duration {
	switch seconds, _ := h.Timeout.Float64(); {
	case seconds > 0:
		return time.Duration(min(seconds, 24*3600) * float64(time.Second))
	case h.event == "UserPromptSubmit" || h.Type == "prompt":
		return 30 * time.Second
	case h.event == "SessionEnd":
		return closeTime
	}
	return 10 * time.Minute
}
