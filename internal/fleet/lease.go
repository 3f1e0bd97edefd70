package fleet

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/hame/hame"
	"github.com/hame/hame/harness"
	"github.com/hame/hame/internal/fleet/flow"
	"github.com/hame/hame/internal/fleet/pgstore"
	"github.com/hame/hame/session"
)

// maxUnattended is how long a session stays open with no activity of its workflow.
const maxUnattended = 5 * time.Minute

var errCancelled = errors.New("cancelled by the user")

// lease is a session that is open on this worker, with its subagents. Its actions
// run apart from the activities that ask for them, and outlast those.
type lease struct {
	worker    *Worker
	id        string
	claim     int64
	session   *harness.Session
	workspace *localWorkspace // nil on a shared volume

	// life ends when the session is let go; work also when its run is cancelled.
	life, work     context.Context
	detach, cancel context.CancelCauseFunc
	actions        sync.WaitGroup
	closed         chan struct{}

	mu           sync.Mutex
	members      map[string]*member
	activities   int       // activities that are under way
	lastActivity time.Time // when the last of them ended
}

// member is the leased session, or a subagent of it. The lease's mu guards it.
type member struct {
	*hame.Session
	ctx    context.Context
	action *action // under way, or not yet reported
	// children lists the subagents that it has started, and news closes at the next.
	children []string
	news     chan struct{}
	rested   chan struct{}
}

type action struct {
	done chan struct{}
	err  error
}

// leaseOf returns the lease on a session or on the one above it, or nil.
func (w *Worker) leaseOf(id string) *lease {
	w.mu.Lock()
	all := slices.Collect(maps.Values(w.leases))
	w.mu.Unlock()
	for _, l := range all {
		l.mu.Lock()
		_, found := l.members[id]
		l.mu.Unlock()
		if found {
			return l
		}
	}
	return nil
}

func (w *Worker) newLease(id string, claim int64) *lease {
	l := &lease{worker: w, id: id, claim: claim, closed: make(chan struct{}), members: map[string]*member{}}
	l.life, l.detach = context.WithCancelCause(w.life)
	l.work, l.cancel = context.WithCancelCause(l.life)
	return l
}

func newMember(ctx context.Context, s *hame.Session) *member {
	return &member{Session: s, ctx: ctx, news: make(chan struct{}), rested: make(chan struct{})}
}

// keep makes a lease known to activities, until it is detached.
func (w *Worker) keep(l *lease) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.life.Err() != nil {
		return errNotHere
	}
	l.members[l.id] = newMember(l.work, l.session.Session)
	l.lastActivity = time.Now()
	w.leases[l.id] = l
	w.closing.Go(func() {
		l.watch()
		l.release()
	})
	return nil
}

// watch takes in messages and answers as they are logged, and returns when the
// session is let go, or another worker has taken it over.
func (l *lease) watch() {
	heads, stop := l.worker.Store.Heads(l.id)
	defer stop()
	poll := time.NewTicker(pgstore.Poll)
	defer poll.Stop()
	for {
		select {
		case head := <-heads:
			if seq, err := strconv.ParseInt(head, 10, 64); err == nil && seq <= l.session.State().Seq {
				continue
			}
		case <-poll.C:
		case <-l.life.Done():
			return
		}
		if l.session.Log().Refresh(l.life) != nil || l.abandoned() {
			return
		}
	}
}

func (l *lease) abandoned() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.activities == 0 && time.Since(l.lastActivity) > maxUnattended
}

func (l *lease) release() {
	w := l.worker
	l.mu.Lock() // no action begins after this
	l.detach(hame.ErrDetach)
	l.mu.Unlock()
	l.actions.Wait()
	if err := l.session.Close(); err != nil {
		w.Log.Warn("closing", "session", l.id, "error", err)
	}
	w.keepIdle(l.id, l.workspace)
	w.mu.Lock()
	delete(w.leases, l.id)
	w.mu.Unlock()
	<-w.runningSlots
	close(l.closed)
}

