package todo_test

import (
	"strings"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/dev/testkit"
	"github.com/hame/hame/internal/feature/todo"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

func TestOpenItemsGoIntoTheAccountOfALimitAndAnOversizeListChangesNothing(t *testing.T) {
	list := func(items ...todo.Item) llmtest.Turn { return llmtest.Call("todo", map[string]any{"todos": items}) }
	agent := &hame.Agent{Tools: []hame.Tool{todo.Tool()}, Middleware: []hame.Middleware{todo.Middleware()}, Budget: session.Budget{Steps: 2}}
	s := testkit.Open(t, agent,
		list(todo.Item{Content: "read", Status: "completed"}, todo.Item{Content: "fix", Status: "pending"}),
		list(todo.Item{Content: strings.Repeat("x", 501), Status: "pending"}))
	_, left, _ := strings.Cut(s.Prompt("Go.", session.Limit).Account, "Still to do:")
	testkit.Equal(t, left, "\n- [pending] fix")
	testkit.InOrder(t, s.Sent(), "1 of 2 done")
}
