package session

import (
	"cmp"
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
		if sameCall := func(a, b llm.Call) bool { return a.ID == b.ID }; slices.EqualFunc(m.Calls(), item.Message.Calls(), sameCall) {
			item.Message, item.Tokens, item.Fate, item.Rule = m, Tokens(m.Parts), r.Fate, d.Rule
		}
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
	place, dropping := 0, false
	for _, item := range items {
		if item.Source != SourceResult {
			dropping = named[item.Seq]
		}
		if !dropping {
			kept = append(kept, item)
			continue
		}
		gone.Items, gone.Tokens, place = gone.Items+1, gone.Tokens+item.Tokens, len(kept)
	}
	if gone.Items == 0 {
		return items
	}
	if d.Summary != "" {
		gone.Fate = Summarised
		summary := s.item(e, SourceSummary, llm.User(d.Summary))
		summary.Rule = d.Rule
		kept = slices.Insert(kept, place, summary)
	}
	s.Omitted = append(s.Omitted, gone)
	return kept
}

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

// Tokens estimates the size of a message with these parts.
func Tokens(parts []llm.Part) int {
	const framing, image = 4, 1500
	tokens := framing
	for _, p := range parts {
		switch p.Kind {
		case llm.KindImage:
			tokens += image
		case llm.KindPDF:
			tokens += max(image, len(p.Data)/50)
		default:
			size := cmp.Or(len(p.Text), len(p.Opaque))
			if p.Call != nil {
				size += len(p.Call.Name) + len(p.Call.Args) + 2*len(p.Call.ID) + 48
			}
			tokens += textTokens(size)
		}
	}
	return tokens
}

func toolTokens(tools []llm.Tool) int {
	size := 0
	for _, t := range tools {
		size += len(t.Name) + len(t.Description) + len(t.Schema) + 64
	}
	return textTokens(size)
}

func textTokens(size int) int { return (size + 3) / 4 }
