package explain_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/dev/testkit"
	"github.com/hame/hame/internal/inspect/explain"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
	"github.com/hame/hame/workflow"
)

func TestEachStepShowsItsCallsAndWhyTheyRanOrNot(t *testing.T) {
	s := testkit.Recorded(t)
	steps, err := explain.Timeline(t.Context(), s.Store, testkit.ID)
	testkit.Must(t, err)
	ran := steps[0].Calls[0]
	denied := steps[1].Calls[0]
	testkit.Equal(t, []any{len(steps), ran.Outcome, ran.Decisions[0].Basis, denied.Outcome}, "[3 ok default denied]")
	answer, err := explain.WhyCall(t.Context(), s.Store, testkit.ID, denied.ID)
	testkit.Must(t, err)
	testkit.InOrder(t, answer.String(), "no-private")
}

func TestAWorkflowsStepsAreItsTimeline(t *testing.T) {
	writer := &hame.Agent{Model: llmtest.New(llmtest.Say("A draft."))}
	w := &workflow.Workflow[string, string]{Name: "w", Func: func(f *workflow.Flow, topic string) (string, error) {
		draft, _ := workflow.Agent[string](f, "write", writer, topic)
		return workflow.Do(f, "shout", func(_ context.Context, s string) (string, error) { return strings.ToUpper(s), nil }, draft)
	}}
	store := &session.Memory{}
	_, _, err := w.Run(t.Context(), store, "a", "tides")
	testkit.Must(t, err)
	steps, err := explain.Timeline(t.Context(), store, "a")
	testkit.Must(t, err)
	write := steps[0].Calls[0]
	shout := steps[1].Calls[0]
	testkit.Equal(t, []any{len(steps), write.Tool, write.Subagent, shout.Result}, []any{2, "write", hame.SubagentID("a", write.ID), "A DRAFT."})
	testkit.Equal(t, []any{steps[0].Workflow, len(steps[0].Model), len(steps[0].Sources)}, []any{true, 0, 0})
	_, err = explain.ContextAt(t.Context(), store, "a", 1)
	testkit.InOrder(t, fmt.Sprint(err), "asks no model itself", write.Subagent)
}

func TestAReplyThatMiddlewareGaveIsAStepOfItsOwn(t *testing.T) {
	canned := hame.Middleware{Name: "canned", WrapModel: func(ctx context.Context, c hame.ModelCall, next hame.ModelFunc) (*llm.Reply, error) {
		if c.Run.State().Steps == 1 {
			return next(ctx, c)
		}
		return llmtest.Say("Canned.")(ctx, nil)
	}}
	s := testkit.Open(t, &hame.Agent{Middleware: []hame.Middleware{canned}}, llmtest.Say("Fresh."))
	for range 3 {
		s.Prompt("Go.", session.Done)
	}
	steps, err := explain.Timeline(t.Context(), s.Store, testkit.ID)
	testkit.Must(t, err)
	var got []any
	for _, step := range steps {
		got = append(got, step.Step, step.Text)
	}
	testkit.Equal(t, got, "[1 Canned. 2 Fresh. 3 Canned.]")
	before, err := session.BeforeStep(t.Context(), s.Store, testkit.ID, 3)
	testkit.Equal(t, []any{before, err}, []any{steps[2].Seq, nil})
}

func TestATextThatOnlyASubagentSawIsTracedToIt(t *testing.T) {
	reader := &hame.Agent{Model: llmtest.New(llmtest.Call("echo", words{"the tide table"}), llmtest.Say("Read.")), Tools: []hame.Tool{echo()}}
	w := &workflow.Workflow[string, string]{Name: "w", Func: func(f *workflow.Flow, topic string) (string, error) {
		return workflow.Agent[string](f, "read", reader, topic)
	}}
	store := &session.Memory{}
	_, _, err := w.Run(t.Context(), store, "a", "tides")
	testkit.Must(t, err)
	below, err := explain.Subagents(t.Context(), store, "a")
	testkit.Must(t, err)
	answer, err := explain.WhyAbout(t.Context(), store, "a", "tide table")
	testkit.Must(t, err)
	testkit.InOrder(t, answer.String(), "never in the context", "These subagents have it: "+below[0].ID)
}
