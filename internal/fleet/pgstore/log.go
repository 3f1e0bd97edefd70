package pgstore

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"time"

	"github.com/hame/hame/internal/files/logline"
	"github.com/hame/hame/session"
)

// page is how many events one query reads. No connection is held between pages,
// so a slow reader costs nothing.
const page = 256

const (
	createRow  = `INSERT INTO hame_sessions VALUES ($1, $3, $4, $5) ON CONFLICT DO NOTHING`
	advanceRow = `UPDATE hame_sessions SET head = $3, updated = $4, summary = $5 WHERE id = $1 AND head = $2`
	addEvents  = `WITH won AS (%s RETURNING id, head), added AS (
		INSERT INTO hame_events SELECT id, $2::bigint + n, event FROM won, unnest($6::bytea[]) WITH ORDINALITY AS e(event, n)
	) SELECT pg_notify('hame_heads', id || '/' || head) FROM won`
)

func notFound(id string) error { return fmt.Errorf("%w: %.200q", session.ErrNotFound, id) }

// Summary returns a session's line of the listing.
func (s *Store) Summary(ctx context.Context, id string) (one session.Summary, err error) {
	if session.CheckID(id) != nil {
		return one, notFound(id)
	}
	rows, err := column[[]byte](ctx, s, `SELECT summary FROM hame_sessions WHERE id = $1`, id)
	if err != nil {
		return one, err
	}
	if len(rows) == 0 {
		return one, notFound(id)
	}
	return one, json.Unmarshal(rows[0], &one)
}

// Append implements session.Store.
func (s *Store) Append(ctx context.Context, id string, head int64, events []session.Event) error {
	if err := session.CheckID(id); err != nil || len(events) == 0 {
		return err
	}
	conflict := fmt.Errorf("%w: %q is not at event %d", session.ErrConflict, id, head)
	summary := session.Summary{ID: id}
	row := createRow
	if head > 0 {
		was, err := column[[]byte](ctx, s, `SELECT summary FROM hame_sessions WHERE id = $1 AND head = $2`, id, head)
		if err != nil {
			return err
		}
		if len(was) == 0 {
			return conflict
		}
		if err := json.Unmarshal(was[0], &summary); err != nil {
			return err
		}
		row = advanceRow
	}
	lines, err := encode(&summary, events)
	if err != nil {
		return err
	}
	encoded, err := json.Marshal(summary)
	if err != nil {
		return err
	}
	tries := 0
	return s.try(ctx, func(ctx context.Context) error {
		tries++
		tag, err := s.pool.Exec(ctx, fmt.Sprintf(addEvents, row), id, head, summary.Seq, summary.Updated, encoded, lines)
		if err != nil || tag.RowsAffected() == 1 {
			return err
		}
		if tries > 1 { // an earlier try may have won, and only its answer been lost
			last, err := column[[]byte](ctx, s, `SELECT event FROM hame_events WHERE session = $1 AND seq = $2`, id, summary.Seq)
			if err != nil || len(last) == 1 && bytes.Equal(last[0], lines[len(lines)-1]) {
				return err
			}
		}
		return conflict
	})
}

// encode also brings the summary up to the last event.
func encode(summary *session.Summary, events []session.Event) (lines [][]byte, _ error) {
	for _, e := range events {
		if e.Seq != summary.Seq+1 {
			return nil, fmt.Errorf("event %d cannot follow event %d", e.Seq, summary.Seq)
		}
		line, err := e.MarshalJSON()
		if err != nil {
			return nil, err
		}
		summary.Apply(e)
		lines = append(lines, logline.Seal(line))
	}
	return lines, nil
}

// Read implements session.Store.
func (s *Store) Read(ctx context.Context, id string, after int64) iter.Seq2[session.Event, error] {
	// A session with no such events gives one null, and a missing one no row.
	const query = `SELECT e.event FROM hame_sessions s LEFT JOIN LATERAL (
		SELECT seq, event FROM hame_events WHERE session = s.id AND seq > $2 ORDER BY seq LIMIT $3
	) e ON true WHERE s.id = $1 ORDER BY e.seq`
	return func(yield func(session.Event, error) bool) {
		if session.CheckID(id) != nil {
			yield(session.Event{}, notFound(id))
			return
		}
		for at, more := max(after, 0), true; more; {
			lines, err := column[[]byte](ctx, s, query, id, at, page)
			if err == nil && len(lines) == 0 {
				err = notFound(id)
			}
			if err != nil {
				yield(session.Event{}, err)
				return
			}
			if lines[0] == nil {
				return
			}
			for _, line := range lines {
				at++
				e, err := decode(id, at, line)
				if !yield(e, err) || err != nil {
					return
				}
			}
			more = len(lines) == page
		}
	}
}

