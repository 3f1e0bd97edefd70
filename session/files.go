package session

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/hame/hame/internal/files/atomicfile"
)

// The files in a session's folder. Only the log, the blobs and a fork's bases
// hold anything that cannot be rebuilt.
const (
	logFile     = "log.jsonl"
	blobDir     = "blobs"
	summaryFile = "summary.json"
	foldFile    = "fold.bin"
)

const (
	// blobFrom is the size of data from which an event's line holds only its hash.
	blobFrom = 64 << 10
	// syncAfter is how long an event may wait for a sync that nobody asked for.
	syncAfter = 250 * time.Millisecond
)

// Files is a Store and Locker that keeps each session in a folder of its own,
// as JSON Lines that only the user can read.
type Files struct {
	dir     string
	waiters waiters

	mu      sync.Mutex
	writers map[string]*writer
}

// NewFiles returns the store in dir, which is created when first needed.
func NewFiles(dir string) *Files { return &Files{dir: dir, writers: map[string]*writer{}} }

// Path returns the file that holds the session's own events.
func (f *Files) Path(id string) string { return f.path(id, logFile) }

func (f *Files) path(id string, names ...string) string {
	return filepath.Join(append([]string{f.dir, id}, names...)...)
}

// writer is a log that this process has locked.
type writer struct {
	mu      sync.Mutex
	dir     string
	file    *os.File
	size    int64
	summary Summary
	fresh   bool // the folder's name is not synced yet
	dirty   bool
	timer   *time.Timer
}

// Lock implements Locker. The kernel drops the lock of a process that dies.
func (f *Files) Lock(_ context.Context, id string) (func(), error) {
	w, err := f.open(id)
	if err != nil {
		return nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.writers[id] = w
	return sync.OnceFunc(func() {
		f.mu.Lock()
		delete(f.writers, id)
		f.mu.Unlock()
		w.close()
	}), nil
}

func (f *Files) writer(id string) *writer {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.writers[id]
}

// open locks a log, making it if need be, and cuts off a torn last record.
func (f *Files) open(id string) (*writer, error) {
	if err := CheckID(id); err != nil {
		return nil, err
	}
	file, err := f.lockLog(id)
	if err != nil {
		return nil, err
	}
	w := &writer{dir: f.path(id), file: file}
	if w.size, _, err = lastRecord(file); err == nil {
		err = file.Truncate(w.size)
	}
	if err == nil {
		w.summary, err = f.freshSummary(id)
	}
	if err != nil && !errors.Is(err, ErrNotFound) {
		file.Close()
		return nil, err
	}
	w.summary.ID, w.fresh = id, w.size == 0
	return w, nil
}

func (f *Files) lockLog(id string) (*os.File, error) {
	// A listing tries the lock for an instant, and a folder may vanish under us.
	for range 20 {
		err := os.MkdirAll(f.path(id), 0o700)
		var file *os.File
		if err == nil {
			file, err = os.OpenFile(f.Path(id), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
		}
		if errors.Is(err, fs.ErrNotExist) && exists(f.dir) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("cannot store the session: %w; set HAME_HOME to a folder that can be written", err)
		}
		if syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil && stillAt(file, f.Path(id)) {
			return file, nil
		}
		file.Close()
		time.Sleep(5 * time.Millisecond)
	}
	return nil, fmt.Errorf("%w: %q; wait for it, or go on in a copy with `hame sessions fork`", ErrBusy, id)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func stillAt(file *os.File, path string) bool {
	held, err1 := file.Stat()
	named, err2 := os.Stat(path)
	return err1 == nil && err2 == nil && os.SameFile(held, named)
}

func (w *writer) close() {
	_ = w.sync() // whoever needs to know has called Sync
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.summary.Seq == 0 {
		os.RemoveAll(w.dir)
	} else {
		w.saveSummary()
	}
	w.file.Close()
}

// Append implements Store.
func (f *Files) Append(_ context.Context, id string, head int64, events []Event) error {
	w := f.writer(id)
	if w == nil {
		var err error
		if w, err = f.open(id); err != nil {
			return err
		}
		defer w.close()
	}
	defer f.waiters.wake(id)
	return w.append(head, events)
}

func (w *writer) append(head int64, events []Event) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := checkAppend(w.summary.ID, w.summary.Seq, head, events); err != nil {
		return err
	}
	lines, err := w.encode(events)
	if err == nil {
		_, err = w.file.Write(lines)
	}
	if err != nil {
		return errors.Join(saveError(err), w.file.Truncate(w.size))
	}
	w.size += int64(len(lines))
	before := w.summary.Status
	for _, e := range events {
		w.summary.Apply(e)
	}
	// A listing reads the log of a session that has no summary, so a new one
	// need not delay its first request to write it.
	if w.summary.Status != before && (!w.fresh || w.summary.Status != Running) && w.summary.Status != Idle {
		w.saveSummary()
	}
	if !w.dirty {
		w.dirty, w.timer = true, time.AfterFunc(syncAfter, func() { _ = w.sync() })
	}
	return nil
}

func saveError(err error) error {
	return fmt.Errorf("cannot save the session: %w; what was saved before is whole, so mend this and resume it", err)
}

func (w *writer) encode(events []Event) ([]byte, error) {
	var lines []byte
	for _, e := range events {
		r, err := e.record()
		if err == nil && len(r.Data) >= blobFrom {
			r.Blob, err = w.saveBlob(r.Data)
		}
		if err != nil {
			return nil, err
		}
		lines = append(r.appendTo(lines), '\n')
	}
	return lines, nil
}

func (w *writer) saveBlob(data []byte) (string, error) {
	name, dir := blobName(data), filepath.Join(w.dir, blobDir)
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

// Sync implements Store.
func (f *Files) Sync(_ context.Context, id string) error {
	if w := f.writer(id); w != nil {
		return w.sync()
	}
	return nil // an Append without the lock syncs before it returns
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
	w.dirty, w.fresh = false, false
	return nil
}

// Wait implements Store. It polls for the events of other processes.
func (f *Files) Wait(ctx context.Context, id string, after int64) error {
	poll := time.NewTicker(300 * time.Millisecond)
	defer poll.Stop()
	return f.waiters.until(ctx, id, poll.C, func() (bool, error) {
		head, err := f.head(id)
		return head > after, err
	})
}

// SaveFold implements Store.
func (f *Files) SaveFold(_ context.Context, id string, fold []byte) error {
	if err := CheckID(id); err != nil {
		return err
	}
	return atomicfile.WriteCache(f.path(id, foldFile), fold)
}

// LoadFold implements Store.
func (f *Files) LoadFold(_ context.Context, id string) ([]byte, error) {
	if err := CheckID(id); err != nil {
		return nil, err
	}
	fold, err := readWhole(f.path(id, foldFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return fold, err
}
