package explain

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/hame/hame/internal/model/schema"
	"github.com/hame/hame/internal/model/share"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// Ledger has each text of a session once, with when it entered the context and
// when and why it left. Its size follows the log's, however many steps saw a text.
type Ledger struct {
	Items []*Item
	Exits []Exit

	id      string
	state   *session.State
	summary session.Summary
	steps   []*step
	rows    func() []Row
	// inherited is what had been spent when the session was forked.
	inherited *session.Total
	byID      map[string]*Item
	// versions has the forms that each message has had, by its Seq, the first one first.
	versions map[int64][]*Item
	// fixed has the system prompt, the tools and any note of the last request, by name.
	fixed map[string]*Item
	last  Request
}

// Exit is a compaction or a rewind that took items out of the context.
type Exit struct {
	Seq int64 `json:"seq"`
	// Step is the first step after it.
	Step   int          `json:"step"`
	Fate   session.Fate `json:"fate"`
	Rule   string       `json:"rule"`
	Reason string       `json:"reason,omitempty"`
	Items  int          `json:"items"`
	Tokens int          `json:"tokens"`
	// Summary names the item that stands for those that left.
	Summary string `json:"summary,omitempty"`
	// To is set for a rewind: the event that it went back to.
	To int64 `json:"to,omitempty"`
}

// The rules by which a text leaves without a compaction.
const (
	ruleRewind = "rewind"
	ruleEdit   = "edit"
	ruleSetup  = "setup"
)

// ReadLedger reads a session's log.
func ReadLedger(ctx context.Context, store session.Store, id string) (*Ledger, error) {
	l := &Ledger{id: id, Items: []*Item{}, Exits: []Exit{}, byID: map[string]*Item{}, versions: map[int64][]*Item{}}
	l.rows = sync.OnceValue(l.makeRows)
	applied := func(yield func(session.Moment, error) bool) {
		for m, err := range history(ctx, store, id) {
			if err == nil {
				l.apply(m)
			}
			if !yield(m, err) {
				return
			}
		}
	}
	for s, err := range steps(applied, id) {
		if err != nil {
			return nil, err
		}
		l.steps = append(l.steps, s)
	}
	return l, nil
}

func (l *Ledger) apply(m session.Moment) {
	l.state = m.After
	l.summary.Apply(m.Event)
	switch d := m.Data.(type) {
	case *session.Forked:
		l.inherited = new(m.After.Total())
	case *session.Requested:
		l.request(Request{d, m.Before})
	case *session.Replied:
		if l.last.State == nil { // Middleware has answered the first step itself.
			l.request(Request{&session.Requested{}, m.Before})
		}
		l.addFirst(m, Item{Source: session.SourceReply, Step: m.After.Steps}, d.Message.Parts)
	case *session.Proposed:
		l.addCall(m, d.Call)
	case *session.Decided:
		if call, known := m.Before.Call(d.Call); known && rewritten(call.Call, d) {
			l.addCall(m, llm.Call{ID: d.Call, Name: d.Tool, Args: d.Args})
		}
	case *session.CallEnded:
		l.addResult(m, d)
	case *session.Compacted:
		l.edit(m, compactionExit(d))
	case *session.Rewound:
		l.edit(m, Exit{Fate: session.Dropped, Rule: ruleRewind, To: d.To})
	}
	for _, item := range m.Added() {
		l.version(m, item).enter(m.After)
	}
}

// rewritten reports whether a gate or a tool changed a call's arguments.
func rewritten(call llm.Call, d *session.Decided) bool {
	return len(d.Args) > 0 && !schema.Equal(call.Args, d.Args)
}

func compactionExit(d *session.Compacted) Exit {
	exit := Exit{Fate: session.Dropped, Rule: d.Rule, Reason: d.Reason}
	if d.Summary != "" {
		exit.Fate = session.Summarised
	}
	return exit
}

func (l *Ledger) add(item Item, parts []llm.Part) *Item {
	item.parts = parts
	item.Pieces = piecesOf(parts)
	item.Tokens = cmp.Or(item.Tokens, session.Tokens(parts))
	l.Items = append(l.Items, &item)
	l.byID[item.ID] = &item
	return &item
}

// addFirst adds the text that an event brought, which may never enter the context.
func (l *Ledger) addFirst(m session.Moment, item Item, parts []llm.Part) {
	item.ID = itemID(m.Seq)
	item.Origin = m.Origin
	l.versions[m.Seq] = []*Item{l.add(item, parts)}
}

func (l *Ledger) addCall(m session.Moment, call llm.Call) {
	l.addFirst(m, Item{Source: sourceCall, Topic: call.Name, Step: m.After.Steps}, []llm.Part{{Kind: llm.KindCall, Call: &call}})
}

func (l *Ledger) addResult(m session.Moment, d *session.CallEnded) {
	call, _ := m.Before.Call(d.Call)
	item := Item{Source: session.SourceResult, Topic: call.Name, About: subject(call.Args), Step: m.After.Steps}
	if d.Clipped {
		item.Fate = session.Clipped
		item.Rule = share.Rule
	}
	l.addFirst(m, item, d.Parts)
}

// version returns the item for a message as it now reads, and adds one if that is new.
func (l *Ledger) version(m session.Moment, now session.Item) *Item {
	known := l.versions[now.Seq]
	for _, item := range known {
		if slices.EqualFunc(item.parts, now.Message.Parts, samePart) {
			return item
		}
	}
	item := Item{ID: itemID(now.Seq), Source: now.Source, Origin: now.Origin, Topic: now.Topic}
	if len(known) > 0 {
		item.ID += "." + itemID(m.Seq)
		item.About = known[0].About
		item.Step = known[0].Step
		item.Fate = now.Fate
		item.Rule = now.Rule
		item.Replaces = known[0].ID
	}
	added := l.add(item, now.Message.Parts)
	l.versions[now.Seq] = append(known, added)
	return added
}

