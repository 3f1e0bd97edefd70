package session

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"math"
	"os"
	"path/filepath"
	"slices"
)

// Read implements Store. A torn last record is not an event.
func (f *Files) Read(_ context.Context, id string, after int64) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		if _, err := f.head(id); err != nil {
			yield(Event{}, err)
			return
		}
		next := max(after, 0) + 1
		for _, part := range append(f.bases(id), segment{logFile, math.MaxInt64}) {
			if part.last < next {
				continue
			}
			for e, err := range f.readSegment(id, part, next) {
				if !yield(e, err) || err != nil {
					return
				}
				next++
			}
		}
	}
}

func (f *Files) readSegment(id string, part segment, next int64) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		file, err := os.Open(f.path(id, part.name))
		if err != nil {
			yield(Event{}, err)
			return
		}
		defer file.Close()
		end, _, err := lastRecord(file)
		if err != nil {
			yield(Event{}, err)
			return
		}
		start := offsetOf(file, end, next)
		lines := bufio.NewReader(io.NewSectionReader(file, start, end-start))
		for ; next <= part.last; next++ {
			e, err := f.readEvent(id, lines, next)
			if err == io.EOF && part.name == logFile {
				return
			}
			if err != nil {
				err = fmt.Errorf("%s is damaged at event %d: %w; `hame sessions fork --step N` can save what comes before", file.Name(), next, err)
			}
			if !yield(e, err) || err != nil {
				return
			}
		}
	}
}

// readEvent reads the next line, which should be the event seq.
func (f *Files) readEvent(id string, lines *bufio.Reader, seq int64) (Event, error) {
	line, err := readLine(lines)
	if err != nil {
		return Event{}, err
	}
	if e, ok := quickEvent(line); ok && e.Seq == seq {
		return e, nil
	}
	var r record
	if err := json.Unmarshal(line, &r); err != nil {
		return Event{}, err
	}
	if r.Seq != seq {
		return Event{}, fmt.Errorf("found event %d in its place", r.Seq)
	}
	if r.Blob != "" {
		r.Data, err = f.readBlob(id, r.Blob)
		if err != nil {
			return Event{}, err
		}
	}
	return r.event()
}

// quickEvent reads a line as this release writes it, with its data last. The data is most
// of a log, and is then scanned half as often as if it went through a record.
func quickEvent(line []byte) (Event, bool) {
	head, rest, _ := bytes.Cut(line, []byte(`,"data":`))
	data, whole := bytes.CutSuffix(rest, []byte("}\n"))
	var r record
	if !whole || json.Unmarshal(append(slices.Clip(head), '}'), &r) != nil {
		return Event{}, false
	}
	r.Data = data
	e, err := r.event()
	_, unknown := e.Data.(*Unknown)
	return e, err == nil && !unknown && len(data) > 0 && r.Blob == ""
}

func (f *Files) readBlob(id, name string) ([]byte, error) {
	data, err := readWhole(f.path(id, blobDir, filepath.Base(name)))
	if err != nil {
		return nil, err
	}
	if blobName(data) != name {
		return nil, fmt.Errorf("blob %s does not have that hash", name)
	}
	return data, nil
}

// head returns the Seq of a log's last event.
func (f *Files) head(id string) (int64, error) {
	if CheckID(id) != nil {
		return 0, notFound(id)
	}
	file, err := os.Open(f.Path(id))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, notFound(id)
	}
	if err != nil {
		return 0, err
	}
	defer file.Close()
	_, seq, err := lastRecord(file)
	if seq > 0 || err != nil {
		return seq, err
	}
	if bases := f.bases(id); len(bases) > 0 {
		return bases[len(bases)-1].last, nil
	}
	return 0, notFound(id)
}

// lastRecord returns where the last whole record ends, and its Seq. What
// follows is what a crash left: half a line, or blocks never written.
func lastRecord(file *os.File) (end, seq int64, err error) {
	info, err := file.Stat()
	if err != nil {
		return 0, 0, err
	}
	for size := int64(4 << 10); ; size *= 8 {
		start := max(info.Size()-size, 0)
		tail := make([]byte, info.Size()-start)
		n, err := file.ReadAt(tail, start)
		if err != nil && err != io.EOF {
			return 0, 0, err
		}
		tail = tail[:bytes.LastIndexByte(tail[:n], '\n')+1]
		for len(tail) > 0 {
			from := bytes.LastIndexByte(tail[:len(tail)-1], '\n') + 1
			if from == 0 && start > 0 {
				break // the line may begin earlier
			}
			if seq := seqOf(tail[from:]); seq > 0 {
				return start + int64(len(tail)), seq, nil
			}
			tail = tail[:from]
		}
		if start == 0 {
			return 0, 0, nil
		}
		if size >= maxLine {
			return 0, 0, fmt.Errorf("%s is damaged at its end: %w; cut that off to go on", file.Name(), errLongLine)
		}
	}
}

// seqOf returns a line's Seq, or zero for a damaged line.
func seqOf(line []byte) int64 {
	var r struct{ Seq int64 }
	if json.Unmarshal(line, &r) != nil {
		return 0
	}
	return r.Seq
}

// offsetOf finds the first line before end whose Seq is at least seq, by
// bisection, so that following a long log does not read all of it.
func offsetOf(file *os.File, end, seq int64) int64 {
	if seq <= 1 {
		return 0
	}
	const scanBelow = 4 << 10
	low := int64(0)
	high := end
	for high-low > scanBelow {
		middle := (low + high) / 2
		lines := bufio.NewReader(io.NewSectionReader(file, middle, end-middle))
		partial, _ := readLine(lines)
		line, _ := readLine(lines)
		if found := seqOf(line); found > 0 && found <= seq {
			low = middle + int64(len(partial))
		} else {
			high = middle
		}
	}
	lines := bufio.NewReader(io.NewSectionReader(file, low, end-low))
	for {
		line, err := readLine(lines)
		if err != nil || seqOf(line) >= seq {
			return low
		}
		low += int64(len(line))
	}
}
