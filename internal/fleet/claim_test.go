package fleet

import (
	"context"
	"encoding/json"
	"os"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/model/mockapi"
	"github.com/hame/hame/llm/provider"
	"github.com/hame/hame/session"
)

func TestAnAnswerThatRacesThePauseResumesTheRun(t *testing.T) {
	ctx := t.Context()
	api := mockapi.Start(t, mockapi.Use("go", `{}`))
	model, err := provider.Open(ctx, "openai-chat/test", provider.Config{BaseURL: api.BaseURL("openai-chat"), Getenv: func(string) string { return "" }})
	if err != nil {
		t.Fatal(err)
	}
	agent := &hame.Agent{
		Model: model, Tools: []hame.Tool{hame.Func("go", "", func(context.Context, struct{}) (string, error) { return "", nil })},
		Gates: []hame.Gate{hame.GateFunc(func(context.Context, *hame.Call) session.Decision { return session.Decision{Verdict: session.Ask} })},
	}
	s, _ := agent.Open(ctx, &session.Memory{}, "s")
	result, _ := s.Run(ctx, hame.Input{Text: "Go."})
	if result.Status != session.Paused || opening(s.State(), false) != nil {
		t.Fatalf("with no answer: %s, %v", result.Status, opening(s.State(), false))
	}
	if err := s.Answer(ctx, result.Pending[0].ID, session.Answer{Allow: true}); err != nil || opening(s.State(), false) == nil {
		t.Errorf("it stays paused with its answer: %v", err)
	}
	deliberate := session.Ended{Status: session.Paused, Cause: session.CauseStop, Reason: "waiting for approval of the board"}
	if opening(&session.State{Run: session.Run{Ended: deliberate}}, false) != nil {
		t.Error("a deliberate pause is overruled")
	}
}

func TestACancelEndsOnlyTheRunThatItWasFor(t *testing.T) {
	ctx := t.Context()
	store := &session.Memory{}
	log, _ := session.Open(ctx, store, "s")
	for _, step := range []struct {
		event session.Data
		want  bool
	}{
		{&session.Created{}, true},
		{&session.Ended{Status: session.Paused}, true},
		{&session.Resumed{}, true},
		{&session.Ended{Status: session.Cancelled}, false},
		{&session.Resumed{}, false},
	} {
		if err := log.Append(ctx, session.FromUser, step.event); err != nil {
			t.Fatal(err)
		}
		if got, err := cancels(ctx, store, "s", 1); got != step.want || err != nil {
			t.Errorf("after %+v: got %v, %v", step.event, got, err)
		}
	}
}

func TestTheFirstVersionOfASpecIsRead(t *testing.T) {
	stored, _ := os.ReadFile("testdata/spec-1.json")
	spec, err := specOf(&session.State{Values: map[string]session.Stored{specName: {Value: json.RawMessage(stored)}}})
	if err != nil || spec.Git != "https://example.com/r.git" || spec.Options.Mode != "ask" || spec.Options.Budget.Steps != 9 || !spec.Attended {
		t.Errorf("got %+v, %v", spec, err)
	}
}