// close lets the session go, and waits until all that it started has ended.
func (l *lease) close(ctx context.Context) error {
	l.detach(hame.ErrDetach)
	select {
	case <-l.closed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (w *Worker) leaseFor(req flow.Request) *lease {
	w.mu.Lock()
	defer w.mu.Unlock()
	if l := w.leases[req.Root]; l != nil && l.claim == req.Claim {
		return l
	}
	return nil
}

// interrupt cancels the action under way, and so the run.
func (w *Worker) interrupt(ctx context.Context, req flow.Request) (flow.Result, error) {
	cancel, err := cancels(ctx, w.Store, req.Root, req.Cancel)
	if l := w.leaseFor(req); cancel && l != nil {
		l.cancel(errCancelled)
	}
	return flow.Result{}, err
}

// step performs the next action of a session, or joins the one under way. It
// returns early if that starts subagents, for the workflow to give each its own.
func (w *Worker) step(ctx context.Context, req flow.Request) (flow.Result, error) {
	l := w.leaseFor(req)
	if l == nil {
		return flow.Result{Lost: true}, nil
	}
	defer l.beginActivity()()
	if _, err := w.interrupt(ctx, req); err != nil {
		return flow.Result{}, err
	}
	if req.Seen > l.session.State().Seq && l.session.Log().Refresh(l.life) != nil {
		l.detach(hame.ErrDetach)
	}
	m, a := l.begin(req.Session)
	if l.life.Err() != nil {
		return flow.Result{Lost: true}, nil
	}
	if m == nil {
		return flow.Result{Next: session.Rest}, nil // a subagent that has reported already
	}
	for {
		l.mu.Lock()
		children := m.children[min(req.Children, len(m.children)):]
		news := m.news
		l.mu.Unlock()
		if len(children) > 0 {
			return flow.Result{Next: session.Act, Children: children}, nil
		}
		select {
		case <-a.done:
			return l.finish(m, a), nil
		case <-news:
		case <-ctx.Done():
			return flow.Result{}, ctx.Err()
		}
	}
}

func (l *lease) beginActivity() (leave func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.activities++
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.activities--
		l.lastActivity = time.Now()
	}
}

// begin returns a member's action, which it starts if none is under way.
func (l *lease) begin(id string) (*member, *action) {
	l.mu.Lock()
	defer l.mu.Unlock()
	m := l.members[id]
	if id == l.id && m != nil && m.action == nil && l.worker.leaving.Err() != nil {
		l.detach(hame.ErrDetach)
	}
	if m == nil || l.life.Err() != nil {
		return nil, nil
	}
	if m.action == nil {
		a := &action{done: make(chan struct{})}
		m.action = a
		l.actions.Go(func() {
			defer close(a.done)
			a.err = recovering(func() error { return m.Step(m.ctx) })
			if errors.Is(a.err, errCrashed) {
				// Any other worker would crash in the same way.
				_ = m.Log().Append(m.ctx, session.FromHarness, &session.Ended{Status: session.Failed, Cause: session.CauseError, Reason: a.err.Error()})
			}
		})
	}
	return m, m.action
}

// finish says how a member stands after an action, and closes one that is at rest.
func (l *lease) finish(m *member, a *action) flow.Result {
	l.mu.Lock()
	defer l.mu.Unlock()
	if m.action == a {
		m.action = nil
	}
	state := m.State()
	root := m.ID() == l.id
	next := session.Next(state)
	switch {
	case a.err != nil && next != session.Rest:
		l.worker.Log.Info("session lost", "session", m.ID(), "cause", a.err)
		l.detach(hame.ErrDetach)
		return flow.Result{Lost: true}
	case next != session.Rest:
	case root:
		l.worker.Log.Info("run stopped", "session", l.id, "status", state.Run.Status, "steps", state.Run.Spend.Steps)
		l.detach(hame.ErrDetach)
	case l.members[m.ID()] == m:
		delete(l.members, m.ID())
		close(m.rested)
	}
	return flow.Result{Next: next}
}

// delegate is hame.Call's Delegate, with the steps left to a child workflow. They
// come back to this worker, where the parent's gates, budget and workspace are.
func (l *lease) delegate(c *hame.Call, ctx context.Context, agent *hame.Agent, prompt string) (hame.Output, error) {
	child, err := c.Subagent(ctx, agent)
	if err != nil {
		return hame.Output{}, l.detachIfLost(err)
	}
	defer child.Close()
	in := hame.Input{}
	if state := child.State(); state.Run.Seq == 0 && len(state.Queue) == 0 {
		in.Text = prompt
	}
	// The first event fences the subagent's last worker out. If this one has been
	// fenced out itself, it finds that out before the subagent does anything.
	if err := errors.Join(child.Start(ctx, in), l.session.Log().Refresh(l.life)); err != nil {
		return hame.Output{}, l.detachIfLost(err)
	}
	if session.Next(child.State()) != session.Rest {
		m := l.adopt(ctx, c.Run.Session().ID(), child)
		select {
		case <-m.rested:
		case <-l.life.Done():
			l.mu.Lock()
			a := m.action
			l.mu.Unlock()
			if a != nil {
				<-a.done
			}
			return hame.Output{}, hame.ErrDetach
		}
	}
	return c.Report(hame.ResultOf(child.ID(), child.State()), child.State())
}

// detachIfLost lets the session go if err says that another worker has it, or
// that the database is away. It returns err.
func (l *lease) detachIfLost(err error) error {
	if errors.Is(err, session.ErrConflict) || errors.Is(err, pgstore.ErrUnavailable) {
		l.detach(hame.ErrDetach)
	}
	return err
}

func (l *lease) adopt(ctx context.Context, parentID string, child *hame.Session) *member {
	l.mu.Lock()
	defer l.mu.Unlock()
	parent := l.members[parentID]
	m := newMember(ctx, child)
	l.members[child.ID()] = m
	parent.children = append(parent.children, child.ID())
	close(parent.news)
	parent.news = make(chan struct{})
	return m
}
