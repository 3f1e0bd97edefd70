// Package session is an agent's history: an append-only log of events, the
// State that folds out of it, and two pure functions of that state, Next and
// Project. It also holds the Store interface, with stores in files and memory.
package session

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/hame/hame/llm"
)

// Format is the version of the log that this release writes.
const Format = 1

// Event is one entry of a log.
type Event struct {
	// Seq counts from 1, with no gap.
	Seq    int64
	Time   time.Time
	Origin Origin
	// Data is a pointer to one of this package's event types.
	Data Data
}

// Data is what happened.
type Data interface {
	// Type is the event's name in the log.
	Type() string
}

// Unknown is an event of a later release. It is kept, and changes no state.
type Unknown struct {
	Name string
	Raw  json.RawMessage
}

// Type implements Data.
func (u *Unknown) Type() string { return u.Name }

// MarshalJSON returns the data as it was read.
func (u *Unknown) MarshalJSON() ([]byte, error) {
	if len(u.Raw) == 0 {
		return []byte("null"), nil
	}
	return u.Raw, nil
}

// Origin says who caused an event or wrote a text: a kind, and perhaps a
// colon and a name, as in "web:example.com".
type Origin string

// The kinds of Origin.
const (
	FromUser       Origin = "user"
	FromModel      Origin = "model"
	FromHarness    Origin = "harness"
	FromMiddleware Origin = "middleware"
	FromTool       Origin = "tool"
	FromProject    Origin = "project"
	FromWeb        Origin = "web"
	FromMCP        Origin = "mcp"
	FromSubagent   Origin = "subagent"
	FromRemote     Origin = "remote"
)

// Named returns the origin with a name after its kind.
func (o Origin) Named(name string) Origin { return o.Kind() + ":" + Origin(name) }

// Kind returns the origin without its name.
func (o Origin) Kind() Origin {
	kind, _, _ := strings.Cut(string(o), ":")
	return Origin(kind)
}

// Name returns the origin's name, if it has one.
func (o Origin) Name() string {
	_, name, _ := strings.Cut(string(o), ":")
	return name
}

// Outside reports whether a stranger may have written the text.
func (o Origin) Outside() bool {
	kind := o.Kind()
	return kind == FromWeb || kind == FromMCP || kind == FromRemote
}

// record is an event as a line of a log. Seq comes first, so that a reader
// can find its place without decoding. Blob stands in for large Data.
type record struct {
	Seq    int64           `json:"seq"`
	Time   time.Time       `json:"time"`
	Type   string          `json:"type"`
	Origin Origin          `json:"origin"`
	Data   json.RawMessage `json:"data,omitempty"`
	Blob   string          `json:"blob,omitempty"`
}

func (e Event) record() (record, error) {
	data, err := marshal(e.Data)
	return record{Seq: e.Seq, Time: e.Time, Type: e.Data.Type(), Origin: e.Origin, Data: data}, err
}

func (r record) event() (Event, error) {
	data, err := decode(r.Type, r.Data)
	if err != nil {
		return Event{}, fmt.Errorf("event %d (%s): %w", r.Seq, r.Type, err)
	}
	return Event{Seq: r.Seq, Time: r.Time, Origin: r.Origin, Data: data}, nil
}

// MarshalJSON gives the event as {"seq", "time", "type", "origin", "data"}.
func (e Event) MarshalJSON() ([]byte, error) {
	r, err := e.record()
	return r.appendTo(nil), err
}

// appendTo writes the record by hand, as encoding/json would scan Data again.
func (r record) appendTo(line []byte) []byte {
	name, _ := marshal(r.Type) // strings always encode
	origin, _ := marshal(r.Origin)
	line = fmt.Appendf(line, `{"seq":%d,"time":"%s","type":%s,"origin":%s,`, r.Seq, r.Time.Format(time.RFC3339Nano), name, origin)
	if r.Blob != "" {
		return fmt.Appendf(line, `"blob":"%s"}`, r.Blob)
	}
	return append(append(append(line, `"data":`...), r.Data...), '}')
}

// UnmarshalJSON reads what MarshalJSON wrote, in this or any other release.
func (e *Event) UnmarshalJSON(line []byte) (err error) {
	_, *e, err = parseLine(line)
	return err
}

func parseLine(line []byte) (record, Event, error) {
	if r, ok := quickRecord(line); ok {
		if e, err := r.event(); err == nil {
			return r, e, nil
		}
	}
	var r record
	if err := json.Unmarshal(line, &r); err != nil {
		return r, Event{}, err
	}
	e, err := r.event()
	return r, e, err
}

// quickRecord reads a line that is spelled as we write it, so that its data is
// scanned once rather than twice.
func quickRecord(line []byte) (r record, ok bool) {
	var fields [4][]byte
	rest, ok := bytes.CutPrefix(line, []byte(`{"seq":`))
	for i, mark := range [...]string{`,"time":"`, `","type":"`, `","origin":"`, `","data":`} {
		var found bool
		fields[i], rest, found = bytes.Cut(rest, []byte(mark))
		ok = ok && found && !bytes.ContainsAny(fields[i], `"\`)
	}
	data, closed := bytes.CutSuffix(bytes.TrimSpace(rest), []byte("}"))
	seq, err := strconv.ParseInt(string(fields[0]), 10, 64)
	r = record{Seq: seq, Type: string(fields[2]), Origin: Origin(fields[3]), Data: data}
	return r, ok && closed && err == nil && len(data) > 0 && r.Time.UnmarshalText(fields[1]) == nil
}

func decode(name string, raw json.RawMessage) (Data, error) {
	data := newData(name)
	if data == nil {
		data = &Unknown{Name: name}
	}
	if len(raw) == 0 {
		raw = json.RawMessage("null")
	}
	if unknown, ok := data.(*Unknown); ok {
		return data, json.Unmarshal(raw, &unknown.Raw)
	}
	err := json.Unmarshal(raw, data)
	if d, ok := data.(*Replied); ok && d.Message == nil {
		d.Message = &llm.Message{Role: llm.RoleAssistant}
	}
	return data, err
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

// asStored returns data as a later reader will find it, so that the state in
// memory and the state after a restart cannot differ.
func asStored(data Data) (Data, error) {
	switch data.(type) {
	case *Passed, *Requested, *Decided, *CallStarted, *Stored:
		return data, nil // a step's routine events, of which no request holds a byte
	}
	raw, err := marshal(data)
	if err != nil {
		return nil, fmt.Errorf("encoding a %s event: %w", data.Type(), err)
	}
	return decode(data.Type(), raw)
}
