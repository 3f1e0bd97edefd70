package workflow_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
	"github.com/hame/hame/workflow"
)

type numbers = workflow.Workflow[int, int]

// counter is a step's function that doubles, and counts its calls.
type counter struct {
	calls int
	fail  error
}

func (c *counter) double(_ context.Context, n int) (int, error) {
	c.calls++
	return 2 * n, c.fail
}

func equal(t *testing.T, want string, got ...any) {
	t.Helper()
	if fmt.Sprintf("%v", got[:]) != want {
		t.Fatalf("got %v, want %s", got[:], want)
	}
}

// doubleThenAsk pauses after its first step.
func doubleThenAsk(c *counter, name string) *numbers {
	return &numbers{Name: "w", Func: func(f *workflow.Flow, n int) (int, error) {
		n, err := workflow.Do(f, name, c.double, n)
		if err != nil {
			return 0, err
		}
		answer, err := workflow.Approve(f, "ok", n)
		if !answer.Allow {
			return -1, err
		}
		return n, nil
	}}
}

func TestAPauseRepeatsNoStepAndNeedsNoModel(t *testing.T) {
	for allow, want := range map[bool]string{true: "[6 <nil> 1]", false: "[-1 <nil> 1]"} {
		c := &counter{}
		store := session.NewFiles(t.TempDir())
		_, result, _ := doubleThenAsk(c, "double").Run(t.Context(), store, "a", 3)
		equal(t, `[paused question {"input":6}]`, result.Status, result.Cause, string(result.Pending[0].Args))
		equal(t, "[<nil>]", workflow.Answer(t.Context(), store, "a", result.Pending[0].ID, session.Answer{Allow: allow}))
		for range 2 { // the second time, it is done already
			out, _, err := doubleThenAsk(c, "double").Resume(t.Context(), store, "a")
			equal(t, want, out, err, c.calls)
		}
	}
}

func TestChangedCodeOrInputIsRefusedAndLosesNothing(t *testing.T) {
	c := &counter{}
	store := &session.Memory{}
	doubleThenAsk(c, "double").Run(t.Context(), store, "a", 3)
	_, _, renamed := doubleThenAsk(c, "twice").Resume(t.Context(), store, "a")
	_, _, otherInput := doubleThenAsk(c, "double").Run(t.Context(), store, "a", 4)
	equal(t, "[true true]", errors.Is(renamed, workflow.ErrChanged), errors.Is(otherInput, workflow.ErrChanged))

	w := doubleThenAsk(c, "double")
	w.Approve = func(context.Context, session.Question) (session.Answer, error) {
		return session.Answer{Allow: true}, nil
	}
	out, _, err := w.Resume(t.Context(), store, "a")
	equal(t, "[6 <nil> 1]", out, err, c.calls)
}

func TestResumeTriesAFailedDoAgainButNeverAOnce(t *testing.T) {
	type step func(*workflow.Flow, string, func(context.Context, int) (int, error), int) (int, error)
	for want, take := range map[string]step{"[6 2]": workflow.Do[int, int], "[0 1]": workflow.Once[int, int]} {
		c := &counter{fail: errors.New("the bank is closed")}
		w := &numbers{Name: "w", Func: func(f *workflow.Flow, n int) (int, error) { return take(f, "pay", c.double, n) }}
		store := &session.Memory{}
		_, result, err := w.Run(t.Context(), store, "a", 3)
		failed, _ := errors.AsType[*workflow.StepError](err)
		equal(t, "[failed pay Error: the bank is closed]", result.Status, failed.Step, failed.Message)
		c.fail = nil
		out, _, _ := w.Resume(t.Context(), store, "a")
		equal(t, want, out, c.calls)
	}
}

func TestMapRunsBranchesSideBySideAndKeepsTheirOrder(t *testing.T) {
	var arrived sync.WaitGroup
	arrived.Add(3)
	meet := func(_ context.Context, n int) (int, error) {
		arrived.Done()
		arrived.Wait()
		return n * n, nil
	}
	w := &workflow.Workflow[[]int, []int]{Name: "w", Func: func(f *workflow.Flow, all []int) ([]int, error) {
		return workflow.Map(f, "each", all, func(f *workflow.Flow, n int) (int, error) { return workflow.Do(f, "square", meet, n) })
	}}
	out, _, err := w.Run(t.Context(), &session.Memory{}, "", []int{3, 1, 3})
	equal(t, "[[9 1 9] <nil>]", out, err)
}

