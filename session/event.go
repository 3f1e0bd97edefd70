package session

import (
	"encoding/json"
	"time"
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
