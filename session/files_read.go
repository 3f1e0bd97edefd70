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
	"runtime"
	"slices"
	"strconv"
	"sync"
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
		lines := bufio.NewReaderSize(io.NewSectionReader(file, start, end-start), int(min(end-start, 64<<10)))
		for size := int64(8); next <= part.last; size = min(4*size, 1024) {
			batch := readBatch(lines, min(size, part.last-next+1))
			for _, line := range batch {
				if line.err == io.EOF && part.name == logFile {
					return
				}
				e, err := f.finish(id, line, next)
				if err != nil {
					err = fmt.Errorf("%s is damaged at event %d: %w; `hame sessions fork --step N` can save what comes before", file.Name(), next, err)
				}
				if next++; !yield(e, err) || err != nil {
					return
				}
			}
		}
	}
}

// parsed is a line of a log. If it names a blob, its event has no data yet.
type parsed struct {
	text []byte
	record
	event Event
	err   error
}

// readBatch reads up to n lines, and decodes them on all cores.
func readBatch(lines *bufio.Reader, n int64) (batch []parsed) {
	for size := 0; int64(len(batch)) < n && size < 1<<20; {
		text, err := readLine(lines)
		if batch, size = append(batch, parsed{text: text, err: err}), size+len(text); err != nil {
			break
		}
	}
	var decoding sync.WaitGroup
	for share := range slices.Chunk(batch, max(len(batch)/runtime.GOMAXPROCS(0)/2, 32)) {
		decoding.Go(func() {
			for i := range share {
				line := &share[i]
				if line.err == nil {
					line.record, line.event, line.err = parseLine(line.text)
				}
			}
		})
	}
	decoding.Wait()
	return batch
}

func (f *Files) finish(id string, line parsed, want int64) (_ Event, err error) {
	switch r := line.record; {
	case line.err != nil:
		return Event{}, line.err
	case r.Seq != want:
		return Event{}, fmt.Errorf("found event %d in its place", r.Seq)
	case r.Blob != "":
		if r.Data, err = readWhole(f.path(id, blobDir, filepath.Base(r.Blob))); err != nil {
			return Event{}, err
		} else if blobName(r.Data) != r.Blob {
			return Event{}, fmt.Errorf("blob %s does not have that hash", r.Blob)
		}
		return r.event()
	}
	return line.event, nil
}

// head returns the Seq of a log's last event.
func (f *Files) head(id string) (int64, error) {
	if CheckID(id) != nil {
		return 0, notFound(id)
	}
	file, err := os.Open(f.Path(id))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, notFound(id)
	} else if err != nil {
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
		for tail = tail[:bytes.LastIndexByte(tail[:n], '\n')+1]; len(tail) > 0; {
			from := bytes.LastIndexByte(tail[:len(tail)-1], '\n') + 1
			if from == 0 && start > 0 {
				break // the line may begin earlier
			}
			if seq := seqOf(tail[from:]); seq > 0 && json.Valid(tail[from:]) {
				return start + int64(len(tail)), seq, nil
			}
			tail = tail[:from]
		}
		if start == 0 {
			return 0, 0, nil
		} else if size >= maxLine {
			return 0, 0, fmt.Errorf("%s is damaged at its end: %w; cut that off to go on", file.Name(), errLongLine)
		}
	}
}

// seqOf reads a line's Seq, without decoding it if it is spelled as we do.
func seqOf(line []byte) int64 {
	if rest, ok := bytes.CutPrefix(line, []byte(`{"seq":`)); ok {
		digits, _, _ := bytes.Cut(rest, []byte(","))
		if seq, err := strconv.ParseInt(string(digits), 10, 64); err == nil {
			return seq
		}
	}
	var r struct{ Seq int64 }
	_ = json.Unmarshal(line, &r) // no Seq is the answer for a damaged line
	return r.Seq
}

// offsetOf finds the first line before end whose Seq is at least seq.
func offsetOf(file *os.File, end, seq int64) int64 {
	const near = 128 << 10
	low, high := int64(0), end
	if seq <= 1 {
		return 0
	}
	for high-low > near {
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
