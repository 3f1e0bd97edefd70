package hame_test

import (
	"context"
	"iter"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

func TestAReplyGetsTheModelsOutputLimitAsFarAsTheWindowHasRoom(t *testing.T) {
	for _, c := range []struct{ window, most, promptBytes, want int }{
		{1_000_000, 128_000, 10, 128_000},
		{200_000, 128_000, 400_000, 48_000},
		{200_000, 128_000, 600_000, 0},
		{200_000, 8000, 10, 0},
		{200_000, 0, 10, 0},
	} {
		f := setUp(t, llmtest.Say("Done."))
		f.model.Facts.Window = c.window
		f.model.Facts.MaxOutput = c.most
		f.run(strings.Repeat("x", c.promptBytes), session.Done)
		f.equal(f.model.Requests()[0].MaxOutput, c.want)
	}
}

func TestThinkingThatTheLimitCutIsTriedAgainOnlyIfThatIsFree(t *testing.T) {
	for cost, requests := range map[float64]int{2.5: 1, 0: 2} {
		thought := &llm.Message{Role: llm.RoleAssistant, Parts: []llm.Part{{Kind: llm.KindReasoning, Text: "Hmm"}}}
		cut := func(context.Context, *llm.Request) (*llm.Reply, error) {
			return &llm.Reply{Message: thought, Stop: llm.StopLength, Usage: llm.Usage{Input: 10, Output: 128_000}, Cost: &cost}, nil
		}
		f := setUp(t, cut, cut, cut)
		result := f.run("Go.", session.Limit)
		f.inOrder(result.Reason, "still thinking", "max_output")
		f.equal(len(f.model.Requests()), requests)
		f.equal(*result.Cost, cost)
	}
}

// uncounted is a model whose server counts no tokens.
type uncounted struct{ llm.Model }

func (m uncounted) Stream(ctx context.Context, req *llm.Request) iter.Seq2[llm.Chunk, error] {
	return func(yield func(llm.Chunk, error) bool) {
		reply, err := llm.Complete(ctx, m.Model, req)
		if err == nil {
			reply = &llm.Reply{Message: reply.Message, Stop: reply.Stop, Cost: new(0.0)}
		}
		yield(llm.Chunk{Reply: reply}, err)
	}
}

func TestBudgetsHoldWhenAServerCountsNoTokens(t *testing.T) {
	for cause, budget := range map[session.Cause]session.Budget{session.CauseCost: {Cost: 0.015}, session.CauseTokens: {Tokens: 15_000}} {
		f := setUp(t, say("a"), say("b"), say("c"), llmtest.Say("Done."))
		f.model.Facts.Price = &llm.Price{Input: 1, Output: 1}
		f.agent.Model = uncounted{f.model}
		f.agent.Budget = budget
		result := f.run(strings.Repeat("word", 10_000), session.Limit)
		f.equal(result.Cause, cause)
		f.equal(result.Steps, 2)
		f.equal(result.Estimated, true)
	}
}

func TestTheEstimateCountsArgumentsThatWereCut(t *testing.T) {
	cut := llm.ParseCall("c", "write", `{"content":"`+strings.Repeat("word ", 2000), true)
	f := setUp(t, func(context.Context, *llm.Request) (*llm.Reply, error) {
		message := &llm.Message{Role: llm.RoleAssistant, Parts: []llm.Part{{Kind: llm.KindCall, Call: &cut}}}
		return &llm.Reply{Message: message, Stop: llm.StopLength}, nil
	}, llmtest.Say("Done."))
	f.agent.Model = uncounted{f.model}
	if output := f.run("Go.", session.Done).Usage.Output; output < 2000 {
		t.Errorf("2,000 words were taken for %d tokens", output)
	}
}

func TestTheRetriesOfARateLimitOutlastItsMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		started := time.Now()
		limited := func(ctx context.Context, req *llm.Request) (*llm.Reply, error) {
			if time.Since(started) < time.Minute {
				return nil, &llm.Error{Class: llm.Retry, RateLimited: true, Message: "too many tokens a minute"}
			}
			return llmtest.Say("Done.")(ctx, req)
		}
		f := setUp(t, slices.Repeat([]llmtest.Turn{limited}, 6)...)
		f.agent.Backoff = 0
		f.run("Go.", session.Done)
	})
}
