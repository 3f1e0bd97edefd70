package tui

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/hame/hame/internal/config/settings"
)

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
	editor := exec.CommandContext(m.ctx, "sh", "-c", "exec "+program+` "$1"`, "sh", path)
	editor.Stdin = m.In // the terminal itself: the keyboard that wraps it would reach the editor as a pipe
	m.leave()
	m.cmds = append(m.cmds, tea.ExecProcess(editor, func(err error) tea.Msg {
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
	before := m.editor.Draft()
	if _, err := file.WriteString(before.Text); !m.check(errors.Join(err, file.Close())) {
		return
	}
	m.editFile(file.Name(), func(err error) {
		defer os.Remove(file.Name())
		if data, readErr := settings.ReadFile(file.Name(), maxMessage); m.check(cmp.Or(err, readErr)) {
			m.editor.Set(before.Edited(strings.TrimRight(string(data), "\r\n")))
		}
	})
}
