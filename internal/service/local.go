package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hame/hame"
	"github.com/hame/hame/harness"
	"github.com/hame/hame/session"
)

// DefaultMaxRunning is how many sessions work at once where no number is given.
const DefaultMaxRunning = 64

// Config sets up a Local. Its zero value serves attached sessions only: any other
// needs the Policy's Roots and Dir.
type Config struct {
	Policy
	MaxRunning int
	// Linger is how long a session that started background jobs stays open after
	// its run: five minutes if zero.
	Linger time.Duration
	Log    *slog.Logger
	// Notify, if set, tells the user of a session in the background that nobody watches.
	Notify func(title, body string)
}

// Local is the Service that runs sessions in this process. A session is open only
// while it works, or is attached.
type Local struct {
	hub
	harness  *harness.Harness
	config   Config
	sessions Sessions
	overview Overview

	// These count the sessions that work, and those that linger for their jobs.
	runningSlots, idleSlots chan struct{}
	// draining ends when Drain begins; work, which all runs share, when it gives up.
	draining, work context.Context
	drain          context.CancelFunc
	detach         context.CancelCauseFunc
	runs           sync.WaitGroup
	// detached counts the sessions that go on in the background.
	detached     sync.WaitGroup
	inBackground atomic.Int64

	mu    sync.Mutex
	slots map[string]*slot
}

// NewLocal returns a service over a harness. Drain it, or close its attached
// sessions, before closing the harness.
func NewLocal(h *harness.Harness, config Config) *Local {
	config.Linger = cmp.Or(config.Linger, 5*time.Minute)
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	most := cmp.Or(config.MaxRunning, DefaultMaxRunning)
	l := &Local{
		harness:      h,
		config:       config,
		sessions:     Sessions{h.Store(), config.Roots},
		overview:     Overview{Harness: h},
		slots:        map[string]*slot{},
		runningSlots: make(chan struct{}, most),
		idleSlots:    make(chan struct{}, most),
	}
	l.draining, l.drain = context.WithCancel(context.Background())
	l.work, l.detach = context.WithCancelCause(context.Background())
	return l
}

// Create implements Service.
func (l *Local) Create(ctx context.Context, c Create, key Key) (string, error) {
	id, err := key.SessionID(c.Name)
	if err = cmp.Or(err, c.Check()); err != nil {
		return "", err
	}
	return id, l.with(ctx, id, func(s *slot) error { return l.create(ctx, s, c, key) })
}

func (l *Local) create(ctx context.Context, s *slot, c Create, key Key) error {
	if made, err := l.sessions.Made(ctx, s.id, key); made || err != nil {
		return err
	}
	opts, err := l.config.ForNew(l.harness, c)
	if err != nil {
		return err
	}
	if c.Message != nil {
		err = s.reserve()
	}
	if err = cmp.Or(err, l.accepting()); err != nil {
		return err
	}
	if s.open != nil {
		return errTaken(s.id)
	}
	if err := s.openWith(opts); err != nil {
		return err
	}
	if s.open.State().Seq > 0 {
		return errTaken(s.id)
	}
	if err := s.open.Create(ctx); err != nil {
		return err
	}
	if c.Message == nil {
		return s.receipt(ctx, key)
	}
	return s.start(ctx, c.Message.Input(key))
}

func errTaken(id string) error {
	return fmt.Errorf("%w: %q; choose another name", session.ErrExists, id)
}

// command calls do for a session, unless the key says that it was done.
func (l *Local) command(ctx context.Context, id string, key Key, do func(*slot) error) error {
	return l.with(ctx, id, func(s *slot) error {
		if !s.attached {
			if err := l.sessions.Check(ctx, id); err != nil {
				return err
			}
		}
		if done, err := s.hasHad(ctx, key); done || err != nil {
			return err
		}
		return do(s)
	})
}

func (l *Local) accepting() error {
	if l.draining.Err() != nil {
		return ErrDraining
	}
	return nil
}

