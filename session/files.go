package session

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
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

// Files is a Store, with all the optional methods, that keeps each session in a
// folder of its own, as JSON Lines that only the user can read.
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
	last, err := lastRecord(file)
	if err == nil {
		err = file.Truncate(last.end)
	}
	var summary Summary
	if err == nil {
		summary, err = f.freshSummary(id)
	}
	if err != nil && !errors.Is(err, ErrNotFound) {
		file.Close()
		return nil, err
	}
	summary.ID = id
	return &writer{dir: f.path(id), file: file, size: last.end, afterBare: last.bare, summary: summary, fresh: last.end == 0}, nil
}

func (f *Files) lockLog(id string) (*os.File, error) {
	// A listing tries the lock for an instant, and a folder may vanish under us.
	for range 20 {
		err := os.MkdirAll(f.path(id), 0o700)
		var file *os.File
		if err == nil {
			file, err = os.OpenFile(f.Path(id), os.O_RDWR|os.O_CREATE, 0o600)
		}
		if errors.Is(err, fs.ErrNotExist) && exists(f.dir) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("cannot store the session: %w; set HAME_HOME to a folder that can be written", err)
		}
		if tryLock(file, true) && stillAt(file, f.Path(id)) {
			return file, nil
		}
		file.Close()
		time.Sleep(5 * time.Millisecond)
	}
	return nil, fmt.Errorf("%w: %q; join it with `hame attach`, or go on in a new one with `hame sessions fork`", ErrBusy, id)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// stillAt reports whether path still names the open file.
func stillAt(file *os.File, path string) bool {
	held, err1 := file.Stat()
	named, err2 := os.Stat(path)
	return err1 == nil && err2 == nil && os.SameFile(held, named)
}

// Append implements Store. The caller holds the session's lock, as a Log does.
func (f *Files) Append(_ context.Context, id string, head int64, events []Event) error {
	w := f.writer(id)
	if w == nil {
		return fmt.Errorf("session %q is not locked: a store that wraps session.Files needs the method "+
			"`Unwrap() session.Store` or, if it changes ids, a Lock of its own; a direct Append needs session.Lock first", id)
	}
	defer f.waiters.wake(id)
	return w.append(head, events)
}

// Sync implements Syncer.
func (f *Files) Sync(_ context.Context, id string) error {
	if w := f.writer(id); w != nil {
		return w.sync()
	}
	return nil // unlocking has synced it
}

// Wait implements Waiter. It polls for the events of other processes.
func (f *Files) Wait(ctx context.Context, id string, after int64) error {
	poll := time.NewTicker(pollEvery)
	defer poll.Stop()
	return f.waiters.until(ctx, id, poll.C, func() (bool, error) {
		head, err := f.head(id)
		return head > after, err
	})
}

// SaveFold implements FoldCache.
func (f *Files) SaveFold(_ context.Context, id string, fold []byte) error {
	if err := CheckID(id); err != nil {
		return err
	}
	return atomicfile.WriteCache(f.path(id, foldFile), fold)
}

// LoadFold implements FoldCache.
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
