package markdown

import (
	"bytes"
	"slices"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	gfm "github.com/yuin/goldmark/v2/extension/ast"

	"github.com/hame/hame/internal/frontend/tui/style"
)

// table lays rows out in columns that fit, or as records if they cannot.
func (p *page) table(n *gfm.Table, width int) (lines []string) {
	t := p.theme
	var header []string
	var right []bool
	for cell := range n.FirstChild().Children() {
		header = append(header, t.Bold.On(p.inline(cell)))
		right = append(right, cell.(*gfm.TableCell).Alignment == gfm.AlignRight)
	}
	rows := [][]string{header}
	if body := n.FirstChild().NextSibling(); body != nil {
		for row := range body.Children() {
			rows = append(rows, p.cells(row))
		}
	}
	widths := slices.Repeat([]int{2}, len(header))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], style.Width(cell))
		}
	}
	if !shrink(widths, width) {
		return records(rows, width)
	}
	var rule []string
	for _, w := range widths {
		rule = append(rule, strings.Repeat("─", w))
	}
	lines = append(tableRow(t, header, widths, right), t.Dim.On(strings.Join(rule, "─┼─")))
	for _, row := range rows[1:] {
		lines = append(lines, tableRow(t, row, widths, right)...)
	}
	return lines
}

// cells keeps in the last cell what a row has too many, which the parser drops.
func (p *page) cells(row ast.Node) (all []string) {
	for cell := range row.Children() {
		all = append(all, p.inline(cell))
	}
	line, _, _ := bytes.Cut(p.source[max(row.Pos(), 0):], []byte("\n"))
	bare := strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(strings.ReplaceAll(string(line), `\|`, "\x00")), "|"), "|")
	if source := strings.SplitN(bare, "|", len(all)); len(all) > 0 && strings.Contains(source[len(source)-1], "|") {
		all[len(all)-1] = strings.TrimSpace(strings.ReplaceAll(source[len(source)-1], "\x00", "|"))
	}
	return all
}

// shrink narrows the widest columns until all fit, and reports whether they do.
func shrink(widths []int, width int) bool {
	total := 3 * (len(widths) - 1)
	for _, w := range widths {
		total += w
	}
	for ; total > width; total-- {
		widest := slices.Index(widths, slices.Max(widths))
		widths[widest]--
		if widths[widest] < 8 {
			return false
		}
	}
	return true
}

func tableRow(t *style.Theme, row []string, widths []int, right []bool) (lines []string) {
	wrapped := make([][]string, len(widths))
	height := 0
	for i, cell := range row {
		wrapped[i] = style.Wrap(cell, widths[i], "", "")
		height = max(height, len(wrapped[i]))
	}
	for y := range height {
		parts := make([]string, len(widths))
		for i, cell := range wrapped {
			if y < len(cell) {
				parts[i] = cell[y]
			}
			if right[i] {
				parts[i] = style.Pad("", widths[i]-style.Width(parts[i])) + parts[i]
			}
			parts[i] = style.Pad(parts[i], widths[i])
		}
		lines = append(lines, strings.TrimRight(strings.Join(parts, t.Dim.On(" │ ")), " "))
	}
	return lines
}

func records(rows [][]string, width int) (lines []string) {
	for n, row := range rows[min(1, len(rows)-1):] {
		if n > 0 {
			lines = append(lines, "")
		}
		for i, cell := range row {
			if i < len(rows[0]) && len(rows) > 1 {
				cell = rows[0][i] + ": " + cell
			}
			lines = append(lines, style.Wrap(cell, width, "", "")...)
		}
	}
	return lines
}
