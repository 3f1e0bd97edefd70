package undo

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/hame/hame/internal/feature/undo/snapshot"
	"github.com/hame/hame/internal/files/journal"
	"github.com/hame/hame/internal/files/nofollow"
)

const (
	scanTimeout = time.Minute
	// DefaultMaxBytes bounds the journals together, and each folder's snapshots.
	DefaultMaxBytes = 4 << 30
)

// Manager holds undo's stores, for any number of sessions.
type Manager struct {
	data, workspace string
	maxBytes        int64

	ctx     context.Context
	cancel  context.CancelFunc
	working sync.WaitGroup

	mu       sync.Mutex
	journals *journal.Store

	scanning sync.Mutex
	scopes   map[snapshot.Scope]*scope
}

// scope is an open store of snapshots.
type scope struct {
	store   *snapshot.Store
	scanner *snapshot.Scanner
	// refused is a failure that another try would only repeat.
	refused error
}

// New returns a Manager whose stores are under hame's data folder. workspace is
// resolved, and is also where to look for a project that has moved. Nothing is
// touched until it is needed.
func New(data, workspace string) *Manager {
	m := &Manager{data: data, workspace: workspace, maxBytes: DefaultMaxBytes, scopes: map[snapshot.Scope]*scope{}}
	m.ctx, m.cancel = context.WithCancel(context.Background())
	return m
}

// Close abandons any snapshot that nobody waits for, and releases the stores.
func (m *Manager) Close() (err error) {
	m.mu.Lock()
	m.cancel()
	m.mu.Unlock()
	m.working.Wait()
	m.scanning.Lock()
	defer m.scanning.Unlock()
	for _, s := range m.scopes {
		err = errors.Join(err, s.release())
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.journals != nil {
		err = errors.Join(err, m.journals.Close())
		m.journals = nil
	}
	return err
}

func (s *scope) release() error {
	store := s.store
	s.store = nil
	s.scanner = nil
	if store == nil {
		return nil
	}
	return store.Close()
}

// background runs work that Close waits for. After Close it does nothing.
func (m *Manager) background(work func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.ctx.Err() == nil {
		m.working.Go(work)
	}
}

func (m *Manager) base() string { return filepath.Join(m.data, "snapshots") }

func (m *Manager) journalStore() (store *journal.Store, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.journals == nil {
		m.journals, err = journal.Open(m.base() + "/v2")
	}
	return m.journals, err
}

// pruneDaily may fail: that costs only space, and the next process tries again.
func (m *Manager) pruneDaily(store *journal.Store) {
	if now := time.Now(); store.PruneDue(now) {
		store.Prune(m.maxBytes/4*3, "", now)
		snapshot.Prune(m.ctx, m.base(), m.maxBytes/2, now)
	}
}

// snapshots returns the store of a scope.
func (m *Manager) snapshots(ctx context.Context, of snapshot.Scope) (*snapshot.Store, error) {
	m.scanning.Lock()
	defer m.scanning.Unlock()
	ctx, cancel := context.WithTimeout(ctx, scanTimeout)
	defer cancel()
	s, err := m.open(ctx, of)
	return s.store, err
}

func (m *Manager) open(ctx context.Context, of snapshot.Scope) (s *scope, err error) {
	if m.scopes[of] == nil {
		m.scopes[of] = &scope{}
	}
	s = m.scopes[of]
	if s.store == nil {
		s.store, err = snapshot.Open(ctx, m.base(), of)
	}
	return s, err
}

// take returns a snapshot of the folder dir, which is the scope's root or where that
// has moved to, and the store that holds it.
func (m *Manager) take(ctx context.Context, of snapshot.Scope, dir string) (snapshot.ID, *snapshot.Store, error) {
	m.scanning.Lock()
	defer m.scanning.Unlock()
	if s := m.scopes[of]; s != nil && s.refused != nil {
		return snapshot.ID{}, nil, s.refused
	}
	if HomeOrRoot(dir) {
		return snapshot.ID{}, nil, errors.New("it is the home or root folder; start hame in a project")
	}
	ctx, cancel := context.WithTimeoutCause(ctx, scanTimeout, fmt.Errorf("%w: a snapshot takes over %v", snapshot.ErrHuge, scanTimeout))
	defer cancel()
	s, err := m.open(ctx, of)
	if err != nil {
		return snapshot.ID{}, nil, err
	}
	if s.scanner == nil {
		data, _ := filepath.Abs(m.data)
		data, _ = nofollow.Resolve("", data)
		s.scanner = snapshot.NewScanner(s.store, dir, data, data+"/snapshots", data+"/sessions")
		s.scanner.MaxBytes = min(s.scanner.MaxBytes, m.maxBytes/2)
	}
	tree, err := s.scanner.Take(ctx)
	if err != nil {
		s.release()
		if errors.Is(err, snapshot.ErrHuge) {
			s.refused = err
		}
		return tree, nil, err
	}
	s.scanner.SaveCache() // It only spares the next process some reading.
	return tree, s.store, nil
}

// takeKnown is take for a folder that has grown past the limits. It looks only at the
// paths that an earlier snapshot has.
func (m *Manager) takeKnown(ctx context.Context, of snapshot.Scope, earlier snapshot.ID) (snapshot.ID, error) {
	store, err := m.snapshots(ctx, of)
	if err != nil {
		return snapshot.ID{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, scanTimeout)
	defer cancel()
	scanner := snapshot.NewScanner(store, of.Root)
	if err := scanner.KeepTo(ctx, earlier); err != nil {
		return snapshot.ID{}, err
	}
	return scanner.Take(ctx)
}

// keepInBounds drops a scope's oldest snapshots once its store is full.
func (m *Manager) keepInBounds(ctx context.Context, of snapshot.Scope) error {
	m.scanning.Lock()
	defer m.scanning.Unlock()
	if s := m.scopes[of]; s == nil || s.store == nil || s.store.Size() <= m.maxBytes {
		return nil
	}
	err := errors.Join(m.scopes[of].release(), snapshot.Shrink(ctx, m.base(), of, m.maxBytes/2))
	s, openErr := m.open(ctx, of)
	if openErr == nil && s.store.Size() > m.maxBytes {
		return errors.Join(errors.New("undo's store is full, and could not be pruned"), err)
	}
	return openErr
}
