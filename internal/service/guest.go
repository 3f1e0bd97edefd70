package service

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/hame/hame"
	"github.com/hame/hame/harness"
	"github.com/hame/hame/internal/process/socket"
	"github.com/hame/hame/session"
)

// ErrGone says that no process has a session open, or no longer.
var ErrGone = errors.New("the process that had the session open has ended")

// answerTime is how long a host has for a call that does no work. One may be suspended.
const answerTime = 3 * time.Second

// guest is a session that another process has open.
type guest struct {
	id    string
	store session.Store
	rpc   *jsonrpc2.Conn
	welcome
	lastCall atomic.Uint64
	// known has the latest value of each getter, for a time when the host does not answer.
	known    sync.Map
	silentAt atomic.Int64

	// observe is nil unless the guest follows the session's state.
	observe func(hame.Update)
	loaded  chan struct{}
	mu      sync.Mutex
	state   *session.State
	told    int64         // The last event that observe has had.
	moved   chan struct{} // Closed, and replaced, when told changes.
}

// visit connects to a session's host, or fails with ErrGone.
func visit(ctx context.Context, h *harness.Harness, id string, hold bool, observe func(hame.Update)) (*guest, error) {
	return visitAt(ctx, h, socketOf(h, id), id, hold, observe)
}

func visitAt(ctx context.Context, h *harness.Harness, path, id string, hold bool, observe func(hame.Update)) (*guest, error) {
	conn, err := socket.Dial(path)
	if err != nil {
		return nil, ErrGone
	}
	g := &guest{id: id, store: h.Store(), observe: observe, loaded: make(chan struct{}), state: &session.State{}, moved: make(chan struct{})}
	g.rpc = jsonrpc2.NewConn(context.WithoutCancel(ctx), jsonrpc2.NewPlainObjectStream(conn), g, jsonrpc2.SetLogger(silent{}))
	if err := g.greet(ctx, greeting{Version: protocolVersion, Hold: hold, Updates: observe != nil}); err != nil {
		return nil, errors.Join(err, g.close())
	}
	return g, nil
}

// greet reads the log after the host has begun to queue updates, so that none falls between.
func (g *guest) greet(ctx context.Context, hello greeting) error {
	defer close(g.loaded)
	patience := answerTime
	if hello.Hold { // That waits for a command under way.
		patience = time.Minute
	}
	bounded, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("%w, which does not answer; if it is suspended, resume it", session.ErrBusy))
	defer cancel()
	if _, err := g.request(bounded, &g.welcome, "Greet", hello); err != nil || g.observe == nil {
		return err
	}
	state, err := session.Load(ctx, g.store, g.id)
	if err == nil {
		g.state = state
		g.told = state.Seq
	} else if !errors.Is(err, session.ErrNotFound) {
		return err
	}
	return nil
}

// Handle implements jsonrpc2.Handler. It folds the host's events into the state, and passes each update on.
func (g *guest) Handle(ctx context.Context, rpc *jsonrpc2.Conn, req *jsonrpc2.Request) {
	var u hame.Update
	if req.Params == nil || json.Unmarshal(*req.Params, &u) != nil || g.observe == nil {
		return
	}
	<-g.loaded
	if u.Event == nil || u.Session != g.id {
		g.observe(u)
		return
	}
	state := g.State()
	if u.Event.Seq <= state.Seq {
		return
	}
	next, err := session.Advance(ctx, g.store, g.id, state, *u.Event)
	if err != nil {
		rpc.Close()
		return
	}
	g.mu.Lock()
	g.state = next
	g.mu.Unlock()
	g.observe(u)
	g.tell(next.Seq)
}

// tell notes that the events up to seq have been passed on.
func (g *guest) tell(seq int64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.told = seq
	close(g.moved)
	g.moved = make(chan struct{})
}

func (g *guest) State() *session.State {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.state
}

// request makes a call, and returns the session's last event as of its end.
func (g *guest) request(ctx context.Context, value any, name string, args ...any) (seq int64, err error) {
	id := jsonrpc2.ID{Num: g.lastCall.Add(1)}
	var r reply
	err = g.rpc.Call(ctx, name, append([]any{}, args...), &r, jsonrpc2.PickID(id))
	switch {
	case err != nil && ctx.Err() != nil:
		go g.rpc.Notify(context.WithoutCancel(ctx), "cancel", id)
		return 0, context.Cause(ctx)
	case err != nil:
		return 0, ErrGone
	case value != nil && r.Value != nil:
		err = json.Unmarshal(r.Value, value)
	}
	if r.Error != nil {
		return r.Seq, r.Error
	}
	return r.Seq, err
}

// call returns once the state shows what the call did, as it would in the host.
func (g *guest) call(ctx context.Context, value any, name string, args ...any) error {
	seq, err := g.request(ctx, value, name, args...)
	for g.observe != nil {
		g.mu.Lock()
		told, moved := g.told, g.moved
		g.mu.Unlock()
		if told >= seq {
			break
		}
		select {
		case <-moved:
		case <-g.gone():
			return err
		case <-ctx.Done():
			return err
		}
	}
	return err
}

func (g *guest) do(ctx context.Context, name string, args ...any) error {
	return g.call(ctx, nil, name, args...)
}

// get calls a getter. A front end draws with these, so it does not wait twice for a silent host.
func get[T any](g *guest, name string, args ...any) (value T) {
	if time.Since(time.Unix(0, g.silentAt.Load())) > 10*answerTime {
		ctx, cancel := context.WithTimeout(context.Background(), answerTime)
		defer cancel()
		if _, err := g.request(ctx, &value, name, args...); err == nil {
			g.known.Store(name, value)
			return value
		}
		g.silentAt.Store(time.Now().UnixNano())
	}
	last, _ := g.known.Load(name)
	value, _ = last.(T)
	return value
}

func (g *guest) needsWait() bool {
	select {
	case <-g.gone():
		return false
	default:
		return get[bool](g, "NeedsWait")
	}
}

// wait leaves the run to the host if ctx ends for any cause but ErrCancelled.
func (g *guest) wait(ctx context.Context) (result *hame.Result) {
	err := g.call(ctx, &result, "Wait")
	if err != nil && errors.Is(context.Cause(ctx), ErrCancelled) {
		ctx = context.WithoutCancel(ctx)
		err = errors.Join(g.Cancel(ctx, g.id, ""), g.call(ctx, &result, "Wait"))
	}
	if err == nil {
		return result
	}
	state, loadErr := session.Load(context.WithoutCancel(ctx), g.store, g.id)
	if loadErr != nil {
		state = g.State()
	}
	result = hame.ResultOf(g.id, state)
	if errors.Is(err, ErrGone) && result.Status == session.Running {
		result.Status = session.Interrupted
		result.Reason = ErrGone.Error()
	}
	return result
}

func (g *guest) gone() <-chan struct{} { return g.rpc.DisconnectNotify() }

func (g *guest) close() error {
	_ = g.rpc.Close() // It fails only if the host has gone first.
	return nil
}
