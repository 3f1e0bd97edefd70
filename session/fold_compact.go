package session

import (
	"slices"

	"github.com/hame/hame/llm"
)

func (s *State) compact(e Event, d *Compacted) {
	before := s.Items
	items := s.replace(slices.Clone(before), d)
	items = s.drop(e, items, d)
	if d.Unsign {
		unsign(items)
	}
	same := 0
	for same < min(len(items), len(before)) && items[same].Message == before[same].Message {
		same++
	}
	markStale(items[same:])
	s.Items = items
	s.recount()
}

func (s *State) replace(items []Item, d *Compacted) []Item {
	bySeq := make(map[int64]Replacement, len(d.Replace))
	for _, r := range d.Replace {
		bySeq[r.Seq] = r
	}
	for i := range items {
		item := &items[i]
		r, ok := bySeq[item.Seq]
		if !ok {
			continue
		}
		m := item.Message.Clone()
		m.Parts = r.Parts
		sameID := func(a, b llm.Call) bool { return a.ID == b.ID }
		if !slices.EqualFunc(m.Calls(), item.Message.Calls(), sameID) {
			continue // its results would be left without their calls
		}
		item.Message = m
		item.Tokens = Tokens(m.Parts)
		item.Fate = r.Fate
		item.Rule = d.Rule
	}
	return items
}

// drop removes items in such a way that the conversation stays valid,
// whatever the event asks for.
func (s *State) drop(e Event, items []Item, d *Compacted) []Item {
	named := make(map[int64]bool, len(d.Drop))
	for _, seq := range d.Drop {
		named[seq] = true
	}
	if s.Turn != nil && len(s.Turn.Calls) > 0 && len(items) > 0 {
		delete(named, items[len(items)-1].Seq) // its results are still to come
	}
	gone := Omission{Seq: e.Seq, Step: s.Steps + 1, Fate: Dropped, Rule: d.Rule}
	var kept []Item
	summaryAt := 0
	dropping := false
	for _, item := range items {
		if item.Source != SourceResult {
			dropping = named[item.Seq]
		}
		if !dropping {
			kept = append(kept, item)
			continue
		}
		gone.Items++
		gone.Tokens += item.Tokens
		summaryAt = len(kept)
	}
	if gone.Items == 0 {
		return items
	}
	if d.Summary != "" {
		gone.Fate = Summarised
		summary := s.item(e, SourceSummary, llm.User(d.Summary))
		summary.Rule = d.Rule
		kept = slices.Insert(kept, summaryAt, summary)
	}
	s.Omitted = append(s.Omitted, gone)
	return kept
}

// unsign marks replies as another model's, so that their reasoning is not sent back.
func unsign(items []Item) {
	editReplies(items, func(m *llm.Message) bool { return m.Model != "" }, func(m *llm.Message) { m.Model = "" })
}

// markStale flags replies whose signatures an edit before them has voided.
func markStale(items []Item) {
	editReplies(items, func(m *llm.Message) bool { return !m.Stale }, func(m *llm.Message) { m.Stale = true })
}

func editReplies(items []Item, needs func(*llm.Message) bool, edit func(*llm.Message)) {
	for i := range items {
		if m := items[i].Message; m.Role == llm.RoleAssistant && needs(m) {
			items[i].Message = m.Clone()
			edit(items[i].Message)
		}
	}
}

func (s *State) recount() {
	s.Estimate = textTokens(len(s.Config.System)) + toolTokens(s.Config.Tools)
	for _, item := range s.Items {
		s.Estimate += item.Tokens
	}
}
