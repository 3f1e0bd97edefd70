package hametest_test

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/hametest"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

// spy keeps the failure that Replay reports.
type spy struct {
	testing.TB
	failure string
}

func (s *spy) Fatalf(format string, args ...any) { s.failure = fmt.Sprintf(format, args...) }

func TestReplayPassesUntilTheAgentChanges(t *testing.T) {
	refunds := 0
	newAgent := func() *hame.Agent {
		refund := hame.Func("refund", "Pays back.", func(context.Context, struct{}) (string, error) {
			refunds++
			return "paid", nil
		})
		return &hame.Agent{System: "Help.", Tools: []hame.Tool{refund}}
	}
	agent := newAgent()
	store := &session.Memory{}
	path := filepath.Join(t.TempDir(), "refund.jsonl")
	agent.Model = llmtest.New(llmtest.Call("refund", nil), llmtest.Say("Paid."), llmtest.Say("Welcome."))
	s, _ := agent.Open(t.Context(), store, "a")
	s.Run(t.Context(), hame.Input{Text: "Refund me."})
	s.Run(t.Context(), hame.Input{Text: "Thanks."})
	if err := hametest.Record(t.Context(), store, "a", path); err != nil {
		t.Fatal(err)
	}
	if result := hametest.Replay(t, newAgent(), path); result.Text != "Welcome." || refunds != 1 {
		t.Fatalf("%+v after %d refunds", result, refunds)
	}
	deny := hame.GateFunc(func(context.Context, *hame.Call) session.Decision { return session.Decision{Verdict: session.Deny} })
	for want, change := range map[string]func(*hame.Agent){
		"step 1 differs in the system prompt": func(a *hame.Agent) { a.System = "Refuse." },
		"step 2 differs in message 3":         func(a *hame.Agent) { a.Gates = []hame.Gate{deny} },
	} {
		changed := newAgent()
		seen := &spy{TB: t}
		change(changed)
		hametest.Replay(seen, changed, path)
		if !strings.Contains(seen.failure, want) {
			t.Errorf("got %q, want %q", seen.failure, want)
		}
	}
}
