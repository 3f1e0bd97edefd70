package tui

import (
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/hame/hame/internal/frontend/tui/editor"
	"github.com/hame/hame/internal/frontend/tui/screen"
	"github.com/hame/hame/internal/frontend/tui/style"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

const maxListed = 8

// choice is a line of a list. key, if set, is the whole line that picks it.
type choice struct {
	key, label, detail string
	do                 func()
}

// dialog takes the prompt's place until it is answered. No single key answers it.
type dialog struct {
	title   string
	choices []choice
	// selected is -1 where Enter alone must not choose.
	selected int
	// search makes typing narrow the choices. typed takes a line that picks none.
	search      bool
	typed       func(editor.Draft)
	placeholder string
	secret      bool
	cancel      func()

	// body is what the dialog is about. It stands above it, or in the scrollback if it is too long.
	body func(width int) []string
	// printedRows is the height of a body that went to the scrollback.
	printedRows int
	// question is the pending question that it puts.
	question *session.Question
	// other says that it is about another session than the open one.
	other bool
	// effect says what Enter does with a line that picks nothing.
	effect string

	input editor.Editor
	guard
}

func (d *dialog) takesText() bool { return d.search || d.typed != nil }

func (d *dialog) matches() []choice {
	if !d.search {
		return d.choices
	}
	words := strings.Fields(strings.ToLower(d.input.Text()))
	return slices.DeleteFunc(slices.Clone(d.choices), func(c choice) bool {
		all := strings.ToLower(c.label + " " + c.detail)
		return slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(all, word) })
	})
}

// picked returns the index of the choice that a line names, or -1.
func (d *dialog) picked(line editor.Draft) int {
	return slices.IndexFunc(d.choices, func(c choice) bool { return c.key != "" && strings.EqualFold(c.key, line.Line()) })
}

// aim returns the index of the match that Enter would pick, or -1.
func (d *dialog) aim() int {
	switch {
	case !d.search && strings.TrimSpace(d.input.Shown()) != "":
		return d.picked(d.input.Draft())
	case d.selected >= len(d.matches()):
		return -1
	}
	return d.selected
}

// show opens a dialog that the user asked for.
func (m *model) show(d *dialog) {
	if m.dialog != d {
		m.dismiss()
	}
	d.title = text.Line(d.title, 200)
	m.completion.choices = nil
	if d.search && d.placeholder == "" {
		d.placeholder = "type to search"
	}
	m.dialog = d
	if m.Plain {
		m.printBody(d)
	}
	if m.Plain && !d.guarded {
		m.printDialog(d)
	}
}

// dismiss closes any dialog unanswered. What was typed into it goes to the prompt.
func (m *model) dismiss() {
	if d := m.dialog; d != nil && d.effect != "" && d.input.Shown() != "" {
		m.giveBack(d.input.Draft())
	}
	m.dialog = nil
}

// finish closes the dialog, and then does what was chosen.
func (m *model) finish(do func()) {
	m.dialog = nil
	if do != nil {
		do()
	}
}

func (m *model) cancelDialog(d *dialog) {
	m.dismiss()
	m.finish(d.cancel)
}

func (m *model) dialogKey(d *dialog, k tea.KeyPressMsg) {
	d.heard(d.input.Shown() == "")
	switch name := k.Keystroke(); {
	case name == "enter" && d.effect != "" && d.input.Continue():
	case name == "enter":
		m.enter(d)
	case name == "ctrl+d" && d.input.Shown() == "":
		m.quit(nil)
	case name == "up", name == "ctrl+p":
		d.step(-1, k)
	case name == "down", name == "ctrl+n", d.search && (name == "tab" || name == "ctrl+r"):
		d.step(1, k)
	case name == "ctrl+z", name == "ctrl+l":
		m.windowKey(name)
	case !d.takesText() && k.Text != "": // a message, which the dialog must not swallow
		d.stepBack()
		m.editKey(k)
	case !d.takesText() || !d.input.Key(k):
	case d.search:
		d.selected = 0
	case d.effect != "":
		d.selected = -1
	}
}

// step moves among the choices, or in the text if that is what Enter would send.
func (d *dialog) step(by int, k tea.KeyPressMsg) {
	switch {
	case !d.search && d.input.Shown() != "":
		d.input.Key(k)
	case d.guarded:
	case d.selected < 0 && by < 0:
		d.selected = len(d.choices) - 1
	default:
		d.selected = around(d.selected+by, len(d.matches()))
	}
}

func around(i, n int) int { return (i + n) % max(n, 1) }

