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

	"github.com/hame/hame/session"
)

// The errors of a Session. Test for them with errors.Is.
var (
	ErrRunning    = errors.New("the session is running already: steer it, or queue a follow-up")
	ErrNoPrompt   = errors.New("there is no prompt, and no unfinished run to go on with")
	ErrUnattended = errors.New("nobody is there to ask")
)

var errNoModel = errors.New("the agent has no Model")

// Session is an agent at work on one stored history. One goroutine at a time
// drives it, with Run or Step; all other methods may be called from any.
type Session struct {
	agent  Agent
	log    *session.Log
	layers []Middleware // the built-in ones and the agent's, each with a name
	parent *Session

	driving   sync.Mutex
	timer     runTimer      // guarded by driving
	approving chan struct{} // full while Agent.Approve runs
	jumps     int           // by middleware, since the last step
	setup     atomic.Pointer[Setup]
	schemas   sync.Map // a tool's schema, as a string, to its *schema.Checker
	adopted   sync.Map // see Run.adopt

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
	if a.Model == nil && a.Place.Workflow == "" {
		return nil, errNoModel
	}
	if slices.ContainsFunc(a.Middleware, func(m Middleware) bool { return m.Subagents && m.Name == "" }) {
		return nil, errors.New("middleware that covers subagents needs a Name")
	}
	log, err := session.Open(ctx, store, id)
	if err != nil {
		return nil, err
	}
	return a.Attach(log), nil
}

// Attach is Open for a log that is open already, which the session takes over.
func (a *Agent) Attach(log *session.Log) *Session {
	s := &Session{agent: *a, log: log, approving: make(chan struct{}, 1)}
	log.Observe(func(e session.Event) { s.observe(Update{Session: log.ID(), Event: &e}) })
	s.setup.Store(s.baseSetup())
	for i, m := range slices.Concat([]Middleware{loopGuard()}, a.Middleware, []Middleware{answerGuard()}) {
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
	defer s.timer.stop()
	if err := s.start(ctx, in); err != nil {
		return nil, err
	}
	err := s.drive(ctx)
	return s.Result(err), err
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

// checkWorkflow keeps a session to the workflow, or the lack of one, that it
// was created with. Any other agent would throw the finished steps away.
func (s *Session) checkWorkflow() error {
	state := s.State()
	logged := state.Created.Workflow
	switch {
	case state.Seq == 0 || logged == s.agent.Place.Workflow:
		return nil
	case logged == "":
		return fmt.Errorf("session %q is a conversation, not a workflow: use another id", s.ID())
	}
	return fmt.Errorf("session %q belongs to the workflow %q: go on with the program that runs it", s.ID(), logged)
}

func (s *Session) observe(u Update) {
	if s.agent.Observe != nil {
		s.agent.Observe(u)
	}
}
