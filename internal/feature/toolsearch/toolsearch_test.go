package toolsearch_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/dev/testkit"
	"github.com/hame/hame/internal/feature/toolsearch"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

func TestManyServerToolsAreDeferredAndFewAreNot(t *testing.T) {
	never := func(*hame.Run) bool { return false }
	config := toolsearch.Config{Closed: never, Expected: never, Denied: func(*hame.Run, string) bool { return false }}
	for count, want := range map[int]string{2: "[mcp__s__t0 mcp__s__t1]", 65: "[tool_search tool_call]"} {
		agent := &hame.Agent{Middleware: []hame.Middleware{toolsearch.Middleware(config)}}
		for i := range count {
			agent.Tools = append(agent.Tools, hame.Func(fmt.Sprint("mcp__s__t", i), "", func(context.Context, struct{}) (int, error) { return i, nil }))
		}
		s := testkit.Open(t, agent, llmtest.Call("mcp__s__t1", nil), llmtest.Say("ok"))
		s.Prompt("Go.", session.Done)
		var offered []string
		for _, tool := range s.Model.Requests()[1].Tools {
			offered = append(offered, tool.Name)
		}
		testkit.Equal(t, offered, want)
		testkit.InOrder(t, s.Sent(), "tool:1")
	}
}
