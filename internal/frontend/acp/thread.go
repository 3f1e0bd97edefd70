package acp

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/coder/acp-go-sdk"

	"github.com/hame/hame"
	"github.com/hame/hame/harness"
	"github.com/hame/hame/internal/service"
	"github.com/hame/hame/policy"
	"github.com/hame/hame/session"
)

// maxDeltas is how far an editor may fall behind before live output is dropped.
const maxDeltas = 10_000

// thread is one open session.
type thread struct {
	service *service.Local
	store   session.Store
	editor  *acp.AgentSideConnection
	id      acp.SessionId
	options harness.Options

	turn     sync.Mutex // held for a prompt
	streamed bool       // some of the coming reply has been shown

	mu      sync.Mutex
	session *service.Attached
	cancel  context.CancelFunc
	updates []hame.Update
	wake    chan struct{}
}

func (t *thread) current() *service.Attached {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.session
}

func (t *thread) reopen(ctx context.Context) error {
	s, err := t.service.Attach(context.WithoutCancel(ctx), string(t.id), t.options)
	if err == nil {
		t.mu.Lock()
		t.session = s
		t.mu.Unlock()
	}
	return err
}

func (t *thread) setMode(ctx context.Context, mode string) error {
	err := t.current().SetMode(ctx, policy.Mode(mode))
	if errors.Is(err, harness.ErrReopen) && t.turn.TryLock() {
		defer t.turn.Unlock()
		t.options.Mode = mode
		return errors.Join(t.current().Close(), t.reopen(ctx))
	}
	return err
}

func (t *thread) close() {
	t.mu.Lock()
	if t.cancel != nil {
		t.cancel()
	}
	t.mu.Unlock()
	t.turn.Lock()
	defer t.turn.Unlock()
	t.current().Close()
}

// observe only queues, as the run must not wait for the editor.
func (t *thread) observe(u hame.Update) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if u.Event != nil || u.Delta.Output == "" || len(t.updates) < maxDeltas {
		t.updates = append(t.updates, u)
	}
	select {
	case t.wake <- struct{}{}:
	default:
	}
}

func (t *thread) prompt(ctx context.Context, blocks []acp.ContentBlock) (acp.StopReason, error) {
	in, err := inputOf(blocks)
	if err != nil {
		return "", errors.Join(errInvalid, err)
	}
	t.turn.Lock()
	defer t.turn.Unlock()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	t.mu.Lock()
	t.cancel = cancel
	t.mu.Unlock()
	if err := t.deliver(ctx, in); err != nil {
		return "", err
	}
	return t.finishTurn(ctx)
}

// deliver sends a prompt, or gives it as the answer if the last turn ended on a question.
func (t *thread) deliver(ctx context.Context, in hame.Input) error {
	s := t.current()
	if pending := s.State().Pending(); len(pending) > 0 && pending[0].Text != "" && in.Attachments == nil {
		return s.Answer(ctx, pending[0].ID, session.Answer{Allow: true, Text: in.Text})
	}
	return s.Send(ctx, in, service.Prompt)
}

// finishTurn shows the run and puts its questions, until the user's words are needed.
func (t *thread) finishTurn(ctx context.Context) (acp.StopReason, error) {
	for {
		result := t.watch(ctx)
		if result.Status != session.Paused || len(result.Pending) == 0 {
			return t.stopReason(ctx, result)
		}
		answered, err := t.askAll(ctx)
		switch {
		case ctx.Err() != nil || errors.Is(err, errDismissed):
			// This also ends any call that was just approved, and has not run.
			if err := t.current().Cancel(context.WithoutCancel(ctx)); err != nil {
				return "", err
			}
		case err != nil:
			return "", err
		case !answered:
			return acp.StopReasonEndTurn, nil
		}
	}
}

// watch shows the updates, in order, until the session is at rest.
func (t *thread) watch(ctx context.Context) (result *hame.Result) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		result = t.current().Wait(ctx)
	}()
	for running := true; running; {
		select {
		case <-t.wake:
		case <-done:
			running = false
		}
		t.mu.Lock()
		updates := t.updates
		t.updates = nil
		t.mu.Unlock()
		for _, u := range updates {
			t.show(ctx, u)
		}
	}
	return result
}

func (t *thread) stopReason(ctx context.Context, r *hame.Result) (acp.StopReason, error) {
	switch {
	case r.Status == session.Done:
		return acp.StopReasonEndTurn, nil
	case r.Status == session.Cancelled:
		return acp.StopReasonCancelled, nil
	case r.Cause == session.CauseRefusal:
		return acp.StopReasonRefusal, nil
	case r.Status == session.Failed:
		return "", errors.New(r.Reason)
	}
	t.send(ctx, acp.UpdateAgentMessageText("\n\n"+strings.TrimSpace("Stopped: "+r.Reason+"\n"+r.Account)))
	if r.Status != session.Limit {
		return acp.StopReasonEndTurn, nil
	}
	if r.Cause == session.CauseTokens || r.Cause == session.CauseOutput {
		return acp.StopReasonMaxTokens, nil
	}
	return acp.StopReasonMaxTurnRequests, nil
}

// send goes on after a cancel, since the editor still wants the last updates.
func (t *thread) send(ctx context.Context, update acp.SessionUpdate) {
	_ = t.editor.SessionUpdate(context.WithoutCancel(ctx), acp.SessionNotification{SessionId: t.id, Update: update}) // Serve sees the editor leave
}

// announce tells the editor of the slash commands.
func (t *thread) announce(ctx context.Context) {
	var commands []acp.AvailableCommand
	for _, c := range t.current().Commands() {
		commands = append(commands, acp.AvailableCommand{Name: c.Name, Description: c.Description})
	}
	if commands != nil {
		t.send(ctx, acp.SessionUpdate{AvailableCommandsUpdate: &acp.SessionAvailableCommandsUpdate{AvailableCommands: commands}})
	}
}
