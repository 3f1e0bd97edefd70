// Package hame runs agents: a model, tools and middleware in a loop whose every
// step is logged, so that a run survives a crash and can be explained.
//
//	agent := &hame.Agent{Model: model, Tools: []hame.Tool{weather}}
//	result, err := agent.Run(ctx, "Do I need an umbrella in Oslo?")
//
// Package harness builds the agent of the hame command in one call, and package
// workflow joins agents, tools and functions into larger programs.
package hame

import (
	"context"
	"time"

	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// Agent describes an agent. Only Model is needed. An Agent holds no state, and
// may serve many sessions at once; do not change it while it does.
type Agent struct {
	Name   string
	Model  llm.Model
	Effort llm.Effort
	System string
	Tools  []Tool

	Gates      []Gate
	Middleware []Middleware
	// Budget bounds each run. No Steps means DefaultSteps; -1 means no bound.
	Budget session.Budget
	// Approve, if set, is given each approval and question in turn, those of
	// subagents and running calls too, and the run goes on with its answer. It
	// must return when ctx ends. If it fails, the run pauses; a question from a
	// running call fails.
	Approve func(ctx context.Context, q session.Question) (session.Answer, error)
	// Asking says what happens when a person is needed, and Approve is nil.
	Asking Asking
	// Place is recorded in new sessions.
	Place session.Place

	// Retries is how often a failed request is sent again: 5 if zero, never
	// if negative. The first wait is Backoff, half a second if zero, and each
	// later one is twice the last.
	Retries int
	Backoff time.Duration
	// IdleTimeout ends a request that stays silent so long: 5 minutes if zero.
	IdleTimeout time.Duration

	// Observe is told of every event and delta, those of subagents too. It may
	// be called from several goroutines, and holds up the run while it works. It
	// may call the session's Answer, Steer and FollowUp.
	Observe func(Update)
}

// DefaultSteps is the budget of steps where none is given.
const DefaultSteps = 1000

// Asking says what an agent does when it needs an approval or an answer.
type Asking int

// The values of Asking.
const (
	// Pause stops the run as session.Paused, to be resumed once answered. A
	// question from inside a running call cannot wait so, and fails.
	Pause Asking = iota
	// Refuse tells the model no, and goes on.
	Refuse
	// Attend is Pause with a person watching: a running call may ask too.
	Attend
)

// Update is news from a session: an Event, or else a Delta.
type Update struct {
	Session string         `json:"session"`
	Event   *session.Event `json:"event,omitempty"`
	Delta   *Delta         `json:"delta,omitempty"`
}

// Delta is a piece of a reply or of a call's output, as it comes. Deltas are
// never stored. A session.Retried event voids those of the failed request.
type Delta struct {
	Text      string `json:"text,omitempty"`
	Reasoning string `json:"reasoning,omitempty"`
	// Calling names a tool whose call the model has begun to write.
	Calling string `json:"calling,omitempty"`
	// Written is how many bytes of that call it has written, once they are many.
	Written int `json:"written,omitempty"`
	// Output is from the running call with the id Call.
	Call   string `json:"call,omitempty"`
	Output string `json:"output,omitempty"`
}

// Run answers one prompt in a session that is kept in memory only. The error
// is nil only if the run is done. Use Open for a session that lasts.
func (a *Agent) Run(ctx context.Context, prompt string) (*Result, error) {
	s, err := a.openInMemory(ctx)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	return s.Run(ctx, Input{Text: prompt})
}

func (a *Agent) openInMemory(ctx context.Context) (*Session, error) {
	return a.Open(ctx, &session.Memory{}, "")
}

func (a *Agent) budget() session.Budget {
	b := a.Budget
	if b.Steps == 0 {
		b.Steps = DefaultSteps
	}
	return b
}
