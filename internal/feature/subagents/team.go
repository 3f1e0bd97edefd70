package subagents

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/files/worktree"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// Limits bound a run's whole tree of subagents. Zero means the default.
type Limits struct {
	// MaxDepth is 3, MaxParallel is 4 at each depth, and MaxTotal is 50.
	MaxDepth, MaxParallel, MaxTotal int
}

// Remote is an agent elsewhere that task can name.
type Remote struct {
	Name, Description string
	// Access is what reaching it touches.
	Access session.Access
	Run    func(ctx context.Context, c *hame.Call, prompt string) (hame.Output, error)
}

// Team is the agents of one session.
type Team struct {
	// Main is the agent that subagents are copied from, when they start.
	Main    *hame.Agent
	Agents  []Agent
	Remotes []Remote
	Limits  Limits
	// OpenModel opens an agent's model. It returns nil for one to inherit.
	OpenModel func(ctx context.Context, name string) (llm.Model, error)
	Worktrees worktree.Store
	// OpenWorktree gives a subagent a copy of its own, or the one it had.
	OpenWorktree func(ctx context.Context, c *hame.Call) (*Worktree, error)
	// Delegate runs a subagent; the default is hame.Call's Delegate.
	Delegate Runner

	slots   slots
	workers workers
	listMu  sync.Mutex // Orders changes to the list of those that are awaited.
}

// Runner runs a subagent, as hame.Call's Delegate does.
type Runner func(c *hame.Call, ctx context.Context, agent *hame.Agent, prompt string) (hame.Output, error)

const mainName = "main"

// find takes Claude Code's built-in names too.
func (t *Team) find(name string) (Agent, error) {
	for _, a := range t.Agents {
		if strings.EqualFold(a.Name, name) {
			return a, nil
		}
	}
	switch strings.ToLower(name) {
	case "", mainName, "general-purpose":
		return Agent{}, nil
	case "explore", "plan":
		return explorer(), nil
	}
	var names []string
	for _, a := range t.Agents {
		names = append(names, a.Name)
	}
	return Agent{}, fmt.Errorf("there is no agent named %q. The agents are: %s", text.Line(name, 80), strings.Join(names, ", "))
}

// handoffs records the agents that have had the conversation, the current one
// last. Those before it still limit the tools, but only during that run.
type handoffs struct {
	Run    int64
	Agents []string
}

const handoffsName = "tool/handoffs"

// line returns the agents whose limits apply to a session: those that handed it off,
// and last its own.
func line(state *session.State) []string {
	var h handoffs
	if !state.Value(handoffsName, &h) || len(h.Agents) == 0 {
		return nil
	}
	if h.Run != state.Run.Seq {
		return h.Agents[len(h.Agents)-1:]
	}
	return h.Agents
}

// binding returns every agent that limits a run: its own, and those above it.
func (t *Team) binding(r *hame.Run, own string) (agents []Agent) {
	names := []string{own}
	for s := r.Session(); s != nil; s = s.Parent() {
		names = append(names, line(s.State())...)
		if s != r.Session() {
			names = append(names, s.State().Config.Agent)
		}
	}
	for _, name := range names {
		a, err := t.find(name)
		if err != nil {
			a = explorer() // its file is gone, and with it what it was allowed
		}
		if a.Name != "" {
			agents = append(agents, a)
		}
	}
	return agents
}

// Roles is the middleware that gives a conversation that was handed off its new
// system prompt and model. It goes before any that adds to the system prompt.
func (t *Team) Roles() hame.Middleware {
	return hame.Middleware{Name: "handoff", Configure: func(ctx context.Context, r *hame.Run, setup *hame.Setup) error {
		names := line(r.State())
		if names == nil {
			return nil
		}
		a, _ := t.find(names[len(names)-1]) // one that is gone leaves the main agent, with few tools
		model, err := t.model(ctx, a, setup.Model)
		setup.Name = a.Name
		setup.Model = model
		setup.Effort = cmp.Or(a.Effort, setup.Effort)
		setup.System = cmp.Or(a.Prompt, setup.System)
		return err
	}}
}

