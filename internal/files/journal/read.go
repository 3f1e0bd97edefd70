package journal

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"slices"
	"strings"
	"time"
)

// Change is what became of a path in one span.
type Change struct {
	Path          string
	Before, After State
	// Unsealed says that After is not known, since the span has not ended in order.
	Unsealed bool
	// Rebuildable is the folder above Path, or Path itself, that a tool can make again.
	Rebuildable string
}

// Journal is the record of one span.
type Journal struct {
	// Rounds hold each path's first change, its second, and so on, sorted by path. A path
	// has several if someone else changed it in between. Some leave it as it was.
	Rounds [][]Change
	// Saved holds each state whose content was kept.
	Saved []State
	// Written is the last sign of its writer, which is now if that still lives.
	Written time.Time
	// Damaged says that entries at the end could not be read.
	Damaged bool
}

// Read returns a journal, whose content can be read while the store is open.
func (s *Store) Read(name string) (*Journal, error) {
	file, err := s.root.Open("journals/" + name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	j := &Journal{Written: info.ModTime()}
	if inUse(file) {
		j.Written = time.Now()
	}
	type place struct{ round, index int }
	places := map[string]place{}
	err = eachEntry(file, func(e entry, end int64) {
		e.Open = s.opener(name, e, end)
		if e.Open != nil {
			j.Saved = append(j.Saved, e.State)
		}
		at, known := places[e.path]
		if e.side == before && (!known || !j.Rounds[at.round][at.index].Unsealed) {
			if known {
				at.round++
			}
			if at.round == len(j.Rounds) {
				j.Rounds = append(j.Rounds, nil)
			}
			at.index = len(j.Rounds[at.round])
			places[e.path] = at
			j.Rounds[at.round] = append(j.Rounds[at.round], Change{Path: e.path, Before: e.State})
		} else if !known { // Its "before" was lost to a full disk.
			return
		}
		j.Rounds[at.round][at.index].take(e)
	})
	j.Damaged = err != nil
	for _, round := range j.Rounds {
		slices.SortFunc(round, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	}
	return j, nil
}

func (c *Change) take(e entry) {
	if e.rebuildable > 0 {
		c.Rebuildable = e.path[:e.rebuildable]
	}
	c.Unsealed = e.side != after
	if e.side == after {
		c.After = e.State
	}
}

// opener holds no content itself, since a journal may be larger than memory.
func (s *Store) opener(journal string, e entry, end int64) func() (io.ReadCloser, error) {
	if e.storage == notKept {
		return nil
	}
	size := len(e.content)
	storage := e.storage
	return func() (io.ReadCloser, error) {
		file, err := s.root.Open("journals/" + journal)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		content := make([]byte, size)
		if _, err := file.ReadAt(content, end-int64(size)); err != nil {
			return nil, err
		}
		if storage == chunked {
			return s.openChunks(content), nil
		}
		return io.NopCloser(bytes.NewReader(content)), nil
	}
}

// eachEntry gives each entry with the offset of its end. An entry that a kill cut
// short is no error, since the change that it announced was never made.
func eachEntry(file *os.File, each func(e entry, end int64)) error {
	reader := bufio.NewReaderSize(file, 256<<10)
	var data []byte
	for end := int64(0); ; {
		header, err := reader.Peek(headerSize)
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		size, err := entrySize(header)
		if err != nil {
			return err
		}
		data = slices.Grow(data[:0], size)[:size]
		if _, err := io.ReadFull(reader, data); err == io.ErrUnexpectedEOF {
			return nil
		} else if err != nil {
			return err
		}
		e, err := parseEntry(data)
		if err != nil {
			return err
		}
		end += int64(size)
		each(e, end)
	}
}
