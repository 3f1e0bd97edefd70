package main

import (
	"context"
	"encoding/json"
	"iter"
	"sync"

	"github.com/hame/hame/session"
)

// table is a session.Store in the shape of a database table: one row of JSON for
// each session and Seq. In SQL, a unique index on the two does the check in Append.
type table struct {
	mu   sync.Mutex
	rows map[string][][]byte
}

func (t *table) Append(_ context.Context, id string, head int64, events []session.Event) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	rows := t.rows[id]
	if int64(len(rows)) != head {
		return session.ErrConflict
	}
	for _, e := range events {
		row, err := e.MarshalJSON() // json.Marshal would escape <, > and & in a call's arguments
		if err != nil {
			return err
		}
		rows = append(rows, row)
	}
	t.rows[id] = rows
	return nil
}

func (t *table) Read(_ context.Context, id string, after int64) iter.Seq2[session.Event, error] {
	return func(yield func(session.Event, error) bool) {
		t.mu.Lock()
		rows, found := t.rows[id]
		t.mu.Unlock()
		if !found {
			yield(session.Event{}, session.ErrNotFound)
			return
		}
		for _, row := range rows[min(int(after), len(rows)):] {
			var e session.Event
			err := json.Unmarshal(row, &e)
			if !yield(e, err) || err != nil {
				return
			}
		}
	}
}
