package markdown

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark/v2/ast"
	gfm "github.com/yuin/goldmark/v2/extension/ast"
	"github.com/yuin/goldmark/v2/text"

	"github.com/hame/hame/internal/frontend/tui/style"
)

// inline renders a node's children. Lines break where they do in the source.
func (p *page) inline(parent ast.Node) string {
	var b strings.Builder
	for n := range parent.Children() {
		b.WriteString(p.span(n))
	}
	return b.String()
}

// span makes all text safe again, since an entity can spell a control code.
func (p *page) span(node ast.Node) string {
	t := p.theme
	switch n := node.(type) {
	case *ast.Text:
		plain := style.Exact(unescape(n.Value.Str(p.source)))
		if n.SoftLineBreak() || n.HardLineBreak() {
			return plain + "\n"
		}
		return plain
	case *ast.CodeSpan:
		code := style.Exact(n.Value.Value(p.source))
		if t.Code == "" {
			return "`" + code + "`"
		}
		return t.Code.On(code)
	case *ast.Emphasis:
		return p.emphasis(n, t.Italic, 1)
	case *ast.Strong:
		return p.emphasis(n, t.Bold, 2)
	case *gfm.Strikethrough:
		if !bytes.HasPrefix(p.source[max(n.Pos(), 0):], []byte("~~")) { // as in ~/a or ~5
			return "~" + p.inline(n) + "~"
		}
		return t.Strike.On(p.inline(n))
	case *ast.AutoLink:
		return t.Link.On(style.Exact(n.Label.Value(p.source)))
	case *ast.Link:
		return p.link(n, n.Destination.Value(p.source))
	case *ast.Image:
		return p.link(n, n.Destination.Value(p.source))
	}
	return p.inline(node)
}

// unescape departs from CommonMark in a word with a backslash before a letter. That is a
// path or a pattern, and has no escapes: C:\me\.ssh, \d+\.\d+.
func unescape(source string) string {
	var b strings.Builder
	decoder := text.NewDecoder()
	for word := range strings.SplitAfterSeq(source, " ") {
		if slices.ContainsFunc(strings.Split(word, `\`)[1:], startsWithLetter) {
			b.WriteString(word)
		} else {
			b.Write(decoder.Decode([]byte(word)))
		}
	}
	return b.String()
}

func startsWithLetter(s string) bool {
	return s != "" && s[0] < utf8.RuneSelf && unicode.IsLetter(rune(s[0]))
}

func (p *page) link(n ast.Node, address string) string {
	label := p.inline(n)
	address = style.Exact(address)
	if label == address || address == "" {
		return p.theme.Link.On(label)
	}
	return p.theme.Link.On(label) + p.theme.Dim.On(" ("+address+")")
}

// emphasis departs from CommonMark where a programmer means the marks themselves: in
// 2*3*4, src/*/a/*.go, *.log and __init__.
func (p *page) emphasis(n ast.Node, st style.Style, marks int) string {
	at := max(n.Pos(), 0)
	inner := p.inline(n)
	before, _ := utf8.DecodeLastRune(p.source[:at])
	glued := before < utf8.RuneSelf && (unicode.IsLetter(before) || unicode.IsDigit(before))
	mark := strings.Repeat(string(p.source[at:at+1]), marks)
	name := !strings.ContainsFunc(inner, func(r rune) bool { return r != '_' && !unicode.IsLower(r) })
	first := p.source[min(at+marks, len(p.source)-1)]
	glob := mark[0] == '*' && (before == '/' || strings.HasSuffix(inner, "/") || marks == 1 && (first == '.' || first == '/'))
	if mark == "*" && glued || glob || mark == "__" && name {
		return mark + inner + mark
	}
	return st.On(inner)
}
