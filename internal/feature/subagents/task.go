package subagents

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/model/arguments"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

const agentsHeading = "Agents:\n"

const subagentNote = "\nYou are a subagent. Your last message is all that the agent who started you will see."

type taskInput struct {
	Prompt     string `json:"prompt,omitempty" jsonschema:"The whole task; it sees nothing else."`
	Agent      string `json:"agent,omitempty"`
	Worktree   bool   `json:"worktree,omitempty" jsonschema:"Work in a copy of your folder."`
	Apply      bool   `json:"apply,omitempty" jsonschema:"With id: merge its copy into your files."`
	Background bool   `json:"background,omitempty" jsonschema:"Return at once; you get its answer later."`
	ID         string `json:"id,omitempty" jsonschema:"An earlier subagent, to give it a further prompt."`
}

func taskAliases() arguments.Aliases {
	return arguments.Aliases{
		"subagent_type":     arguments.Rename("agent"),
		"agent_type":        arguments.Rename("agent"),
		"message":           arguments.Rename("prompt"),
		"run_in_background": arguments.Rename("background"),
		"resume":            arguments.Rename("id"),
		"description":       arguments.Remark,
		"isolation": arguments.Convert("worktree", func(kind string) (any, error) {
			if kind != "worktree" {
				return nil, errors.New(`only "worktree" is known`)
			}
			return true, nil
		}),
	}
}

// origin is how a subagent was started. A session stores one under each id.
type origin struct {
	Call     string
	Agent    string `json:",omitempty"`
	Worktree bool   `json:",omitempty"`
}

// started is a subagent, as one call sees it.
type started struct {
	origin
	id     string
	prompt string
	// call has the ID of the call that started it, after which its session is named.
	call *hame.Call
}

