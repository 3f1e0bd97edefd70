// Package pgstore keeps sessions, and the snapshots of their workspaces, in
// PostgreSQL. Every write is one statement, so a frozen client holds no lock.
package pgstore

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// retryTimeout is how long a statement is tried while the database is away.
const retryTimeout = time.Minute

// ErrUnavailable says that the database stayed out of reach. A write that ends
// with it may have happened.
var ErrUnavailable = errors.New("PostgreSQL is out of reach")

// Store is a session.Store and a snapshot.Objects.
type Store struct {
	pool *pgxpool.Pool

	life      context.Context
	end       context.CancelFunc
	listeners sync.WaitGroup

	heads, deltas channel
}

// Open connects to a URL or a list of key=value settings, and brings the tables
// up to date.
func Open(ctx context.Context, url string) (*Store, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = 16
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = 10 * time.Second
	}
	s := &Store{heads: channel{name: "hame_heads"}, deltas: channel{name: "hame_deltas"}}
	s.pool, err = pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	s.life, s.end = context.WithCancel(context.Background())
	if err := pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error { return migrate(ctx, tx) }); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close ends all connections.
func (s *Store) Close() {
	s.end()
	s.listeners.Wait()
	s.pool.Close()
}

//go:embed migrations
var migrations embed.FS

func migrate(ctx context.Context, tx pgx.Tx) error {
	const prepare = `SET LOCAL idle_in_transaction_session_timeout = '30s';
		SELECT pg_advisory_xact_lock(hashtext('hame_migrations'));
		CREATE TABLE IF NOT EXISTS hame_migrations (version int PRIMARY KEY)`
	files, err := migrations.ReadDir("migrations")
	if err != nil {
		return err
	}
	if _, err := tx.Exec(ctx, prepare); err != nil {
		return err
	}
	var have int
	if err := tx.QueryRow(ctx, `SELECT coalesce(max(version), 0) FROM hame_migrations`).Scan(&have); err != nil {
		return err
	}
	if have > len(files) {
		return fmt.Errorf("the database has version %d of the tables, and this hame-fleet knows up to %d: upgrade hame-fleet", have, len(files))
	}
	for ; have < len(files); have++ {
		sql, err := migrations.ReadFile("migrations/" + files[have].Name())
		if err == nil {
			_, err = tx.Exec(ctx, fmt.Sprintf("%s; INSERT INTO hame_migrations VALUES (%d)", sql, have+1))
		}
		if err != nil {
			return fmt.Errorf("migration %d: %w", have+1, err)
		}
	}
	return nil
}

// try repeats do through a restart or a failover of the database.
func (s *Store) try(ctx context.Context, do func(context.Context) error) error {
	bounded, cancel := context.WithTimeout(ctx, retryTimeout)
	defer cancel()
	for wait := 20 * time.Millisecond; ; wait = min(2*wait, time.Second) {
		err := do(bounded)
		switch {
		case err != nil && ctx.Err() != nil:
			return ctx.Err()
		case err == nil || bounded.Err() == nil && !transient(err):
			return err
		case bounded.Err() != nil || s.life.Err() != nil:
			return fmt.Errorf("%w: %v", ErrUnavailable, err)
		}
		select {
		case <-time.After(wait):
		case <-bounded.Done():
		}
	}
}

// transient reports whether an error is the connection's or the server's, and not
// the statement's.
func transient(err error) bool {
	if refused, ok := errors.AsType[*pgconn.PgError](err); ok {
		const readOnly = "25006" // a primary that has become a standby
		return refused.Code == readOnly || strings.Contains("08 40 53 57", refused.Code[:2])
	}
	_, network := errors.AsType[net.Error](err)
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	return network || connecting || pgconn.SafeToRetry(err) ||
		errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed)
}

// exec runs a statement that is safe to repeat, and counts its rows.
func (s *Store) exec(ctx context.Context, sql string, args ...any) (rows int64, err error) {
	err = s.try(ctx, func(ctx context.Context) error {
		tag, err := s.pool.Exec(ctx, sql, args...)
		rows = tag.RowsAffected()
		return err
	})
	return rows, err
}

// column returns the one column of a query's rows.
func column[T any](ctx context.Context, s *Store, sql string, args ...any) (all []T, err error) {
	err = s.try(ctx, func(ctx context.Context) (err error) {
		rows, _ := s.pool.Query(ctx, sql, args...) // the rows hold the error
		all, err = pgx.CollectRows(rows, pgx.RowTo[T])
		return err
	})
	return all, err
}
