package acp

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"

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

	turn     sync.Mutex // held for a prompt, and while updates are shown
	streamed bool       // some of the coming reply has been shown
	sent     bool       // the next message in the log is the editor's own
	// shown is the last event that the editor has had, and asked the last pause that it was asked about.
	shown, asked int64
	// stopFollowing ends follow, and news wakes that.
	stopFollowing context.CancelFunc
	news          chan struct{}

	prompting atomic.Bool

	mu      sync.Mutex
	session *service.Attached
	cancel  context.CancelCauseFunc
	asking  map[string]context.CancelCauseFunc // by question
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
	if errors.Is(err, harness.ErrReopen) && t.current().State().Run.Status != session.Running && !t.prompting.Load() {
		t.turn.Lock()
		defer t.turn.Unlock()
		t.options.Mode = mode
		return errors.Join(t.current().Close(), t.reopen(ctx))
	}
	return err
}

// errLeft cancels only a run that this process owns.
var errLeft = errors.New("the editor has closed the session")

func (t *thread) close() {
	t.stopFollowing()
	t.mu.Lock()
	if t.cancel != nil {
		t.cancel(errLeft)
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
	if u.Event != nil && u.Session == string(t.id) {
		t.withdrawQuestions(*u.Event)
	}
	for _, waiter := range []chan struct{}{t.wake, t.news} {
		select {
		case waiter <- struct{}{}:
		default:
		}
	}
}

func (t *thread) prompt(ctx context.Context, blocks []acp.ContentBlock) (acp.StopReason, error) {
	in, err := inputOf(blocks)
	if err != nil {
		return "", errors.Join(errInvalid, err)
	}
	t.turn.Lock()
	defer t.turn.Unlock()
	select {
	case <-t.current().Gone():
		if err := t.reopen(ctx); err != nil {
			return "", err
		}
	default:
	}
	t.prompting.Store(true)
	defer t.prompting.Store(false)
	request := ctx
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(request))
	defer cancel(nil)
	defer context.AfterFunc(request, func() { cancel(t.whyCancelled()) })()
	defer func() { t.asked = t.current().State().Seq }()
	t.showUpdates(ctx)
	t.mu.Lock()
	t.cancel = cancel
	t.mu.Unlock()
	if err := t.deliver(ctx, in); err != nil {
		return "", err
	}
	return t.finishTurn(ctx)
}

// whyCancelled tells the user's stop from the end of the connection, which the SDK reports alike.
func (t *thread) whyCancelled() error {
	select {
	case <-t.editor.Done():
		return errLeft
	default:
		return service.ErrCancelled
	}
}

// deliver sends a prompt, or gives it as the answer if the last turn ended on a question.
func (t *thread) deliver(ctx context.Context, in hame.Input) error {
	s := t.current()
	if pending := s.State().Pending(); len(pending) > 0 && pending[0].Text != "" && in.Attachments == nil {
		return s.Answer(ctx, pending[0].ID, session.Answer{Allow: true, Text: in.Text})
	}
	err := s.Send(ctx, in, service.Prompt)
	if errors.Is(err, hame.ErrRunning) { // It was started elsewhere.
		err = s.Send(ctx, in, service.Steer)
	}
	t.sent = err == nil
	return err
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
		case errors.Is(context.Cause(ctx), errLeft) && t.current().IsGuest():
			return acp.StopReasonCancelled, nil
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
		t.showUpdates(ctx)
	}
	return result
}

func (t *thread) showUpdates(ctx context.Context) {
	t.mu.Lock()
	updates := t.updates
	t.updates = nil
	t.mu.Unlock()
	for _, u := range updates {
		t.show(ctx, u)
	}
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