// identify finds the subagent that a call means, which may be a new one.
func identify(c *hame.Call, in taskInput) (started, error) {
	s := started{origin: origin{c.ID, in.Agent, in.Worktree}, id: in.ID, prompt: in.Prompt, call: new(*c)}
	switch {
	case in.Apply && (in.ID == "" || in.Prompt != ""):
		return s, errors.New("apply takes the id of a subagent that has answered, and no prompt")
	case in.ID == "" && strings.TrimSpace(in.Prompt) == "":
		return s, errors.New("the prompt is empty")
	case in.ID == "":
		s.id = fmt.Sprintf("%.3x", sha256.Sum256([]byte(c.ID)))
		return s, nil
	}
	s.origin = origin{}
	if !c.Run.Get("subagent:"+in.ID, &s.origin) {
		return s, fmt.Errorf("you have started no subagent %q; leave id out to start one", text.Line(in.ID, 80))
	}
	if in.Agent != "" && !strings.EqualFold(in.Agent, s.Agent) || in.Worktree && !s.Worktree {
		return s, errors.New("a subagent keeps its agent and its folder; give only id and prompt")
	}
	s.call.ID = s.Call
	return s, nil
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
	tool.Translate = arguments.Translator(tool.Schema, taskAliases())
	tool.Parallel = true
	tool.Repeatable = true
	tool.Access = func(c *hame.Call) ([]session.Access, error) {
		in, err := hame.Args[taskInput](c)
		if err != nil {
			return nil, err
		}
		s, err := identify(c, in)
		if in.Apply && err == nil {
			tree, err := t.treeOf(s)
			if err != nil {
				return nil, err
			}
			return ApplyAccess(context.Background(), tree)
		}
		access := t.access(s.Agent)
		if in.ID != "" && in.Prompt == "" {
			return access, err // It only goes on with what was allowed.
		}
		if remote := t.remote(s.Agent); remote != nil {
			access = append(access, remote.Access)
		} else if a, _ := t.find(s.Agent); s.Worktree || a.Worktree {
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
	s, err := identify(c, in)
	if err != nil {
		return hame.Output{}, err
	}
	if in.Apply {
		return t.apply(ctx, s)
	}
	if in.ID != "" {
		return t.again(ctx, c, s, in.Background)
	}
	remote := t.remote(s.Agent)
	if _, err := t.find(s.Agent); err != nil && remote == nil {
		return hame.Output{}, err
	}
	if err := t.admit(ctx, c); err != nil {
		return hame.Output{}, err
	}
	if remote != nil {
		return t.inSlot(ctx, c, func() (hame.Output, error) { return remote.Run(ctx, c, in.Prompt) })
	}
	if err := c.Run.Set("subagent:"+s.id, s.origin); err != nil {
		return hame.Output{}, err
	}
	return t.start(ctx, c, s, in.Background)
}

// again waits for an earlier subagent, or gives it a further message.
func (t *Team) again(ctx context.Context, c *hame.Call, s started, background bool) (hame.Output, error) {
	var earlier string
	told := strings.TrimSpace(s.prompt) == ""
	if w := t.workers.get(s.id); w != nil && c.Run.Session().Parent() == nil {
		var err error
		if !told {
			told, err = w.tell(ctx, c, s.prompt)
		}
		if err != nil || told && background && w.works() {
			return goesOn(s.id), err
		}
		if !told {
			<-w.done // Only its worktree is left to see to.
		}
		out, err := t.collect(ctx, c, s.id, w)
		if err != nil || told {
			return out, err
		}
		earlier = "Its answer before this message:\n" + out.Text + "\n\n"
	}
	if !told {
		if err := t.leaveMessage(ctx, c, s); err != nil {
			return hame.Output{}, err
		}
	}
	out, err := t.start(ctx, c, s, background)
	out.Text = earlier + out.Text
	return out, err
}

// leaveMessage is for a subagent that is not at work.
func (t *Team) leaveMessage(ctx context.Context, c *hame.Call, s started) error {
	child, err := s.call.Subagent(ctx, t.Main)
	if err != nil {
		return err
	}
	if child.State().Seq == 0 {
		return errors.Join(errors.New("that subagent never started; start a new one"), child.Close())
	}
	return errors.Join(steerOnce(ctx, c, child, s.prompt), child.Close())
}

// steerOnce does not repeat the message when the call is run again after a pause.
func steerOnce(ctx context.Context, c *hame.Call, child *hame.Session, message string) error {
	name := "agents/told:" + c.ID
	if child.State().Value(name, new(bool)) {
		return nil
	}
	if err := child.Steer(ctx, hame.Input{Text: message}); err != nil {
		return err
	}
	return child.Log().Append(ctx, session.FromHarness, stored(name, true))
}

// start has a subagent work. Only the top session has any in the background, and only
// where subagents run in this process: nothing else is sure to outlast them.
func (t *Team) start(ctx context.Context, c *hame.Call, s started, background bool) (hame.Output, error) {
	if background && t.Delegate == nil && c.Run.Session().Parent() == nil {
		return t.startWorker(ctx, c, s)
	}
	delegate := t.Delegate
	if delegate == nil {
		delegate = (*hame.Call).Delegate
	}
	out, err := t.inSlot(ctx, c, func() (hame.Output, error) { return t.work(ctx, s, delegate) })
	if err == nil {
		err = t.setAwaited(c, s.id, false)
	}
	return out, err
}

func (t *Team) inSlot(ctx context.Context, c *hame.Call, do func() (hame.Output, error)) (hame.Output, error) {
	release, err := t.takeSlot(ctx, c)
	if err != nil {
		return hame.Output{}, err
	}
	defer release()
	return do()
}

// work runs a subagent until it stops, and signs its answer with its id.
func (t *Team) work(ctx context.Context, s started, delegate Runner) (out hame.Output, err error) {
	a, err := t.find(s.Agent)
	if err != nil {
		return out, err
	}
	child, err := t.subagent(ctx, s.call, a)
	if err != nil {
		return out, err
	}
	if s.Worktree || a.Worktree {
		out, err = t.inWorktree(ctx, s, child, delegate)
	} else {
		out, err = delegate(s.call, ctx, child, s.prompt)
	}
	if out.Text != "" {
		out.Text += "\n[id: " + s.id + "]"
	}
	return out, err
}

func (t *Team) inWorktree(ctx context.Context, s started, child *hame.Agent, delegate Runner) (hame.Output, error) {
	tree, err := t.OpenWorktree(ctx, s.call)
	if err != nil {
		return hame.Output{}, err
	}
	defer tree.Release()
	child.Place = tree.Place
	out, err := delegate(s.call, ctx, child, s.prompt)
	if err != nil && (out.Text == "" || errors.Is(context.Cause(ctx), hame.ErrDetach)) {
		return out, err // it will go on, and needs its worktree then
	}
	out.Text += "\n\n" + tree.Finish(context.WithoutCancel(ctx), s.id, cmp.Or(s.prompt, "Work of subagent "+s.id))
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
