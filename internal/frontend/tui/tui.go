// Package tui is hame's terminal: it shows a session's events inline, and turns
// keys into commands to the service.
//
// All state belongs to Bubble Tea's goroutine. Other goroutines start with spawn,
// and reach the state only through the mailbox.
package tui

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"github.com/hame/hame"
	"github.com/hame/hame/harness"
	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/frontend/tui/editor"
	"github.com/hame/hame/internal/frontend/tui/screen"
	"github.com/hame/hame/internal/frontend/tui/style"
	"github.com/hame/hame/internal/frontend/tui/transcript"
	"github.com/hame/hame/internal/service"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
)

const (
	frameTime = 16 * time.Millisecond
	spinTime  = 100 * time.Millisecond
	// stopTime is how long work may take to stop when the terminal closes.
	stopTime = 10 * time.Second
)

// Config says what to open, and lends the terminal what it shares with the
// other commands.
type Config struct {
	In, Out *os.File
	// Plain reads and writes whole lines, with no control code.
	Plain   bool
	Version string
	// Session is the one to open, or "" for a new one. First is sent to it.
	Session string
	Options harness.Options
	First   hame.Input
	// Pick starts with the list of earlier sessions.
	Pick bool

	Attach        func(paths []string) ([]llm.Part, error)
	Export        func(ctx context.Context, h *harness.Harness, id, path string) error
	DescribeTrust func([]settings.Request) string
	// Stay is called once the terminal has closed, if sessions go on in this process. They
	// do until its context ends. Notify then tells the user of them.
	Stay   func() context.Context
	Notify func(title, body string)
}

// OpenError says that no session could be opened, so nothing has run.
type OpenError struct{ error }

func (e OpenError) Unwrap() error { return e.error }

type model struct {
	Config
	ctx     context.Context
	harness *harness.Harness
	service *service.Local
	dirs    settings.Dirs
	box     mailbox
	workers sync.WaitGroup
	screen  *screen.Screen
	cmds    []tea.Cmd
	err     error

	theme       style.Theme
	preferences preferences
	background  string // "dark" or "light", once the terminal has said
	height      int
	log         *transcript.Transcript

	session *service.Attached
	// left is the session that was last left to go on, and arriving the updates of one that is being joined.
	left     *service.Attached
	arriving []hame.Update
	// flags are the options that the terminal was started with, in the workspace project.
	flags   harness.Options
	project string
	board   *board
	others  others
	// closed is set once the terminal is no longer there to notify the user.
	closed  atomic.Bool
	sandbox string
	// staleSandbox says that a change has been stored which the sandbox does not have yet.
	staleSandbox bool
	branch       string
	inCopy       bool
	noticed      []string
	job          *job
	// held waits for a job that is not a run. asking is set while the questions
	// of a paused run are being put.
	held   []editor.Draft
	early  []func() // what waits for the session to be open and free
	asking bool
	shells shells
	// lastStart is the Seq of the latest run's start, and watched how far runs have been watched.
	lastStart, watched int64
	// shown is the last event that was there when the session was opened.
	shown int64
	// shownQuestion is the id of the question that was last put here, until it is answered here.
	shownQuestion string

	editor     editor.Editor
	history    editor.History
	completion completion
	dialog     *dialog
	hint       string
	// typedAhead counts the bytes left of those typed before the terminal was ours.
	typedAhead int

	spinning, expanded, blurred, away bool
}

// Run shows the terminal until the user leaves or ctx ends.
func Run(ctx context.Context, config Config) (err error) {
	inner, cancel := context.WithCancel(ctx)
	defer cancel()
	m, err := newModel(inner, config)
	if err != nil {
		return OpenError{err}
	}
	m.screen, err = screen.Open(m.In, m.Out, m.Plain)
	if err != nil {
		return err
	}
	defer func() {
		if r := recover(); r != nil {
			err = panicked(r)
		}
		m.screen.Release()
		cancel()
		m.close()
		m.stay()
	}()
	m.typedAhead = m.screen.Unread()
	input := tea.WithInput(m.screen.Keyboard(m.typedAhead, maxMessage))
	if m.Plain {
		input = tea.WithInput(nil)
	}
	program := tea.NewProgram(m, input, tea.WithOutput(m.Out), tea.WithContext(inner), tea.WithColorProfile(colorprofile.ANSI),
		tea.WithoutRenderer(), tea.WithFPS(1), tea.WithoutSignalHandler(), tea.WithoutCatchPanics())
	go m.pump(program)
	_, err = program.Run()
	return cmp.Or(context.Cause(ctx), m.err, err)
}

func newModel(ctx context.Context, config Config) (m *model, err error) {
	m = &model{Config: config, ctx: ctx, box: mailbox{ready: make(chan struct{}, 1)}}
	m.log = transcript.New(&m.theme, 80)
	m.log.Plain = m.Plain
	m.flags = m.Options
	m.Options.Attended = true
	m.Options.Observe = m.box.observe
	m.dirs, err = settings.FindDirs(os.Getenv)
	if err != nil {
		return nil, err
	}
	m.harness, err = harness.New(harness.Config{
		Notice:   m.noticeLater,
		Progress: func(file string, done, total int64) { m.box.post(func() { m.downloading(file, done, total) }) },
	})
	if err != nil {
		return nil, err
	}
	m.service = service.NewLocal(m.harness, service.Config{Notify: func(title, body string) {
		if m.closed.Load() && m.Notify != nil {
			m.Notify(title, body)
		}
	}})
	return m, nil
}

func panicked(r any) error {
	return fmt.Errorf("the terminal failed, which is a bug in hame; the session is saved: %v\n%s", r, debug.Stack())
}

// wake makes Update read the mailbox and draw.
type wake struct{}

