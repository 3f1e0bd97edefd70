package journal

import (
	"errors"
	"io/fs"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// KeepFor is the age at which journals are pruned.
const KeepFor = 30 * 24 * time.Hour

// PruneDue reports whether a day has passed since the store was last pruned.
func (s *Store) PruneDue(now time.Time) bool {
	info, err := s.root.Stat("pruned")
	if err != nil {
		s.root.WriteFile("pruned", nil, 0o600)
	}
	return err == nil && now.Sub(info.ModTime()) > 24*time.Hour
}

// Prune removes the journals that are too old, and then the oldest until the store
// is within size. It spares those in use, and those named keepFrom or later.
func (s *Store) Prune(size int64, keepFrom string, now time.Time) error {
	lock, err := s.lock(unix.LOCK_EX)
	if err != nil {
		return err
	}
	defer lock.Close()
	journals, err := fs.ReadDir(s.root.FS(), "journals")
	if err != nil {
		return err
	}
	m := marker{store: s, live: map[string]bool{}}
	full := false
	for _, journal := range slices.Backward(journals) {
		path := "journals/" + journal.Name()
		need, err := m.measure(path)
		if err != nil {
			return err
		}
		full = full || m.size+need.size > size
		spared := need.inUse || keepFrom != "" && journal.Name() >= keepFrom
		if spared || !full && now.Sub(need.written) < KeepFor {
			m.keep(need)
		} else if err := s.root.Remove(path); err != nil {
			return err
		}
	}
	err = fs.WalkDir(s.root.FS(), "chunks", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || m.live[path] {
			return nil
		}
		return s.root.Remove(path)
	})
	return errors.Join(err, s.usage.Truncate(m.size/usageUnit), s.root.WriteFile("pruned", nil, 0o600))
}

// marker collects the chunks of the journals that stay.
type marker struct {
	store *Store
	live  map[string]bool
	size  int64
}

// need is what keeping one more journal would take.
type need struct {
	chunks  map[string]bool
	size    int64
	written time.Time
	inUse   bool
}

func onDisk(info fs.FileInfo) int64 { return (info.Size() + usageUnit - 1) / usageUnit * usageUnit }

func (m *marker) measure(path string) (need, error) {
	file, err := m.store.root.Open(path)
	if err != nil {
		return need{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return need{}, err
	}
	n := need{chunks: map[string]bool{}, size: onDisk(info), written: info.ModTime(), inUse: inUse(file)}
	// What follows damage cannot be restored, so its chunks may go.
	_ = eachEntry(file, func(e entry, _ int64) {
		if e.storage != chunked {
			return
		}
		for hash := range slices.Chunk(e.content, hashSize) {
			path := chunkPath(hash)
			if m.live[path] || n.chunks[path] {
				continue
			}
			n.chunks[path] = true
			if info, err := m.store.root.Lstat(path); err == nil {
				n.size += onDisk(info)
			}
		}
	})
	return n, nil
}

func (m *marker) keep(n need) {
	m.size += n.size
	for path := range n.chunks {
		m.live[path] = true
	}
}
