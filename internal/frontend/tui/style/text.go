package style

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/hame/hame/internal/text"
)

// Clean returns text as a terminal would have left it, with no control code:
// sequences are dropped, and a line that was overwritten has its final state.
func Clean(s string) string {
	lines := strings.Split(strings.ToValidUTF8(s, "\uFFFD"), "\n")
	for i, line := range lines {
		line = strings.TrimRight(ansi.Strip(unerased(line)), "\r")
		lines[i] = overstruck(line[strings.LastIndexByte(line, '\r')+1:])
	}
	return Exact(strings.Join(lines, "\n"))
}

// unerased spells each move to the first column as a carriage return, and drops
// what was there before the line was last erased.
func unerased(line string) string {
	if !strings.Contains(line, "\x1b") {
		return line
	}
	for _, move := range []string{"\x1b[G", "\x1b[0G", "\x1b[1G"} {
		line = strings.ReplaceAll(line, move, "\r")
	}
	for _, erase := range []string{"\x1b[2K", "\r\x1b[K", "\r\x1b[0K"} {
		line = line[max(0, strings.LastIndex(line, erase)):]
	}
	return line
}

// overstruck applies backspaces, with which spinners and manuals write over text.
func overstruck(line string) string {
	if !strings.Contains(line, "\b") {
		return line
	}
	var cells []rune
	at := 0
	for _, r := range line {
		switch {
		case r == '\b':
			at = max(at-1, 0)
		case at < len(cells):
			cells[at] = r
			at++
		default:
			cells = append(cells, r)
			at++
		}
	}
	return string(cells)
}

// Exact hides nothing: control codes become visible. It is for what a person approves.
func Exact(s string) string { return strings.ReplaceAll(text.Safe(s), "\t", "    ") }

// Width counts the cells of a line.
func Width(s string) int { return ansi.StringWidth(s) }

// Fit cuts a line to width cells.
func Fit(s string, width int) string { return ansi.Truncate(s, max(width, 1), "…") }

// Pad fills a line up to width cells.
func Pad(s string, width int) string { return s + strings.Repeat(" ", max(0, width-Width(s))) }

// Wrap breaks text between words into lines of width cells. The first starts
// with first, and the others with rest, which must be as wide.
func Wrap(s string, width int, first, rest string) []string {
	room := max(width-Width(first), 2)
	return prefix(ansi.Hardwrap(ansi.Wrap(s, room, ""), room, true), first, rest)
}

// Break is Wrap for code. It keeps every character, and breaks after a space or a sign
// where the line has one. rest may be wider than first.
func Break(s string, width int, first, rest string) []string {
	var b strings.Builder
	room := max(width-Width(first), 2)
	start, cells := 0, 0
	// Where the line can be broken, and the cells up to there.
	after, cellsThen := 0, 0
	for at := 0; at < len(s); {
		next, w, n, _ := ansi.DecodeSequence(s[at:], 0, nil)
		if next == "\n" || cells > 0 && cells+w > room {
			if next == "\n" || after <= start || cellsThen < room/3 {
				after = at
			}
			b.WriteString(s[start:after] + "\n")
			start = after
			if next == "\n" {
				start++
			}
			at = start
			cells = 0
			room = max(width-Width(rest), 2)
			continue
		}
		at += max(n, 1)
		cells += w
		if len(next) == 1 && strings.Contains(" ,;([{/|&=", next) {
			after, cellsThen = at, cells
		}
	}
	return prefix(b.String()+s[start:], first, rest)
}

// prefix splits text into lines that each open and close their own styles.
func prefix(s, first, rest string) []string {
	lines := strings.Split(s, "\n")
	open := ""
	for i, line := range lines {
		line = open + line
		open = ""
		tail := line
		if at := strings.LastIndex(line, reset); at >= 0 {
			tail = line[at+len(reset):]
		}
		for _, sequence := range strings.Split(tail, "\x1b")[1:] {
			open += "\x1b" + sequence[:strings.IndexByte(sequence, 'm')+1]
		}
		if open != "" {
			line += reset
		}
		lines[i] = first + line
		first = rest
	}
	return lines
}

// Last returns at most the last n lines.
func Last(lines []string, n int) []string { return lines[max(0, len(lines)-max(n, 0)):] }
