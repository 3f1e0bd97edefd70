package hame

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hame/hame/internal/model/media"
	"github.com/hame/hame/internal/model/schema"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// The errors of a Session. Test for them with errors.Is.
var (
	ErrRunning    = errors.New("the session is running already: steer it, or queue a follow-up")
	ErrNoPrompt   = errors.New("there is no prompt, and no unfinished run to go on with")
	ErrUnattended = errors.New("nobody is there to ask")
)

// askTimeout is how long a running call waits for a person.
const askTimeout = 10 * time.Minute

// Session is an agent at work on one stored history. One goroutine at a time
// drives it, with Run or Step; all other methods may be called from any.
type Session struct {
	agent  Agent
	log    *session.Log
	layers []Middleware // the built-in ones and the agent's, each with a name
	parent *Session

	driving sync.Mutex
	jumps   int // by middleware, since the last step
	setup   atomic.Pointer[Setup]
	schemas sync.Map // a tool's schema, as a string, to its *schema.Checker
	adopted sync.Map // see Run.adopt

	reserving sync.Mutex
	reserved  int // steps that are under way in this session and below it
}

// runFor returns a handle that acts in a middleware's name, for one caller.
func (s *Session) runFor(middleware, caller string) *Run {
	return &Run{session: s, origin: session.FromMiddleware.Named(middleware), scope: middleware, caller: caller}
}

// Open opens the session with that id in store, or a new one if there is none.
// An empty id makes one up. Nothing is stored until the first event.
func (a *Agent) Open(ctx context.Context, store session.Store, id string) (*Session, error) {
	if a.Model == nil {
		return nil, errors.New("the agent has no Model")
	}
	log, err := session.Open(ctx, store, id)
	if err != nil {
		return nil, err
	}
	return a.Attach(log), nil
}

// Attach is Open for a log that is open already, which the session takes over.
func (a *Agent) Attach(log *session.Log) *Session {
	s := &Session{agent: *a, log: log}
	log.Observe(func(e session.Event) { s.observe(Update{Session: log.ID(), Event: &e}) })
	s.setup.Store(s.baseSetup())
	for i, m := range slices.Concat([]Middleware{circles()}, a.Middleware, []Middleware{answers()}) {
		m.Name = cmp.Or(m.Name, fmt.Sprint(i))
		s.layers = append(s.layers, m)
	}
	return s
}

// ID returns the session's name.
func (s *Session) ID() string { return s.log.ID() }

// Log returns the session's log, to which events may be added.
func (s *Session) Log() *session.Log { return s.log }

// State returns the latest state.
func (s *Session) State() *session.State { return s.log.State() }

// Parent returns the session whose subagent this is, or nil.
func (s *Session) Parent() *Session { return s.parent }

// Close releases the session. Cancel a run, and wait for it, first.
func (s *Session) Close() error { return s.log.Close() }

// Run answers a prompt, or without one goes on with the unfinished run, and
// then answers any follow-ups. Cancel ctx to interrupt it. The error is nil only
// if the run is done. There is a Result if the run began at all.
func (s *Session) Run(ctx context.Context, in Input) (*Result, error) {
	if !s.driving.TryLock() {
		return nil, ErrRunning
	}
	defer s.driving.Unlock()
	if err := s.start(ctx, in); err != nil {
		return nil, err
	}
	return s.drive(ctx)
}

// Start logs what Run would begin with, and does no work: that is left to Step.
func (s *Session) Start(ctx context.Context, in Input) error {
	if !s.driving.TryLock() {
		return ErrRunning
	}
	defer s.driving.Unlock()
	return s.start(ctx, in)
}

// Between calls do with the handle of the middleware of that name, while no run
// is going on: else it fails with ErrRunning.
func (s *Session) Between(ctx context.Context, name string, do func(*Run) error) error {
	if !s.driving.TryLock() {
		return ErrRunning
	}
	defer s.driving.Unlock()
	if s.State().Seq == 0 {
		return errors.New("the session has not begun")
	}
	if err := s.configure(ctx); err != nil {
		return err
	}
	return do(s.runFor(name, betweenCaller(s.State())))
}

// betweenCaller gives each use of Between inner calls of its own, unless the
// last use stopped at an approval, and this one goes on from there.
func betweenCaller(state *session.State) string {
	const prefix = "between "
	for _, c := range state.Side {
		if c.Result == nil && strings.HasPrefix(c.Caller, prefix) {
			return c.Caller
		}
	}
	return fmt.Sprint(prefix, state.Seq)
}

// Create stores a new session before it has a prompt. It does nothing to one
// that is stored already.
func (s *Session) Create(ctx context.Context) error {
	return s.log.Update(ctx, session.FromHarness, func(state *session.State) ([]session.Data, error) {
		if state.Seq > 0 {
			return nil, nil
		}
		key := strings.ToLower(rand.Text())
		return []session.Data{&session.Created{Format: session.Format, Key: key, Place: s.agent.Place}}, nil
	})
}

