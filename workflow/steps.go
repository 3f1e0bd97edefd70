package workflow

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/hame/hame"
	"github.com/hame/hame/session"
)

// maxBranches bounds the branches of one Map that run at a time.
const maxBranches = 16

// Do is a step that calls a function. It runs again if a crash cut it short,
// or if its failure failed the workflow, so it must be safe to repeat.
func Do[In, Out any](f *Flow, name string, fn func(context.Context, In) (Out, error), in In) (Out, error) {
	return functionStep(f, hame.Tool{Name: name, Repeatable: true}, fn, in)
}

// Once is Do for a function that must never run twice, such as a payment. If a
// crash cut it short, it gives a *StepError with the outcome session.CallUnknown.
func Once[In, Out any](f *Flow, name string, fn func(context.Context, In) (Out, error), in In) (Out, error) {
	return functionStep(f, hame.Tool{Name: name}, fn, in)
}

func functionStep[In, Out any](f *Flow, tool hame.Tool, fn func(context.Context, In) (Out, error), in In) (Out, error) {
	args, boxed, err := argsOf(in)
	if err != nil {
		return *new(Out), f.badStep(tool.Name, err)
	}
	tool.Run = func(ctx context.Context, c *hame.Call) (hame.Output, error) {
		given := in
		if !bytes.Equal(c.Args, args) { // a gate or middleware has changed them
			changed, err := inputOf[In](c.Args, boxed)
			if err != nil {
				return hame.Output{}, err
			}
			given = changed
		}
		out, err := fn(ctx, given)
		if err != nil {
			return hame.Output{}, err
		}
		text, err := encode(out)
		return hame.Output{Text: text}, err
	}
	return typedStep[Out](f, "function", tool, args)
}

// Tool is a step that calls a tool. Out is string for the result's text, or a
// type that its JSON fits. The step is like Do if the tool is ReadOnly or
// Repeatable, and else like Once.
func Tool[Out any](f *Flow, tool hame.Tool, args any) (Out, error) {
	if args == nil {
		args = struct{}{}
	}
	encoded, boxed, err := argsOf(args)
	if err == nil && boxed {
		err = fmt.Errorf("a tool's arguments are a struct or a map, not %T", args)
	}
	if err != nil {
		return *new(Out), f.badStep(tool.Name, err)
	}
	return typedStep[Out](f, "tool", tool, encoded)
}

// Agent is a step that has an agent answer with an Out, as in hame.RunAs. The
// prompt is a string, or any other value as JSON. The agent works in a session
// of its own, and after a pause, a crash or a failure goes on where it was.
// Agent panics if Out has no JSON Schema.
func Agent[Out any](f *Flow, name string, agent *hame.Agent, prompt any) (Out, error) {
	text, isText := prompt.(string)
	if !isText {
		encoded, err := json.Marshal(prompt)
		if err != nil {
			return *new(Out), f.badStep(name, err)
		}
		text = string(encoded)
	}
	args, _ := json.Marshal(map[string]string{"prompt": text}) // strings always encode
	tool := hame.AgentTool[string, Out](agent, name, "")
	delegate := tool.Run
	tool.Run = func(ctx context.Context, c *hame.Call) (hame.Output, error) {
		out, err := delegate(ctx, c)
		if err == nil && out.Failed {
			err = workflowLimit(ctx, c)
		}
		return out, err
	}
	return typedStep[Out](f, "agent", tool, args)
}

// workflowLimit returns a *hame.Stop if the call's agent stopped at the
// workflow's budget. That is no failure of the step, which stays open.
func workflowLimit(ctx context.Context, c *hame.Call) error {
	s := c.Run.Session()
	state, err := session.Load(ctx, s.Log().Store(), hame.SubagentID(s.ID(), c.ID))
	if err != nil {
		return err
	}
	run := state.Run
	// It stopped at a budget though its own is not used up, so that was the workflow's.
	ownLimit, _ := run.Exhausted(0)
	budgets := []session.Cause{session.CauseSteps, session.CauseTokens, session.CauseCost}
	if ownLimit == "" && slices.Contains(budgets, run.Cause) {
		return &hame.Stop{Status: run.Status, Cause: run.Cause, Reason: run.Reason}
	}
	return nil
}

