package guard

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// absent is the id of no file.
const absent = "none"

// ledger remembers what history alone cannot tell: which versions of a file the
// user had or approved, and which were committed without consent. It is a file
// of JSON lines that all sessions append to.
type ledger struct {
	dir     string
	records map[record]bool
	offset  int
	stale   bool
	unsaved []byte
}

// record is about one version of a file. With a GitDir, the version was
// committed there without consent, and Path is relative to the working tree.
// Without, the user had it at the absolute Path.
type record struct {
	GitDir string `json:",omitempty"`
	Path   string
	ID     string
}

func (l *ledger) file() string { return filepath.Join(l.dir, "ledger.jsonl") }

// reload makes the next use see what other sessions have added.
func (l *ledger) reload() { l.stale = true }

func (l *ledger) all() map[record]bool {
	if l.records == nil {
		l.records = map[record]bool{}
		l.stale = true
	}
	if !l.stale || l.dir == "" {
		return l.records
	}
	l.stale = false
	data, _ := os.ReadFile(l.file()) // There is none at first.
	end := bytes.LastIndexByte(data, '\n') + 1
	for line := range bytes.Lines(data[min(l.offset, end):end]) {
		var r record
		if json.Unmarshal(line, &r) == nil {
			l.records[r] = true
		}
	}
	l.offset = end
	return l.records
}

func (l *ledger) add(r record) {
	if l.all()[r] {
		return
	}
	l.records[r] = true
	line, _ := json.Marshal(r)
	l.unsaved = fmt.Appendf(l.unsaved, "%s\n", line)
}

func (l *ledger) accept(path string, s state) {
	for _, id := range blobIDs(s) {
		l.add(record{Path: path, ID: id})
	}
}

func (l *ledger) accepts(path, id string) bool { return l.all()[record{Path: path, ID: id}] }

func (l *ledger) flush() error {
	if l.dir == "" || len(l.unsaved) == 0 {
		return nil
	}
	if err := os.MkdirAll(l.dir, 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(l.file(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	// The first newline ends a line that a crash cut short.
	_, err = f.Write(append([]byte("\n"), l.unsaved...))
	l.unsaved = nil
	return errors.Join(err, f.Close())
}

// blobIDs returns the ids that git may store a state under: as it is, with its
// line ends converted, or as a pointer of Git LFS, in either hash.
func blobIDs(s state) (ids []string) {
	if !s.Exists {
		return []string{absent}
	}
	forms := [][]byte{s.Data}
	if bytes.Contains(s.Data, []byte("\r\n")) {
		forms = append(forms, bytes.ReplaceAll(s.Data, []byte("\r\n"), []byte("\n")))
	}
	const lfsPointer = "version https://git-lfs.github.com/spec/v1\noid sha256:%x\nsize %d\n"
	forms = append(forms, fmt.Appendf(nil, lfsPointer, sha256.Sum256(s.Data), len(s.Data)))
	for _, form := range forms {
		object := append(fmt.Appendf(nil, "blob %d\x00", len(form)), form...)
		ids = append(ids, fmt.Sprintf("%x", sha1.Sum(object)), fmt.Sprintf("%x", sha256.Sum256(object)))
	}
	return ids
}
