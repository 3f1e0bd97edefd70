package hame_test

import (
	"context"
	"errors"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

func TestApproveAnswersForTheAgentAndItsSubagents(t *testing.T) {
	f := setUp(t, say("ask-yes", "ask-no"), llmtest.Call("helper", `{"prompt":"Help."}`), llmtest.Say("Done."))
	helper := &hame.Agent{Model: llmtest.New(say("ask-below"), llmtest.Say("Helped.")), Tools: f.agent.Tools}
	f.agent.Tools = append(f.agent.Tools, helper.Tool("helper", ""))
	f.agent.Gates = []hame.Gate{gate(session.Ask, "ask")}
	var fromSubagent []bool
	f.agent.Approve = func(_ context.Context, q session.Question) (session.Answer, error) {
		fromSubagent = append(fromSubagent, q.Session != "")
		return session.Answer{Allow: q.ID != "id_ask-no"}, nil
	}
	f.run("Go.", session.Done)
	f.equal([]any{f.ran, fromSubagent}, "[ask-yes ask-below [false false true]]")
}

func TestAnApproveThatFailsLeavesTheQuestionPending(t *testing.T) {
	f := setUp(t, say("ask"), llmtest.Say("Done."))
	f.agent.Gates = []hame.Gate{gate(session.Ask, "ask")}
	f.agent.Approve = func(context.Context, session.Question) (session.Answer, error) {
		return session.Answer{Allow: true}, errors.New("nobody is in")
	}
	result := f.run("Go.", session.Paused)
	f.equal([]any{result.Cause, f.ran}, "[question ]")
	f.answer(result.Pending[0].ID, session.Answer{Allow: true})
	f.run("", session.Done)
	f.equal(f.ran, "ask")
}

func TestObserveMayAnswer(t *testing.T) {
	f := setUp(t, say("ask"), llmtest.Say("Done."))
	f.agent.Gates = []hame.Gate{gate(session.Ask, "ask")}
	var s *hame.Session
	f.agent.Observe = func(u hame.Update) {
		if u.Event == nil {
			return
		}
		if asked, ok := u.Event.Data.(*session.Asked); ok {
			f.must(s.Answer(t.Context(), asked.Questions[0].ID, session.Answer{Allow: true}))
		}
	}
	s = f.open()
	f.runIn(t.Context(), s, hame.Input{Text: "Go."}, session.Done)
	f.equal(f.ran, "ask")
}

// previewed makes the fixture's tool ask, and show whatever diff holds at that moment.
func previewed(f *fixture, diff *string) {
	f.agent.Tools[0].Preview = func(context.Context, *hame.Call) string { return *diff }
	f.agent.Gates = []hame.Gate{gate(session.Ask, "ask")}
}

func TestAnApprovalHoldsOnlyForTheChangeThatWasShown(t *testing.T) {
	for name, below := range map[string]bool{"agent": false, "subagent": true} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t, say("ask"), llmtest.Say("Done."))
			diff := "@@ -0,0 +1 @@\n+new\n"
			previewed(f, &diff)
			if below {
				helper := &hame.Agent{Model: f.model, Tools: f.agent.Tools}
				f.agent.Tools = []hame.Tool{helper.Tool("helper", "")}
				f.use(llmtest.New(llmtest.Call("helper", `{"prompt":"Help."}`), llmtest.Say("Done.")))
			}
			first := f.run("Go.", session.Paused).Pending[0]
			diff = "@@ -1 +1 @@\n-mine \xff\n+new\n"
			f.agent.Gates = nil // as after an answer of "always"
			f.answer(first.ID, session.Answer{Allow: true})
			second := f.run("", session.Paused).Pending[0]
			f.inOrder(second.Preview, "-mine")
			f.equal([]any{f.ran, errors.Is(f.open().Answer(t.Context(), first.ID, session.Answer{Allow: true}), session.ErrNotPending)}, "[ true]")
			f.answer(second.ID, session.Answer{Allow: true})
			f.run("", session.Done)
			f.equal(f.ran, "ask")
		})
	}
}

func TestAnApprovalOutlastsAShiftOfLineNumbers(t *testing.T) {
	f := setUp(t, say("ask"), llmtest.Say("Done."))
	diff := "@@ -10 +10 @@\n-a\n+b\n"
	previewed(f, &diff)
	f.answer(f.run("Go.", session.Paused).Pending[0].ID, session.Answer{Allow: true})
	diff = "@@ -14 +14 @@\n-a\n+b\n"
	f.run("", session.Done)
	f.equal(f.ran, "ask")
}
