// Package markdown renders CommonMark, with GitHub's tables, as it streams. A block is
// given out once the next has begun, so that a line that was shown never has to change.
package markdown

import (
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/util"

	"github.com/hame/hame/internal/frontend/tui/style"
	"github.com/hame/hame/internal/frontend/tui/syntax"
	"github.com/hame/hame/internal/text"
)

// A longer line, paragraph or block is given out in parts, which bounds the cost of a frame.
const (
	maxLine           = 4096
	maxParagraphLines = 10
	maxBlockLines     = 400
	maxBlock          = 24 << 10
)

// Stream is one text that is being rendered.
type Stream struct {
	Theme *style.Theme

	parser  parser.Parser
	partial string
	// open is the source of the block that may still grow. If it is an item of a list
	// whose earlier items have been given out, number is its own.
	open   string
	number int
	// fence is the line that opened the code being read, which is given out line by line.
	fence        string
	code         syntax.Highlighter
	begun, blank bool
}

// newParser leaves out HTML and definitions of links, which stay the text that they are:
// a terminal can show neither, and a definition may come long after its use.
func newParser() parser.Parser {
	return parser.New(parser.WithDefaultParsers(false), parser.WithExtensions(extension.NewTableParser(), extension.NewStrikethroughParser()),
		parser.WithBlockParsers(
			util.Prioritized(parser.NewSetextHeadingParser(), 100),
			util.Prioritized(parser.NewThematicBreakParser(), 200),
			util.Prioritized(parser.NewListParser(), 300),
			util.Prioritized(parser.NewListItemParser(), 400),
			util.Prioritized(parser.NewCodeBlockParser(), 500),
			util.Prioritized(parser.NewATXHeadingParser(), 600),
			util.Prioritized(parser.NewFencedCodeBlockParser(), 700),
			util.Prioritized(parser.NewBlockquoteParser(), 800),
			util.Prioritized(parser.NewParagraphParser(), 1000)),
		parser.WithInlineParsers(
			util.Prioritized(parser.NewCodeSpanParser(), 100),
			util.Prioritized(parser.NewLinkParser(), 200),
			util.Prioritized(parser.NewAutoLinkParser(), 300),
			util.Prioritized(parser.NewEmphasisParser(), 500)))
}

// Render renders a whole text.
func Render(theme *style.Theme, source string, width int) []string {
	s := Stream{Theme: theme}
	return append(s.Write(source, width), s.Close(width)...)
}

// Write adds text, and returns the lines that it finishes.
func (s *Stream) Write(more string, width int) (lines []string) {
	if s.parser == nil {
		s.parser = newParser()
	}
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
	if s.open != "" {
		p := s.parse(s.open)
		lines = append(lines, s.giveOut(p, len(s.open), width)...)
	}
	*s = Stream{Theme: s.Theme, parser: s.parser}
	return lines
}

// Pending shows what is not finished, as it would look if the text ended here.
func (s *Stream) Pending(width int) []string {
	ahead := *s
	return ahead.Close(width)
}

func (s *Stream) parse(source string) *page {
	p := &page{theme: s.Theme, source: []byte(source), number: s.number}
	p.root = s.parser.Parse(p.source)
	return p
}

func (s *Stream) line(line string, width int) []string {
	if s.fence != "" {
		return s.codeLine(line, width)
	}
	s.open += line + "\n"
	p := s.parse(s.open)
	last := p.root.LastChild()
	code, _ := last.(*ast.CodeBlock)
	paragraph, _ := last.(*ast.Paragraph)
	list, _ := last.(*ast.List)
	switch {
	case code != nil && code.CodeBlockKind == ast.CodeBlockKindFenced:
		lines := s.giveOut(p, p.lineStart(code), width)
		s.fence, s.open = s.open, ""
		s.code = syntax.For(code.Info.Value(p.source))
		return lines
	case last == nil, s.overlong(), paragraph != nil && (line == "" || strings.Count(s.open[p.lineStart(last):], "\n") >= maxParagraphLines):
		return s.giveOut(p, len(s.open), width)
	case list != nil:
		lines := s.giveOut(p, p.lineStart(list.LastChild()), width)
		s.number = p.itemNumber(list.LastChild())
		return lines
	}
	return s.giveOut(p, p.lineStart(last), width)
}

func (s *Stream) overlong() bool {
	return len(s.open) > maxBlock || strings.Count(s.open, "\n") > maxBlockLines
}

// giveOut renders the open source up to end, and forgets it.
func (s *Stream) giveOut(p *page, end, width int) []string {
	if end == 0 {
		return nil
	}
	p.end = end
	lines := s.spaced(p.blocks(p.root, width))
	s.blank = s.begun && p.blankBefore(end)
	s.open = s.open[end:]
	s.number = 0
	return lines
}

// codeLine has the parser say whether a line ends the code, and how much of its indent counts.
func (s *Stream) codeLine(line string, width int) []string {
	p := s.parse(s.fence + line + "\n")
	code, _ := p.root.FirstChild().(*ast.CodeBlock)
	if code == nil || len(code.Value.Segments()) == 0 {
		s.fence = ""
		return nil
	}
	return s.spaced(p.code(&s.code, code, width))
}

// spaced puts back a blank line, once it is known that something follows it.
func (s *Stream) spaced(lines []string) []string {
	if len(lines) == 0 {
		return nil
	}
	if s.blank {
		lines = append([]string{""}, lines...)
	}
	s.begun = true
	s.blank = false
	return lines
}
