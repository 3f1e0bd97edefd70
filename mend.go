package hame

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// mend logs what a provider's refusal teaches, and reports whether the request
// is now worth sending again.
func mend(c ModelCall, err error) bool {
	refusal, ok := errors.AsType[*llm.Error](err)
	if !ok {
		return false
	}
	name, why := c.Model.Info().Name(), refusal.Error()
	switch refusal.Class {
	case llm.BadReasoning:
		return c.Run.Append(&session.Compacted{Rule: "reasoning-refused", Reason: why, Unsign: true}) == nil
	case llm.NoToolSupport:
		return c.Run.Append(&session.Learned{Model: name, NoTools: true, Reason: why}) == nil
	case llm.BadMedia:
		replace := withoutMedia(c.Run.State().Items)
		return replace != nil && c.Run.Append(&session.Compacted{Rule: "media-refused", Reason: why, Replace: replace}) == nil
	case llm.Overflow:
		if refusal.Window > 0 {
			// The overflow is returned in any case, for middleware to make room.
			_ = c.Run.Append(&session.Learned{Model: name, Window: refusal.Window, Reason: why})
		}
	}
	return false
}

func withoutMedia(items []session.Item) (replace []session.Replacement) {
	for _, item := range items {
		parts, found := slices.Clone(item.Message.Parts), false
		for i, p := range parts {
			if p.Kind == llm.KindImage || p.Kind == llm.KindPDF {
				parts[i], found = llm.Text(fmt.Sprintf("[The provider refused this %s, so it is left out.]", p.Kind)), true
			}
		}
		if found {
			replace = append(replace, session.Replacement{Seq: item.Seq, Fate: session.Masked, Parts: parts})
		}
	}
	return replace
}

// maxCalls bounds the calls in one reply, since each costs time for all the others.
const maxCalls = 500

// withFewCalls drops the calls past maxCalls, but for the first, whose result says so.
func withFewCalls(m *llm.Message) *llm.Message {
	total, seen := len(m.Calls()), 0
	if total <= maxCalls {
		return m
	}
	m = m.Clone()
	for i, p := range m.Parts {
		if p.Call == nil {
			continue
		}
		if seen++; seen > maxCalls {
			call := *p.Call
			call.Problem = fmt.Sprintf("a reply may hold %d calls, so this one and the %d after it were dropped", maxCalls, total-seen)
			m.Parts[i].Call, m.Parts = &call, m.Parts[:i+1]
			break
		}
	}
	return m
}

// tidy returns a reply that is safe to send back: each call has an id of its
// own, and arguments that are a valid JSON object.
func tidy(state *session.State, m *llm.Message) *llm.Message {
	m = m.Clone()
	m.Role = llm.RoleAssistant
	var ids []string
	for i, p := range m.Parts {
		if p.Call == nil {
			continue
		}
		call := *p.Call
		for n := len(ids) + 1; call.ID == "" || slices.Contains(ids, call.ID) || state.UsedCallID(call.ID); n++ {
			call.ID = fmt.Sprintf("call_s%d_%d", state.Steps+1, n)
		}
		ids = append(ids, call.ID)
		if call.Args = objectOr(bytes.TrimSpace(call.Args)); call.Args[0] != '{' || !json.Valid(call.Args) {
			call.Problem, call.Raw, call.Args = "the arguments are not a JSON object", string(call.Args), objectOr(nil)
		}
		call.Args = wellEncoded(call.Args)
		m.Parts[i].Kind, m.Parts[i].Call = llm.KindCall, &call
	}
	return m
}

// wellEncoded replaces bad bytes and halves of surrogate pairs in valid JSON.
func wellEncoded(raw json.RawMessage) json.RawMessage {
	if s := string(raw); utf8.ValidString(s) && !strings.Contains(s, `\ud`) && !strings.Contains(s, `\uD`) {
		return raw
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	var value any
	if decoder.Decode(&value) != nil {
		return raw
	}
	again, _ := json.Marshal(value)
	return again
}
