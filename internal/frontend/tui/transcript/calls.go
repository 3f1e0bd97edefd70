package transcript

import (
	"encoding/json"
	"slices"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/feature/todo"
	"github.com/hame/hame/internal/inspect/narrate"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

// maxLive is how many bytes are kept of a running call's output.
const maxLive = 8 << 10

// call is a call that has no result yet.
type call struct {
	id, tool, about string
	running         bool
	// answer is what a person said to it. A refusal may have a reason.
	answer, reason string
	refused        bool
	output         string
	// family holds the ids of its subagent and of theirs, which took steps.
	family []string
	steps  int
	// script is the command that made this call, if one did. made counts its own.
	script *call
	made   int
	// attachment is set for a call that a hook made, such as the read of an @file.
	attachment bool
}

// Running reports whether a call is running.
func (t *Transcript) Running() bool {
	return slices.ContainsFunc(t.calls, func(c *call) bool { return c.running })
}

// Calling reports whether one of the model's calls is running.
func (t *Transcript) Calling() bool {
	return slices.ContainsFunc(t.calls, func(c *call) bool { return c.running && c.tool != usersOwn })
}

// Commanding reports whether the model, or a subagent, may be waiting for a command.
func (t *Transcript) Commanding() bool {
	return slices.ContainsFunc(t.calls, func(c *call) bool { return c.running && (c.tool == "bash" || c.tool == "task") })
}

// usersOwn stands for the tool of a command that the user runs.
const usersOwn = "!"

// Begin shows a command of the user's like a running call, until its CallEnded.
func (t *Transcript) Begin(id string, args json.RawMessage) {
	t.open(id, usersOwn, args)
	t.find(id).running = true
}

// Previewed says that a diff was shown for approval, and need not be repeated.
func (t *Transcript) Previewed(diff string) { t.previewed = diff }

func (t *Transcript) find(id string) *call {
	if i := slices.IndexFunc(t.calls, func(c *call) bool { return c.id == id }); i >= 0 {
		return t.calls[i]
	}
	return nil
}

func (t *Transcript) open(id, tool string, args json.RawMessage) {
	c := t.find(id)
	if c == nil {
		c = &call{id: id, family: []string{hame.SubagentID(t.Session, id)}}
		t.calls = append(t.calls, c)
	}
	c.tool = text.Line(tool, 60)
	c.about = text.Line(text.MainArgument(args), 300)
	if tool == "todo" {
		c.about = ""
	}
}

func (t *Transcript) callEvent(e session.Event) {
	switch d := e.Data.(type) {
	case *session.Proposed:
		t.open(d.ID, d.Name, d.Args)
		outer := t.find(d.Caller)
		t.find(d.ID).attachment = outer == nil && d.Step == "" && d.Name == "read"
		if outer != nil && outer.tool == "bash" {
			t.find(d.ID).script = outer
			outer.made++
		}
	case *session.Decided:
		if d.Call != "" {
			t.open(d.Call, d.Tool, d.Args)
		}
	case *session.Asked:
		for _, q := range d.Questions {
			t.asked[q.ID] = asked{q, d.Call}
		}
	case *session.Answered:
		t.answered(d, e.Origin)
	case *session.CallStarted:
		if c := t.find(d.Call); c != nil {
			c.running = true
		}
	case *session.CallEnded:
		if c := t.find(d.Call); c != nil {
			t.calls = slices.DeleteFunc(t.calls, func(other *call) bool { return other == c })
			// A script's calls are counted with it, unless they changed a file or were asked about.
			if c.tool == "ask_user" && c.answer != "" {
				return
			}
			if c.script == nil || c.answer != "" || d.Outcome == session.CallDenied || detailsOf(d).Diff != "" {
				t.ended(c, d)
			}
		}
	}
}

// subagent shows a subagent's work as the output of the call that began it.
func (t *Transcript) subagent(u hame.Update) {
	i := slices.IndexFunc(t.calls, func(c *call) bool { return slices.Contains(c.family, u.Session) })
	if i < 0 || u.Event == nil {
		return
	}
	c := t.calls[i]
	switch d := u.Event.Data.(type) {
	case *session.Replied:
		c.steps++
	case *session.Decided:
		if d.Tool == "task" {
			c.family = append(c.family, hame.SubagentID(u.Session, d.Call))
		}
		c.output = text.Tail(c.output+narrate.Call(d.Tool, d.Args)+"\n", maxLive)
	case *session.CallEnded:
		if detailsOf(d).Diff != "" {
			t.ended(&call{tool: "edit", about: "by a subagent"}, d)
		}
	}
}

type details struct {
	Summary, Diff   string
	Refusal, Advice string
	Exit            int
	Todos           []todo.Item
}

func detailsOf(end *session.CallEnded) (d details) {
	_ = json.Unmarshal(end.Details, &d) // details of another shape have nothing to show
	return d
}
