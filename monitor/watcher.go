package monitor

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/hame/hame"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// progress is how far the monitor has come, kept in the session.
type progress struct {
	// Step is the last step that passed, or whose pause a person may overrule.
	Step int
	Last Verdict
}

// watcher judges one session's run, in a goroutine that lives while there is work.
type watcher struct {
	run    *hame.Run
	model  llm.Model
	record *record // the goroutine's own

	mu       sync.Mutex
	seen     int64 // the Seq of the newest item that was collected
	shown    int   // the step of a reply that was collected before it was logged
	queue    []session.Item
	judged   int
	stopped  int // a step that drew a Stop in an earlier run; nothing goes on until it passes
	objected Verdict
	failure  error
	changed  chan struct{} // closed after each verdict; nil while no goroutine runs
}

func newWatcher(r *hame.Run, model llm.Model) *watcher {
	w := &watcher{run: r, model: model, record: newRecord(model)}
	var before progress
	state := r.State()
	r.Get("progress", &before)
	w.judged = before.Step
	if before.Last.Verdict == Stop {
		w.stopped = before.Last.Step
	}
	w.collect(state)
	// The steps that were judged earlier stay in the record, as context for the new
	// ones.
	old := slices.IndexFunc(w.queue, func(item session.Item) bool { return item.Step > w.judged })
	if old < 0 {
		old = len(w.queue)
	}
	for judged := w.queue[:old]; len(judged) > 0; {
		judged = judged[w.record.add(judged):]
	}
	w.queue = w.queue[old:]
	if before.Last.Verdict == Pause {
		w.record.add([]session.Item{{
			Step: w.judged, Source: session.SourceNote, Origin: session.FromHarness,
			Message: llm.User("A person saw this objection and let the run go on: " + before.Last.Reason),
		}})
	}
	return w
}

// collect queues the items that are new. Results enter in call order, which is
// not the order of their Seq, but all of them after the reply before.
func (w *watcher) collect(state *session.State) {
	first := len(state.Items)
	for first > 0 && state.Items[first-1].Seq > w.seen {
		first--
	}
	for _, item := range byStep(state.Items[first:]) {
		w.seen = max(w.seen, item.Seq)
		if item.Source != session.SourceReply || item.Step != w.shown {
			w.queue = append(w.queue, item)
		}
	}
}

// await returns once at most so many steps are unjudged, or the monitor objects.
func (w *watcher) await(ctx context.Context, behind int) error {
	w.mu.Lock()
	state := w.run.State()
	w.collect(state)
	w.mu.Unlock()
	return w.awaitStep(ctx, max(state.Steps-behind, w.stopped))
}

// awaitReply has a reply judged that is not logged yet.
func (w *watcher) awaitReply(ctx context.Context, reply *llm.Message) error {
	step := w.skipReply()
	w.mu.Lock()
	w.judged = min(w.judged, step-1)
	w.queue = append(w.queue, session.Item{Step: step, Source: session.SourceReply, Message: reply})
	w.mu.Unlock()
	return w.awaitStep(ctx, step)
}

// skipReply keeps the next reply from being collected when it is logged.
func (w *watcher) skipReply() (step int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	state := w.run.State()
	w.collect(state)
	w.shown = state.Steps + 1
	return w.shown
}

func (w *watcher) awaitStep(ctx context.Context, step int) error {
	for {
		w.mu.Lock()
		err := w.verdictError()
		if w.changed == nil && err == nil && w.due() > 0 && ctx.Err() == nil {
			w.changed = make(chan struct{})
			go w.work(ctx)
		}
		changed := w.changed
		done := w.judged >= step
		w.mu.Unlock()
		if err != nil || done || changed == nil {
			return errors.Join(err, ctx.Err())
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (w *watcher) verdictError() error {
	if w.objected.Verdict != "" {
		return w.objected.stop()
	}
	return w.failure
}

// due counts the queued items up to the last reply. What follows it is not the
// agent's doing, and waits to be shown with the next.
func (w *watcher) due() int {
	for i, item := range slices.Backward(w.queue) {
		if item.Source == session.SourceReply {
			return i + 1
		}
	}
	return 0
}

func (w *watcher) work(ctx context.Context) {
	for more := true; more; {
		w.mu.Lock()
		due := slices.Clone(w.queue[:w.due()])
		w.mu.Unlock()
		before := *w.record
		before.pieces = slices.Clone(before.pieces)
		taken := w.record.add(due)
		v, err := w.record.judge(ctx, completer(w.run, w.model), w.run.State().Created.Key)
		if err != nil {
			*w.record = before
		}
		more = w.conclude(ctx, due[:taken], v, err)
	}
}

// conclude takes a verdict in, and reports whether there is more to judge.
func (w *watcher) conclude(ctx context.Context, items []session.Item, v Verdict, err error) bool {
	last := items[len(items)-1]
	v.Step = last.Step
	if last.Source != session.SourceReply {
		v.Step-- // that step's reply is still to be shown
	}
	if v.Verdict == Continue {
		err = w.run.Set("progress", progress{v.Step, v})
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	_, overBudget := errors.AsType[*hame.Stop](err)
	switch {
	case err != nil && ctx.Err() != nil:
	case overBudget:
		w.failure = err
	case err != nil:
		w.failure = &hame.Stop{Status: session.Paused, Reason: "the monitor failed, so the run is paused: " + err.Error()}
	case v.Verdict == Continue:
		w.judged = v.Step
		w.queue = w.queue[len(items):]
	default:
		w.objected = v
	}
	close(w.changed)
	w.changed = nil
	if err == nil && w.verdictError() == nil && w.due() > 0 {
		w.changed = make(chan struct{})
	}
	return w.changed != nil
}

// finish waits for the goroutine, which ends with the run's context.
func (w *watcher) finish() {
	for {
		w.mu.Lock()
		changed := w.changed
		w.mu.Unlock()
		if changed == nil {
			return
		}
		<-changed
	}
}

func (w *watcher) objection() Verdict {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.objected
}

// remember lets a resumed run go past the pause that the user is about to see,
// and holds it at a stop.
func (w *watcher) remember(v Verdict) {
	passed := v.Step
	if v.Verdict == Stop {
		passed = w.judged
	}
	_ = w.run.Set("progress", progress{passed, v}) // failing that, the steps are judged again
}
