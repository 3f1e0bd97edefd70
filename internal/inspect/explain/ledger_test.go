package explain_test

import (
	"context"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/compact"
	"github.com/hame/hame/dev/testkit"
	"github.com/hame/hame/internal/inspect/explain"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

type words struct{ Text string }

func echo() hame.Tool {
	return hame.Func("echo", "Repeats.", func(_ context.Context, in words) (string, error) { return strings.ToUpper(in.Text), nil })
}

func rewindTo(t *testing.T, s *testkit.Session, seq int64) {
	testkit.Must(t, s.Log().Append(t.Context(), session.FromUser, &session.Rewound{To: seq}))
}

func ledgerOf(t *testing.T, store session.Store, id string) *explain.Ledger {
	ledger, err := explain.ReadLedger(t.Context(), store, id)
	testkit.Must(t, err)
	return ledger
}

// randomSession has masks, summaries, rewinds, and rewinds that are taken back. It also
// returns the request of each step. Each result holds a fact of its own.
func randomSession(t *testing.T, seed uint64) (*testkit.Session, []*llm.Request) {
	random := rand.New(rand.NewPCG(seed, 0))
	var requests []*llm.Request
	turn := func(ctx context.Context, req *llm.Request) (*llm.Reply, error) {
		if strings.Contains(req.Messages[len(req.Messages)-1].Text(), "Write the summary now.") {
			return llmtest.Say(fmt.Sprintf("It kept <fact %d>.", len(requests)-random.IntN(12)))(ctx, req)
		}
		requests = append(requests, req)
		if random.IntN(6) == 0 {
			return llmtest.Say(fmt.Sprint("Answer ", len(requests)))(ctx, req)
		}
		return llmtest.Call("fact", words{fmt.Sprint(len(requests), strings.Repeat(" pad", random.IntN(1+int(seed)*20)))})(ctx, req)
	}
	fact := hame.Func("fact", "", func(_ context.Context, in words) (string, error) {
		return fmt.Sprintf("%s<fact %s>", strings.Repeat("line\n", random.IntN(300)), strings.Fields(in.Text)[0]), nil
	})
	agent := &hame.Agent{Tools: []hame.Tool{fact}, Middleware: []hame.Middleware{compact.Middleware(compact.Config{})}}
	s := testkit.Open(t, agent, slices.Repeat([]llmtest.Turn{turn}, 500)...)
	s.Model.Facts.Window = 4000
	var ends []int64
	for range 8 {
		s.Prompt("Go on.", session.Done)
		ends = append(ends, s.State().Seq)
		if random.IntN(3) == 0 {
			rewindTo(t, s, ends[random.IntN(len(ends))])
		}
	}
	return s, requests
}

func holds(req *llm.Request, text string) bool {
	return slices.ContainsFunc(req.Messages, func(m *llm.Message) bool { return strings.Contains(strings.ToLower(m.Text()), text) })
}

func TestATextsStaysAreTheStepsWhoseRequestsHeldIt(t *testing.T) {
	fates := map[string]int{}
	for seed := range uint64(12) {
		s, requests := randomSession(t, seed)
		ledger := ledgerOf(t, s.Store, testkit.ID)
		for fact := range requests {
			text := fmt.Sprintf("<fact %d>", fact+1)
			var stays []explain.Stay
			for _, item := range ledger.Find(strings.ToUpper(text)) {
				stays = append(stays, item.Stays...)
			}
			for i, req := range requests {
				told := slices.ContainsFunc(stays, func(s explain.Stay) bool { return s.Came <= i+1 && (s.Left == 0 || i+1 < s.Left) })
				if told != holds(req, text) {
					t.Fatalf("seed %d: at step %d, %s has the stays %+v, and the request says otherwise", seed, i+1, text, stays)
				}
			}
			for _, stay := range stays {
				fates[stay.Rule]++
			}
		}
		for i, row := range ledger.Overview(nil).Steps {
			testkit.Equal(t, len(ledger.At(row.Seq)), len(requests[i].Tools)+len(requests[i].Messages))
		}
	}
	for _, rule := range []string{"mask-old-output", "summarise-old-steps", "rewind"} {
		if fates[rule] < 10 {
			t.Errorf("only %d texts left by %s", fates[rule], rule)
		}
	}
}

func TestAStepIsDiscardedOnlyWhileItsRewindStands(t *testing.T) {
	s := testkit.Open(t, &hame.Agent{}, llmtest.Say("one"), llmtest.Say("two"), llmtest.Say("three"), llmtest.Say("four"))
	discarded := func() (numbers []int) {
		steps, err := explain.Timeline(t.Context(), s.Store, testkit.ID)
		testkit.Must(t, err)
		for _, step := range steps {
			if step.Discarded {
				numbers = append(numbers, step.Step)
			}
		}
		return numbers
	}
	s.Prompt("A.", session.Done)
	afterOne := s.State().Seq
	s.Prompt("B.", session.Done)
	s.Prompt("C.", session.Done)
	afterThree := s.State().Seq
	rewindTo(t, s, afterOne)
	s.Prompt("D.", session.Done)
	testkit.Equal(t, discarded(), "[2 3]")
	for step, want := range map[int]string{2: "A rewind has since discarded this step", 4: "discarded: steps 2 to 3."} {
		c, err := explain.ContextAt(t.Context(), s.Store, testkit.ID, step)
		testkit.Must(t, err)
		var out strings.Builder
		c.Write(&out, false)
		testkit.InOrder(t, out.String(), want)
	}
	rewindTo(t, s, afterThree)
	testkit.Equal(t, discarded(), "[4]")
	answer, err := explain.WhyAbout(t.Context(), s.Store, testkit.ID, "three")
	testkit.Must(t, err)
	testkit.InOrder(t, answer.String(), "the reply of step 3", "by the rule rewind", "came back at step 5", "still sees it")
}

func TestArgumentsAreFoundAndReadAsTheyWereMeant(t *testing.T) {
	s := testkit.Open(t, &hame.Agent{System: "Be brief.", Tools: []hame.Tool{echo()}},
		llmtest.Call("edit", `{"path": "a", "edits": [{"old": "x", "new": "say \"hi\"\n\u003cb\u003e"}], "n": [1, 2]}`), llmtest.Say("Done."))
	s.Prompt("Go.", session.Done)
	ledger := ledgerOf(t, s.Store, testkit.ID)
	found := ledger.Find("\"hi\"\n<b>")
	item, err := ledger.Item(found[0].ID)
	testkit.Must(t, err)
	var out strings.Builder
	item.Write(&out)
	testkit.InOrder(t, out.String(), "[edit path]\na\n", "[edit edits.1.new]\nsay \"hi\"\n<b>\n", "[edit n]\n[1,2]")
	testkit.Equal(t, []any{ledger.Find("brief")[0].From(), ledger.Find("repeats")[0].From()}, "[the system prompt the definition of echo]")
}

func TestAForkHasTheSubagentsFromBeforeIt(t *testing.T) {
	helper := &hame.Agent{Model: llmtest.Func(llmtest.Say("Found."))}
	task := llmtest.Call("task", `{"prompt": "Look."}`)
	s := testkit.Open(t, &hame.Agent{Tools: []hame.Tool{helper.Tool("task", "")}}, task, llmtest.Say("one"), task, llmtest.Say("two"))
	s.Prompt("A.", session.Done)
	testkit.Must(t, session.Fork(t.Context(), s.Store, testkit.ID, s.State().Seq, "fork"))
	s.Prompt("B.", session.Done)
	below, err := explain.Subagents(t.Context(), s.Store, "fork")
	testkit.Must(t, err)
	overview := ledgerOf(t, s.Store, "fork").Overview(below)
	testkit.Equal(t, []any{len(below), below[0].Parent, below[0].ID}, []any{1, "fork", overview.Steps[0].Calls[0].Subagent})
	testkit.Equal(t, []any{overview.Steps[1].Inherited, overview.Total.Split["subagents"].Steps, overview.Inherited.Requests}, "[true 1 3]")
}

// counted counts the events that are read from a store.
type counted struct {
	*session.Memory
	events int
}

func (c *counted) Read(ctx context.Context, id string, after int64) iter.Seq2[session.Event, error] {
	return func(yield func(session.Event, error) bool) {
		for e, err := range c.Memory.Read(ctx, id, after) {
			c.events++
			if !yield(e, err) {
				return
			}
		}
	}
}

func TestManyRewindsDoNotHaveTheLogReadOnceForEach(t *testing.T) {
	s := testkit.Open(t, &hame.Agent{}, slices.Repeat([]llmtest.Turn{llmtest.Say("Yes.")}, 80)...)
	for range 40 {
		s.Prompt("Keep.", session.Done)
		kept := s.State().Seq
		s.Prompt("Discard.", session.Done)
		rewindTo(t, s, kept)
	}
	store := &counted{Memory: s.Store.(*session.Memory)}
	ledger := ledgerOf(t, store, testkit.ID)
	if len(ledger.Exits) != 40 || int64(store.events) > 3*s.State().Seq {
		t.Errorf("%d events were read for a log of %d, with %d rewinds", store.events, s.State().Seq, len(ledger.Exits))
	}
}

func TestTheCacheReadsOnlyWhatIsNewAndNoticesARemovedSession(t *testing.T) {
	s := testkit.Open(t, &hame.Agent{}, llmtest.Say("one"), llmtest.Say("two"))
	store := &counted{Memory: s.Store.(*session.Memory)}
	cache := &explain.Cache{Store: store}
	hits := func(text string) int {
		ledger, err := cache.Ledger(t.Context(), testkit.ID)
		testkit.Must(t, err)
		return len(ledger.Find(text))
	}
	s.Prompt("A.", session.Done)
	testkit.Equal(t, hits("two"), 0)
	s.Prompt("B.", session.Done)
	testkit.Equal(t, hits("two"), 1)
	store.events = 0
	testkit.Equal(t, []int{hits("one"), store.events}, "[1 1]")

	testkit.Must(t, store.Remove(t.Context(), testkit.ID))
	if _, err := cache.Ledger(t.Context(), testkit.ID); err == nil {
		t.Error("a removed session is still served")
	}
	again, err := (&hame.Agent{Model: llmtest.Func(llmtest.Say("other"))}).Open(t.Context(), store, testkit.ID)
	testkit.Must(t, err)
	_, err = again.Run(t.Context(), hame.Input{Text: "C."})
	testkit.Must(t, err)
	testkit.Equal(t, []int{hits("one"), hits("other")}, "[0 1]")
}

func TestARewindCountsAsAChangeThatCouldBreakTheCache(t *testing.T) {
	counted := func(ctx context.Context, req *llm.Request) (*llm.Reply, error) {
		reply, err := llmtest.Say("Yes.")(ctx, req)
		reply.Usage = llm.Usage{Input: 10}
		return reply, err
	}
	s := testkit.Open(t, &hame.Agent{}, counted, counted)
	s.Prompt("Keep.", session.Done)
	kept := s.State().Seq
	s.Prompt("Discard.", session.Done)
	rewindTo(t, s, kept)
	answer, err := explain.WhyCost(t.Context(), s.Store, testkit.ID)
	testkit.Must(t, err)
	testkit.InOrder(t, answer.String(), "1 change could break it")
}
