// Package testkit runs an agent on a scripted model, for the tests of features.
package testkit

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

// ID names the session that Open makes.
const ID = "test"

// Session is a session in memory, with the model that it asks.
type Session struct {
	*hame.Session
	Model *llmtest.Model
	Store session.Store
	t     testing.TB
}

// Open gives the agent a model that plays the turns, and opens a session.
func Open(t testing.TB, agent *hame.Agent, turns ...llmtest.Turn) *Session {
	t.Helper()
	s := &Session{Model: llmtest.New(turns...), Store: &session.Memory{}, t: t}
	agent.Model = s.Model
	var err error
	s.Session, err = agent.Open(t.Context(), s.Store, ID)
	Must(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

// Prompt runs the session, and fails the test unless it stops with that status.
func (s *Session) Prompt(text string, want session.Status) *hame.Result {
	s.t.Helper()
	result, err := s.Run(s.t.Context(), hame.Input{Text: text})
	if result == nil || result.Status != want {
		s.t.Fatalf("got %+v, %v; want %s", result, err, want)
	}
	return result
}

// Sent returns the messages of the last request, one to a line, as "role:text".
func (s *Session) Sent() string {
	requests := s.Model.Requests()
	var lines []string
	for _, m := range requests[len(requests)-1].Messages {
		lines = append(lines, string(m.Role)+":"+m.Text())
	}
	return strings.Join(lines, "\n")
}

// Deny is a gate that refuses the calls whose arguments hold a word.
func Deny(word string) hame.Gate {
	return hame.GateFunc(func(_ context.Context, c *hame.Call) session.Decision {
		if strings.Contains(string(c.Args), word) {
			return session.Decision{Verdict: session.Deny, Reason: "it is " + word, Rule: "no-" + word}
		}
		return session.Decision{}
	})
}

// Recorded is a finished session with one call that ran, and one that was denied.
func Recorded(t testing.TB) *Session {
	type target struct{ Path string }
	look := hame.Func("look", "", func(_ context.Context, in target) (string, error) { return "``` in " + in.Path, nil })
	s := Open(t, &hame.Agent{Tools: []hame.Tool{look}, Gates: []hame.Gate{Deny("private")}},
		llmtest.Call("look", target{"public"}), llmtest.Call("look", target{"private"}), llmtest.Say("Seen."))
	s.Prompt("Go.", session.Done)
	return s
}

// Must fails the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal compares two values as they print.
func Equal(t testing.TB, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

// InOrder checks that got holds the pieces, one after another.
func InOrder(t testing.TB, got string, pieces ...string) {
	t.Helper()
	rest := got
	for _, piece := range pieces {
		var found bool
		_, rest, found = strings.Cut(rest, piece)
		if !found {
			t.Fatalf("%q is missing, or out of order, in:\n%s", piece, got)
		}
	}
}
