package snapshot

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hame/hame/internal/files/journal"
	"github.com/hame/hame/internal/files/nofollow"
)

const (
	pruneEvery = 24 * time.Hour
	maxPacks   = 32
)

// Prune drops the snapshots that are too old, and the oldest of a store that holds
// over size bytes. It passes over stores that are open anywhere, or were looked at in
// the last day. It may be cut short at any point.
func Prune(ctx context.Context, base string, size int64, now time.Time) (failures error) {
	entries, _ := os.ReadDir(base + "/v1")
	for _, entry := range entries {
		dir := filepath.Join(base, "v1", entry.Name())
		// The lock's time is that of the last pruning.
		if info, err := os.Stat(dir + "/lock"); err == nil && now.Sub(info.ModTime()) >= pruneEvery && ctx.Err() == nil {
			failures = errors.Join(failures, pruneStore(ctx, dir, size, now))
		}
	}
	return failures
}

// Shrink prunes one store now, unless it is open anywhere.
func Shrink(ctx context.Context, base string, scope Scope, size int64) error {
	return pruneStore(ctx, storeDir(base, scope), size, time.Now())
}

func pruneStore(ctx context.Context, dir string, size int64, now time.Time) error {
	s, err := openLocked(dir, unix.LOCK_EX)
	if err != nil {
		return nil
	}
	return errors.Join(s.prune(ctx, size, now), s.Close())
}

func (s *Store) prune(ctx context.Context, size int64, now time.Time) error {
	roots, live, liveBytes, err := s.mark(ctx, size, now)
	if err != nil {
		return err
	}
	if len(roots) == 0 {
		// Moved first, so that nobody opens a store that is half removed.
		if err := os.Rename(s.dir, s.dir+".old"); err != nil {
			return err
		}
		return os.RemoveAll(s.dir + ".old")
	}
	s.removeClones(live)
	if s.Size() > liveBytes+liveBytes/4 || len(s.packs) > maxPacks {
		if err := s.repack(ctx, live); err != nil {
			return err
		}
	}
	return errors.Join(s.replace("roots", roots), os.Chtimes(s.lock.Name(), now, now))
}

// mark finds the snapshots to keep, newest first, and their objects.
func (s *Store) mark(ctx context.Context, keepBytes int64, now time.Time) (roots []byte, live map[ID]Kind, size int64, err error) {
	all, err := os.ReadFile(s.dir + "/roots")
	if err != nil && !os.IsNotExist(err) {
		return nil, nil, 0, err
	}
	live = map[ID]Kind{}
	seen := func(e Entry) (bool, error) {
		kind, ok := live[e.ID]
		if !ok {
			size += int64(s.places[e.ID].size)
		}
		if e.Kind == Large && kind != Large {
			file, _ := readLarge(ctx, s, e.ID)
			for _, id := range file.parts {
				if _, ok := live[id]; !ok {
					live[id] = File
					size += int64(s.places[id].size)
				}
			}
		}
		if kind != Folder { // A file may have the very bytes of a folder.
			live[e.ID] = e.Kind
		}
		return kind == Folder || e.Kind != Folder || !s.has(e.ID), nil
	}
	start := len(all) / rootRecord * rootRecord
	for at := start - rootRecord; at >= 0 && size < keepBytes; at -= rootRecord {
		if taken := time.Unix(int64(binary.BigEndian.Uint64(all[at+len(ID{}):])), 0); now.Sub(taken) < journal.KeepFor {
			// A damaged snapshot must not stop pruning for ever.
			visit(ctx, s, top(ID(all[at:])), seen, func(ID) error { return nil })
			start = at
		}
	}
	return all[start : len(all)/rootRecord*rootRecord], live, size, ctx.Err()
}

// repack copies live objects to a new pack, and only then removes the old ones.
func (s *Store) repack(ctx context.Context, live map[ID]Kind) error {
	lock, err := os.Open(s.dir)
	if err != nil {
		return err
	}
	fresh := &Store{dir: s.dir, lock: lock, places: map[ID]place{}}
	defer fresh.Close()
	for id := range live {
		data, err := s.Get(ctx, id)
		if err == nil {
			fresh.put(data)
		} else if !errors.Is(err, ErrGone) {
			return err
		}
		if ctx.Err() != nil {
			break
		}
	}
	err = errors.Join(fresh.flush(), ctx.Err())
	if err == nil && fresh.own != nil {
		err = errors.Join(fresh.own.data.Sync(), fresh.own.index.Sync())
	}
	drop := s.packs
	if err != nil {
		drop = fresh.packs
	}
	for _, p := range drop {
		os.Remove(p.name + ".index")
		os.Remove(p.name + ".pack")
	}
	return err
}

func (s *Store) replace(name string, data []byte) error {
	dir, err := os.OpenRoot(s.dir)
	if err != nil {
		return err
	}
	defer dir.Close()
	return nofollow.Replace(dir, name, bytes.NewReader(data), new(os.FileMode(0o600)))
}
