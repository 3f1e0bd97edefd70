package pgstore

import (
	"io"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// The store itself is tested against PostgreSQL, in package e2e.
func TestOnlyTheConnectionsOrTheServersFailuresAreTriedAgain(t *testing.T) {
	const shutdown, uniqueViolation = "57P01", "23505"
	for err, want := range map[error]bool{io.ErrUnexpectedEOF: true, &pgconn.PgError{Code: shutdown}: true, &pgconn.PgError{Code: uniqueViolation}: false} {
		if transient(err) != want {
			t.Errorf("%v: want %v", err, want)
		}
	}
}
