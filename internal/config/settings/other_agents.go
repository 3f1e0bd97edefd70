package settings

import (
	"cmp"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hame/hame/internal/text/charset"
)

// ServerFiles are the files of a project, beside its settings, that can name MCP
// servers, from the weakest to the strongest.
func ServerFiles() []string {
	return strings.Fields(`opencode.json opencode.jsonc .opencode/opencode.json .opencode/opencode.jsonc .gemini/settings.json
		.deepagents/.mcp.json .pi/mcp.json .cursor/mcp.json .vscode/mcp.json .codex/config.toml .mcp.json`)
}

// CodexHooks is Codex's file of hooks, in a project or in the home folder.
const CodexHooks = ".codex/hooks.json"

// Servers returns the file's MCP servers by name, in whichever shape it has them.
func (f *File) Servers() (map[string]json.RawMessage, error) {
	var servers map[string]json.RawMessage
	name := filepath.Base(f.Path)
	keys := []string{"mcpServers", "mcp_servers"}
	if strings.HasPrefix(name, "opencode.") {
		keys = []string{"mcp"}
	} else if strings.HasSuffix(name, "mcp.json") {
		keys = append(keys, "servers")
	}
	for _, key := range keys {
		if err := f.Decode(key, &servers); err != nil {
			return nil, err
		}
	}
	// The list may stand one level down, under "mcp.servers".
	if nested := servers["servers"]; nested != nil && keys[0] == "mcp" {
		servers = nil
		return servers, json.Unmarshal(nested, &servers)
	}
	// An mcp.json may also have the servers at its top level.
	if servers == nil && strings.HasSuffix(name, "mcp.json") {
		servers = maps.Clone(f.Keys)
		maps.DeleteFunc(servers, func(_ string, value json.RawMessage) bool { return value[0] != '{' })
	}
	return servers, nil
}

// Others returns other agents' files that can hold servers, hooks or rules, the user's
// and then the project's, and an error for each that is broken.
func (s *Settings) Others() (files []*File, broken []BrokenFile) {
	if s.others == nil {
		s.others = []*File{}
		paths := s.Dirs.AtHome(append(UserServerFiles(), CodexHooks)...)
		own := len(paths)
		for _, name := range append(ServerFiles(), CodexHooks) {
			if path := filepath.Join(s.Workspace, name); !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
		for i, path := range paths {
			if f, err := s.Open(path, i >= own); err != nil {
				s.broken = append(s.broken, BrokenFile{err, mayHoldGuards(path)})
			} else if f != nil {
				s.others = append(s.others, f)
			}
		}
	}
	return s.others, s.broken
}

func mayHoldGuards(path string) bool {
	name := filepath.Base(path)
	if name == "config.toml" {
		content, _ := ReadFile(path, MaxSize)
		text := charset.Decode(content)
		return strings.Contains(text, "hooks") || strings.Contains(text, "read-only") || strings.Contains(text, "untrusted")
	}
	return name == "hooks.json" || strings.HasPrefix(name, "opencode.")
}

// Codex reports whether the file is one of Codex's.
func (f *File) Codex() bool { return f.codex }

// CodexMode returns the mode that one of Codex's files amounts to, if that is narrower than auto.
func (f *File) CodexMode() string {
	if !f.codex {
		return ""
	}
	var profile string
	var profiles map[string]map[string]any
	_ = f.Decode("profile", &profile)
	_ = f.Decode("profiles", &profiles)
	setting := func(key string) (value string) {
		_ = f.Decode(key, &value) // A table chooses no mode.
		chosen, _ := profiles[profile][key].(string)
		return cmp.Or(chosen, value)
	}
	sandbox := setting("sandbox_mode")
	approval := setting("approval_policy")
	switch {
	case sandbox == "read-only" && approval == "never":
		return "plan"
	case sandbox == "read-only" || approval == "untrusted":
		return "ask"
	}
	return ""
}

// OpenCode reports whether the file is one of OpenCode's.
func (f *File) OpenCode() bool { return strings.HasPrefix(filepath.Base(f.Path), "opencode.") }

// UserServerFiles are those of the user's, named as for AtHome, from the weakest to the strongest.
func UserServerFiles() []string {
	return strings.Fields(`.config/opencode/opencode.json .config/opencode/opencode.jsonc .gemini/settings.json .deepagents/.mcp.json
		.pi/agent/mcp.json .cursor/mcp.json .codex/config.toml`)
}

// BrokenFile is the error of another agent's file that cannot be read.
type BrokenFile struct {
	error
	// Guards is set for a kind of file that may hold deny rules or hooks.
	Guards bool
}