func (t *Team) model(ctx context.Context, a Agent, inherited llm.Model) (llm.Model, error) {
	if a.Model == "" {
		return inherited, nil
	}
	model, err := t.OpenModel(ctx, a.Model)
	if err != nil {
		return inherited, fmt.Errorf("the model of the agent %s (%s): %w", a.Name, a.Path, err)
	}
	if model == nil {
		return inherited, nil
	}
	return model, nil
}

// Narrow is the middleware that takes away the tools that an agent may not have.
// It goes after all that add tools.
func (t *Team) Narrow() hame.Middleware {
	return hame.Middleware{Name: "agents", Configure: func(_ context.Context, r *hame.Run, setup *hame.Setup) error {
		agents := t.binding(r, setup.Name)
		below := r.Session().Parent() != nil
		setup.Tools = slices.DeleteFunc(setup.Tools, func(tool hame.Tool) bool {
			if tool.Name == "handoff" {
				return below
			}
			return !allHave(agents, tool.Name)
		})
		return nil
	}}
}

// Has reports whether the run's agent of that name may have a tool.
func (t *Team) Has(r *hame.Run, agent, tool string) bool { return allHave(t.binding(r, agent), tool) }

func allHave(agents []Agent, tool string) bool {
	return !slices.ContainsFunc(agents, func(a Agent) bool { return !a.has(tool) })
}

// Check is the gate that holds read-only agents, and all below them, to reading.
func (t *Team) Check(_ context.Context, c *hame.Call) session.Decision {
	mayChange := func(a session.Access) bool { return a.Kind != session.Internal && a.Kind != session.Delegate }
	harmless := len(c.Access) > 0 && !slices.ContainsFunc(c.Access, mayChange)
	if c.Run == nil || c.Tool.ReadOnly || harmless {
		return session.Decision{}
	}
	for _, a := range t.binding(c.Run, c.Run.Setup().Name) {
		if a.ReadOnly {
			return session.Decision{Verdict: session.Deny, Basis: session.ByGate, Reason: "the agent " + a.Name + " may only read", Rule: "permissionMode: plan", Source: cmp.Or(a.Path, "built in")}
		}
	}
	return session.Decision{}
}

// Handoff returns the tool that passes the conversation on, or false if there
// is no agent to pass it to.
func (t *Team) Handoff() (hame.Tool, bool) {
	type input struct {
		Agent  string `json:"agent" jsonschema:"One of those that task lists, or main."`
		Reason string `json:"reason,omitempty"`
	}
	tool := hame.NewTool("handoff", "Pass this whole conversation to another agent, who goes on in your place.",
		func(ctx context.Context, c *hame.Call, in input) (hame.Output, error) {
			a, err := t.find(in.Agent)
			if err == nil {
				_, err = t.model(ctx, a, nil)
			}
			if err != nil {
				return hame.Output{}, err
			}
			name := cmp.Or(a.Name, mainName)
			state := c.Run.State()
			done := hame.Output{Text: "The conversation is now with the agent " + name + ", which is you. Go on with the user's request."}
			return done, c.Run.Set("handoffs", handoffs{state.Run.Seq, append(line(state), name)})
		})
	tool.Repeatable = true
	tool.Access = func(c *hame.Call) ([]session.Access, error) {
		in, err := hame.Args[input](c)
		return t.access(in.Agent), err
	}
	return tool, slices.ContainsFunc(t.Agents, func(a Agent) bool { return a.Path != "" })
}

// access names an agent as its file does, so that a rule for it cannot be passed
// by another spelling.
func (t *Team) access(name string) []session.Access {
	if a, err := t.find(name); err == nil {
		name = cmp.Or(a.Name, "general-purpose")
	}
	return []session.Access{{Kind: session.Delegate, Target: name}}
}
