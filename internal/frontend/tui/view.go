package tui

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hame/hame/harness"
	"github.com/hame/hame/internal/frontend/tui/editor"
	"github.com/hame/hame/internal/frontend/tui/screen"
	"github.com/hame/hame/internal/frontend/tui/style"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
)

const maxTodos = 6

// frame builds the live part. The input gets its rows first, and the work above
// it what is left.
func (m *model) frame() screen.Frame {
	d := m.dialog
	if m.board != nil && (d == nil || d.behind) {
		return m.boardFrame(m.board)
	}
	var f screen.Frame
	if d != nil && !d.behind {
		f = m.dialogFrame(d)
	} else {
		f = m.promptFrame()
	}
	room := m.height - 1 - len(f.Lines)
	above := slices.Concat(m.work(), m.questionLines(room), []string{""})
	if d != nil && d.body != nil && !d.behind {
		above = above[:len(above)-1]
	}
	above = style.Last(above, room)
	f.Lines = append(above, f.Lines...)
	f.Row += len(above)
	f.Title = m.windowTitle()
	return f
}

// questionLines shows what a dialog is about, unless that would be cut: then it is printed.
func (m *model) questionLines(room int) (lines []string) {
	d := m.dialog
	if d == nil {
		return nil
	}
	if d.behind {
		lines = append(m.titleLines(d), m.theme.Dim.On("  Send or clear your message first, or press ↓ to answer now."))
	}
	if d.guarded {
		room -= len(d.choices)
	}
	if d.body != nil {
		if body := d.body(m.log.Width); len(body)+len(lines)+2 <= room {
			lines = append(body, lines...)
		} else {
			m.printBody(d)
		}
	}
	return spaced(lines)
}

// busy reports whether anything is under way that a spinner stands for.
func (m *model) busy() bool {
	return (m.job != nil || m.shells.running > 0) && m.dialog == nil && m.board == nil
}

func (m *model) windowTitle() string {
	title := filepath.Base(m.dir())
	if m.session == nil {
		return "hame"
	}
	title = text.Line(cmp.Or(m.session.State().Title(), title), 60) + " · hame"
	switch {
	case m.dialog != nil && m.dialog.effect != "":
		return "? " + title
	case m.running():
		return "● " + title
	}
	return title
}

func (m *model) promptFrame() screen.Frame {
	mark := m.theme.Highlight.On("❯ ")
	placeholder := "Ask anything · / commands · @ files · ← sessions"
	if m.editor.Begins("!") {
		mark = m.theme.Warn.On("❯ ")
	}
	if m.running() {
		placeholder = "enter steers · tab queues a follow-up · ctrl+q leaves it running"
	}
	f := m.field(&m.editor, mark, placeholder)
	rule := []string{m.theme.Dim.On(strings.Repeat("─", m.log.Width))}
	f.Lines = slices.Concat(rule, f.Lines, rule)
	f.Row++
	if c := m.completion; len(c.choices) > 0 {
		f.Lines = append(f.Lines, m.list(c.choices, c.selected)...)
	} else {
		f.Lines = append(f.Lines, m.footer()...)
	}
	return f
}

func (m *model) footer() []string {
	if m.hint != "" {
		return style.Wrap(m.theme.Warn.On(m.hint), m.log.Width, "  ", "  ")
	}
	return m.status()
}

// field shows an editor.
func (m *model) field(e *editor.Editor, mark, placeholder string) screen.Frame {
	rows, row, col := e.View(m.log.Width-2, max(m.height/3, 1))
	if e.Shown() == "" {
		rows[0] = m.theme.Dim.On(style.Fit(placeholder, m.log.Width-2))
	}
	for i := range rows {
		rows[i] = mark + rows[i]
		mark = "  "
	}
	return screen.Frame{Lines: rows, Row: row, Col: col + 2}
}

// work shows what is going on, and what waits.
func (m *model) work() []string {
	if m.dialog != nil {
		return spaced(m.waitingLines())
	}
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	spinner := string(frames[time.Now().UnixNano()/int64(spinTime)%int64(len(frames))])
	rows := 4
	if m.expanded {
		rows = max(rows, m.height-12)
	}
	var foot []string
	if j := m.job; j != nil {
		label := cmp.Or(j.label, m.log.Activity, "Working")
		keys := fmt.Sprintf(" %v · esc stops", time.Since(j.began).Truncate(time.Second)) + m.releaseHint()
		foot = []string{m.theme.Accent.On(spinner+" "+label+"…") + m.theme.Dim.On(keys)}
	} else if m.shells.running > 0 {
		foot = []string{m.theme.Accent.On(spinner+" Running…") + m.theme.Dim.On(" esc stops")}
	}
	if m.session != nil && !m.log.TodosAbandoned {
		foot = append(foot, m.todos(m.session.Todos())...)
	}
	return append(m.log.Live(spinner, rows), spaced(append(foot, m.waitingLines()...))...)
}

// spaced puts a blank line before any lines.
func spaced(lines []string) []string {
	if len(lines) == 0 {
		return nil
	}
	return append([]string{""}, lines...)
}

func (m *model) waitingLines() (lines []string) {
	if m.session != nil {
		for _, w := range m.session.State().Queue {
			lines = append(lines, m.waiting(w.FollowUp, llm.JoinText(w.Parts[:1])))
		}
	}
	for _, d := range m.held {
		lines = append(lines, m.waiting(false, d.Text))
	}
	return lines
}

func (m *model) releaseHint() string {
	if m.log.Commanding() {
		return " · ctrl+b backgrounds"
	}
	return ""
}

func (m *model) waiting(followUp bool, message string) string {
	when := "next step: "
	if followUp {
		when = "afterwards: "
	}
	return style.Fit(m.theme.Dim.On("  ↳ "+when+text.Line(text.Head(message, 800), 200)), m.log.Width)
}

// todos shows the list from about its first open item, while it has one.
func (m *model) todos(all []harness.Todo) (lines []string) {
	open := slices.IndexFunc(all, func(t harness.Todo) bool { return t.Status != "completed" })
	if open < 0 {
		return nil
	}
	all = all[max(0, min(open-1, len(all)-maxTodos)):]
	for _, todo := range all[:min(len(all), maxTodos)] {
		line := text.Line(todo.Content, 200)
		switch todo.Status {
		case "completed":
			line = m.theme.Good.On("✓ ") + m.theme.Dim.On(line)
		case "in_progress":
			line = m.theme.Accent.On("▸ ") + m.theme.Bold.On(line)
		default:
			line = m.theme.Dim.On("○ ") + line
		}
		lines = append(lines, style.Fit("  "+line, m.log.Width))
	}
	if len(all) > maxTodos {
		lines = append(lines, m.theme.Dim.On(fmt.Sprintf("    and %d more", len(all)-maxTodos)))
	}
	return lines
}
