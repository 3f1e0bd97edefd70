package session

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/hame/hame/llm"
)

// Created is the first event of every log.
type Created struct {
	Format int `json:"format"`
	// Key names the conversation to providers' caches. Forks share it.
	Key string `json:"key"`
	Place
}

// Forked follows the events that a fork has from its source.
type Forked struct {
	From string `json:"from"`
	Seq  int64  `json:"seq"`
}

// Rewound puts the conversation back to how it was after event To. Steps and
// spending are not taken back, and no event is lost.
type Rewound struct {
	To int64 `json:"to"`
}

// Queued is a message from the user that waits to be Admitted.
type Queued struct {
	Parts []llm.Part `json:"parts"`
	// Pasted holds the byte ranges of the first part that the user pasted.
	Pasted [][2]int `json:"pasted,omitempty"`
	// FollowUp waits for the run to end, and then starts the next one.
	FollowUp bool `json:"follow_up,omitempty"`
	// Schema is the JSON Schema for the answer of the run that the message starts.
	Schema json.RawMessage `json:"schema,omitempty"`
	// Key, if set, lets a sender find out that its message has arrived.
	Key string `json:"key,omitempty"`
}

// WasPasted reports whether the byte at that offset of the first part was pasted.
func (q Queued) WasPasted(offset int) bool {
	return slices.ContainsFunc(q.Pasted, func(span [2]int) bool { return span[0] <= offset && offset < span[1] })
}

// Admitted moves a Queued message into the conversation.
type Admitted struct {
	Seq int64 `json:"seq"`
	// Parts is set if middleware changed the message.
	Parts []llm.Part `json:"parts,omitempty"`
	// Dropped, if set, is why the message was thrown away instead.
	Dropped string `json:"dropped,omitempty"`
}

// Withdrawn takes a Queued message back, so that no model sees it.
type Withdrawn struct {
	Seq int64 `json:"seq"`
}

// Started begins a run: one prompt, until its answer.
type Started struct {
	// Prompt is the Seq of the follow-up that starts the run, if one does. Any
	// other prompt is the event just before this one.
	Prompt int64           `json:"prompt,omitempty"`
	Budget Budget          `json:"budget"`
	Schema json.RawMessage `json:"schema,omitempty"`
}

// Resumed goes on with an unfinished run. After a limit, the budget is new.
type Resumed struct {
	Budget Budget          `json:"budget"`
	Schema json.RawMessage `json:"schema,omitempty"`
}

// Passed says that the middleware at one point of the loop has run.
type Passed struct {
	Point Point `json:"point"`
	Jump  Jump  `json:"jump,omitempty"`
}

// Ended stops a run. Unless it is Done, the run can be Resumed.
type Ended struct {
	Status Status `json:"status"`
	Cause  Cause  `json:"cause,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Account says what is done and what is left, after a limit.
	Account string `json:"account,omitempty"`
}

// Stored sets a value that a tool or middleware keeps; no value deletes it.
type Stored struct {
	Name  string          `json:"name"`
	Value json.RawMessage `json:"value,omitempty"`
	// Lasting values are not put back by a rewind.
	Lasting bool `json:"lasting,omitempty"`
}

// Noticed is something that people should know. No model sees it.
type Noticed struct {
	Text string `json:"text"`
}

// Place says where a session works, and for whom.
type Place struct {
	Dir       string `json:"dir,omitempty"`
	Workspace string `json:"workspace,omitempty"`
	// Original is set if Workspace is a worktree: the user's own workspace, of which it is a copy.
	Original string `json:"original,omitempty"`
	// Parent and Call are set for a subagent: the session and call that began it.
	Parent string `json:"parent,omitempty"`
	Call   string `json:"call,omitempty"`
	// Workflow names the workflow that runs in the session, in place of a model.
	Workflow string `json:"workflow,omitempty"`
}

// Budget bounds a run and all that it starts. Zero means no bound.
type Budget struct {
	// Steps counts the replies of the agent and its subagents.
	Steps  int `json:"steps,omitempty"`
	Tokens int `json:"tokens,omitempty"`
	// Cost is in US dollars.
	Cost float64 `json:"cost,omitempty"`
	// Time leaves out the time for which the run was stopped.
	Time time.Duration `json:"time,omitempty"`
}

// Status is the state of a session's latest run.
type Status string

// The values of Status.
const (
	Idle      Status = "idle"
	Running   Status = "running"
	Done      Status = "done"
	Failed    Status = "failed"
	Limit     Status = "limit"
	Paused    Status = "paused"
	Halted    Status = "halted"
	Cancelled Status = "cancelled"
	// Interrupted is how a listing shows a Running session whose process died.
	Interrupted Status = "interrupted"
)

// Point is a place in the loop where middleware runs.
type Point string

// The values of Point.
const (
	BeforeAgent Point = "before_agent"
	BeforeModel Point = "before_model"
	AfterModel  Point = "after_model"
	AfterAgent  Point = "after_agent"
)

// Jump says where the loop goes after middleware.
type Jump string

// The values of Jump.
const (
	Continue Jump = ""
	ToModel  Jump = "model"
	ToTools  Jump = "tools"
	ToEnd    Jump = "end"
)
