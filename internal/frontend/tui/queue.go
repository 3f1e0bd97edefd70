package tui

import (
	"slices"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/feature/undo"
	"github.com/hame/hame/internal/frontend/tui/editor"
	"github.com/hame/hame/internal/service"
	"github.com/hame/hame/session"
)

// send starts a run with a message, or queues it behind the work in hand.
func (m *model) send(d editor.Draft, followUp bool) bool {
	in := hame.Input{Text: d.Text, Pasted: d.Pasted, Attachments: d.Attachments}
	switch {
	case followUp && m.underWay():
		return m.check(m.session.Send(m.ctx, in, service.FollowUp))
	case m.underWay() || m.asking:
		return m.check(m.session.Send(m.ctx, in, service.Steer))
	case m.job != nil || m.session == nil || m.shells.running > 0:
		m.held = append(m.held, d)
		return true
	}
	m.dismiss()
	// What waited for a run that has stopped may no longer be meant.
	if m.withdrawQueue() && !m.Plain {
		m.note("What you queued before is back in the prompt, unsent.")
	}
	m.tellOfCommands()
	if !m.check(m.session.Send(m.ctx, in, service.Prompt)) {
		return false
	}
	m.watch()
	return true
}

// withdrawLast takes the last waiting message back into the prompt, and reports
// whether there was one.
func (m *model) withdrawLast() bool {
	if last := len(m.held) - 1; last >= 0 {
		m.giveBack(m.held[last])
		m.held = m.held[:last]
		return true
	}
	if m.session == nil {
		return false
	}
	state := m.session.State()
	last := len(state.Queue) - 1
	if last < 0 || m.running() && state.Queue[last].Seq == state.Run.Prompt {
		return false
	}
	return m.withdraw(state.Queue[last])
}

// withdrawQueue is withdrawLast for all that wait in a session at rest.
func (m *model) withdrawQueue() bool {
	queue := m.session.State().Queue
	for _, waiting := range slices.Backward(queue) {
		m.withdraw(waiting)
	}
	return len(queue) > 0
}

func (m *model) withdraw(waiting session.Waiting) bool {
	done := m.check(m.session.Withdraw(m.ctx, waiting.Seq))
	if done {
		m.giveBack(draftOf(undo.MessageOf(waiting.Queued, true)))
	}
	return done
}

func draftOf(message undo.Message) editor.Draft {
	return editor.Draft{Text: message.Text, Pasted: message.Pasted, Attachments: message.Attachments}
}

// giveBack puts a message into the prompt, before whatever is there.
func (m *model) giveBack(d editor.Draft) {
	switch {
	case d.Text == "" && len(d.Attachments) == 0:
	case m.Plain:
		m.note("Not sent: " + d.Text)
	default:
		m.editor.Prepend(d)
	}
}

func (m *model) withdrawCommand(string) {
	if !m.withdrawLast() {
		m.note("No message is waiting.")
	}
}
