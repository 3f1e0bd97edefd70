package harness

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"

	"github.com/hame/hame"
	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/feature/hooks"
	"github.com/hame/hame/internal/feature/mcpclient"
	"github.com/hame/hame/internal/feature/subagents"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/policy"
	"github.com/hame/hame/session"
	"github.com/hame/hame/skills"
)

// Session is a hame.Session with all of the harness around it. Its background
// processes and its private /tmp last until Close.
type Session struct {
	*hame.Session

	harness   *Harness
	settings  *settings.Settings
	catalogue *catalogue
	dirs      host.Dirs
	// options is what is in force: given, else stored, else from the settings.
	// Model, effort and mode can change later; their fields here do not.
	options         Options
	agent           *hame.Agent
	place           *workplace
	team            *subagents.Team
	hooks           *hooks.Hooks // nil if there are none
	servers         *mcpclient.Pool
	worktrees       sync.Map // a worktree's folder to its *workplace
	worktreeMu      sync.Mutex
	askAfterOutside bool
	redact          func(string) string
	closers         []func() error

	// beforeCompact may veto a compaction with an error. The trigger is "auto" or
	// "manual". Both lists are filled while the session is assembled.
	beforeCompact, afterCompact []func(ctx context.Context, r *hame.Run, trigger string) error
	commands                    []command // guarded by mu
	skills                      []skills.Skill

	mu     sync.Mutex
	chosen Options // what the user chose, to be stored
	model  llm.Model
	effort llm.Effort
}

// feature adds one part of the harness to a session's agent. Subagents share
// the agent's tools and middleware, so these must serve several sessions at once.
type feature func(s *Session, ctx context.Context, agent *hame.Agent) error

// features are in the order of their middleware: the first is the outermost.
func features() []feature {
	return []feature{
		(*Session).addModel,
		(*Session).addMonitor,
		(*Session).addProvenance,
		(*Session).addWorkplace,
		(*Session).addVerify,
		(*Session).addHooks,
		(*Session).addWeb,
		(*Session).addServers,
		(*Session).addTeam,
		(*Session).addEnvironment,
		(*Session).addContext,
		(*Session).addOwn,
		(*Session).addRouting,
		(*Session).addTraces,
		(*Session).addCompaction,
		(*Session).addSnapshots,
		(*Session).addTeamLimits,
		(*Session).addToolChoice,
		(*Session).addSmallModelHelp,
		(*Session).addDeferred,
		(*Session).addLastGuards,
	}
}

// Open opens the session with that id, or a new one; an empty id makes one up.
// Nothing is stored until it runs.
func (h *Harness) Open(ctx context.Context, id string, opts Options) (*Session, error) {
	log, err := session.Open(ctx, h.Store(), id)
	if err != nil {
		return nil, err
	}
	s := &Session{harness: h}
	s.redact = s.redactor()
	if err := s.assemble(ctx, log.State(), opts); err != nil {
		return nil, errors.Join(err, s.release(), log.Close())
	}
	s.Session = s.agent.Attach(log)
	return s, nil
}

func (s *Session) assemble(ctx context.Context, state *session.State, given Options) (err error) {
	if s.chosen, err = given.over(state); err != nil {
		return err
	}
	if s.chosen.Dir = dirFor(state, given.Dir); s.chosen.Dir != given.Dir {
		if here, _ := host.FindDirs(given.Dir); here.Start != s.chosen.Dir {
			s.notice("this session goes on in its own folder, " + s.chosen.Dir)
		}
	}
	if s.settings, s.dirs, err = s.harness.settingsFor(s.chosen); err != nil {
		return err
	}
	if s.options, err = s.chosen.withSettings(s.settings); err != nil {
		return err
	}
	if s.options.Mode == string(policy.Full) {
		var before Options
		state.Value(optionsName, &before)
		s.chosen.Mode = before.Mode
	}
	if state.Model.Info.ID != "" && s.options.Model == "" && s.harness.config.Model == nil && !given.Fresh {
		s.options.Model = state.Model.Info.Name() // a subagent's session, or a library's
	}
	defer s.noticeSettings() // Each feature finds what is unknown in its own keys.
	o := s.options
	s.agent = &hame.Agent{
		Budget: o.Budget, Asking: o.asking(), IdleTimeout: o.IdleTimeout, Observe: o.Observe,
		Place: session.Place{Dir: s.dirs.Start, Workspace: s.dirs.Workspace},
	}
	for _, add := range features() {
		if err := add(s, ctx, s.agent); err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) notice(message string) { s.harness.config.Notice(message) }

func (s *Session) noticeSettings() {
	for _, warning := range s.settings.Warnings {
		s.notice(warning)
	}
	for _, request := range s.settings.Requests() {
		if !request.Trusted {
			s.notice(request.Skipped())
		}
	}
}

// addOwn adds what the program that embeds the harness brought.
func (s *Session) addOwn(_ context.Context, agent *hame.Agent) error {
	own := s.harness.config
	agent.Tools = append(agent.Tools, own.Tools...)
	agent.Gates = append(agent.Gates, own.Gates...)
	agent.Middleware = append(agent.Middleware, own.Middleware...)
	return nil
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
	once, _ := json.Marshal(granted{Full: s.Mode() == policy.Full, Trust: s.options.Trust})
	return s.Log().Update(ctx, session.FromUser, func(state *session.State) (changed []session.Data, _ error) {
		for _, v := range []*session.Stored{{Name: optionsName, Value: chosen}, {Name: grantedName, Value: once}} {
			if v.Lasting = true; state.Seq > 0 && !bytes.Equal(state.Values[v.Name].Value, v.Value) {
				changed = append(changed, v)
			}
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

// onClose has release called on Close, before those that were named earlier.
func (s *Session) onClose(release func() error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closers = append(s.closers, release)
}

func (s *Session) release() (err error) {
	s.mu.Lock()
	closers := s.closers
	s.closers = nil
	s.mu.Unlock()
	for _, release := range slices.Backward(closers) {
		err = errors.Join(err, release())
	}
	return err
}
