package tui

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/feature/secrets"
	"github.com/hame/hame/internal/frontend/tui/editor"
	"github.com/hame/hame/internal/service"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/policy"
	"github.com/hame/hame/session"
)

// A run that took longRun is announced even if the window seems to have focus.
const longRun = 30 * time.Second

// job is the one piece of work that has the session to itself.
type job struct {
	label        string
	run, stopped bool
	began        time.Time
	cancel       context.CancelFunc
}

func (m *model) running() bool { return m.job != nil && m.job.run }

// underWay reports whether a run has its prompt, so that more can queue behind it.
func (m *model) underWay() bool {
	return m.running() && !m.job.stopped && m.session.State().Run.Status == session.Running
}

// begin starts a job, which Esc interrupts.
func (m *model) begin(label string, work func(ctx context.Context) (then func())) {
	ctx, cancel := context.WithCancel(m.ctx)
	m.job = &job{label: label, began: time.Now(), cancel: cancel}
	m.spawn(func() func() {
		defer cancel()
		then := work(ctx)
		return func() {
			m.job = nil
			m.expanded = false
			then()
		}
	})
}

func (m *model) interrupt() {
	if m.job == nil {
		return
	}
	// A stray Esc must not end the program by cancelling its start.
	m.job.stopped = true
	if m.job.label != starting {
		m.job.label = "Stopping"
		m.job.cancel()
	}
}

// submit acts on a line, and reports whether it was taken. shown is the line
// without its large pastes, in which no file is looked for.
func (m *model) submit(line, shown string, followUp bool) bool {
	trimmed := strings.TrimSpace(line)
	if trimmed == "" {
		if m.job == nil && m.session != nil && m.dialog == nil && m.session.State().Unfinished() {
			m.resumeRun()
		}
		return true
	}
	if m.dialog != nil && strings.Contains("/!", trimmed[:1]) && trimmed != "/quit" {
		m.note("Answer the question first.") // a command could take its place, or its session
		return false
	}
	m.remember(line)
	if command, ok := strings.CutPrefix(trimmed, "!"); ok {
		return m.whenFree(func() { m.shell(strings.TrimSpace(command)) })
	}
	if taken, isCommand := m.command(trimmed); isCommand {
		return taken
	}
	attachments, err := m.Attach(m.images(shown))
	return m.check(err) && m.send(hame.Input{Text: line, Attachments: attachments}, followUp)
}

// whenFree runs an action that needs the session to itself, unless a job has it.
func (m *model) whenFree(do func()) bool {
	switch {
	case m.session == nil:
		m.early = append(m.early, func() { m.whenFree(do) })
	case m.job != nil:
		m.note("That has to wait until the work is done. Esc or /stop stops it.")
		return false
	default:
		do()
	}
	return true
}

func (m *model) historyFile() string { return filepath.Join(m.dirs.Data, "history.jsonl") }

// vault knows the secrets that a session here would.
func (m *model) vault() *secrets.Vault {
	var folders []string
	if m.session != nil {
		folders = []string{m.session.Dirs().Workspace, m.session.Dirs().Start}
	}
	return secrets.New(m.dirs.Data, folders...).Add("key", "hame", m.harness.Secrets()...)
}

// remember keeps a line in the history; on disk only if it holds no secret.
func (m *model) remember(line string) {
	m.history.Add(line)
	vault := m.vault()
	m.spawn(func() func() {
		if vault.Export(line) != line {
			return nil
		}
		err := editor.Save(m.historyFile(), line)
		return func() { m.check(err) }
	})
}

// images finds the images that a line names. What follows an @ is left to the
// harness, which reads it through the gates.
func (m *model) images(line string) (paths []string) {
	for _, word := range words(line) {
		path, marked := strings.CutPrefix(strings.TrimRight(word, ".,;:!?)"), "@")
		if rest, ok := strings.CutPrefix(path, "~/"); ok {
			path = filepath.Join(m.dirs.Home, rest)
		} else if here, _ := os.Getwd(); !filepath.IsAbs(path) && here != m.dir() {
			path = filepath.Join(m.dir(), path)
		}
		if marked || !slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".webp"}, strings.ToLower(filepath.Ext(path))) {
			continue
		}
		info, err := os.Stat(path)
		if err == nil && info.Mode().IsRegular() && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// words splits a line at spaces, apart from those that a terminal quotes or
// escapes when a file is dropped on it.
func words(line string) (all []string) {
	line = strings.NewReplacer(`\ `, "\x00", "\n", " ", "\t", " ").Replace(line)
	for line = strings.TrimSpace(line); line != ""; line = strings.TrimSpace(line) {
		end := " "
		if quote := line[:1]; strings.Contains(`"'`, quote) && strings.Contains(line[1:], quote) {
			end = quote
			line = line[1:]
		}
		var word string
		word, line, _ = strings.Cut(line, end)
		all = append(all, strings.ReplaceAll(word, "\x00", " "))
	}
	return all
}

