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
	type input struct {
		Prompt string `json:"prompt" jsonschema:"The whole task. The agent sees nothing else."`
	}
	tool := NewTool(name, description, func(ctx context.Context, c *Call, in input) (Output, error) {
		return c.Delegate(ctx, a, in.Prompt)
	})
	tool.Parallel, tool.Repeatable = true, true
	tool.Access = func(*Call) ([]session.Access, error) {
		return []session.Access{{Kind: session.Delegate, Target: cmp.Or(a.Name, name)}}, nil
	}
	return tool
}

// Delegate has a subagent answer a prompt in a session of its own, and returns
// what the call should. The caller's gates and budget bind the subagent on top
// of its own, and its questions reach the caller's user. Called again for the
// same call, it goes on where the subagent was, so the tool may be Repeatable.
func (c *Call) Delegate(ctx context.Context, agent *Agent, prompt string) (Output, error) {
	child, err := c.Subagent(ctx, agent)
	if err != nil {
		return Output{}, err
	}
	defer child.Close()
	in := Input{}
	if state := child.State(); state.Run.Seq == 0 && len(state.Queue) == 0 {
		in.Text = prompt
	}
	result, err := child.Run(ctx, in)
	if result == nil {
		return Output{}, err
	}
	return c.Report(result, child.State())
}

// Subagent opens the session of the call's subagent, and passes on the answers
// that it waits for. Delegate is Subagent, then Session.Run, then Report.
func (c *Call) Subagent(ctx context.Context, agent *Agent) (*Session, error) {
	parent, a := c.Run.session, *agent
	a.Gates = slices.Concat(parent.agent.Gates, a.Gates)
	a.Asking, a.Observe = parent.agent.Asking, parent.agent.Observe
	if a.Budget.Steps == 0 {
		a.Budget.Steps = -1 // the caller's budget is the bound
	}
	if a.Place.Dir == "" {
		a.Place = parent.agent.Place
	}
	a.Place.Parent, a.Place.Call = parent.ID(), c.ID
	child, err := a.Open(ctx, parent.log.Store(), SubagentID(parent.ID(), c.ID))
	if err != nil {
		return nil, err
	}
	child.parent = parent
	for _, q := range child.State().Pending() {
		if answer := c.answerTo(q); answer != nil {
			if err := child.Answer(ctx, q.ID, *answer); err != nil {
				return nil, errors.Join(err, child.Close())
			}
		}
	}
	return child, nil
}

// SubagentID names the session of the subagent that a call starts.
func SubagentID(parent, call string) string {
	sum := sha256.Sum256([]byte(parent + "\x00" + call))
	return fmt.Sprintf("%s.%x", text.Head(parent, 180), sum[:5])
}

func (c *Call) answerTo(q session.Question) *session.Answer {
	for _, asked := range slices.Backward(c.Questions) {
		suffix, ok := strings.CutPrefix(asked.ID, q.ID)
		if ok && strings.ReplaceAll(suffix, idSuffix, "") == "" && asked.Session != "" &&
			asked.Tool == q.Tool && asked.Text == q.Text && asked.Outside == q.Outside && schema.Equal(asked.Args, q.Args) {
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
			return Output{}, &Wait{result.Pending}
		}
		return Output{}, &Stop{result.Status, result.Reason}
	}
	out := Output{Text: result.Text, Origin: session.FromSubagent.Named(result.Session)}
	out.Details = map[string]any{"session": result.Session, "summary": fmt.Sprintf("%s, %s", result.Status, text.Count(result.Steps, "step"))}
	var news []session.Data
	for _, d := range result.Denied {
		news = append(news, &session.Decided{Tool: d.Tool, Args: d.Args, Decision: session.Decision{Verdict: session.Deny, Reason: d.Reason}})
	}
	if result.Status != session.Done {
		stopped := fmt.Sprintf("The subagent stopped early (%s): %s", result.Status, result.Reason)
		out.Failed, out.Text = true, stopped+"\n"+cmp.Or(result.Account, account(state))
		news = append(news, &session.Noticed{Text: stopped})
	}
	if err := c.Run.session.log.Append(context.Background(), out.Origin, news...); err != nil {
		return out, err
	}
	switch result.Status {
	case session.Halted:
		return out, &Stop{result.Status, result.Reason}
	case session.Cancelled, session.Running:
		return out, errors.New(result.Reason)
	}
	return out, nil
}
