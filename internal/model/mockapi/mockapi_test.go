package mockapi

import (
	"net/http"
	"strings"
	"testing"
)

func TestRefusesWhatRealServicesRefuse(t *testing.T) {
	const user = `{"role":"user","content":"hi"}`
	const call = `{"role":"assistant","tool_calls":[{"id":"a","function":{"name":"f","arguments":"{}"}}]}`
	const result = `{"role":"tool","tool_call_id":"a","content":"ok"}`
	chat := func(messages ...string) string { return `{"messages":[` + strings.Join(messages, ",") + `]}` }
	api := Start(t, Say("hello"))
	for _, c := range []struct{ path, body, want string }{
		{"/v1/chat/completions", chat(user, call, result), ""},
		{"/v1/chat/completions", chat(user, call, user), "no result"},
		{"/v1/chat/completions", chat(user, result), "no open call"},
		{"/v1/chat/completions", chat(user, call, result, call, result), "repeated"},
		{"/v1/chat/completions", chat(`{"role":"user","content":"\ud83d"}`), "Unicode"},
		{"/v1/messages", `{"max_tokens":1,"messages":[{"role":"user","content":" "}]}`, "empty"},
		{"/v1/messages", `{"max_tokens":1,"messages":[` + user + `,{"role":"assistant","content":[{"type":"thinking","signature":"x"}]},` + user + `]}`, "signature"},
		{"/v1/responses", `{"input":[` + user + `],"tools":[{"name":"f","parameters":{"oneOf":[]}}]}`, "plain object"},
		{"/v1/models/m:streamGenerateContent", `{"contents":[{"role":"model","parts":[{"functionCall":{"name":"f"}}]}]}`, "thought_signature"},
	} {
		response, err := http.Post(api.URL+c.path, "application/json", strings.NewReader(c.body))
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		got := strings.Join(api.TakeViolations(), "")
		if !strings.Contains(got, c.want) || (response.StatusCode == http.StatusOK) != (c.want == "") {
			t.Errorf("%s: status %d and violation %q, want %q", c.body, response.StatusCode, got, c.want)
		}
	}
}
