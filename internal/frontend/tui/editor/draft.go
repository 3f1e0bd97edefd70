package editor

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
)

// A larger paste, or a much larger text of any other kind, is shown as a label.
const (
	pasteLines = 8
	pasteBytes = 1000
	typedBytes = 8000
)

// Draft is a message as it leaves the editor, or comes back to it.
type Draft struct {
	Text string `json:"text"`
	// Pasted holds the byte ranges of Text that were pasted, in order.
	Pasted [][2]int `json:"pasted,omitempty"`
	// Attachments are named in Text as "[image 1]" and so on.
	Attachments []llm.Part `json:"-"`
}

// Line returns the text without the space around it, or "" if its start was pasted.
// Only what was typed can be a command or a choice.
func (d Draft) Line() string {
	start := len(d.Text) - len(strings.TrimLeftFunc(d.Text, unicode.IsSpace))
	if slices.ContainsFunc(d.Pasted, func(span [2]int) bool { return span[0] <= start && start < span[1] }) {
		return ""
	}
	return strings.TrimSpace(d.Text)
}

// Typed returns the text with a space in place of each paste.
func (d Draft) Typed() string {
	var b strings.Builder
	for part, mark := range d.parts {
		if mark == pasted {
			part = " "
		}
		b.WriteString(part)
	}
	return b.String()
}

// Edited returns the draft with another text. Each line of a paste that is still there stays pasted.
func (d Draft) Edited(edited string) Draft {
	next := Draft{Text: edited, Attachments: d.Attachments}
	at := 0
	for part, mark := range d.parts {
		for line := range strings.Lines(part) {
			line = strings.TrimSpace(line)
			found := strings.Index(edited[at:], line)
			if mark != pasted || line == "" || found < 0 {
				continue
			}
			from := at + found
			if last := len(next.Pasted) - 1; last >= 0 && strings.TrimSpace(edited[at:from]) == "" {
				from = next.Pasted[last][0]
				next.Pasted = next.Pasted[:last]
			}
			at += found + len(line)
			next.Pasted = append(next.Pasted, [2]int{from, at})
		}
	}
	return next
}

// parts yields the typed and the pasted text in turn. The ranges may come from anywhere.
func (d Draft) parts(yield func(string, byte) bool) {
	at := 0
	for _, span := range d.Pasted {
		from := min(max(span[0], at), len(d.Text))
		to := min(max(span[1], from), len(d.Text))
		if !yield(d.Text[at:from], typed) || !yield(d.Text[from:to], pasted) {
			return
		}
		at = to
	}
	yield(d.Text[at:], typed)
}

// label stands for a long text, which came in as mark says, or else for an attachment.
type label struct {
	name, text string
	mark       byte
	attachment *llm.Part
}

// Paste inserts s in one step.
func (e *Editor) Paste(s string) {
	e.keep()
	e.putText(strings.ToValidUTF8(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(s), "\uFFFD"), pasted)
}

// Attach inserts a label that stands for an attachment.
func (e *Editor) Attach(part llm.Part) {
	e.keep()
	e.putAttachment(part)
}

func (e *Editor) putText(s string, mark byte) {
	lines := strings.Count(strings.TrimSuffix(s, "\n"), "\n") + 1
	if len(s) > typedBytes || mark == pasted && (lines > pasteLines || len(s) > pasteBytes) {
		e.putLabel(label{name: fmt.Sprintf("[paste %d: %s]", e.count(false)+1, text.Count(lines, "line")), text: s, mark: mark})
	} else {
		e.put(marked(s, mark))
	}
}

func (e *Editor) putAttachment(part llm.Part) {
	e.putLabel(label{name: attachmentName(part, e.count(true)), attachment: &part})
}

func attachmentName(part llm.Part, index int) string {
	if part.Kind == llm.KindImage {
		return fmt.Sprintf("[image %d]", index+1)
	}
	return fmt.Sprintf("[attachment %d]", index+1)
}

// count counts the labels of attachments, or of texts.
func (e *Editor) count(attachments bool) (n int) {
	for _, l := range e.labels {
		if (l.attachment != nil) == attachments {
			n++
		}
	}
	return n
}

func (e *Editor) putLabel(l label) {
	e.labels = append(slices.Clip(e.labels), l)
	e.put(piece{l.name, string(labelStart) + marked(l.name[1:], labelRest).marks})
}

// insertDraft gives each attachment its label back, or one at the end.
func (e *Editor) insertDraft(d Draft) {
	next := 0
	for part, mark := range d.parts {
		for mark == typed && next < len(d.Attachments) {
			before, after, named := strings.Cut(part, attachmentName(d.Attachments[next], next))
			if !named {
				break
			}
			e.putText(before, typed)
			e.putAttachment(d.Attachments[next])
			part = after
			next++
		}
		e.putText(part, mark)
	}
	for _, part := range d.Attachments[next:] {
		e.put(marked(" ", typed))
		e.putAttachment(part)
	}
}

// Draft returns the message, with what its labels stand for.
func (e *Editor) Draft() Draft { return e.draftOf(e.piece) }

func (e *Editor) draftOf(p piece) (d Draft) {
	var b strings.Builder
	for at := 0; at < len(p.text); {
		mark := p.marks[at]
		goesOn := mark
		if mark == labelStart {
			goesOn = labelRest
		}
		end := len(p.marks) - len(strings.TrimLeft(p.marks[at+1:], string(goesOn)))
		part := p.text[at:end]
		at = end
		if mark == labelStart {
			l := e.labels[slices.IndexFunc(e.labels, func(l label) bool { return l.name == part })]
			part, mark = l.text, l.mark
			if l.attachment != nil {
				part = attachmentName(*l.attachment, len(d.Attachments))
				d.Attachments = append(d.Attachments, *l.attachment)
			}
		}
		if mark == pasted {
			d.Pasted = append(d.Pasted, [2]int{b.Len(), b.Len() + len(part)})
		}
		b.WriteString(part)
	}
	d.Text = b.String()
	return d
}
