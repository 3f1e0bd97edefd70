package hame

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hame/hame/internal/model/media"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// validParts returns parts that no provider will refuse, so that one bad block
// cannot fail every later request.
func validParts(text string, more []llm.Part) []llm.Part {
	var parts []llm.Part
	for _, p := range append([]llm.Part{llm.Text(text)}, more...) {
		if p.Kind != llm.KindText || strings.TrimSpace(p.Text) != "" {
			parts = append(parts, media.Repair(p))
		}
	}
	return parts
}

// repairHistory logs the fix for a request that the provider refused, such as leaving
// out reasoning or media, and reports whether to send it again.
func repairHistory(c ModelCall, err error) bool {
	refusal, ok := errors.AsType[*llm.Error](err)
	if !ok {
		return false
	}
	name := c.Model.Info().Name()
	why := refusal.Error()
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
		parts := slices.Clone(item.Message.Parts)
		found := false
		for i, p := range parts {
			if p.Kind == llm.KindImage || p.Kind == llm.KindPDF {
				parts[i] = llm.Text(fmt.Sprintf("[The provider refused this %s, so it is left out.]", p.Kind))
				found = true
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

// withFewCalls drops the calls past maxCalls. It keeps the first of them, so that its
// result can tell the model.
func withFewCalls(m *llm.Message) *llm.Message {
	total := len(m.Calls())
	if total <= maxCalls {
		return m
	}
	m = m.Clone()
	seen := 0
	for i, p := range m.Parts {
		if p.Call == nil {
			continue
		}
		seen++
		if seen > maxCalls {
			call := *p.Call
			call.Problem = fmt.Sprintf("a reply may hold %d calls, so this one and the %d after it were dropped", maxCalls, total-seen)
			m.Parts[i].Call = &call
			m.Parts = m.Parts[:i+1]
			break
		}
	}
	return m
}

// validReply returns a reply that is safe to send back: each call has an id of its
// own, and arguments that are a valid JSON object.
func validReply(state *session.State, m *llm.Message) *llm.Message {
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
		call.Args = objectOr(bytes.TrimSpace(call.Args))
		if call.Args[0] != '{' || !json.Valid(call.Args) {
			call.Problem = "the arguments are not a JSON object"
			call.Raw = string(call.Args)
			call.Args = objectOr(nil)
		}
		call.Args = wellEncoded(call.Args)
		m.Parts[i].Kind = llm.KindCall
		m.Parts[i].Call = &call
	}
	return m
}

// wellEncoded replaces bad bytes and halves of surrogate pairs in valid JSON.
func wellEncoded(raw json.RawMessage) json.RawMessage {
	s := string(raw)
	if utf8.ValidString(s) && !strings.Contains(s, `\ud`) && !strings.Contains(s, `\uD`) {
		return raw
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	var value any
	if decoder.Decode(&value) != nil {
		return raw
	}
	encoded, _ := json.Marshal(value)
	return encoded
}
