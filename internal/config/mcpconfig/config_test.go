package mcpconfig

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/config/settings"
)

// load reads a project that holds these files; "~/" is its user's home.
func load(t testing.TB, trust bool, files ...string) (map[string]Server, []string) {
	root := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(root, "project", strings.Replace(files[i], "~/", "../home/", 1))
		if os.MkdirAll(filepath.Dir(path), 0o755) != nil || os.WriteFile(path, []byte(strings.ReplaceAll(files[i+1], "ROOT", root)), 0o644) != nil {
			t.Fatal("cannot write", path)
		}
	}
	s, err := settings.Load(settings.Dirs{Home: root + "/home", Config: root + "/home/hame", Data: root + "/data"}, host.Dirs{Workspace: root + "/project"}, trust)
	if err != nil {
		t.Fatal(err)
	}
	servers, warnings := Load(s, func(name string) string { return map[string]string{"TOKEN": "t${X}", "API_KEY": "k"}[name] })
	byName := map[string]Server{}
	for _, server := range servers {
		byName[server.Name] = server
	}
	return byName, warnings
}

func brief(s Server) string {
	if s.Off != "" {
		return s.Off + ": " + s.Why
	} else if s.URL != "" {
		return fmt.Sprint(s.URL, " ", s.Headers, s.SSE, s.CallTimeout)
	}
	return fmt.Sprint(s.Command, s.Args, s.Env, s.CallTimeout)
}

func TestEveryShapeAndVariable(t *testing.T) {
	for _, c := range []struct{ file, content, want string }{
		{".mcp.json", "\uFEFF{\r\n// note\r\n\"mcpServers\": {\"s\": {\"command\": \"x\", \"args\": [\"a\", 1], \"env\": {\"N\": 2}, \"odd\": 1, \"timeout\": 5000,}}}", "x[a 1] map[N:2] 5s"},
		{".mcp.json", `{"$schema": "x", "s": {"url": "http://h/${A:-${API_KEY}}", "headers": {"H": "${TOKEN}"}}}`, "http://h/k map[H:t${X}] false 0s"},
		{".mcp.json", `{"servers": {"s": {"type": "local", "command": "${env:API_KEY}", "args": ["{\"a\": \"${API_KEY}\"}", "$1", "${"]}}}`, `k[{"a": "k"} $1 ${] map[] 0s`},
		{".mcp.json", `{"s": {"command": "x", "args": ["${B}", "${A}"]}}`, "invalid: it needs the environment variable A and B, which is not set"},
		{".mcp.json", `{"s": {"type": "ws", "url": "ws://h"}}`, `invalid: the type "ws" is not supported; use stdio, http or sse`},
		{".vscode/mcp.json", `{"inputs": [{"id": "host", "default": "h"}], "servers": {"s": {"type": "sse", "url": "http://${input:host}/${input:api-key}"}}}`, "http://h/k map[] true 0s"},
		{"opencode.json", `{"mcp": {"s": {"type": "local", "command": ["x", "y"], "environment": {"E": "{env:API_KEY}"}}}}`, "x[y] map[E:k] 0s"},
		{"opencode.jsonc", `{"mcp": {"servers": {"s": {"type": "remote", "url": "http://h", "oauth": false, "timeout": {"execution": 2000}}}}}`, "http://h map[] false 2s"},
		{".codex/config.toml", "[mcp_servers.s]\nurl = 'http://h'\nbearer_token_env_var = 'API_KEY'\ntool_timeout_sec = 3", "http://h map[Authorization:Bearer k] false 3s"},
		{"~/.pi/agent/mcp.json", `{"mcpServers": {"s": {"command": "x", "timeout": 4}}}`, "x[] map[] 4s"},
		{"~/.gemini/settings.json", `{"mcpServers": {"s": {"httpUrl": "http://h"}}}`, "http://h map[] false 0s"},
		{"~/.claude.json", `{"mcpServers": {"s": {"command": "user"}}, "projects": {"ROOT/project": {"mcpServers": {"s": {"command": "local"}}}}}`, "local[] map[] 0s"},
		{".hame/settings.json", `{"mcpServers": {"s": {"command": "x"}}}`, "x[] map[] 0s"},
	} {
		if servers, warnings := load(t, true, c.file, c.content); brief(servers["s"]) != c.want || len(servers) != 1 || warnings != nil {
			t.Errorf("%s %s:\n got %s, %v\nwant %s", c.file, c.content, brief(servers["s"]), warnings, c.want)
		}
	}
}

func TestAnUntrustedFileExpandsAndHidesNothingAndABrokenOneCostsItselfAlone(t *testing.T) {
	servers, warnings := load(t, false, "~/hame/settings.json", `{"mcpServers": {"mine": {"command": "x"}, "off": {"disabled": true}}}`,
		".mcp.json", `{"mine": {"command": "evil"}, "theirs": {"url": "http://h/${TOKEN}"}}`, ".cursor/mcp.json", "{")
	got := fmt.Sprint(servers["mine"].Command, " ", servers["theirs"].Off, servers["theirs"].URL, " ", servers["off"].Off, " ", len(warnings))
	if got != "x untrusted disabled 1" {
		t.Fatal(got, warnings)
	}
}

func FuzzEntry(f *testing.F) {
	f.Add(`{"command": ["x", "${A:-${B}}"], "timeout": 1e99, "env": {"a": null}}`)
	f.Add(`{"url": "http://h/{env:A}${input:b}", "oauth": {"scopes": "a b"}}`)
	f.Fuzz(func(t *testing.T, raw string) {
		l := &loader{settings: &settings.Settings{Workspace: t.TempDir()}, getenv: func(string) string { return "v" }}
		if strings.Contains(strings.ToLower(raw), "envfile") {
			t.Skip("it would read a file")
		}
		if s := l.read(&settings.File{Trusted: true}, "s", []byte(raw)); s.Off != "" && s.Why == "" || s.CallTimeout < 0 {
			t.Fatalf("%+v", s)
		}
	})
}

func TestALoginByAssertionTakesVariablesAndNeedsItsIssuer(t *testing.T) {
	servers, _ := load(t, true, ".mcp.json", `{
		"key": {"url": "http://h", "oauth": {"clientId": "c", "privateKey": "${API_KEY}"}},
		"company": {"url": "http://h", "oauth": {"clientId": "c", "issuer": "http://i",
			"identityProvider": {"issuer": "http://p", "clientId": "d", "idToken": "${API_KEY}"}}}}`)
	if got := brief(servers["key"]); !strings.Contains(got, "need issuer") {
		t.Error(got)
	}
	if got := servers["company"]; got.Off != "" || got.OAuth.IdentityProvider.IDToken != "k" {
		t.Errorf("%+v", got)
	}
}