func TestGatesJudgeToolSteps(t *testing.T) {
	type order struct{ ID int }
	lookup := hame.Func("lookup", "", func(_ context.Context, in order) (order, error) { return order{in.ID + 1}, nil })
	w := &numbers{Name: "w", Func: func(f *workflow.Flow, n int) (int, error) {
		found, err := workflow.Tool[order](f, lookup, order{n})
		return found.ID, err
	}}
	w.Gates = []hame.Gate{hame.GateFunc(func(_ context.Context, c *hame.Call) session.Decision {
		if strings.Contains(string(c.Args), "13") {
			return session.Decision{Verdict: session.Deny}
		}
		return session.Decision{}
	})}
	out, _, err := w.Run(t.Context(), &session.Memory{}, "", 1)
	equal(t, "[2 <nil>]", out, err)
	_, _, err = w.Run(t.Context(), &session.Memory{}, "", 13)
	denied, _ := errors.AsType[*workflow.StepError](err)
	equal(t, "[denied]", denied.Outcome)
}

func TestOneBudgetCoversAllAgentsAndResumeRenewsIt(t *testing.T) {
	model := llmtest.Func(llmtest.Say(`{"value":1}`))
	w := &numbers{Name: "w", Budget: session.Budget{Steps: 2}, Func: func(f *workflow.Flow, n int) (sum int, _ error) {
		for range n {
			one, err := workflow.Agent[int](f, "one", &hame.Agent{Model: model}, "Say 1.")
			if err != nil {
				return 0, err
			}
			sum += one
		}
		return sum, nil
	}}
	store := &session.Memory{}
	_, result, _ := w.Run(t.Context(), store, "a", 3)
	equal(t, "[limit steps 2]", result.Status, result.Cause, len(model.Requests()))
	out, _, err := w.Resume(t.Context(), store, "a")
	equal(t, "[3 <nil> 3]", out, err, len(model.Requests()))
}

func TestAConversationAndAWorkflowKeepToTheirOwnSessions(t *testing.T) {
	store := &session.Memory{}
	doubleThenAsk(&counter{}, "double").Run(t.Context(), store, "a", 3)
	s, _ := (&hame.Agent{Model: llmtest.New()}).Open(t.Context(), store, "a")
	_, err := s.Run(t.Context(), hame.Input{Text: "Hello."})
	if err == nil || !strings.Contains(err.Error(), `belongs to the workflow "w"`) {
		t.Fatal(err)
	}
}

func TestAResultThatJSONWouldLoseIsRefusedBeforeItsStepRuns(t *testing.T) {
	type hidden struct{ amount int }
	ran := false
	w := &numbers{Name: "w", Func: func(f *workflow.Flow, n int) (int, error) {
		out, err := workflow.Do(f, "hide", func(context.Context, int) (hidden, error) {
			ran = true
			return hidden{n}, nil
		}, n)
		return out.amount, err
	}}
	_, _, err := w.Run(t.Context(), &session.Memory{}, "", 3)
	equal(t, "[true false]", err != nil, ran)
}

func TestAFailureThatLaterStepsHandledIsNotTriedAgain(t *testing.T) {
	ship := &counter{fail: errors.New("no stock")}
	refund := &counter{}
	w := &numbers{Name: "w", Func: func(f *workflow.Flow, n int) (int, error) {
		shipped, err := workflow.Do(f, "ship", ship.double, n)
		if err != nil {
			workflow.Once(f, "refund", refund.double, n)
		}
		return shipped, err
	}}
	store := &session.Memory{}
	w.Run(t.Context(), store, "a", 3)
	ship.fail = nil
	_, _, err := w.Resume(t.Context(), store, "a")
	equal(t, "[1 1 false]", ship.calls, refund.calls, errors.Is(err, workflow.ErrChanged))
}
