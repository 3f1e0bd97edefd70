package hame_test

import (
	"context"
	"encoding/json"
	"errors"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

func pendingIDs(result *hame.Result) (ids []string) {
	for _, q := range result.Pending {
		ids = append(ids, q.ID)
	}
	return ids
}

func rewrite(to *string) hame.Gate {
	return hame.GateFunc(func(context.Context, *hame.Call) session.Decision {
		return session.Decision{Rewrite: json.RawMessage(`{"word":"` + *to + `"}`)}
	})
}

func TestStrictestVerdictWinsAndTheModelIsToldWhy(t *testing.T) {
	f := setUp(t, say("bad"), llmtest.Say("ok"))
	f.agent.Gates = []hame.Gate{gate(session.Allow, "bad"), gate(session.Deny, "bad"), gate(session.Ask, "bad")}
	f.equal([]any{f.run("Go.", session.Done).Denied[0].Reason, f.ran}, "[it holds bad ]")
	f.inOrder(f.sent(), "Denied: it holds bad", "test-rule")
}

func TestApprovalsAreStoredAndKeepCallOrder(t *testing.T) {
	f := setUp(t, say("a", "ask1", "b", "ask2"), llmtest.Say("ok"))
	f.agent.Gates = []hame.Gate{gate(session.Ask, "ask")}
	f.equal([]any{pendingIDs(f.run("Go.", session.Paused)), f.ran}, "[[id_ask1 id_ask2] a]")
	f.equal(pendingIDs(f.run("", session.Paused)), "[id_ask1 id_ask2]")
	f.answer("id_ask1", session.Answer{Allow: true})
	f.equal([]any{pendingIDs(f.run("", session.Paused)), f.ran}, "[[id_ask2] a ask1 b]")
	f.answer("id_ask2", session.Answer{Text: "too risky"})
	f.agent.Gates = nil // a refusal stands even when the rules no longer ask
	f.equal([]any{len(f.run("", session.Done).Denied), f.ran}, "[1 a ask1 b]")
	f.inOrder(f.sent(), "too risky")
	if err := f.open().Answer(t.Context(), "id_ask2", session.Answer{Allow: true}); !errors.Is(err, session.ErrNotPending) {
		t.Fatal(err)
	}
}

func TestApprovalCoversOnlyTheArgumentsShownAndNoDenyRule(t *testing.T) {
	f := setUp(t, say("a"), llmtest.Say("ok"))
	to := "ask-one"
	f.agent.Gates = []hame.Gate{gate(session.Ask, "ask"), rewrite(&to)}
	f.answer(f.run("Go.", session.Paused).Pending[0].ID, session.Answer{Allow: true})
	to = "ask-two"
	f.answer(f.run("", session.Paused).Pending[0].ID, session.Answer{Allow: true})
	f.agent.Gates = append(f.agent.Gates, gate(session.Deny, "two"))
	f.equal([]any{len(f.run("", session.Done).Denied), f.ran}, "[1 ]")
}

func TestResumingUnderOtherRulesJudgesWaitingCallsAfresh(t *testing.T) {
	f := setUp(t, say("ask1", "ask2"), llmtest.Say("ok"))
	f.agent.Gates = []hame.Gate{gate(session.Ask, "ask")}
	f.run("Go.", session.Paused)
	f.agent.Gates = []hame.Gate{gate(session.Deny, "ask2")}
	f.equal([]any{len(f.run("", session.Done).Denied), f.ran}, "[1 ask1]")
}

func TestNewPromptRunsWhatWasApprovedAndDropsTheRest(t *testing.T) {
	f := setUp(t, say("ask1", "ask2"), llmtest.Say("ok"))
	f.agent.Gates = []hame.Gate{gate(session.Ask, "ask")}
	f.run("Go.", session.Paused)
	f.answer("id_ask1", session.Answer{Allow: true})
	f.run("Something else.", session.Done)
	f.inOrder(f.sent(), "said ask1", "Not run", "Something else.")
}

func TestRefusingNeverWaits(t *testing.T) {
	f := setUp(t, say("ask", "b"), llmtest.Say("ok"))
	f.agent.Gates = []hame.Gate{gate(session.Ask, "ask")}
	f.agent.Asking = hame.Refuse
	f.equal([]any{len(f.run("Go.", session.Done).Denied), f.ran}, "[1 b]")
}

func TestRunningCallCanAskOnlyIfSomeoneAttends(t *testing.T) {
	f := setUp(t, say("a"), llmtest.Say("ok"), say("b"), llmtest.Say("ok"))
	f.agent.Tools[0].Run = func(ctx context.Context, c *hame.Call) (hame.Output, error) {
		answer, err := c.Run.Session().Ask(ctx, session.Question{Text: "Which?"})
		return hame.Output{Text: answer.Text}, err
	}
	f.run("Go.", session.Done)
	f.agent.Asking = hame.Attend
	s := f.open()
	go func() {
		if state, err := s.Log().Await(t.Context(), func(s *session.State) bool { return len(s.Pending()) > 0 }); err == nil {
			s.Answer(t.Context(), state.Pending()[0].ID, session.Answer{Allow: true, Text: "the blue one"})
		}
	}()
	f.runIn(t.Context(), s, hame.Input{Text: "Again."}, session.Done)
	f.inOrder(f.sent(), "nobody is there", "the blue one")
}

func TestSubagentIsBoundByItsCallerAndItsQuestionsReachTheUser(t *testing.T) {
	f := setUp(t, llmtest.Call("helper", map[string]string{"prompt": "Help."}), llmtest.Say("ok"))
	child := &hame.Agent{Model: llmtest.New(say("bad"), say("ask"), llmtest.Say("Helped.")), Tools: f.agent.Tools}
	f.agent.Tools = []hame.Tool{child.Tool("helper", "")}
	f.agent.Gates = []hame.Gate{gate(session.Deny, "bad"), gate(session.Ask, "ask")}
	f.equal(pendingIDs(f.run("Go.", session.Paused)), "[id_ask]")
	f.answer("id_ask", session.Answer{Allow: true})
	result := f.run("", session.Done)
	f.equal([]any{f.ran, result.Steps, len(result.Denied)}, "[ask 5 1]")
	f.inOrder(f.sent(), "tool:Helped.")
}

func TestSubagentsCircleReachesItsParent(t *testing.T) {
	f := setUp(t, llmtest.Call("helper", map[string]string{"prompt": "Help."}), llmtest.Say("ok"))
	child := &hame.Agent{Model: llmtest.Func(say("same")), Tools: f.agent.Tools}
	f.agent.Tools = []hame.Tool{child.Tool("helper", "")}
	f.run("Go.", session.Done)
	f.inOrder(f.sent(), "stopped early", "circles")
	f.equal(f.count("noticed"), 1)
}
