package compact_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/compact"
	"github.com/hame/hame/host"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

func (r *rig) withHost() {
	h, err := host.NewLocal(r.TempDir())
	if err != nil {
		r.Fatal(err)
	}
	r.Cleanup(func() { h.Close() })
	r.config.Host = func(*hame.Run) host.Host { return h }
}

// spilled reads the first file that text names.
func spilled(text string) string {
	data, _ := os.ReadFile(regexp.MustCompile(`/\S+\.txt`).FindString(text))
	return string(data)
}

func TestTheModelIsToldOnceThatTheFilesOfMaskedResultsAreGone(t *testing.T) {
	r := newRig(t, 16_000, 24)
	r.withHost()
	notesAfter := func(prompt string) (notes int) {
		r.run(prompt, session.Done)
		for _, m := range r.work[len(r.work)-1].Messages {
			notes += strings.Count(m.Text(), "masked above are gone")
		}
		return notes
	}
	got := []int{notesAfter("Work."), notesAfter("Go on.")}
	if err := os.RemoveAll(r.config.Host(nil).Dirs().Temp); err != nil {
		t.Fatal(err)
	}
	got = append(got, notesAfter("After a restart."), notesAfter("Once more."))
	if fmt.Sprint(got) != "[0 0 1 1]" {
		t.Errorf("got %v notes after %v", got, r.rules)
	}
}

func TestTwoThousandStepsInASmallWindowKeepEveryOrder(t *testing.T) {
	r := newRig(t, 16_000, 0)
	r.withHost()
	var orders []string
	for i := range 10 {
		orders = append(orders, fmt.Sprintf("Order %d: leave folder%d/ alone.", i, i))
		from := len(r.work)
		r.steps = r.made + 199
		r.run(orders[i], session.Done)
		for _, req := range r.work[from:] {
			if all := said(req); slices.ContainsFunc(orders, func(order string) bool { return !strings.Contains(all, order) }) {
				t.Fatalf("an order is missing from:\n%s", all)
			}
		}
	}
	steps := extending(r.work)
	all := r.model.Requests()
	t.Logf("%d of %d steps extend the one before, and %d of %d requests with summaries", steps, len(r.work), extending(all), len(all))
	r.check(len(r.work) == 2000 && r.overflows == 0, "%d steps, %d overflows", len(r.work), r.overflows)
	r.check(extending(all)*10 > len(all)*9, "too few requests extend the one before")
	r.check(slices.Contains(r.rules, "mask-old-output") && slices.Contains(r.rules, "summarise-old-steps"), "rules: %v", r.rules)
}

func TestWithRoomEveryRequestExtendsTheLastAcrossAResume(t *testing.T) {
	r := newRig(t, 200_000, 100)
	r.agent.Budget.Steps = 60
	r.run("Go.", session.Limit)
	r.run("", session.Done)
	r.check(extending(r.work) == 100 && r.rules == nil, "%d of 100 extend; rules %v", extending(r.work), r.rules)
}

func TestAHistoryOverTheWindowIsSummarisedInPieces(t *testing.T) {
	r := newRig(t, 200_000, 60)
	r.config.NoMask = true
	r.run("First order.", session.Done)
	r.window = 12_000
	r.model.Facts.Window = 12_000
	r.run("Second order.", session.Done)
	pieces := len(r.model.Requests()) - len(r.work)
	r.check(pieces >= 3 && r.overflows == 0, "%d pieces, %d overflows", pieces, r.overflows)
	r.check(strings.Contains(r.last(), "First order.") && strings.Contains(r.last(), "Work was done."), "sent: %s", r.last())
}

func TestAnOverflowTeachesTheWindowAndTheRunGoesOn(t *testing.T) {
	for _, names := range []bool{true, false} {
		for _, believed := range []int{0, 200_000} {
			r := newRig(t, 12_000, 150)
			r.names = names
			r.model.Facts.Window = believed
			r.run("The order.", session.Done)
			r.check(r.overflows >= 1 && r.overflows <= 2, "named %v: %d overflows", names, r.overflows)
			r.check(strings.Contains(r.last(), "The order.") && !strings.Contains(r.last(), "OVERFLOW"), "sent: %s", r.last())
		}
	}
}

func TestAnOverflowThatNothingCuresEndsTheRun(t *testing.T) {
	r := newRig(t, 500, 1)
	r.model.Facts.Window = 0
	reason := r.run("Go.", session.Failed).Reason
	r.check(strings.Contains(reason, "larger window") && r.overflows == 1, "%d overflows: %s", r.overflows, reason)
	r.window = 200_000
	r.steps = 10
	r.run("", session.Done)
	r.check(r.rules == nil, "with the server mended, the guesses still held: %v", r.rules)
}

