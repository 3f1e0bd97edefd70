package service

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/hame/hame"
	"github.com/hame/hame/harness"
	"github.com/hame/hame/internal/feature/undo"
	"github.com/hame/hame/internal/model/schema"
	"github.com/hame/hame/session"
)

// DefaultMaxRunning is how many sessions work at once where no number is given.
const DefaultMaxRunning = 64

// Config sets up a Local. It needs the Roots, a Dir and Data.
type Config struct {
	Policy
	// Data is hame's data folder, which holds the snapshots that a rewind needs.
	Data       string
	MaxRunning int
	// Linger is how long a session that started background jobs stays open after
	// its run: five minutes if zero.
	Linger time.Duration
	Log    *slog.Logger
}

// Local is the Service that runs sessions in this process. A session is open only
// while it works.
type Local struct {
	hub
	harness  *harness.Harness
	config   Config
	sessions Sessions

	// Each running session holds a token of places, each lingering one of porches.
	places, porches chan struct{}
	// draining ends when Drain begins; work, which all runs share, when it gives up.
	draining, work context.Context
	drain          context.CancelFunc
	detach         context.CancelCauseFunc
	runs           sync.WaitGroup

	mu    sync.Mutex
	slots map[string]*slot
}

// NewLocal returns a service over a harness. Drain it before closing the harness.
func NewLocal(h *harness.Harness, config Config) *Local {
	config.Linger = cmp.Or(config.Linger, 5*time.Minute)
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	most := cmp.Or(config.MaxRunning, DefaultMaxRunning)
	l := &Local{
		harness: h, config: config, sessions: Sessions{h.Store(), config.Roots}, slots: map[string]*slot{},
		places: make(chan struct{}, most), porches: make(chan struct{}, most),
	}
	l.draining, l.drain = context.WithCancel(context.Background())
	l.work, l.detach = context.WithCancelCause(context.Background())
	return l
}

// Check returns ErrUnusable for a message that no session could take.
func (m Message) Check() error {
	if strings.TrimSpace(m.Text) == "" && len(m.Attachments) == 0 {
		return fmt.Errorf("%w: the message is empty", ErrUnusable)
	}
	if m.Schema != nil {
		if _, err := schema.Compile(m.Schema); err != nil {
			return fmt.Errorf("%w: the schema is not valid: %w", ErrUnusable, err)
		}
	}
	return nil
}

