package tui

import (
	"sync"

	"github.com/hame/hame"
)

// envelope is an update, or else something to do on the terminal's own goroutine.
type envelope struct {
	update hame.Update
	do     func()
	// notice is set if do only shows a notice, and so is worth doing even at the exit.
	notice bool
	// more is the text of the deltas that were merged into update.
	more []byte
}

// mailbox carries news to the terminal, in order. Senders never wait for it.
type mailbox struct {
	mu        sync.Mutex
	envelopes []envelope
	ready     chan struct{}
}

// maxMerged bounds the output of a call that waits for a slow terminal. Only its
// end is ever shown live, and the result comes as an event.
const maxMerged = 128 << 10

func (b *mailbox) post(do func()) { b.add(envelope{do: do}) }

func (b *mailbox) observe(u hame.Update) {
	if u.Delta != nil {
		delta := *u.Delta
		u.Delta = &delta
	}
	b.add(envelope{update: u})
}

func (b *mailbox) add(l envelope) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.merge(l.update) {
		b.envelopes = append(b.envelopes, l)
	}
	select {
	case b.ready <- struct{}{}:
	default:
	}
}

// payload returns the one text that a delta carries, and its kind.
func payload(d *hame.Delta) (text *string, kind string) {
	switch {
	case d == nil:
	case *d == hame.Delta{Text: d.Text}:
		return &d.Text, "text"
	case *d == hame.Delta{Reasoning: d.Reasoning}:
		return &d.Reasoning, "reasoning"
	case *d == hame.Delta{Call: d.Call, Output: d.Output}:
		return &d.Output, "output " + d.Call
	}
	return nil, ""
}

// merge joins a delta to the last one of its kind, if no event lies between.
func (b *mailbox) merge(u hame.Update) bool {
	text, kind := payload(u.Delta)
	for i := len(b.envelopes) - 1; text != nil && i >= 0 && b.envelopes[i].update.Delta != nil; i-- {
		last := &b.envelopes[i]
		if _, other := payload(last.update.Delta); last.update.Session == u.Session && other == kind {
			last.more = append(last.more, *text...)
			if u.Delta.Call != "" && len(last.more) > maxMerged {
				last.more = append(last.more[:0], last.more[len(last.more)-maxMerged/2:]...)
			}
			return true
		}
		if last.update.Session == u.Session && u.Delta.Call == "" {
			break
		}
	}
	return false
}

func (b *mailbox) take() (envelopes []envelope) {
	b.mu.Lock()
	envelopes, b.envelopes = b.envelopes, nil
	b.mu.Unlock()
	for _, l := range envelopes {
		if text, _ := payload(l.update.Delta); text != nil {
			*text += string(l.more)
		}
	}
	return envelopes
}
