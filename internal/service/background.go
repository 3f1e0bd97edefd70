package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hame/hame"
	"github.com/hame/hame/harness"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
	"github.com/hame/hame/tools"
)

const (
	// A session in the background stays open so long for an answer, since it has the keys that
	// it started with; and so long for its jobs, such as a server that the user wants to look at.
	answerPatience = 7 * 24 * time.Hour
	jobsPatience   = time.Hour
)

// markRunner notes in the log whether the session is in the background.
func (s *slot) markRunner(ctx context.Context) error {
	var runner session.Runner
	if s.background.Load() {
		runner = session.InBackground
	}
	if state := s.open.State(); state.Seq == 0 || state.Runner() == runner {
		return nil
	}
	return s.open.Log().Append(ctx, session.FromUser, runner.Took())
}

// Detach is Close that lets the session go on. An owner's stays open in this process until
// it is idle; see AwaitDetached.
func (a *Attached) Detach(ctx context.Context) (err error) {
	o, ok := a.holder.(*owner)
	if !ok {
		return a.Close()
	}
	s := o.slot
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open == nil || o.detached.Load() {
		return nil
	}
	if err := s.sharing.unreachable; err != nil {
		return fmt.Errorf("the session cannot go on in the background, where nothing could reach it: %w", err)
	}
	s.background.Store(true)
	if err := errors.Join(s.markRunner(ctx), s.syncStored(ctx)); err != nil {
		s.background.Store(false)
		return err
	}
	o.detached.Store(true)
	changed := s.sharing.changed
	o.closing.Do(func() {
		s.service.inBackground.Add(1)
		s.service.detached.Go(func() {
			defer s.service.inBackground.Add(-1)
			s.stay(changed)
		})
	})
	return nil
}

func (s *slot) syncStored(ctx context.Context) error {
	if s.open.State().Seq == 0 {
		return nil
	}
	return s.open.Log().Sync(ctx)
}

// HasDetached reports whether a session goes on in this process's background.
func (l *Local) HasDetached() bool { return l.inBackground.Load() > 0 }

// AwaitDetached returns when all such sessions have closed. If ctx ends first, as when
// the machine shuts down, their runs are left interrupted.
func (l *Local) AwaitDetached(ctx context.Context) {
	defer context.AfterFunc(ctx, func() {
		l.mu.Lock()
		l.drain()
		l.mu.Unlock()
		l.detach(hame.ErrDetach)
	})()
	l.detached.Wait()
}

// stay keeps the session open until it is idle.
func (s *slot) stay(changed <-chan struct{}) {
	var told news
	for {
		s.mu.Lock()
		if s.open == nil {
			s.mu.Unlock()
			s.release()
			return
		}
		s.tell(&told)
		again := s.staysFor()
		if again <= 0 {
			s.close()
			s.mu.Unlock()
			s.release()
			return
		}
		s.mu.Unlock()
		select {
		case <-changed:
		case <-time.After(again):
		case <-s.service.draining.Done():
			if err := s.stopAndClose(hame.ErrDetach); err != nil {
				s.service.config.Log.Error("closing", "session", s.id, "error", err)
			}
			return
		}
	}
}

func (s *slot) stays() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.open != nil && (!s.background.Load() || s.staysFor() > 0)
}

// staysFor returns when to look again, or zero if the session is idle.
func (s *slot) staysFor() time.Duration {
	state := s.open.State()
	idle := time.Since(state.Time)
	switch {
	case s.running() || s.sharing.held():
		return time.Hour
	case s.dismissed:
		return 0
	case state.Run.Status == session.Paused:
		return min(answerPatience-idle, time.Hour)
	case slices.ContainsFunc(s.open.Jobs(), func(j tools.Job) bool { return j.Running }) || s.open.Ports() != nil:
		return min(jobsPatience-idle, time.Second)
	}
	return 0
}

// news is what the user was last told of.
type news struct {
	question string
	ended    int64
}

// tell notifies the user of a question or a run's end that no front end shows.
func (s *slot) tell(told *news) {
	state := s.open.State()
	now := *told
	var title, body string
	if pending := state.Pending(); len(pending) > 0 {
		now.question = pending[0].ID
		title = "needs you"
		body = describeQuestion(pending[0])
	} else if !s.running() && state.Run.Seq > 0 && state.Run.Status != session.Cancelled {
		now.ended = s.starts.Load()
		title = "has stopped"
		body = state.Run.Reason
		if state.Run.Status == session.Done {
			title = "is done"
			body = state.Run.Text
		}
	}
	if notify := s.service.config.Notify; notify != nil && now != *told && !s.sharing.held() {
		notify("hame: "+s.id+" "+title, text.Line(body, 200))
	}
	*told = now
}

// Stop cancels the run and, in the background, ends the session's jobs too.
func (a *Attached) Stop(ctx context.Context) error {
	err := a.Cancel(ctx)
	if g, ok := a.holder.(*guest); ok && err == nil {
		return g.do(ctx, "Dismiss")
	}
	return err
}

func (s *slot) dismiss(context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dismissed = s.open != nil
	return nil
}

// reopen gives a session a new sandbox, for a change that a guest has made. A front end
// of the host's own has the old one in use, and full mode is for the host's user to choose.
func (s *slot) reopen(ctx context.Context, forMode bool) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case forMode:
		return fmt.Errorf("%w: the sandbox is turned on or off only where a session is opened; `hame stop %s` closes it", ErrUnusable, text.Quote(s.id))
	case s.open == nil:
		return nil
	case s.running() || !s.background.Load():
		return fmt.Errorf("%w: the change is stored, and counts once the session is next opened", ErrUnusable)
	}
	stored := s.open.State()
	opts := harness.Options{Dir: s.options.Dir, Trust: s.options.Trust, Servers: s.options.Servers, MCPConfig: s.options.MCPConfig, Attended: s.options.Attended, Observe: s.options.Observe}
	opts.Mode = string(harness.StoredMode(stored))
	_ = s.open.Close() // It has been synced, and opening reports what is wrong.
	open, err := s.service.harness.Open(ctx, s.id, opts)
	if err != nil {
		s.close()
		return err
	}
	s.open = open
	s.sharing.session.Store(open)
	return nil
}
