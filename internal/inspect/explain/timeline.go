package explain

import (
	"context"
	"encoding/json"
	"iter"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// Step is one step in brief.
type Step struct {
	Step int       `json:"step"`
	Time time.Time `json:"time"`
	// Workflow marks a step of a workflow. It is no request, so it has no Model,
	// Sources or Context, and its Usage is that of its agent.
	Workflow bool `json:"workflow,omitempty"`
	// Seq is that of the last event that the request could see.
	Seq    int64  `json:"seq"`
	Model  string `json:"model"`
	Window int    `json:"window,omitempty"`
	// WindowEstimated and Estimated are as in llm.Info and llm.Reply.
	WindowEstimated bool `json:"window_estimated,omitempty"`
	Estimated       bool `json:"estimated,omitempty"`
	// Sources gives the request's tokens by source, as estimates; Usage is the
	// provider's own count, and nil if no reply came.
	Sources map[session.Source]int `json:"sources"`
	Usage   *llm.Usage             `json:"usage"`
	Cost    *float64               `json:"cost_usd"`
	Took    time.Duration          `json:"took,omitempty"`
	// Compacted is set if the conversation was edited since the step before.
	Compacted bool `json:"compacted,omitempty"`
	// Discarded is set if a rewind has taken the step back, and Inherited if the session
	// has it from the one that it was forked from.
	Discarded bool `json:"discarded,omitempty"`
	Inherited bool `json:"inherited,omitempty"`
	// CacheBreaks says why the request does not simply extend the one before.
	CacheBreaks []string `json:"cache_breaks,omitempty"`
	Text        string   `json:"text,omitempty"`
	// ReplyItem names the whole reply in the Ledger.
	ReplyItem string `json:"reply_item,omitempty"`
	Calls     []Call `json:"calls,omitempty"`
}

// Call is a call with what was decided about it, and what came of it.
type Call struct {
	ID   string          `json:"id"`
	Tool string          `json:"tool"`
	Args json.RawMessage `json:"args,omitempty"`
	// Subject is the start of the main argument.
	Subject string `json:"subject,omitempty"`
	// Inner is set if a script, a tool or a hook made the call, and not the model.
	Inner bool `json:"inner,omitempty"`
	// Decisions has more than one if a person was asked.
	Decisions []session.Decision `json:"decisions,omitempty"`
	Outcome   session.Outcome    `json:"outcome,omitempty"`
	// Result is the start of the result.
	Result   string `json:"result,omitempty"`
	Subagent string `json:"subagent,omitempty"`
	// ArgsItem and ResultItem name the whole texts in the Ledger.
	ArgsItem   string `json:"args_item,omitempty"`
	ResultItem string `json:"result_item,omitempty"`
}

// Timeline returns every step of a session.
func Timeline(ctx context.Context, store session.Store, id string) ([]Step, error) {
	return timeline(steps(history(ctx, store, id), id))
}

func timeline(steps iter.Seq2[*step, error]) ([]Step, error) {
	all := []Step{}
	var line lineage
	var sums map[session.Source]int
	for s, err := range steps {
		if err != nil {
			return nil, err
		}
		if s.before == nil || len(s.causes) > 0 || s.edited() {
			sums = bySource(session.Manifest(s.State, s.Edit))
		} else {
			sums = maps.Clone(sums)
			for _, item := range s.State.Items[len(s.before.State.Items):] {
				sums[item.Source] += item.Tokens
			}
		}
		all = append(all, s.brief(sums))
		line.add(s.events)
	}
	for i := range all {
		line.mark(&all[i])
	}
	return all, nil
}

func (s *step) edited() bool { return changesText(s.Edit) || changesText(s.before.Edit) }

func changesText(e session.Edit) bool { return e.System != "" || e.Note != "" || e.Hide != nil }

func bySource(manifest []session.Entry) map[session.Source]int {
	sums := map[session.Source]int{}
	for _, entry := range manifest {
		if entry.Fate != session.Dropped && entry.Fate != session.Summarised {
			sums[entry.Source] += entry.Tokens
		}
	}
	return sums
}

func (s *step) brief(sources map[session.Source]int) Step {
	info := s.State.Facts(s.State.Model.Info)
	brief := Step{
		Step: s.Step, Time: s.time, Seq: s.State.Seq, Model: info.Name(), Window: info.Window, WindowEstimated: info.WindowEstimated,
		Sources: sources, CacheBreaks: s.breaks(), Calls: calls(s.events),
		Compacted: slices.ContainsFunc(s.causes, func(e session.Event) bool {
			_, ok := e.Data.(*session.Compacted)
			return ok
		}),
	}
	if s.inWorkflow() {
		brief.Workflow = true
		brief.Model = ""
		brief.Sources = map[session.Source]int{}
	}
	if r := s.reply; r != nil {
		brief.Usage = &r.Usage
		brief.Cost = r.Cost
		brief.Estimated = r.Estimated
		brief.Took = r.Took
		brief.Text = text.Line(r.Message.Text(), 300)
		brief.ReplyItem = s.replyItem
	}
	return brief
}

func subject(args json.RawMessage) string { return text.Line(text.MainArgument(args), 160) }

func calls(events []session.Event) (all []Call) {
	index := map[string]int{}
	add := func(e session.Event, c llm.Call, inner bool) {
		index[c.ID] = len(all)
		all = append(all, Call{ID: c.ID, Tool: c.Name, Args: c.Args, Subject: subject(c.Args), Inner: inner, ArgsItem: itemID(e.Seq)})
	}
	find := func(call string) *Call {
		if i, ok := index[call]; ok {
			return &all[i]
		}
		return &Call{}
	}
	for _, e := range events {
		switch d := e.Data.(type) {
		case *session.Replied:
			for _, c := range d.Message.Calls() {
				add(e, c, false)
			}
		case *session.Proposed:
			if _, reopened := index[d.ID]; !reopened {
				add(e, d.Call, d.Step == "")
			}
		case *session.Decided:
			find(d.Call).decide(e, d)
		case *session.CallEnded:
			find(d.Call).end(e, d)
		}
	}
	return all
}

func (c *Call) decide(e session.Event, d *session.Decided) {
	if rewritten(llm.Call{Args: c.Args}, d) {
		c.Args = d.Args
		c.Subject = subject(d.Args)
		c.ArgsItem = itemID(e.Seq)
	}
	c.Tool = d.Tool
	c.Decisions = append(c.Decisions, d.Decision)
}

func (c *Call) end(e session.Event, d *session.CallEnded) {
	c.Outcome = d.Outcome
	c.Result = text.Line(text.Words(llm.JoinText(d.Parts), 600), 200)
	c.ResultItem = itemID(e.Seq)
	if e.Origin.Kind() == session.FromSubagent {
		c.Subagent = e.Origin.Name()
	}
}

// lineage holds a log's rewinds and its last fork, which say whose each step is.
type lineage struct {
	rewinds []rewind
	forked  int64
}

// rewind is an event that went back to an earlier one.
type rewind struct{ seq, to int64 }

func (l *lineage) add(events []session.Event) {
	for _, e := range events {
		switch d := e.Data.(type) {
		case *session.Rewound:
			l.rewinds = append(l.rewinds, rewind{e.Seq, d.To})
		case *session.Forked:
			l.forked = e.Seq
		}
	}
}

func (l *lineage) mark(s *Step) {
	request := s.Seq + 1
	s.Discarded = !l.leadsTo(request, math.MaxInt64)
	s.Inherited = request < l.forked
}

// leadsTo reports whether the state after a later event still builds on an earlier
// one. A rewind that was itself taken back has discarded nothing.
func (l *lineage) leadsTo(earlier, later int64) bool {
	for _, r := range slices.Backward(l.rewinds) {
		if earlier < r.seq && r.seq <= later {
			later = r.to
		}
	}
	return earlier <= later
}