func TestTokensAreCountedAsTheProviderCountsThem(t *testing.T) {
	r := newRig(t, 16_000, 100)
	r.bytesPerToken = 2
	r.run("Go.", session.Done)
	r.check(r.overflows == 0, "%d overflows", r.overflows)
}

func TestResultsAreCappedWithAWayToTheWhole(t *testing.T) {
	r := newRig(t, 16_000, 1)
	r.withHost()
	r.output = 5 << 20
	r.run("Go.", session.Done)
	r.check(len(r.last()) < 7000 && strings.Contains(r.last(), "result 1:") && strings.Contains(r.last(), "the end"), "sent %d bytes", len(r.last()))
	r.check(len(spilled(r.last())) > 5<<20, "the file has %d bytes", len(spilled(r.last())))

	r = newRig(t, 16_000, 6)
	r.withHost()
	r.output = 6000
	r.step = func(n int) llmtest.Turn {
		var calls []llm.Call
		for i := range 12 {
			calls = append(calls, llm.Call{Name: "work", Args: fmt.Appendf(nil, `{"n":%d}`, n*100+i)})
		}
		return llmtest.Calls(calls...)
	}
	r.run("Go.", session.Done)
	r.check(r.overflows == 0 && len(said(r.work[1])) < 17_000, "%d overflows, %d bytes", r.overflows, len(said(r.work[1])))
	r.check(len(spilled(said(r.work[1]))) > 6000, "a result that was cut for its turn names no file: %.900s", said(r.work[1]))
}

func TestMaskingLeavesTheModelsArgumentsAloneAndAWayToTheOutput(t *testing.T) {
	r := newRig(t, 16_000, 8)
	r.withHost()
	r.output = 5000
	code := strings.Repeat("é\"\n", 200)
	r.step = func(n int) llmtest.Turn { return llmtest.Call("work", map[string]any{"n": n, "text": code}) }
	r.run("Go.", session.Done)
	sent := r.work[len(r.work)-1].Messages
	call := sent[1].Calls()[0]
	var args struct{ Text string }
	r.check(json.Unmarshal(call.Args, &args) == nil && args.Text == code && sent[2].CallID == call.ID, "the first call is %s", call.Args)
	r.check(strings.HasPrefix(spilled(sent[2].Text()), "result 1: xxx"), "the first result is %q", sent[2].Text())
}

func TestRereadingAfterEachCompactionStopsTheRun(t *testing.T) {
	r := newRig(t, 16_000, 1000)
	r.output = 5000
	r.step = func(n int) llmtest.Turn { return llmtest.Call("work", map[string]int{"n": n % 37}) }
	result := r.run("Go.", session.Limit)
	r.check(strings.Contains(result.Reason, "compactions") && result.Steps < 80, "%d steps: %s", result.Steps, result.Reason)
}

func TestAFinalAnswerOverTheThresholdEndsTheRun(t *testing.T) {
	r := newRig(t, 16_000, 1)
	r.step = func(int) llmtest.Turn { return llmtest.Say(strings.Repeat("long ", 12_000)) }
	r.run("Go.", session.Done)
	r.check(len(r.model.Requests()) == 1 && r.rules == nil, "%d requests, rules %v", len(r.model.Requests()), r.rules)
	r.run("Thanks.", session.Done)
	r.check(r.overflows == 0 && strings.Contains(r.last(), "Thanks."), "%d overflows", r.overflows)
}

func TestUnfitSummariesAreRejected(t *testing.T) {
	cut := func(ctx context.Context, req *llm.Request) (*llm.Reply, error) {
		reply, err := llmtest.Say("BAD")(ctx, req)
		reply.Stop = llm.StopLength
		return reply, err
	}
	for _, bad := range []llmtest.Turn{llmtest.Say(" "), cut, llmtest.Say(strings.Repeat("BAD ", 20_000)), llmtest.Fail(errors.New("BAD"))} {
		r := newRig(t, 16_000, 10)
		r.summary = bad
		r.run("The order.", session.Done)
		s := r.open()
		before := s.State().Estimate
		r.check(compact.Now(t.Context(), s, r.config, "") != nil && s.State().Estimate == before, "the history changed")
		s.Close()
		r.steps = 400
		r.run("Go on.", session.Done)
		r.check(r.overflows == 0 && slices.Contains(r.rules, "drop-old-steps"), "%d overflows, rules %v", r.overflows, r.rules)
		r.check(!strings.Contains(r.last(), "BAD") && strings.Contains(r.last(), "The order."), "sent: %s", r.last())
	}
}

func TestTheCeilingHoldsOverAHundredSummaries(t *testing.T) {
	r := newRig(t, 16_000, 800)
	r.config.NoMask = true
	r.output = 6000
	r.summary = func(ctx context.Context, req *llm.Request) (*llm.Reply, error) {
		return llmtest.Say(strings.Repeat("y", strings.Count(said(req), "y")+500))(ctx, req)
	}
	r.run("Go.", session.Done)
	grown := strings.Count(r.last(), "y")
	r.check(len(r.rules) >= 100 && grown > 1000 && grown < 4400, "%d bytes after %d summaries", grown, len(r.rules))
}

