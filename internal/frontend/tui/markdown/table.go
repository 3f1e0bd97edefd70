package markdown

import (
	"slices"
	"strings"

	"github.com/hame/hame/internal/frontend/tui/style"
)

// table lays rows out in columns that fit, or as records if they cannot.
func table(t *style.Theme, source []string, width int) (lines []string) {
	if len(source) < 2 || strings.Trim(source[1], "|-: ") != "" {
		for _, line := range source {
			lines = append(lines, style.Wrap(inline(t, line), width, "", "")...)
		}
		return lines
	}
	var rows [][]string
	var widths []int
	for _, line := range slices.Concat(source[:1], source[2:]) {
		row := cells(line)
		for i := range row {
			row[i] = inline(t, row[i])
			if rows == nil {
				row[i] = t.Bold.On(row[i])
			}
			if i == len(widths) {
				widths = append(widths, 2)
			}
			widths[i] = max(widths[i], style.Width(row[i]))
		}
		rows = append(rows, row)
	}
	if !shrink(widths, width) {
		return records(rows, width)
	}
	for i, row := range rows {
		lines = append(lines, tableRow(t, row, widths, cells(source[1]))...)
		if i == 0 {
			var rule []string
			for _, w := range widths {
				rule = append(rule, strings.Repeat("─", w))
			}
			lines = append(lines, t.Dim.On(strings.Join(rule, "─┼─")))
		}
	}
	return lines
}

func cells(line string) []string {
	row := strings.Split(strings.TrimSuffix(strings.ReplaceAll(line[1:], `\|`, "\x00"), "|"), "|")
	for i, cell := range row {
		row[i] = strings.ReplaceAll(strings.TrimSpace(cell), "\x00", "|")
	}
	return row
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

func tableRow(t *style.Theme, row []string, widths []int, aligns []string) (lines []string) {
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
			if i < len(aligns) && strings.HasSuffix(aligns[i], ":") && !strings.HasPrefix(aligns[i], ":") {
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
