// Package export writes a session in forms that other people and programs read.
package export

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/inspect/narrate"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// Source is a session to export.
type Source struct {
	Store session.Store
	ID    string
	// Redact is given each event as JSON, from several goroutines. It may remember what it finds.
	Redact func(string) string
	// Version is hame's.
	Version string
}

// JSONL writes the log, one event to a line, with its large payloads in place.
func (s Source) JSONL(ctx context.Context, w io.Writer) error {
	store, err := s.Redacted(ctx, s.ID)
	if err != nil {
		return err
	}
	for e, err := range store.Read(ctx, s.ID, 0) {
		if err == nil {
			err = writeJSON(w, e, "")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func writeJSON(w io.Writer, value any, indent string) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	return encoder.Encode(value)
}

// Markdown writes the conversation for people to read.
func (s Source) Markdown(ctx context.Context, w io.Writer) (err error) {
	store, err := s.Redacted(ctx, s.ID)
	if err != nil {
		return err
	}
	write := func(block string) {
		if block != "" && err == nil {
			_, err = io.WriteString(w, text.Safe(block)+"\n\n")
		}
	}
	write("# Session " + s.ID)
	var state *session.State
	for m, err := range session.History(ctx, store, s.ID) {
		if err != nil {
			return err
		}
		state = m.After
		write(block(m))
	}
	write("---\n\n" + text.Fenced("", narrate.Result(hame.ResultOf(s.ID, state))))
	write("In all: " + narrate.Spent(state.Total()) + ".")
	return err
}

func block(m session.Moment) string {
	switch d := m.Data.(type) {
	case *session.Admitted:
		if parts := narrate.Admitted(m); parts != nil {
			return "## User\n\n" + narrate.Parts(parts)
		}
	case *session.Replied:
		blocks := []string{fmt.Sprintf("## Step %d · %s", m.After.Steps, d.Message.Model)}
		if said := strings.TrimSpace(d.Message.Text()); said != "" {
			blocks = append(blocks, said)
		}
		for _, call := range d.Message.Calls() {
			blocks = append(blocks, callBlock(call))
		}
		return strings.Join(blocks, "\n\n")
	case *session.Proposed:
		return callBlock(d.Call)
	case *session.CallEnded:
		return fmt.Sprintf("Result of `%s` (%s):\n\n%s", d.Call, d.Outcome, text.Fenced("", narrate.Parts(d.Parts)))
	case *session.Noted:
		return fmt.Sprintf("Note on %s, from %s:\n\n%s", d.Topic, m.Origin, text.Fenced("", narrate.Parts(d.Parts)))
	}
	if news := narrate.News(m.Event); news != "" {
		return "> hame: " + text.Line(news, 1000)
	}
	return ""
}

func callBlock(call llm.Call) string {
	return fmt.Sprintf("Call `%s`, to **%s**:\n\n%s", call.ID, text.Line(call.Name, 80), text.Fenced("json", string(call.Args)))
}
