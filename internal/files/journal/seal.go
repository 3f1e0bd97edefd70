package journal

import (
	"maps"
	"slices"
	"strings"
	"time"
)

// inFlight is how long a change may take to happen once it has been saved for.
const inFlight = 250 * time.Millisecond

// Summary describes a span that has been sealed.
type Summary struct {
	// Paths counts those that the journal names.
	Paths int
	// Failure is why the journal lacks entries, or "".
	Failure string
}

// Next seals the span with the present state of its paths, and begins another.
//
// stillOpen is nil unless processes go on. It then reports whether they hold a file
// open for writing, and so can change it with no further warning. Such files, and
// changes that may be in flight, are saved again for the next span.
func (r *Recorder) Next(next Span, stillOpen func(State) bool) Summary {
	r.mu.Lock()
	defer r.mu.Unlock()
	if next.Run != r.span.Run {
		clear(r.own)
	}
	clear(r.rebuildables) // A new folder gets its mark only after it is made.
	var carried []entry
	for _, path := range slices.Sorted(maps.Keys(r.touched)) {
		state, err := Stat(path)
		if err != nil {
			continue
		}
		e := entry{side: after, path: path, State: state}
		r.seal(&e)
		if stillOpen != nil && (stillOpen(state) || time.Since(r.touched[path]) < inFlight) {
			e.side = before
			e.content = slices.Clone(e.content)
			carried = append(carried, e)
		}
	}
	summary := Summary{Paths: len(r.touched)}
	if summary.Paths > 0 {
		r.count(int64(summary.Paths) * 2 * (headerSize + 128))
	}
	if err := r.finish(next); err != nil {
		summary.Failure = err.Error()
	}
	touched := r.touched
	r.touched = map[string]time.Time{}
	r.unsaved = map[uint64]bool{}
	r.waived = false
	if next.Name != "" {
		r.carry(carried, touched)
	}
	return summary
}

func (r *Recorder) seal(e *entry) {
	if e.Kind != 0 {
		e.rebuildable = r.rebuildable(e.path, e.Kind)
	}
	if e.Kind == File && e.Size > maxConvenientFile && !r.unsaved[e.Inode] {
		r.own[e.Stamp] = true
	}
	need := convenient
	_, inGit, isGit := strings.Cut(e.path, "/.git/")
	switch {
	case e.Kind == Link:
		need = wanted
	case e.rebuildable > 0 || isGit && strings.Contains("/"+inGit, "/objects/"):
		need = unwanted
	case isGit && !r.unsaved[e.Inode]: // Git's own lists are merged, which takes both sides.
		need = wanted
	}
	r.add(e, need) // A failure shows when the journal is closed.
}

// carry keeps each path's time, so that one which is left alone is carried only once.
func (r *Recorder) carry(entries []entry, touched map[string]time.Time) {
	for _, e := range entries {
		r.buffer = e.appendTo(r.buffer)
		r.touched[e.path] = touched[e.path]
		if e.Kind == File && e.storage == notKept {
			r.unsaved[e.Inode] = true
		}
	}
	r.count(int64(len(r.buffer)))
	r.flush()
}
