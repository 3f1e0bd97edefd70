package pgstore

import (
	"context"
	"time"
)

// Receipt returns the digest that was kept under a key's name, or "".
func (s *Store) Receipt(ctx context.Context, id, name string) (string, error) {
	found, err := column[string](ctx, s, `SELECT digest FROM hame_receipts WHERE session = $1 AND name = $2`, id, name)
	if len(found) == 0 {
		return "", err
	}
	return found[0], nil
}

// KeepReceipt records that a command was done. It is kept beside the log, where
// it would fence out the session's worker.
func (s *Store) KeepReceipt(ctx context.Context, id, name, digest string) error {
	_, err := s.exec(ctx, `INSERT INTO hame_receipts VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, id, name, digest)
	return err
}

// AddWakeup notes that a session's workflow must be woken, until the note is removed.
func (s *Store) AddWakeup(ctx context.Context, id string) (note int64, err error) {
	made, err := column[int64](ctx, s, `INSERT INTO hame_outbox (session) VALUES ($1) RETURNING id`, id)
	if err != nil {
		return 0, err
	}
	return made[0], nil
}

// RemoveWakeup removes a note.
func (s *Store) RemoveWakeup(ctx context.Context, note int64) error {
	_, err := s.exec(ctx, `DELETE FROM hame_outbox WHERE id = $1`, note)
	return err
}

// Abandon makes a note overdue at once, and says that its command is over.
func (s *Store) Abandon(ctx context.Context, note int64) error {
	_, err := s.exec(ctx, `UPDATE hame_outbox SET made = '-infinity' WHERE id = $1`, note)
	return err
}

// Wakeup is a note that was not removed in time.
type Wakeup struct {
	Note    int64
	Session string
	// Abandoned says that its command can no longer be under way.
	Abandoned bool
}

// Overdue returns some of the notes that are older than late, the newest first.
func (s *Store) Overdue(ctx context.Context, late, abandoned time.Duration) ([]Wakeup, error) {
	return column[Wakeup](ctx, s, `SELECT json_build_object('Note', id, 'Session', session, 'Abandoned', made < now() - $2::interval)
		FROM hame_outbox WHERE made < now() - $1::interval ORDER BY id DESC LIMIT 1000`, late, abandoned)
}
