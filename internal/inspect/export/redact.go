package export

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/hame/hame/session"
)

// Learn shows Redact all of a log before any of it is written. A value that is
// recognised late, by its name, is then also hidden where it stood bare before.
func (s Source) Learn(ctx context.Context) error {
	for e, err := range s.Store.Read(ctx, s.ID, 0) {
		if err == nil && hasText(e) {
			err = s.writeJSON(io.Discard, e.Data, "")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// hasText is false for the frequent events that hold only ids, hashes and numbers.
func hasText(e session.Event) bool {
	switch d := e.Data.(type) {
	case *session.CallStarted, *session.Passed:
		return false
	case *session.Requested:
		return d.Edit.System != "" || d.Edit.Note != ""
	}
	return true
}

// Redacted copies the log without its secrets. That must come before any text is
// cut to a preview, since half a secret would not be recognised.
func (s Source) Redacted(ctx context.Context) (session.Store, error) {
	var events []session.Event
	for e, err := range s.Store.Read(ctx, s.ID, 0) {
		if err == nil && hasText(e) {
			e, err = s.redact(e)
		}
		if err != nil {
			return nil, err
		}
		events = append(events, e)
	}
	copied := &session.Memory{}
	return copied, copied.Append(ctx, s.ID, 0, events)
}

func (s Source) redact(e session.Event) (session.Event, error) {
	line, err := e.MarshalJSON()
	if err != nil {
		return e, err
	}
	masked := s.Redact(string(line))
	if masked == string(line) {
		return e, nil
	}
	var redacted session.Event
	if err := json.NewDecoder(strings.NewReader(masked)).Decode(&redacted); err != nil {
		return e, fmt.Errorf("redacting event %d: %w", e.Seq, err)
	}
	return redacted, nil
}
