package hame

import (
	"cmp"
	"context"

	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// Middleware takes part in the loop. Set the functions that you need.
//
// With middleware [A, B], A comes first before and around the model and tools,
// and B comes first after them. A hook that a crash cut short runs again, so
// keep state in the session, with Run.Set. An error fails the run, unless it is
// a *Stop. One value may serve many sessions at once.
type Middleware struct {
	// Name marks the middleware's events and values in the log.
	Name string
	// Subagents has the middleware take part in the agent's subagents too, and
	// in theirs, ahead of their own. It needs a Name.
	Subagents bool

	// Configure may change the model, system prompt and tools. It is called
	// before every step, so it should be quick and give the same answer: a
	// change is logged, and costs the provider's cache.
	Configure func(ctx context.Context, r *Run, setup *Setup) error
	// OnInput may change a message from the user as it enters the conversation.
	// Notes that it adds come before the message. An error throws it away.
	OnInput func(ctx context.Context, r *Run, parts []llm.Part) ([]llm.Part, error)

	// BeforeAgent runs once a run, when its prompt is in the conversation.
	BeforeAgent Hook
	BeforeModel Hook
	// WrapModel may call next any number of times, with a changed ModelCall.
	WrapModel func(ctx context.Context, c ModelCall, next ModelFunc) (*llm.Reply, error)
	// BeforeRequest runs before every request to any model: retries, and those of
	// Run.CallModel, too. It may wait, as for a rate limit. An error fails the request.
	BeforeRequest func(ctx context.Context, model llm.Info) error
	// AfterModel finds the reply in State().Turn. None of its calls has run.
	AfterModel Hook
	// WrapTool surrounds a call that the gates have allowed. If it changes the
	// call's Tool or Args, the gates judge it again.
	WrapTool func(ctx context.Context, c *Call, next ToolFunc) (Output, error)
	// AfterAgent runs once the model has answered, before the run is done.
	AfterAgent Hook

	// OnEnd is told whenever a run stops, for any reason, before that is
	// logged. It may add to the account. Its ctx is not cancelled with the run.
	OnEnd func(ctx context.Context, r *Run, end *session.Ended)
}

// Hook runs at one point of the loop, and says where the loop goes next. A jump
// passes over the other hooks of that point. ToModel and ToEnd skip any open
// calls; ToTools runs those of the last reply, which may come from Run.Reply.
// With a *Stop, the run stops first, and takes the jump when it is resumed.
type Hook func(ctx context.Context, r *Run) (session.Jump, error)

// Setup is what an agent works with at one step.
type Setup struct {
	Name   string
	Model  llm.Model
	Effort llm.Effort
	System string
	Tools  []Tool
}

// ModelCall is a request about to be made. The conversation itself changes only
// through events, such as a Run.Note.
type ModelCall struct {
	Run   *Run
	Model llm.Model
	// Why is logged if Model is not the model of the step before.
	Why  string
	Edit session.Edit
	// Quiet keeps the reply from being shown as it streams.
	Quiet bool
	// Retries is how often a passing failure is tried again.
	Retries int
}

// Request returns the request as it would be sent now. It is for reading only.
func (c ModelCall) Request() *llm.Request { return session.Project(c.Run.State(), c.Edit) }

// ModelFunc makes a model call, with retries.
type ModelFunc func(ctx context.Context, c ModelCall) (*llm.Reply, error)

// Stop is the error with which middleware or a tool ends a run on purpose.
type Stop struct {
	// Status is session.Halted, session.Paused, session.Limit or session.Failed.
	Status session.Status
	Reason string
	// Cause is session.CauseStop if empty.
	Cause session.Cause
}

func (s *Stop) Error() string { return s.Reason }

func (s *Stop) ended() session.Ended {
	return session.Ended{Status: s.Status, Cause: cmp.Or(s.Cause, session.CauseStop), Reason: s.Reason}
}

func limit(cause session.Cause, reason string) *Stop {
	return &Stop{Status: session.Limit, Cause: cause, Reason: reason}
}
