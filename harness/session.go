package harness

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hame/hame"
	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/feature/hooks"
	"github.com/hame/hame/internal/feature/mcpclient"
	"github.com/hame/hame/internal/feature/secrets"
	"github.com/hame/hame/internal/feature/subagents"
	"github.com/hame/hame/internal/feature/undo"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/policy"
	"github.com/hame/hame/session"
	"github.com/hame/hame/skills"
)

// Session is a hame.Session with all of the harness around it. Its background
// processes and its private /tmp last until Close.
type Session struct {
	*hame.Session
	id string
	inputs
	choices
	commandSet
	closers

	// The stages of stages.go set these, in this order.
	catalogue       *catalogue
	secrets         func() *secrets.Vault
	askAfterOutside bool
	place           *workplace
	undo            *undo.Tracker
	hooks           *hooks.Hooks // nil if there are none
	searchService   bool         // the settings name one
	servers         *mcpclient.Pool
	team            *subagents.Team
	skills          []skills.Skill

	// These change while it runs.
	worktrees sync.Map // a worktree's folder to its *workplace
	grants    appliedGrants
	unsaved   unsavedRules
	reopening atomic.Bool // a change has been stored that takes a new sandbox
}

// choices are what the user may change while the session is open.
type choices struct {
	mu     sync.Mutex
	chosen Options // to be stored
	model  llm.Model
	effort llm.Effort
}

// Open opens the session with that id, or a new one; an empty id makes one up.
// Nothing is stored until it runs.
func (h *Harness) Open(ctx context.Context, id string, opts Options) (*Session, error) {
	h = h.withWorktreeDir(opts.WorktreeDir)
	log, err := session.Open(ctx, h.Store(), id)
	if err != nil {
		return nil, err
	}
	s, err := h.newSession(ctx, log, opts)
	if err != nil {
		h.dropUnusedWorktree(log)
		return nil, errors.Join(err, log.Close())
	}
	s.onClose(func() error {
		h.dropUnusedWorktree(log)
		return nil
	})
	agent, err := s.assemble(ctx)
	if err != nil {
		return nil, errors.Join(err, s.release(), log.Close())
	}
	s.Session = agent.Attach(log)
	return s, nil
}

// Dirs returns the session's workspace and starting folder.
func (s *Session) Dirs() host.Dirs { return s.place.host.Dirs() }

// Run is hame.Session's Run. It first stores the options.
func (s *Session) Run(ctx context.Context, in hame.Input) (*hame.Result, error) {
	if err := s.begin(ctx, in); err != nil {
		return nil, err
	}
	return s.Session.Run(ctx, in)
}

// Start is hame.Session's Start. It first stores the options.
func (s *Session) Start(ctx context.Context, in hame.Input) error {
	if err := s.begin(ctx, in); err != nil {
		return err
	}
	return s.Session.Start(ctx, in)
}

func (s *Session) begin(ctx context.Context, in hame.Input) error {
	if in.Text == "" && in.Attachments == nil {
		return s.storeOptions(ctx)
	}
	return s.Create(ctx)
}

// Create stores a new session, with its options, before it has a prompt.
func (s *Session) Create(ctx context.Context) error {
	if err := s.Session.Create(ctx); err != nil {
		return err
	}
	return s.storeOptions(ctx)
}

// storeOptions does nothing to a session that is not stored yet.
func (s *Session) storeOptions(ctx context.Context) error {
	s.mu.Lock()
	chosen, err := json.Marshal(s.chosen)
	s.mu.Unlock()
	once, _ := json.Marshal(granted{Full: s.Mode() == policy.Full, Trust: s.options.Trust, Mode: s.Mode()})
	return s.Log().Update(ctx, session.FromUser, func(state *session.State) (changed []session.Data, _ error) {
		for _, v := range []*session.Stored{{Name: optionsName, Value: chosen}, {Name: grantedName, Value: once}} {
			v.Lasting = true
			if state.Seq > 0 && !bytes.Equal(state.Values[v.Name].Value, v.Value) {
				changed = append(changed, v)
			}
		}
		if was := state.Place(); state.Seq > 0 && was.Workspace != "" && was.Workspace != s.dirs.Workspace {
			changed = append(changed, s.harness.placeFor(s.dirs).Moved())
		}
		return changed, err
	})
}

// choose changes the stored options.
func (s *Session) choose(ctx context.Context, change func(*Options)) error {
	s.mu.Lock()
	change(&s.chosen)
	s.mu.Unlock()
	return s.storeOptions(ctx)
}

// Rename gives the session a title, which listings show in place of its first prompt.
func (s *Session) Rename(ctx context.Context, title string) error {
	if err := s.Create(ctx); err != nil {
		return err
	}
	return s.Log().Append(ctx, session.FromUser, session.Summary{Title: title}.Renamed())
}

// Answer answers a pending question. "Always" puts its rules in force, and
// saves them in the project's local settings.
func (s *Session) Answer(ctx context.Context, id string, answer session.Answer) error {
	rules, err := s.harness.answer(ctx, s.Log(), id, answer)
	for _, rule := range rules {
		for _, place := range s.places() {
			place.add(policy.Rule{Verdict: session.Allow, Text: rule, Source: settings.LocalFile(s.dirs.Workspace), Base: place.host.Dirs().Workspace})
		}
	}
	return err
}

// Close ends all that the session started, and releases it.
func (s *Session) Close() error { return errors.Join(s.release(), s.Session.Close()) }

// closers end what a session's features have started.
type closers struct {
	closersMu sync.Mutex
	all       []func() error
}

// onClose has release called on Close, before those that were named earlier.
func (c *closers) onClose(release func() error) {
	c.closersMu.Lock()
	defer c.closersMu.Unlock()
	c.all = append(c.all, release)
}

func (c *closers) release() (err error) {
	c.closersMu.Lock()
	all := c.all
	c.all = nil
	c.closersMu.Unlock()
	for _, release := range slices.Backward(all) {
		err = errors.Join(err, release())
	}
	return err
}
