package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/hame/hame/internal/frontend/tui/editor"
	"github.com/hame/hame/internal/frontend/tui/screen"
	"github.com/hame/hame/internal/frontend/tui/style"
	"github.com/hame/hame/internal/text"
)

// A dialog that comes unasked takes no key until the keyboard has been quiet for
// guardTime, or for draftTime if a message is half typed.
const (
	guardTime = 400 * time.Millisecond
	draftTime = 1500 * time.Millisecond
	maxListed = 8
)

// choice is a line of a list. key, if set, picks it at once.
type choice struct {
	key, label, detail string
	do                 func()
}

// dialog takes the prompt's place until it is answered.
type dialog struct {
	title   string
	choices []choice
	// selected is -1 where Enter alone must not choose.
	selected int
	// search makes typing narrow the choices. typed takes text that picks none.
	search      bool
	typed       func(string)
	placeholder string
	secret      bool
	cancel      func()
	// question is the id of the pending question that it is about.
	question string

	input   editor.Editor
	guarded bool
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

// show opens a dialog that the user asked for.
func (m *model) show(d *dialog) {
	d.title = text.Line(d.title, 200)
	if d.search && d.placeholder == "" {
		d.placeholder = "type to search"
	}
	m.dialog = d
	if m.Plain && !d.guarded {
		m.printDialog(d)
	}
}

// showGuarded opens a dialog that the user may not expect. Keys go on to the prompt
// until there is a pause in them.
func (m *model) showGuarded(d *dialog) {
	d.guarded = true
	m.show(d)
	var arm func()
	arm = func() {
		quiet := guardTime
		if m.editor.Shown() != "" {
			quiet = draftTime
		}
		if left := quiet - time.Since(m.lastKey); m.dialog == d && left > 0 {
			m.after(left, arm)
		} else if m.dialog == d {
			d.guarded = false
			m.show(d)
		}
	}
	m.after(guardTime, arm)
}

// finish closes the dialog, and then does what was chosen.
func (m *model) finish(do func()) {
	m.dialog = nil
	if do != nil {
		do()
	}
}

func (m *model) dialogKey(d *dialog, k tea.KeyPressMsg) {
	choices := d.matches()
	switch name := k.Keystroke(); name {
	case "esc", "ctrl+c":
		m.finish(d.cancel)
	case "up", "ctrl+p", "shift+tab":
		d.selected = around(max(d.selected, 0)-1, len(choices))
	case "down", "ctrl+n", "tab", "ctrl+r":
		d.selected = around(d.selected+1, len(choices))
	case "enter":
		m.enter(d)
	default:
		i := slices.IndexFunc(choices, func(c choice) bool { return c.key == name })
		if d.takesText() {
			if d.input.Key(k) && d.search {
				d.selected = 0
			}
		} else if i >= 0 {
			m.finish(choices[i].do)
		}
	}
}

func around(i, n int) int { return (i + n) % max(n, 1) }

func (m *model) enter(d *dialog) {
	typed := strings.TrimSpace(d.input.Text())
	choices := d.matches()
	numbered := slices.IndexFunc(choices, func(c choice) bool { return c.key != "" && c.key == typed })
	switch {
	case numbered >= 0:
		m.finish(choices[numbered].do)
	case d.typed != nil && (len(choices) == 0 || (typed != "" && !d.search)):
		m.finish(func() { d.typed(typed) })
	case d.selected >= 0 && d.selected < len(choices):
		m.finish(choices[d.selected].do)
	}
}

func (m *model) dialogFrame(d *dialog) screen.Frame {
	f := screen.Frame{Lines: style.Wrap(m.theme.Bold.On(d.title), m.log.Width, m.theme.Warn.On("? "), "  "), NoCursor: true}
	choices := d.matches()
	if !d.search {
		f.Lines = append(f.Lines, m.list(choices, d.selected)...)
	}
	if d.takesText() {
		input := d.input
		if d.secret {
			input.Set(strings.Repeat("•", min(len(d.input.Text()), 30)))
		}
		field := m.field(&input, m.theme.Highlight.On("❯ "), d.placeholder)
		f = screen.Frame{Lines: append(f.Lines, field.Lines...), Row: len(f.Lines) + field.Row, Col: field.Col}
	}
	if d.search {
		f.Lines = append(f.Lines, m.list(choices, d.selected)...)
	}
	help := "enter confirms · esc cancels"
	if d.selected < 0 && !d.takesText() {
		help = "press a letter · esc cancels"
	} else if len(choices) > 0 {
		help = "↑↓ · " + help
	}
	f.Lines = append(f.Lines, "", m.theme.Dim.On("─ "+help+" "+strings.Repeat("─", m.log.Width)))
	f.Lines = append(f.Lines, m.status()...)
	return f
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
		line := label + m.theme.Dim.On(text.Line(c.detail, 200))
		// An answer must be read whole.
		if c.key != "" {
			lines = append(lines, style.Wrap(line, m.log.Width, mark, strings.Repeat(" ", style.Width(mark)))...)
		} else {
			lines = append(lines, style.Fit(mark+line, m.log.Width))
		}
	}
	if len(choices) > rows {
		lines = append(lines, m.theme.Dim.On(fmt.Sprintf("  %d of %d", selected+1, len(choices))))
	}
	return lines
}

// printDialog is a dialog in plain mode.
func (m *model) printDialog(d *dialog) {
	lines := []string{d.title}
	for i, c := range d.choices[:min(len(d.choices), 40)] {
		lines = append(lines, strings.TrimSuffix(cmp.Or(c.key, strconv.Itoa(i+1))+": "+text.Line(c.label, 200)+", "+c.detail, ", "))
	}
	if d.secret {
		lines = append(lines, "It is not shown as you type.")
	}
	m.log.Say("", strings.Join(append(lines, "Type your answer, then Enter."), "\n"))
}

// dialogLine answers a dialog in plain mode. An empty line cancels it.
func (m *model) dialogLine(d *dialog, line string) {
	for i, c := range d.choices {
		if strings.EqualFold(line, cmp.Or(c.key, strconv.Itoa(i+1))) || strings.EqualFold(line, c.label) {
			m.finish(c.do)
			return
		}
	}
	switch {
	case d.typed != nil && (line != "" || len(d.choices) == 0):
		m.finish(func() { d.typed(line) })
	case line == "":
		m.finish(d.cancel)
	default:
		m.printDialog(d)
	}
}
