package session

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/hame/hame/internal/files/atomicfile"
	"github.com/hame/hame/internal/files/logline"
)

const (
	// minBlob is the size of data from which an event's line holds only its hash.
	minBlob = 64 << 10
	// syncAfter is how long an event may wait for a sync that nobody asked for.
	syncAfter = 250 * time.Millisecond
)

// writer is a log that this process has locked.
type writer struct {
	mu      sync.Mutex
	dir     string
	file    *os.File
	size    int64
	summary Summary
	fresh   bool // the folder's name is not synced yet
	dirty   bool // some events are not synced yet
	timer   *time.Timer
	// afterBare says that the file's last line has no checksum.
	afterBare bool
}

func (w *writer) append(head int64, events []Event) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := checkAppend(w.summary.ID, w.summary.Seq, head, events); err != nil {
		return err
	}
	lines, err := w.encode(events)
	if err == nil {
		_, err = w.file.WriteAt(lines, w.size)
	}
	if err != nil {
		return errors.Join(saveError(err), w.file.Truncate(w.size))
	}
	w.size += int64(len(lines))
	w.afterBare = w.afterBare && len(lines) == 0
	before := w.summary.Status
	for _, e := range events {
		w.summary.Apply(e)
	}
	// A new log gets its summary at its first sync. Until then a listing reads the log.
	if w.summary.Status != before && !w.fresh {
		w.saveSummary()
	}
	if !w.dirty {
		w.dirty = true
		w.timer = time.AfterFunc(syncAfter, func() { _ = w.sync() })
	}
	return nil
}

func saveError(err error) error {
	return fmt.Errorf("cannot save the session: %w; what was saved before is whole, so fix this and resume it", err)
}

func (w *writer) encode(events []Event) ([]byte, error) {
	var lines []byte
	for _, e := range events {
		r, err := e.record()
		if err != nil {
			return nil, err
		}
		if len(r.Data) >= minBlob {
			r.Blob, err = w.saveBlob(r.Data)
			if err != nil {
				return nil, err
			}
			r.Data = nil
		}
		r.FirstSum = w.afterBare && len(lines) == 0
		lines, err = appendLine(lines, r)
		if err != nil {
			return nil, err
		}
	}
	return lines, nil
}

func appendLine(lines []byte, r record) ([]byte, error) {
	line, err := marshal(r)
	if err != nil {
		return nil, err
	}
	return append(append(lines, logline.Seal(line)...), '\n'), nil
}

func (w *writer) saveBlob(data []byte) (string, error) {
	name := blobName(data)
	dir := filepath.Join(w.dir, blobDir)
	if exists(filepath.Join(dir, name)) {
		return name, nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	if err := atomicfile.Write(filepath.Join(dir, name), data, 0o600); err != nil {
		return "", err
	}
	return name, errors.Join(atomicfile.SyncDir(dir), atomicfile.SyncDir(w.dir))
}

func blobName(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// saveSummary may fail unseen: a listing falls back on the log.
func (w *writer) saveSummary() {
	path := filepath.Join(w.dir, summaryFile)
	data, err := json.Marshal(w.summary)
	if err == nil {
		err = atomicfile.WriteCache(path, data)
	}
	if err != nil {
		os.Remove(path)
	}
}

func (w *writer) sync() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.dirty {
		return nil
	}
	w.timer.Stop()
	err := w.file.Sync()
	if err == nil && w.fresh {
		w.saveSummary()
		err = errors.Join(atomicfile.SyncDir(w.dir), atomicfile.SyncDir(filepath.Dir(w.dir)))
	}
	if err != nil {
		return saveError(err)
	}
	w.dirty = false
	w.fresh = false
	return nil
}

// close releases the lock, and leaves nothing of a session that has no event.
func (w *writer) close() {
	_ = w.sync() // a caller that needs the error has called Sync
	w.mu.Lock()
	defer w.mu.Unlock()
	defer w.file.Close()
	if w.summary.Seq > 0 {
		w.saveSummary()
		return
	}
	if !movesOpenFiles {
		w.file.Close()
	}
	os.RemoveAll(w.dir)
}
