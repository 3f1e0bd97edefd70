package markdown

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	gfm "github.com/yuin/goldmark/v2/extension/ast"

	"github.com/hame/hame/internal/frontend/tui/style"
	"github.com/hame/hame/internal/frontend/tui/syntax"
)

// minWidth is the least that nested blocks are narrowed to. Deeper ones are not indented.
const minWidth = 12

// page is parsed source, of which the blocks that start before end are rendered.
type page struct {
	theme  *style.Theme
	source []byte
	root   ast.Node
	end    int
	// number, unless 0, is that of the first item, if the source starts with a list.
	number int
}

func (p *page) lineStart(n ast.Node) int {
	at := n.Pos()
	if paragraph, ok := n.(*ast.Paragraph); ok { // its own Pos is lost once it is parsed
		at = paragraph.BaseBlock.Pos()
	}
	return bytes.LastIndexByte(p.source[:min(max(at, 0), len(p.source))], '\n') + 1
}

// blankBefore reports whether the line that ends at an offset is blank.
func (p *page) blankBefore(offset int) bool {
	before := bytes.TrimRight(p.source[:max(offset-1, 0)], " >")
	return offset > 0 && (len(before) == 0 || before[len(before)-1] == '\n')
}

// itemNumber departs from CommonMark, which would show items 3, 7 and 10 as 3, 4 and 5.
// Only a number that repeats the one before it is counted on.
func (p *page) itemNumber(item ast.Node) int {
	before := item.PreviousSibling()
	switch {
	case before == nil && p.number > 0 && p.root.FirstChild() == item.Parent():
		return p.number
	case before != nil && p.writtenNumber(before) == p.writtenNumber(item):
		return p.itemNumber(before) + 1
	}
	return p.writtenNumber(item)
}

func (p *page) writtenNumber(item ast.Node) (number int) {
	for _, c := range bytes.TrimLeft(p.source[min(max(item.Pos(), 0), len(p.source)):], " >") {
		if c < '0' || c > '9' {
			break
		}
		number = number*10 + int(c-'0')
	}
	return number
}

// blocks renders a node's children, with a blank line wherever the source has one.
func (p *page) blocks(parent ast.Node, width int) (lines []string) {
	for n := range parent.Children() {
		start := p.lineStart(n)
		if start >= p.end {
			break
		}
		if len(lines) > 0 && p.blankBefore(start) {
			lines = append(lines, "")
		}
		lines = append(lines, p.block(n, width)...)
	}
	return lines
}

func (p *page) block(node ast.Node, width int) []string {
	t := p.theme
	switch n := node.(type) {
	case *ast.Heading:
		return style.Wrap(t.Highlight.On(p.inline(n)), width, "", "")
	case *ast.ThematicBreak:
		return []string{t.Dim.On(strings.Repeat("─", min(max(width, 1), 40)))}
	case *ast.CodeBlock:
		h := syntax.For(n.Info.Value(p.source))
		return p.code(&h, n, width)
	case *ast.Blockquote:
		bar := t.Dim.On("│ ")
		return p.nested(n, width, bar, bar)
	case *ast.List:
		return p.blocks(n, width)
	case *ast.ListItem:
		mark := "•"
		if list := n.Parent().(*ast.List); list.IsOrdered() {
			mark = fmt.Sprintf("%d%c", p.itemNumber(n), list.Marker)
		}
		return p.nested(n, width, t.Accent.On(mark)+" ", strings.Repeat(" ", style.Width(mark)+1))
	case *gfm.Table:
		return p.table(n, width)
	}
	return style.Wrap(p.inline(node), width, "", "")
}

// nested renders the children of a quote or an item behind its marks.
func (p *page) nested(n ast.Node, width int, first, rest string) []string {
	if width < minWidth {
		return p.blocks(n, width)
	}
	lines := p.blocks(n, width-style.Width(first))
	if len(lines) == 0 {
		lines = []string{""}
	}
	for i, line := range lines {
		lines[i] = strings.TrimRight(first+line, " ")
		first = rest
	}
	return lines
}

func (p *page) code(h *syntax.Highlighter, n *ast.CodeBlock, width int) (lines []string) {
	for line := range strings.Lines(n.Value.Str(p.source)) {
		lines = append(lines, style.Break(h.Line(p.theme, strings.TrimSuffix(line, "\n")), width, "  ", "    ")...)
	}
	return lines
}
