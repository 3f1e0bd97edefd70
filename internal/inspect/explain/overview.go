package explain

import (
	"context"
	"slices"

	"github.com/hame/hame/session"
)

// Overview is all that the inspector draws of a session, apart from its items. An
// export holds it, so it has no field that the page does not show.
type Overview struct {
	Session string         `json:"session"`
	Title   string         `json:"title"`
	Status  session.Status `json:"status"`
	Parent  string         `json:"parent,omitempty"`
	ForkOf  string         `json:"fork_of,omitempty"`
	// Why says why the latest run stopped.
	Why   string        `json:"why"`
	Total session.Total `json:"total"`
	// Inherited is the part of Total that a fork has from its source.
	Inherited *session.Total `json:"inherited,omitempty"`
	Steps     []Row          `json:"steps"`
	Exits     []Exit         `json:"exits"`
	Subagents []Subagent     `json:"subagents"`
}

// Row is a step whose calls name their arguments' item, and do not hold them.
type Row struct {
	Step
	// Shared is as in Context, for a step at which the cache broke.
	Shared int `json:"shared_tokens,omitempty"`
	// Hidden lists the tools that middleware took out of the request.
	Hidden []string `json:"hidden,omitempty"`
}

// Subagent is a session below another.
type Subagent struct {
	Session string         `json:"session"`
	Parent  string         `json:"parent"`
	Call    string         `json:"call"`
	Title   string         `json:"title"`
	Status  session.Status `json:"status"`
	Steps   int            `json:"steps"`
}

// Overview reads the session's steps. below is what Subagents gives for it.
func (l *Ledger) Overview(ctx context.Context, store session.Store, below []session.Summary) (*Overview, error) {
	o := &Overview{
		Session: l.id, Title: l.summary.Title, Status: l.summary.Status, Parent: l.summary.Parent, ForkOf: l.summary.ForkOf,
		Why: whyStopped(l.id, l.state).Lines[0], Total: l.state.Total(), Inherited: l.inherited,
		Steps: []Row{}, Exits: l.Exits, Subagents: []Subagent{},
	}
	for _, s := range below {
		o.Subagents = append(o.Subagents, Subagent{s.ID, s.Parent, s.Call, s.Title, s.Status, s.Steps})
	}
	briefs, err := timeline(ctx, store, l.id, func(s *step, brief Step) { o.Steps = append(o.Steps, rowOf(s, brief)) })
	for i, brief := range briefs {
		o.Steps[i].Step = withoutArguments(brief)
	}
	return o, err
}

func rowOf(s *step, brief Step) Row {
	row := Row{Hidden: s.Edit.Hide}
	if len(brief.CacheBreaks) > 0 {
		row.Shared, _ = s.shared(brief.Sources)
	}
	return row
}

func withoutArguments(s Step) Step {
	for i := range s.Calls {
		call := &s.Calls[i]
		call.Args = nil
		for n, d := range call.Decisions {
			call.Decisions[n] = session.Decision{Verdict: d.Verdict, Reason: d.Reason, Rule: d.Rule, Source: d.Source, Outside: d.Outside}
		}
		call.Decisions = slices.CompactFunc(call.Decisions, func(a, b session.Decision) bool { return a.Verdict == b.Verdict && a.Reason == b.Reason })
	}
	return s
}