func samePart(a, b llm.Part) bool {
	sameCall := a.Call == b.Call || a.Call != nil && b.Call != nil && bytes.Equal(a.Call.Args, b.Call.Args)
	return a.Kind == b.Kind && a.Text == b.Text && len(a.Data) == len(b.Data) && sameCall
}

func (i *Item) enter(state *session.State) {
	i.Stays = append(i.Stays, Stay{Since: state.Seq, Came: state.Steps + 1})
}

func (i *Item) leave(state *session.State, fate session.Fate, rule string) {
	stay := &i.Stays[len(i.Stays)-1]
	stay.Until = state.Seq
	stay.Left = state.Steps + 1
	stay.Fate = fate
	stay.Rule = rule
}

// edit notes what a compaction or a rewind took out and put in.
func (l *Ledger) edit(m session.Moment, exit Exit) {
	exit.Seq = m.Seq
	exit.Step = m.After.Steps + 1
	after := make(map[int64]*Item, len(m.After.Items))
	for _, now := range m.After.Items {
		item := l.version(m, now)
		after[now.Seq] = item
		if !item.Present() {
			item.enter(m.After)
		}
	}
	dropped := exit.Fate
	for _, was := range m.Before.Items {
		item := l.version(m, was)
		successor := after[was.Seq]
		if successor == item {
			continue
		}
		exit.Fate = dropped
		if successor != nil && exit.To == 0 {
			exit.Fate = successor.Fate
		}
		item.leave(m.After, exit.Fate, exit.Rule)
		exit.Items++
		exit.Tokens += item.Tokens
	}
	if summary := after[m.Seq]; summary != nil {
		exit.Summary = summary.ID
	}
	if exit.Items > 0 || exit.To > 0 {
		l.Exits = append(l.Exits, exit)
	}
}

// request notes the texts that a request has beside the conversation.
func (l *Ledger) request(r Request) {
	before := l.last
	l.last = r
	edited := changesText(r.Edit) || before.State != nil && changesText(before.Edit)
	if before.State != nil && !edited && sameSetup(before.State.Config, r.State.Config) {
		return
	}
	rule := ruleSetup
	if edited {
		rule = ruleEdit
	}
	now := map[string]*Item{}
	for _, wanted := range fixedItems(r) {
		name := wanted.ID
		item := l.fixed[name]
		if item == nil || item.parts[0].Text != wanted.parts[0].Text {
			wanted.ID = itemID(r.State.Seq+1) + "." + name
			item = l.add(wanted, wanted.parts)
			item.enter(r.State)
		}
		now[name] = item
	}
	for name, item := range l.fixed {
		if now[name] != item {
			item.leave(r.State, session.Dropped, rule)
		}
	}
	l.fixed = now
}

func sameSetup(a, b session.Configured) bool {
	return a.System == b.System && slices.EqualFunc(a.Tools, b.Tools, func(x, y llm.Tool) bool {
		return x.Name == y.Name && x.Description == y.Description && bytes.Equal(x.Schema, y.Schema)
	})
}

// fixedItems returns a request's system prompt, tools and note, each with its name as its ID.
func fixedItems(r Request) (all []Item) {
	add := func(name string, entry session.Entry, content string) {
		if content != "" && entry.Fate == session.Kept {
			all = append(all, Item{ID: name, Source: entry.Source, Origin: entry.Origin, Topic: entry.Topic, Tokens: entry.Tokens, parts: []llm.Part{llm.Text(content)}})
		}
	}
	config := r.State.Config
	entries := session.Manifest(&session.State{Config: config}, r.Edit)
	add("system", entries[0], cmp.Or(r.Edit.System, config.System))
	for i, tool := range config.Tools {
		add("tool."+tool.Name, entries[1+i], tool.Description+"\n\n"+string(tool.Schema))
	}
	add("note", entries[len(entries)-1], r.Edit.Note)
	return all
}

// ErrNoItem says that a session has no item with that id.
var ErrNoItem = errors.New("no such item")

// Item returns an item whole.
func (l *Ledger) Item(id string) (*Item, error) {
	if item := l.byID[id]; item != nil {
		return item, nil
	}
	return nil, fmt.Errorf("%w: %q in session %q; `hame context --all` and `--find` show their ids", ErrNoItem, text.Head(id, 80), l.id)
}

// At returns, in brief, the items that were in the context after an event.
func (l *Ledger) At(seq int64) []Item {
	return l.briefs(func(s Stay) bool { return s.Since <= seq && (s.Until == 0 || seq < s.Until) })
}

// LeftBy returns, in brief, the items that an event took out.
func (l *Ledger) LeftBy(seq int64) []Item {
	return l.briefs(func(s Stay) bool { return s.Until == seq })
}

func (l *Ledger) briefs(wanted func(Stay) bool) []Item {
	all := []Item{}
	for _, item := range l.Items {
		if slices.ContainsFunc(item.Stays, wanted) {
			all = append(all, item.brief())
		}
	}
	return all
}

// reason returns why the event with that Seq took items out.
func (l *Ledger) reason(seq int64) string {
	i, found := slices.BinarySearchFunc(l.Exits, seq, func(e Exit, seq int64) int { return cmp.Compare(e.Seq, seq) })
	if !found {
		return ""
	}
	return l.Exits[i].Reason
}
