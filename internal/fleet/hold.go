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

// forgotten is how long a session stays open with no activity of its workflow.
const forgotten = 5 * time.Minute

var errCancelled = errors.New("cancelled by the user")

// hold is a session that is open on this worker, with its subagents. Its actions
// run apart from the activities that ask for them, and outlast those.
type hold struct {
	worker  *Worker
	id      string
	claim   int64
	session *harness.Session
	den     *den // nil on a shared volume

	// life ends when the session is let go; work also when its run is cancelled.
	life, work     context.Context
	detach, cancel context.CancelCauseFunc
	actions        sync.WaitGroup
	closed         chan struct{}

	mu      sync.Mutex
	members map[string]*member
	asking  int       // activities that are under way
	asked   time.Time // when the last of them ended
}

// member is the held session, or a subagent of it. The hold's mu guards it.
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

// holdOf returns the hold on a session or on the one above it, or nil.
func (w *Worker) holdOf(id string) *hold {
	w.mu.Lock()
	all := slices.Collect(maps.Values(w.holds))
	w.mu.Unlock()
	for _, h := range all {
		h.mu.Lock()
		_, found := h.members[id]
		h.mu.Unlock()
		if found {
			return h
		}
	}
	return nil
}

func (w *Worker) newHold(id string, claim int64) *hold {
	h := &hold{worker: w, id: id, claim: claim, closed: make(chan struct{}), members: map[string]*member{}}
	h.life, h.detach = context.WithCancelCause(w.life)
	h.work, h.cancel = context.WithCancelCause(h.life)
	return h
}

func newMember(ctx context.Context, s *hame.Session) *member {
	return &member{Session: s, ctx: ctx, news: make(chan struct{}), rested: make(chan struct{})}
}

// keep makes a hold known to activities, until it is detached.
func (w *Worker) keep(h *hold) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.life.Err() != nil {
		return errNotHere
	}
	h.members[h.id], h.asked = newMember(h.work, h.session.Session), time.Now()
	w.holds[h.id] = h
	w.closing.Go(func() {
		h.watch()
		h.release()
	})
	return nil
}

// watch takes in messages and answers as they are logged, and returns when the
// session is let go, or another worker has taken it over.
func (h *hold) watch() {
	heads, stop := h.worker.Store.Heads(h.id)
	defer stop()
	poll := time.NewTicker(pgstore.Poll)
	defer poll.Stop()
	for {
		select {
		case head := <-heads:
			if seq, err := strconv.ParseInt(head, 10, 64); err == nil && seq <= h.session.State().Seq {
				continue
			}
		case <-poll.C:
		case <-h.life.Done():
			return
		}
		if h.session.Log().Refresh(h.life) != nil || h.abandoned() {
			return
		}
	}
}

func (h *hold) abandoned() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.asking == 0 && time.Since(h.asked) > forgotten
}

func (h *hold) release() {
	w := h.worker
	h.mu.Lock() // no action begins after this
	h.detach(hame.ErrDetach)
	h.mu.Unlock()
	h.actions.Wait()
	if err := h.session.Close(); err != nil {
		w.Log.Warn("closing", "session", h.id, "error", err)
	}
	w.shelve(h.id, h.den)
	w.mu.Lock()
	delete(w.holds, h.id)
	w.mu.Unlock()
	<-w.places
	close(h.closed)
}

