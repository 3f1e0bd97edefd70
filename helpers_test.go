package hame_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hame/hame"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

type word struct {
	Word  string `json:"word"`
	Times int    `json:"times,omitempty"`
}

// ledger records what really ran.
type ledger struct {
	mu    sync.Mutex
	words []string
}

func (l *ledger) add(w string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.words = append(l.words, w)
}

func (l *ledger) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Join(l.words, " ")
}

func (l *ledger) tool() hame.Tool {
	return hame.Func("say", "Says a word.", func(_ context.Context, in word) (string, error) {
		l.add(in.Word)
		return "said " + in.Word, nil
	})
}

func call(id, name, w string) llm.Call {
	return llm.Call{ID: id, Name: name, Args: json.RawMessage(fmt.Sprintf(`{"word":%q}`, w))}
}

func say(words ...string) llmtest.Turn {
	var calls []llm.Call
	for _, w := range words {
		calls = append(calls, call("id_"+w, "say", w))
	}
	return llmtest.Calls(calls...)
}

// gate gives a verdict to the calls whose arguments hold a text.
func gate(verdict session.Verdict, holding string) hame.Gate {
	return hame.GateFunc(func(_ context.Context, c *hame.Call) session.Decision {
		if strings.Contains(string(c.Args), holding) {
			return session.Decision{Verdict: verdict, Reason: "it holds " + holding, Rule: "test-rule"}
		}
		return session.Decision{}
	})
}

// fixture is an agent with a ledger, on one stored session.
type fixture struct {
	*testing.T
	agent *hame.Agent
	model *llmtest.Model
	ran   *ledger
	store session.Store
}

func setUp(t *testing.T, turns ...llmtest.Turn) *fixture {
	f := &fixture{T: t, model: llmtest.New(turns...), ran: &ledger{}, store: &session.Memory{}}
	f.agent = &hame.Agent{Model: f.model, Tools: []hame.Tool{f.ran.tool()}, Backoff: time.Microsecond}
	return f
}

func (f *fixture) use(model *llmtest.Model) {
	f.model = model
	f.agent.Model = model
}

func (f *fixture) open() *hame.Session {
	f.Helper()
	s, err := f.agent.Open(f.Context(), f.store, "test")
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { s.Close() })
	return s
}

// run opens the session afresh, as a new process would.
func (f *fixture) run(prompt string, want session.Status) *hame.Result {
	f.Helper()
	return f.runIn(f.Context(), f.open(), hame.Input{Text: prompt}, want)
}

func (f *fixture) runIn(ctx context.Context, s *hame.Session, in hame.Input, want session.Status) *hame.Result {
	f.Helper()
	result, err := s.Run(ctx, in)
	if result == nil || result.Status != want || (err == nil) != (want == session.Done) {
		f.Fatalf("got %+v, %v; want %s", result, err, want)
	}
	for _, req := range f.model.Requests() {
		checkRequest(f.T, req)
	}
	return result
}

func (f *fixture) answer(id string, answer session.Answer) {
	f.Helper()
	if err := f.open().Answer(f.Context(), id, answer); err != nil {
		f.Fatal(err)
	}
}

// sent returns the last request as text, one message to a line.
func (f *fixture) sent() string {
	requests := f.model.Requests()
	var lines []string
	for _, m := range requests[len(requests)-1].Messages {
		line := string(m.Role) + ":" + m.Text()
		for _, c := range m.Calls() {
			line += "<" + c.ID + ">"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

// inOrder checks that got holds the pieces, one after another.
func (f *fixture) inOrder(got string, pieces ...string) {
	f.Helper()
	rest := got
	for _, piece := range pieces {
		var ok bool
		_, rest, ok = strings.Cut(rest, piece)
		if !ok {
			f.Fatalf("%q is missing, or out of order, in:\n%s", piece, got)
		}
	}
}

func (f *fixture) equal(got, want any) {
	f.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		f.Fatalf("got %v, want %v", got, want)
	}
}

func (f *fixture) count(eventType string) (n int) {
	for e, err := range f.store.Read(f.Context(), "test", 0) {
		if err == nil && e.Data.Type() == eventType {
			n++
		}
	}
	return n
}

// checkRequest holds a request to what every provider demands.
func checkRequest(t *testing.T, req *llm.Request) {
	t.Helper()
	seen := map[string]bool{}
	var open []llm.Call
	for i, m := range req.Messages {
		if session.Empty(m) && m.Parts[0].Data == nil || (i == 0 && m.Role != llm.RoleUser) {
			t.Fatalf("message %d is empty, or does not open as the user", i)
		}
		if m.Role == llm.RoleTool {
			if len(open) == 0 || open[0].ID != m.CallID {
				t.Fatalf("result %s is out of place", m.CallID)
			}
			open = open[1:]
			continue
		}
		if len(open) > 0 {
			t.Fatalf("call %s has no result", open[0].ID)
		}
		open = m.Calls()
		for _, c := range open {
			if seen[c.ID] || c.ID == "" || !json.Valid(c.Args) {
				t.Fatalf("call %q repeats an id, or has bad arguments", c.ID)
			}
			seen[c.ID] = true
		}
	}
	if len(open) > 0 || req.Messages[len(req.Messages)-1].Role == llm.RoleAssistant {
		t.Fatal("the request ends with the model's turn")
	}
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) failsWith(err error, pieces ...string) {
	f.Helper()
	if err == nil {
		f.Fatalf("no error; want %q", pieces)
	}
	f.inOrder(err.Error(), pieces...)
}
