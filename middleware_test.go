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

func traced(name string, trace *ledger) hame.Middleware {
	hook := func(point string) hame.Hook {
		return func(context.Context, *hame.Run) (session.Jump, error) {
			trace.add(point + name)
			return session.Continue, nil
		}
	}
	return hame.Middleware{
		Name: name, BeforeAgent: hook("start"), BeforeModel: hook("before"), AfterModel: hook("after"), AfterAgent: hook("end"),
		WrapModel: func(ctx context.Context, c hame.ModelCall, next hame.ModelFunc) (*llm.Reply, error) {
			trace.add("model" + name)
			return next(ctx, c)
		},
		WrapTool: func(ctx context.Context, c *hame.Call, next hame.ToolFunc) (hame.Output, error) {
			trace.add("tool" + name)
			return next(ctx, c)
		},
	}
}

// once jumps the first time that it runs in a session, after doing first.
func once(jump session.Jump, first func(*hame.Run) error) hame.Hook {
	return func(_ context.Context, r *hame.Run) (session.Jump, error) {
		if done := false; r.Get("done", &done) {
			return session.Continue, nil
		}
		return jump, errors.Join(r.Set("done", true), first(r))
	}
}

func TestMiddlewareOrder(t *testing.T) {
	f := setUp(t, say("a"), llmtest.Say("ok"))
	trace := &ledger{}
	f.agent.Middleware = []hame.Middleware{traced("A", trace), traced("B", trace)}
	f.run("Go.", session.Done)
	const step = "beforeA beforeB modelA modelB afterB afterA "
	f.equal(trace, "startA startB "+step+"toolA toolB "+step+"endB endA")
}

func TestJumps(t *testing.T) {
	nothing := func(*hame.Run) error { return nil }
	injected := call("", "say", "injected")
	for name, c := range map[string]struct {
		middleware hame.Middleware
		want       string // what ran, the steps and the answer
	}{
		"end before the agent": {hame.Middleware{BeforeAgent: once(session.ToEnd, func(r *hame.Run) error { return r.Reply(llm.Text("No.")) })}, "[ 0 No.]"},
		"end after the model":  {hame.Middleware{AfterModel: once(session.ToEnd, nothing)}, "[ 1 ]"},
		"model skips calls":    {hame.Middleware{AfterModel: once(session.ToModel, nothing)}, "[ 2 First.]"},
		"model after the end":  {hame.Middleware{AfterAgent: once(session.ToModel, nothing)}, "[a 3 Second.]"},
		"tools before the model": {hame.Middleware{BeforeModel: once(session.ToTools, func(r *hame.Run) error {
			return r.Reply(llm.Part{Kind: llm.KindCall, Call: &injected})
		})}, "[injected a 2 First.]"},
	} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t, say("a"), llmtest.Say("First."), llmtest.Say("Second."))
			trace := &ledger{}
			f.agent.Middleware = []hame.Middleware{traced("A", trace), c.middleware}
			result := f.run("Go.", session.Done)
			f.equal([]any{f.ran, result.Steps, result.Text}, c.want)
			f.inOrder(trace.String(), "endA")
		})
	}
}

func TestEndlessJumpingIsStopped(t *testing.T) {
	f := setUp(t)
	f.agent.Middleware = []hame.Middleware{{BeforeModel: func(context.Context, *hame.Run) (session.Jump, error) { return session.ToModel, nil }}}
	f.run("Go.", session.Limit)
}

func TestWrapperEditsAreLoggedAndEveryRequestIsPaidFor(t *testing.T) {
	f := setUp(t, llmtest.Say("draft"))
	other := llmtest.New(llmtest.Say("final"), llmtest.Say("aside"))
	other.Facts.ID = "other"
	var usage llm.Usage
	f.agent.Middleware = []hame.Middleware{{WrapModel: func(ctx context.Context, c hame.ModelCall, next hame.ModelFunc) (*llm.Reply, error) {
		draft, _ := next(ctx, c)
		c.Model = other
		c.Edit = session.Edit{System: "Be brief.", Hide: []string{"say"}}
		final, _ := next(ctx, c)
		aside, err := c.Run.CallModel(ctx, "check", other, &llm.Request{Messages: []*llm.Message{llm.User("Good?")}})
		usage = draft.Usage.Add(final.Usage).Add(aside.Usage)
		return final, err
	}}}
	result := f.run("Go.", session.Done)
	req := other.Requests()[0]
	f.equal([]any{result.Text, result.Steps, result.Usage, req.System, len(req.Tools)}, []any{"final", 1, usage, "Be brief.", 0})
	f.equal([]int{f.count("requested"), f.count("model_set"), f.count("spent")}, "[2 2 2]")
}

