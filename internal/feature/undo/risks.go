package undo

import (
	"context"
	"sync"
	"time"

	"github.com/hame/hame/internal/files/journal"
	"github.com/hame/hame/session"
)

// risks is what has been tried and answered about changes that cannot be saved.
type risks struct {
	asking sync.Mutex // One question at a time.

	mu  sync.Mutex
	run int64
	// first is the run's first journal. Pruning spares the run, unless the user agrees.
	first, latest string
	// madeRoom is set once the run has pruned ahead of need.
	madeRoom bool
	// pruned and refused hold for one span.
	pruned  bool
	refused map[string]bool
	// agreed is set once the user has let the session go on without room.
	agreed  bool
	noticed map[string]bool
}

func (r *risks) begin(run int64, journal string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if run != r.run || r.first == "" {
		r.run = run
		r.first = journal
		r.madeRoom = false
	}
	r.latest = journal
	r.pruned = false
	r.refused = map[string]bool{}
}

func (r *risks) noticeOnce(ctx context.Context, log *session.Log, text string) error {
	r.mu.Lock()
	told := r.noticed[text]
	if r.noticed == nil {
		r.noticed = map[string]bool{}
	}
	r.noticed[text] = true
	r.mu.Unlock()
	if told {
		return nil
	}
	return log.Append(ctx, session.FromMiddleware.Named(name), &session.Noticed{Text: text})
}

// makeRoom prunes earlier runs before the store is full, so that changes seldom wait for it.
func (t *Tracker) makeRoom(store *journal.Store) {
	r := &t.risks
	r.mu.Lock()
	defer r.mu.Unlock()
	if size := t.manager.maxBytes; !r.madeRoom && store.Used() > size/8*5 {
		r.madeRoom = true
		first := r.first
		t.manager.background(func() { store.Prune(size/2, first, time.Now()) })
	}
}

// prune makes room, once in a span, and reports whether it tried.
func (t *Tracker) prune() bool {
	r := &t.risks
	r.mu.Lock()
	tried := r.pruned
	r.pruned = true
	keepFrom := r.first
	if r.agreed {
		keepFrom = r.latest
	}
	r.mu.Unlock()
	store, err := t.manager.journalStore()
	return !tried && err == nil && store.Prune(t.manager.maxBytes/2, keepFrom, time.Now()) == nil
}

// resolve makes room for a change, or else has the user decide.
func (t *Tracker) resolve(ctx context.Context, risk *journal.Risk) journal.Verdict {
	r := &t.risks
	r.asking.Lock()
	defer r.asking.Unlock()
	if risk.StoreFull && t.prune() {
		return journal.Retry
	}
	topic := risk.Path
	if !risk.OneFile {
		topic = ""
	}
	r.mu.Lock()
	refused := r.refused[topic]
	agreed := r.agreed && !risk.OneFile
	r.mu.Unlock()
	switch {
	case refused:
		return journal.Refuse
	case agreed:
		return journal.Accept
	}
	yes := t.consent(ctx, risk)
	r.mu.Lock()
	defer r.mu.Unlock()
	if !yes {
		r.refused[topic] = true
		return journal.Refuse
	}
	if risk.OneFile {
		return journal.Accept
	}
	r.agreed = true
	r.pruned = false
	return journal.Retry
}

func (t *Tracker) consent(ctx context.Context, risk *journal.Risk) bool {
	if t.config.Ask == nil {
		return t.risks.noticeOnce(ctx, t.log, "Undo is incomplete: "+risk.Error()+".") == nil
	}
	reason := risk.Error() + "; a yes lets this session change that file with no way back"
	if !risk.OneFile {
		reason = risk.Error() + "; a yes lets this session drop its oldest steps from undo, and change what it cannot keep"
	}
	yes, err := t.config.Ask(ctx, risk.Path, reason)
	return yes && err == nil
}
