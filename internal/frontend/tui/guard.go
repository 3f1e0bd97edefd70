package tui

import (
	"time"

	"github.com/hame/hame/internal/frontend/tui/editor"
)

const (
	// guardTime is how long the keyboard must be quiet before a question shows its choices.
	guardTime = 400 * time.Millisecond
	tooSoon   = "That was typed before the choices were shown. Answer again"
)

// guard keeps keys that were meant for something else from giving consent.
type guard struct {
	// behind says that a message was being written when the question came. Keys go on
	// to the prompt until it is empty, or the user turns to the question.
	behind bool
	// guarded says that the choices are not shown yet, and early that the line in the
	// field was begun then. Such a line can refuse, but picks nothing.
	guarded, early bool
	lastKey        time.Time
}

// heard notes a key or a paste for the dialog, which may begin a line.
func (g *guard) heard(begins bool) {
	g.lastKey = time.Now()
	if begins {
		g.early = g.guarded
	}
}

// stepBack gives the keyboard to the prompt.
func (g *guard) stepBack() { *g = guard{behind: true, guarded: true} }

// showGuarded opens a dialog that the user may not expect.
func (m *model) showGuarded(d *dialog) {
	m.dismiss()
	d.guarded = true
	d.behind = m.editor.Shown() != "" && m.board == nil
	m.show(d)
	if m.Plain {
		m.screen.PushLine()
	}
	if !d.behind {
		m.turnTo(d)
	}
}

// turnTo gives a dialog the keyboard, and shows its choices after a pause in the keys.
func (m *model) turnTo(d *dialog) {
	d.behind = false
	d.lastKey = time.Now()
	m.completion.choices = nil
	var arm func()
	arm = func() {
		if m.dialog != d || d.behind {
			return
		}
		if left := guardTime - time.Since(d.lastKey); left > 0 {
			m.after(left, arm)
			return
		}
		d.guarded = false
		m.show(d)
	}
	arm()
}

// confirm asks for consent to something that no model waits for. A line that picks no
// choice refuses, as Esc does, and is then given to otherwise.
func (m *model) confirm(d *dialog, otherwise func(editor.Draft)) {
	d.selected = -1
	d.typed = func(line editor.Draft) {
		m.finish(d.cancel)
		otherwise(line)
	}
	m.showGuarded(d)
}

// confirmOrSend is confirm where other words are a message for the model.
func (m *model) confirmOrSend(d *dialog) {
	d.placeholder = "y and enter, or say what to do instead"
	d.effect = "says no, and sends this"
	m.confirm(d, func(line editor.Draft) {
		if !m.submit(line, false) {
			m.giveBack(line)
		}
	})
}

// confirmOrKeep is confirm for what the user began. Other words stay in the prompt.
func (m *model) confirmOrKeep(d *dialog) {
	d.placeholder = "y and enter"
	d.effect = "says no"
	m.confirm(d, func(line editor.Draft) {
		m.note(d.title + " No.")
		m.giveBack(line)
	})
}
