// Package workflow runs a plain Go function whose steps are agents, tools and
// functions. Each step is logged in a session. After a pause or a crash the
// function runs again from the top, and finished steps return their logged
// results without running.
//
//	publish := &workflow.Workflow[string, string]{Name: "publish", Func: func(f *workflow.Flow, topic string) (string, error) {
//		text, err := workflow.Agent[string](f, "write", writer, topic)
//		if err != nil {
//			return "", err
//		}
//		return workflow.Once(f, "post", post, text)
//	}}
//	url, result, err := publish.Run(ctx, store, "post-7", "Tide pools")
//
// So the function must make the same steps when given the same results: read
// clocks, random numbers and the outside world inside steps only.
package workflow

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/hame/hame"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// ErrChanged says that a workflow's code or input no longer matches its log.
// No step is lost: the code that wrote the log can still go on with it.
var ErrChanged = errors.New("the workflow does not match its log")

// Workflow describes a workflow. Name and Func are needed. It holds no state,
// and may serve many sessions at once.
type Workflow[In, Out any] struct {
	Name string
	// Func does the work. It should return the error of any step that it does
	// not handle. In and Out are logged as JSON.
	Func func(f *Flow, in In) (Out, error)

	// These are as in hame.Agent. Gates judge each step, and the calls of each
	// agent. Middleware's WrapTool surrounds each step. The budget covers all
	// the agents together.
	Gates      []hame.Gate
	Middleware []hame.Middleware
	Budget     session.Budget
	Approve    func(ctx context.Context, q session.Question) (session.Answer, error)
	Observe    func(hame.Update)
}

// Run runs the workflow in the session with that id; an empty id makes one up.
// If the session exists, it must have the same input, and Run is Resume. The
// error is nil only if the workflow is done. There is a Result if it began at all.
func (w *Workflow[In, Out]) Run(ctx context.Context, store session.Store, id string, in In) (Out, *hame.Result, error) {
	input, err := json.Marshal(in)
	if err == nil {
		_, err = shapeOf[In]()
	}
	if err != nil {
		return *new(Out), nil, fmt.Errorf("the input of the workflow %q: %w", w.Name, err)
	}
	return w.run(ctx, store, id, string(input))
}

// Resume goes on with a session that paused, failed or was cut short. For one
// that is done, it returns the logged result.
func (w *Workflow[In, Out]) Resume(ctx context.Context, store session.Store, id string) (Out, *hame.Result, error) {
	return w.run(ctx, store, id, "")
}

// Answer answers one of Result.Pending. The workflow goes on at the next Resume.
func Answer(ctx context.Context, store session.Store, id, question string, answer session.Answer) error {
	log, err := session.Open(ctx, store, id)
	if err != nil {
		return err
	}
	_, err = log.Answer(ctx, question, answer)
	return errors.Join(err, log.Close())
}

// run takes the input as JSON, or "" for the logged one.
func (w *Workflow[In, Out]) run(ctx context.Context, store session.Store, id, input string) (out Out, _ *hame.Result, _ error) {
	if w.Name == "" || w.Func == nil {
		return out, nil, errors.New("a workflow needs a Name and a Func")
	}
	shape, err := shapeOf[Out]()
	if err != nil {
		return out, nil, fmt.Errorf("the result of the workflow %q: %w", w.Name, err)
	}
	s, err := w.agent(shape).Open(ctx, store, id)
	if err != nil {
		return out, nil, err
	}
	defer s.Close()
	prompt, err := w.prompt(ctx, s, input)
	if err != nil {
		return out, nil, err
	}
	result, err := s.Run(ctx, hame.Input{Text: prompt})
	if err != nil {
		return out, result, err
	}
	var logged string
	if !s.State().Value(middlewareName+"/"+resultKey, &logged) || logged != shape {
		return out, result, fmt.Errorf("%w: session %q is done, but its result is no %T", ErrChanged, s.ID(), out)
	}
	err = json.Unmarshal([]byte(result.Text), &out)
	return out, result, err
}

// prompt returns the input if the session has none yet, and else "".
func (w *Workflow[In, Out]) prompt(ctx context.Context, s *hame.Session, input string) (string, error) {
	logged, err := loggedInput(ctx, s)
	switch {
	case err != nil:
		return "", err
	case logged == "" && input == "":
		return "", fmt.Errorf("%w: %q; start the workflow with Run", session.ErrNotFound, s.ID())
	case logged == "":
		return input, nil
	case input != "" && input != logged && s.State().Created.Workflow == w.Name:
		return "", fmt.Errorf("%w: session %q began with the input %.200s; use another id for this one", ErrChanged, s.ID(), logged)
	}
	return "", nil
}

// loggedInput returns the session's first message, or "".
func loggedInput(ctx context.Context, s *hame.Session) (string, error) {
	if s.State().Seq == 0 {
		return "", nil
	}
	for e, err := range s.Log().Store().Read(ctx, s.ID(), 0) {
		if err != nil {
			return "", err
		}
		if queued, ok := e.Data.(*session.Queued); ok {
			return llm.JoinText(queued.Parts), nil
		}
	}
	return "", nil
}

// The values that a workflow keeps in its session.
const (
	middlewareName = "workflow"
	resultKey      = "result" // the shape of the result
	retryKey       = "retry"  // the ids of the failed steps to try again
)

// agent returns the workflow as an agent with no model. One hook runs Func,
// gives its result as the answer, and ends the run. The loop runs a hook again
// after a pause or a crash, and that is all that resuming takes.
func (w *Workflow[In, Out]) agent(resultShape string) *hame.Agent {
	hook := func(ctx context.Context, r *hame.Run) (session.Jump, error) {
		out, err := w.execute(ctx, r)
		if err != nil {
			return session.Continue, err
		}
		return session.ToEnd, reply(r, out, resultShape)
	}
	return &hame.Agent{
		Name:       w.Name,
		Place:      session.Place{Workflow: w.Name},
		Gates:      w.Gates,
		Middleware: slices.Concat(w.Middleware, []hame.Middleware{{Name: middlewareName, BeforeAgent: hook}}),
		Budget:     w.Budget,
		Approve:    w.Approve,
		Observe:    w.Observe,
	}
}

func (w *Workflow[In, Out]) execute(ctx context.Context, r *hame.Run) (out Out, _ error) {
	input, err := loggedInput(ctx, r.Session())
	if err != nil {
		return out, err
	}
	var in In
	if err := json.Unmarshal([]byte(input), &in); err != nil {
		return out, fmt.Errorf("%w: its input is no %T: %w", ErrChanged, in, err)
	}
	err = execute(ctx, r, func(f *Flow) (err error) {
		out, err = w.Func(f, in)
		return err
	})
	return out, err
}

func reply(r *hame.Run, out any, shape string) error {
	encoded, err := json.Marshal(out)
	if err != nil {
		return fmt.Errorf("encoding the workflow's result: %w", err)
	}
	if err := r.Set(resultKey, shape); err != nil {
		return err
	}
	turn := r.State().Turn
	if turn != nil && turn.Reply.Message.Text() == string(encoded) {
		return nil // logged just before a crash
	}
	return r.Reply(llm.Text(string(encoded)))
}
