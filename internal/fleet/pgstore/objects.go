package pgstore

import (
	"context"

	"github.com/hame/hame/internal/feature/undo/snapshot"
)

// Get implements snapshot.Source.
func (s *Store) Get(ctx context.Context, id snapshot.ID) ([]byte, error) {
	found, err := column[[]byte](ctx, s, `SELECT data FROM hame_objects WHERE id = $1`, id[:])
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, snapshot.ErrGone
	}
	return found[0], nil
}

// Has implements snapshot.Objects.
func (s *Store) Has(ctx context.Context, id snapshot.ID) (bool, error) {
	found, err := column[bool](ctx, s, `SELECT true FROM hame_objects WHERE id = $1`, id[:])
	return len(found) > 0, err
}

// Put implements snapshot.Objects.
func (s *Store) Put(ctx context.Context, id snapshot.ID, data []byte) error {
	_, err := s.exec(ctx, `INSERT INTO hame_objects VALUES ($1, coalesce($2, ''::bytea)) ON CONFLICT DO NOTHING`, id[:], data)
	return err
}
