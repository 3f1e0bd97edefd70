package undo

import (
	"context"
	"fmt"
	"net/http/httptrace"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/feature/undo/snapshot"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

const (
	// firstDelay is how long a run's first snapshot waits for its request to
	// leave, with a model that does not say when it has.
	firstDelay = 50 * time.Millisecond
	// A snapshot that took less than cheapSnapshot, and less than a twentieth of its
	// age, is taken again before a change, to catch what the user did meanwhile.
	cheapSnapshot = 25 * time.Millisecond
	minAge        = 5 * time.Millisecond
)

// pendingSnapshot is a snapshot that is under way or done.
type pendingSnapshot struct {
	session    *hame.Session
	start      func()
	closesSpan bool // Whether it ends a span, and so is logged.
	// awaited says that a call waits for it and will log it, which saves an event.
	awaited atomic.Bool

	done  chan struct{}
	tree  snapshot.ID
	err   error
	began time.Time
	took  time.Duration

	opensSpan       bool // Whether a change has started from it.
	failureReported bool // Whether its failure has been made known.
}

// Middleware takes snapshots while the model thinks. A subagent's changes are
// covered by the call that started it, in its parent's log.
func (m *Manager) Middleware() hame.Middleware {
	return hame.Middleware{Name: name, WrapModel: m.wrapModel, WrapTool: m.wrapTool, OnEnd: m.onEnd}
}

func (m *Manager) latest(r *hame.Run) *pendingSnapshot {
	m.mu.Lock()
	defer m.mu.Unlock()
	if s := m.latestBySession[r.Session().ID()]; s != nil && s.session == r.Session() {
		return s
	}
	return nil
}

// newPending makes the session's next snapshot, and does not start it.
func (m *Manager) newPending(r *hame.Run) *pendingSnapshot {
	s := &pendingSnapshot{session: r.Session(), closesSpan: hasOpenSpan(r.State()), done: make(chan struct{})}
	s.start = sync.OnceFunc(func() {
		if !m.background(func() { m.startSnapshot(r, s) }) {
			s.err = m.ctx.Err()
			close(s.done)
		}
	})
	m.mu.Lock()
	defer m.mu.Unlock()
	m.latestBySession[r.Session().ID()] = s
	return s
}

func (m *Manager) startSnapshot(r *hame.Run, s *pendingSnapshot) {
	s.began = time.Now()
	s.tree, _, s.err = m.take(m.ctx)
	if s.err == nil && s.closesSpan && !s.awaited.Load() {
		s.err = r.Append(record{Tree: s.tree}.event())
	}
	s.took = time.Since(s.began)
	close(s.done)
	m.saveCache()
}

func (s *pendingSnapshot) wait(ctx context.Context) error {
	s.start()
	select {
	case <-s.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// succeeded reports whether the snapshot is done and good. Only then is a new one
// taken: one under way is left to finish, and a failure turns undo off for the run.
func (s *pendingSnapshot) succeeded() bool {
	select {
	case <-s.done:
		return s.err == nil
	default:
		return false
	}
}

func (m *Manager) wrapModel(ctx context.Context, c hame.ModelCall, next hame.ModelFunc) (*llm.Reply, error) {
	mayChange := slices.ContainsFunc(c.Run.Setup().Tools, func(t hame.Tool) bool { return !t.ReadOnly })
	switch last := m.latest(c.Run); {
	case !mayChange || c.Run.Session().Parent() != nil:
	case last == nil:
		s := m.newPending(c.Run)
		defer time.AfterFunc(firstDelay, s.start).Stop()
		ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { s.start() }})
	case last.succeeded():
		m.newPending(c.Run).start()
	default:
		last.start()
	}
	return next(ctx, c)
}

func (m *Manager) wrapTool(ctx context.Context, c *hame.Call, next hame.ToolFunc) (hame.Output, error) {
	if paths, changes := m.touches(c); changes && c.Run.Session().Parent() == nil {
		if err := m.beforeChange(ctx, c.Run, paths); err != nil {
			return hame.Output{}, err
		}
	}
	return next(ctx, c)
}

// touches says whether a call can change the workspace and, if known, where.
func (m *Manager) touches(c *hame.Call) (paths []string, changes bool) {
	if c.Tool.ReadOnly || len(c.Access) == 0 {
		return nil, !c.Tool.ReadOnly
	}
	for _, a := range c.Access {
		switch a.Kind {
		case session.Read, session.Network, session.Internal:
		case session.Write:
			if path, inside := strings.CutPrefix(a.Target, m.workspace+"/"); inside {
				paths = append(paths, path)
			}
		default:
			return nil, true
		}
	}
	return paths, paths != nil
}

func (m *Manager) beforeChange(ctx context.Context, r *hame.Run, paths []string) error {
	m.changing.Lock() // Parallel calls share one snapshot.
	defer m.changing.Unlock()
	s := m.latest(r)
	if s == nil {
		s = m.newPending(r)
	}
	s.awaited.Store(true)
	err := s.wait(ctx)
	if err == nil && s.err == nil && !s.opensSpan && m.outdated(s, paths) {
		s = m.newPending(r)
		err = s.wait(ctx)
	}
	if err != nil {
		return err
	}
	if s.err != nil {
		return s.reportFailure(r, m.workspace)
	}
	more := s.opensSpan
	s.opensSpan = true
	return r.Append(record{Tree: s.tree, By: byAgent, Paths: paths, More: more}.event())
}

func (m *Manager) outdated(s *pendingSnapshot, paths []string) bool {
	if age := time.Since(s.began); s.took < cheapSnapshot && age > max(minAge, 20*s.took) {
		return true
	}
	return slices.ContainsFunc(paths, func(path string) bool {
		var stat unix.Stat_t
		return unix.Lstat(m.workspace+"/"+path, &stat) == nil && stat.Ctim.Nano() > s.began.UnixNano()
	})
}

func (s *pendingSnapshot) reportFailure(r *hame.Run, workspace string) error {
	if s.failureReported {
		return nil
	}
	s.failureReported = true
	return r.Notice(fmt.Sprintf("Undo is off for this run, since there can be no snapshot of %s: %v.", workspace, s.err))
}

// onEnd closes the last span, so that what the user does next is told apart.
func (m *Manager) onEnd(ctx context.Context, r *hame.Run, _ *session.Ended) {
	s := m.latest(r)
	if hasOpenSpan(r.State()) {
		if s == nil || s.opensSpan || s.awaited.Load() {
			s = m.newPending(r)
		}
		s.wait(ctx)
		if s.err != nil {
			s.reportFailure(r, m.workspace) // If the log fails too, the run's end reports that.
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.latestBySession, r.Session().ID())
}
