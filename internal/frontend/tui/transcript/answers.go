package transcript

import (
	"cmp"
	"strings"

	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// asked is a question that waits, and the id of the call that it is for, if any.
type asked struct {
	session.Question
	call string
}

// Verdict puts an answer into a few words.
func Verdict(a session.Answer) string {
	switch {
	case a.Allow && a.Always:
		return "always allowed"
	case a.Allow:
		return cmp.Or(text.Line(a.Text, 200), "allowed")
	}
	return strings.TrimSuffix("refused: "+text.Line(a.Text, 1000), ": ")
}

// Question adds a question of the model's, once.
func (t *Transcript) Question(q session.Question) {
	if t.lastQuestion != q.ID {
		t.Markdown(q.Text)
	}
	t.lastQuestion = q.ID
}

// answered puts an answer beside its call, or on a line of its own.
func (t *Transcript) answered(d *session.Answered, by session.Origin) {
	q, known := t.asked[d.ID]
	delete(t.asked, d.ID)
	if !known || d.Withdrawn || by != session.FromUser {
		return
	}
	c := t.find(q.call)
	switch {
	case q.Text != "":
		t.Question(q.Question)
		t.lastQuestion = ""
		if d.Allow {
			t.Echo(llm.Text(d.Text))
		} else {
			t.Say(t.theme.Dim, Verdict(d.Answer))
		}
		if c != nil && c.tool == "ask_user" {
			c.answer = "answered"
		}
	case c != nil && q.Session == "" && q.Tool == c.tool:
		c.answer = Verdict(session.Answer{Allow: d.Allow, Always: d.Always})
		c.reason = text.Line(d.Text, 1000)
		c.refused = !d.Allow
	default:
		mark := t.theme.Good.On("●")
		if !d.Allow {
			mark = t.theme.Bad.On("✗")
		}
		own := &call{tool: text.Line(q.Tool, 60), about: text.Line(text.MainArgument(q.Args), 300), answer: Verdict(d.Answer)}
		t.printCall(t.title(mark, own), nil, false)
	}
}
