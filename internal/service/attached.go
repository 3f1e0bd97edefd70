package service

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
	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/feature/undo"
	"github.com/hame/hame/internal/text"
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
	Ports() []sandbox.Port
	JobOutput(id int) string
	KillJob(ctx context.Context, id int) error
	ReleaseCommands(ctx context.Context) error

	Model() llm.Model
	SetModel(ctx context.Context, name string) error
	Effort() llm.Effort
	SetEffort(ctx context.Context, effort llm.Effort) error
	Mode() policy.Mode
	SetMode(ctx context.Context, mode policy.Mode) error
	// RemoveRule, AddDir and RemoveDir may return harness.ErrReopen, with their change stored.
	AddRule(ctx context.Context, verdict session.Verdict, text string, save bool) error
	RemoveRule(ctx context.Context, rule policy.Rule) error
	AddDir(ctx context.Context, dir string) error
	RemoveDir(ctx context.Context, dir string) error
	Rename(ctx context.Context, title string) error

	// Create stores a new session before it has a prompt.
	Create(ctx context.Context) error
	Compact(ctx context.Context, focus string) error
}

// Attached is a session that a front end keeps open: in this process, with the user's own
// options and under no server's Policy, or as the guest of another. Its commands are the Service's.
type Attached struct {
	View
	commands commands
	holder   holder
	// planned is the rewind that PlanRewind last worked out.
	planned atomic.Pointer[Rewind]
}

// commands are those of a Local, or of one in another process.
type commands interface {
	Send(ctx context.Context, id string, m Message, key Key) error
	Withdraw(ctx context.Context, id string, seq int64, key Key) error
	resume(ctx context.Context, id string, in hame.Input, key Key) error
	Cancel(ctx context.Context, id string, key Key) error
	Answer(ctx context.Context, id, question string, a session.Answer, key Key) error
	Rewind(ctx context.Context, id string, r Rewind, key Key) (*undo.Plan, error)
}

// holder keeps a session open: an owner, or a guest.
type holder interface {
	wait(ctx context.Context) *hame.Result
	needsWait() bool
	note(ctx context.Context, origin session.Origin, topic, text string) error
	gone() <-chan struct{}
	close() error
}

// handOver is how long a process that has a session's lock may take to begin listening, or to end.
const handOver = 2 * time.Second

// Attach opens a session, or with an empty id a new one, until Close. Updates go to
// opts.Observe. If it is open elsewhere, it becomes a guest there: always of a session in
// the background, and of any other only if opts.Attended.
func (l *Local) Attach(ctx context.Context, id string, opts harness.Options) (*Attached, error) {
	id = cmp.Or(id, session.NewID())
	for deadline := time.Now().Add(handOver); ; time.Sleep(20 * time.Millisecond) {
		a, busy := l.own(ctx, id, opts)
		if !errors.Is(busy, session.ErrBusy) || socketOf(l.harness, id) == "" {
			return a, busy
		}
		a, err := l.join(ctx, id, opts, busy)
		if !errors.Is(err, ErrGone) {
			return a, err
		}
		if time.Now().After(deadline) || ctx.Err() != nil {
			return nil, busy
		}
	}
}

// Visit is Attach for a session that is open elsewhere. Otherwise it fails with ErrGone.
func (l *Local) Visit(ctx context.Context, id string, opts harness.Options) (*Attached, error) {
	opts.Attended = true
	return l.join(ctx, id, opts, nil)
}

func (l *Local) join(ctx context.Context, id string, opts harness.Options, busy error) (*Attached, error) {
	observe := opts.Observe
	if observe == nil {
		observe = func(hame.Update) {}
	}
	g, err := visit(ctx, l.harness, id, true, observe)
	if err != nil {
		return nil, err
	}
	if !g.Background && !opts.Attended {
		return nil, errors.Join(busy, g.close())
	}
	if others := opts.Unlike(g.State()); others != nil {
		return nil, errors.Join(g.close(), fmt.Errorf("%w: %q, with other options (%s). Leave those out, or end it first with `hame stop %s`",
			session.ErrBusy, id, strings.Join(others, ", "), text.Quote(id)))
	}
	return &Attached{View: g, commands: g, holder: g}, nil
}

// IsGuest reports whether the session stays open after Close.
func (a *Attached) IsGuest() bool {
	_, ok := a.holder.(*guest)
	return ok
}

// Gone is closed when the host of a guest has ended. For an owner it is nil.
func (a *Attached) Gone() <-chan struct{} { return a.holder.gone() }

// Send is Service's Send.
func (a *Attached) Send(ctx context.Context, in hame.Input, as Kind) error {
	return a.commands.Send(ctx, a.ID(), Message{Text: in.Text, Pasted: in.Pasted, Attachments: in.Attachments, Schema: in.Schema, As: as}, "")
}

// Withdraw is Service's Withdraw.
func (a *Attached) Withdraw(ctx context.Context, seq int64) error {
	return a.commands.Withdraw(ctx, a.ID(), seq, "")
}

// Resume is Service's Resume. A schema, unless nil, replaces that of the run.
func (a *Attached) Resume(ctx context.Context, schema json.RawMessage) error {
	return a.commands.resume(ctx, a.ID(), hame.Input{Schema: schema}, "")
}

// Answer is Service's Answer.
func (a *Attached) Answer(ctx context.Context, question string, answer session.Answer) error {
	return a.commands.Answer(ctx, a.ID(), question, answer, "")
}

// Cancel is Service's Cancel.
func (a *Attached) Cancel(ctx context.Context) error { return a.commands.Cancel(ctx, a.ID(), "") }

// Wait returns the latest run's result once the session is at rest. If ctx ends first,
// an owner cancels the run. A guest does so only if the cause is ErrCancelled.
func (a *Attached) Wait(ctx context.Context) *hame.Result { return a.holder.wait(ctx) }

// NeedsWait reports whether a command has started a run whose result Wait has not
// returned. An answer can do that, and so can a message that was meant to steer.
func (a *Attached) NeedsWait() bool { return a.holder.needsWait() }

// Note tells the model something with the next message, and starts no run.
func (a *Attached) Note(ctx context.Context, origin session.Origin, topic, text string) error {
	return a.holder.note(ctx, origin, topic, text)
}

// Close lets go of the session. An owner cancels a run that works, leaves one that
// waits, and ends all that the session started.
func (a *Attached) Close() error { return a.holder.close() }
