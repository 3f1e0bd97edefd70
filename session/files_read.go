package session

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"

	"github.com/hame/hame/internal/files/logline"
	"github.com/hame/hame/internal/text"
)

// Read implements Store. A torn last record is not an event.
func (f *Files) Read(_ context.Context, id string, after int64) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		if _, err := f.head(id); err != nil {
			yield(Event{}, err)
			return
		}
		next := max(after, 0) + 1
		for _, part := range f.segments(id) {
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
		last, err := lastRecord(file)
		if err != nil {
			yield(Event{}, err)
			return
		}
		var start int64
		if next > part.first {
			start = offsetOf(file, last.end, next)
		}
		lines := bufio.NewReader(io.NewSectionReader(file, start, last.end-start))
		afterBare := false // the line before has no checksum
		for ; next <= part.last; next++ {
			line, err := readLine(lines)
			if err == io.EOF && part.name == logFile {
				return
			}
			if err == io.EOF {
				err = errors.New("the file ends before it")
			}
			var e Event
			if err == nil {
				e, err = f.readEvent(id, line, next)
			}
			if err != nil {
				yield(Event{}, f.damaged(id, part, next, err))
				return
			}
			sealed := logline.Sealed(line)
			if sealed && afterBare && !isFirstSum(line) {
				yield(Event{}, f.damaged(id, part, next-1, errors.New("it has lost its checksum")))
				return
			}
			afterBare = !sealed
			if !yield(e, nil) {
				return
			}
		}
	}
}

func (f *Files) damaged(id string, part segment, seq int64, cause error) error {
	return fmt.Errorf("%s is %w at event %d, on line %d: %w; `hame sessions repair %s` saves what can be read, and keeps the file as it is now",
		f.path(id, part.name), logline.ErrDamaged, seq, seq-part.first+1, cause, text.Quote(id))
}

func isFirstSum(line []byte) bool {
	var r record
	return json.Unmarshal(line, &r) == nil && r.FirstSum
}

// readEvent reads a line that should be the event seq.
func (f *Files) readEvent(id string, line []byte, seq int64) (Event, error) {
	if err := logline.Check(line); err != nil {
		return Event{}, err
	}
	e, ok := quickEvent(line)
	if !ok {
		var err error
		_, e, err = f.parse(id, line)
		if err != nil {
			return Event{}, err
		}
	}
	if e.Seq != seq {
		return Event{}, fmt.Errorf("found event %d in its place", e.Seq)
	}
	return e, nil
}

// parse returns a line as it stands, and its event, with the data of its blob.
func (f *Files) parse(id string, line []byte) (r record, e Event, err error) {
	if err := json.Unmarshal(line, &r); err != nil {
		return r, e, err
	}
	whole := r
	if r.Blob != "" {
		whole.Data, err = f.readBlob(id, r.Blob)
		if err != nil {
			return r, e, err
		}
	}
	e, err = whole.event()
	return r, e, err
}

// quickEvent reads a line as this release writes it, with its data last. The data is most
// of a log, and is then scanned half as often as if it went through a record.
func quickEvent(line []byte) (Event, bool) {
	body, whole := logline.Body(line)
	head, data, _ := bytes.Cut(body, []byte(`,"data":`))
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
	last, err := lastRecord(file)
	if last.seq > 0 || err != nil {
		return last.seq + last.damaged, err
	}
	seq := last.damaged
	if bases := f.bases(id); len(bases) > 0 {
		seq += bases[len(bases)-1].last
	}
	if seq == 0 {
		return 0, notFound(id)
	}
	return seq, nil
}

// logEnd is where a log's whole records end. What follows is what a crash left: half a
// line, or blocks never written.
type logEnd struct {
	end int64
	// seq is that of the last sound record, which damaged whole ones may follow.
	seq, damaged int64
	// bare says that the last record has no checksum.
	bare bool
}

func lastRecord(file *os.File) (logEnd, error) {
	info, err := file.Stat()
	if err != nil {
		return logEnd{}, err
	}
	for size := int64(4 << 10); ; size *= 8 {
		start := max(info.Size()-size, 0)
		tail := make([]byte, info.Size()-start)
		n, err := file.ReadAt(tail, start)
		if err != nil && err != io.EOF {
			return logEnd{}, err
		}
		if last := endOf(tail[:n], start); last.seq > 0 || start == 0 {
			return last, nil
		}
		if size >= maxLine {
			return logEnd{}, fmt.Errorf("%s is damaged at its end: %w; cut that off to go on", file.Name(), errLongLine)
		}
	}
}

// endOf searches backwards through a log's bytes from start on.
func endOf(tail []byte, start int64) (last logEnd) {
	tail = tail[:bytes.LastIndexByte(tail, '\n')+1]
	for len(tail) > 0 && last.seq == 0 {
		from := bytes.LastIndexByte(tail[:len(tail)-1], '\n') + 1
		if from == 0 && start > 0 {
			break // the line may begin earlier
		}
		line := tail[from:]
		last.seq = seqOf(line)
		// A line that was written to its end is not torn, unless a block of it is missing.
		changed := last.seq == 0 && logline.Check(line) != nil && !bytes.Contains(line, []byte{0})
		if changed {
			last.damaged++
		}
		if last.end == 0 && (changed || last.seq > 0) {
			last.end = start + int64(len(tail))
			last.bare = !logline.Sealed(line)
		}
		tail = tail[:from]
	}
	return last
}

// seqOf returns a line's Seq, or zero for a damaged line.
func seqOf(line []byte) int64 {
	var r struct{ Seq int64 }
	if logline.Check(line) != nil || json.Unmarshal(line, &r) != nil {
		return 0
	}
	return max(r.Seq, 0)
}

// offsetOf finds the first line before end whose Seq is at least seq, by
// bisection, so that following a long log does not read all of it.
func offsetOf(file *os.File, end, seq int64) int64 {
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
	// A damaged line counts as the one after the last sound one.
	for found := int64(0); ; {
		line, err := readLine(lines)
		found = cmp.Or(seqOf(line), found+1)
		if err != nil || found >= seq {
			return low
		}
		low += int64(len(line))
	}
}
