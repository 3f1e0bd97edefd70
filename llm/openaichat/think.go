package openaichat

import "strings"

const thinkOpen, thinkClose = "<think>", "</think>"

// thinkTags splits reasoning off text that starts with <think>. A tag anywhere
// else is only text.
type thinkTags struct {
	state int
	held  string // What may turn out to be the start of a tag.
}

const (
	beforeText = iota
	inThought
	afterThought
	inText
)

func (t *thinkTags) write(text string, show func(text string, thinking bool)) {
	text, t.held = t.held+text, ""
	if t.state == beforeText {
		start := strings.TrimLeft(text, " \r\n")
		if rest, opened := strings.CutPrefix(start, thinkOpen); opened {
			text, t.state = rest, inThought
		} else if strings.HasPrefix(thinkOpen, start) && len(text) < 64 {
			t.held = text
			return
		} else {
			t.state = inText
		}
	}
	if t.state == inThought {
		thought, rest, closed := strings.Cut(text, thinkClose)
		if i := strings.LastIndexByte(thought, '<'); !closed && i >= 0 && strings.HasPrefix(thinkClose, thought[i:]) {
			thought, t.held = thought[:i], thought[i:]
		}
		if show(thought, true); !closed {
			return
		}
		text, t.state = rest, afterThought
	}
	if t.state == afterThought {
		if text = strings.TrimLeft(text, " \r\n"); text != "" {
			t.state = inText
		}
	}
	show(text, false)
}

func (t *thinkTags) flush(show func(text string, thinking bool)) {
	show(t.held, t.state == inThought)
	t.held = ""
}
