package route_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/hame/hame"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/route"
	"github.com/hame/hame/session"
)

func chain(main llmtest.Turn, spare llmtest.Turn) (agent *hame.Agent, first, second *llmtest.Model) {
	first = llmtest.Func(main)
	second = llmtest.Func(spare)
	first.Facts.ID = "first"
	second.Facts.ID = "second"
	return &hame.Agent{Model: first, Backoff: time.Microsecond, Middleware: []hame.Middleware{route.Fallback(route.Ready(second))}}, first, second
}

func TestOnlyTheLastModelGetsAllItsRetriesAndAResumeStartsAtTheTop(t *testing.T) {
	down := llmtest.Fail(&llm.Error{Class: llm.Retry, Message: "down"})
	agent, first, second := chain(down, down)
	s, err := agent.Open(t.Context(), &session.Memory{}, "")
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	for i, prompt := range []string{"Go.", ""} {
		result, _ := s.Run(t.Context(), hame.Input{Text: prompt})
		if a, b := len(first.Requests()), len(second.Requests()); a != 3*(i+1) || b != 6*(i+1) || !strings.Contains(result.Reason, "first") || !strings.Contains(result.Reason, "second") {
			t.Errorf("%d and %d requests: %s", a, b, result.Reason)
		}
	}
}

func TestACancelOrAStopIsNoFailure(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for _, turn := range []llmtest.Turn{
		llmtest.Fail(&hame.Stop{Status: session.Limit, Reason: "spent"}),
		func(context.Context, *llm.Request) (*llm.Reply, error) {
			cancel()
			return nil, errors.New("cut")
		},
	} {
		agent, _, second := chain(turn, llmtest.Say("ok"))
		if result, _ := agent.Run(ctx, "Go."); len(second.Requests()) > 0 || result.Status != session.Limit && result.Status != session.Cancelled {
			t.Errorf("got %+v", result)
		}
	}
}
