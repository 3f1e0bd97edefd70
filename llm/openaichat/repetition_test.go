package openaichat_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/openaichat"
)

// streamed returns a model's reply to a server that sends 2,000 pieces of text, or of a call's arguments.
func streamed(t *testing.T, info llm.Info, asCall bool, piece func(n int) string) *llm.Reply {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		delta := `{"content":%s}`
		if asCall {
			delta = `{"tool_calls":[{"index":0,"id":"c","function":{"name":"bash","arguments":%s}}]}`
		}
		for n := range 2000 {
			text, _ := json.Marshal(piece(n))
			fmt.Fprintf(w, `data: {"choices":[{"delta":`+delta+"}]}\n\n", text)
		}
		fmt.Fprint(w, `data: {"choices":[{"delta":{},"finish_reason":"stop"}]}`+"\n\ndata: [DONE]\n\n")
	}))
	defer server.Close()
	model := openaichat.New(info, llm.Endpoint{BaseURL: server.URL})
	reply, err := llm.Complete(t.Context(), model, &llm.Request{Messages: []*llm.Message{llm.User("Go.")}})
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

func TestOnlyASmallLocalModelThatRepeatsItselfIsCut(t *testing.T) {
	small := llm.Info{ID: "m", Capability: "small", Hosting: "local"}
	same := func(int) string { return "and again, " }
	reply := streamed(t, small, false, same)
	if size := len(reply.Message.Text()); reply.Stop != llm.StopLength || size > 1100 {
		t.Errorf("repetition ended with %s, after %d bytes", reply.Stop, size)
	}
	counting := func(n int) string { return fmt.Sprintf("%s %d\n", strings.Repeat("-", 80), n) }
	for name, reply := range map[string]*llm.Reply{
		"lines that differ": streamed(t, small, false, counting),
		"a hosted model":    streamed(t, llm.Info{ID: "m", Capability: "small", Hosting: "hosted"}, false, same),
		"a larger model":    streamed(t, llm.Info{ID: "m", Capability: "strong", Hosting: "local"}, false, same),
	} {
		if reply.Stop != llm.StopEnd {
			t.Errorf("%s ended with %s", name, reply.Stop)
		}
	}
}

func TestACallThatRepeatsItselfIsMarkedAsCut(t *testing.T) {
	reply := streamed(t, llm.Info{ID: "m", Capability: "small", Hosting: "local"}, true, func(n int) string {
		if n == 0 {
			return `{"command":"sed 's/`
		}
		return `\\\"`
	})
	if calls := reply.Message.Calls(); reply.Stop != llm.StopLength || len(calls) != 1 || calls[0].Problem == "" {
		t.Errorf("it ended with %s and %+v", reply.Stop, calls)
	}
}
