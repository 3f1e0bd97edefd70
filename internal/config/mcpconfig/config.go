// Package mcpconfig reads which MCP servers there are, from hame's settings and
// from the files of other agents. It starts nothing.
package mcpconfig

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/text/charset"
)

// Launch says how a server is started or reached. mcp.Server has the same fields.
type Launch struct {
	Name    string
	Command string
	Args    []string
	Env     map[string]string
	Dir     string
	URL     string
	Headers map[string]string
	SSE     bool
}

// Server is one configured server, with its variables filled in.
type Server struct {
	Launch
	// Source is its file, and Target its command or URL as written there.
	Source, Target string
	// Off is "untrusted", "disabled" or "invalid" for one that must not start.
	Off, Why string
	// Forbidden is set if it is off by a list of the settings, which may be an administrator's.
	Forbidden bool
	// HeadersHelper is a command that prints more headers, as JSON.
	HeadersHelper string
	// Commands says that a value of Env or Headers like "!cmd" is a command's output.
	Commands bool
	OAuth    OAuth
	// Only, unless nil, and Except are patterns of its tools' own names.
	Only, Except []string
	// Zero means the default.
	StartTimeout, CallTimeout time.Duration
}

// OAuth says how to sign in to a remote server.
type OAuth struct {
	Off bool `json:"-"`
	// Grant is "client_credentials" for a login without a person.
	ClientID, ClientSecret, ClientMetadataURL, Grant string
	CallbackPort                                     int
	Scopes                                           words
	// Issuer is the authorization server at which the client is registered. With it, a
	// login may use PrivateKey, in PEM, in place of a secret, or go through IdentityProvider.
	Issuer, PrivateKey string
	IdentityProvider   *IdentityProvider
}

// IdentityProvider is a company's sign-in service, which vouches for the holder of IDToken.
type IdentityProvider struct{ Issuer, ClientID, ClientSecret, IDToken string }

// Asserts reports whether the login is by a signed assertion.
func (o OAuth) Asserts() bool { return o.PrivateKey != "" || o.IdentityProvider != nil }

// Load returns the servers by name. Of several entries for a name, the one of highest
// precedence is used whole, but an untrusted one never hides a trusted one.
func Load(s *settings.Settings, getenv func(string) string) (servers []Server, warnings []string) {
	l := &loader{settings: s, getenv: getenv, byName: map[string]Server{}}
	others, broken := s.Others()
	for _, err := range broken {
		l.add(nil, err)
	}
	foreign := func(project bool) {
		for _, f := range others {
			if f.Project == project {
				l.add(f, nil)
			}
		}
	}
	for _, f := range s.PluginFiles {
		l.add(f, nil)
	}
	foreign(false)
	var local *settings.File
	for _, path := range s.Dirs.AtHome(".claude.json") {
		user, forProject, err := claudeState(path, s.Workspace, s.Repository())
		l.add(user, err)
		local = forProject
	}
	own := func(project bool) {
		for _, f := range s.Files {
			if !f.Claude && f.Project == project {
				l.add(f, nil)
			}
		}
	}
	own(false)
	foreign(true)
	l.add(local, nil)
	own(true)
	l.switchOff(append(slices.Clip(s.Files), local))
	limits := LimitsOf(s)
	l.add(limits.only, nil)
	for _, name := range slices.Sorted(maps.Keys(l.byName)) {
		servers = append(servers, limits.Apply(l.byName[name]))
	}
	return servers, l.warnings
}

type loader struct {
	settings *settings.Settings
	getenv   func(string) string
	byName   map[string]Server
	warnings []string
}

func (l *loader) add(f *settings.File, err error) {
	var entries map[string]json.RawMessage
	if f != nil && err == nil {
		entries, err = f.Servers()
	}
	if err != nil {
		l.warnings = append(l.warnings, "a file is skipped, with any MCP servers in it: "+err.Error())
	}
	for name, raw := range entries {
		if f.Plugin != "" {
			name = "plugin:" + f.Plugin + ":" + name
		}
		if _, known := l.byName[name]; f.Trusted || !known {
			l.byName[name] = l.read(f, name, raw)
		}
	}
}

// switchOff heeds Claude Code's lists of the servers that the user has declined.
func (l *loader) switchOff(files []*settings.File) {
	for _, f := range files {
		for _, key := range []string{"disabledMcpjsonServers", "disabledMcpServers"} {
			var names []string
			if f == nil || f.Decode(key, &names) != nil {
				continue
			}
			for _, name := range names {
				server, ok := l.byName[name]
				fromProjectFile := filepath.Base(server.Source) == ".mcp.json"
				coversAnyFile := f.Trusted && key == "disabledMcpServers"
				if ok && (fromProjectFile || coversAnyFile) {
					server.Off = "disabled"
					server.Why = "in " + f.Path
					l.byName[name] = server
				}
			}
		}
	}
}

// claudeState reads the user's servers, and those for this workspace alone, out
// of a file that can be megabytes long and mostly names none.
func claudeState(path, workspace, repository string) (user, local *settings.File, err error) {
	content, err := settings.ReadFile(path, 256<<20)
	if settings.Missing(err) {
		return nil, nil, nil
	}
	content = []byte(charset.Decode(content))
	if err != nil || !anyFilled(content, `"mcpServers"`) && !anyFilled(content, `"disabledMcpjsonServers"`) {
		return nil, nil, err
	}
	var state struct {
		MCPServers json.RawMessage
		Projects   map[string]json.RawMessage
	}
	if err := json.Unmarshal(content, &state); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	user = &settings.File{Path: path, Trusted: true}
	local = &settings.File{Path: path, Trusted: true}
	if state.MCPServers != nil {
		user.Keys = map[string]json.RawMessage{"mcpServers": state.MCPServers}
	}
	for _, dir := range []string{repository, workspace} {
		_ = json.Unmarshal(state.Projects[dir], &local.Keys) // most workspaces have no entry
	}
	return user, local, nil
}

// anyFilled reports whether the key ever has a value but {} or [].
func anyFilled(content []byte, key string) bool {
	for found := true; found; {
		_, content, found = bytes.Cut(content, []byte(key))
		if rest := bytes.TrimLeft(content, ": \t\r\n{["); len(rest) > 0 && rest[0] == '"' {
			return true
		}
	}
	return false
}

// Given is a server that a program names, in which no variable is expanded. dir
// is where it starts unless it says.
func Given(l Launch, dir string) Server {
	address, _, _ := strings.Cut(l.URL, "?")
	s := Server{Launch: l, Target: cmp.Or(address, l.Command)}
	s.Dir, _ = filepath.Abs(cmp.Or(l.Dir, dir))
	if s.Target == "" {
		s.Off = "invalid"
		s.Why = "it has neither a command nor a URL"
	}
	return s
}