// Approve is a step that shows a person a value, and returns the answer. A
// refusal is an answer, not an error. Unless the workflow has an Approve
// function, it pauses there.
func Approve(f *Flow, name string, what any) (session.Answer, error) {
	args, _, err := argsOf(what)
	if err != nil {
		return session.Answer{}, f.badStep(name, err)
	}
	tool := logOnlyTool(name, func(_ context.Context, c *hame.Call) (hame.Output, error) {
		if lastAnswer(c.Questions) == nil {
			return hame.Output{}, &hame.Wait{Questions: []session.Question{{Reason: "the workflow asks for approval"}}}
		}
		return hame.Output{Text: "approved"}, nil
	})
	leave, err := f.enter(name)
	if err != nil {
		return session.Answer{}, err
	}
	defer leave()
	ended, err := f.take(step{kind: "approval", tool: tool, args: args})
	answer := lastAnswer(ended.Questions)
	switch {
	case answer != nil && (err == nil || !answer.Allow):
		return *answer, nil
	case err == nil:
		err = fmt.Errorf("middleware ended the step %q, so nobody was asked", name)
	}
	return session.Answer{}, err
}

func lastAnswer(questions []session.Question) *session.Answer {
	if len(questions) == 0 {
		return nil
	}
	return questions[len(questions)-1].Answer
}

// Map runs a branch for each item, side by side, and returns their results in
// order. Each branch takes its steps with the Flow that it is given. One that
// fails or pauses does not stop the others; the error joins those of all.
func Map[In, Out any](f *Flow, name string, items []In, branch func(f *Flow, item In) (Out, error)) ([]Out, error) {
	args, _, err := argsOf(items)
	if err != nil {
		return nil, f.badStep(name, err)
	}
	tool := logOnlyTool(name, func(context.Context, *hame.Call) (hame.Output, error) {
		return hame.Output{Text: fmt.Sprintf("branches: %d", len(items))}, nil
	})
	leave, err := f.enter(name)
	if err != nil {
		return nil, err
	}
	defer leave()
	if _, err := f.take(step{kind: "map", tool: tool, args: args}); err != nil {
		return nil, err
	}
	results := make([]Out, len(items))
	errs := make([]error, len(items))  // what each branch returned
	stops := make([]error, len(items)) // why it could take no more steps, such as a pause
	var running errgroup.Group
	running.SetLimit(maxBranches)
	for i, item := range items {
		running.Go(func() error {
			own := f.branch(i + 1)
			errs[i] = own.runToEnd(func(own *Flow) (err error) {
				results[i], err = branch(own, item)
				return err
			})
			stops[i] = own.stopped
			return nil
		})
	}
	_ = running.Wait() // the errors are in errs
	f.stopped = errors.Join(stops...)
	if err := f.mayGoOn(); err != nil {
		return nil, err
	}
	return results, errors.Join(errs...)
}

// branch returns the nth branch of the Map that is the flow's latest step.
func (f *Flow) branch(n int) *Flow {
	return &Flow{execution: f.execution, parent: f, origin: f.steps, prefix: fmt.Sprintf("%s.%d.", f.id(f.steps), n)}
}

// logOnlyTool returns the tool of a step that touches nothing but the log.
func logOnlyTool(name string, run hame.ToolFunc) hame.Tool {
	access := func(*hame.Call) ([]session.Access, error) {
		return []session.Access{{Kind: session.Internal, Target: name}}, nil
	}
	return hame.Tool{Name: name, Run: run, ReadOnly: true, Access: access}
}

// typedStep takes a step, and decodes its result from the log: on the first run
// too, so that code cannot come to depend on more than a restart would give it.
func typedStep[Out any](f *Flow, kind string, tool hame.Tool, args json.RawMessage) (out Out, _ error) {
	shape, err := shapeOf[Out]()
	if err != nil {
		return out, f.badStep(tool.Name, err)
	}
	leave, err := f.enter(tool.Name)
	if err != nil {
		return out, err
	}
	defer leave()
	ended, err := f.take(step{kind: kind, tool: tool, args: args, shape: shape})
	if err != nil {
		return out, err
	}
	out, err = decode[Out](ended.Result.Message.Text())
	if err != nil {
		return out, fmt.Errorf("the result of the step %q is no %T: %w", tool.Name, out, err)
	}
	return out, nil
}

// badStep fails the workflow for a step that cannot be logged.
func (f *Flow) badStep(name string, cause error) error {
	return f.breakOff(fmt.Errorf("the step %q cannot be logged: %w", name, cause))
}
