// Package editor is the prompt: text of several lines, its pastes and its history.
package editor

import (
	"fmt"
	"strings"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/hame/hame/internal/text"
)

// A larger paste is shown as a label.
const (
	pasteLines = 8
	pasteBytes = 1000
)

// Editor holds text and a cursor. Its zero value is empty.
type Editor struct {
	before, after string // on either side of the cursor
	killed        string
	pastes        []string // labels and what they stand for, in turn
}

// Shown returns the text, with labels for large pastes.
func (e *Editor) Shown() string { return e.before + e.after }

// Text returns the whole text.
func (e *Editor) Text() string { return strings.NewReplacer(e.pastes...).Replace(e.Shown()) }

// Set replaces the text, and puts the cursor at its end.
func (e *Editor) Set(s string) {
	*e = Editor{killed: e.killed}
	if len(s) > 8*pasteBytes {
		e.Paste(s)
	} else {
		e.before = s
	}
}

// Insert types s.
func (e *Editor) Insert(s string) { e.before += s }

// Paste inserts s in one step.
func (e *Editor) Paste(s string) {
	s = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(s)
	if lines := strings.Count(strings.TrimSuffix(s, "\n"), "\n") + 1; lines > pasteLines || len(s) > pasteBytes {
		label := fmt.Sprintf("[paste %d: %s]", len(e.pastes)/2+1, text.Count(lines, "line"))
		e.pastes = append(e.pastes, label, s)
		s = label
	}
	e.Insert(s)
}

// Word returns the text from the last space up to the cursor.
func (e *Editor) Word() string { return e.before[strings.LastIndexAny(e.before, " \n\t")+1:] }

// Complete replaces Word.
func (e *Editor) Complete(word string) { e.before = strings.TrimSuffix(e.before, e.Word()) + word }

// Key applies an editing key, and reports whether it had any use for it.
func (e *Editor) Key(k tea.KeyPressMsg) bool {
	switch k.Keystroke() {
	case "left", "ctrl+b":
		e.move(-e.back())
	case "right", "ctrl+f":
		e.move(e.forward())
	case "alt+left", "ctrl+left", "alt+b":
		e.move(-e.wordBack())
	case "alt+right", "ctrl+right", "alt+f":
		e.move(e.wordForward())
	case "home", "ctrl+a":
		e.move(-len(e.lineBefore()))
	case "end", "ctrl+e":
		e.move(len(e.lineAfter()))
	case "up", "ctrl+p":
		return e.up()
	case "down", "ctrl+n":
		return e.down()
	case "backspace", "shift+backspace", "ctrl+h":
		e.cut(-e.back())
	case "delete", "ctrl+d":
		e.cut(e.forward())
	case "ctrl+w", "alt+backspace", "ctrl+backspace":
		e.killed = e.cut(-e.wordBack())
	case "alt+d":
		e.killed = e.cut(e.wordForward())
	case "ctrl+u":
		e.killed = e.cut(-len(e.lineBefore()))
	case "ctrl+k":
		e.killed = e.cut(max(len(e.lineAfter()), e.forward()))
	case "ctrl+y":
		e.Insert(e.killed)
	case "shift+enter", "ctrl+j":
		e.Insert("\n")
	default:
		e.Insert(k.Text)
		return k.Text != ""
	}
	return true
}

// cut removes n bytes after the cursor, or before it if n is negative.
func (e *Editor) cut(n int) (gone string) {
	at := len(e.before) + n
	if n < 0 {
		e.before, gone = e.before[:at], e.before[at:]
	} else {
		gone = e.after[:n]
		e.after = e.after[n:]
	}
	return gone
}

func (e *Editor) move(n int) {
	passed := e.cut(n)
	if n < 0 {
		e.after = passed + e.after
	} else {
		e.before += passed
	}
}

// back is the size of the character or label before the cursor.
func (e *Editor) back() (n int) {
	for i := 0; i < len(e.pastes); i += 2 {
		if strings.HasSuffix(e.before, e.pastes[i]) {
			return len(e.pastes[i])
		}
	}
	for rest := e.before; rest != ""; rest = rest[n:] {
		n = len(first(rest))
	}
	return n
}

func (e *Editor) forward() int {
	for i := 0; i < len(e.pastes); i += 2 {
		if strings.HasPrefix(e.after, e.pastes[i]) {
			return len(e.pastes[i])
		}
	}
	return len(first(e.after))
}

// first returns the first character of s as a reader would count it.
func first(s string) string {
	cluster, _ := ansi.FirstGraphemeCluster(s, ansi.GraphemeWidth)
	return cluster
}

func notSpace(r rune) bool { return !unicode.IsSpace(r) }

func (e *Editor) wordBack() int {
	return max(e.back(), len(e.before)-len(strings.TrimRightFunc(strings.TrimRightFunc(e.before, unicode.IsSpace), notSpace)))
}

func (e *Editor) wordForward() int {
	return max(e.forward(), len(e.after)-len(strings.TrimLeftFunc(strings.TrimLeftFunc(e.after, unicode.IsSpace), notSpace)))
}

func (e *Editor) lineBefore() string { return e.before[strings.LastIndexByte(e.before, '\n')+1:] }

func (e *Editor) lineAfter() string {
	line, _, _ := strings.Cut(e.after, "\n")
	return line
}

func (e *Editor) up() bool {
	line := e.lineBefore()
	if line == e.before {
		return false
	}
	e.move(-len(line) - 1)
	e.move(-len(e.lineBefore()))
	e.toColumn(ansi.StringWidth(line))
	return true
}

func (e *Editor) down() bool {
	line := e.lineAfter()
	column := ansi.StringWidth(e.lineBefore())
	if line == e.after {
		return false
	}
	e.move(len(line) + 1)
	e.toColumn(column)
	return true
}

func (e *Editor) toColumn(column int) {
	for e.lineAfter() != "" && ansi.StringWidth(e.lineBefore()) < column {
		e.move(e.forward())
	}
}
