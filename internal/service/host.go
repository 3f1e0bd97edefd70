package service

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/hame/hame"
	"github.com/hame/hame/harness"
	"github.com/hame/hame/internal/process/socket"
)

const (
	// A guest loses deltas once maxDeltas updates wait for it, and its connection at maxUpdates.
	maxDeltas  = 10_000
	maxUpdates = 100_000
	// farewell is how long guests have to take the last updates of a session that closes.
	farewell = time.Second
)

// sharing is the host's side of an open session's socket.
type sharing struct {
	slot     *slot
	session  atomic.Pointer[harness.Session]
	listener *socket.Listener
	attended bool
	// unreachable says why there is no listener.
	unreachable error
	// changed gets a value when something has happened that may make the session idle.
	changed chan struct{}

	mu       sync.Mutex
	guests   []*connection
	closed   bool
	unlogged unlogged
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// listen may be called only while the session's lock is held.
func (sh *sharing) listen() (err error) {
	path := socketOf(sh.slot.service.harness, sh.slot.id)
	if path == "" {
		return errors.New("its store is not in files")
	}
	if sh.listener, err = socket.Listen(path); err != nil {
		return err
	}
	go func() {
		for {
			conn, err := sh.listener.Accept()
			if err != nil {
				return
			}
			go sh.serve(conn)
		}
	}()
	return nil
}

func (sh *sharing) observe(u hame.Update) {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	sh.unlogged.observe(u, 0)
	for _, c := range sh.guests {
		c.enqueue(u)
	}
	if u.Event != nil {
		signal(sh.changed)
	}
}

// held reports whether a guest wants the session kept open.
func (sh *sharing) held() bool {
	if sh == nil {
		return false
	}
	sh.mu.Lock()
	defer sh.mu.Unlock()
	return slices.ContainsFunc(sh.guests, func(c *connection) bool { return c.greeting.Hold })
}

// close comes before the session's lock is released, since the next host takes the socket's name.
func (sh *sharing) close() {
	sh.mu.Lock()
	guests := slices.Clone(sh.guests)
	sh.closed = true
	sh.mu.Unlock()
	if sh.listener != nil {
		sh.listener.Close()
	}
	for _, c := range guests {
		close(c.closing)
	}
}

// connection is one guest.
type connection struct {
	*sharing
	conn     net.Conn
	seat     seat
	greeting greeting
	left     bool     // The sharing's mu guards these two.
	calls    sync.Map // A call's id to its cancel function.
	welcomed chan struct{}
	closing  chan struct{}

	queueMu sync.Mutex
	queue   []hame.Update
	ready   chan struct{}
}

func (sh *sharing) serve(conn net.Conn) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	c := &connection{sharing: sh, conn: conn, seat: seat{slot: sh.slot}, welcomed: make(chan struct{}, 1), closing: make(chan struct{}), ready: make(chan struct{}, 1)}
	rpc := jsonrpc2.NewConn(ctx, jsonrpc2.NewPlainObjectStream(conn), c, jsonrpc2.SetLogger(silent{}))
	defer c.leave()
	defer rpc.Close()
	select { // A guest takes no update until it has been welcomed.
	case <-c.welcomed:
	case <-rpc.DisconnectNotify():
		return
	}
	for {
		select {
		case <-c.ready:
			c.flush(ctx, rpc)
		case <-c.closing:
			_ = conn.SetWriteDeadline(time.Now().Add(farewell)) // It fails only once the guest has gone.
			c.flush(ctx, rpc)
			return
		case <-rpc.DisconnectNotify():
			return
		}
	}
}

// silent keeps the library from writing on a terminal that somebody has left.
type silent struct{}

func (silent) Printf(string, ...any) {}

func (c *connection) enqueue(u hame.Update) {
	c.queueMu.Lock()
	defer c.queueMu.Unlock()
	switch {
	case !c.greeting.Updates || u.Delta != nil && len(c.queue) >= maxDeltas:
		return
	case len(c.queue) >= maxUpdates:
		c.conn.Close()
		return
	case u.Delta != nil:
		u.Delta = new(*u.Delta)
	}
	c.queue = append(c.queue, u)
	signal(c.ready)
}

func (c *connection) flush(ctx context.Context, rpc *jsonrpc2.Conn) {
	c.queueMu.Lock()
	updates := c.queue
	c.queue = nil
	c.queueMu.Unlock()
	for _, u := range updates {
		if rpc.Notify(ctx, "update", u) != nil {
			rpc.Close()
			return
		}
	}
}

// Handle implements jsonrpc2.Handler.
func (c *connection) Handle(ctx context.Context, rpc *jsonrpc2.Conn, req *jsonrpc2.Request) {
	var args json.RawMessage
	if req.Params != nil {
		args = *req.Params
	}
	if req.Notif { // The guest has given up on a call.
		var id jsonrpc2.ID
		if json.Unmarshal(args, &id) == nil {
			if cancel, ok := c.calls.Load(id); ok {
				cancel.(context.CancelFunc)()
			}
		}
		return
	}
	callCtx, cancel := context.WithCancel(ctx)
	c.calls.Store(req.ID, cancel)
	go func() {
		defer c.calls.Delete(req.ID)
		defer cancel()
		_ = rpc.Reply(ctx, req.ID, c.call(callCtx, req.Method, args)) // serve sees a guest leave
		signal(c.welcomed)
	}()
}

func (c *connection) call(ctx context.Context, name string, args json.RawMessage) (r reply) {
	do := c.methods()[name]
	if do == nil {
		return reply{Error: asHostError(fmt.Errorf("%w: there is no method %.80q", ErrInvalid, name))}
	}
	value, err := do(ctx, args)
	if errors.Is(err, harness.ErrReopen) {
		err = c.slot.reopen(ctx, name == "SetMode")
	}
	encoded, encodeErr := json.Marshal(value)
	return reply{Seq: c.session.Load().State().Seq, Value: encoded, Error: asHostError(errors.Join(err, encodeErr))}
}

func (c *connection) greet(_ context.Context, args json.RawMessage) (any, error) {
	var g greeting
	if err := decode(args, &g); err != nil {
		return nil, err
	}
	if g.Version != protocolVersion {
		return nil, fmt.Errorf("%w: another release of hame has session %q open; let it end, or stop it with that release", ErrUnusable, c.slot.id)
	}
	s := c.slot
	if g.Hold { // The session must not be closed between the check and the count.
		s.mu.Lock()
		defer s.mu.Unlock()
		c.seat.join()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed || c.left || slices.Contains(c.guests, c) {
		return nil, ErrGone
	}
	c.greeting = g
	c.guests = append(c.guests, c)
	for _, d := range c.unlogged.deltas(s.id) {
		c.enqueue(hame.Update{Session: s.id, Delta: &d.Delta})
	}
	s.service.acquire(s.id)
	return welcome{Background: s.background.Load(), Attended: c.attended}, nil
}

func (c *connection) leave() {
	c.mu.Lock()
	c.left = true
	i := slices.Index(c.guests, c)
	if i >= 0 {
		c.guests = slices.Delete(c.guests, i, i+1)
	}
	c.mu.Unlock()
	if i < 0 {
		return
	}
	s := c.slot
	defer s.release()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rest()
	signal(c.changed)
}
