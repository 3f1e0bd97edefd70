package tui

import (
	"bufio"
	"cmp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/hame/hame/internal/frontend/tui/editor"
	"github.com/hame/hame/internal/frontend/tui/screen"
	"github.com/hame/hame/internal/text"
)

// plainLine is what was typed up to an Enter, in plain mode.
type plainLine struct {
	editor.Draft
	// older says that it was half typed when a question came.
	older bool
}

// readLines is the keyboard of plain mode, where the terminal does the editing.
func (m *model) readLines(typedAhead int) {
	defer m.recoverPanic()
	in := bufio.NewReaderSize(m.In, 64<<10)
	secret := make(chan bool, 1)
	for hidden := false; ; hidden = <-secret {
		line, err := m.readLine(in, hidden, typedAhead > 0)
		if err != nil {
			m.box.post(func() { m.quit(nil) })
			return
		}
		typedAhead -= len(line.Text) + 1
		m.box.post(func() {
			if d := m.dialog; d != nil && !line.older {
				m.dialogLine(d, line.Draft)
			} else {
				m.submit(line.Draft, false)
			}
			secret <- m.dialog != nil && m.dialog.secret
		})
	}
}

// readLine takes lines that come together for one paste, unless they were typed before the start.
func (m *model) readLine(in *bufio.Reader, hidden, typedAhead bool) (line plainLine, err error) {
	if hidden {
		data, err := term.ReadPassword(int(m.In.Fd()))
		return plainLine{Draft: editor.Draft{Text: string(data)}}, err
	}
	if _, err := in.Peek(1); err != nil {
		return line, err
	}
	first, _ := in.Peek(in.Buffered())
	line.older = !strings.Contains(string(first), "\n") // see Screen.PushLine
	var all strings.Builder
	for more := true; more && all.Len() < maxMessage; {
		next, err := in.ReadString('\n')
		if err != nil {
			return line, err
		}
		all.WriteString(next)
		if in.Buffered()+m.screen.Unread() == 0 {
			time.Sleep(screen.PasteGap)
		}
		more = !typedAhead && in.Buffered()+m.screen.Unread() > 0
	}
	line.Text = strings.ToValidUTF8(strings.TrimSuffix(all.String(), "\n"), "\uFFFD")
	if strings.Contains(line.Text, "\n") {
		line.Pasted = [][2]int{{0, len(line.Text)}}
	}
	return line, nil
}

func (m *model) printDialog(d *dialog) {
	lines := []string{d.title}
	for i, c := range d.choices[:min(len(d.choices), 40)] {
		lines = append(lines, strings.TrimSuffix(cmp.Or(c.key, strconv.Itoa(i+1))+": "+text.Line(c.label, 200)+", "+c.detail, ", "))
	}
	if d.secret {
		lines = append(lines, "It is not shown as you type.")
	}
	lines = append(lines, "Type your answer, then Enter.")
	if d.effect != "" && len(d.choices) > 0 {
		lines = append(lines, "Any other line "+d.effect+".")
	}
	m.log.Say("", strings.Join(lines, "\n"))
}

// dialogLine answers a dialog in plain mode. An empty line cancels it.
func (m *model) dialogLine(d *dialog, line editor.Draft) {
	d.heard(true)
	picked := d.picked(line)
	for i, c := range d.choices {
		if c.key == "" && (line.Line() == strconv.Itoa(i+1) || strings.EqualFold(line.Line(), c.label)) {
			picked = i
		}
	}
	switch empty := strings.TrimSpace(line.Text) == ""; {
	case d.guarded && (picked >= 0 || empty):
		m.note(tooSoon + ".")
	case picked >= 0:
		m.pickChoice(d, d.choices[picked])
	case d.typed != nil && (!empty || d.effect == "" && len(d.choices) == 0):
		m.finish(func() { d.typed(line) })
	case empty:
		m.cancelDialog(d)
	case d.guarded:
		m.submit(line, false)
	case d.search && m.isCommand(line):
		m.finish(d.cancel)
		m.submit(line, false)
	default:
		m.printDialog(d)
	}
}
