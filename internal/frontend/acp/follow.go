package acp

import (
	"context"
	"errors"

	"github.com/coder/acp-go-sdk"

	"github.com/hame/hame/internal/inspect/narrate"
	"github.com/hame/hame/session"
)

// This file is for what other front ends do to a session, and for one that was at work when it was loaded.

// follow shows the updates that come between the editor's own prompts, until the thread closes.
func (t *thread) follow(ctx context.Context) {
	for {
		t.turn.Lock()
		t.showUpdates(ctx)
		t.askUnasked(ctx)
		t.turn.Unlock()
		select {
		case <-t.news:
		case <-ctx.Done():
			return
		}
	}
}

// askUnasked puts the questions of a paused run without holding the editor's next prompt up.
func (t *thread) askUnasked(ctx context.Context) {
	state := t.current().State()
	if state.Run.Status != session.Paused || len(state.Pending()) == 0 || state.Seq <= t.asked {
		return
	}
	t.asked = state.Seq
	go func() { _, _ = t.askAll(ctx) }() // A question that is dismissed here waits on.
}

var errAnsweredElsewhere = errors.New("the question was answered elsewhere")

// whilePending returns a context that ends when a question stops waiting.
func (t *thread) whilePending(ctx context.Context, id string) (_ context.Context, done func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	ctx, cancel := context.WithCancelCause(ctx)
	t.asking[id] = cancel
	return ctx, func() {
		cancel(nil)
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.asking, id)
	}
}

// withdrawQuestions needs t.mu.
func (t *thread) withdrawQuestions(e session.Event) {
	for id, cancel := range t.asking {
		switch d := e.Data.(type) {
		case *session.Answered:
			if d.ID == id {
				cancel(errAnsweredElsewhere)
			}
		case *session.Started, *session.Resumed, *session.Rewound:
			cancel(errAnsweredElsewhere)
		case *session.Ended:
			if d.Status != session.Paused {
				cancel(errAnsweredElsewhere)
			}
		}
	}
}

// showMessage shows what the user has sent from elsewhere.
func (t *thread) showMessage(ctx context.Context, d *session.Queued) {
	if t.sent {
		t.sent = false
		return
	}
	t.send(ctx, acp.UpdateUserMessageText(narrate.Parts(d.Parts)))
}
