package session

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hame/hame/llm"
)

// Project builds the request for a state. It reads no clock, file or network,
// so any past request can be built again from the log.
func Project(s *State, edit Edit) *llm.Request {
	req := &llm.Request{
		System:    cmp.Or(edit.System, s.Config.System),
		Tools:     s.tools(edit),
		Messages:  make([]*llm.Message, 0, len(s.Items)+2),
		NoCalls:   edit.NoCalls,
		MaxOutput: edit.MaxOutput,
		Effort:    cmp.Or(edit.Effort, s.Model.Effort),
		CacheKey:  s.Created.Key,
		Schema:    s.Run.Schema,
	}
	if len(s.Items) == 0 || s.Items[0].Message.Role != llm.RoleUser {
		req.Messages = append(req.Messages, llm.User("[Earlier messages are left out.]"))
	}
	for i := range s.Items {
		req.Messages = append(req.Messages, s.Items[i].Message)
	}
	if edit.Note != "" {
		req.Messages = append(req.Messages, llm.User(edit.Note))
	}
	return req
}

func (s *State) tools(edit Edit) []llm.Tool {
	if len(edit.Hide) == 0 {
		return s.Config.Tools
	}
	return slices.DeleteFunc(slices.Clone(s.Config.Tools), func(t llm.Tool) bool { return slices.Contains(edit.Hide, t.Name) })
}

// Entry is one line of a manifest.
type Entry struct {
	Seq    int64  `json:"seq,omitempty"`
	Step   int    `json:"step,omitempty"`
	Source Source `json:"source,omitempty"`
	Origin Origin `json:"origin,omitempty"`
	Topic  string `json:"topic,omitempty"`
	// Tokens is an estimate. For what was left out, it is the former size.
	Tokens int    `json:"tokens"`
	Fate   Fate   `json:"fate"`
	Rule   string `json:"rule,omitempty"`
	// Items counts the items behind an entry that was summarised or dropped.
	Items int `json:"items,omitempty"`
}

// Manifest lists what Project puts into the request, and then what it does not.
func Manifest(s *State, edit Edit) []Entry {
	system := Entry{Source: SourceSystem, Origin: FromHarness, Fate: Kept, Tokens: textTokens(len(cmp.Or(edit.System, s.Config.System)))}
	if edit.System != "" {
		system.Origin = FromMiddleware
		system.Rule = "edit"
	}
	entries := []Entry{system}
	for _, t := range s.Config.Tools {
		entry := Entry{Source: SourceTools, Origin: FromHarness, Topic: t.Name, Fate: Kept, Tokens: toolTokens([]llm.Tool{t})}
		if slices.Contains(edit.Hide, t.Name) {
			entry.Fate = Dropped
			entry.Rule = "edit"
		}
		entries = append(entries, entry)
	}
	for _, item := range s.Items {
		entries = append(entries, item.Entry())
	}
	if edit.Note != "" {
		entries = append(entries, Entry{Source: SourceNote, Origin: FromMiddleware, Fate: Kept, Rule: "edit", Tokens: textTokens(len(edit.Note))})
	}
	for _, o := range s.Omitted {
		entries = append(entries, Entry{Seq: o.Seq, Step: o.Step, Tokens: o.Tokens, Fate: o.Fate, Rule: o.Rule, Items: o.Items})
	}
	return entries
}

// Entry returns the item's line of a manifest.
func (i Item) Entry() Entry {
	return Entry{Seq: i.Seq, Step: i.Step, Source: i.Source, Origin: i.Origin, Topic: i.Topic, Tokens: i.Tokens, Fate: i.Fate, Rule: i.Rule}
}

// Empty reports whether a reply has neither text nor a call. Such a reply
// never enters the conversation, since providers refuse it.
func Empty(m *llm.Message) bool {
	return !slices.ContainsFunc(m.Parts, func(p llm.Part) bool {
		return p.Call != nil || (p.Kind == llm.KindText && strings.TrimSpace(p.Text) != "")
	})
}
