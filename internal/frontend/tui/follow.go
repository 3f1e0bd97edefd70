package tui

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/frontend/tui/transcript"
	"github.com/hame/hame/session"
)

// A run that took longRun is announced even if the window seems to have focus.
const longRun = 30 * time.Second

// follow takes in an update, whoever caused it. Another front end may drive the same session.
func (m *model) follow(u hame.Update) {
	if m.session == nil && u.Session != m.log.Session && m.job != nil {
		m.arriving = append(m.arriving, u)
		return
	}
	if m.wasShown(u) {
		return
	}
	m.log.Apply(u)
	if u.Event == nil || u.Session != m.log.Session {
		return
	}
	switch d := u.Event.Data.(type) {
	case *session.Started, *session.Resumed:
		m.lastStart = u.Event.Seq
	case *session.Answered:
		if d.ID == m.shownQuestion && u.Event.Origin == session.FromUser {
			m.note("The question was answered elsewhere: " + transcript.Verdict(d.Answer) + ".")
		}
	case *session.CallEnded, *session.Ended:
		m.readBranch()
	}
}

// handleWaiting takes up whatever waits: a run that has been started, a question, or
// what the user sent while the session was busy.
func (m *model) handleWaiting() {
	if d := m.dialog; d != nil && d.behind && m.editor.Shown() == "" {
		m.turnTo(d)
	}
	if m.session == nil || m.session == m.left {
		return
	}
	if m.job == nil && (m.lastStart > m.watched || m.session.NeedsWait()) {
		m.watch()
	}
	if m.staleSandbox && m.job == nil && m.dialog == nil {
		m.renewSandbox()
	}
	for len(m.early) > 0 && m.session != nil && m.job == nil && m.dialog == nil {
		do := m.early[0]
		m.early = m.early[1:]
		do()
	}
	if m.session == nil {
		return
	}
	m.tellOfCommands()
	m.showQuestions()
	// Only the first is sent: the run must begin before the others can steer it.
	if len(m.held) > 0 && m.dialog == nil && (m.job == nil && m.shells.running == 0 || m.underWay()) {
		first := m.held[0]
		m.held = m.held[1:]
		if !m.send(first, false) {
			m.giveBack(first)
		}
	}
}

// watch makes a job of the run that the service is driving, so that Esc cancels it.
func (m *model) watch() {
	s := m.session
	m.asking = false
	if d := m.dialog; d != nil && d.effect != "" && d.question == nil && m.board == nil {
		m.dismiss() // it was about the session as it stood
	}
	var j *job
	j = m.begin("", func(ctx context.Context) func() {
		result := s.Wait(ctx)
		seen := s.State().Seq
		return func() {
			m.watched = seen
			m.ended(result, j)
		}
	})
	j.run = true
}

func (m *model) resumeRun() {
	if m.check(m.session.Resume(m.ctx, nil)) {
		m.watch()
	}
}

func (m *model) ended(r *hame.Result, j *job) {
	m.showOutcome(r)
	switch {
	case r.Status == session.Done && m.session.NeedsWait(): // the next run has begun
	case len(r.Pending) > 0:
		m.asking = true
	case r.Status == session.Done && m.offerPlan():
	case r.Status == session.Done:
		if m.Plain {
			m.note("Done.")
		}
		if m.blurred || time.Since(j.began) > longRun {
			m.notify("hame is done")
		}
	case r.Status == session.Cancelled:
		m.interrupted(j.stopped && m.withdrawQueue() || j.gaveBack)
	case r.Status == session.Paused:
		m.log.Say(m.theme.Warn, r.Reason)
		m.notify("hame is paused")
		m.confirmOrSend(&dialog{title: "The run is paused. Go on?", choices: []choice{{key: "y", label: "Yes", do: m.resumeRun}, {key: "n", label: "No"}}})
	default:
		m.check(errors.New(strings.TrimSpace("Stopped (" + string(r.Status) + "): " + r.Reason + "\n" + r.Account)))
		m.note("Enter goes on; /why explains.")
		m.notify("hame has stopped")
	}
	if r.Status != session.Done && !m.asking && len(m.session.State().Queue) > 0 {
		m.note("What you queued has not been sent. It follows if the run goes on; ↑ or /withdraw takes it back.")
	}
}

func (m *model) interrupted(gaveBack bool) {
	if gaveBack && !m.Plain {
		m.log.Say(m.theme.Warn, "Interrupted. The work is kept, and what you queued is back in the prompt.")
	} else {
		m.log.Say(m.theme.Warn, "Interrupted. The work so far is kept: Enter goes on, or say what to do instead.")
	}
}

// showOutcome says where the work is, if that is not in the user's folder.
func (m *model) showOutcome(r *hame.Result) {
	switch {
	case r.Status == session.Paused:
	case r.Attempts != nil:
		var rows []choice
		for _, a := range r.Attempts {
			rows = append(rows, attemptChoice(a))
		}
		m.table(rows, "")
		m.note("/apply shows any one of them, and can take it.")
	case r.Worktree != "" && r.Status == session.Done:
		m.notice("This session works in a copy. /apply brings its changes into your folder.")
	}
}

// wasShown is true for an event that the replay had. The end of a user's own command has no Seq.
func (m *model) wasShown(u hame.Update) bool {
	return u.Event != nil && u.Session == m.log.Session && u.Event.Seq != 0 && u.Event.Seq <= m.shown
}
