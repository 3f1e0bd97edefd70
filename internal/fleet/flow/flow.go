// Package flow holds the fleet's Temporal workflows. They decide where a session
// runs and never what it does, so all that they see is ids and numbers.
//
// Running workflows replay this code. Put any change to the commands that it
// gives behind workflow.GetVersion; the histories in testdata check that.
package flow

import (
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/hame/hame/session"
)

// The names of the workflows, activities and signals.
const (
	SessionWorkflow  = "session"
	SubagentWorkflow = "subagent"
	PermitWorkflow   = "permit"

	// Claim takes a session over, Step performs an action, and Interrupt cancels
	// the one under way. Each takes a Request and gives a Result.
	Claim     = "claim"
	Step      = "step"
	Interrupt = "interrupt"
	// Permit does nothing, at the rate that its queue allows.
	Permit = "permit"

	// Wake says that the log has reached a Seq, and Cancel that the run which was
	// going on at a Seq is to end.
	Wake   = "wake"
	Cancel = "cancel"
)

// WorkerTimeout is how long a worker may miss its heartbeats, and then how long it may
// leave an activity waiting, before it is taken for dead.
const WorkerTimeout = 10 * time.Second

// Linger is how long a workflow at rest remembers its worker. Then it ends, and
// the next signal starts another.
const Linger = time.Hour

// maxHistory is the length at which a workflow continues as new.
const maxHistory = 1000

// Request is what an activity needs to know.
type Request struct {
	// Session is Root, or a subagent below it.
	Root    string `json:"root"`
	Session string `json:"session"`
	// Claim is the Seq of the event with which the worker took Root over.
	Claim int64 `json:"claim,omitempty"`
	// Seen and Cancel are the latest Seq of each signal.
	Seen   int64 `json:"seen,omitempty"`
	Cancel int64 `json:"cancel,omitempty"`
	// Children counts the subagents that have been given a workflow under this claim.
	Children int `json:"children,omitempty"`
}

// Result is how a session stands after an activity.
type Result struct {
	// Host is the worker's own task queue, or empty if the worker is leaving.
	Host  string         `json:"host,omitempty"`
	Claim int64          `json:"claim,omitempty"`
	Next  session.Action `json:"next,omitempty"`
	// Children are new subagents. Their parent's action is still under way.
	Children []string `json:"children,omitempty"`
	// Lost says that the session must be claimed again.
	Lost bool `json:"lost,omitempty"`
}

// Cursor is a workflow's input, and all that it carries when it continues as new.
type Cursor struct {
	Request
	Host string         `json:"host,omitempty"`
	Next session.Action `json:"next,omitempty"`
	// Awake says that no worker has looked at the log since the last signal.
	Awake bool `json:"awake,omitempty"`
	// Begun says that a worker has had the session.
	Begun bool `json:"begun,omitempty"`
}

// ID names the workflow of a session in the fleet that has that task queue.
func ID(queue, session string) string { return queue + "/" + session }

// ModelQueue names the task queue that carries the fleet's rate limit.
func ModelQueue(queue string) string { return queue + "/models" }

// Register adds the workflows to a worker or a replayer.
func Register(to interface {
	RegisterWorkflowWithOptions(any, workflow.RegisterOptions)
}) {
	to.RegisterWorkflowWithOptions(runSession, workflow.RegisterOptions{Name: SessionWorkflow})
	to.RegisterWorkflowWithOptions(runSubagent, workflow.RegisterOptions{Name: SubagentWorkflow})
	to.RegisterWorkflowWithOptions(runPermit, workflow.RegisterOptions{Name: PermitWorkflow})
}

type driver struct {
	Cursor
	lost     bool
	children int // child workflows that are running
}

func runSession(ctx workflow.Context, at Cursor) error {
	d := &driver{Cursor: at}
	unread := d.listen(ctx)
	for {
		if d.long(ctx) && !unread() {
			return workflow.NewContinueAsNewError(ctx, SessionWorkflow, d.Cursor)
		}
		var err error
		switch {
		case d.working():
			if !d.step(ctx) {
				d.Next = session.Rest
				d.Awake = true
				err = workflow.Sleep(ctx, 100*time.Millisecond)
			}
		case d.Awake:
			err = d.claim(ctx)
		default:
			var woken bool
			woken, err = workflow.AwaitWithTimeout(ctx, Linger, func() bool { return d.Awake })
			if !woken && !unread() {
				return err
			}
		}
		if err != nil {
			return err
		}
	}
}

// runSubagent steps a subagent on its parent's worker, and reports whether it came
// to rest there. If not, its parent moves, and starts it again.
func runSubagent(ctx workflow.Context, at Cursor) (rested bool, _ error) {
	for d := (&driver{Cursor: at}); d.working(); {
		if d.long(ctx) {
			return false, workflow.NewContinueAsNewError(ctx, SubagentWorkflow, d.Cursor)
		}
		if !d.step(ctx) {
			return false, nil
		}
	}
	return true, nil
}

