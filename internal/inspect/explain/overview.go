package explain

import (
	"slices"

	"github.com/hame/hame/session"
)

// Overview is all that the inspector draws of a session, apart from its items. An
// export holds it, so it has no field that the page does not show.
type Overview struct {
	Session string `json:"session"`
	// Seq is that of the last event that it covers.
	Seq    int64          `json:"seq"`
	Title  string         `json:"title"`
	Status session.Status `json:"status"`
	Parent string         `json:"parent,omitempty"`
	ForkOf string         `json:"fork_of,omitempty"`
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

// Seq is that of the last event that the ledger has.
func (l *Ledger) Seq() int64 { return l.state.Seq }

// Overview returns the session's. below is what Subagents gives for it.
func (l *Ledger) Overview(below []session.Summary) *Overview {
	o := &Overview{
		Session: l.id, Seq: l.state.Seq, Title: l.summary.Title, Status: l.state.Run.Status, Parent: l.summary.Parent, ForkOf: l.summary.ForkOf,
		Why: whyStopped(l.id, l.state).Lines[0], Total: l.state.Total(), Inherited: l.inherited,
		Steps: l.rows(), Exits: l.Exits, Subagents: []Subagent{},
	}
	for _, s := range below {
		o.Subagents = append(o.Subagents, Subagent{s.ID, s.Parent, s.Call, s.Title, s.Status, s.Steps})
	}
	return o
}

// ContextAt is the function of that name, without reading the log again.
func (l *Ledger) ContextAt(number int) (*Context, error) { return contextAt(l.eachStep, l.id, number) }

func (l *Ledger) eachStep(yield func(*step, error) bool) {
	for _, s := range l.steps {
		if !yield(s, nil) {
			return
		}
	}
}

func (l *Ledger) makeRows() []Row {
	briefs, _ := timeline(l.eachStep) // Only reading can fail.
	rows := make([]Row, len(briefs))
	for i, brief := range briefs {
		rows[i] = Row{Step: withoutArguments(brief), Hidden: l.steps[i].Edit.Hide}
		if len(brief.CacheBreaks) > 0 {
			rows[i].Shared, _ = l.steps[i].shared(brief.Sources)
		}
	}
	return rows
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
