package tui

import (
	"slices"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/hame/hame/internal/text"
)

const (
	maxMessage = 32 << 20
	leaveHint  = "Press ctrl+c again to leave"
	clearHint  = "Press esc again to clear the prompt"
	rewindHint = "Press esc again to go back to an earlier prompt"
)

// asTyped restores an Enter that was typed ahead, which the terminal's line
// mode has turned into Ctrl-J.
func (m *model) asTyped(k tea.KeyPressMsg) tea.KeyPressMsg {
	if m.typedAhead <= 0 {
		return k
	}
	m.typedAhead -= max(1, len(k.Text))
	if k.Keystroke() == "ctrl+j" {
		return tea.KeyPressMsg{Code: tea.KeyEnter}
	}
	return k
}

func (m *model) key(k tea.KeyPressMsg) {
	hint := m.hint
	m.hint = ""
	name := k.Keystroke()
	d := m.dialog
	switch {
	case name == "alt+esc": // two in one read
		m.key(tea.KeyPressMsg{Code: tea.KeyEscape})
		m.key(tea.KeyPressMsg{Code: tea.KeyEscape})
	case m.board != nil && (d == nil || d.behind):
		m.boardKey(m.board, k)
	case name == "ctrl+q":
		m.detach("")
	case name == "left" && m.editor.Shown() == "" && (d == nil || d.question != nil && d.input.Shown() == ""):
		m.openBoard("")
	case (d == nil || d.behind) && m.completionKey(name):
	case d != nil && (name == "esc" || name == "ctrl+c" && !d.behind):
		m.cancelDialog(d)
	case d != nil && !d.behind:
		m.dialogKey(d, k)
	case m.sendKey(name) || m.stopKey(name, hint) || m.windowKey(name):
		m.completion.choices = nil
	default:
		m.editKey(k)
	}
}

// sendKey, stopKey and windowKey report whether the key was theirs.
func (m *model) sendKey(name string) bool {
	switch {
	case name == "enter" && m.editor.Continue():
	case name == "enter":
		m.submitDraft(false)
	case (name == "tab" || name == "alt+enter") && m.running():
		m.submitDraft(true)
	case name == "alt+enter":
		m.editor.Insert("\n")
	default:
		return false
	}
	return true
}

// stopKey is given the hint that was shown, which asks for some keys twice.
func (m *model) stopKey(name, hint string) bool {
	empty := m.editor.Shown() == ""
	working := m.job != nil && !m.job.stopped || len(m.shells.cancels) > 0
	switch {
	case name == "esc" && (m.job != nil || working), name == "ctrl+c" && working && m.dialog == nil:
		m.interrupt()
	case name == "ctrl+c" && !empty, name == "esc" && hint == clearHint:
		m.remember(m.editor.Draft())
		m.editor.Clear()
	case name == "esc" && hint == rewindHint:
		m.whenFree(func() { m.rewind("") })
	case name == "esc" && empty:
		m.hint = rewindHint
	case name == "esc":
		m.hint = clearHint
	case name == "ctrl+c" && hint != leaveHint:
		m.hint = leaveHint
	case name == "ctrl+c", name == "ctrl+d" && empty:
		m.quit(nil)
	default:
		return false
	}
	return true
}

func (m *model) windowKey(name string) bool {
	switch {
	case name == "shift+tab":
		m.cycleMode()
	case name == "ctrl+o":
		m.openOutput()
	case name == "ctrl+r" && m.dialog == nil:
		m.searchHistory()
	case name == "ctrl+g":
		m.editOutside()
	case name == "ctrl+v", name == "alt+v":
		m.pasteImage()
	case name == "ctrl+b" && m.log.Commanding():
		m.release()
	case name == "ctrl+l":
		m.screen.Clear()
	case name == "ctrl+z":
		m.leave()
		m.cmds = append(m.cmds, tea.Suspend)
	default:
		return false
	}
	return true
}

func (m *model) editKey(k tea.KeyPressMsg) {
	m.completion.choices = nil
	switch name := k.Keystroke(); {
	case name == "up" && m.editor.Shown() == "" && m.withdrawLast():
	case m.editor.Key(k):
		m.complete()
	case name == "down" && m.dialog != nil:
		m.turnTo(m.dialog)
	case name == "up", name == "ctrl+p":
		m.history.Step(&m.editor, 1)
	case name == "down", name == "ctrl+n":
		m.history.Step(&m.editor, -1)
	}
}

func (m *model) paste(content string) {
	m.typedAhead -= len(ansi.BracketedPasteStart) + len(content) + len(ansi.BracketedPasteEnd)
	m.completion.choices = nil
	switch d := m.dialog; {
	case len(content) > maxMessage:
		m.hint = "That paste is over 32 MiB: save it to a file, and name that"
	case d != nil && !d.behind && d.takesText():
		d.heard(d.input.Shown() == "")
		d.input.Paste(content)
	case m.board != nil:
		m.board.task.Paste(content)
	default:
		if d != nil {
			d.stepBack()
		}
		if !m.dropped(content) {
			m.editor.Paste(content)
		}
	}
}

func (m *model) submitDraft(followUp bool) {
	if m.editor.Shown() == "" && followUp {
		return
	}
	draft := m.editor.Draft()
	m.editor.Clear()
	if !m.submit(draft, followUp) {
		m.giveBack(draft)
	}
}

func (m *model) searchHistory() {
	d := &dialog{title: "Earlier prompts", search: true}
	for _, entry := range slices.Backward(m.history.Entries) {
		d.choices = append(d.choices, choice{label: text.Head(entry.Text, 400), do: func() { m.editor.Set(entry) }})
	}
	m.show(d)
}

// openOutput enlarges the output of running calls, or else offers recent ones.
func (m *model) openOutput() {
	if m.log.Running() {
		m.expanded = !m.expanded
		return
	}
	if m.dialog != nil {
		return
	}
	d := &dialog{title: "Show the whole output of", search: true}
	for _, r := range slices.Backward(m.log.Results()) {
		d.choices = append(d.choices, choice{label: r.Title, do: func() { m.log.Open(r) }})
	}
	m.pick(d, "No call has run yet.")
}
