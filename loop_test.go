package hame_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/hame/hame"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

func reply(stop llm.Stop, parts ...llm.Part) llmtest.Turn {
	return func(context.Context, *llm.Request) (*llm.Reply, error) {
		return &llm.Reply{Message: &llm.Message{Parts: parts}, Stop: stop}, nil
	}
}

// endless asks for a call at every step, with the word that next gives.
func endless(next func(step int) string) *llmtest.Model {
	step := 0
	return llmtest.Func(func(ctx context.Context, req *llm.Request) (*llm.Reply, error) {
		step++
		return say(next(step))(ctx, req)
	})
}

func TestCallsRunInOrderAndTheirResultsGoBack(t *testing.T) {
	f := setUp(t, say("a", "b"), llmtest.Say("Done."))
	result := f.run("Go.", session.Done)
	f.equal([]any{result.Text, result.Steps, f.ran}, "[Done. 2 a b]")
	f.equal(f.sent(), "user:Go.\nassistant:<id_a><id_b>\ntool:said a\ntool:said b")
}

func TestReadsRunSideBySideButNotPastAChange(t *testing.T) {
	f := setUp(t, llmtest.Calls(call("1", "look", "a"), call("2", "look", "b"), call("3", "say", "change"), call("4", "look", "c")), llmtest.Say("ok"))
	var both sync.WaitGroup
	both.Add(2)
	look := hame.Func("look", "", func(_ context.Context, in word) (string, error) {
		if in.Word != "c" {
			both.Done()
			both.Wait()
		}
		return in.Word + " after [" + f.ran.String() + "]", nil
	})
	look.ReadOnly = true
	f.agent.Tools = append(f.agent.Tools, look)
	f.run("Go.", session.Done)
	f.inOrder(f.sent(), "a after []", "b after []", "said change", "c after [change]")
}

func TestBadCallsRunNothingAndSayWhy(t *testing.T) {
	f := setUp(t, llmtest.Calls(
		llm.ParseCall("1", "say", `{"word": "cu`, true), llm.Call{ID: "2", Name: "say", Args: json.RawMessage(`{"word":5}`)},
		call("3", "shout", "x"), llm.Call{ID: "4", Name: "say", Args: json.RawMessage(`{"word":"mended","times":"2"}`)},
	), llmtest.Say("ok"))
	f.run("Go.", session.Done)
	f.equal(f.ran, "mended")
	f.inOrder(f.sent(), "output limit", "do not fit the schema", `no tool named "shout". The tools are: say`)
}

func TestCallWrittenAsTextGoesThroughTheGates(t *testing.T) {
	tagged := func(w string) llmtest.Turn {
		return llmtest.Say(`<tool_call>{"name":"say","arguments":{"word":"` + w + `"}}</tool_call>`)
	}
	f := setUp(t, tagged("fine"), tagged("bad"), llmtest.Say("ok"))
	f.agent.Gates = []hame.Gate{gate(session.Deny, "bad")}
	f.equal([]any{len(f.run("Go.", session.Done).Denied), f.ran}, "[1 fine]")
}

func TestEmptyRepliesAreRetriedAndThenAnError(t *testing.T) {
	empty := reply(llm.StopEnd)
	thought := reply(llm.StopEnd, llm.Part{Kind: llm.KindReasoning, Text: "hm"})
	f := setUp(t, empty, llmtest.Say("Here."), thought, empty, thought)
	f.equal(f.run("One.", session.Done).Steps, 1)
	f.inOrder(f.run("Two.", session.Failed).Reason, "3 empty replies")
}

func TestCancelGivesEachCallOneResult(t *testing.T) {
	f := setUp(t, llmtest.Calls(call("1", "look", "slow"), call("2", "look", "quick"), call("3", "look", "slow"), call("4", "say", "never")), llmtest.Say("ok"))
	ctx, cancel := context.WithCancel(t.Context())
	var started sync.WaitGroup
	started.Add(2)
	look := hame.NewTool("look", "", func(ctx context.Context, _ *hame.Call, in word) (hame.Output, error) {
		if in.Word == "quick" {
			started.Wait()
			defer cancel()
			return hame.Output{Text: "all of it"}, nil
		}
		started.Done()
		<-ctx.Done()
		return hame.Output{Text: "so far"}, ctx.Err()
	})
	look.ReadOnly = true
	f.agent.Tools = append(f.agent.Tools, look)
	f.runIn(ctx, f.open(), hame.Input{Text: "Go."}, session.Cancelled)
	f.run("Next.", session.Done)
	f.inOrder(f.sent(), "so far", "interrupted", "all of it", "so far", "interrupted", "Not run", "Next.")
	f.equal(f.ran, "")
}

