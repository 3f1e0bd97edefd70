package editor

import (
	"strings"

	"github.com/hame/hame/internal/frontend/tui/style"
)

// View wraps the text to width cells, and returns at most height rows around the
// cursor, with its row and column among them.
func (e *Editor) View(width, height int) (rows []string, row, col int) {
	before := style.Exact(e.before())
	all := before + style.Exact(e.after())
	width = max(width, 2)
	start := 0
	cells := 0
	for i := 0; ; {
		next := first(all[i:])
		need := max(style.Width(next), 1)
		// A word that fits on a row of its own is not split.
		if i > 0 && all[i-1] == ' ' {
			if word := style.Width(all[i : i+strings.IndexAny(all[i:]+" ", " \n")]); word < width/2 {
				need = max(need, word)
			}
		}
		if cells > 0 && cells+need > width {
			rows = append(rows, all[start:i])
			start = i
			cells = 0
		}
		if i <= len(before) {
			row = len(rows)
			col = cells
		}
		if next == "" {
			break
		}
		cells += style.Width(next)
		i += len(next)
		if next == "\n" {
			rows = append(rows, all[start:i-1])
			start = i
			cells = 0
		}
	}
	rows = append(rows, all[start:])
	height = max(height, 1)
	top := max(0, min(row-height/2, len(rows)-height))
	return rows[top:min(len(rows), top+height)], row - top, col
}
