package settings

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"strings"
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

// Others returns the project's files, beside its settings, that can start
// programs, and an error for each that is broken.
func (s *Settings) Others() (files []*File, broken []error) {
	if s.others == nil {
		s.others = []*File{}
		for _, name := range append(ServerFiles(), CodexHooks) {
			if f, err := s.Open(filepath.Join(s.Workspace, name), true); err != nil {
				s.broken = append(s.broken, err)
			} else if f != nil {
				s.others = append(s.others, f)
			}
		}
	}
	return s.others, s.broken
}

// Codex reports whether the file is one of Codex's.
func (f *File) Codex() bool { return filepath.Base(filepath.Dir(f.Path)) == ".codex" }
