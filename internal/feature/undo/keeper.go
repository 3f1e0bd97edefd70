// Package undo is undo. Its middleware logs a snapshot of the workspace
// on either side of the agent's changes; its functions read those records to
// show the changes or take them back.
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

// Keeper takes the snapshots of one workspace, for any number of sessions.
type Keeper struct {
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

// New returns a keeper whose snapshots go under hame's data folder. The
// workspace's path must be resolved. Nothing is touched until it is needed.
func New(data, workspace string) *Keeper {
	k := &Keeper{data: data, workspace: workspace, latestBySession: map[string]*pendingSnapshot{}}
	k.ctx, k.cancel = context.WithCancel(context.Background())
	return k
}

// Close abandons any snapshot that nobody waits for, and releases the store.
func (k *Keeper) Close() error {
	k.mu.Lock()
	k.cancel()
	k.mu.Unlock()
	k.working.Wait()
	k.scanning.Lock()
	defer k.scanning.Unlock()
	return k.release()
}

func (k *Keeper) release() error {
	store := k.store
	k.store = nil
	k.scanner = nil
	if store == nil {
		return nil
	}
	return store.Close()
}

// background runs work that Close waits for, and reports false after Close.
func (k *Keeper) background(work func()) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	open := k.ctx.Err() == nil
	if open {
		k.working.Go(work)
	}
	return open
}

// take returns the workspace's snapshot, and the store that holds it.
func (k *Keeper) take(ctx context.Context) (snapshot.ID, *snapshot.Store, error) {
	k.scanning.Lock()
	defer k.scanning.Unlock()
	ctx, cancel := context.WithTimeoutCause(ctx, scanTimeout, fmt.Errorf("%w: a snapshot takes over %v", snapshot.ErrHuge, scanTimeout))
	defer cancel()
	if err := k.open(ctx); err != nil {
		return snapshot.ID{}, nil, err
	}
	tree, err := k.scanner.Take(ctx)
	if err != nil {
		k.release()
		if errors.Is(err, snapshot.ErrHuge) {
			k.refused = err
		}
		return tree, nil, err
	}
	return tree, k.store, nil
}

func (k *Keeper) open(ctx context.Context) (err error) {
	if k.store != nil || k.refused != nil {
		return k.refused
	}
	if home, _ := nofollow.Resolve("", os.Getenv("HOME")); k.workspace == "/" || k.workspace == home && personal(home) {
		k.refused = fmt.Errorf("%w: it is the home or root folder; start hame in a project", snapshot.ErrHuge)
		return k.refused
	}
	data, err := filepath.Abs(k.data)
	if err == nil {
		data, err = nofollow.Resolve("", data)
	}
	if err != nil {
		return err
	}
	base := filepath.Join(data, "snapshots")
	// A failure to prune costs only space, and is tried again by the next process.
	snapshot.Prune(ctx, base, k.workspace, time.Now())
	k.store, err = snapshot.Open(ctx, base, k.workspace)
	if err != nil {
		return err
	}
	k.scanner = snapshot.NewScanner(k.store, k.workspace, data, base, filepath.Join(data, "sessions"))
	k.background(func() { snapshot.Prune(k.ctx, base, "", time.Now()) })
	return nil
}

// personal tells the home of a person, whose keys and mail are not to be copied,
// from that of a container, which may be the project.
func personal(home string) bool {
	for _, name := range []string{".ssh", ".gnupg", ".aws", "Library", "Documents", "Downloads"} {
		if _, err := os.Lstat(filepath.Join(home, name)); err == nil {
			return true
		}
	}
	return false
}

// saveCache may fail: the cache only spares the next process some reading.
func (k *Keeper) saveCache() {
	k.scanning.Lock()
	defer k.scanning.Unlock()
	if k.scanner != nil {
		k.scanner.SaveCache()
	}
}
