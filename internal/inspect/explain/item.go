package explain

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// Item is one whole text of a session, with its stays in the context. What
// compaction puts in an item's place is another item.
type Item struct {
	// ID starts with the Seq of the event that brought the text.
	ID     string         `json:"id"`
	Source session.Source `json:"source"`
	Origin session.Origin `json:"origin,omitempty"`
	Topic  string         `json:"topic,omitempty"`
	// About is the main argument of the call behind a result.
	About string `json:"about,omitempty"`
	// Step is the step that made a reply, a call or a result.
	Step   int `json:"step,omitempty"`
	Tokens int `json:"tokens"`
	// Fate and Rule are set for a text that was clipped or masked, and Replaces
	// names the whole of it, if the log has that.
	Fate     session.Fate `json:"fate,omitempty"`
	Rule     string       `json:"rule,omitempty"`
	Replaces string       `json:"replaces,omitempty"`
	// Stays has more than one if a rewind brought the text back.
	Stays  []Stay  `json:"stays,omitempty"`
	Pieces []Piece `json:"pieces"`

	parts []llm.Part
}

// sourceCall marks arguments that no model wrote: an inner call's, or those that a gate changed.
const sourceCall session.Source = "call"

// Stay is a stretch of time for which an item was in the context.
type Stay struct {
	// Since and Until are the Seqs of the events that began and ended it.
	Since int64 `json:"since"`
	Until int64 `json:"until,omitempty"`
	// Came is the first step that could see the item, and Left the first that could not.
	Came int `json:"came"`
	Left int `json:"left,omitempty"`
	// Fate and Rule say how it left.
	Fate session.Fate `json:"fate,omitempty"`
	Rule string       `json:"rule,omitempty"`
}

// Piece is a part of an item: its text, its reasoning, or one argument of a call.
type Piece struct {
	Label string `json:"label,omitempty"`
	Call  string `json:"call,omitempty"`
	Text  string `json:"text"`
	// Line is set if Text is only a line of the piece: the one that a search found.
	Line int `json:"line,omitempty"`
}

func itemID(seq int64) string { return strconv.FormatInt(seq, 10) }

func piecesOf(parts []llm.Part) []Piece {
	pieces := []Piece{}
	for _, p := range parts {
		switch {
		case p.Call != nil:
			pieces = append(pieces, callPieces(*p.Call)...)
		case p.Data != nil:
			pieces = append(pieces, Piece{Label: p.Text, Text: fmt.Sprintf("[%s, %d bytes]", p.MediaType, len(p.Data))})
		case p.Text == "":
		case p.Kind == llm.KindReasoning:
			pieces = append(pieces, Piece{Label: "reasoning", Text: p.Text})
		default:
			pieces = append(pieces, Piece{Text: p.Text})
		}
	}
	return pieces
}

func callPieces(call llm.Call) []Piece {
	pieces := fields(call.Name+" ", call.Args)
	if call.Raw != "" || pieces == nil {
		pieces = []Piece{{Label: call.Name, Text: cmp.Or(call.Raw, string(call.Args))}}
	}
	for i := range pieces {
		pieces[i].Call = call.ID
	}
	return pieces
}

// fields gives the members of a JSON object or array in their order, with strings as
// people read them. It goes deeper only where escapes would hide a text from a search.
func fields(prefix string, raw json.RawMessage) (pieces []Piece) {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	opening, _ := decoder.Token() // The log holds only valid JSON.
	for i := 1; decoder.More(); i++ {
		var name any = i
		if opening == json.Delim('{') {
			name, _ = decoder.Token()
		}
		var value json.RawMessage
		if decoder.Decode(&value) != nil {
			break
		}
		piece := Piece{Label: fmt.Sprint(prefix, name), Text: string(value)}
		if value[0] == '"' {
			_ = json.Unmarshal(value, &piece.Text)
		} else if bytes.ContainsRune(value, '\\') && len(piece.Label) < maxLabel {
			pieces = append(pieces, fields(piece.Label+".", value)...)
			continue
		}
		pieces = append(pieces, piece)
	}
	return pieces
}

const (
	// maxLabel bounds how deep fields goes.
	maxLabel = 120
	// briefBytes is the size of a piece in a list of items.
	briefBytes = 200
)

// brief returns the item with only the start of its text.
func (i Item) brief() Item {
	i.Pieces = slices.Clone(i.Pieces[:min(len(i.Pieces), 4)])
	for n := range i.Pieces {
		i.Pieces[n].Text = text.Head(i.Pieces[n].Text, briefBytes)
	}
	return i
}

// Present reports whether the item is in the context after the log's last event.
func (i Item) Present() bool { return len(i.Stays) > 0 && i.Stays[len(i.Stays)-1].Until == 0 }

// From says where the item came from.
func (i Item) From() string {
	switch i.Source {
	case session.SourceSystem:
		return "the system prompt"
	case session.SourceTools:
		return "the definition of " + i.Topic
	case session.SourceUser:
		return "a message from " + string(i.Origin)
	case session.SourceNote:
		return fmt.Sprintf("a note on %s from %s", i.Topic, i.Origin)
	case session.SourceSummary:
		return "a summary"
	case session.SourceReply:
		return fmt.Sprintf("the reply of step %d", i.Step)
	case sourceCall:
		return fmt.Sprintf("the arguments of %s at step %d", i.Topic, i.Step)
	}
	return fmt.Sprintf("the result of `%s` at step %d", strings.TrimSpace(i.Topic+" "+text.Line(i.About, 60)), i.Step)
}
