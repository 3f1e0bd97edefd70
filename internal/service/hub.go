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
	mu          sync.RWMutex
	subscribers map[string][]chan Delta
}

// Subscribe implements Service.
func (h *hub) Subscribe(id string) (<-chan Delta, func()) {
	deltas := make(chan Delta, backlog)
	h.mu.Lock()
	defer h.mu.Unlock()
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
			return
		}
		head, _ := heads.Load(u.Session)
		after, _ := head.(int64)
		h.mu.RLock()
		defer h.mu.RUnlock()
		for _, deltas := range h.subscribers[u.Session] {
			select {
			case deltas <- Delta{*u.Delta, after}:
			default:
			}
		}
	}
}
