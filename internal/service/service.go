// Package service is the only way from a front end to a session. A front end
// sends commands to a Service, and reads through Sessions or an Attached session.
// It never drives a run.
//
// Local runs sessions in this process, and package fleet on its workers. What a
// command does to a session is the same for both, and is in rules.go.
package service

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/feature/undo"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// The errors of a Service, beside session.ErrNotFound, ErrExists, ErrBusy,
// ErrNotPending and ErrNotQueued, and hame.ErrRunning and ErrNoPrompt.
var (
	ErrInvalid   = errors.New("the request is not valid")
	ErrForbidden = errors.New("the server does not permit this")
	// ErrUnusable is for a request that is well formed, and does not fit the
	// session or the server's set-up.
	ErrUnusable  = errors.New("this cannot be done")
	ErrFull      = errors.New("the server runs as many sessions as it may; try again shortly")
	ErrDraining  = errors.New("the server is shutting down; try again shortly")
	ErrKeyReused = errors.New("the idempotency key was used for another request")
	// ErrChanged refuses consent to something that is no longer as it was shown.
	ErrChanged = errors.New("nothing was done, since things have changed")
)

// Service changes sessions. A command returns once it is in the log; the run goes
// on without its caller. A command that is repeated with its Key does nothing.
type Service interface {
	// Create stores a session, starts its first run if there is a message, and
	// returns its id.
	Create(ctx context.Context, c Create, key Key) (string, error)
	Send(ctx context.Context, id string, m Message, key Key) error
	// Withdraw takes back a message that waits, by the Seq of its event.
	Withdraw(ctx context.Context, id string, seq int64, key Key) error
	// Resume goes on with a run that stopped short of done.
	Resume(ctx context.Context, id string, key Key) error
	// Cancel stops a run that works or waits, and otherwise does nothing. Messages
	// that wait stay in the queue.
	Cancel(ctx context.Context, id string, key Key) error
	// Answer answers a pending question. The last answer resumes a paused run.
	Answer(ctx context.Context, id, question string, a session.Answer, key Key) error
	// Rewind returns what it did or would do. With ErrChanged it returns the fresh plan.
	Rewind(ctx context.Context, id string, r Rewind, key Key) (*undo.Plan, error)
	// Changes returns what the agent changed in the files, less what was rewound.
	Changes(ctx context.Context, id string) ([]undo.FileDiff, error)
	// Subscribe gives a session's deltas until stop is called. A reader that falls
	// behind loses some. The channel is nil if there are none to be had.
	Subscribe(id string) (deltas <-chan Delta, stop func())
	// Drain refuses new work, and lets the calls under way finish until ctx ends.
	// Runs stay open in their logs, for the next server.
	Drain(ctx context.Context)
}

// Create asks for a new session.
type Create struct {
	// Name is made up if it is empty.
	Name string `json:"name,omitempty"`
	// Dir is absolute, or relative to the server's own.
	Dir string `json:"dir,omitempty"`
	Narrowing
	Message *Message `json:"message,omitempty"`
}

// Message is what a user says.
type Message struct {
	Text        string          `json:"text"`
	Attachments []llm.Part      `json:"attachments,omitempty"`
	Schema      json.RawMessage `json:"schema,omitempty"`
	As          Kind            `json:"as,omitempty"`
	Accept      *Acceptance     `json:"accept,omitempty"`
	// Pasted is as in hame.Input.
	Pasted [][2]int `json:"pasted,omitempty"`
}

// Input is the message as a session takes it.
func (m Message) Input(key Key) hame.Input {
	return hame.Input{Text: m.Text, Pasted: m.Pasted, Attachments: m.Attachments, Schema: m.Schema, Key: string(key)}
}

// Kind says what a message does to a run that is under way. With none, each kind
// starts one.
type Kind string

// The values of Kind. The empty one is Prompt.
const (
	// Prompt fails while a run works, and takes the place of one that waits.
	Prompt Kind = "prompt"
	// Steer is seen by the model at its next step.
	Steer Kind = "steer"
	// FollowUp starts the next run.
	FollowUp Kind = "follow_up"
)

// Rewind says how far to go back; see undo.Target.
type Rewind struct {
	Step         int    `json:"step,omitempty"`
	Undo         bool   `json:"undo,omitempty"`
	Message      int64  `json:"message,omitempty"`
	Path         string `json:"path,omitempty"`
	Files        bool   `json:"files,omitempty"`
	Conversation bool   `json:"conversation,omitempty"`
	DryRun       bool   `json:"dry_run,omitempty"`
	// Plan, if set, is the ID of the plan that a person was shown. No other is carried out.
	Plan string `json:"plan,omitempty"`
}

// Delta is a live piece of a reply or an output, which came after event After.
type Delta struct {
	hame.Delta
	After int64
	// SoFar says that this holds all of a reply, or the end of an output, that was
	// written before the subscription.
	SoFar bool
}
