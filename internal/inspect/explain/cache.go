package explain

import (
	"context"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

const (
	// maxCached bounds the bytes of the events that a Cache holds.
	maxCached = 256 << 20
	// keepFor is how long it holds them after they were last read.
	keepFor = 5 * time.Minute
)

// Cache is a Store for reading. It keeps the events of the sessions that are being
// inspected, since decoding a long log takes most of the time of any question about it.
// Each read checks them against the log, so they are never out of date.
type Cache struct {
	session.Store

	mu   sync.Mutex
	logs []*cachedLog // the least lately read first
	idle *time.Timer
}

// cachedLog is the start of a log, and usually all of it.
type cachedLog struct {
	id string
	// size is a copy of bytes that the Cache's lock guards.
	size int

	mu     sync.Mutex
	events []session.Event
	bytes  int

	// reading is held while a ledger is made, so that requests side by side share one.
	reading sync.Mutex
	ledger  *Ledger
}

// Unwrap lets the store's other abilities be found.
func (c *Cache) Unwrap() session.Store { return c.Store }

// Read implements session.Store.
func (c *Cache) Read(ctx context.Context, id string, after int64) iter.Seq2[session.Event, error] {
	return func(yield func(session.Event, error) bool) {
		events, _ := c.fresh(ctx, c.logOf(id))
		for _, e := range events[min(after, int64(len(events))):] {
			if !yield(e, nil) {
				return
			}
		}
		// This has what did not fit, and any error.
		c.Store.Read(ctx, id, max(after, int64(len(events))))(yield)
	}
}

// Ledger is ReadLedger, which is done again only when the log has grown.
func (c *Cache) Ledger(ctx context.Context, id string) (*Ledger, error) {
	log := c.logOf(id)
	log.reading.Lock()
	defer log.reading.Unlock()
	events, whole := c.fresh(ctx, log)
	if whole && log.ledger != nil && log.ledger.endsWith(events[len(events)-1]) {
		return log.ledger, nil
	}
	log.ledger = nil
	ledger, err := ReadLedger(ctx, c, id)
	if whole {
		log.ledger = ledger
	}
	return ledger, err
}

func (l *Ledger) endsWith(e session.Event) bool {
	return l.state.Seq == e.Seq && l.state.Time.Equal(e.Time)
}

// fresh brings a log's events up to date, and says whether they are all that it has.
func (c *Cache) fresh(ctx context.Context, log *cachedLog) (_ []session.Event, whole bool) {
	log.mu.Lock()
	defer log.mu.Unlock()
	defer c.makeRoom(log)
	if !log.fits(ctx, c.Store) {
		log.events = nil
		log.bytes = 0
	}
	for e, err := range c.Store.Read(ctx, log.id, int64(len(log.events))) {
		if err != nil || log.bytes >= maxCached {
			return log.events, false
		}
		log.events = append(log.events, e)
		log.bytes += sizeOf(e)
	}
	return log.events, len(log.events) > 0
}

// fits is false if the session was removed, and perhaps made anew under its name.
func (l *cachedLog) fits(ctx context.Context, store session.Store) bool {
	if len(l.events) == 0 {
		return true
	}
	last := l.events[len(l.events)-1]
	for e, err := range store.Read(ctx, l.id, last.Seq-1) {
		return err == nil && e.Time.Equal(last.Time)
	}
	return false
}

func (c *Cache) logOf(id string) *cachedLog {
	c.mu.Lock()
	defer c.mu.Unlock()
	log := &cachedLog{id: id}
	if i := slices.IndexFunc(c.logs, func(l *cachedLog) bool { return l.id == id }); i >= 0 {
		log = c.logs[i]
		c.logs = slices.Delete(c.logs, i, i+1)
	}
	c.logs = append(c.logs, log)
	if c.idle == nil {
		c.idle = time.AfterFunc(keepFor, c.clear)
	}
	c.idle.Reset(keepFor)
	return log
}

func (c *Cache) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.logs = nil
}

// makeRoom forgets the least lately read logs, until they fit with one that has grown.
func (c *Cache) makeRoom(grown *cachedLog) {
	c.mu.Lock()
	defer c.mu.Unlock()
	grown.size = grown.bytes
	total := 0
	for _, log := range c.logs {
		total += log.size
	}
	for total > maxCached && len(c.logs) > 1 {
		total -= c.logs[0].size
		c.logs = slices.Delete(c.logs, 0, 1)
	}
}

// sizeOf estimates the memory that an event holds.
func sizeOf(e session.Event) int {
	size := 500
	var parts []llm.Part
	switch d := e.Data.(type) {
	case *session.Queued:
		parts = d.Parts
	case *session.Noted:
		parts = d.Parts
	case *session.Replied:
		parts = d.Message.Parts
	case *session.Decided:
		size += 3 * len(d.Args) // The call and the ledger hold them too.
	case *session.CallEnded:
		parts = d.Parts
		size += len(d.Details)
	case *session.Stored:
		size += len(d.Value)
	}
	for _, p := range parts {
		size += len(p.Text) + len(p.Data) + len(p.Opaque)
	}
	return size
}
