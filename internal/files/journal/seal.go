package journal

import (
	"maps"
	"slices"
	"strings"
	"time"
)

// InFlight is how long a change may take to happen once it has been saved for.
const InFlight = 250 * time.Millisecond

// Summary describes a span that has been sealed.
type Summary struct {
	// Paths counts those that the journal names.
	Paths int
	// Failure is why the journal lacks entries, or "".
	Failure string
}

// Settle records the state of the paths that commands are done with, so that what
// someone else does to them later in the span is told apart. stillOpen reports whether
// a command holds a file open for writing, and so can change it with no further warning.
// Settle reports whether any paths are left for a later call.
func (r *Recorder) Settle(stillOpen func(State) bool, now time.Time) (pending bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.settle(func(e entry) bool { return now.Sub(r.pending[e.path]) > InFlight && !stillOpen(e.State) })
	r.flush()
	return len(r.pending) > 0
}

func (r *Recorder) settle(done func(entry) bool) {
	clear(r.rebuildables) // A new folder gets its mark only after it is made.
	for _, path := range slices.Sorted(maps.Keys(r.pending)) {
		state, err := Stat(path)
		if e := (entry{side: after, path: path, State: state}); err == nil && done(e) {
			r.seal(&e)
			r.settled[path] = state.version()
			delete(r.pending, path)
		}
	}
}

// Next seals the span with the present state of its paths, and begins another.
// stillOpen is nil unless processes go on. What they may still be changing is then
// saved again for the next span.
func (r *Recorder) Next(next Span, stillOpen func(State) bool) Summary {
	r.mu.Lock()
	defer r.mu.Unlock()
	var carried []entry
	times := map[string]time.Time{}
	r.settle(func(e entry) bool {
		if stillOpen == nil || !stillOpen(e.State) && time.Since(r.pending[e.path]) > InFlight {
			return true
		}
		r.seal(&e)
		e.side = before
		e.content = slices.Clone(e.content)
		carried = append(carried, e)
		times[e.path] = r.pending[e.path]
		return false
	})
	summary := Summary{Paths: len(r.pending) + len(r.settled)}
	if summary.Paths > 0 {
		r.count(int64(summary.Paths) * 2 * (headerSize + 128))
	}
	if next.Run != r.span.Run {
		clear(r.own)
	}
	if err := r.finish(next); err != nil {
		summary.Failure = err.Error()
	}
	r.pending = times
	r.settled = map[string]version{}
	r.unsaved = map[uint64]bool{}
	r.waived = false
	if next.Name != "" && carried != nil {
		r.carry(carried)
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

func (r *Recorder) carry(entries []entry) {
	for _, e := range entries {
		r.buffer = e.appendTo(r.buffer)
		if e.Kind == File && e.storage == notKept {
			r.unsaved[e.Inode] = true
		}
	}
	r.count(int64(len(r.buffer)))
	r.flush()
}
