package explain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/inspect/narrate"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// Answer is a few plain lines, with the facts behind them.
type Answer struct {
	Session string   `json:"session"`
	Lines   []string `json:"lines"`

	Status session.Status `json:"status,omitempty"`
	Reason string         `json:"reason,omitempty"`
	// Step is when a call was made, or when a text left the context.
	Step  int            `json:"step,omitempty"`
	Call  *Call          `json:"call,omitempty"`
	Fate  session.Fate   `json:"fate,omitempty"`
	Rule  string         `json:"rule,omitempty"`
	Total *session.Total `json:"total,omitempty"`
	// Spending is by purpose and model, the dearest first.
	Spending []Spending `json:"spending,omitempty"`
}

func (a *Answer) say(format string, args ...any) {
	a.Lines = append(a.Lines, fmt.Sprintf(format, args...))
}

func (a *Answer) String() string { return strings.Join(a.Lines, "\n") }

// WhyStopped says why the session's latest run stopped.
func WhyStopped(ctx context.Context, store session.Store, id string) (*Answer, error) {
	state, err := session.Load(ctx, store, id)
	if err != nil {
		return nil, err
	}
	return whyStopped(id, state), nil
}

func whyStopped(id string, state *session.State) *Answer {
	r := hame.ResultOf(id, state)
	a := &Answer{Session: id, Status: r.Status, Reason: r.Reason, Total: &r.Total}
	after := narrate.Steps(r.Total)
	switch r.Status {
	case session.Idle:
		if state.Steps > 0 {
			a.say("It was rewound to its start, after %s.", after)
		} else {
			a.say("Nothing has run yet.")
		}
	case session.Done:
		if r.WorkflowName != "" {
			a.say("It is done: the workflow %s returned, after %s of its agents.", r.WorkflowName, text.Count(r.Total.Steps, "step"))
		} else if r.Attempts != nil {
			a.say("It is done: an attempt passed, after %s in all.", text.Count(r.Steps, "step"))
		} else {
			a.say("It is done: after %s the model finished, with an answer and no further call.", after)
		}
		a.say("Its answer: %s", text.Line(r.Text, 300))
	case session.Running:
		a.say("It has not ended: it is still running, or its process died, after %s.", after)
		if state.Turn != nil {
			for _, c := range state.Turn.Calls {
				if c.Running {
					a.say("In flight: %s (%s).", narrate.Call(c.Name, c.Args), c.ID)
				}
			}
		}
	default:
		a.say("It stopped after %s, with the status %s: %s", after, r.Status, r.Reason)
		if r.Account != "" {
			a.say("%s", r.Account)
		}
	}
	if r.Attempts != nil {
		a.say("%s", narrate.Attempts(r))
	}
	if n := len(r.Denied); n > 0 {
		last := r.Denied[n-1]
		a.say("Denied on the way: %s, the last being %s (%s).", text.Count(n, "call"), narrate.Call(last.Tool, last.Args), last.Reason)
	}
	if r.Total.Requests > 0 {
		a.say("In all: %s.", narrate.Spent(r.Total))
	}
	if len(r.Pending) > 0 {
		a.say("%s", narrate.Pending(r))
	} else if r.Status != session.Done && r.Status != session.Idle {
		a.say("To go on: %s", narrate.Resume(r))
	}
	return a
}

// ErrNoCall says that a session has no call with that id.
var ErrNoCall = errors.New("no such call")

// WhyCall says why a call ran or did not. It looks in subagents too.
func WhyCall(ctx context.Context, store session.Store, id, call string) (*Answer, error) {
	var below, recent []string
	for s, err := range steps(history(ctx, store, id), id) {
		if err != nil {
			return nil, err
		}
		for _, e := range s.events {
			if e.Origin.Kind() == session.FromSubagent && !slices.Contains(below, e.Origin.Name()) {
				below = append(below, e.Origin.Name())
			}
		}
		if q, ok := relayed(s.events, call); ok {
			// The id gains "_2" for each other call of the tree that had it first.
			for own, more := call, true; more; own, more = strings.CutSuffix(own, "_2") {
				if a, err := WhyCall(ctx, store, q.Session, own); err == nil && a.Call.Tool == q.Tool {
					return a, nil
				}
			}
		}
		if s.reply != nil {
			for _, c := range s.reply.Message.Calls() {
				recent = append(recent[max(len(recent)-4, 0):], c.ID)
			}
		}
		if slices.ContainsFunc(s.events, func(e session.Event) bool { return makes(e, call) }) {
			all := calls(s.events)
			return explainCall(id, s.Step, all[slices.IndexFunc(all, func(c Call) bool { return c.ID == call })]), nil
		}
	}
	for _, child := range below {
		if a, err := WhyCall(ctx, store, child, call); err == nil {
			return a, nil
		}
	}
	return nil, fmt.Errorf("%w: %q in session %q, whose latest are: %s", ErrNoCall, call, id, cmp.Or(strings.Join(recent, ", "), "none"))
}

// relayed finds the question of a subagent that was put to the user under an id.
func relayed(events []session.Event, id string) (session.Question, bool) {
	for _, e := range events {
		if asked, ok := e.Data.(*session.Asked); ok {
			if i := slices.IndexFunc(asked.Questions, func(q session.Question) bool { return q.ID == id && q.Session != "" }); i >= 0 {
				return asked.Questions[i], true
			}
		}
	}
	return session.Question{}, false
}

func makes(e session.Event, call string) bool {
	switch d := e.Data.(type) {
	case *session.Replied:
		return slices.ContainsFunc(d.Message.Parts, func(p llm.Part) bool { return p.Call != nil && p.Call.ID == call })
	case *session.Proposed:
		return d.ID == call
	}
	return false
}

func explainCall(id string, step int, c Call) *Answer {
	a := &Answer{Session: id, Step: step, Call: &c}
	a.say("Step %d of %s asked for: %s", step, id, narrate.Call(c.Tool, c.Args))
	words := map[session.Verdict]string{session.Allow: "It was allowed", session.Ask: "It needed approval", session.Deny: "It was denied"}
	for _, d := range c.Decisions {
		grounds := ""
		a.Rule = d.Rule
		a.Reason = d.Reason
		if d.Rule != "" {
			grounds = fmt.Sprintf(" (rule: %s; source: %s)", d.Rule, cmp.Or(d.Source, "a gate"))
		}
		a.say("%s: %s%s.", words[d.Verdict], d.Reason, grounds)
		if d.Outside && d.Verdict == session.Allow {
			a.say("It was let outside the sandbox.")
		}
	}
	a.Lines = slices.Compact(a.Lines) // a call that waited was judged again
	switch c.Outcome {
	case "":
		a.say("It has no result yet.")
	case session.CallDenied:
		a.say("It did not run.")
	case session.CallOK, session.CallFailed:
		a.say("Its outcome was %s: %s", c.Outcome, c.Result)
	default:
		a.say("%s", c.Result)
	}
	return a
}