func TestRepeatedIDsAreMadeUnique(t *testing.T) {
	f := setUp(t, llmtest.Calls(call("call_0", "say", "a"), call("call_0", "say", "b")), llmtest.Calls(call("call_0", "say", "c")), llmtest.Say("ok"))
	f.run("Go.", session.Done)
	f.inOrder(f.sent(), "<call_0>", "said a", "said b", "said c")
}

func TestRefusedReasoningIsLeftOutOnce(t *testing.T) {
	refused := llmtest.Fail(&llm.Error{Class: llm.BadReasoning, Message: "bad signature"})
	f := setUp(t, say("a"), refused, llmtest.Say("ok"), refused, refused)
	f.run("Go.", session.Done)
	requests := f.model.Requests()
	f.equal([]bool{requests[1].Messages[1].Model != "", requests[2].Messages[1].Model != ""}, "[true false]")
	f.run("Again.", session.Failed)
}

func TestBadBlocksNeverEnterHistory(t *testing.T) {
	f := setUp(t, llmtest.Call("odd", `{"word":"\ud83d"}`), llmtest.Say("ok"))
	f.agent.Tools = []hame.Tool{hame.NewTool("odd", "", func(context.Context, *hame.Call, word) (hame.Output, error) {
		return hame.Output{Text: "a\xffb" + strings.Repeat("é", 1<<20), Media: []llm.Part{llm.Image("image/jpeg", []byte("\xff\xd8\xff\xe0 half"))}}, nil
	})}
	f.run("Go.", session.Done)
	messages := f.model.Requests()[1].Messages
	result := messages[2]
	if !utf8.ValidString(result.Text()) || len(result.Text()) > 60_000 || result.Parts[1].Kind != llm.KindText || strings.Contains(string(messages[1].Calls()[0].Args), "ud83d") {
		t.Fatalf("sent %.200s", f.sent())
	}
}

func TestToolPanicIsAResult(t *testing.T) {
	f := setUp(t, say("a"), llmtest.Say("ok"))
	f.agent.Tools[0].Run = func(context.Context, *hame.Call) (hame.Output, error) { panic("boom") }
	f.run("Go.", session.Done)
	f.inOrder(f.sent(), "crashed: boom")
}

func TestCirclesAreWarnedOfAndThenStopped(t *testing.T) {
	for period := 1; period <= 3; period++ {
		f := setUp(t)
		f.use(endless(func(step int) string { return fmt.Sprint(step % period) }))
		result := f.run("Go.", session.Limit)
		f.inOrder(result.Reason, "circles")
		f.equal([]int{result.Steps, strings.Count(f.sent(), "repeating yourself")}, []int{8 * period, 1})
	}
}

func TestChangingResultsAreNoCircle(t *testing.T) {
	f := setUp(t)
	f.use(endless(func(int) string { return "status" }))
	polls := 0
	f.agent.Tools[0].Run = func(context.Context, *hame.Call) (hame.Output, error) {
		polls++
		return hame.Output{Text: fmt.Sprint(polls, "% done")}, nil
	}
	f.agent.Budget.Steps = 40
	f.equal([]any{f.run("Go.", session.Limit).Steps, strings.Contains(f.sent(), "repeating")}, "[40 false]")
}

func TestRetriesAreFewSpacedAndShown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		silent := func(ctx context.Context, _ *llm.Request) (*llm.Reply, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		}
		busy := llmtest.Fail(&llm.Error{Class: llm.Retry, Status: 429, RetryAfter: 7 * time.Second})
		f := setUp(t, silent, busy, llmtest.Say("ok"), llmtest.Fail(&llm.Error{Class: llm.Final, Status: 402, Message: "no credit"}))
		f.agent.IdleTimeout = time.Minute
		started := time.Now()
		f.run("Go.", session.Done)
		f.equal([]any{time.Since(started).Round(time.Second), f.count("retried")}, "[1m7s 2]")
		f.inOrder(f.run("More.", session.Failed).Reason, "no credit")
		f.use(llmtest.Func(busy))
		f.run("", session.Failed)
		f.equal(len(f.model.Requests()), 6)
	})
}

func TestEachBudgetEndsWithAnAccountAndCanBeResumed(t *testing.T) {
	for name, budget := range map[string]session.Budget{"steps": {Steps: 3}, "tokens": {Tokens: 2500}, "cost": {Cost: 0.0025}, "time": {Time: 200 * time.Second}} {
		synctest.Test(t, func(t *testing.T) {
			f := setUp(t)
			f.use(llmtest.Func(func(ctx context.Context, req *llm.Request) (*llm.Reply, error) {
				select {
				case <-time.After(time.Minute):
				case <-ctx.Done():
					return nil, ctx.Err()
				}
				r, err := say(fmt.Sprint(len(req.Messages)))(ctx, req)
				r.Usage = llm.Usage{Input: 900, Output: 100}
				return r, err
			}))
			f.model.Facts.Price = &llm.Price{Input: 1, Output: 1}
			f.agent.Budget = budget
			result := f.run("Go.", session.Limit)
			f.inOrder(result.Reason+result.Account, name, "Done: 3 steps, 3 say calls", "Left:")
			f.equal(f.run("", session.Limit).Steps, 6)
		})
	}
}

