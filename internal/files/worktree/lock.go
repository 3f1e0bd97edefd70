package worktree

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

const (
	shared    = unix.LOCK_SH
	exclusive = unix.LOCK_EX
	// lockPatience allows for another process that copies a large project.
	lockPatience = 30 * time.Minute
)

// lock keeps other processes from the copy's records.
func (t *Tree) lock(ctx context.Context) (unlock func(), err error) {
	return t.store.lock(ctx, t.Dir(), exclusive)
}

// lockWithOriginal also orders copies and applies, so that no copy starts from half of one.
func (t *Tree) lockWithOriginal(ctx context.Context, how int) (unlock func(), err error) {
	unlockCopy, err := t.lock(ctx)
	if err != nil {
		return nil, err
	}
	unlockOriginal, err := t.store.lock(ctx, "files of "+t.Original, how)
	if err != nil {
		unlockCopy()
		return nil, err
	}
	return func() {
		unlockOriginal()
		unlockCopy()
	}, nil
}

func (s Store) lock(ctx context.Context, what string, how int) (unlock func(), err error) {
	dir := filepath.Join(string(s), recordsDir, ".locks")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(fmt.Sprintf("%s/%.8x", dir, sha256.Sum256([]byte(what))), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, lockPatience, errors.New("another hame is at work on "+what+"; try again when it is done"))
	defer cancel()
	for {
		err := unix.Flock(int(f.Fd()), how|unix.LOCK_NB)
		if err == nil {
			return func() { f.Close() }, nil
		}
		if err != unix.EWOULDBLOCK {
			return nil, errors.Join(err, f.Close())
		}
		select {
		case <-ctx.Done():
			return nil, errors.Join(context.Cause(ctx), f.Close())
		case <-time.After(10 * time.Millisecond):
		}
	}
}
