// Package undo shows and reverts an agent's changes to files. Its middleware logs a
// snapshot of the workspace before and after the changes, and its functions compare
// those snapshots.
package undo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/hame/hame/internal/feature/undo/snapshot"
	"github.com/hame/hame/internal/files/nofollow"
)

const scanTimeout = time.Minute

// Manager takes the snapshots of one workspace, for any number of sessions.
type Manager struct {
	data, workspace string

	ctx     context.Context
	cancel  context.CancelFunc
	working sync.WaitGroup

	scanning sync.Mutex
	store    *snapshot.Store
	scanner  *snapshot.Scanner
	refused  error

	changing sync.Mutex

	mu              sync.Mutex
	latestBySession map[string]*pendingSnapshot // The latest of each running session.
}

// New returns a Manager whose snapshots go under hame's data folder. The
// workspace's path must be resolved. Nothing is touched until it is needed.
func New(data, workspace string) *Manager {
	m := &Manager{data: data, workspace: workspace, latestBySession: map[string]*pendingSnapshot{}}
	m.ctx, m.cancel = context.WithCancel(context.Background())
	return m
}

// Close abandons any snapshot that nobody waits for, and releases the store.
func (m *Manager) Close() error {
	m.mu.Lock()
	m.cancel()
	m.mu.Unlock()
	m.working.Wait()
	m.scanning.Lock()
	defer m.scanning.Unlock()
	return m.release()
}

func (m *Manager) release() error {
	store := m.store
	m.store = nil
	m.scanner = nil
	if store == nil {
		return nil
	}
	return store.Close()
}

// background runs work that Close waits for, and reports false after Close.
func (m *Manager) background(work func()) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	open := m.ctx.Err() == nil
	if open {
		m.working.Go(work)
	}
	return open
}

// take returns the workspace's snapshot, and the store that holds it.
func (m *Manager) take(ctx context.Context) (snapshot.ID, *snapshot.Store, error) {
	m.scanning.Lock()
	defer m.scanning.Unlock()
	ctx, cancel := context.WithTimeoutCause(ctx, scanTimeout, fmt.Errorf("%w: a snapshot takes over %v", snapshot.ErrHuge, scanTimeout))
	defer cancel()
	if err := m.open(ctx); err != nil {
		return snapshot.ID{}, nil, err
	}
	tree, err := m.scanner.Take(ctx)
	if err != nil {
		m.release()
		if errors.Is(err, snapshot.ErrHuge) {
			m.refused = err
		}
		return tree, nil, err
	}
	return tree, m.store, nil
}

func (m *Manager) open(ctx context.Context) (err error) {
	if m.store != nil || m.refused != nil {
		return m.refused
	}
	if home, _ := nofollow.Resolve("", os.Getenv("HOME")); m.workspace == "/" || m.workspace == home && isPersonalHome(home) {
		m.refused = fmt.Errorf("%w: it is the home or root folder; start hame in a project", snapshot.ErrHuge)
		return m.refused
	}
	data, err := filepath.Abs(m.data)
	if err == nil {
		data, err = nofollow.Resolve("", data)
	}
	if err != nil {
		return err
	}
	base := filepath.Join(data, "snapshots")
	// A failure to prune costs only space, and is tried again by the next process.
	snapshot.Prune(ctx, base, m.workspace, time.Now())
	m.store, err = snapshot.Open(ctx, base, m.workspace)
	if err != nil {
		return err
	}
	m.scanner = snapshot.NewScanner(m.store, m.workspace, data, base, filepath.Join(data, "sessions"))
	m.background(func() { snapshot.Prune(m.ctx, base, "", time.Now()) })
	return nil
}

// isPersonalHome tells a person's home folder, whose keys and mail must not be copied,
// from a container's, which may be the project.
func isPersonalHome(home string) bool {
	for _, name := range []string{".ssh", ".gnupg", ".aws", "Library", "Documents", "Downloads"} {
		if _, err := os.Lstat(filepath.Join(home, name)); err == nil {
			return true
		}
	}
	return false
}

// saveCache may fail: the cache only spares the next process some reading.
func (m *Manager) saveCache() {
	m.scanning.Lock()
	defer m.scanning.Unlock()
	if m.scanner != nil {
		m.scanner.SaveCache()
	}
}
