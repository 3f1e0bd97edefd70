package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"testing"

	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
	"github.com/hame/hame/workflow"
)

// world counts how often each piece of work is done. A piece is named by its result.
type world struct {
	mu   sync.Mutex
	done map[string]int
}

func (w *world) do(result string) (string, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.done[result]++
	return result, nil
}

// script gives each agent's reply, which depends on its prompt alone.
func script(system, prompt string) string {
	switch strings.Fields(system)[0] {
	case "Sort":
		return fmt.Sprintf(`{"spam":%t,"questions":["a","b","c"]}`, prompt == "Buy now")
	case "Answer":
		return "finding " + prompt[:1]
	case "Write":
		if strings.Contains(prompt, `"findings":["finding a","finding b","finding c"],"last_draft":"rude","what_to_fix":"be kind"`) {
			return "kind"
		}
		return "rude"
	}
	return fmt.Sprintf(`{"good":%t,"fix":"be kind"}`, prompt == "kind")
}

func (w *world) workflow() *workflow.Workflow[string, string] {
	desk := support{
		model: llmtest.Func(func(ctx context.Context, req *llm.Request) (*llm.Reply, error) {
			reply, _ := w.do(script(req.System, req.Messages[0].Text()))
			return llmtest.Say(reply)(ctx, req)
		}),
		search: func(_ context.Context, question string) (string, error) { return w.do("article " + question) },
		send:   func(_ context.Context, reply string) (string, error) { return w.do("sent " + reply) },
	}
	return &workflow.Workflow[string, string]{Name: "support", Func: desk.answer}
}

// finish runs the workflow to its end, and approves whatever it asks.
func (w *world) finish(ctx context.Context, store session.Store, ticket string) (string, error) {
	for {
		outcome, result, err := w.workflow().Run(ctx, store, "t", ticket)
		if result == nil || result.Status != session.Paused {
			return outcome, err
		}
		if err := workflow.Answer(ctx, store, "t", result.Pending[0].ID, session.Answer{Allow: true}); err != nil {
			return "", err
		}
	}
}

var errKilled = errors.New("killed")

// mortal is the store of a process that dies after so many events, in whichever
// session, and even in the middle of an append.
type mortal struct {
	session.Store
	mu   sync.Mutex
	left int
	// logged holds the results and replies that were stored before it died.
	logged map[string]bool
}

func (m *mortal) Append(ctx context.Context, id string, head int64, events []session.Event) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, e := range events {
		if m.left == 0 {
			return errKilled
		}
		m.left--
		if err := m.Store.Append(ctx, id, e.Seq-1, []session.Event{e}); err != nil {
			return err
		}
		switch d := e.Data.(type) {
		case *session.CallEnded:
			m.logged[llm.JoinText(d.Parts)] = true
		case *session.Replied:
			m.logged[d.Message.Text()] = true
		}
	}
	return nil
}

func TestKilledAtAnyEventItRepeatsNoFinishedStep(t *testing.T) {
	kills := 0
	unknown := 0
	for events := 0; ; events++ {
		w := &world{done: map[string]int{}}
		store := &session.Memory{}
		process := &mortal{Store: store, left: events, logged: map[string]bool{}}
		if _, err := w.finish(t.Context(), process, "Help"); err == nil {
			break
		}
		if process.left > 0 {
			t.Fatalf("it failed before event %d, unkilled", events)
		}
		kills++
		before := maps.Clone(w.done)
		outcome, err := w.finish(t.Context(), store, "Help")
		failed, _ := errors.AsType[*workflow.StepError](err)
		if failed != nil && failed.Step == "send" && failed.Outcome == session.CallUnknown {
			unknown++
		} else if err != nil || outcome != "sent kind" {
			t.Fatalf("killed after %d events, it ends with %q, %v", events, outcome, err)
		}
		for piece, times := range w.done {
			if process.logged[piece] && times != before[piece] {
				t.Errorf("killed after %d events, %q was done again", events, piece)
			}
		}
		if w.done["sent kind"] != 1 {
			t.Errorf("killed after %d events, the mail was sent %d times", events, w.done["sent kind"])
		}
	}
	// Only a kill between the mail and its record leaves its outcome unknown.
	if kills < 100 || unknown != 1 {
		t.Errorf("%d kills, of which %d left the mail's outcome unknown", kills, unknown)
	}
	t.Logf("%d kills", kills)
}

func TestSpamTakesTheShortRoute(t *testing.T) {
	w := &world{done: map[string]int{}}
	outcome, err := w.finish(t.Context(), &session.Memory{}, "Buy now")
	if outcome != "dropped as spam" || err != nil || len(w.done) != 1 {
		t.Errorf("%q, %v after %v", outcome, err, w.done)
	}
}
