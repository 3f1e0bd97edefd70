package service

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/hame/hame"
	"github.com/hame/hame/harness"
	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/feature/undo"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/policy"
	"github.com/hame/hame/sandbox"
	"github.com/hame/hame/session"
	"github.com/hame/hame/tools"
)

// View is the part of an open session that a front end may use directly: what
// it shows, and the user's choices. Nothing here starts or moves a run.
type View interface {
	ID() string
	State() *session.State
	Dirs() host.Dirs
	MemoryDir() string
	Instructions() []string
	Sandbox() sandbox.Status
	Rules() []policy.Rule
	Servers() []harness.Server
	Agents() []harness.Entry
	Skills() []harness.Entry
	Commands() []harness.Entry
	Todos() []harness.Todo
	Folders() []string

	Jobs() []tools.Job
	JobOutput(id int) string
	KillJob(ctx context.Context, id int) error
	ReleaseCommands(ctx context.Context) error

	Model() llm.Model
	SetModel(ctx context.Context, name string) error
	Effort() llm.Effort
	SetEffort(ctx context.Context, effort llm.Effort) error
	Mode() policy.Mode
	SetMode(ctx context.Context, mode policy.Mode) error
	// RemoveRule and AddDir may return harness.ErrReopen, with their change stored.
	AddRule(ctx context.Context, verdict session.Verdict, text string, save bool) error
	RemoveRule(ctx context.Context, rule policy.Rule) error
	AddDir(ctx context.Context, dir string) error
	Rename(ctx context.Context, title string) error

	// Create stores a new session before it has a prompt.
	Create(ctx context.Context) error
	Compact(ctx context.Context, focus string) error
}

// Attached is a session that a front end in this process keeps open, with the
// user's own options and under no server's Policy. Its commands are the Service's.
type Attached struct {
	View
	service *Local
	slot    *slot
	session *harness.Session
	closing sync.Once
	// planner holds the content that the latest plan of a rewind would restore.
	planner atomic.Pointer[undo.Manager]
}

// Attach opens a session, or with an empty id a new one, until Close. Updates go
// to opts.Observe.
func (l *Local) Attach(ctx context.Context, id string, opts harness.Options) (*Attached, error) {
	s := l.acquire(cmp.Or(id, session.NewID()))
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open != nil {
		s.release()
		return nil, fmt.Errorf("%w: %q", session.ErrBusy, id)
	}
	open, err := l.harness.Open(ctx, s.id, opts)
	if err != nil {
		s.release()
		return nil, err
	}
	s.open = open
	s.attached = true
	return &Attached{View: open, service: l, slot: s, session: open}, nil
}

// Send is Service's Send.
func (a *Attached) Send(ctx context.Context, in hame.Input, as Kind) error {
	return a.service.Send(ctx, a.ID(), Message{Text: in.Text, Pasted: in.Pasted, Attachments: in.Attachments, Schema: in.Schema, As: as}, "")
}

// Withdraw is Service's Withdraw.
func (a *Attached) Withdraw(ctx context.Context, seq int64) error {
	return a.service.Withdraw(ctx, a.ID(), seq, "")
}

// Resume is Service's Resume. A schema, unless nil, replaces that of the run.
func (a *Attached) Resume(ctx context.Context, schema json.RawMessage) error {
	return a.service.resume(ctx, a.ID(), hame.Input{Schema: schema}, "")
}

// Answer is Service's Answer.
func (a *Attached) Answer(ctx context.Context, question string, answer session.Answer) error {
	return a.service.Answer(ctx, a.ID(), question, answer, "")
}

// Cancel is Service's Cancel.
func (a *Attached) Cancel(ctx context.Context) error { return a.service.Cancel(ctx, a.ID(), "") }

// Wait returns the latest run's result once the session is at rest. If ctx ends
// first, it cancels the run.
func (a *Attached) Wait(ctx context.Context) *hame.Result {
	s := a.slot
	always := func() bool { return true }
	if s.lockUnless(ctx, always) != nil {
		s.mu.Lock()
		if s.running() {
			s.run.cancel(context.Cause(ctx))
		}
		s.mu.Unlock()
		_ = s.lockUnless(context.WithoutCancel(ctx), always) // only a context can fail it
	}
	defer s.mu.Unlock()
	s.unreported.Store(false)
	return a.session.Result(s.lastErr)
}

// NeedsWait reports whether a command has started a run whose result Wait has not
// returned. An answer can do that, and so can a message that was meant to steer.
func (a *Attached) NeedsWait() bool { return a.slot.unreported.Load() }

// Note tells the model something with the next message, and starts no run.
func (a *Attached) Note(ctx context.Context, origin session.Origin, topic, text string) error {
	if err := a.Create(ctx); err != nil {
		return err
	}
	return a.session.Log().Append(ctx, origin, &session.Noted{Topic: topic, Parts: []llm.Part{llm.Text(text)}})
}

var errClosed = errors.New("the session was closed")

// Close cancels a run that works, leaves one that waits, and ends all that the
// session started.
func (a *Attached) Close() (err error) {
	a.closing.Do(func() {
		over, cancel := context.WithCancelCause(context.Background())
		cancel(errClosed)
		a.Wait(over)
		s := a.slot
		defer s.release()
		s.mu.Lock()
		defer s.mu.Unlock()
		a.keepPlanner(nil)
		err = a.session.Close()
		s.open = nil
		s.attached = false
	})
	return err
}
