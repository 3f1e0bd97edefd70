// Package hooks runs the user's commands at fixed points of a session, in Claude
// Code's format and with its names for tools and their fields.
package hooks

import (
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

// Hook is one handler of one event.
type Hook struct {
	Type, Command, URL, If, OnFailure string
	Args, AllowedEnvVars              []string
	Headers                           map[string]string
	// Timeout is in seconds.
	Timeout     json.Number
	Async, Once bool

	event, source string
	root          string // Where it runs, if not in the workspace.
	matches       func(name string) bool
}

// Load reads the hooks of the trusted files, from the weakest to the strongest.
// A file whose hooks are malformed is an error, since it may hold guards.
func Load(files []*settings.File) (all []*Hook, warnings []string, err error) {
	disabled := false
	for _, f := range files {
		if !f.Trusted {
			continue
		}
		var byEvent map[string]json.RawMessage
		if err := f.Decode("disableAllHooks", &disabled); err != nil {
			return nil, nil, err
		} else if err := f.Decode("hooks", &byEvent); err != nil {
			return nil, nil, err
		}
		for _, event := range slices.Sorted(maps.Keys(byEvent)) {
			warn := func(why string) { warnings = append(warnings, fmt.Sprintf("%s: %s: %s", f.Path, event, why)) }
			if !slices.Contains(strings.Fields(events), event) {
				if byEvent[event][0] == '[' {
					warn("hame has no such event, so its hooks are skipped")
				}
				continue
			}
			found, err := readEvent(byEvent[event], f.Codex(), warn)
			if err != nil {
				return nil, nil, fmt.Errorf(`%s: the hooks of %s should be like [{"matcher": "Bash", "hooks": [{"type": "command", "command": "…"}]}]: %w`, f.Path, event, err)
			}
			for _, h := range found {
				h.event = event
				h.source = f.Path
				h.root = f.Root
			}
			all = append(all, found...)
		}
	}
	if disabled {
		return nil, nil, nil
	}
	return all, warnings, nil
}

func readEvent(raw json.RawMessage, alwaysPattern bool, warn func(string)) (all []*Hook, err error) {
	var groups []struct {
		Matcher string
		Hooks   []Hook
		Hook    // People leave the inner list out.
	}
	if err := json.Unmarshal(raw, &groups); err != nil {
		return nil, err
	}
	for _, group := range groups {
		matches, err := matcher(group.Matcher, alwaysPattern)
		if err != nil {
			warn(fmt.Sprintf("the matcher %q is not understood (%v), so its hooks run for everything", group.Matcher, err))
		}
		if tool, _, found := strings.Cut(group.Matcher, "("); found && strings.Contains(" Bash Read Write Edit WebFetch ", " "+tool+" ") && !matches(tool) {
			warn(fmt.Sprintf(`the matcher %q tests only a tool's name, so it never matches %s; put the rule in the hook's "if"`, group.Matcher, tool))
		}
		if group.Command != "" {
			group.Hooks = append(group.Hooks, group.Hook)
		}
		for _, h := range group.Hooks {
			h.matches = matches
			if (h.Type == "command" || h.Type == "") && h.Command != "" || h.Type == "http" && h.URL != "" {
				all = append(all, &h)
			} else {
				warn(fmt.Sprintf("a hook of type %q is skipped: it needs the type command with a command, or http with a url", h.Type))
			}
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
		return fmt.Sprintf("the %s hook %s from %s", h.event, address, h.source)
	}
	return fmt.Sprintf("the %s hook `%s` from %s", h.event, text.Line(h.Command, 80), h.source)
}

// identity is the same for handlers that do the same.
func (h *Hook) identity() string {
	return fmt.Sprintf("%q", append([]string{h.root, h.URL, h.Command}, h.Args...))
}

func (h *Hook) timeout() time.Duration {
	switch seconds, _ := h.Timeout.Float64(); {
	case seconds > 0:
		return time.Duration(min(seconds, 24*3600) * float64(time.Second))
	case h.event == "UserPromptSubmit":
		return 30 * time.Second
	case h.event == "SessionEnd":
		return closeTime
	}
	return 10 * time.Minute
}
