package acp

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/coder/acp-go-sdk"

	"github.com/hame/hame"
	"github.com/hame/hame/harness"
	"github.com/hame/hame/policy"
	"github.com/hame/hame/session"
)

// maxDeltas is how far an editor may fall behind before live output is dropped.
const maxDeltas = 10_000

// thread is one open session.
type thread struct {
	harness *harness.Harness
	editor  *acp.AgentSideConnection
	id      acp.SessionId
	options harness.Options

	turn     sync.Mutex // held for a prompt
	streamed bool       // some of the coming reply has been shown

	mu      sync.Mutex
	session *harness.Session
	cancel  context.CancelFunc
	updates []hame.Update
	wake    chan struct{}
}

func (t *thread) current() *harness.Session {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.session
}

func (t *thread) reopen(ctx context.Context) error {
	s, err := t.harness.Open(context.WithoutCancel(ctx), string(t.id), t.options)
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
	// The last turn ended on a question, so this is its answer.
	if pending := t.current().State().Pending(); len(pending) > 0 && pending[0].Text != "" && in.Attachments == nil {
		err, in.Text = t.current().Answer(ctx, pending[0].ID, session.Answer{Allow: true, Text: in.Text}), ""
	}
	for ; err == nil; in = (hame.Input{}) {
		var result *hame.Result
		if result, err = t.run(ctx, in); result == nil {
			break
		}
		if result.Status != session.Paused || len(result.Pending) == 0 {
			return t.stopReason(ctx, result)
		}
		var answered bool
		if answered, err = t.askAll(ctx); ctx.Err() != nil || errors.Is(err, errDismissed) {
			// Going on with a cancelled context ends the run, and with it any call just approved.
			cancel()
			err = nil
		} else if !answered && err == nil {
			return acp.StopReasonEndTurn, nil
		}
	}
	return "", err
}

// run shows the updates, in order, while the session runs.
func (t *thread) run(ctx context.Context, in hame.Input) (result *hame.Result, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		result, err = t.current().Run(ctx, in)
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
	return result, err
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
