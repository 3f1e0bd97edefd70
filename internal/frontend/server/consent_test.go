package server_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/hame/hame/client"
	"github.com/hame/hame/dev/testkit"
	"github.com/hame/hame/internal/feature/undo"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

func (s *site) rewind(id string, body args) (plan undo.Plan) {
	s.Helper()
	s.must(s.Do(s.ctx, http.MethodPost, "/v1/sessions/"+id+"/rewind", body, &plan))
	return plan
}

func (s *site) prompt(id, text string) {
	s.Helper()
	s.ok(s.Send(s.ctx, id, client.Message{Text: text}))
	s.reaches(id, session.Done)
}

func (s *site) content(path string) string {
	data, _ := os.ReadFile(s.root + "/" + path) // a missing file reads as empty
	return string(data)
}

func TestAWriteOverAFileThatCameAfterTheQuestionIsAskedAgain(t *testing.T) {
	s := newSite(t, write("a.txt"), llmtest.Say("Written.")).start()
	s.ok(s.Create(s.ctx, client.Create{Name: "a", Mode: "ask", Message: &client.Message{Text: "go"}}))
	first := s.reaches("a", session.Paused).Pending[0]
	s.must(os.WriteFile(s.root+"/a.txt", []byte("mine\n"), 0o644))
	s.ok(s.Answer(s.ctx, "a", first.ID, session.Answer{Allow: true}))
	second := s.reaches("a", session.Paused).Pending[0]
	testkit.Equal(t, []any{strings.Contains(second.Preview, "-mine"), s.content("a.txt")}, "[true mine\n]")
	s.refused("not_pending")(s.Answer(s.ctx, "a", first.ID, session.Answer{Allow: true}))
	s.ok(s.Answer(s.ctx, "a", second.ID, session.Answer{Allow: true}))
	s.reaches("a", session.Done)
	testkit.Equal(t, s.content("a.txt"), "hello\n")
}

func TestARewindCarriesOutOnlyThePlanThatItNames(t *testing.T) {
	s := newSite(t, write("a.txt"), llmtest.Say("One."), write("b.txt"), llmtest.Say("Two.")).start()
	s.ok(s.Create(s.ctx, client.Create{Name: "a"}))
	s.prompt("a", "first")
	shown := s.rewind("a", args{"dry_run": true})
	s.prompt("a", "second")
	response, body := s.raw("POST", "/v1/sessions/a/rewind", fmt.Sprintf(`{"plan": %q}`, shown.ID))
	var refusal struct {
		Code string
		Plan undo.Plan
	}
	s.must(json.Unmarshal([]byte(body), &refusal))
	testkit.Equal(t, []any{response.StatusCode, refusal.Code, refusal.Plan.Changes[0].Path, exists(s.root + "/b.txt")}, "[409 changed b.txt true]")

	s.must(os.WriteFile(s.root+"/b.txt", []byte("the user's\n"), 0o644))
	_, body = s.raw("POST", "/v1/sessions/a/rewind", fmt.Sprintf(`{"plan": %q}`, refusal.Plan.ID))
	s.must(json.Unmarshal([]byte(body), &refusal))
	testkit.Equal(t, []any{len(refusal.Plan.Changes), refusal.Plan.Kept[0].Path}, "[0 b.txt]")
	testkit.Equal(t, s.rewind("a", args{"plan": refusal.Plan.ID}).Messages[0].Text, "second")
}

func TestARewindGivesBackThePromptsAndTheQueue(t *testing.T) {
	stuck := newGate()
	s := newSite(t, llmtest.Say("One."), llmtest.Say("Two."), stuck.before(llmtest.Say("Never.")), llmtest.Say("Anew.")).start()
	s.ok(s.Create(s.ctx, client.Create{Name: "a"}))
	s.prompt("a", "first")
	s.prompt("a", "second")
	s.ok(s.Send(s.ctx, "a", client.Message{Text: "third"}))
	<-stuck.reached
	s.ok(s.Send(s.ctx, "a", client.Message{Text: "then push it", As: "follow_up"}))
	s.ok(s.Cancel(s.ctx, "a"))
	state, err := session.Load(s.ctx, s.harness.Store(), "a")
	s.must(err)
	var second int64
	for _, item := range state.Items {
		if item.Message.Text() == "second" {
			second = item.Seq
		}
	}
	testkit.Equal(t, s.rewind("a", args{"message": second}).Messages, "[{second [] [] false} {third [] [] false} {then push it [] [] true}]")
	s.prompt("a", "anew")
	if got := said(s.model.Requests()[3]); !strings.Contains(got, "first") || strings.Contains(got, "second") {
		t.Errorf("the model got %s", got)
	}
	testkit.Equal(t, s.rewind("a", args{"undo": true}).Messages, "[{anew [] [] false}]")
	s.refused("unusable")(nil, s.Do(s.ctx, http.MethodPost, "/v1/sessions/a/rewind", args{"message": 1}, nil))
}

func TestOneFileIsTakenBackAndThatIsUndone(t *testing.T) {
	s := newSite(t, write("a.txt"), write("b.txt"), llmtest.Say("Done."), llmtest.Say("Noted.")).start()
	s.ok(s.Create(s.ctx, client.Create{Name: "a"}))
	s.prompt("a", "go")
	plan := s.rewind("a", args{"path": "a.txt"})
	testkit.Equal(t, []any{plan.Changes, plan.Conversation, exists(s.root + "/a.txt"), exists(s.root + "/b.txt")}, "[[{a.txt remove }] false false true]")
	s.prompt("a", "and now")
	if got := said(s.model.Requests()[3]); !strings.Contains(got, "put a.txt back") {
		t.Errorf("the model got %s", got)
	}
	s.rewind("a", args{"undo": true})
	testkit.Equal(t, s.content("a.txt"), "hello\n")
}

func TestOnlyTheLatestPlanCanBeAcceptedAndOnlyIntoAPermittedMode(t *testing.T) {
	s := newSite(t, llmtest.Say("Plan: one."), llmtest.Say("Plan: two."), write("a.txt"))
	s.config.Options.Mode = "ask"
	s.start()
	s.ok(s.Create(s.ctx, client.Create{Name: "a", Mode: "plan"}))
	var standing struct {
		Plan int64
		Mode string
	}
	look := func() { s.must(s.Do(s.ctx, http.MethodGet, "/v1/sessions/a", nil, &standing)) }
	accept := func(mode string) error {
		return s.Do(s.ctx, http.MethodPost, "/v1/sessions/a/messages", args{"text": "Do it.", "accept": args{"plan": standing.Plan, "mode": mode}}, nil)
	}
	s.prompt("a", "plan it")
	look()
	s.prompt("a", "plan it otherwise")
	s.refused("changed")(nil, accept("ask"))
	look()
	s.refused("forbidden")(nil, accept("auto"))
	testkit.Equal(t, standing.Mode, "plan")
	s.must(accept("ask"))
	s.reaches("a", session.Paused)
	look()
	testkit.Equal(t, standing.Mode, "ask")
}
