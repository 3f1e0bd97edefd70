package hame_test

import (
	"context"
	"encoding/json"
	"errors"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

var numberSchema = json.RawMessage(`{"type":"object","required":["n"]}`)

func TestAFollowUpKeepsItsSchemaAcrossARestart(t *testing.T) {
	f := setUp(t, llmtest.Say("free text"), llmtest.Say("no JSON"), llmtest.Say(`Here: {"n":1}`))
	f.must(f.open().FollowUp(t.Context(), hame.Input{Text: "Count.", Schema: numberSchema}))
	f.equal(f.run("Go.", session.Done).Text, `{"n":1}`)
	f.equal(len(f.model.Requests()[0].Schema), 0)
	f.inOrder(f.sent(), "free text", "Count.", string(numberSchema), "does not fit")
}

func TestASchemaThatCannotBeUsedIsRefused(t *testing.T) {
	f := setUp(t)
	s := f.open()
	f.failsWith(s.Steer(t.Context(), hame.Input{Text: "Count.", Schema: numberSchema}), "use FollowUp")
	f.failsWith(s.FollowUp(t.Context(), hame.Input{Text: "Count.", Schema: json.RawMessage(`{"type":1}`)}), "not valid")
	f.equal(s.State().Seq, 0)
}

func TestAMessageWithdrawnWhileItsHooksRunIsNeverSent(t *testing.T) {
	f := setUp(t, llmtest.Say("Done."))
	f.agent.Middleware = []hame.Middleware{{OnInput: func(ctx context.Context, r *hame.Run, parts []llm.Part) ([]llm.Part, error) {
		err := r.Session().Withdraw(ctx, r.State().Queue[0].Seq)
		f.equal(errors.Is(err, session.ErrNotQueued), parts[0].Text == "Go.") // a run's prompt cannot be
		return parts, nil
	}}}
	s := f.open()
	f.must(s.Steer(t.Context(), hame.Input{Text: "Never mind."}))
	f.runIn(t.Context(), s, hame.Input{Text: "Go."}, session.Done)
	f.equal([]any{f.sent(), f.count("admitted")}, "[user:Go. 1]")
}
