package workflow

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/hame/hame"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// Flow is one sequence of steps: a workflow's own, or a branch of Map. A step
// is known by its place in the sequence, so a Flow takes one step at a time.
type Flow struct {
	*execution
	parent *Flow
	// prefix starts the ids of its steps: "step_3.2." is the second branch of step 3.
	prefix string
	// origin is the place in parent of the Map that made this branch.
	origin int

	stepping sync.Mutex
	steps    int
	// stopped is why no more steps may run, such as a pause. It outlasts code
	// that ignores a step's error.
	stopped error
}

// execution is what the flows of one pass through a workflow's function share.
type execution struct {
	ctx context.Context
	run *hame.Run

	mu     sync.Mutex
	broken error // the function is wrong for this log, so no flow may go on
	failed []failure
}

// failure is a step that failed, and is safe to repeat.
type failure struct {
	flow  *Flow
	place int
}

// Context returns the context of the run.
func (f *Flow) Context() context.Context { return f.ctx }

// execute makes one pass through a workflow's function.
func execute(ctx context.Context, r *hame.Run, body func(*Flow) error) error {
	if err := reopenFailed(r); err != nil {
		return err
	}
	f := &Flow{execution: &execution{ctx: ctx, run: r}, prefix: "step_"}
	err := f.runToEnd(body)
	if stop := cmp.Or(f.broken, f.stopped); stop != nil {
		return stop
	}
	// A failure that later steps have handled, as by a refund, is part of history.
	var retry []string
	for _, failed := range f.failed {
		if !failed.flow.wentOnFrom(failed.place) {
			retry = append(retry, failed.flow.id(failed.place))
		}
	}
	if err != nil && retry != nil {
		return errors.Join(err, r.Set(retryKey, retry))
	}
	return err
}

// reopenFailed gives the steps that failed the last run another try.
func reopenFailed(r *hame.Run) error {
	var ids []string
	if !r.Get(retryKey, &ids) {
		return nil
	}
	for _, id := range ids {
		step, ok := r.State().Call(id)
		if !ok || step.Result == nil {
			continue
		}
		if err := r.Append(&session.Proposed{Call: step.Call, Step: step.Step}); err != nil {
			return err
		}
	}
	return r.Set(retryKey, nil)
}

// runToEnd runs the flow's code, and checks that it used all its logged steps.
func (f *Flow) runToEnd(body func(*Flow) error) error {
	err := body(f)
	left, ok := f.logged(f.steps + 1)
	if ok && f.stopped == nil {
		return f.breakOff(errors.Join(changed(left, "the code no longer gets there"), err))
	}
	return err
}

func (f *Flow) id(place int) string { return fmt.Sprint(f.prefix, place) }

func (f *Flow) logged(place int) (session.CallState, bool) { return f.run.State().Call(f.id(place)) }

// wentOnFrom reports whether a later step depends on how the one at place ended.
func (f *Flow) wentOnFrom(place int) bool {
	_, later := f.logged(place + 1)
	return later || f.parent != nil && f.parent.wentOnFrom(f.origin)
}

// breakOff stops every flow, and returns the first cause that was given.
func (e *execution) breakOff(cause error) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.broken = cmp.Or(e.broken, cause)
	return e.broken
}

// mayGoOn returns why the flow may take no more steps, or nil.
func (f *Flow) mayGoOn() error {
	if f.stopped == nil {
		f.stopped = context.Cause(f.ctx)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return cmp.Or(f.broken, f.stopped)
}

// enter reserves the flow for one step, until leave is called.
func (f *Flow) enter(name string) (leave func(), _ error) {
	if f.stepping.TryLock() {
		return f.stepping.Unlock, nil
	}
	return nil, f.breakOff(fmt.Errorf("the step %q began while another of its Flow was running: "+
		"use Map for steps side by side, give each branch its own Flow, and start no step inside a step", name))
}

// step is a step that is about to be taken.
type step struct {
	kind  string
	tool  hame.Tool
	args  json.RawMessage
	shape string // of its result
}

// take runs the flow's next step, or finds its result in the log. The caller
// has entered the flow. A step that failed comes with a *StepError.
func (f *Flow) take(s step) (session.CallState, error) {
	if err := f.mayGoOn(); err != nil {
		return session.CallState{}, err
	}
	f.steps++
	proposed := session.Proposed{Call: llm.Call{ID: f.id(f.steps), Name: s.tool.Name, Args: s.args}, Step: s.kind + " " + s.shape}
	if logged, ok := f.logged(f.steps); ok {
		if difference := compare(logged, proposed); difference != "" {
			return session.CallState{}, f.breakOff(changed(logged, difference))
		}
	}
	ended, err := f.run.RunStep(f.ctx, proposed, s.tool)
	if err != nil {
		f.stopped = err
		return session.CallState{}, err
	}
	if ended.Outcome == session.CallOK {
		return ended, nil
	}
	repeatable := s.tool.Repeatable || s.tool.ReadOnly
	if ended.Outcome == session.CallFailed && repeatable {
		f.mu.Lock()
		f.failed = append(f.failed, failure{f, f.steps})
		f.mu.Unlock()
	}
	return ended, stepError(ended)
}

// compare says how a step differs from the one logged in its place, or returns "".
func compare(logged session.CallState, now session.Proposed) string {
	loggedKind, loggedShape, _ := strings.Cut(logged.Step, " ")
	kind, shape, _ := strings.Cut(now.Step, " ")
	switch {
	case logged.Name != now.Name:
		return fmt.Sprintf("the code has %q in its place", now.Name)
	case loggedKind != kind:
		return fmt.Sprintf("its kind was %s, and is now %s", loggedKind, kind)
	case !bytes.Equal(logged.Args, now.Args):
		return fmt.Sprintf("its input was %.200s, and is now %.200s", logged.Args, now.Args)
	case loggedShape != shape:
		return "the type of its result has changed"
	}
	return ""
}

func changed(logged session.CallState, difference string) error {
	return fmt.Errorf("%w: %s is %q, but %s; go on with the code that began the session, or start a new one",
		ErrChanged, logged.ID, logged.Name, difference)
}

// StepError says that a step ended without success. It is made from the log,
// so that code sees the same error before and after a restart, and it wraps none.
type StepError struct {
	Step string
	// Outcome is session.CallFailed, or else says why the step did not finish:
	// CallDenied, CallInvalid, CallInterrupted or CallUnknown.
	Outcome session.Outcome
	Message string
}

func (e *StepError) Error() string {
	return fmt.Sprintf("step %q (%s): %s", e.Step, e.Outcome, e.Message)
}

func stepError(ended session.CallState) *StepError {
	return &StepError{Step: ended.Name, Outcome: ended.Outcome, Message: ended.Result.Message.Text()}
}