// close lets the session go, and waits until all that it started has ended.
func (h *hold) close(ctx context.Context) error {
	h.detach(hame.ErrDetach)
	select {
	case <-h.closed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (w *Worker) held(req flow.Request) *hold {
	w.mu.Lock()
	defer w.mu.Unlock()
	if h := w.holds[req.Root]; h != nil && h.claim == req.Claim {
		return h
	}
	return nil
}

// interrupt cancels the action under way, and so the run.
func (w *Worker) interrupt(ctx context.Context, req flow.Request) (flow.Result, error) {
	cancel, err := cancels(ctx, w.Store, req.Root, req.Cancel)
	if h := w.held(req); cancel && h != nil {
		h.cancel(errCancelled)
	}
	return flow.Result{}, err
}

// step performs the next action of a session, or joins the one under way. It
// returns early if that starts subagents, for the workflow to give each its own.
func (w *Worker) step(ctx context.Context, req flow.Request) (flow.Result, error) {
	h := w.held(req)
	if h == nil {
		return flow.Result{Lost: true}, nil
	}
	defer h.attend()()
	if _, err := w.interrupt(ctx, req); err != nil {
		return flow.Result{}, err
	}
	if req.Seen > h.session.State().Seq && h.session.Log().Refresh(h.life) != nil {
		h.detach(hame.ErrDetach)
	}
	m, a := h.begin(req.Session)
	if h.life.Err() != nil {
		return flow.Result{Lost: true}, nil
	} else if m == nil {
		return flow.Result{Next: session.Rest}, nil // a subagent that has reported already
	}
	for {
		h.mu.Lock()
		children, news := m.children[min(req.Children, len(m.children)):], m.news
		h.mu.Unlock()
		if len(children) > 0 {
			return flow.Result{Next: session.Act, Children: children}, nil
		}
		select {
		case <-a.done:
			return h.finish(m, a), nil
		case <-news:
		case <-ctx.Done():
			return flow.Result{}, ctx.Err()
		}
	}
}

func (h *hold) attend() (leave func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.asking++
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.asking, h.asked = h.asking-1, time.Now()
	}
}

// begin returns a member's action, which it starts if none is under way.
func (h *hold) begin(id string) (*member, *action) {
	h.mu.Lock()
	defer h.mu.Unlock()
	m := h.members[id]
	if id == h.id && m != nil && m.action == nil && h.worker.leaving.Err() != nil {
		h.detach(hame.ErrDetach)
	}
	if m == nil || h.life.Err() != nil {
		return nil, nil
	}
	if m.action == nil {
		a := &action{done: make(chan struct{})}
		m.action = a
		h.actions.Go(func() {
			defer close(a.done)
			if a.err = contain(func() error { return m.Step(m.ctx) }); errors.Is(a.err, errCrashed) {
				// Any other worker would crash in the same way.
				_ = m.Log().Append(m.ctx, session.FromHarness, &session.Ended{Status: session.Failed, Cause: session.CauseError, Reason: a.err.Error()})
			}
		})
	}
	return m, m.action
}

// finish says how a member stands after an action, and closes one that is at rest.
func (h *hold) finish(m *member, a *action) flow.Result {
	h.mu.Lock()
	defer h.mu.Unlock()
	if m.action == a {
		m.action = nil
	}
	state, root := m.State(), m.ID() == h.id
	next := session.Next(state)
	switch {
	case a.err != nil && next != session.Rest:
		h.worker.Log.Info("session lost", "session", m.ID(), "cause", a.err)
		h.detach(hame.ErrDetach)
		return flow.Result{Lost: true}
	case next != session.Rest:
	case root:
		h.worker.Log.Info("run stopped", "session", h.id, "status", state.Run.Status, "steps", state.Run.Spend.Steps)
		h.detach(hame.ErrDetach)
	case h.members[m.ID()] == m:
		delete(h.members, m.ID())
		close(m.rested)
	}
	return flow.Result{Next: next}
}

// delegate is hame.Call's Delegate, with the steps left to a child workflow. They
// come back to this worker, where the parent's gates, budget and workspace are.
func (h *hold) delegate(c *hame.Call, ctx context.Context, agent *hame.Agent, prompt string) (hame.Output, error) {
	child, err := c.Subagent(ctx, agent)
	if err != nil {
		return hame.Output{}, h.detachIfLost(err)
	}
	defer child.Close()
	in := hame.Input{}
	if state := child.State(); state.Run.Seq == 0 && len(state.Queue) == 0 {
		in.Text = prompt
	}
	// The first event fences the subagent's last worker out. If this one has been
	// fenced out itself, it finds that out before the subagent does anything.
	if err := errors.Join(child.Start(ctx, in), h.session.Log().Refresh(h.life)); err != nil {
		return hame.Output{}, h.detachIfLost(err)
	}
	if session.Next(child.State()) != session.Rest {
		m := h.adopt(ctx, c.Run.Session().ID(), child)
		select {
		case <-m.rested:
		case <-h.life.Done():
			h.mu.Lock()
			a := m.action
			h.mu.Unlock()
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
func (h *hold) detachIfLost(err error) error {
	if errors.Is(err, session.ErrConflict) || errors.Is(err, pgstore.ErrUnavailable) {
		h.detach(hame.ErrDetach)
	}
	return err
}

func (h *hold) adopt(ctx context.Context, parentID string, child *hame.Session) *member {
	h.mu.Lock()
	defer h.mu.Unlock()
	parent, m := h.members[parentID], newMember(ctx, child)
	h.members[child.ID()], parent.children = m, append(parent.children, child.ID())
	close(parent.news)
	parent.news = make(chan struct{})
	return m
}