// runPermit ends when one more model request may be sent.
func runPermit(ctx workflow.Context) error {
	queue := ModelQueue(workflow.GetInfo(ctx).TaskQueueName)
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{TaskQueue: queue, StartToCloseTimeout: WorkerTimeout, DisableEagerExecution: true})
	return workflow.ExecuteActivity(ctx, Permit).Get(ctx, nil)
}

func (d *driver) working() bool { return d.Next != "" && d.Next != session.Rest }

func (d *driver) long(ctx workflow.Context) bool {
	info := workflow.GetInfo(ctx)
	return d.children == 0 && !d.lost && (info.GetCurrentHistoryLength() > maxHistory || info.GetContinueAsNewSuggested())
}

// listen takes signals in, and returns a function that says whether any wait.
func (d *driver) listen(ctx workflow.Context) (unread func() bool) {
	wake := workflow.GetSignalChannel(ctx, Wake)
	cancel := workflow.GetSignalChannel(ctx, Cancel)
	workflow.Go(ctx, func(ctx workflow.Context) {
		for seq := int64(0); wake.Receive(ctx, &seq); {
			d.Seen = max(d.Seen, seq)
			d.Awake = true
		}
	})
	workflow.Go(ctx, func(ctx workflow.Context) {
		for seq := int64(0); cancel.Receive(ctx, &seq); {
			d.Cancel = max(d.Cancel, seq)
			d.Awake = true
			if d.working() {
				// If this fails, the next step carries the cancel.
				workflow.ExecuteActivity(d.onHost(ctx, 1), Interrupt, d.Request)
			}
		}
	})
	return func() bool { return wake.Len()+cancel.Len() > 0 }
}

// forever stands for no limit: heartbeats and the run's own budget bound an action.
const forever = 365 * 24 * time.Hour

func (d *driver) onHost(ctx workflow.Context, attempts int32) workflow.Context {
	return workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue: d.Host, ScheduleToStartTimeout: WorkerTimeout, HeartbeatTimeout: WorkerTimeout, StartToCloseTimeout: forever,
		RetryPolicy: &temporal.RetryPolicy{InitialInterval: 100 * time.Millisecond, MaximumAttempts: attempts},
	})
}

// claim asks the worker that has the workspace, or else any.
func (d *driver) claim(ctx workflow.Context) error {
	where := workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		HeartbeatTimeout: WorkerTimeout, StartToCloseTimeout: forever, DisableEagerExecution: true,
		RetryPolicy: &temporal.RetryPolicy{MaximumInterval: WorkerTimeout},
	})
	if d.Host != "" {
		where = d.onHost(ctx, 1)
	} else if d.Begun { // a session that moves goes before those that have not begun
		where = workflow.WithPriority(where, temporal.Priority{PriorityKey: 1})
	}
	d.Awake = false
	d.Claim = 0
	d.Children = 0
	d.lost = false
	asked := d.Request
	var result Result
	if err := workflow.ExecuteActivity(where, Claim, asked).Get(ctx, &result); err != nil {
		d.Host = ""
		d.Awake = true
		return ctx.Err()
	}
	if result.Lost {
		d.Awake = true
		return nil
	}
	d.Claim = result.Claim
	if result.Claim != 0 {
		d.Host = result.Host
		d.Begun = true
	}
	d.take(asked, result)
	return nil
}

// step performs an action, and reports whether the session is still where it was.
// A second attempt joins the action, so a restart of Temporal does not disturb it.
func (d *driver) step(ctx workflow.Context) bool {
	waiting, abandon := workflow.WithCancel(d.onHost(ctx, 2))
	defer abandon()
	asked := d.Request
	stepped := workflow.ExecuteActivity(waiting, Step, asked)
	if workflow.Await(ctx, func() bool { return stepped.IsReady() || d.lost }) != nil || d.lost {
		return false
	}
	var result Result
	if stepped.Get(ctx, &result) != nil || result.Lost {
		d.Host = result.Host
		return false
	}
	d.take(asked, result)
	for _, id := range result.Children {
		d.startChild(ctx, id)
	}
	return true
}

func (d *driver) take(asked Request, result Result) {
	d.Next = result.Next
	if !d.working() && d.Cancel == asked.Cancel {
		d.Cancel = 0
	}
}

func (d *driver) startChild(ctx workflow.Context, id string) {
	d.Children++
	d.children++
	at := Cursor{Request: Request{Root: d.Root, Session: id, Claim: d.Claim}, Host: d.Host, Next: session.Begin}
	name := fmt.Sprintf("%s/%d.%d", ID(workflow.GetInfo(ctx).TaskQueueName, id), d.Claim, d.Children)
	child := workflow.ExecuteChildWorkflow(workflow.WithWorkflowID(ctx, name), SubagentWorkflow, at)
	workflow.Go(ctx, func(ctx workflow.Context) {
		var rested bool
		if err := child.Get(ctx, &rested); (err != nil || !rested) && at.Claim == d.Claim {
			d.lost = true
		}
		d.children--
	})
}
