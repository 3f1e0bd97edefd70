package subagents

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

const agentsHeading = "Agents:\n"

const subagentNote = "\nYou are a subagent. Your last message is all that the agent who started you will see."

type taskInput struct {
	Prompt   string `json:"prompt" jsonschema:"The whole task; it sees nothing else."`
	Agent    string `json:"agent,omitempty"`
	Worktree bool   `json:"worktree,omitempty" jsonschema:"Work in a git worktree, and return a branch."`
}

// listing names each agent that task can start, on a line of its own.
func (t *Team) listing() string {
	var names []string
	for _, a := range t.Agents {
		names = append(names, a.Name+": "+text.Line(a.Description, 300))
	}
	for _, r := range t.Remotes {
		names = append(names, r.Name+": "+text.Line(r.Description, 300))
	}
	return strings.Join(names, "\n")
}

// Task returns the tool that starts a subagent.
func (t *Team) Task() hame.Tool {
	tool := hame.NewTool("task", "Have a subagent with a fresh context do a task, and get its answer. Calls in one turn run in parallel. "+
		"By default it has your tools. "+agentsHeading+t.listing(), t.task)
	tool.Parallel = true
	tool.Repeatable = true
	tool.Access = func(c *hame.Call) ([]session.Access, error) {
		in, err := hame.Args[taskInput](c)
		access := t.access(in.Agent)
		if remote := t.remote(in.Agent); remote != nil {
			access = append(access, remote.Access)
		} else if a, _ := t.find(in.Agent); in.Worktree || a.Worktree {
			access = append(access, session.Access{Kind: session.Write, Target: c.Run.State().Place().Workspace})
		}
		return access, err
	}
	return tool
}

func (t *Team) remote(name string) *Remote {
	if i := slices.IndexFunc(t.Remotes, func(r Remote) bool { return r.Name == name }); i >= 0 {
		return &t.Remotes[i]
	}
	return nil
}

func (t *Team) task(ctx context.Context, c *hame.Call, in taskInput) (hame.Output, error) {
	remote := t.remote(in.Agent)
	a, err := t.find(in.Agent)
	if err != nil && remote == nil {
		return hame.Output{}, err
	}
	if strings.TrimSpace(in.Prompt) == "" {
		return hame.Output{}, errors.New("the prompt is empty")
	}
	release, err := t.admit(ctx, c)
	if err != nil {
		return hame.Output{}, err
	}
	defer release()
	if remote != nil {
		return remote.Run(ctx, c, in.Prompt)
	}
	child, err := t.subagent(ctx, c, a)
	if err != nil {
		return hame.Output{}, err
	}
	delegate := t.Delegate
	if delegate == nil {
		delegate = (*hame.Call).Delegate
	}
	if !in.Worktree && !a.Worktree {
		return delegate(c, ctx, child, in.Prompt)
	}
	tree, err := t.OpenWorktree(ctx, c)
	if err != nil {
		return hame.Output{}, err
	}
	defer tree.Release()
	child.Place = tree.Place
	out, err := delegate(c, ctx, child, in.Prompt)
	if err != nil && (out.Text == "" || errors.Is(context.Cause(ctx), hame.ErrDetach)) {
		return out, err // it will go on, and needs its worktree then
	}
	out.Text += "\n\n" + tree.Finish(context.WithoutCancel(ctx), in.Prompt)
	return out, err
}

func (t *Team) subagent(ctx context.Context, c *hame.Call, a Agent) (*hame.Agent, error) {
	parent := c.Run.Setup()
	child := *t.Main
	child.Name = a.Name
	child.System = cmp.Or(a.Prompt, child.System) + subagentNote
	child.Effort = cmp.Or(a.Effort, parent.Effort)
	// The gates and the place come down from the caller.
	child.Gates = nil
	child.Place = session.Place{}
	child.Budget = session.Budget{Steps: a.MaxSteps}
	var err error
	child.Model, err = t.model(ctx, a, parent.Model)
	return &child, err
}

// started lists the subagents of a run's whole tree, in its top session.
type started struct {
	Run      int64
	Sessions []string
}

// admit holds a new subagent to the limits, and waits for its turn.
func (t *Team) admit(ctx context.Context, c *hame.Call) (release func(), err error) {
	top := c.Run.Session()
	depth := 1
	for ; top.Parent() != nil; top = top.Parent() {
		depth++
	}
	if most := cmp.Or(t.Limits.MaxDepth, 3); depth > most {
		return nil, fmt.Errorf("subagents may nest only %d deep (the depth limit); do this task yourself", most)
	}
	id := hame.SubagentID(c.Run.Session().ID(), c.ID)
	err = top.Log().Update(ctx, session.FromHarness, func(state *session.State) ([]session.Data, error) {
		var all started
		state.Value("agents/started", &all)
		if all.Run != state.Run.Seq {
			all = started{Run: state.Run.Seq}
		}
		if slices.Contains(all.Sessions, id) {
			return nil, nil
		}
		if most := cmp.Or(t.Limits.MaxTotal, 50); len(all.Sessions) >= most {
			return nil, fmt.Errorf("this run has started its limit of %d subagents; do this task yourself", most)
		}
		all.Sessions = append(all.Sessions, id)
		value, err := json.Marshal(all)
		return []session.Data{&session.Stored{Name: "agents/started", Value: value}}, err
	})
	if err != nil {
		return nil, err
	}
	return t.slots.take(ctx, depth, cmp.Or(t.Limits.MaxParallel, 4))
}

// slots has a pool for each depth, so that parents who wait for their children
// cannot starve them.
type slots struct{ pools sync.Map }

func (s *slots) take(ctx context.Context, depth, size int) (release func(), err error) {
	stored, _ := s.pools.LoadOrStore(depth, make(chan struct{}, max(size, 1)))
	pool := stored.(chan struct{})
	select {
	case pool <- struct{}{}:
		return func() { <-pool }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
