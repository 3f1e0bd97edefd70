package mcp_test

import (
	"fmt"
	"testing"

	"github.com/hame/hame/dev/testkit"
	"github.com/hame/hame/mcp"
)

func TestAServerThatFailsIsNamedWithItsWords(t *testing.T) {
	tools, stop, err := mcp.Connect(t.Context(), mcp.Server{Name: "broken", Command: "sh", Args: []string{"-c", "echo no licence >&2; exit 1"}})
	testkit.Must(t, stop())
	testkit.Equal(t, len(tools), 0)
	testkit.InOrder(t, fmt.Sprint(err), "broken", "no licence")
}