func TestSchemaAnswersAreAskedForAgain(t *testing.T) {
	in := hame.Input{Text: "Count.", Schema: json.RawMessage(`{"type":"object","required":["n"]}`)}
	f := setUp(t, llmtest.Say("three"), llmtest.Say(`{"m":3}`), llmtest.Say("```json\n{\"n\":3}\n```"))
	f.equal(f.runIn(t.Context(), f.open(), in, session.Done).Text, `{"n":3}`)
	f.inOrder(f.sent(), `"required":["n"]`, "not JSON", "missing")
	f.use(llmtest.Func(llmtest.Say("no")))
	f.equal(f.runIn(t.Context(), f.open(), in, session.Failed).Steps, 4)
}

func TestCutAnswersAreJoinedAndRefusalsFail(t *testing.T) {
	f := setUp(t, reply(llm.StopLength, llm.Text("one tw")), llmtest.Say("o"), reply(llm.StopRefusal), llmtest.Say("fine"))
	f.equal(f.run("Go.", session.Done).Text, "one two")
	f.inOrder(f.run("Bad.", session.Failed).Reason, "refused")
	f.equal(f.run("", session.Done).Text, "fine")
}

func TestSteeringEntersAtTheNextStepAndFollowUpsAfterTheRun(t *testing.T) {
	f := setUp(t, say("a", "b"), llmtest.Say("First."), llmtest.Say("Second."))
	var s *hame.Session
	f.agent.Tools[0].Run = func(ctx context.Context, c *hame.Call) (hame.Output, error) {
		if c.ID == "id_a" {
			if _, err := s.Run(ctx, hame.Input{Text: "x"}); !errors.Is(err, hame.ErrRunning) {
				t.Error(err)
			}
			return hame.Output{}, errors.Join(s.FollowUp(ctx, hame.Input{Text: "Later."}), s.Steer(ctx, hame.Input{Text: "Now."}))
		}
		return hame.Output{Text: "b ran"}, nil
	}
	s = f.open()
	f.equal(f.runIn(t.Context(), s, hame.Input{Text: "Go."}, session.Done).Text, "Second.")
	f.inOrder(f.sent(), "b ran", "user:Now.", "First.", "user:Later.")
}

func TestModelWithoutToolsIsPrompted(t *testing.T) {
	f := setUp(t, llmtest.Fail(&llm.Error{Class: llm.NoToolSupport}), llmtest.Say(`<tool_call>{"name":"say","arguments":{"word":"a"}}</tool_call>`), llmtest.Say("ok"))
	f.run("Go.", session.Done)
	last := f.model.Requests()[2]
	f.equal([]any{f.ran, len(last.Tools), strings.Contains(last.System, "Says a word.")}, "[a 0 true]")
}

func TestEachActionCanBePerformedByANewProcess(t *testing.T) {
	f := setUp(t, say("a"), llmtest.Say("ok"))
	if err := f.open().Start(t.Context(), hame.Input{Text: "Go."}); err != nil {
		t.Fatal(err)
	}
	var actions []session.Action
	for s := f.open(); session.Next(s.State()) != session.Rest; s = f.open() {
		actions = append(actions, session.Next(s.State()))
		if err := s.Step(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	f.equal(actions, "[admit begin think act think finish end]")
}

func BenchmarkStep(b *testing.B) {
	for _, steps := range []int{100, 1000} {
		b.Run(fmt.Sprint(steps), func(b *testing.B) {
			for b.Loop() {
				// Only llm.Model is kept, since the scripted encoder is no real wire.
				model := struct{ llm.Model }{endless(func(step int) string { return fmt.Sprint(step) })}
				agent := &hame.Agent{Model: model, Tools: []hame.Tool{(&ledger{}).tool()}, Budget: session.Budget{Steps: steps}}
				if result, _ := agent.Run(b.Context(), "Go."); result.Steps != steps {
					b.Fatal(result)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*steps), "µs/step")
		})
	}
}

func TestCallsPastTheLimitOfOneReplyAreDroppedAndTheModelIsTold(t *testing.T) {
	var words []string
	for i := range 2000 {
		words = append(words, fmt.Sprint("w", i))
	}
	f := setUp(t, say(words...), llmtest.Say("Done."))
	f.run("Go.", session.Done)
	f.equal(f.ran.String(), strings.Join(words[:500], " "))
	f.inOrder(f.sent(), "said w499", "may hold 500 calls", "1499 after it")
}
