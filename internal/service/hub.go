package service

import (
	"slices"
	"strings"
	"sync"

	"github.com/hame/hame"
	"github.com/hame/hame/session"
)

const (
	// backlog is how many deltas a subscriber may fall behind before it loses some.
	backlog = 256
	// maxReply and maxOutput bound what is kept for those who subscribe late.
	maxReply  = 1 << 20
	maxOutput = 8 << 10
)

// hub hands deltas to subscribers, and never waits for one.
type hub struct {
	mu          sync.Mutex
	subscribers map[string][]chan Delta
	written     map[string]*written
}

// written is what a session's deltas have said that its log does not hold yet.
type written struct {
	after           int64
	text, reasoning strings.Builder
	calling         string
	outputs         map[string]string
}

func (w *written) add(d Delta) {
	w.after = d.After
	if d.Call != "" {
		output := w.outputs[d.Call] + d.Output
		w.outputs[d.Call] = output[max(len(output)-maxOutput, 0):]
	} else if w.text.Len()+w.reasoning.Len() < maxReply {
		w.text.WriteString(d.Text)
		w.reasoning.WriteString(d.Reasoning)
	}
	if d.Calling != "" {
		w.calling = d.Calling
	}
}

func (w *written) deltas() (all []Delta) {
	reply := hame.Delta{Text: w.text.String(), Reasoning: w.reasoning.String(), Calling: w.calling}
	if reply != (hame.Delta{}) {
		all = append(all, Delta{Delta: reply, After: w.after, SoFar: true})
	}
	for call, output := range w.outputs {
		all = append(all, Delta{Delta: hame.Delta{Call: call, Output: output}, After: w.after, SoFar: true})
	}
	return all
}

// Subscribe implements Service.
func (h *hub) Subscribe(id string) (<-chan Delta, func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	var soFar []Delta
	if w := h.written[id]; w != nil {
		soFar = w.deltas()
	}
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
			h.forgetLogged(u.Session, u.Event.Data)
			return
		}
		head, _ := heads.Load(u.Session)
		after, _ := head.(int64)
		h.publish(u.Session, Delta{Delta: *u.Delta, After: after})
	}
}

func (h *hub) publish(id string, d Delta) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.written == nil {
		h.written = map[string]*written{}
	}
	if h.written[id] == nil {
		h.written[id] = &written{outputs: map[string]string{}}
	}
	h.written[id].add(d)
	for _, deltas := range h.subscribers[id] {
		select {
		case deltas <- d:
		default:
		}
	}
}

// forgetLogged drops the deltas that an event takes the place of.
func (h *hub) forgetLogged(id string, data session.Data) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch d := data.(type) {
	case *session.Requested, *session.Replied, *session.Retried, *session.Ended:
		delete(h.written, id)
	case *session.CallEnded:
		if w := h.written[id]; w != nil {
			delete(w.outputs, d.Call)
		}
	}
}
