// Package markdown renders Markdown as it streams. It works line by line, so that
// a line, once given out, never has to change.
package markdown

import (
	"slices"
	"strings"

	"github.com/hame/hame/internal/frontend/tui/style"
	"github.com/hame/hame/internal/text"
)

// A longer line or table is given out in parts, which bounds the cost of a frame.
const (
	maxLine = 4096
	maxRows = 200
)

// Stream is one text that is being rendered.
type Stream struct {
	Theme *style.Theme
	// Thought gives the text the style for reasoning, with no block but paragraphs.
	Thought bool

	partial      string
	fence        string
	code         highlighter
	table        []string
	begun, blank bool
}

// Write adds text, and returns the lines that it finishes.
func (s *Stream) Write(more string, width int) (lines []string) {
	s.partial += more
	for {
		line, rest, whole := strings.Cut(s.partial, "\n")
		if len(line) > maxLine {
			line = text.Head(line, maxLine)
			if space := strings.LastIndexByte(line, ' '); space > maxLine/2 {
				line = line[:space+1]
			} else if line == "" {
				line = s.partial[:maxLine]
			}
			rest = s.partial[len(line):]
		} else if !whole {
			return lines
		}
		s.partial = rest
		lines = append(lines, s.line(style.Clean(line), width)...)
	}
}

// Close returns the lines that are left, and makes the stream new.
func (s *Stream) Close(width int) (lines []string) {
	if s.partial != "" {
		lines = s.line(style.Clean(s.partial), width)
	}
	lines = append(lines, s.endTable(width)...)
	*s = Stream{Theme: s.Theme, Thought: s.Thought}
	return lines
}

// Pending shows what is not finished, as it would look if the text ended here.
func (s *Stream) Pending(width int) []string {
	ahead := *s
	ahead.table = slices.Clip(s.table)
	return ahead.Close(width)
}

func (s *Stream) line(line string, width int) []string {
	trimmed := strings.TrimSpace(line)
	if s.fence != "" {
		if strings.HasPrefix(trimmed, s.fence) && strings.Trim(trimmed, s.fence[:1]) == "" {
			s.fence = ""
			return nil
		}
		return s.spaced(style.Break(s.code.line(s.Theme, line), width, "  ", "  "))
	}
	if !s.Thought && strings.HasPrefix(trimmed, "|") && len(s.table) < maxRows {
		s.table = append(s.table, trimmed)
		return nil
	}
	lines := s.endTable(width)
	switch fence := opening(trimmed); {
	case trimmed == "":
		s.blank = s.begun
		return lines
	case s.Thought:
		return s.spaced(style.Wrap(s.Theme.Thought.On(inline(s.Theme, line)), width, "", ""))
	case fence != "":
		s.fence = fence
		s.code = highlighterFor(trimmed[len(fence):])
		return lines
	}
	return append(lines, s.spaced(block(s.Theme, line, width))...)
}

// spaced puts back a blank line, once it is known that something follows it.
func (s *Stream) spaced(lines []string) []string {
	if s.blank {
		lines = append([]string{""}, lines...)
	}
	s.begun = true
	s.blank = false
	return lines
}

func (s *Stream) endTable(width int) []string {
	rows := s.table
	s.table = nil
	if rows == nil {
		return nil
	}
	return s.spaced(table(s.Theme, rows, width))
}

// opening returns the fence that a line opens, if it does.
func opening(line string) string {
	for _, mark := range []string{"`", "~"} {
		if rest := strings.TrimLeft(line, mark); len(line)-len(rest) >= 3 && !strings.Contains(rest, "`") {
			return line[:len(line)-len(rest)]
		}
	}
	return ""
}

// block renders a line that is neither code nor part of a table.
func block(t *style.Theme, line string, width int) []string {
	body := strings.TrimLeft(line, " ")
	indent := strings.Repeat(" ", min(len(line)-len(body), width/2))
	mark, rest, _ := strings.Cut(body, " ")
	switch bare := strings.ReplaceAll(body, " ", ""); {
	case len(bare) >= 3 && strings.Contains("-*_", bare[:1]) && strings.Trim(bare, bare[:1]) == "":
		return []string{t.Dim.On(strings.Repeat("─", min(max(width, 1), 40)))}
	case len(mark) <= 6 && strings.Trim(mark, "#") == "" && rest != "":
		return style.Wrap(t.Highlight.On(inline(t, rest)), width, "", "")
	case strings.HasPrefix(body, ">"):
		bar := indent + t.Dim.On("│ ")
		return style.Wrap(t.Italic.On(inline(t, strings.TrimLeft(body, "> "))), width, bar, bar)
	case mark == "-" || mark == "*" || mark == "+":
		mark = "•"
	case !numbered(mark):
		return style.Wrap(inline(t, body), width, indent, indent)
	}
	return style.Wrap(inline(t, rest), width, indent+t.Accent.On(mark)+" ", indent+strings.Repeat(" ", style.Width(mark)+1))
}

func numbered(mark string) bool {
	end := strings.TrimLeft(mark, "0123456789")
	return end != mark && len(mark) < 6 && (end == "." || end == ")")
}
