package export_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/dev/testkit"
	"github.com/hame/hame/internal/inspect/export"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

func TestEveryFormatHasTheConversationAndIsRedacted(t *testing.T) {
	s := testkit.Recorded(t)
	source := export.Source{Store: s.Store, ID: testkit.ID, Redact: strings.NewReplacer("public", "[redacted]").Replace}
	for name, write := range map[string]func(context.Context, io.Writer) error{"markdown": source.Markdown, "jsonl": source.JSONL, "atif": source.ATIF} {
		var out bytes.Buffer
		testkit.Must(t, write(t.Context(), &out))
		testkit.InOrder(t, out.String(), "Go.", "in [redacted]", "Denied", "Seen.")
		if strings.Contains(out.String(), "public") || name == "atif" && !json.Valid(out.Bytes()) {
			t.Errorf("%s leaks, or is not valid:\n%s", name, &out)
		}
	}
}

func TestATIFHasInnerCallsInTheStepOfTheirCaller(t *testing.T) {
	inner := hame.Func("inner", "", func(context.Context, struct{}) (string, error) { return "from within", nil })
	outer := hame.NewTool("outer", "", func(ctx context.Context, c *hame.Call, _ struct{}) (hame.Output, error) {
		_, err := c.Run.CallForProgram(ctx, "inner", nil)
		return hame.Output{Text: "from without"}, err
	})
	hook := hame.Middleware{Name: "hook", BeforeAgent: func(ctx context.Context, r *hame.Run) (session.Jump, error) {
		_, err := r.CallTool(ctx, "inner", nil)
		return session.Continue, err
	}}
	s := testkit.Open(t, &hame.Agent{Tools: []hame.Tool{inner, outer}, Middleware: []hame.Middleware{hook}}, llmtest.Call("outer", nil), llmtest.Say("Done."))
	s.Prompt("Go.", session.Done)
	var out bytes.Buffer
	testkit.Must(t, export.Source{Store: s.Store, ID: testkit.ID, Redact: strings.Clone}.ATIF(t.Context(), &out))
	var trajectory struct {
		Steps []struct {
			Source string
			Calls  []struct {
				Name  string `json:"function_name"`
				Extra struct{ Caller string }
			} `json:"tool_calls"`
			Observation struct{ Results []struct{ Content string } }
		}
	}
	testkit.Must(t, json.Unmarshal(out.Bytes(), &trajectory))
	testkit.InOrder(t, fmt.Sprint(trajectory.Steps), "{agent [{inner {before_agent}}]", "{[{from within}]}", "{agent [{outer {}} {inner {call_1_0}}] {[{from within} {from without}]}}")
}

func TestAnImageThatSeemsToHoldASecretDoesNotStopAnExport(t *testing.T) {
	s := testkit.Recorded(t)
	parts := []llm.Part{llm.Text("See."), llm.Image("image/png", []byte("harmless")), llm.Image("image/png", []byte("abcsecret"))}
	testkit.Must(t, s.Log().Append(t.Context(), session.FromUser, &session.Queued{Parts: parts}))
	var out bytes.Buffer
	secret := base64.StdEncoding.EncodeToString([]byte("secret"))
	testkit.Must(t, export.Source{Store: s.Store, ID: testkit.ID, Redact: strings.NewReplacer(secret, "[redacted]").Replace}.JSONL(t.Context(), &out))
	testkit.InOrder(t, out.String(), "See.", base64.StdEncoding.EncodeToString([]byte("harmless")), `"media_type":"image/png"}`)
}