func TestACheaperModelSummarisesAndHooksAreTold(t *testing.T) {
	r := newRig(t, 16_000, 25)
	cheap := llmtest.Func(llmtest.Say("Cheaply."))
	cheap.Facts.ID = "cheap"
	var told []string
	hook := func(_ context.Context, _ *hame.Run, trigger string) error {
		told = append(told, trigger)
		return nil
	}
	r.config = compact.Config{NoMask: true, Before: hook, After: hook, Summariser: func(context.Context) (llm.Model, error) { return cheap, nil }}
	r.run("Go.", session.Done)
	r.check(strings.Contains(r.last(), "Cheaply.") && len(r.work) == len(r.model.Requests()), "sent: %s", r.last())
	s := r.open()
	defer s.Close()
	err := compact.Now(t.Context(), s, r.config, "the parser")
	r.check(err == nil && strings.Contains(said(cheap.Requests()[1]), "the parser"), "manual: %v", err)
	r.check(fmt.Sprint(told) == "[auto auto manual manual]", "told: %v", told)
}

func TestAVetoLeavesTheHistoryAlone(t *testing.T) {
	r := newRig(t, 16_000, 40)
	r.config.Before = func(context.Context, *hame.Run, string) error { return errors.New("not now") }
	r.run("Go.", session.Failed)
	r.check(r.rules == nil && strings.Contains(r.notices[0], "not now"), "rules %v, notices %v", r.rules, r.notices)
}

func TestOutputIsMaskedWhileTheCacheIsColdOnlyIfItPays(t *testing.T) {
	for steps, want := range map[int]string{40: "[]", 150: "[mask-while-cache-is-cold]"} {
		r := newRig(t, 1_000_000, steps)
		r.run("Go.", session.Done)
		r.model.Facts.ID = "another"
		r.run("Again.", session.Done)
		r.check(fmt.Sprint(r.rules) == want, "after %d steps: %v", steps, r.rules)
	}
}

func TestPromptAndToolsAreMadeToFit(t *testing.T) {
	r := newRig(t, 8000, 30)
	for i := range 40 {
		r.agent.Tools = append(r.agent.Tools, hame.Tool{Name: fmt.Sprint("tool", i), Description: strings.Repeat("Long. ", 200)})
	}
	r.run("START "+strings.Repeat("words ", 100_000)+" END", session.Done)
	notices := strings.Join(r.notices, "\n")
	r.check(r.overflows == 0 && strings.Contains(r.last(), "START") && strings.Contains(r.last(), "END"), "%d overflows", r.overflows)
	r.check(strings.Contains(notices, "your message") && strings.Count(notices, "tool39") == 1, "notices: %s", notices)
}

func TestSilentTruncationIsNoticedOnce(t *testing.T) {
	r := newRig(t, 200_000, 30)
	r.usage = func(_ *llm.Request, tokens int) llm.Usage { return llm.Usage{Input: min(tokens, 8000)} }
	r.run("Go.", session.Done)
	r.check(len(r.notices) == 1 && strings.Contains(r.notices[0], "truncating"), "notices: %v", r.notices)
}

func TestTheOldestOfTooManyMessagesGoButNotTheFirst(t *testing.T) {
	r := newRig(t, 8000, 0)
	for i := range 200 {
		r.run(fmt.Sprintf("<%d> %s", i, strings.Repeat("word ", 40)), session.Done)
	}
	r.check(r.overflows == 0 && strings.Contains(r.last(), "<0>") && strings.Contains(r.last(), "<198>") && !strings.Contains(r.last(), "<1>"), "sent: %s", r.last())
}

func TestAStepThatIsTooLargeIsCutAndKeepsItsResult(t *testing.T) {
	for name, turn := range map[string]llmtest.Turn{
		"escapes": llmtest.Call("work", map[string]any{"n": 1, "text": strings.Repeat("\"\x01", 5000)}),
		"reasoning": func(ctx context.Context, req *llm.Request) (*llm.Reply, error) {
			reply, err := llmtest.Call("work", map[string]int{"n": 1})(ctx, req)
			reply.Message.Parts = append([]llm.Part{{Kind: llm.KindReasoning, Text: strings.Repeat("Hm. ", 10_000)}}, reply.Message.Parts...)
			return reply, err
		},
	} {
		r := newRig(t, 10_000, 1)
		r.step = func(int) llmtest.Turn { return turn }
		r.run("Go.", session.Done)
		r.check(strings.Contains(r.last(), "result 1") && fmt.Sprint(r.rules) == "[cut-to-fit-window]", "%s: %v", name, r.rules)
	}
}
