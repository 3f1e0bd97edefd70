package tui

import (
	"bufio"
	"cmp"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/text"
)

const (
	maxMessage = 32 << 20
	leaveHint  = "Press ctrl+c again to leave"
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
	if d := m.dialog; d != nil && (!d.guarded || name == "esc" || name == "ctrl+c") {
		m.dialogKey(d, k)
		return
	}
	m.lastKey = time.Now()
	if m.completionKey(name) {
		return
	}
	switch empty := m.editor.Shown() == ""; {
	case name == "enter" && strings.HasSuffix(m.editor.Word(), `\`):
		m.editor.Complete(strings.TrimSuffix(m.editor.Word(), `\`) + "\n")
	case name == "enter":
		m.submitDraft(false)
	case name == "tab" && m.running() && !empty, name == "alt+enter" && m.running():
		m.submitDraft(true)
	case name == "alt+enter":
		m.editor.Insert("\n")
	case name == "esc", name == "ctrl+c" && m.job != nil && !m.job.stopped:
		m.interrupt()
	case name == "ctrl+c" && !empty:
		m.history.Add(m.editor.Text())
		m.editor.Set("")
	case name == "ctrl+c" && hint != leaveHint:
		m.hint = leaveHint
	case name == "ctrl+c", name == "ctrl+d" && empty:
		m.quit(nil)
	case name == "shift+tab":
		m.cycleMode()
	case name == "ctrl+o":
		m.openOutput()
	case name == "ctrl+r" && m.dialog == nil:
		m.searchHistory()
	case name == "ctrl+g":
		m.editOutside()
	case name == "ctrl+l":
		m.screen.Clear()
	case name == "ctrl+z":
		m.leave()
		m.cmds = append(m.cmds, tea.Suspend)
	case name == "up" && empty && m.withdraw():
	case m.editor.Key(k):
		m.complete()
		return
	case name == "up", name == "ctrl+p":
		m.history.Step(&m.editor, 1)
	case name == "down", name == "ctrl+n":
		m.history.Step(&m.editor, -1)
	}
	m.completion.choices = nil
}

func (m *model) paste(content string) {
	m.typedAhead -= len(ansi.BracketedPasteStart) + len(content) + len(ansi.BracketedPasteEnd)
	switch d := m.dialog; {
	case len(content) > maxMessage:
		m.hint = "That paste is over 32 MiB: save it to a file, and name that"
	case d == nil || d.guarded:
		m.lastKey = time.Now()
		m.completion.choices = nil
		m.editor.Paste(content)
	case d.takesText():
		d.input.Paste(content)
	}
}

func (m *model) submitDraft(followUp bool) {
	draft := m.editor
	m.editor.Set("")
	if !m.submit(draft.Text(), draft.Shown(), followUp) {
		m.editor = draft
	}
}

func (m *model) searchHistory() {
	d := &dialog{title: "Earlier prompts", search: true}
	for _, entry := range slices.Backward(m.history.Entries) {
		d.choices = append(d.choices, choice{label: text.Head(entry, 400), do: func() { m.editor.Set(entry) }})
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

// leave hands the terminal to another program, until reclaimTerminal.
func (m *model) leave() {
	m.screen.Release()
	m.away = true
}

func (m *model) reclaimTerminal() {
	m.away = false
	if err := m.screen.Resume(); err != nil {
		m.quit(err)
	}
}

// editFile opens a file in the user's editor.
func (m *model) editFile(path string, then func(error)) {
	program := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi")
	m.leave()
	m.cmds = append(m.cmds, tea.ExecProcess(exec.CommandContext(m.ctx, "sh", "-c", "exec "+program+` "$1"`, "sh", path), func(err error) tea.Msg {
		return func() {
			m.reclaimTerminal()
			if err != nil {
				err = errors.New(program + " failed: " + err.Error() + "; set $EDITOR to an editor that works")
			}
			then(err)
		}
	}))
}

func (m *model) editOutside() {
	file, err := os.CreateTemp("", "hame-*.md")
	if !m.check(err) {
		return
	}
	if _, err := file.WriteString(m.editor.Text()); !m.check(errors.Join(err, file.Close())) {
		return
	}
	m.editFile(file.Name(), func(err error) {
		defer os.Remove(file.Name())
		if data, readErr := settings.ReadFile(file.Name(), maxMessage); m.check(cmp.Or(err, readErr)) {
			m.editor.Set(strings.TrimRight(string(data), "\r\n"))
		}
	})
}

// readLines is the keyboard of plain mode, where the terminal does the editing.
func (m *model) readLines() {
	defer m.recoverPanic()
	lines := bufio.NewReader(m.In)
	secret := make(chan bool, 1)
	for hidden := false; ; hidden = <-secret {
		var line []byte
		var err error
		if hidden {
			line, err = term.ReadPassword(int(m.In.Fd()))
		} else {
			line, err = lines.ReadBytes('\n')
		}
		if err != nil {
			m.box.post(func() { m.quit(nil) })
			return
		}
		m.box.post(func() {
			line := strings.TrimSpace(string(line))
			if m.dialog != nil && !m.dialog.guarded {
				m.dialogLine(m.dialog, line)
			} else {
				m.submit(line, line, false)
			}
			secret <- m.dialog != nil && m.dialog.secret
		})
	}
}
