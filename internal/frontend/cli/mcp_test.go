package cli

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestServersAreAddedListedCalledAndRemoved(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("HAME_HOME", t.TempDir())
	t.Setenv("TEAM", "core")
	t.Chdir(t.TempDir())
	server := sdk.NewServer(&sdk.Implementation{Name: "s"}, nil)
	sdk.AddTool(server, &sdk.Tool{Name: "who.am"}, func(_ context.Context, req *sdk.CallToolRequest, _ struct{}) (*sdk.CallToolResult, any, error) {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: req.Extra.Header.Get("X-Team")}}}, nil, nil
	})
	remote := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))
	defer remote.Close()
	if err := os.WriteFile(".mcp.json", []byte("{\n  // theirs\n  \"old\": {\"command\": \"false\"}\n}\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct{ args, want string }{
		{"add -H X-Team:${TEAM} s " + remote.URL, "Added s"},
		{"add s -- other", "already"},
		{"add --scope project new -- true -x", "is not trusted"},
		{"list --json", `"status":"untrusted"`},
		{"list", "1 tool: mcp__s__who_am"},
		{"call s who.am --json", `{"text":"core","is_error":false}`},
		{"call s who.am [1]", "one JSON object"},
		{"call old x", "hame trust"},
		{"remove old", "Removed old"},
		{"remove s", "Removed s"},
		{"login s", "no MCP server named"},
	} {
		out, err := os.Create(t.TempDir() + "/out")
		if err != nil {
			t.Fatal(err)
		}
		root := (&app{stdin: out, stdout: &stream{file: out}, stderr: &stream{file: out}}).root()
		root.SetArgs(strings.Fields("mcp " + step.args))
		if err := root.ExecuteContext(t.Context()); err != nil {
			out.WriteString(err.Error())
		}
		out.Close()
		if got, _ := os.ReadFile(out.Name()); !strings.Contains(string(got), step.want) {
			t.Fatalf("%s: want %q in\n%s", step.args, step.want, got)
		}
	}
	if got, _ := os.ReadFile(".mcp.json"); !strings.Contains(string(got), `"new"`) || strings.Contains(string(got), "mcpServers") || strings.Contains(string(got), `"old"`) {
		t.Fatalf("the file has lost its shape:\n%s", got)
	}
}
