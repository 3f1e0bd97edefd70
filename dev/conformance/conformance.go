// Package conformance holds the scenarios that every front end must play alike.
// A test adapts its front end to FrontEnd, and the suite judges by the session's
// log alone.
package conformance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hame/hame/internal/model/mockapi"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// FrontEnd is a user at one session. No method waits for the run.
type FrontEnd interface {
	// Session returns the store and the id. It is called after the first Prompt.
	Session() (session.Store, string)
	Prompt(text string)
	Answer(question string, allow bool)
	Cancel()
}

// Steerer is a front end that takes a message during a run.
type Steerer interface{ Steer(text string) }

// Queuer is a front end that can also queue a follow-up, withdraw the last
// message, and resume a run.
type Queuer interface {
	Steerer
	FollowUp(text string)
	Withdraw(seq int64)
	Resume()
}

// Returner is a front end whose cancel also withdraws the waiting messages, and gives
// them back to its user. Discard throws them away.
type Returner interface{ Discard() }

// Flags are what the front end's program must be started with, beside the model.
func Flags() []string { return []string{"--max-steps", "3", "--ask", "Bash(touch approved*)"} }

// Run plays each scenario on a new front end, whose model open takes from api.
// It leaves out those that need what F lacks.
func Run[F FrontEnd](t *testing.T, open func(t *testing.T, api *mockapi.Server) F) {
	var kind F
	_, steers := any(kind).(Steerer)
	_, queues := any(kind).(Queuer)
	all := basicScenarios()
	if steers {
		all = append(all, steeringScenarios()...)
	}
	if queues {
		all = append(all, queueScenarios()...)
	}
	for _, one := range all {
		t.Run(one.name, func(t *testing.T) {
			t.Parallel()
			p := &play{T: t, held: make(chan struct{}, 1), released: make(chan struct{})}
			p.FrontEnd = open(t, mockapi.StartFunc(t, p.reply))
			one.play(p)
		})
	}
}

// waitTimeout bounds each wait.
const waitTimeout = 3 * time.Minute

// play is one scenario under way.
type play struct {
	*testing.T
	FrontEnd
	// held tells of a request that the model holds back until released is closed.
	held, released chan struct{}
	expected       []string
}

// reply is the model. The last prompt says what it does.
func (p *play) reply(req *mockapi.Request) mockapi.Turn {
	var prompt string
	results := 0
	for _, m := range req.Messages {
		switch m.Role {
		case llm.RoleUser:
			prompt = m.Text[strings.LastIndex(m.Text, "@@")+1:]
			results = 0
		case llm.RoleTool:
			results++
		}
	}
	if strings.HasPrefix(prompt, "@hold") && results == 0 {
		select {
		case p.held <- struct{}{}:
		default:
		}
		select {
		case <-p.released:
		case <-p.Context().Done():
		}
	}
	switch {
	case strings.HasPrefix(prompt, "@guarded") && results == 0:
		return mockapi.Use("bash", `{"command":"touch approved"}`)
	case strings.Contains(prompt, "-long") && results < 3:
		return mockapi.Use("bash", fmt.Sprintf(`{"command":"echo %d"}`, results))
	}
	return mockapi.Say("Done.")
}

// say marks a word, so that reply finds it among the notes that hame adds.
func say(word string) string { return "do@@" + word }

// hold sends a prompt, and returns once the model has its request.
func (p *play) hold(word string) {
	p.Helper()
	p.Prompt(say(word))
	select {
	case <-p.held:
	case <-time.After(waitTimeout):
		p.Fatal("the model was never asked")
	}
	p.expect("queued", "read "+word)
}

// expect waits until the log has gone on in just this way, and returns its state.
func (p *play) expect(more ...string) *session.State {
	p.Helper()
	p.expected = append(p.expected, more...)
	ctx, cancel := context.WithTimeout(p.Context(), waitTimeout)
	defer cancel()
	store, id := p.Session()
	for {
		outline, state, err := outlineOf(ctx, store, id)
		if err != nil && !errors.Is(err, session.ErrNotFound) {
			p.Fatalf("after %q, on the way to %q: %v", outline, p.expected, err)
		}
		if len(outline) > len(p.expected) || !slices.Equal(outline, p.expected[:len(outline)]) {
			p.Fatalf("the log says\n%q, not\n%q", outline, p.expected)
		}
		if len(outline) == len(p.expected) {
			return state
		}
		select {
		case <-time.After(20 * time.Millisecond): // another process writes the log, which may not exist yet
		case <-ctx.Done():
			p.Fatalf("the log stays at\n%q, short of\n%q", outline, p.expected)
		}
	}
}

// outlineOf tells what a user would notice of a session.
func outlineOf(ctx context.Context, store session.Store, id string) (outline []string, state *session.State, _ error) {
	for m, err := range session.History(ctx, store, id) {
		if err != nil {
			return outline, state, err
		}
		state = m.After
		switch d := m.Data.(type) {
		case *session.Queued, *session.Withdrawn:
			outline = append(outline, d.Type())
		case *session.Admitted:
			_, word, _ := strings.Cut(m.Added()[0].Message.Text(), "@@")
			outline = append(outline, "read "+word)
		case *session.CallEnded:
			outline = append(outline, "call "+string(d.Outcome))
		case *session.Ended:
			outline = append(outline, strings.TrimSpace(fmt.Sprint(d.Status, " ", d.Cause)))
		}
	}
	return outline, state, nil
}
