package session

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"syscall"

	"github.com/hame/hame/internal/files/atomicfile"
)

// saveSummary may fail unseen: a listing falls back on the log.
func (w *writer) saveSummary() {
	if data, err := json.Marshal(w.summary); err == nil {
		path := filepath.Join(w.dir, summaryFile)
		if atomicfile.WriteCache(path, data) != nil {
			os.Remove(path)
		}
	}
}

// List implements Store. It reads one small file for each session.
func (f *Files) List(context.Context) ([]Summary, error) {
	dir, err := os.Open(f.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return []Summary{}, nil
	} else if err != nil {
		return nil, err
	}
	defer dir.Close()
	ids, err := dir.Readdirnames(0)
	if err != nil {
		return nil, err
	}
	all := make([]Summary, len(ids))
	workers := runtime.GOMAXPROCS(0)
	var listing sync.WaitGroup
	for first := range workers {
		listing.Go(func() {
			for i := first; i < len(ids); i += workers {
				all[i] = f.listed(ids[i])
			}
		})
	}
	listing.Wait()
	all = slices.DeleteFunc(all, func(s Summary) bool { return s.Seq == 0 })
	sortSummaries(all)
	return all, nil
}

// listed returns as much as can be read of a session, which may be nothing.
func (f *Files) listed(id string) Summary {
	if CheckID(id) != nil {
		return Summary{}
	}
	s := f.savedSummary(id)
	if s.Seq > 0 && s.Status != Running {
		return s
	}
	if s, _ = f.freshSummary(id); s.Status == Running && !f.locked(id) {
		s.Status = Interrupted
	}
	return s
}

// savedSummary uses bare system calls, which cost a third of os.ReadFile.
func (f *Files) savedSummary(id string) Summary {
	var s Summary
	if fd, err := syscall.Open(f.dir+"/"+id+"/"+summaryFile, syscall.O_RDONLY|syscall.O_CLOEXEC, 0); err == nil {
		data := make([]byte, 2048) // a longer one does not parse, and is rebuilt
		n, _ := syscall.Read(fd, data)
		syscall.Close(fd)
		if json.Unmarshal(data[:max(n, 0)], &s) != nil {
			s = Summary{}
		}
	}
	s.ID = id
	return s
}

// freshSummary brings the saved summary up to the end of the log.
func (f *Files) freshSummary(id string) (Summary, error) {
	head, err := f.head(id)
	if err != nil {
		return Summary{}, err
	}
	s := f.savedSummary(id)
	if s.Seq > head {
		s = Summary{ID: id}
	}
	if s.Seq == head {
		return s, nil
	}
	for e, err := range f.Read(context.Background(), id, s.Seq) {
		if err != nil {
			return s, err
		}
		s.Apply(e)
	}
	return s, nil
}

func (f *Files) locked(id string) bool {
	file, err := os.Open(f.Path(id))
	if err != nil {
		return false
	}
	defer file.Close()
	return syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) != nil
}
