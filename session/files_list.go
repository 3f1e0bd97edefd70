package session

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
)

// List implements Lister. It reads one small file for each session.
func (f *Files) List(context.Context) ([]Summary, error) {
	folders, err := os.ReadDir(f.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	all := make([]Summary, 0, len(folders))
	for _, folder := range folders {
		if s := f.listed(folder.Name()); s.Seq > 0 {
			all = append(all, s)
		}
	}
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
	s, _ = f.freshSummary(id) // a damaged log is listed as far as it goes
	if s.Status == Running && !f.IsOpen(id) {
		s.Status = Interrupted
	}
	return s
}

// savedSummary returns an empty summary if none can be read.
func (f *Files) savedSummary(id string) Summary {
	var s Summary
	data, err := readWhole(f.path(id, summaryFile))
	if err != nil || json.Unmarshal(data, &s) != nil {
		s = Summary{}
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

// IsOpen reports whether some process has a session open for writing.
func (f *Files) IsOpen(id string) bool {
	file, err := os.Open(f.Path(id))
	if err != nil {
		return false
	}
	defer file.Close()
	return !tryLock(file, false)
}
