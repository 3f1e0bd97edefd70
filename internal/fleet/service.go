package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hame/hame"
	"github.com/hame/hame/harness"
	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/feature/undo"
	"github.com/hame/hame/internal/fleet/flow"
	"github.com/hame/hame/internal/fleet/pgstore"
	"github.com/hame/hame/internal/service"
	"github.com/hame/hame/session"
)

// cancelWait is how long Cancel waits for a worker to end the run. The signal
// stands after that.
const cancelWait = 30 * time.Second

// Service is the service.Service of a fleet. It keeps no state, so any replica
// serves any session.
type Service struct {
	*Fleet
	// Harness and Dirs only read settings: no session is opened here.
	Harness *harness.Harness
	Dirs    settings.Dirs
	Policy  service.Policy
	// Shared says that the roots are on a volume that all workers have.
	Shared bool

	draining atomic.Bool
}

func (s *Service) sessions() service.Sessions {
	return service.Sessions{Store: s.Store, Roots: append(service.Roots{s.Workspaces}, s.Policy.Roots...)}
}

// Drain implements service.Service. Runs are the workers', so it waits for none.
func (s *Service) Drain(context.Context) { s.draining.Store(true) }

func (s *Service) accepting() error {
	if s.draining.Load() {
		return service.ErrDraining
	}
	return nil
}

// Create implements service.Service.
func (s *Service) Create(ctx context.Context, c service.Create, key service.Key) (string, error) {
	id, err := key.SessionID(c.Name)
	if err = cmp.Or(err, c.Check(), s.accepting()); err != nil {
		return "", err
	}
	if made, err := s.sessions().Made(ctx, id, key); made || err != nil {
		return id, err
	}
	opts, err := s.Policy.ForNew(s.Harness, c)
	if err != nil {
		return "", err
	}
	return id, s.start(ctx, id, opts, Source{Dir: opts.Dir, Shared: s.Shared}, c.Message, key)
}

// start makes a session, unless another replica has just made it for that key.
func (s *Service) start(ctx context.Context, id string, opts harness.Options, from Source, m *service.Message, key service.Key) error {
	resolved, err := s.Harness.Resolve(opts)
	if err != nil {
		return fmt.Errorf("%w: %w", service.ErrUnusable, err)
	}
	if opts.Compare || opts.Worktree && from.Shared {
		return fmt.Errorf("%w: a worker's copies are out of your reach, so a fleet has no --compare, and no --worktree on a shared folder", service.ErrUnusable)
	}
	if err := resolved.CheckAttempts(&session.State{}); err != nil {
		return fmt.Errorf("%w: %w", service.ErrUnusable, err)
	}
	opts.Budget = resolved.Budget
	spec := Spec{Session: id, Options: opts, Trust: opts.Trust, Attended: opts.Attended, Source: from}
	if err = s.create(ctx, spec, s.Dirs, m, key); errors.Is(err, session.ErrConflict) {
		_, err = s.sessions().Made(ctx, id, key)
	}
	return err
}

// command gives do the session as it stands, and again if another writer comes
// between. While a run is going on, do may only queue, withdraw and answer: any
// other event would fence its worker out.
func (s *Service) command(ctx context.Context, id string, key service.Key, do func(context.Context, *hame.Session) error) error {
	if err := s.sessions().Check(ctx, id); err != nil {
		return err
	}
	return s.writeAndWake(ctx, id, func(ctx context.Context) (int64, error) {
		for {
			log, err := session.Open(ctx, strictStore{s.Store}, id)
			if err != nil {
				return 0, err
			}
			spec, err := specOf(log.State())
			if err != nil {
				return 0, err
			}
			if seen, err := s.seen(ctx, id, log.State(), key); seen || err != nil {
				return 0, err
			}
			if err = do(ctx, spec.attach(log, session.Place{})); err == nil {
				return log.State().Seq, nil
			}
			if !errors.Is(err, errOutdated) {
				return 0, err
			}
		}
	})
}

var errOutdated = errors.New("the session has changed")

// strictStore keeps a Log from merging other writers' messages after a conflict, so
// that a command is appended to exactly the state that it was checked against.
type strictStore struct{ *pgstore.Store }

func (s strictStore) Append(ctx context.Context, id string, head int64, events []session.Event) error {
	err := s.Store.Append(ctx, id, head, events)
	if errors.Is(err, session.ErrConflict) {
		return errOutdated
	}
	return err
}

func (s *Service) seen(ctx context.Context, id string, state *session.State, key service.Key) (bool, error) {
	if receipt, err := key.Find(state); receipt != nil || err != nil || key == "" {
		return receipt != nil, err
	}
	name, digest, _ := strings.Cut(string(key), ":")
	kept, err := s.Store.Receipt(ctx, id, name)
	if kept != "" && kept != digest {
		return false, service.ErrKeyReused
	}
	return kept != "", err
}

// receipt keeps the key of a command that ended with no error.
func (s *Service) receipt(ctx context.Context, id string, key service.Key, err error) error {
	if err != nil || key == "" {
		return err
	}
	name, digest, _ := strings.Cut(string(key), ":")
	return s.Store.KeepReceipt(context.WithoutCancel(ctx), id, name, digest)
}

