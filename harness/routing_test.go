package harness_test

import (
	"strings"
	"testing"

	"github.com/hame/hame/internal/model/mockapi"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

func askedModels(api *mockapi.Server) (names []string) {
	for _, r := range api.Requests() {
		names = append(names, r.Model)
	}
	return names
}

func TestFallbackTakesOverOnAnotherWireForTheRestOfTheRun(t *testing.T) {
	main := mockapi.Start(t, mockapi.Turn{Reasoning: "hm", Calls: []mockapi.Call{{Name: "bash", Args: `{"command":"echo 1"}`}}}, mockapi.Turn{Status: 401, Text: "bad key"})
	spare := mockapi.Start(t, mockapi.Use("bash", `{"command":"echo 2"}`), mockapi.Say("ok"))
	p := newProject(t)
	p.env["ANTHROPIC_BASE_URL"] = main.BaseURL("anthropic")
	p.env["OPENAI_BASE_URL"] = spare.BaseURL("openai")
	p.options.Model = "anthropic/a"
	p.options.Fallback = []string{"gemini/has-no-key", "gemini/nor-this, openai/b"}
	p.run("Go.", session.Done)
	p.equal([]any{askedModels(main), askedModels(spare)}, "[[a a] [b b]]")
	moved := p.open().State().Model
	p.contains(moved.Reason+strings.Join(moved.Lost, " "), "anthropic/a", "bad key", "cache reasoning")
}

func TestWrongNamesAndRulesAreRefusedAtTheStart(t *testing.T) {
	for settings, want := range map[string]string{
		`{"fallback": "nobody/x"}`:                           `no provider "nobody"`,
		`{"router": [{"model": "strong"}]}`:                  "PROVIDER/ID",
		`{"router": [{"model": "main", "afterFailure": 2}]}`: "afterFailure",
	} {
		p := newProject(t)
		p.write(".hame/settings.json", settings)
		if _, err := p.harness().Open(t.Context(), "", p.options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", settings, err)
		}
	}
}

func TestTheRouterHandsOverAfterRepeatedFailures(t *testing.T) {
	strong := mockapi.Start(t, mockapi.Use("bash", `{"command":"true"}`), mockapi.Say("strong"))
	p := newProject(t, bash("exit 1"), bash("true"), bash("exit 2"), bash("exit 3"), llmtest.Say("cheap"))
	p.env["OPENAI_BASE_URL"] = strong.BaseURL("openai")
	p.write(".hame/settings.json", `{"aliases": {"strong": "openai/b"}, "router": [{"afterFailures": 2, "model": "strong"}]}`)
	p.equal([]any{p.run("Go.", session.Done).Text, len(p.model.Requests()), askedModels(strong)}, "[strong 4 [b b]]")
	p.equal(p.run("Next.", session.Done).Text, "cheap")
}
