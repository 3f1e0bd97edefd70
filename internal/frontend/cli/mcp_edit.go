package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hame/hame/internal/config/mcpconfig"
	"github.com/hame/hame/internal/config/settings"
)

// serverEntry is a server as hame writes it, in Claude Code's shape.
type serverEntry struct {
	Type    string            `json:"type"`
	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
}

func (a *app) mcpAdd() *cobra.Command {
	scope := "local"
	var transport string
	var env, headers []string
	cmd := a.withJSON(&cobra.Command{
		Use: "add NAME (URL | -- COMMAND [ARG...])", Short: "Add a server", Args: ArgCount(2, unlimited),
		Example: `  hame mcp add files -- npx -y @modelcontextprotocol/server-filesystem .
  hame mcp add --scope user --header 'Authorization: Bearer ${TRACKER_TOKEN}' tracker https://tracker.example/mcp`,
		RunE: func(_ *cobra.Command, args []string) error {
			entry, err := newServerEntry(args[1:], transport, env, headers)
			if err != nil {
				return err
			}
			if strings.TrimSpace(args[0]) == "" {
				return usage("the server needs a name")
			}
			s, err := a.settings(false)
			if err != nil {
				return err
			}
			path := scopeFile(s, scope)
			err = editServers(s, path, func(at string, known map[string]json.RawMessage) ([]settings.Op, error) {
				if known[args[0]] != nil {
					return nil, usage("%s has a server named %q already; `hame mcp remove` takes it out", path, args[0])
				}
				return []settings.Op{{Op: "add", Path: at + "/" + settings.Escape(args[0]), Value: entry}}, nil
			})
			if err != nil {
				return err
			}
			if f, _ := s.Open(path, scope != "user"); f != nil && !f.Trusted {
				a.say(path + " is not trusted, so its servers will not start. Read it, then run `hame trust`.")
			}
			return a.print(map[string]string{"name": args[0], "source": path}, func(w io.Writer) { fmt.Fprintf(w, "Added %s to %s.\n", args[0], path) })
		},
	})
	choice(cmd, &scope, "scope", "for you in this project (default), for all in it (.mcp.json), or for you everywhere", "local", "project", "user")
	choice(cmd, &transport, "transport", "if it is not to be told from the command or URL", "stdio", "http", "sse")
	cmd.Flags().StringArrayVarP(&env, "env", "e", nil, "give the command `NAME=VALUE` (repeatable)")
	cmd.Flags().StringArrayVarP(&headers, "header", "H", nil, "send `'Name: value'` to the URL (repeatable)")
	return cmd
}

func newServerEntry(target []string, transport string, env, headers []string) (e serverEntry, err error) {
	remote := strings.HasPrefix(target[0], "http://") || strings.HasPrefix(target[0], "https://")
	switch {
	case !remote && (transport == "" || transport == "stdio") && headers == nil:
		e = serverEntry{Type: "stdio", Command: target[0], Args: target[1:]}
		e.Env, err = namedValues(env, "=")
	case remote && len(target) == 1 && transport != "stdio" && env == nil:
		e = (serverEntry{Type: "http", URL: target[0]})
		if transport != "" {
			e.Type = transport
		}
		e.Headers, err = namedValues(headers, ":")
	default:
		err = usage("give either one http:// or https:// URL, with any --header; or a command, with any --env")
	}
	return e, err
}

func namedValues(given []string, separator string) (map[string]string, error) {
	all := map[string]string{}
	for _, pair := range given {
		name, value, ok := strings.Cut(pair, separator)
		if !ok || name == "" {
			return nil, usage("write NAME%sVALUE, not %q", separator, pair)
		}
		all[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	return all, nil
}

func scopeFile(s *settings.Settings, scope string) string {
	return map[string]string{"local": settings.LocalFile(s.Workspace), "project": filepath.Join(s.Workspace, ".mcp.json"), "user": s.Dirs.UserFile()}[scope]
}

// editServers changes a file's servers in the shape that it has. at points to them.
func editServers(s *settings.Settings, path string, change func(at string, known map[string]json.RawMessage) ([]settings.Op, error)) error {
	edit := func(plain []byte) ([]settings.Op, error) {
		f := &settings.File{Path: path}
		if json.Unmarshal(plain, &f.Keys) != nil {
			return nil, usage("%s should hold one JSON object", path)
		}
		known, err := f.Servers()
		if err != nil {
			return nil, asUsage(err)
		}
		for _, key := range []string{"mcpServers", "servers"} {
			if f.Keys[key] != nil && known != nil {
				return change("/"+key, known)
			}
		}
		if len(known) > 0 {
			return change("", known)
		}
		ops, err := change("/mcpServers", known)
		return append([]settings.Op{{Op: "add", Path: "/mcpServers", Value: struct{}{}}}, ops...), err
	}
	if path == s.Dirs.UserFile() {
		return settings.Edit(path, edit)
	}
	return s.EditProject(path, edit)
}

func (a *app) mcpRemove() *cobra.Command {
	var scope string
	cmd := a.withJSON(&cobra.Command{
		Use: "remove NAME", Aliases: []string{"rm"}, Short: "Take a server out of hame's settings or .mcp.json", Args: ArgCount(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			s, err := a.settings(true)
			if err != nil {
				return err
			}
			path, err := fileOfServer(s, args[0], scope)
			if err == nil {
				err = editServers(s, path, func(at string, known map[string]json.RawMessage) ([]settings.Op, error) {
					if known[args[0]] == nil {
						return nil, usage("%s has no server named %q", path, args[0])
					}
					return []settings.Op{{Op: "remove", Path: at + "/" + settings.Escape(args[0])}}, nil
				})
			}
			if err != nil {
				return err
			}
			return a.print(map[string]string{"name": args[0], "source": path}, func(w io.Writer) { fmt.Fprintf(w, "Removed %s from %s.\n", args[0], path) })
		},
	})
	choice(cmd, &scope, "scope", "the file to change, if several name it", "local", "project", "user")
	return cmd
}

func fileOfServer(s *settings.Settings, name, scope string) (string, error) {
	if scope != "" {
		return scopeFile(s, scope), nil
	}
	servers, _ := mcpconfig.Load(s, os.Getenv)
	for _, server := range servers {
		switch path := server.Source; {
		case server.Name != name:
		case path == scopeFile(s, "user") || path == scopeFile(s, "project") || filepath.Dir(path) == filepath.Dir(scopeFile(s, "local")):
			return path, nil
		default:
			return "", usage(`%s is another program's file. Edit it, or put "mcpServers": {%q: {"disabled": true}} in %s`, path, name, scopeFile(s, "local"))
		}
	}
	return "", usage("there is no MCP server named %q; `hame mcp list` shows the names", name)
}