// send starts a run with a message, or queues it behind the work in hand.
func (m *model) send(in hame.Input, followUp bool) bool {
	switch {
	case followUp && m.underWay():
		return m.check(m.session.Send(m.ctx, in, service.FollowUp))
	case m.underWay() || m.asking:
		return m.check(m.session.Send(m.ctx, in, service.Steer))
	case m.job != nil || m.session == nil:
		m.held = append(m.held, in)
		return true
	}
	m.dialog = nil
	if m.check(m.session.Send(m.ctx, in, service.Prompt)) {
		m.watch()
		return true
	}
	if m.editor.Shown() == "" {
		m.editor.Set(in.Text)
	}
	return false
}

func (m *model) resumeRun() {
	if m.check(m.session.Resume(m.ctx, nil)) {
		m.watch()
	}
}

// watch makes a job of the run that the service is driving, so that Esc cancels it.
func (m *model) watch() {
	s := m.session
	began := time.Now()
	m.asking = false
	m.begin("", func(ctx context.Context) func() {
		result := s.Wait(ctx)
		return func() { m.ended(result, time.Since(began)) }
	})
	m.job.run = true
}

// withdraw takes the last waiting message back into the prompt, and reports
// whether there was one.
func (m *model) withdraw() bool {
	if last := len(m.held) - 1; last >= 0 {
		m.returnToPrompt(m.held[last].Text, len(m.held[last].Attachments))
		m.held = m.held[:last]
		return true
	}
	if m.session == nil {
		return false
	}
	state := m.session.State()
	last := len(state.Queue) - 1
	if last < 0 || state.Queue[last].Seq == state.Run.Prompt {
		return false
	}
	waiting := state.Queue[last]
	if m.check(m.session.Withdraw(m.ctx, waiting.Seq)) {
		m.returnToPrompt(llm.JoinText(waiting.Parts[:1]), len(waiting.Parts)-1)
	}
	return true
}

func (m *model) returnToPrompt(message string, attachments int) {
	if m.Plain {
		m.note("Withdrawn: " + text.Line(message, 200))
		return
	}
	m.editor.Set(message)
	if attachments > 0 {
		m.note("The message is withdrawn, with its " + text.Count(attachments, "attachment") + ".")
	}
}

func (m *model) withdrawCommand(string) {
	if !m.withdraw() {
		m.note("No message is waiting.")
	}
}

func (m *model) ended(r *hame.Result, took time.Duration) {
	switch {
	case r.Status == session.Done && m.session.NeedsWait(): // the next run has begun
	case len(r.Pending) > 0:
		m.asking = true
	case r.Status == session.Done && m.session.Mode() == policy.Plan && r.Text != "":
		m.offerPlan()
	case r.Status == session.Done:
		if m.Plain {
			m.note("Done.")
		}
		if m.blurred || took > longRun {
			m.notify("hame is done")
		}
	case r.Status == session.Cancelled:
		m.interrupted()
	case r.Status == session.Paused:
		m.log.Say(m.theme.Warn, r.Reason)
		m.notify("hame is paused")
		m.showGuarded(&dialog{title: "The run is paused. Go on?", selected: -1, choices: []choice{
			{key: "y", label: "Yes, go on", do: m.resumeRun},
			{key: "n", label: "No, I will say what to do"},
		}})
	default:
		m.check(errors.New(strings.TrimSpace("Stopped (" + string(r.Status) + "): " + r.Reason + "\n" + r.Account)))
		m.note("Enter goes on; /why explains.")
		m.notify("hame has stopped")
	}
	if r.Status != session.Done && !m.asking && len(m.session.State().Queue) > 0 {
		m.note("What you queued has not been sent. It goes with the next run; ↑ or /withdraw takes it back.")
	}
}

func (m *model) interrupted() {
	m.log.Say(m.theme.Warn, "Interrupted. The work so far is kept: Enter goes on, or say what to do instead.")
}

func (m *model) offerPlan() {
	accept := func(mode policy.Mode) func() {
		return func() {
			if m.check(m.session.SetMode(m.ctx, mode)) {
				m.send(hame.Input{Text: "The plan is accepted. Carry it out."}, false)
			} else {
				m.note("Change the mode with /mode, and ask for the plan to be carried out.")
			}
		}
	}
	m.notify("hame has a plan")
	m.showGuarded(&dialog{title: "Carry out this plan?", selected: -1, choices: []choice{
		{"y", "Yes", "in auto mode: free in the workspace", accept(policy.Auto)},
		{"a", "Yes, but ask", "before each change", accept(policy.Ask)},
		{"n", "No", "keep planning", nil},
	}})
}
