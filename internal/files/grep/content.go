package grep

import (
	"bytes"
	"context"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/hame/hame/internal/files/nofollow"
	"github.com/hame/hame/internal/model/media"
)

const (
	blockSize = 1 << 20 // Longer lines are searched in pieces.
	hitWidth  = 300
)

// Pattern is a regular expression that is matched against single lines.
type Pattern struct {
	re *regexp.Regexp
	// Every match holds one of needles, in lower case if fold is set. Looking
	// for them is many times faster than the expression.
	needles [][]byte
	fold    bool
}

// Compile reads Go's syntax.
func Compile(expr string) (*Pattern, error) {
	re, err := regexp.Compile(expr)
	if err != nil {
		return nil, err
	}
	tree, _ := syntax.Parse(expr, syntax.Perl)
	p := &Pattern{re: re}
	for _, needle := range p.required(tree) {
		p.needles = append(p.needles, []byte(needle))
		if p.fold {
			lower(p.needles[len(p.needles)-1])
		}
	}
	return p, nil
}

// required returns texts of which every match of re holds one, or nil if it knows of
// none. It sets p.fold if any of them ignores case.
func (p *Pattern) required(re *syntax.Regexp) (needles []string) {
	shortest := func(all []string) int {
		return len(slices.MinFunc(all, func(a, b string) int { return len(a) - len(b) }))
	}
	switch re.Op {
	case syntax.OpLiteral:
		text := string(re.Rune)
		folds := re.Flags&syntax.FoldCase != 0
		if folds && len(text) != len(re.Rune) || strings.ContainsRune(text, utf8.RuneError) {
			return nil
		}
		p.fold = p.fold || folds
		return []string{text}
	case syntax.OpCapture, syntax.OpPlus:
		return p.required(re.Sub[0])
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			if some := p.required(sub); some != nil && (needles == nil || shortest(some) > shortest(needles)) {
				needles = some
			}
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			some := p.required(sub)
			if some == nil {
				return nil
			}
			needles = append(needles, some...)
		}
	}
	return needles
}

// lower puts ASCII letters in lower case, in place.
func lower(text []byte) {
	for i, b := range text {
		if 'A' <= b && b <= 'Z' {
			text[i] = b + 'a' - 'A'
		}
	}
}

// scanner holds one worker's buffers.
type scanner struct {
	pattern      *Pattern
	block, lower []byte
}

// file adds a file's matching lines to hits, up to limit. It skips binary files.
func (s *scanner) file(ctx context.Context, dir int, name string, hits []Hit, limit int) []Hit {
	fd, err := nofollow.OpenAt(dir, name)
	if err != nil {
		return hits
	}
	defer unix.Close(fd)
	if s.block == nil {
		s.block = make([]byte, blockSize)
	}
	line := 1
	kept := 0 // bytes of an unfinished line, carried over from the block before
	for first := true; len(hits) < limit && ctx.Err() == nil; first = false {
		n, _ := nofollow.Fill(fd, s.block[kept:])
		text := s.block[:kept+n]
		last := kept+n < blockSize
		if head := text[:min(len(text), 8192)]; first && bytes.IndexByte(head, 0) >= 0 {
			if encoding := media.Detect(head); encoding.Wide() {
				return s.lines([]byte(encoding.Decode(text)), 1, hits, limit)
			}
			return hits
		}
		whole := text
		if end := bytes.LastIndexByte(text, '\n'); !last && end >= 0 {
			whole = text[:end+1]
		}
		hits = s.lines(bytes.TrimPrefix(whole, []byte("\uFEFF")), line, hits, limit)
		if last {
			break
		}
		line += bytes.Count(whole, []byte{'\n'})
		kept = copy(s.block, text[len(whole):])
	}
	return hits
}

// lines adds the matching lines of text to hits. number is that of its first line.
func (s *scanner) lines(text []byte, number int, hits []Hit, limit int) []Hit {
	haystack := text
	if s.pattern.fold {
		s.lower = append(s.lower[:0], text...)
		haystack = s.lower
		lower(haystack)
	}
	needles := s.pattern.needles
	if len(needles) > 0 && !slices.ContainsFunc(needles, func(n []byte) bool { return bytes.Contains(haystack, n) }) {
		return hits
	}
	for line := range bytes.Lines(text) {
		folded := haystack[:len(line)]
		haystack = haystack[len(line):]
		if len(needles) == 0 || slices.ContainsFunc(needles, func(n []byte) bool { return bytes.Contains(folded, n) }) {
			line = bytes.TrimRight(line, "\r\n")
			if s.pattern.re.Match(line) {
				hits = append(hits, Hit{Line: number, Text: s.excerpt(line)})
				if len(hits) >= limit {
					break
				}
			}
		}
		number++
	}
	return hits
}

// excerpt cuts a long line down to the part around its match.
func (s *scanner) excerpt(line []byte) string {
	if len(line) <= hitWidth {
		return strings.ToValidUTF8(string(line), "\uFFFD")
	}
	from := max(0, s.pattern.re.FindIndex(line)[0]-hitWidth/3)
	to := min(len(line), from+hitWidth)
	text := strings.ToValidUTF8(string(line[from:to]), "")
	if from > 0 {
		text = "…" + text
	}
	if to < len(line) {
		text += "…"
	}
	return text
}
