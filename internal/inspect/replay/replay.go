// Package replay goes through a stored session again, with no model and no tool,
// and finds what today's code or other rules would do otherwise.
package replay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/inspect/explain"
	"github.com/hame/hame/internal/inspect/narrate"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

// Rules gives the gate that judges the calls made in a state of the session.
type Rules struct {
	Gate func(*session.State) (hame.Gate, error)
	// OtherMode says that the gate has another mode than the session had. If
	// not, only rules are compared: what a mode decides depends on files and
	// scratch folders that are not what they were.
	OtherMode bool
}

// Report is the outcome of a replay.
type Report struct {
	Session string `json:"session"`
	Same    bool   `json:"same"`
	// Step is the first step that differs.
	Step        int          `json:"step,omitempty"`
	Requests    int          `json:"requests"`
	Decisions   int          `json:"decisions"`
	Differences []Difference `json:"differences"`
}

// Difference is one thing that came out otherwise.
type Difference struct {
	// Step is the session's own, also for what happened in a Subagent.
	Step     int    `json:"step"`
	Subagent string `json:"subagent,omitempty"`
	// Kind is "request", "order" or "decision".
	Kind   string `json:"kind"`
	Detail string `json:"detail"`

	Call string            `json:"call,omitempty"`
	Tool string            `json:"tool,omitempty"`
	Args json.RawMessage   `json:"args,omitempty"`
	Was  *session.Decision `json:"was,omitempty"`
	Now  *session.Decision `json:"now,omitempty"`
}

// Run replays a session and its subagents. Without a Gate it judges no call.
func Run(ctx context.Context, store session.Store, id string, rules Rules) (*Report, error) {
	r := &replayer{store: store, rules: rules, report: &Report{Session: id, Differences: []Difference{}}}
	if err := r.session(ctx, id, nil); err != nil {
		return nil, err
	}
	// A rule that "always" saved would answer the very question that saved it.
	r.report.Differences = slices.DeleteFunc(r.report.Differences, func(d Difference) bool {
		return d.Now != nil && d.Now.Verdict == session.Allow && d.Now.Source != "--allow" && slices.Contains(r.saved, d.Now.Rule)
	})
	slices.SortStableFunc(r.report.Differences, func(a, b Difference) int { return a.Step - b.Step })
	r.report.Same = len(r.report.Differences) == 0
	if !r.report.Same {
		r.report.Step = r.report.Differences[0].Step
	}
	return r.report, nil
}

type replayer struct {
	store  session.Store
	rules  Rules
	report *Report
	saved  []string // the rules that answers of "always" added
	seen   []string // subagents
}

// session replays one log. top is the top session's state, for a subagent.
func (r *replayer) session(ctx context.Context, id string, top *session.State) error {
	diverged := false
	allowed := map[string]bool{}
	listed := map[string]bool{}
	for m, err := range session.History(ctx, r.store, id) {
		if err != nil {
			return err
		}
		state := m.Before
		subagent := ""
		if top != nil {
			state = top
			subagent = id
		}
		found := Difference{Step: state.Steps, Subagent: subagent}
		switch d := m.Data.(type) {
		case *session.Requested:
			// Every request after one that differs does too, and says nothing new.
			r.report.Requests++
			if !diverged {
				found.Kind, found.Detail = checkRequest(explain.Request{Requested: d, State: m.Before})
				diverged = found.Kind != ""
				if top == nil {
					found.Step = d.Step
				}
			}
		case *session.Answered:
			for _, q := range m.Before.Pending() {
				if q.ID == d.ID && d.Always {
					r.saved = append(r.saved, q.Save...)
				}
			}
		case *session.Decided:
			allowed[d.Call] = d.Verdict == session.Allow
			if m.Origin == session.FromHarness {
				err = r.judge(ctx, state, d, &found)
			}
		case *session.CallStarted:
			if !allowed[d.Call] {
				found.Kind = "order"
				found.Detail = "the call " + d.Call + " ran, but no decision allowed it"
			}
		case *session.CallEnded:
			delete(allowed, d.Call)
			delete(listed, d.Call)
		}
		// A call that waited was judged more than once.
		if found.Kind != "" && (found.Call == "" || !listed[found.Call]) {
			listed[found.Call] = true
			r.report.Differences = append(r.report.Differences, found)
		}
		if child := m.Origin.Name(); err == nil && m.Origin.Kind() == session.FromSubagent && !slices.Contains(r.seen, child) {
			r.seen = append(r.seen, child)
			if err = r.session(ctx, child, state); errors.Is(err, session.ErrNotFound) {
				err = nil // removed with the session that this one was forked from
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func checkRequest(req explain.Request) (kind, detail string) {
	// A message may have been queued while the step was under way.
	if next := session.Next(req.State); next != session.Think && next != session.Admit {
		return "order", fmt.Sprintf("the model was asked, but the next action is %q", next)
	}
	if req.Hash == "" {
		return "", ""
	}
	if err := req.Encode(io.Discard); err != nil {
		return "request", err.Error()
	}
	return "", ""
}

func (r *replayer) judge(ctx context.Context, state *session.State, d *session.Decided, found *Difference) error {
	if r.rules.Gate == nil {
		return nil
	}
	gate, err := r.rules.Gate(state)
	if err != nil {
		return err
	}
	r.report.Decisions++
	was := d.Decision
	now := gate.Check(ctx, &hame.Call{ID: d.Call, Tool: &hame.Tool{Name: d.Tool, ReadOnly: d.ReadOnly}, Args: d.Args, Access: d.Access})
	if r.differs(was, now) {
		found.Kind = "decision"
		found.Call = d.Call
		found.Tool = d.Tool
		found.Args = d.Args
		found.Was = &was
		found.Now = &now
		found.Detail = fmt.Sprintf("%s (%s) was %s, and would be %s: %s", narrate.Call(d.Tool, d.Args), d.Call, past(was.Verdict), past(now.Verdict), now.Reason)
	}
	return nil
}

func (r *replayer) differs(was, now session.Decision) bool {
	byMode := func(d session.Decision) bool { return d.DecidedBy() == session.ByMode }
	// Hooks, agents' limits and a program's own gates are not run again.
	elsewhere := !byMode(was) && was.DecidedBy() != session.ByRule
	switch {
	case was.Verdict == now.Verdict || now.Verdict == "":
		return false
	case elsewhere:
		return was.Verdict != session.Deny && now.Verdict != session.Allow && (!byMode(now) || r.rules.OtherMode)
	}
	return r.rules.OtherMode || !byMode(was) || !byMode(now)
}

func past(v session.Verdict) string {
	return map[session.Verdict]string{session.Allow: "allowed", session.Ask: "asked about", session.Deny: "denied"}[v]
}

// Write prints the report for people.
func (r *Report) Write(w io.Writer) {
	if r.Same {
		fmt.Fprintf(w, "All is the same: %s rebuilt, %s judged again.\n", text.Count(r.Requests, "request"), text.Count(r.Decisions, "call"))
		return
	}
	fmt.Fprintf(w, "The first difference is at step %d.\n", r.Step)
	for _, d := range r.Differences {
		if d.Subagent != "" {
			d.Detail = "in the subagent " + d.Subagent + ", " + d.Detail
		}
		fmt.Fprintf(w, "  step %d: %s\n", d.Step, d.Detail)
	}
}
