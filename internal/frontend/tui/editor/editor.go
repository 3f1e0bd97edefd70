// Package editor is the prompt: text of several lines, its pastes and its history.
package editor

import (
	"strings"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/hame/hame/internal/frontend/tui/style"
)

const maxUndo = 200

// The marks say how each byte came into the text.
const (
	typed      = 't'
	pasted     = 'p'
	labelStart = 'L'
	labelRest  = 'l'
)

// piece is text, with a mark for each of its bytes.
type piece struct{ text, marks string }

func marked(s string, mark byte) piece { return piece{s, strings.Repeat(string(mark), len(s))} }

func (p piece) slice(from, to int) piece { return piece{p.text[from:to], p.marks[from:to]} }

// state is what an undo puts back.
type state struct {
	piece
	cursor int
	labels []label
}

// Editor holds text and a cursor. Its zero value is empty.
type Editor struct {
	state
	// killed is what Ctrl-Y inserts.
	killed Draft
	undo   []state
	// inWord says that the last edit typed a letter, so the next one is undone with it.
	inWord bool
}

// Shown returns the text, with labels for large pastes and attachments.
func (e *Editor) Shown() string { return e.text }

// Text returns the whole text.
func (e *Editor) Text() string { return e.Draft().Text }

func (e *Editor) before() string { return e.text[:e.cursor] }
func (e *Editor) after() string  { return e.text[e.cursor:] }

// Set replaces the text, and puts the cursor at its end.
func (e *Editor) Set(d Draft) {
	e.keep()
	e.state = state{}
	e.insertDraft(d)
}

// Clear empties the editor.
func (e *Editor) Clear() { e.Set(Draft{}) }

// Prepend puts a message before what is there, and the cursor at the end of both.
func (e *Editor) Prepend(d Draft) {
	e.keep()
	e.cursor = 0
	hadText := e.text != ""
	e.insertDraft(d)
	if hadText {
		e.put(marked("\n\n", typed))
	}
	e.cursor = len(e.text)
}

// Insert types s.
func (e *Editor) Insert(s string) {
	if !e.inWord {
		e.keep()
	}
	e.put(marked(s, typed))
	e.inWord = strings.TrimSpace(s) != ""
}

// put inserts at the cursor.
func (e *Editor) put(p piece) {
	e.text = e.before() + p.text + e.after()
	e.marks = e.marks[:e.cursor] + p.marks + e.marks[e.cursor:]
	e.cursor += len(p.text)
}

// keep lets the next edit be undone.
func (e *Editor) keep() {
	e.inWord = false
	if last := len(e.undo) - 1; last < 0 || e.undo[last].piece != e.piece {
		e.undo = append(e.undo[max(0, len(e.undo)-maxUndo+1):], e.state)
	}
}

func (e *Editor) undoEdit() {
	e.inWord = false
	for now := e.piece; len(e.undo) > 0 && e.piece == now; e.undo = e.undo[:len(e.undo)-1] {
		e.state = e.undo[len(e.undo)-1]
	}
}

// Word returns the text from the last space up to the cursor, unless its start was pasted.
func (e *Editor) Word() string {
	start := strings.LastIndexAny(e.before(), " \n\t") + 1
	if start < e.cursor && e.marks[start] != typed {
		return ""
	}
	return e.text[start:e.cursor]
}

// Complete replaces Word.
func (e *Editor) Complete(word string) {
	e.cut(-len(e.Word()))
	e.put(marked(word, typed))
}

// Continue turns a backslash that was typed before the cursor into a new line, if there is one.
func (e *Editor) Continue() bool {
	if !strings.HasSuffix(e.before(), `\`) || e.marks[e.cursor-1] != typed {
		return false
	}
	e.cut(-1)
	e.put(marked("\n", typed))
	return true
}

// Begins reports whether the text starts with a prefix that was typed.
func (e *Editor) Begins(prefix string) bool {
	return strings.HasPrefix(e.text, prefix) && e.marks[0] == typed
}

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
		e.kill(-e.wordBack())
	case "alt+d":
		e.kill(e.wordForward())
	case "ctrl+u":
		e.kill(-len(e.lineBefore()))
	case "ctrl+k":
		e.kill(max(len(e.lineAfter()), e.forward()))
	case "ctrl+y":
		e.keep()
		e.insertDraft(e.killed)
	case "ctrl+_", "ctrl+-", "ctrl+shift+-", "ctrl+/":
		e.undoEdit()
	case "shift+enter", "ctrl+j":
		e.Insert("\n")
	default:
		if k.Text == "" {
			return false
		}
		e.Insert(k.Text)
	}
	return true
}

// reach returns the place n bytes from the cursor, or beyond a label that lies there.
func (e *Editor) reach(n int) int {
	at := e.cursor + n
	for at < len(e.marks) && e.marks[at] == labelRest {
		if n < 0 {
			at--
		} else {
			at++
		}
	}
	return at
}

// cut removes n bytes after the cursor, or before it if n is negative.
func (e *Editor) cut(n int) (gone piece) {
	e.keep()
	from, to := min(e.cursor, e.reach(n)), max(e.cursor, e.reach(n))
	gone = e.slice(from, to)
	e.piece = piece{e.text[:from] + e.text[to:], e.marks[:from] + e.marks[to:]}
	e.cursor = from
	return gone
}

func (e *Editor) kill(n int) {
	if n != 0 {
		e.killed = e.draftOf(e.cut(n))
	}
}

func (e *Editor) move(n int) {
	e.cursor = e.reach(n)
	e.inWord = false
}

// back is the size of the character before the cursor.
func (e *Editor) back() (n int) {
	for rest := e.before(); rest != ""; rest = rest[n:] {
		n = len(first(rest))
	}
	return n
}

func (e *Editor) forward() int { return len(first(e.after())) }

// first returns the first character of s as a reader would count it.
func first(s string) string {
	cluster, _ := ansi.FirstGraphemeCluster(s, ansi.GraphemeWidth)
	return cluster
}

func notSpace(r rune) bool { return !unicode.IsSpace(r) }

func (e *Editor) wordBack() int {
	return e.cursor - len(strings.TrimRightFunc(strings.TrimRightFunc(e.before(), unicode.IsSpace), notSpace))
}

func (e *Editor) wordForward() int {
	return len(e.after()) - len(strings.TrimLeftFunc(strings.TrimLeftFunc(e.after(), unicode.IsSpace), notSpace))
}

func (e *Editor) lineBefore() string { return e.before()[strings.LastIndexByte(e.before(), '\n')+1:] }

func (e *Editor) lineAfter() string {
	line, _, _ := strings.Cut(e.after(), "\n")
	return line
}

func (e *Editor) up() bool {
	line := e.lineBefore()
	if line == e.before() {
		return false
	}
	e.move(-len(line) - 1)
	e.move(-len(e.lineBefore()))
	e.toColumn(style.Width(line))
	return true
}

func (e *Editor) down() bool {
	line := e.lineAfter()
	column := style.Width(e.lineBefore())
	if line == e.after() {
		return false
	}
	e.move(len(line) + 1)
	e.toColumn(column)
	return true
}

func (e *Editor) toColumn(column int) {
	for e.lineAfter() != "" && style.Width(e.lineBefore()) < column {
		e.move(e.forward())
	}
}