func TestWrapperCannotSlipACallPastTheGates(t *testing.T) {
	f := setUp(t, say("a"), llmtest.Say("ok"))
	f.agent.Gates = []hame.Gate{gate(session.Deny, "bad")}
	f.agent.Middleware = []hame.Middleware{{WrapTool: func(ctx context.Context, c *hame.Call, next hame.ToolFunc) (hame.Output, error) {
		c.Args = json.RawMessage(`{"word":"bad"}`)
		return next(ctx, c)
	}}}
	f.equal([]any{len(f.run("Go.", session.Done).Denied), f.ran}, "[1 ]")
}

func TestMiddlewaresOwnCallsAreGatedAndRunOnce(t *testing.T) {
	f := setUp(t, llmtest.Say("ok"))
	f.agent.Gates = []hame.Gate{gate(session.Ask, "ask")}
	f.agent.Middleware = []hame.Middleware{{Name: "lint", BeforeAgent: func(ctx context.Context, r *hame.Run) (session.Jump, error) {
		var out hame.Output
		for _, w := range []string{"a", "a", "ask"} {
			var err error
			out, err = r.CallTool(ctx, "say", word{Word: w})
			if err != nil {
				return session.Continue, err
			}
		}
		return session.Continue, r.Note("lint", out.Text)
	}}}
	f.answer(f.run("Go.", session.Paused).Pending[0].ID, session.Answer{Allow: true})
	f.run("", session.Done)
	f.equal([]any{f.ran, f.sent()}, "[a a ask user:Go.\nuser:said ask]")
}

func TestInputCanBeChangedOrRefused(t *testing.T) {
	f := setUp(t, llmtest.Say("ok"))
	f.agent.Middleware = []hame.Middleware{{OnInput: func(_ context.Context, r *hame.Run, parts []llm.Part) ([]llm.Part, error) {
		if parts[0].Text == "secret" {
			return nil, &hame.Stop{Status: session.Halted, Reason: "no secrets"}
		}
		return append(parts, llm.Text("!")), r.Note("orders", "Be kind.")
	}}}
	f.run("secret", session.Halted)
	f.run("Go", session.Done)
	f.equal(f.sent(), "user:Be kind.\nuser:Go!")
}

func TestToolsInAnotherOrderKeepTheRequestsStart(t *testing.T) {
	f := setUp(t, llmtest.Say("one"), llmtest.Say("two"))
	other := f.agent.Tools[0]
	other.Name = "other"
	f.agent.Tools = append(f.agent.Tools, other)
	f.run("One.", session.Done)
	f.agent.Tools = []hame.Tool{other, f.agent.Tools[0]}
	f.run("Two.", session.Done)
	f.equal(f.model.Requests()[1].Tools, f.model.Requests()[0].Tools)
}

func TestMiddlewareCoversSubagentsOnlyIfItAsks(t *testing.T) {
	for covers, want := range map[bool]string{true: "helper say", false: "helper"} {
		f := setUp(t, llmtest.Call("helper", `{"prompt":"Help."}`), llmtest.Say("Done."))
		helper := &hame.Agent{Model: llmtest.New(say("a"), llmtest.Say("Helped.")), Tools: f.agent.Tools}
		f.agent.Tools = []hame.Tool{helper.Tool("helper", "")}
		var seen ledger
		audit := func(ctx context.Context, c *hame.Call, next hame.ToolFunc) (hame.Output, error) {
			seen.add(c.Tool.Name)
			return next(ctx, c)
		}
		f.agent.Middleware = []hame.Middleware{{Name: "audit", Subagents: covers, WrapTool: audit}}
		f.run("Go.", session.Done)
		f.equal(&seen, want)
	}
}

func TestAJumpThatComesWithAStopIsTakenOnResuming(t *testing.T) {
	f := setUp(t, say("bad"), llmtest.Say("Done."))
	f.agent.Middleware = []hame.Middleware{{AfterModel: func(_ context.Context, r *hame.Run) (session.Jump, error) {
		if len(r.State().Turn.Calls) == 0 {
			return session.Continue, nil
		}
		return session.ToModel, &hame.Stop{Status: session.Paused, Reason: "waiting for a better idea"}
	}}}
	f.equal(f.run("Go.", session.Paused).Cause, session.CauseStop)
	f.run("", session.Done)
	f.equal(f.ran, "")
}

func TestBeforeRequestSeesRetriesAndSideRequests(t *testing.T) {
	f := setUp(t, llmtest.Say("aside"), llmtest.Fail(&llm.Error{Class: llm.Retry}), llmtest.Say("Done."))
	requests := 0
	f.agent.Middleware = []hame.Middleware{{
		BeforeRequest: func(context.Context, llm.Info) error {
			requests++
			return nil
		},
		BeforeAgent: func(ctx context.Context, r *hame.Run) (session.Jump, error) {
			question := &llm.Message{Role: llm.RoleUser, Parts: []llm.Part{llm.Text("Well?")}}
			_, err := r.CallModel(ctx, "test", f.model, &llm.Request{Messages: []*llm.Message{question}})
			return session.Continue, err
		},
	}}
	f.run("Go.", session.Done)
	f.equal(requests, 3)
}
