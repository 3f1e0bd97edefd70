package session

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"

	"github.com/hame/hame/llm"
)

// record is an event as a line of a log. Blob stands in for large Data.
type record struct {
	Seq    int64     `json:"seq"`
	Time   time.Time `json:"time"`
	Type   string    `json:"type"`
	Origin Origin    `json:"origin"`
	// FirstSum marks a line with a checksum that was written after one with none, which
	// an older release left. Without it, the line before has lost its checksum.
	FirstSum bool            `json:"first_crc,omitempty"`
	Data     json.RawMessage `json:"data,omitempty"`
	Blob     string          `json:"blob,omitempty"`
}

// MarshalJSON gives the event as {"seq", "time", "type", "origin", "data"}.
func (e Event) MarshalJSON() ([]byte, error) {
	r, err := e.record()
	if err != nil {
		return nil, err
	}
	return marshal(r)
}

// UnmarshalJSON reads what MarshalJSON wrote, in this or any other release.
func (e *Event) UnmarshalJSON(line []byte) error {
	var r record
	if err := json.Unmarshal(line, &r); err != nil {
		return err
	}
	decoded, err := r.event()
	if err != nil {
		return err
	}
	*e = decoded
	return nil
}

func (e Event) record() (record, error) {
	data, err := marshal(e.Data)
	if err != nil {
		return record{}, fmt.Errorf("encoding a %s event: %w", e.Data.Type(), err)
	}
	return record{Seq: e.Seq, Time: e.Time, Type: e.Data.Type(), Origin: e.Origin, Data: data}, nil
}

func (r record) event() (Event, error) {
	data, err := decode(r.Type, r.Data)
	if err != nil {
		return Event{}, fmt.Errorf("event %d (%s): %w", r.Seq, r.Type, err)
	}
	e := Event{Seq: r.Seq, Time: r.Time, Origin: r.Origin, Data: data}
	fillCause(e)
	return e, nil
}

// asStored returns the event as a later reader will find it, so that the state
// in memory and the state after a restart cannot differ.
func (e Event) asStored() (Event, error) {
	r, err := e.record()
	if err != nil {
		return Event{}, err
	}
	return r.event()
}

func decode(name string, raw json.RawMessage) (Data, error) {
	if len(raw) == 0 {
		raw = json.RawMessage("null")
	}
	data := newData(name)
	if data == nil {
		return &Unknown{Name: name, Raw: raw}, nil
	}
	if err := json.Unmarshal(raw, data); err != nil {
		return nil, err
	}
	if d, ok := data.(*Replied); ok && d.Message == nil {
		d.Message = &llm.Message{Role: llm.RoleAssistant}
	}
	return data, nil
}

// marshal leaves <, > and & alone: escaping them would change raw JSON, and
// with it the bytes of a rebuilt request.
func marshal(v any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return nil, err
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), nil
}