// decode reads a row that should be the event seq. Rows with no checksum may stand
// anywhere, since older workers go on writing while a fleet is upgraded.
func decode(id string, seq int64, line []byte) (e session.Event, err error) {
	err = logline.Check(line)
	if err == nil {
		err = e.UnmarshalJSON(line)
	}
	if err == nil && e.Seq != seq {
		err = fmt.Errorf("found event %d in its place", e.Seq)
	}
	if err != nil {
		return session.Event{}, fmt.Errorf("session %q is %w at event %d, a row of hame_events: %w; restore that row from a backup, "+
			"or go on from before it with `hame-fleet sessions fork --step N`", id, logline.ErrDamaged, seq, err)
	}
	return e, nil
}

// Wait implements session.Waiter.
func (s *Store) Wait(ctx context.Context, id string, after int64) error {
	changed, stop := s.Heads(id)
	defer stop()
	for {
		if one, err := s.Summary(ctx, id); err != nil || one.Seq > after {
			return err
		}
		select {
		case <-changed:
		case <-time.After(Poll):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// List implements session.Lister.
func (s *Store) List(ctx context.Context) ([]session.Summary, error) {
	rows, err := column[[]byte](ctx, s, `SELECT summary FROM hame_sessions ORDER BY updated DESC, id COLLATE "C"`)
	all := make([]session.Summary, len(rows))
	for i, row := range rows {
		if err := json.Unmarshal(row, &all[i]); err != nil {
			return nil, err
		}
	}
	return all, err
}

// Fork implements session.Forker. The events are copied inside the database.
func (s *Store) Fork(ctx context.Context, from string, seq int64, to string) error {
	summary := session.Summary{ID: to}
	for e, err := range s.Read(ctx, from, 0) {
		if err != nil {
			return err
		}
		summary.Apply(e)
		if e.Seq >= seq {
			break
		}
	}
	if seq < 1 || summary.Seq != seq {
		return fmt.Errorf("session %q has no event %d", from, seq)
	}
	if err := session.CheckID(to); err != nil {
		return err
	}
	encoded, err := json.Marshal(summary)
	if err != nil {
		return err
	}
	copied, err := s.exec(ctx, `WITH made AS (
		INSERT INTO hame_sessions SELECT $1, $3, $4, $5 FROM hame_sessions WHERE id = $2 ON CONFLICT DO NOTHING RETURNING id
	) INSERT INTO hame_events SELECT made.id, seq, event FROM made, hame_events WHERE session = $2 AND seq <= $3`,
		to, from, seq, summary.Updated, encoded)
	if err == nil && copied == 0 {
		return fmt.Errorf("%w: %q", session.ErrExists, to)
	}
	return err
}

// Remove implements session.Remover.
func (s *Store) Remove(ctx context.Context, id string) error {
	if session.CheckID(id) != nil {
		return notFound(id)
	}
	removed, err := s.exec(ctx, `WITH gone AS (DELETE FROM hame_sessions WHERE id = $1 RETURNING id)
		SELECT pg_notify('hame_heads', id || '/') FROM gone`, id)
	if err == nil && removed == 0 {
		return notFound(id)
	}
	return err
}

// SaveFold implements session.FoldCache.
func (s *Store) SaveFold(ctx context.Context, id string, fold []byte) error {
	saved, err := s.exec(ctx, `INSERT INTO hame_folds SELECT id, $2 FROM hame_sessions WHERE id = $1
		ON CONFLICT (session) DO UPDATE SET fold = excluded.fold`, id, fold)
	if err == nil && saved == 0 {
		return notFound(id)
	}
	return err
}

// LoadFold implements session.FoldCache.
func (s *Store) LoadFold(ctx context.Context, id string) ([]byte, error) {
	if session.CheckID(id) != nil {
		return nil, nil
	}
	folds, err := column[[]byte](ctx, s, `SELECT fold FROM hame_folds WHERE session = $1`, id)
	if len(folds) == 0 {
		return nil, err
	}
	return folds[0], nil
}
