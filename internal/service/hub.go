package service

import (
	"slices"
	"sync"

	"github.com/hame/hame"
)

// backlog is how many deltas a subscriber may fall behind before it loses some.
const backlog = 256

// hub hands deltas to subscribers, and never waits for one.
type hub struct {
	mu          sync.Mutex
	subscribers map[string][]chan Delta
	unlogged    unlogged
}

// Subscribe implements Service.
func (h *hub) Subscribe(id string) (<-chan Delta, func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	soFar := h.unlogged.deltas(id)
	deltas := make(chan Delta, len(soFar)+backlog)
	for _, d := range soFar {
		deltas <- d
	}
	if h.subscribers == nil {
		h.subscribers = map[string][]chan Delta{}
	}
	h.subscribers[id] = append(h.subscribers[id], deltas)
	return deltas, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.subscribers[id] = slices.DeleteFunc(h.subscribers[id], func(c chan Delta) bool { return c == deltas })
		if len(h.subscribers[id]) == 0 {
			delete(h.subscribers, id)
		}
	}
}

// observer returns the Observe of one session and its subagents.
func (h *hub) observer() func(hame.Update) {
	var heads sync.Map // a session's id to its last Seq
	return func(u hame.Update) {
		if u.Event != nil {
			heads.Store(u.Session, u.Event.Seq)
		}
		head, _ := heads.Load(u.Session)
		after, _ := head.(int64)
		h.mu.Lock()
		defer h.mu.Unlock()
		h.unlogged.observe(u, after)
		if u.Delta == nil {
			return
		}
		for _, deltas := range h.subscribers[u.Session] {
			select {
			case deltas <- Delta{Delta: *u.Delta, After: after}:
			default:
			}
		}
	}
}

// forget drops what was kept of a session whose updates no longer come here.
func (h *hub) forget(id string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.unlogged, id)
}
