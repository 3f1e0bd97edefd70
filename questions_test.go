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
