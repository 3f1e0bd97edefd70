package session_test

import (
	"sync"
	"testing"

	"github.com/hame/hame/session"
)

func TestObserversSeeEveryEventInOrderAndMayAppend(t *testing.T) {
	const writers, each = 8, 50
	log := must(session.Open(t.Context(), &session.Memory{}, "a"))
	var seen int64
	log.Observe(func(e session.Event) {
		seen++
		if e.Seq != seen {
			t.Errorf("saw event %d in place %d", e.Seq, seen)
		}
		if e.Origin == session.FromUser {
			check(log.Append(t.Context(), session.FromHarness, &session.Noticed{Text: "echo"}))
		}
	})
	var writing sync.WaitGroup
	for range writers {
		writing.Go(func() {
			for range each {
				check(log.Append(t.Context(), session.FromUser, &session.Noticed{Text: "call"}))
			}
		})
	}
	writing.Wait()
	log.Flush()
	if seen != 2*writers*each {
		t.Errorf("saw %d events", seen)
	}
}