func running(state *session.State) bool { return session.Next(state) != session.Rest }

// Send implements service.Service.
func (s *Service) Send(ctx context.Context, id string, m service.Message, key service.Key) error {
	if m.Accept != nil {
		return fmt.Errorf("%w: on a fleet a session keeps its mode; start a new one with the plan", service.ErrUnusable)
	}
	return s.command(ctx, id, key, func(ctx context.Context, one *hame.Session) error {
		if err := cmp.Or(m.Check(), s.accepting()); err != nil {
			return err
		}
		queued, err := m.Enqueue(ctx, one, running(one.State()), key)
		if queued || err != nil {
			return err
		}
		return one.Start(ctx, m.Input(key))
	})
}

// Withdraw implements service.Service.
func (s *Service) Withdraw(ctx context.Context, id string, seq int64, key service.Key) error {
	return s.receipt(ctx, id, key, s.command(ctx, id, key, func(ctx context.Context, one *hame.Session) error {
		return one.Withdraw(ctx, seq)
	}))
}

// Resume implements service.Service.
func (s *Service) Resume(ctx context.Context, id string, key service.Key) error {
	return s.receipt(ctx, id, key, s.command(ctx, id, key, func(ctx context.Context, one *hame.Session) error {
		if running(one.State()) {
			return nil
		}
		if !one.State().Unfinished() {
			return hame.ErrNoPrompt
		}
		return one.Start(ctx, hame.Input{})
	}))
}

// Answer implements service.Service.
func (s *Service) Answer(ctx context.Context, id, question string, a session.Answer, key service.Key) error {
	if a.Always {
		return fmt.Errorf(`%w: a fleet saves no rules, so it takes no "always"; use --allow`, service.ErrForbidden)
	}
	return s.receipt(ctx, id, key, s.command(ctx, id, key, func(ctx context.Context, one *hame.Session) error {
		if err := one.Answer(ctx, question, a); err != nil {
			return err
		}
		if session.Next(one.State()) == session.Resume {
			_ = one.Start(ctx, hame.Input{}) // failing that, the worker resumes it
		}
		return nil
	}))
}

// Cancel implements service.Service. It returns once the run has ended, or has
// had cancelWait to.
func (s *Service) Cancel(ctx context.Context, id string, key service.Key) error {
	if err := s.sessions().Check(ctx, id); err != nil {
		return err
	}
	state, err := session.Load(ctx, s.Store, id)
	if err == nil {
		_, err = specOf(state)
	}
	if err != nil {
		return err
	}
	seen, err := s.seen(ctx, id, state, key)
	if seen || err != nil || !service.Cancellable(state) {
		return s.receipt(ctx, id, key, err)
	}
	if err := s.receipt(ctx, id, key, s.signal(ctx, id, flow.Cancel, state.Seq)); err != nil {
		return err
	}
	waiting, stop := context.WithTimeout(ctx, cancelWait)
	defer stop()
	for e := range session.Watch(waiting, s.Store, id, state.Seq) {
		if endsForGood(e) {
			break
		}
	}
	return ctx.Err()
}

// Rewind implements service.Service. The next worker restores the files.
func (s *Service) Rewind(ctx context.Context, id string, r service.Rewind, key service.Key) (plan *undo.Plan, err error) {
	err = s.command(ctx, id, key, func(ctx context.Context, one *hame.Session) (err error) {
		state := one.State()
		spec, _ := specOf(state)
		if running(state) {
			return fmt.Errorf("%w: the session is running; cancel it first", service.ErrUnusable)
		}
		if spec.Shared && (r.Files || !r.Conversation) {
			return fmt.Errorf("%w: on a shared volume, only the conversation can be rewound", service.ErrUnusable)
		}
		var first base
		state.Value(baseName, &first)
		var events []session.Data
		plan, events, err = undo.PlanSaved(ctx, one.Log(), s.Store, undo.Saved{Sources: first.Tree, Whole: first.Whole}, r.Target())
		if _, wrong := errors.AsType[undo.TargetError](err); wrong {
			return fmt.Errorf("%w: %w", service.ErrUnusable, err)
		}
		if err != nil || r.DryRun {
			return err
		}
		if err := r.Check(plan); err != nil {
			return err
		}
		result, _ := json.Marshal(plan)
		if key != "" {
			events = append(events, key.Receipt(result))
		}
		return one.Log().Append(ctx, session.FromUser, events...)
	})
	if err == nil && plan == nil {
		return s.sessions().RepeatedPlan(ctx, id, key)
	}
	return plan, err
}

// Changes implements service.Service, from the workspace as a worker last saved it.
func (s *Service) Changes(ctx context.Context, id string) ([]undo.FileDiff, error) {
	if err := s.sessions().Check(ctx, id); err != nil {
		return nil, err
	}
	state, err := session.Load(ctx, s.Store, id)
	if err != nil {
		return nil, err
	}
	if spec, _ := specOf(state); spec.Shared {
		return nil, fmt.Errorf("%w: on a shared volume, changes are not recorded", service.ErrUnusable)
	}
	var first base
	state.Value(baseName, &first)
	return undo.DiffSaved(ctx, state, s.Store, first.Tree)
}
