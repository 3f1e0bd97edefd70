package service

import (
	"context"
	"fmt"
	"slices"

	"github.com/hame/hame/harness"
	"github.com/hame/hame/policy"
	"github.com/hame/hame/session"
)

// CheckRefusal says why a client may not name the check, or is "" if it may. A check passes no
// gate, so only a server whose agents could run any command unasked takes one.
func (p Policy) CheckRefusal(widest string) string {
	const runs = "a check runs with no approval, and this server "
	switch o := p.Options; {
	case o.Verify != "":
		return "this server has a check of its own, which a client cannot replace"
	case widest != string(policy.Auto) && widest != string(policy.Full):
		return runs + "is in " + widest + " mode; start it with --verify COMMAND"
	case len(o.Ask)+len(o.Deny) > 0 || o.Tools != nil || o.Monitor != "":
		return runs + "has rules, a monitor or a limit on tools; start it with --verify COMMAND"
	}
	return ""
}

// narrowAttempts is the part of narrow for copies, attempts and their check.
func (p Policy) narrowAttempts(o *harness.Options, n Narrowing, widest string, take func(asked, permitted bool, what string) bool) {
	o.Worktree = o.Worktree || n.Worktree
	o.Compare = o.Compare || n.Compare
	refusal := p.CheckRefusal(widest)
	if take(n.Verify != "" && n.Verify != o.Verify, refusal == "", refusal) {
		o.Verify = n.Verify
	}
	if n.Attempts > 0 {
		o.Attempts = n.Attempts
		o.AttemptModels = nil
	}
	for _, name := range n.AttemptModels {
		if !take(true, name == p.Options.Model || p.permitsModel(name), modelRefusal(name)) {
			return
		}
	}
	if len(n.AttemptModels) > 0 {
		o.AttemptModels = n.AttemptModels
	}
}

func modelRefusal(name string) string {
	return fmt.Sprintf("the model %.80q is not open to clients", name)
}

// keepAttempts fits the options of a session that has begun to the attempts that it made.
func keepAttempts(o *harness.Options, was harness.Options) {
	if was.Attempts == 0 {
		o.Attempts = 0
		o.AttemptModels = nil
		o.Compare = false
		return
	}
	// No attempt is applied without the check that the user chose, nor in plan mode.
	o.Compare = was.Compare || was.Verify != "" && was.Verify != o.Verify || o.Mode == string(policy.Plan)
}

// attemptOf returns a session's parent, and its number among the attempts there, or 0.
// One stands alone, and so takes commands, while its parent has no run under way.
func (s Sessions) attemptOf(ctx context.Context, id string, state *session.State) (parent *session.State, number int) {
	if state.Created.Parent == "" {
		return nil, 0
	}
	parent, err := session.Load(ctx, s.Store, state.Created.Parent)
	if err != nil {
		return nil, 0
	}
	return parent, 1 + slices.IndexFunc(parent.Attempts(), func(a session.Attempt) bool { return a.Session == id })
}

// Attempts returns those of a session's first task. One that works has its steps and cost so far.
func (s Sessions) Attempts(ctx context.Context, id string) (session.Attempts, error) {
	state, err := session.Load(ctx, s.Store, id)
	if err != nil {
		return nil, err
	}
	all := append(session.Attempts{}, state.Attempts()...)
	for i, a := range all {
		if a.Status != session.Running {
			continue
		}
		if now, err := s.Get(ctx, a.Session); err == nil {
			all[i].Steps = now.Total.Steps
			all[i].Cost = now.Total.Cost
		}
	}
	return all, nil
}
