package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/text"
)

// describeRequests says in plain words what trust turns on. It leaves out no value.
func describeRequests(requests []settings.Request) string {
	if len(requests) == 0 {
		return "Nothing in this project needs trust.\n"
	}
	var out strings.Builder
	for _, r := range requests {
		if r.Trusted {
			fmt.Fprintf(&out, "%s is trusted. It may:\n", r.Path)
		} else {
			fmt.Fprintf(&out, "%s is not trusted. It wants to:\n", r.Path)
		}
		for _, name := range r.Names() {
			var value any
			_ = json.Unmarshal(r.Grants[name], &value) // it was read from JSON
			heading, lines := describeGrant(name, value)
			writeList(&out, heading, lines)
		}
		if len(r.Scripts) > 0 {
			writeList(&out, "Run these files, which need trust again if they change", r.Scripts)
		}
	}
	return out.String()
}

func writeList(out *strings.Builder, heading string, lines []string) {
	fmt.Fprintf(out, "  %s:\n", heading)
	for _, line := range lines {
		// A value must not pass for a line of ours.
		fmt.Fprintf(out, "    %s\n", strings.ReplaceAll(text.Safe(text.Clip(line, 4000, "read the file")), "\n", "\n      "))
	}
}

func describeGrant(name string, value any) (heading string, lines []string) {
	entries, isObject := value.(map[string]any)
	switch {
	case name == "hooks" && isObject:
		for _, event := range slices.Sorted(maps.Keys(entries)) {
			lines = append(lines, describeHooks(hookMoment(event), entries[event])...)
		}
		return "Run hooks, as you and outside the sandbox", lines
	case (name == "MCP servers" || name == "mcpServers") && isObject:
		for _, server := range slices.Sorted(maps.Keys(entries)) {
			lines = append(lines, server+": "+describeAction(entries[server]))
		}
		return "Start MCP servers, as you and outside the sandbox", lines
	}
	return cmp.Or(grantHeading(name), "Set "+name), flatten("", value)
}

func grantHeading(name string) string {
	return map[string]string{
		"allow rules":        "Allow these without asking",
		"additional folders": "Let the agent change these folders too",
		"default mode":       "Start sessions in this mode",
		"env":                "Set these environment variables",
		"apiKeyHelper":       "Get your API key from this command, outside the sandbox",
		"providers":          "Change where your requests and keys are sent",
		"sandbox":            "Change what the sandbox permits",
		"verify":             "Run this command before a run is done",
		"languageServers":    "Start these language servers",
		"enabledPlugins":     "Turn these plugins on or off",
		"disableAllHooks":    "Turn all hooks off, or on",
	}[name]
}

func hookMoment(event string) string {
	return cmp.Or(map[string]string{
		"PreToolUse":       "before a call",
		"PostToolUse":      "after a call",
		"UserPromptSubmit": "when you send a message",
		"SessionStart":     "when a session starts",
		"SessionEnd":       "when a session ends",
		"Stop":             "when the agent has answered",
		"SubagentStop":     "when a subagent has answered",
		"PreCompact":       "before a summary",
	}[event], "on "+event)
}

// describeHooks takes an event's list, whose entries are hooks or groups of them.
func describeHooks(moment string, value any) (lines []string) {
	entries, isList := value.([]any)
	if !isList {
		return []string{moment + ": " + describeAction(value)}
	}
	for _, entry := range entries {
		group, _ := entry.(map[string]any)
		hooks, isGroup := group["hooks"]
		if !isGroup {
			lines = append(lines, moment+": "+describeAction(entry))
			continue
		}
		when := moment
		if matcher, _ := take(group, "matcher"); matcher != "" && matcher != "*" {
			when += " (" + matcher + ")"
		}
		delete(group, "hooks")
		lines = append(lines, describeHooks(when+details(group), hooks)...)
	}
	return lines
}

// describeAction gives the command line or the address of a hook or a server, and then its other fields.
func describeAction(value any) string {
	fields, isObject := value.(map[string]any)
	if !isObject {
		return strings.Join(flatten("", value), " ")
	}
	if kind := fields["type"]; kind == "command" || kind == "stdio" {
		delete(fields, "type")
	}
	action, runs := take(fields, "command")
	if args, isList := fields["args"].([]any); runs && isList {
		delete(fields, "args")
		for _, arg := range flatten("", args) {
			action += " " + text.Quote(arg)
		}
	}
	if !runs {
		action, _ = take(fields, "url")
	}
	return strings.TrimSpace(action + details(fields))
}

// take removes a field if it is a string.
func take(fields map[string]any, name string) (string, bool) {
	value, ok := fields[name].(string)
	if ok {
		delete(fields, name)
	}
	return value, ok
}

func details(fields map[string]any) string {
	if all := flatten("", fields); len(all) > 0 {
		return " (" + strings.Join(all, ", ") + ")"
	}
	return ""
}

// flatten gives each value in a setting as "a.b = value".
func flatten(path string, value any) (lines []string) {
	switch v := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			lines = append(lines, flatten(strings.TrimPrefix(path+"."+key, "."), v[key])...)
		}
		if len(v) == 0 && path != "" {
			return []string{path}
		}
	case []any:
		for _, item := range v {
			lines = append(lines, flatten(path, item)...)
		}
	default:
		lines = []string{strings.TrimPrefix(path+" = ", " = ") + fmt.Sprint(v)}
	}
	return lines
}