// Create implements Service.
func (l *Local) Create(ctx context.Context, c Create, key Key) (string, error) {
	id, err := key.SessionID(c.Name)
	if err == nil && c.Message != nil {
		err = c.Message.Check()
	}
	if err != nil {
		return "", err
	}
	return id, l.with(ctx, id, func(s *slot) error {
		if made, err := l.sessions.Made(ctx, id, key); made || err != nil {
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
		if err := s.openWith(opts); err != nil {
			return err
		}
		if s.open.State().Seq > 0 {
			return fmt.Errorf("%w: %q; choose another name", session.ErrExists, id)
		}
		if err := s.open.Create(ctx); err != nil {
			return err
		}
		if c.Message == nil {
			return s.receipt(ctx, key)
		}
		return s.start(ctx, c.Message.Input(key))
	})
}

// command calls do for a stored session, unless the key says that it was done.
func (l *Local) command(ctx context.Context, id string, key Key, do func(*slot) error) (earlier json.RawMessage, err error) {
	if err := l.sessions.Check(ctx, id); err != nil {
		return nil, err
	}
	err = l.with(ctx, id, func(s *slot) error {
		seen, result, err := key.Seen(ctx, l.sessions.Store, id)
		if earlier = result; seen || err != nil {
			return err
		}
		return do(s)
	})
	return earlier, err
}

func (l *Local) accepting() error {
	if l.draining.Err() != nil {
		return ErrDraining
	}
	return nil
}

// Send implements Service.
func (l *Local) Send(ctx context.Context, id string, m Message, key Key) error {
	_, err := l.command(ctx, id, key, func(s *slot) error {
		if err := cmp.Or(m.Check(), l.accepting()); err != nil {
			return err
		}
		if err := s.ensureOpen(ctx); err != nil {
			return err
		}
		state := s.open.State()
		underWay := s.running() || state.Run.Status == session.Paused && len(state.Pending()) > 0
		queue := map[Kind]func(context.Context, hame.Input) error{Steer: s.open.Steer, FollowUp: s.open.FollowUp}[m.As]
		switch {
		case underWay && m.As == Steer && m.Schema != nil:
			return fmt.Errorf("%w: only a message that starts a run can have a schema", ErrUnusable)
		case underWay && queue != nil:
			return errors.Join(queue(ctx, m.Input(key)), s.open.Log().Sync(ctx))
		case s.running():
			return hame.ErrRunning
		}
		return s.start(ctx, m.Input(key))
	})
	return err
}

// Resume implements Service.
func (l *Local) Resume(ctx context.Context, id string, key Key) error {
	_, err := l.command(ctx, id, key, func(s *slot) error {
		if err := s.ensureOpen(ctx); err != nil {
			return err
		}
		if state := s.open.State(); !s.running() {
			if (state.Run.Seq == 0 || state.Run.Status == session.Done) && len(state.Queue) == 0 {
				return hame.ErrNoPrompt
			}
			if err := s.start(ctx, hame.Input{}); err != nil {
				return err
			}
		}
		return s.receipt(ctx, key)
	})
	return err
}

var errCancelled = errors.New("cancelled by the user")

func unfinished(state *session.State) bool {
	return state.Run.Status == session.Paused || state.Run.Status == session.Running
}

// Cancel implements Service. It returns once the run has ended.
func (l *Local) Cancel(ctx context.Context, id string, key Key) error {
	_, err := l.command(ctx, id, key, func(s *slot) error {
		if !s.running() && key == "" { // there may be nothing to log, and so no need to open it
			if state, err := session.Load(ctx, l.sessions.Store, id); err != nil || !unfinished(state) {
				return err
			}
		}
		if err := s.ensureOpen(ctx); err != nil {
			return err
		}
		if s.running() {
			s.cancel(errCancelled)
			s.cancelled = true
		} else if unfinished(s.open.State()) {
			over, cancel := context.WithCancelCause(ctx)
			cancel(errCancelled)
			if err := s.open.Start(ctx, hame.Input{}); err != nil {
				return err
			}
			if err := s.open.Step(over); s.open.State().Run.Status != session.Cancelled {
				return err
			}
		}
		return s.receipt(ctx, key)
	})
	if err != nil {
		return err
	}
	return l.with(ctx, id, func(*slot) error { return nil })
}

// Answer implements Service.
func (l *Local) Answer(ctx context.Context, id, question string, a session.Answer, key Key) error {
	_, err := l.command(ctx, id, key, func(s *slot) error {
		if err := l.config.CheckAnswer(a); err != nil {
			return err
		}
		if err := s.ensureOpen(ctx); err != nil {
			return err
		}
		state := s.open.State()
		pending := state.Pending()
		resumes := !s.running() && state.Run.Status == session.Paused && len(pending) == 1 && pending[0].ID == question
		if resumes {
			if err := s.reserve(); err != nil {
				return err
			}
		}
		if err := s.open.Answer(ctx, question, a); err != nil {
			if errors.Is(err, session.ErrNotPending) || len(s.open.State().Pending()) == len(pending) {
				return err
			}
			l.config.Log.Warn("answered", "session", id, "error", err) // only its rule was not saved
		}
		if resumes {
			if err := s.start(ctx, hame.Input{}); err != nil {
				return err
			}
		}
		return s.receipt(ctx, key)
	})
	return err
}

// Rewind implements Service.
func (l *Local) Rewind(ctx context.Context, id string, r Rewind, key Key) (plan *undo.Plan, err error) {
	earlier, err := l.command(ctx, id, key, func(s *slot) error {
		if s.running() {
			return fmt.Errorf("%w: the session is running; cancel it first", ErrUnusable)
		}
		if err := l.accepting(); err != nil {
			return err
		}
		s.close()
		plan, err = l.rewind(ctx, id, r, key)
		return err
	})
	if earlier != nil {
		err = json.Unmarshal(earlier, &plan)
	}
	return plan, err
}

func (l *Local) rewind(ctx context.Context, id string, r Rewind, key Key) (*undo.Plan, error) {
	log, err := session.Open(ctx, l.sessions.Store, id)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	if _, err := l.config.ForStored(l.harness, log.State()); err != nil {
		return nil, err
	}
	keeper := undo.New(l.config.Data, log.State().Created.Workspace)
	defer keeper.Close()
	plan, err := keeper.Plan(ctx, log, undo.Target{Step: r.Step, Undo: r.Undo, Files: r.Files, Conversation: r.Conversation})
	if _, wrong := errors.AsType[undo.TargetError](err); wrong {
		return nil, fmt.Errorf("%w: %w", ErrUnusable, err)
	} else if err != nil || r.DryRun {
		return plan, err
	}
	if err := keeper.Apply(context.WithoutCancel(ctx), log, plan); err != nil || key == "" {
		return plan, err
	}
	result, err := json.Marshal(plan)
	return plan, errors.Join(err, log.Append(ctx, session.FromUser, key.Receipt(result)))
}
