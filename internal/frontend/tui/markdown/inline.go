package markdown

import (
	"strings"

	"github.com/hame/hame/internal/frontend/tui/style"
)

// inline renders code spans, emphasis and links. A mark with no partner stays.
func inline(t *style.Theme, s string) string {
	var b strings.Builder
	for i := 0; i < len(s); {
		shown, n := span(t, s[i:], i > 0 && wordByte(s[i-1]))
		b.WriteString(shown)
		i += n
	}
	return b.String()
}

// span renders what s starts with, and says how many bytes that took.
func span(t *style.Theme, s string, inWord bool) (string, int) {
	switch s[0] {
	case '\\':
		if len(s) > 1 && strings.Contains("`*_[]|~#", s[1:2]) {
			return s[1:2], 2
		}
	case '`':
		mark := s[:len(s)-len(strings.TrimLeft(s, "`"))]
		code, _, closed := strings.Cut(s[len(mark):], mark)
		if !closed {
			return mark, len(mark)
		}
		n := len(code) + 2*len(mark)
		if t.Code == "" {
			return s[:n], n
		}
		return t.Code.On(code), len(code) + 2*len(mark)
	case '*', '_', '~':
		return emphasis(t, s, inWord)
	case '[':
		label, rest, _ := strings.Cut(s[1:], "]")
		if url, _, closed := strings.Cut(rest, ")"); closed && strings.HasPrefix(url, "(") && !inWord {
			n := len(label) + len(url) + 3
			url = url[1:]
			if url == label {
				return t.Link.On(url), n
			}
			return t.Link.On(inline(t, label)) + t.Dim.On(" ("+url+")"), n
		}
	}
	return s[:1], 1
}

func emphasis(t *style.Theme, s string, inWord bool) (string, int) {
	mark := s[:len(s)-len(strings.TrimLeft(s, s[:1]))]
	body, after, closed := strings.Cut(s[len(mark):], mark)
	// Arithmetic and names such as a*b*c and snake_case keep their marks.
	glued := (inWord || (after != "" && wordByte(after[0]))) && mark != "**"
	if !closed || body == "" || glued || strings.TrimSpace(body) != body || mark == "~" || len(mark) > 3 {
		return mark, len(mark)
	}
	shown := inline(t, body)
	switch {
	case mark[0] == '~':
		shown = t.Strike.On(shown)
	case len(mark) == 1:
		shown = t.Italic.On(shown)
	default:
		shown = t.Bold.On(shown)
	}
	return shown, len(body) + 2*len(mark)
}

func wordByte(c byte) bool {
	return c == '_' || (c >= '0' && c <= '9') || (c|0x20 >= 'a' && c|0x20 <= 'z')
}
