package explain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"slices"

	"github.com/hame/hame/internal/inspect/narrate"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

// Context is what the model saw at one step.
type Context struct {
	Session string `json:"session"`
	Step
	Hash  string `json:"hash,omitempty"`
	Bytes int    `json:"bytes,omitempty"`
	// Manifest lists what went in, and then, by compaction, what did not.
	Manifest []Entry `json:"manifest"`
	// Added, Changed and Removed are the difference from the step before.
	Added   []Entry `json:"added"`
	Changed []Entry `json:"changed"`
	Removed []Entry `json:"removed"`
	// Rewound lists the earlier steps that a rewind kept from this one.
	Rewound []int `json:"rewound,omitempty"`
	// Shared is the tokens at the start that are as in the step before, and
	// BrokeAt the first entry of that step that is not.
	Shared  int    `json:"shared_tokens"`
	BrokeAt *Entry `json:"broke_at,omitempty"`

	Request Request `json:"-"`
}

// Entry is a line of the manifest, with the start of its text.
type Entry struct {
	session.Entry
	Preview string `json:"preview,omitempty"`
}

// ErrNoStep says that a session has no such step.
var ErrNoStep = errors.New("no such step")

// ContextAt explains a step, counted from 1; 0 is the last.
func ContextAt(ctx context.Context, store session.Store, id string, number int) (*Context, error) {
	return contextAt(steps(history(ctx, store, id), id), id, number)
}

func contextAt(all iter.Seq2[*step, error], id string, number int) (*Context, error) {
	var found *step
	var line lineage
	var earlier []Step
	for s, err := range all {
		reached := found != nil && found.Step == number
		if err != nil && reached {
			break // The steps before the damage can still be read.
		}
		if err != nil {
			return nil, err
		}
		line.add(s.events)
		if !reached {
			found = s
			earlier = append(earlier, Step{Step: s.Step, Seq: s.State.Seq})
		}
	}
	if err := checkStep(id, number, found); err != nil {
		return nil, err
	}
	manifest := session.Manifest(found.State, found.Edit)
	c := &Context{Session: id, Step: found.brief(bySource(manifest)), Hash: found.Hash, Bytes: found.Bytes, Request: found.Request}
	line.mark(&c.Step)
	for _, s := range earlier[:len(earlier)-1] {
		if !line.leadsTo(s.Seq+1, c.Seq) {
			c.Rewound = append(c.Rewound, s.Step)
		}
	}
	c.describe(manifest, found.State)
	c.compare(found)
	return c, nil
}

// checkStep says what is wrong if the step that was found is not the one asked for.
func checkStep(id string, number int, found *step) error {
	switch {
	case found == nil:
		return fmt.Errorf("%w: session %q has made no request yet", ErrNoStep, id)
	case found.inWorkflow():
		return fmt.Errorf("%w: session %q runs a workflow, which asks no model itself; %s", ErrNoStep, id, found.whereToLook())
	case number != 0 && found.Step != number:
		return fmt.Errorf("%w: session %q has steps 1 to %d", ErrNoStep, id, found.Step)
	}
	return nil
}

func (c *Context) describe(manifest []session.Entry, state *session.State) {
	items := state.Items
	for _, entry := range manifest {
		described := Entry{Entry: entry}
		if entry.Source == session.SourceSystem {
			described.Preview = text.Line(cmp.Or(c.Request.Edit.System, state.Config.System), 100)
		} else if len(items) > 0 && entry.Seq == items[0].Seq && entry.Items == 0 {
			described = entryOf(items[0])
			items = items[1:]
		}
		c.Manifest = append(c.Manifest, described)
	}
}

func entryOf(item session.Item) Entry {
	preview := text.Head(narrate.Parts(item.Message.Parts), 400)
	for _, call := range item.Message.Calls() {
		preview += " → " + narrate.Call(call.Name, call.Args)
	}
	return Entry{item.Entry(), text.Line(preview, 100)}
}

// compare finds the difference from the step before.
func (c *Context) compare(s *step) {
	c.Added = []Entry{}
	c.Changed = []Entry{}
	c.Removed = []Entry{}
	var old []session.Item
	if s.before != nil {
		old = s.before.State.Items
		c.Shared, c.BrokeAt = s.shared(c.Sources)
	}
	gone := make(map[int64]session.Item, len(old))
	for _, item := range old {
		gone[item.Seq] = item
	}
	for _, item := range s.State.Items {
		if was, ok := gone[item.Seq]; !ok {
			c.Added = append(c.Added, entryOf(item))
		} else if was.Fate != item.Fate || was.Tokens != item.Tokens {
			c.Changed = append(c.Changed, entryOf(item))
		}
		delete(gone, item.Seq)
	}
	for _, item := range old {
		if _, ok := gone[item.Seq]; ok {
			entry := entryOf(item)
			entry.Fate, entry.Rule = removal(s.causes, item.Seq)
			c.Removed = append(c.Removed, entry)
		}
	}
}

// removal finds which of the events took an item out. A result goes with its
// reply, so it counts under the first event that drops anything around it.
func removal(events []session.Event, seq int64) (session.Fate, string) {
	fate := session.Dropped
	rule := ruleRewind
	for _, e := range slices.Backward(events) {
		if d, ok := e.Data.(*session.Compacted); ok && len(d.Drop) > 0 && (rule == ruleRewind || seq <= slices.Max(d.Drop)) {
			fate = session.Dropped
			rule = d.Rule
			if d.Summary != "" {
				fate = session.Summarised
			}
		}
	}
	return fate, rule
}

// shared finds how many tokens of the request are as in the one before, and the first entry
// that is not. It goes in the order in which providers cache: tools, system prompt, messages.
func (s *step) shared(sources map[session.Source]int) (tokens int, brokeAt *Entry) {
	was := session.Project(s.before.State, s.before.Edit)
	now := session.Project(s.State, s.Edit)
	if s.before.State.Model.Info.Name() != s.State.Model.Info.Name() || !reflect.DeepEqual(was.Tools, now.Tools) {
		return 0, &Entry{Entry: session.Entry{Source: session.SourceTools, Fate: session.Kept}}
	}
	tokens = sources[session.SourceTools]
	if was.System != now.System {
		return tokens, &Entry{session.Manifest(s.State, s.Edit)[0], text.Line(now.System, 100)}
	}
	tokens += sources[session.SourceSystem]
	for i, item := range s.before.State.Items {
		if items := s.State.Items; i >= len(items) || !reflect.DeepEqual(items[i].Message.Parts, item.Message.Parts) {
			return tokens, new(entryOf(item))
		}
		tokens += item.Tokens
	}
	return tokens, nil
}
