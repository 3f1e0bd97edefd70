package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hame/hame"
	"github.com/hame/hame/harness"
	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/frontend/tui/editor"
	"github.com/hame/hame/internal/frontend/tui/style"
	"github.com/hame/hame/internal/frontend/tui/transcript"
	"github.com/hame/hame/internal/service"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm/provider"
	"github.com/hame/hame/session"
)

const (
	starting = "Starting"
	// maxReplay bounds the earlier events that are shown again.
	maxReplay = 2000
)

// start reads the settings and the history, asks about trust, and opens the session.
func (m *model) start() {
	m.begin(starting, func(ctx context.Context) func() {
		history, historyErr := editor.Load(m.historyFile())
		dir := ""
		if m.Session != "" {
			if state, err := session.Load(ctx, m.harness.Store(), m.Session); err == nil {
				dir = state.Place().Dir
			}
		}
		place, err := host.FindDirs(dir)
		var files *settings.Settings
		if err == nil {
			files, err = settings.Load(m.dirs, place, m.Options.Trust)
		}
		return func() {
			if err != nil {
				m.quit(OpenError{err})
				return
			}
			m.project = m.dirs.Project(place.Workspace)
			m.history.Entries = append(history.Entries, m.history.Entries...)
			preferencesErr := m.readPreferences(files)
			m.log.Print(style.Fit(m.theme.Highlight.On("hame")+" "+m.theme.Dim.On(m.Version+" · "+m.short(place.Start)), m.log.Width))
			m.check(errors.Join(historyErr, preferencesErr))
			m.offerTrust(files, false, func() { m.open(m.Session, m.Options, true) })
		}
	})
}

// short writes a path for the screen.
func (m *model) short(path string) string {
	if rest, ok := strings.CutPrefix(path+"/", m.dirs.Home+"/"); ok && m.dirs.Home != "" {
		path = strings.TrimSuffix("~/"+rest, "/")
	}
	return text.Line(path, 300)
}

// open switches to a session, or reopens the same one with other options. If that
// fails, the current one stays open.
func (m *model) open(id string, opts harness.Options, replay bool) {
	old := m.session
	before := m.Options
	theme := m.theme
	width := m.log.Width
	m.session = nil
	m.sandbox = ""
	m.staleSandbox = false
	m.asking = false
	if old != nil && (old.IsGuest() || old == m.left) {
		before = m.bareOptions()
	} else if old != nil {
		before = inForce(old, before)
	}
	m.begin(starting, func(ctx context.Context) func() {
		var closeErr error
		if old != nil {
			closeErr = old.Close()
		}
		s, err := m.service.Attach(ctx, id, opts)
		err = stoppedDownload(err)
		if m.ctx.Err() != nil && err == nil {
			_ = s.Close() // the terminal has gone, and nothing was written
			return func() {}
		}
		var state *session.State
		var earlier []string
		if err == nil {
			state = s.State()
		}
		if err == nil && replay {
			earlier = replayed(ctx, m.harness.Store(), s.ID(), state.Seq, transcript.New(&theme, width))
		}
		return func() {
			m.check(closeErr)
			switch {
			case err == nil:
				if old == nil && opts.Model != m.Options.Model && m.check(settings.Set(m.dirs.UserFile(), "model", opts.Model)) {
					m.note(opts.Model + " is now the model in " + m.short(m.dirs.UserFile()) + ".")
				}
				copyRules(&opts, m.Options)
				m.Options = opts
				m.opened(s, state, earlier)
			case old != nil:
				m.check(err)
				m.open(old.ID(), before, false)
			case errors.Is(err, provider.ErrNoModel):
				m.firstRun()
			case opts.Model != m.Options.Model:
				m.check(err)
				m.firstRun()
			default:
				m.quit(OpenError{err})
			}
		}
	})
}

// inForce returns opts with what the user has changed since s was opened.
func inForce(s *service.Attached, opts harness.Options) harness.Options {
	opts.Mode = string(s.Mode())
	opts.Effort = s.Effort()
	opts.Dir = s.Dirs().Start
	opts.Model = cmp.Or(harness.StoredOptions(s.State()).Model, opts.Model)
	if s.State().Seq > 0 {
		copyRules(&opts, harness.StoredOptions(s.State()))
	}
	return opts
}

// copyRules copies the rules and folders. Those that are added to a session are its
// alone, so the terminal's own options keep only the flags.
func copyRules(to *harness.Options, from harness.Options) {
	to.Allow = from.Allow
	to.Ask = from.Ask
	to.Deny = from.Deny
	to.AddDirs = from.AddDirs
}

// opened shows a session from a state on. It may have moved since, if it is open elsewhere.
func (m *model) opened(s *service.Attached, state *session.State, earlier []string) {
	m.shown = state.Seq
	m.inCopy = m.harness.Worktrees().Of(s.Dirs().Workspace) != nil
	m.session = s
	m.lastStart = 0
	m.watched = state.Seq
	m.readBranch()
	m.completion.files = nil
	m.log.Follow(s.ID(), state)
	if s.IsGuest() && state.Run.Status == session.Running {
		m.log.Join(state)
	}
	m.log.Print(earlier...)
	m.catchUp()
	m.outliveHost(s)
	m.watchOthers()
	m.asking = len(state.Pending()) > 0 && len(m.held) == 0
	if !m.asking && len(m.held) == 0 && state.Unfinished() && !s.NeedsWait() {
		m.note("The last run is unfinished. Enter goes on with it.")
	}
	if m.Pick {
		m.Pick = false
		m.resume("")
	}
	m.spawn(func() func() {
		level := string(s.Sandbox().Level)
		return func() {
			if m.session != s {
				return
			}
			m.sandbox = level
			if m.Plain {
				m.note(strings.Join(m.statusItems(s.State()), ", ") + ". /help lists the commands.")
			}
		}
	})
}

// catchUp takes in the updates that came while the session was being joined, from where its replay ended.
func (m *model) catchUp() {
	updates := m.arriving
	m.arriving = nil
	for i, u := range slices.Backward(updates) {
		if m.wasShown(u) {
			updates = updates[i+1:]
			break
		}
	}
	for _, u := range updates {
		m.follow(u)
	}
}

// replayed shows the end of a session's conversation again, up to the event last.
func replayed(ctx context.Context, store session.Store, id string, last int64, log *transcript.Transcript) []string {
	log.Session = id
	if last == 0 {
		return nil
	}
	from := max(0, last-maxReplay)
	if from > 0 {
		log.Say("", "Earlier messages are left out; /export writes them all.")
	}
	for e, err := range store.Read(ctx, id, from) {
		if err != nil {
			log.Say("", "The rest cannot be shown: "+err.Error())
			break
		}
		log.Apply(hame.Update{Session: id, Event: &e})
		if e.Seq == last {
			break
		}
	}
	log.Flush()
	return log.Take()
}

// stoppedDownload puts into words what Esc did to the opening of a model.
func stoppedDownload(err error) error {
	if errors.Is(err, context.Canceled) {
		return errors.New("stopped; choose the model again, and a download goes on where it was")
	}
	return err
}

func (m *model) downloading(file string, done, total int64) {
	if m.job == nil {
		return
	}
	label := fmt.Sprintf("Downloading %s: %d%% of %d MB", text.Line(file, 30), done*100/max(total, 1), total>>20)
	if m.Plain && label != m.job.label && done*100/max(total, 1)%10 == 0 {
		m.note(label)
	}
	m.job.label = label
	if done == total {
		m.job.label = ""
	}
}