// pump wakes the program for news, at most once a frame.
func (m *model) pump(program *tea.Program) {
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	defer signal.Stop(resized)
	for {
		select {
		case <-m.ctx.Done():
			return
		case <-resized:
		case <-m.box.ready:
		}
		program.Send(wake{})
		time.Sleep(frameTime)
	}
}

// spawn runs work beside the terminal, and then what it returns on the terminal's
// goroutine.
func (m *model) spawn(work func() (then func())) {
	m.workers.Go(func() {
		defer m.recoverPanic()
		if then := work(); then != nil {
			m.box.post(then)
		}
	})
}

// recoverPanic turns a goroutine's panic into an orderly exit.
func (m *model) recoverPanic() {
	if r := recover(); r != nil {
		err := panicked(r)
		m.box.post(func() { m.quit(err) })
	}
}

func (m *model) after(d time.Duration, do func()) { time.AfterFunc(d, func() { m.box.post(do) }) }

func (m *model) quit(err error) {
	m.err = cmp.Or(m.err, err)
	m.cmds = append(m.cmds, tea.Quit)
}

// close waits for the work to stop, shows what it left, and says how to come back.
func (m *model) close() {
	m.dismiss()
	if m.board != nil && m.board.task.Shown() != "" {
		m.remember(m.board.task.Draft())
	}
	if m.editor.Shown() != "" {
		m.remember(m.editor.Draft())
	}
	stopped := make(chan struct{})
	go func() {
		m.workers.Wait()
		close(stopped)
	}()
	select {
	case <-stopped:
	case <-time.After(stopTime):
		return // the log survives an exit at any moment
	}
	m.showLastNews()
	if s := m.session; s != nil && s != m.left {
		var lastWords string
		if s.State().Seq > 0 {
			lastWords = farewell(s)
		}
		m.check(s.Close())
		m.showLastNews() // Such as the jobs that ended with the session.
		if lastWords != "" {
			m.log.Say(m.theme.Dim, lastWords)
		}
	}
	if !m.service.HasDetached() {
		m.check(m.harness.Close())
	}
	m.screen.Draw(m.log.Take(), screen.Frame{})
}

// showLastNews shows the updates and notices that wait, and starts nothing.
func (m *model) showLastNews() {
	for _, l := range m.box.take() {
		switch {
		case l.do == nil:
			m.log.Apply(l.update)
		case l.notice:
			l.do()
		}
	}
}

func farewell(s *service.Attached) string {
	id := text.Quote(s.ID())
	switch state := s.State(); {
	case s.IsGuest() && state.Unfinished():
		return "It goes on where it was. To come back: hame attach " + id
	case state.Place().Original != "":
		return "To go on: hame --session " + id + "\nTo take its changes: hame apply " + id
	}
	return "To go on: hame --session " + id
}

// stay keeps the process for the sessions that were left at work.
func (m *model) stay() {
	m.closed.Store(true)
	if m.service.HasDetached() && m.Stay != nil {
		m.service.AwaitDetached(m.Stay())
		_ = m.harness.Close() // Nobody is left to tell.
	}
}

// check shows an error, and reports whether there was none.
func (m *model) check(err error) bool {
	if err != nil {
		m.log.Say(m.theme.Bad, err.Error())
	}
	return err == nil
}

func (m *model) note(message string) { m.log.Say(m.theme.Dim, message) }

// notice shows news of the set-up, which opening a session again would repeat.
func (m *model) notice(message string) {
	if slices.Contains(m.noticed, message) {
		return
	}
	m.noticed = append(style.Last(m.noticed, 100), message)
	if strings.HasPrefix(message, "using ") {
		m.note(message)
	} else {
		m.log.Say(m.theme.Warn, message)
	}
}

// Init implements tea.Model. It draws the prompt before anything slow begins.
func (m *model) Init() tea.Cmd {
	m.measure()
	m.applyTheme()
	if m.Plain {
		go m.readLines(m.typedAhead)
	} else {
		m.screen.Send("\x1b]11;?\x1b\\") // asks for the background
	}
	m.takeFirst()
	m.start()
	m.draw()
	return nil
}

// Update implements tea.Model.
func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	m.measure()
	switch msg := msg.(type) {
	case tea.KeyPressMsg:
		m.key(m.asTyped(msg))
	case tea.PasteMsg:
		m.paste(msg.Content)
	case tea.FocusMsg:
		m.blurred = false
	case tea.BlurMsg:
		m.blurred = true
	case tea.BackgroundColorMsg:
		m.background = "light"
		if msg.IsDark() {
			m.background = "dark"
		}
		m.applyTheme()
	case tea.ResumeMsg:
		m.reclaimTerminal()
	case func():
		msg()
	case wake:
		for _, l := range m.box.take() {
			if l.do != nil {
				l.do()
			} else {
				m.follow(l.update)
			}
		}
	}
	m.handleWaiting()
	m.draw()
	cmd := tea.Batch(m.cmds...)
	m.cmds = nil
	return m, cmd
}

// View implements tea.Model. Drawing is left to package screen.
func (m *model) View() tea.View { return tea.View{} }

func (m *model) measure() {
	m.log.Width, m.height = m.screen.Size()
	if m.Plain {
		m.log.Width = max(m.log.Width, 200) // a screen reader does better with whole sentences
	}
}

func (m *model) draw() {
	switch {
	case m.away:
	case m.Plain:
		m.screen.Draw(m.log.Take(), screen.Frame{})
	default:
		frame := m.frame() // first, as it may print what does not fit
		m.screen.Draw(m.log.Take(), frame)
		if m.busy() && !m.spinning {
			m.spinning = true
			m.after(spinTime, func() { m.spinning = false })
		}
	}
}
