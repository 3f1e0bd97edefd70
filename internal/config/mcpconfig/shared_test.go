//go:build shared

package mcpconfig

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestEverySampleParses(t *testing.T) {
	paths, _ := filepath.Glob("../../../../shared/samples/mcp/*.json")
	if len(paths) == 0 {
		t.Fatal("there are no samples")
	}
	for _, path := range paths {
		content, _ := os.ReadFile(path)
		servers, warnings := load(t, true, ".mcp.json", string(content))
		if len(servers) == 0 || warnings != nil {
			t.Error(path, servers, warnings)
		}
		for _, s := range servers {
			if s.Off != "" && !strings.Contains(s.Why, "MCP_AZURE_FUNCTION_KEY") {
				t.Error(path, brief(s))
			}
		}
	}
}