func (m *model) enter(d *dialog) {
	line := d.input.Draft()
	switch aim := d.aim(); {
	case d.search && m.isCommand(line) && aim < 0:
		m.finish(d.cancel)
		m.submit(line, false)
	case aim >= 0 && (d.guarded || d.early):
		d.input.Clear()
		m.hint = tooSoon
	case aim >= 0:
		m.pickChoice(d, d.matches()[aim])
	case d.typed != nil && (strings.TrimSpace(line.Text) != "" || d.effect == "" && len(d.choices) == 0):
		m.finish(func() { d.typed(line) })
	}
}

// pickChoice keeps the answer in the transcript. That to a pending question comes from the log.
func (m *model) pickChoice(d *dialog, c choice) {
	if d.question == nil && d.effect != "" {
		m.printBody(d)
		m.note(d.title + " " + c.label + ".")
	}
	m.finish(c.do)
}

func (m *model) printBody(d *dialog) {
	if d.body != nil {
		body := d.body(m.log.Width)
		m.log.Print(body...)
		d.printedRows = len(body)
		d.body = nil
		if d.question != nil {
			m.log.Previewed(d.question.Preview)
		}
	}
}

func (m *model) dialogFrame(d *dialog) screen.Frame {
	f := screen.Frame{Lines: m.titleLines(d), NoCursor: true}
	list := m.list(d.matches(), d.aim())
	if d.guarded {
		list = nil
	}
	if !d.search {
		f.Lines = append(f.Lines, list...)
	}
	if d.takesText() {
		input := d.input
		if d.secret {
			input = editor.Editor{}
			input.Insert(strings.Repeat("•", min(len(d.input.Text()), 30)))
		}
		field := m.field(&input, m.theme.Highlight.On("❯ "), d.placeholder)
		f = screen.Frame{Lines: append(f.Lines, field.Lines...), Row: len(f.Lines) + field.Row, Col: field.Col}
	}
	if d.search {
		f.Lines = append(f.Lines, list...)
	}
	f.Lines = append(f.Lines, m.theme.Dim.On("─ "+d.help()+" "+strings.Repeat("─", m.log.Width)))
	f.Lines = append(f.Lines, m.footer()...)
	return f
}

func (m *model) titleLines(d *dialog) []string {
	title := m.theme.Bold.On(d.title)
	if d.printedRows > 0 { // the end of a command says little of its start
		title += m.theme.Warn.On(fmt.Sprintf(" Scroll up for all %d rows.", d.printedRows))
	}
	return style.Wrap(title, m.log.Width, m.theme.Warn.On("? "), "  ")
}

func (d *dialog) help() string {
	switch {
	case d.effect != "" && d.aim() < 0 && d.input.Shown() != "":
		return "enter " + d.effect + " · esc cancels"
	case d.search && d.typed == nil && len(d.matches()) == 0:
		return "nothing matches · esc cancels"
	case len(d.choices) > 0:
		return "↑↓ · enter confirms · esc cancels"
	}
	return "enter confirms · esc cancels"
}

// list shows the choices around the selected one.
func (m *model) list(choices []choice, selected int) (lines []string) {
	rows := max(1, min(maxListed, m.height-10))
	top := max(0, min(selected-rows/2, len(choices)-rows))
	shown := choices[top:min(len(choices), top+rows)]
	widest := 0
	for _, c := range shown {
		if c.detail != "" {
			widest = max(widest, style.Width(text.Line(c.label, 200)))
		}
	}
	for i, c := range shown {
		mark := "  "
		label := text.Line(c.label, 200)
		if c.detail != "" {
			widest = min(widest, max(m.log.Width*3/5, min(m.log.Width-6, 48)))
			label = style.Pad(style.Fit(label, widest), widest+2)
		}
		if top+i == selected {
			mark = m.theme.Highlight.On("▸ ")
			label = m.theme.Highlight.On(label)
		}
		if c.key != "" {
			mark += m.theme.Accent.On(c.key) + "  "
		}
		line := label + m.theme.Dim.On(text.Line(c.detail, 4000))
		// An answer must be read whole.
		if c.key != "" {
			lines = append(lines, style.Wrap(line, m.log.Width, mark, strings.Repeat(" ", style.Width(mark)))...)
		} else {
			lines = append(lines, style.Fit(mark+line, m.log.Width))
		}
	}
	if len(choices) > rows {
		lines = append(lines, m.theme.Dim.On(fmt.Sprintf("  %d of %d", max(selected, 0)+1, len(choices))))
	}
	return lines
}
