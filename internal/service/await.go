package service

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hame/hame"
	"github.com/hame/hame/harness"
	"github.com/hame/hame/session"
)

// Await returns a session's result once its run stops or asks, whichever process has it.
// A run whose process has died comes back as session.Interrupted.
func (l *Local) Await(ctx context.Context, id string) (*hame.Result, error) {
	store := l.harness.Store()
	state, err := session.Load(ctx, store, id)
	for err == nil {
		result := hame.ResultOf(id, state)
		switch {
		case len(state.Live) > 0 && len(result.Pending) > 0 && isOpen(l.harness, id):
			result.Status = session.Paused // Its call waits, and the run has not stopped.
			return result, nil
		case session.Next(state) == session.Rest:
			if state.Runner() == session.InBackground {
				l.awaitClose(ctx, id)
			}
			return result, nil
		case !isOpen(l.harness, id):
			return l.lastResult(ctx, id)
		}
		state, err = catchUp(ctx, store, id, state)
	}
	return nil, err
}

// lastResult reads the log again, since its process may have written more before it ended.
func (l *Local) lastResult(ctx context.Context, id string) (*hame.Result, error) {
	state, err := session.Load(ctx, l.harness.Store(), id)
	if err != nil {
		return nil, err
	}
	result := hame.ResultOf(id, state)
	if result.Status == session.Running {
		result.Status = session.Interrupted
		result.Reason = ErrGone.Error()
	}
	return result, nil
}

// catchUp waits a moment for new events, and folds them in.
func catchUp(ctx context.Context, store session.Store, id string, state *session.State) (*session.State, error) {
	moment, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
	defer cancel()
	if err := session.Wait(moment, store, id, state.Seq); err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return nil, err
	}
	for e, err := range store.Read(ctx, id, state.Seq) {
		if err == nil {
			state, err = session.Advance(ctx, store, id, state, e)
		}
		if err != nil {
			return nil, err
		}
	}
	return state, context.Cause(ctx)
}

func isOpen(h *harness.Harness, id string) bool {
	files, ok := h.Store().(*session.Files)
	return !ok || files.IsOpen(id)
}

// awaitClose gives a process in the background that is about to end the time to, so that
// the next command finds the session free.
func (l *Local) awaitClose(ctx context.Context, id string) {
	ctx, cancel := context.WithTimeout(ctx, 5*handOver)
	defer cancel()
	for ; isOpen(l.harness, id) && ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
		if g, err := visit(ctx, l.harness, id, false, nil); err == nil {
			stays := get[bool](g, "Stays")
			g.close()
			if stays {
				return
			}
		}
	}
}

// Stop cancels a session's run, whichever process has it, and in the background ends its jobs too.
func (l *Local) Stop(ctx context.Context, id string) (*hame.Result, error) {
	state, err := session.Load(ctx, l.harness.Store(), id)
	if err != nil {
		return nil, err
	}
	if state.Created.Parent != "" {
		return nil, fmt.Errorf("%w: a subagent stops with its parent, %q", ErrUnusable, state.Created.Parent)
	}
	if !Cancellable(state) && !isOpen(l.harness, id) {
		return hame.ResultOf(id, state), nil
	}
	a, err := l.Attach(ctx, id, harness.Options{Attended: true})
	if err != nil {
		return nil, err
	}
	if err := errors.Join(a.Stop(ctx), a.Close()); err != nil && !errors.Is(err, ErrGone) {
		return nil, err
	}
	l.awaitClose(ctx, id)
	return l.lastResult(ctx, id)
}

// AnswerAnywhere gives one answer to some questions, whichever process has the session. It
// reports whether the run then goes on by itself, as one in the background does.
func (l *Local) AnswerAnywhere(ctx context.Context, id string, questions []string, answer session.Answer, notice func(string)) (goesOn bool, err error) {
	for deadline := time.Now().Add(handOver); ; time.Sleep(20 * time.Millisecond) {
		a, err := l.Visit(ctx, id, harness.Options{})
		if err == nil && a.staysOnPause() {
			defer a.Close()
			return true, a.answerAll(ctx, questions, answer)
		} else if err == nil {
			a.Close()
		} else if !errors.Is(err, ErrGone) {
			return false, err
		}
		if !isOpen(l.harness, id) || time.Now().After(deadline) {
			break
		}
	}
	for _, q := range questions {
		if err := l.harness.Answer(ctx, id, q, answer); err != nil {
			return false, err
		}
	}
	state, err := session.Load(ctx, l.harness.Store(), id)
	if err != nil || state.Runner() != session.InBackground || len(state.Pending()) > 0 {
		return false, err
	}
	if _, err := Launch(ctx, Task{Session: id}, notice); err != nil {
		return false, fmt.Errorf("the answer is recorded, but the run cannot go on: %w", err)
	}
	return true, nil
}

func (a *Attached) staysOnPause() bool {
	g, ok := a.holder.(*guest)
	return ok && (g.Background || g.Attended)
}

func (a *Attached) answerAll(ctx context.Context, questions []string, answer session.Answer) error {
	if len(questions) == 0 {
		return a.Resume(ctx, nil)
	}
	for _, q := range questions {
		if err := a.Answer(ctx, q, answer); err != nil {
			return err
		}
	}
	return nil
}
