package hame

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hame/hame/internal/model/schema"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

// Tool makes the agent a tool that takes a prompt and returns its answer.
func (a *Agent) Tool(name, description string) Tool {
	return AgentTool[string, string](a, name, description)
}

// AgentTool makes an agent a tool with typed arguments and a typed result. The
// agent gets In as its prompt, in JSON unless it is a string, and must answer
// with an Out, as in RunAs. It panics if either type has no JSON Schema.
func AgentTool[In, Out any](agent *Agent, name, description string) Tool {
	input, inErr := formOf[In]()
	output, outErr := formOf[Out]()
	if err := errors.Join(inErr, outErr); err != nil {
		panic(fmt.Sprintf("hame: tool %s: %v", name, err))
	}
	type task struct {
		Prompt string `json:"prompt" jsonschema:"The whole task. The agent sees nothing else."`
	}
	tool := NewTool(name, description, func(ctx context.Context, c *Call, in task) (Output, error) {
		return delegateAs(ctx, c, agent, in.Prompt, output)
	})
	if input.schema != nil {
		tool.Schema = input.schema
		tool.Run = func(ctx context.Context, c *Call) (Output, error) {
			prompt, err := input.decodeToText(c.Args)
			if err != nil {
				return Output{}, err
			}
			return delegateAs(ctx, c, agent, prompt, output)
		}
	}
	tool.Parallel = true
	tool.Repeatable = true
	tool.Access = func(*Call) ([]session.Access, error) {
		return []session.Access{{Kind: session.Delegate, Target: cmp.Or(agent.Name, name)}}, nil
	}
	return tool
}

func delegateAs[Out any](ctx context.Context, c *Call, agent *Agent, prompt string, output form[Out]) (Output, error) {
	out, err := delegate(ctx, c, agent, prompt, output)
	if err != nil || out.Failed || output.schema == nil {
		return out, err
	}
	out.Text, err = output.decodeToText([]byte(out.Text))
	return out, err
}

// Delegate has a subagent answer a prompt in a session of its own, and returns
// what the call should. The caller's gates and budget bind the subagent on top
// of its own, and its questions reach the caller's user. Called again for the
// same call, it goes on where the subagent was, so the tool may be Repeatable.
func (c *Call) Delegate(ctx context.Context, agent *Agent, prompt string) (Output, error) {
	return delegate(ctx, c, agent, prompt, form[string]{})
}

func delegate[Out any](ctx context.Context, c *Call, agent *Agent, prompt string, output form[Out]) (Output, error) {
	child, err := c.Subagent(ctx, agent)
	if err != nil {
		return Output{}, err
	}
	defer child.Close()
	in := Input{Text: prompt, Schema: output.schema}
	state := child.State()
	if state.Run.Seq > 0 || len(state.Queue) > 0 {
		in = Input{} // it has the task already
	}
	result, err := output.run(ctx, child, in)
	if result == nil {
		return Output{}, err
	}
	return c.Report(result, child.State())
}

// Subagent opens the session of the call's subagent, and passes on the answers
// that it waits for. Delegate is Subagent, then Session.Run, then Report.
func (c *Call) Subagent(ctx context.Context, agent *Agent) (*Session, error) {
	parent := c.Run.session
	a := agent.under(&parent.agent)
	a.Place.Parent = parent.ID()
	a.Place.Call = c.ID
	child, err := a.Open(ctx, parent.log.Store(), SubagentID(parent.ID(), c.ID))
	if err != nil {
		return nil, err
	}
	child.parent = parent
	for _, q := range child.State().Pending() {
		answer := c.answerTo(q)
		if answer == nil {
			continue
		}
		if err := child.Answer(ctx, q.ID, *answer); err != nil {
			return nil, errors.Join(err, child.Close())
		}
	}
	return child, nil
}

// under returns the agent as the subagent of a parent. Its questions go to the
// parent's user: it must not approve for itself what the parent's gates ask about.
func (a Agent) under(parent *Agent) *Agent {
	a.Gates = slices.Concat(parent.Gates, a.Gates)
	a.Middleware = slices.Concat(inherited(parent.Middleware, a.Middleware), a.Middleware)
	a.Approve = parent.Approve
	a.Asking = parent.Asking
	a.Observe = parent.Observe
	if a.Budget.Steps == 0 {
		a.Budget.Steps = -1 // the caller's budget is the bound
	}
	if a.Place.Dir == "" {
		a.Place = parent.Place
	}
	a.Place.Workflow = ""
	return &a
}

// inherited returns the parent's middleware that covers subagents, less any
// that the subagent shares with it already.
func inherited(parents, own []Middleware) (more []Middleware) {
	for _, m := range parents {
		shared := slices.ContainsFunc(own, func(o Middleware) bool { return o.Subagents && o.Name == m.Name })
		if m.Subagents && !shared {
			more = append(more, m)
		}
	}
	return more
}

// SubagentID names the session of the subagent that a call starts.
func SubagentID(parent, call string) string {
	sum := sha256.Sum256([]byte(parent + "\x00" + call))
	return fmt.Sprintf("%s.%x", text.Head(parent, 180), sum[:5])
}

// answerTo finds the answer that the call got when it relayed a subagent's question.
func (c *Call) answerTo(q session.Question) *session.Answer {
	for _, asked := range slices.Backward(c.Questions) {
		suffix, ok := strings.CutPrefix(asked.ID, q.ID)
		sameID := ok && strings.ReplaceAll(suffix, idSuffix, "") == ""
		sameWords := asked.Tool == q.Tool && asked.Text == q.Text && asked.Outside == q.Outside &&
			asked.Preview == q.Preview && schema.Equal(asked.Args, q.Args)
		if asked.Session != "" && sameID && sameWords {
			return asked.Answer
		}
	}
	return nil
}

// Report turns the end of a subagent's run into the result of its call.
func (c *Call) Report(result *Result, state *session.State) (Output, error) {
	if result.Status == session.Paused {
		for i := range result.Pending {
			result.Pending[i].Session = cmp.Or(result.Pending[i].Session, result.Session)
		}
		if len(result.Pending) > 0 {
			return Output{}, &Wait{Questions: result.Pending}
		}
		return Output{}, &Stop{Status: result.Status, Cause: result.Cause, Reason: result.Reason}
	}
	out := Output{Text: result.Text, Origin: session.FromSubagent.Named(result.Session)}
	out.Details = map[string]any{"session": result.Session, "summary": fmt.Sprintf("%s, %s", result.Status, text.Count(result.Steps, "step"))}
	var news []session.Data
	for _, d := range result.Denied {
		news = append(news, &session.Decided{Tool: d.Tool, Args: d.Args, Decision: session.Decision{Verdict: session.Deny, Reason: d.Reason}})
	}
	if result.Status != session.Done {
		stopped := fmt.Sprintf("The subagent stopped early (%s): %s", result.Status, result.Reason)
		out.Failed = true
		out.Text = stopped + "\n" + cmp.Or(result.Account, account(state))
		news = append(news, &session.Noticed{Text: stopped})
	}
	if err := c.Run.session.log.Append(context.Background(), out.Origin, news...); err != nil {
		return out, err
	}
	switch result.Status {
	case session.Halted:
		return out, &Stop{Status: result.Status, Cause: result.Cause, Reason: result.Reason}
	case session.Cancelled, session.Running:
		return out, errors.New(result.Reason)
	}
	return out, nil
}
