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
	// A snapshot that costs under quick, and under a twentieth of its age, is
	// taken again before a change, to catch what the user did meanwhile.
	quick  = 25 * time.Millisecond
	minAge = 5 * time.Millisecond
)

// pendingSnapshot is a snapshot that is under way or done.
type pendingSnapshot struct {
	session *hame.Session
	start   func()
	closes  bool // Whether it ends a span, and so is logged.
	// awaited leaves the logging to a call, which saves an event.
	awaited atomic.Bool

	done  chan struct{}
	tree  snapshot.ID
	err   error
	began time.Time
	took  time.Duration

	opened bool // Whether a change has started from it.
	told   bool // Whether its failure has been made known.
}

// Middleware takes snapshots while the model thinks. A subagent's changes are
// covered by the call that started it, in its parent's log.
func (k *Keeper) Middleware() hame.Middleware {
	return hame.Middleware{Name: name, WrapModel: k.wrapModel, WrapTool: k.wrapTool, OnEnd: k.onEnd}
}

func (k *Keeper) latest(r *hame.Run) *pendingSnapshot {
	k.mu.Lock()
	defer k.mu.Unlock()
	if s := k.latestBySession[r.Session().ID()]; s != nil && s.session == r.Session() {
		return s
	}
	return nil
}

// prepare makes the session's next shot, which waits to be started.
func (k *Keeper) prepare(r *hame.Run) *pendingSnapshot {
	s := &pendingSnapshot{session: r.Session(), closes: unclosed(r.State()), done: make(chan struct{})}
	s.start = sync.OnceFunc(func() {
		if !k.background(func() { k.startSnapshot(r, s) }) {
			s.err = k.ctx.Err()
			close(s.done)
		}
	})
	k.mu.Lock()
	defer k.mu.Unlock()
	k.latestBySession[r.Session().ID()] = s
	return s
}

func (k *Keeper) startSnapshot(r *hame.Run, s *pendingSnapshot) {
	s.began = time.Now()
	s.tree, _, s.err = k.take(k.ctx)
	if s.err == nil && s.closes && !s.awaited.Load() {
		s.err = r.Append(record{Tree: s.tree}.event())
	}
	s.took = time.Since(s.began)
	close(s.done)
	k.saveCache()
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

// stale reports whether a new snapshot would be of use. One that is still
// under way is not hurried, and a failure stands for the rest of the run.
func (s *pendingSnapshot) stale() bool {
	select {
	case <-s.done:
		return s.err == nil
	default:
		return false
	}
}

func (k *Keeper) wrapModel(ctx context.Context, c hame.ModelCall, next hame.ModelFunc) (*llm.Reply, error) {
	mayChange := slices.ContainsFunc(c.Run.Setup().Tools, func(t hame.Tool) bool { return !t.ReadOnly })
	switch last := k.latest(c.Run); {
	case !mayChange || c.Run.Session().Parent() != nil:
	case last == nil:
		s := k.prepare(c.Run)
		defer time.AfterFunc(firstDelay, s.start).Stop()
		ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { s.start() }})
	case last.stale():
		k.prepare(c.Run).start()
	default:
		last.start()
	}
	return next(ctx, c)
}

func (k *Keeper) wrapTool(ctx context.Context, c *hame.Call, next hame.ToolFunc) (hame.Output, error) {
	if paths, changes := k.touches(c); changes && c.Run.Session().Parent() == nil {
		if err := k.beforeChange(ctx, c.Run, paths); err != nil {
			return hame.Output{}, err
		}
	}
	return next(ctx, c)
}

// touches says whether a call can change the workspace and, if known, where.
func (k *Keeper) touches(c *hame.Call) (paths []string, changes bool) {
	if c.Tool.ReadOnly || len(c.Access) == 0 {
		return nil, !c.Tool.ReadOnly
	}
	for _, a := range c.Access {
		switch a.Kind {
		case session.Read, session.Network, session.Internal:
		case session.Write:
			if path, inside := strings.CutPrefix(a.Target, k.workspace+"/"); inside {
				paths = append(paths, path)
			}
		default:
			return nil, true
		}
	}
	return paths, paths != nil
}

func (k *Keeper) beforeChange(ctx context.Context, r *hame.Run, paths []string) error {
	k.changing.Lock() // Parallel calls share one snapshot.
	defer k.changing.Unlock()
	s := k.latest(r)
	if s == nil {
		s = k.prepare(r)
	}
	s.awaited.Store(true)
	err := s.wait(ctx)
	if err == nil && s.err == nil && !s.opened && k.outdated(s, paths) {
		s = k.prepare(r)
		err = s.wait(ctx)
	}
	if err != nil {
		return err
	}
	if s.err != nil {
		return s.tell(r, k.workspace)
	}
	more := s.opened
	s.opened = true
	return r.Append(record{Tree: s.tree, By: byAgent, Paths: paths, More: more}.event())
}

func (k *Keeper) outdated(s *pendingSnapshot, paths []string) bool {
	if age := time.Since(s.began); s.took < quick && age > max(minAge, 20*s.took) {
		return true
	}
	return slices.ContainsFunc(paths, func(path string) bool {
		var stat unix.Stat_t
		return unix.Lstat(k.workspace+"/"+path, &stat) == nil && stat.Ctim.Nano() > s.began.UnixNano()
	})
}

func (s *pendingSnapshot) tell(r *hame.Run, workspace string) error {
	if s.told {
		return nil
	}
	s.told = true
	return r.Notice(fmt.Sprintf("Undo is off for this run, since there can be no snapshot of %s: %v.", workspace, s.err))
}

// onEnd closes the last span, so that what the user does next is told apart.
func (k *Keeper) onEnd(ctx context.Context, r *hame.Run, _ *session.Ended) {
	s := k.latest(r)
	if unclosed(r.State()) {
		if s == nil || s.opened || s.awaited.Load() {
			s = k.prepare(r)
		}
		s.wait(ctx)
		if s.err != nil {
			s.tell(r, k.workspace) // If the log fails too, the run's end reports that.
		}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	delete(k.latestBySession, r.Session().ID())
}