func (s *Session) start(ctx context.Context, in Input) error {
	if err := in.checkSchema(); err != nil {
		return err
	}
	budget, state, queued := s.agent.budget(), s.State(), in.queued(false)
	if queued != nil {
		if err := errors.Join(s.Create(ctx), s.abandon(ctx)); err != nil {
			return err
		}
		return s.log.Append(ctx, s.inputOrigin(), queued, &session.Started{Budget: budget, Schema: in.Schema})
	}
	switch {
	case state.Run.Seq > 0 && state.Run.Status != session.Done:
		return s.log.Append(ctx, s.inputOrigin(), append(s.withdrawals(), &session.Resumed{Budget: budget, Schema: in.Schema})...)
	case len(state.Queue) > 0:
		return s.log.Append(ctx, s.inputOrigin(), &session.Started{Prompt: state.Queue[0].Seq, Budget: budget, Schema: in.Schema})
	case state.Run.Seq == 0:
		return ErrNoPrompt
	}
	return nil
}

// withdrawals take back the approvals that nobody has given, as the rules may have
// changed since they were asked for. Where a person attends, they are on a screen.
func (s *Session) withdrawals() (all []session.Data) {
	for _, q := range s.State().Pending() {
		if q.Text == "" && s.agent.Asking != Attend {
			all = append(all, &session.Answered{ID: q.ID, Withdrawn: true})
		}
	}
	return all
}

// inputOrigin keeps a subagent's task from passing for the user's own words.
func (s *Session) inputOrigin() session.Origin {
	if s.parent != nil {
		return session.FromModel.Named("parent")
	}
	return session.FromUser
}

// Steer queues a message that the model sees at its next step. If the run ends
// first, the message waits for the next Run.
func (s *Session) Steer(ctx context.Context, in Input) error {
	if in.Schema != nil {
		return errors.New("only a message that starts a run can have a schema: use FollowUp")
	}
	return s.queue(ctx, in.queued(false))
}

// FollowUp queues a message that starts a new run once this one is done.
func (s *Session) FollowUp(ctx context.Context, in Input) error {
	if err := in.checkSchema(); err != nil {
		return err
	}
	return s.queue(ctx, in.queued(true))
}

func (in Input) checkSchema() error {
	if in.Schema == nil {
		return nil
	}
	if _, err := schema.Compile(in.Schema); err != nil {
		return fmt.Errorf("the schema is not valid: %w", err)
	}
	return nil
}

func (s *Session) queue(ctx context.Context, queued *session.Queued) error {
	if queued == nil {
		return errors.New("the message is empty")
	}
	if err := s.Create(ctx); err != nil {
		return err
	}
	return s.log.Append(ctx, session.FromUser, queued)
}

// queued returns nil for an empty input.
func (in Input) queued(followUp bool) *session.Queued {
	parts := repair(in.Text, in.Attachments)
	if len(parts) == 0 {
		return nil
	}
	queued := &session.Queued{Parts: parts, FollowUp: followUp, Key: in.Key}
	if followUp {
		queued.Schema = in.Schema
	}
	return queued
}

// repair returns parts that no provider will refuse, so that one bad block
// cannot fail every later request.
func repair(text string, more []llm.Part) []llm.Part {
	var parts []llm.Part
	for _, p := range append([]llm.Part{llm.Text(text)}, more...) {
		if p.Kind != llm.KindText || strings.TrimSpace(p.Text) != "" {
			parts = append(parts, media.Repair(p))
		}
	}
	return parts
}

// Answer answers the pending question with that id. A paused run goes on at
// the next Run.
func (s *Session) Answer(ctx context.Context, id string, answer session.Answer) error {
	_, err := s.log.Answer(ctx, id, answer)
	return err
}

// Ask puts a question from inside a running call, and waits for the answer for
// ten minutes at most. It fails with ErrUnattended unless the agent's Asking is
// Attend. A tool that can be run again should return a Wait instead.
func (s *Session) Ask(ctx context.Context, q session.Question) (session.Answer, error) {
	if s.parent != nil {
		q.Session = cmp.Or(q.Session, s.ID())
		return s.parent.Ask(ctx, q)
	}
	if s.agent.Asking != Attend {
		return session.Answer{}, ErrUnattended
	}
	q.ID, q.Args = "ask_"+strings.ToLower(rand.Text()[:8]), objectOr(q.Args)
	if err := s.log.Append(ctx, session.FromHarness, &session.Asked{Questions: []session.Question{q}, Live: true}); err != nil {
		return session.Answer{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, askTimeout, fmt.Errorf("nobody answered within %v", askTimeout))
	defer cancel()
	var answer *session.Answer
	_, err := s.log.Await(ctx, func(state *session.State) bool {
		i := slices.IndexFunc(state.Live, func(live session.Question) bool { return live.ID == q.ID })
		if i >= 0 {
			answer = state.Live[i].Answer
		}
		return i < 0 || answer != nil
	})
	if answer != nil {
		return *answer, nil
	}
	err = cmp.Or(err, errors.New("the run ended before the question was answered"))
	withdrawn := &session.Answered{ID: q.ID, Answer: session.Answer{Text: err.Error()}}
	return session.Answer{}, errors.Join(err, s.log.Append(ctx, session.FromHarness, withdrawn))
}

func (s *Session) observe(u Update) {
	if s.agent.Observe != nil {
		s.agent.Observe(u)
	}
}
