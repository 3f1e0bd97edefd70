package edit

import (
	"sort"
	"strings"
	"unicode/utf8"
)

// view is a text with some differences evened out, and the way back.
type view struct {
	text   string
	shifts []shift
}

// shift says that offsets in the view from at onwards lie by further in the source.
type shift struct{ at, by int }

func (v view) source(at int) int {
	if i := sort.Search(len(v.shifts), func(i int) bool { return v.shifts[i].at > at }); i > 0 {
		return at + v.shifts[i-1].by
	}
	return at
}

// newView turns CRLF into LF. A loose view also folds typography, and drops
// spaces before a line's end.
func newView(text string, loose bool) view {
	if !loose && !strings.Contains(text, "\r\n") {
		return view{text: text}
	}
	var v view
	out := make([]byte, 0, len(text))
	read := 0
	stand := func(b byte, size int) {
		out = append(out, b)
		if read += size; size != 1 {
			v.shifts = append(v.shifts, shift{len(out), read - len(out)})
		}
	}
	for line := range strings.Lines(text) {
		body, ended := strings.CutSuffix(line, "\n")
		if ended {
			if body = strings.TrimSuffix(body, "\r"); loose {
				body = strings.TrimRight(body, " \t")
			}
		}
		for rest := body; rest != ""; {
			b, size := rest[0], 1
			if loose && b >= utf8.RuneSelf {
				if r, n := utf8.DecodeRuneInString(rest); Fold(r) != r {
					b, size = byte(Fold(r)), n
				}
			}
			stand(b, size)
			rest = rest[size:]
		}
		if ended {
			stand('\n', len(line)-len(body))
		}
	}
	v.text = string(out)
	return v
}

// Fold gives the ASCII twin of a typographic quote, dash or space.
func Fold(r rune) rune {
	switch {
	case r >= '\u2018' && r <= '\u201b':
		return '\''
	case r >= '\u201c' && r <= '\u201f':
		return '"'
	case r >= '\u2010' && r <= '\u2015', r == '\u2212':
		return '-'
	case r >= '\u2002' && r <= '\u200a', r == '\u00a0', r == '\u202f', r == '\u205f', r == '\u3000':
		return ' '
	}
	return r
}
