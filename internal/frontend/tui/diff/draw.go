package diff

import (
	"fmt"

	"github.com/hame/hame/internal/frontend/tui/style"
	"github.com/hame/hame/internal/frontend/tui/syntax"
)

// Draw returns the rows, each behind indent. Without names, no file is named.
func (d Diff) Draw(t *style.Theme, width int, indent string, names bool) (rows []string) {
	for _, f := range d.files {
		name := f.name
		if f.deleted {
			name += " (deleted)"
		}
		if names && name != "" {
			rows = append(rows, style.Break(t.Bold.On(name), width, indent, indent)...)
		}
		for _, row := range f.draw(t, width-style.Width(indent)) {
			rows = append(rows, indent+row)
		}
	}
	return rows
}

func (f *file) draw(t *style.Theme, width int) (rows []string) {
	digits, longest := 1, 0
	for _, l := range f.lines {
		digits = max(digits, len(fmt.Sprint(l.number)))
		longest = max(longest, style.Width(l.text))
	}
	band := min(width, digits+len(" + ")+longest+1)
	words := changedWords(f.lines)
	var oldCode, newCode syntax.Highlighter
	for i, l := range f.lines {
		if i == 0 || l.kind == gap {
			oldCode = syntax.ForFile(f.name)
			newCode = oldCode
		}
		var code string
		var sign, back style.Style
		switch l.kind {
		case gap:
			rows = append(rows, t.Dim.On(fmt.Sprintf("%*s", digits, "⋮")))
			continue
		case other:
			rows = append(rows, style.Break(t.Dim.On(l.text), width, "", "")...)
			continue
		case kept:
			oldCode.Line(t, l.text)
			code = newCode.Line(t, l.text)
			sign = t.Dim
		case added:
			code = newCode.Marked(t, l.text, t.AddedWord, words[i])
			sign, back = t.Added, t.AddedLine
		case removed:
			code = removedCode(t, &oldCode, l, words[i])
			sign, back = t.Removed, t.RemovedLine
		}
		if f.created { // a page of green would say nothing more
			back = ""
		}
		for _, row := range style.Break(code, width, sign.On(l.gutter(digits)), sign.On(fmt.Sprintf("%*s ↪ ", digits, ""))) {
			if back != "" {
				row = back.On(style.Pad(row, band))
			}
			rows = append(rows, row)
		}
	}
	return rows
}

// removedCode is all red in a theme that has no background to tell it by.
func removedCode(t *style.Theme, h *syntax.Highlighter, l line, words []bool) string {
	if t.RemovedLine == "" {
		return t.Removed.On(new(syntax.Highlighter).Marked(t, l.text, t.RemovedWord, words))
	}
	return h.Marked(t, l.text, t.RemovedWord, words)
}

func (l line) gutter(digits int) string {
	if l.number == 0 {
		return fmt.Sprintf("%*s %c ", digits, "", l.kind)
	}
	return fmt.Sprintf("%*d %c ", digits, l.number, l.kind)
}
