// Package hame runs agents: a model, tools and middleware in a loop whose every
// step is logged, so that a run survives a crash and can be explained.
//
//	agent := &hame.Agent{Model: model, Tools: []hame.Tool{weather}}
//	result, err := agent.Run(ctx, "Do I need an umbrella in Oslo?")
//
// Package harness builds the agent of the hame command in one call.
package hame

import (
	"context"
	"encoding/json"
	"time"

	"github.com/hame/hame/internal/model/schema"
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
	// Asking says what happens when a person is needed.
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
	// be called from several goroutines, and must not block or use the session.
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
	// Output is from the running call with the id Call.
	Call   string `json:"call,omitempty"`
	Output string `json:"output,omitempty"`
}

// Result says how a run stands. Its counts cover all that the run started.
type Result struct {
	Session string         `json:"session"`
	Status  session.Status `json:"status"`
	Reason  string         `json:"reason"`
	// Text is the last reply's text; with a schema, the JSON in it.
	Text  string    `json:"text"`
	Steps int       `json:"steps"`
	Usage llm.Usage `json:"usage"`
	// Cost is nil where a price is unknown.
	Cost    *float64           `json:"cost_usd"`
	Denied  []session.Denial   `json:"denied"`
	Pending []session.Question `json:"pending"`
	// Account says what is done and what is left, after a limit.
	Account string `json:"account,omitempty"`
}

// ResultOf returns the result of the latest run in a session's state.
func ResultOf(id string, state *session.State) *Result {
	run := state.Run
	if run.Schema != nil && run.Status == session.Done {
		run.Text = schema.Extract(run.Text)
	}
	return &Result{
		Session: id, Status: run.Status, Reason: run.Reason, Text: run.Text, Account: run.Account,
		Steps: run.Spend.Steps, Usage: run.Spend.Usage, Cost: run.Spend.USD(),
		Denied:  append([]session.Denial{}, run.Denied...),
		Pending: append([]session.Question{}, state.Pending()...),
	}
}

// Input is a message from the user.
type Input struct {
	Text        string
	Attachments []llm.Part
	// Schema is a JSON Schema that the run's answer must fit.
	Schema json.RawMessage
	// Key is logged with the message, so that a sender can avoid repeating it.
	Key string
}

// Run answers one prompt in a session that is kept in memory only. The error
// is nil only if the run is done. Use Open for a session that lasts.
func (a *Agent) Run(ctx context.Context, prompt string) (*Result, error) {
	s, err := a.Open(ctx, &session.Memory{}, "")
	if err != nil {
		return nil, err
	}
	defer s.Close()
	return s.Run(ctx, Input{Text: prompt})
}

func (a *Agent) budget() session.Budget {
	b := a.Budget
	if b.Steps == 0 {
		b.Steps = DefaultSteps
	}
	return b
}
