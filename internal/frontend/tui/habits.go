package tui

import (
	"slices"
	"strings"

	"github.com/hame/hame/internal/frontend/tui/editor"
)

// ownName returns hame's name for a command that other agents call otherwise.
func ownName(name string) string {
	switch name {
	case "exit":
		return "quit"
	case "clear":
		return "new"
	case "tasks", "bashes":
		return "jobs"
	}
	return name
}

// elsewhere says how to do what another agent's command does, or "".
func elsewhere(name string) string {
	switch name {
	case "login", "logout", "doctor", "plugins":
		return "Run `hame " + name + "` in a shell."
	case "plugin":
		return elsewhere("plugins")
	case "config", "hooks", "status":
		return elsewhere("doctor")
	case "usage":
		return "/cost says where the money went."
	}
	return ""
}

// IsCommand reports whether a word after a slash is for a terminal, and not for a model.
func IsCommand(name string) bool {
	return elsewhere(name) != "" || slices.ContainsFunc(commands(), func(c command) bool { return c.name == ownName(name) })
}

// takeFirst treats a command on the command line as if it were typed, and holds any other message.
func (m *model) takeFirst() {
	first := editor.Draft{Text: m.First.Text, Attachments: m.First.Attachments}
	switch {
	case first.Attachments == nil && strings.HasPrefix(first.Text, "/"):
		m.early = append(m.early, func() {
			if _, isCommand := m.command(first.Text); !isCommand {
				m.send(first, false)
			}
		})
	case first.Text != "" || first.Attachments != nil:
		m.held = append(m.held, first)
	}
}