// Send implements Service.
func (l *Local) Send(ctx context.Context, id string, m Message, key Key) error {
	return l.command(ctx, id, key, func(s *slot) error {
		if err := cmp.Or(m.Check(), l.accepting()); err != nil {
			return err
		}
		if err := s.ensureOpen(ctx); err != nil {
			return err
		}
		if m.Accept != nil {
			if err := s.accept(ctx, *m.Accept); err != nil {
				return err
			}
		}
		queued, err := m.Enqueue(ctx, s.open.Session, s.running(), key)
		switch {
		case err != nil:
			return err
		case queued:
			return s.sync(ctx)
		}
		return s.start(ctx, m.Input(key))
	})
}

// Withdraw implements Service.
func (l *Local) Withdraw(ctx context.Context, id string, seq int64, key Key) error {
	return l.command(ctx, id, key, func(s *slot) error {
		if err := s.ensureOpen(ctx); err != nil {
			return err
		}
		if err := s.open.Withdraw(ctx, seq); err != nil {
			return err
		}
		return s.receipt(ctx, key)
	})
}

// Resume implements Service.
func (l *Local) Resume(ctx context.Context, id string, key Key) error {
	return l.resume(ctx, id, hame.Input{}, key)
}

// resume takes an input that has at most a schema.
func (l *Local) resume(ctx context.Context, id string, in hame.Input, key Key) error {
	return l.command(ctx, id, key, func(s *slot) error {
		if err := s.ensureOpen(ctx); err != nil {
			return err
		}
		if s.running() {
			return s.receipt(ctx, key)
		}
		if !s.open.State().Unfinished() {
			return hame.ErrNoPrompt
		}
		if err := s.start(ctx, in); err != nil {
			return err
		}
		return s.receipt(ctx, key)
	})
}

// ErrCancelled is the cause with which a person stops a run.
var ErrCancelled = errors.New("cancelled by the user")

// Cancel implements Service. It returns once the run has ended.
func (l *Local) Cancel(ctx context.Context, id string, key Key) error {
	err := l.command(ctx, id, key, func(s *slot) error {
		if s.open == nil && key == "" { // there may be nothing to log, and so no need to open it
			if state, err := session.Load(ctx, l.sessions.Store, id); err != nil || !Cancellable(state) {
				return err
			}
		}
		if err := s.ensureOpen(ctx); err != nil {
			return err
		}
		if s.running() {
			s.run.cancel(ErrCancelled)
		} else if err := s.endAsCancelled(ErrCancelled); err != nil {
			return err
		}
		return s.receipt(ctx, key)
	})
	if err != nil {
		return err
	}
	return l.with(ctx, id, func(*slot) error { return nil }) // which waits for the cancelled run
}

// Answer implements Service.
func (l *Local) Answer(ctx context.Context, id, question string, a session.Answer, key Key) error {
	return l.command(ctx, id, key, func(s *slot) error {
		if !s.attached {
			if err := l.config.CheckAnswer(a); err != nil {
				return err
			}
		}
		if err := s.ensureOpen(ctx); err != nil {
			return err
		}
		return s.answer(ctx, question, a, key)
	})
}

func (s *slot) answer(ctx context.Context, question string, a session.Answer, key Key) error {
	pending := s.open.State().Pending()
	if len(pending) == 1 && pending[0].ID == question {
		// A full server refuses the last answer, rather than take it and not go on.
		if err := s.reserve(); err != nil {
			return err
		}
	}
	err := s.open.Answer(ctx, question, a)
	if errors.Is(err, harness.ErrRuleNotSaved) {
		s.service.config.Log.Warn("answered", "session", s.id, "error", err)
		err = s.open.Log().Append(ctx, session.FromHarness, &session.Noticed{Text: err.Error()})
	}
	if err != nil {
		return err
	}
	if !s.running() && session.Next(s.open.State()) == session.Resume {
		if err := s.start(ctx, hame.Input{}); err != nil {
			return err
		}
	}
	return s.receipt(ctx, key)
}
