package texttools

import (
	"bytes"
	"slices"
	"strings"
)

// position follows Markdown text far enough to tell whether a place is quoted.
type position struct {
	fence    string // The marker of the open code fence.
	ticks    int    // The length of the backticks that opened inline code.
	thinking bool
	line     []byte // The current line so far.
	previous string // The last line that was not blank.
}

// advance takes in the first token of text, and returns its length.
func (p *position) advance(text string) int {
	n := 1
	switch c := text[0]; c {
	case '\n':
		if len(bytes.TrimSpace(p.line)) > 0 {
			p.previous = string(p.line)
		} else {
			p.ticks = 0
		}
		p.line = p.line[:0]
		return 1
	case '`', '~':
		n = len(text) - len(strings.TrimLeft(text, text[:1]))
		switch {
		case p.fence != "":
			if strings.HasPrefix(text, p.fence) && len(bytes.TrimSpace(p.line)) == 0 {
				p.fence = ""
			}
		case c == '`' && p.ticks == n:
			p.ticks = 0
		case p.ticks == 0 && n >= 3 && len(bytes.TrimSpace(p.line)) == 0:
			p.fence = text[:n]
		case p.ticks == 0 && c == '`':
			p.ticks = n
		}
	case '<':
		if p.fence == "" && p.ticks == 0 {
			p.thinking = strings.HasPrefix(text, "<think>") || p.thinking && !strings.HasPrefix(text, "</think>")
		}
	}
	p.line = append(p.line, text[:n]...)
	return n
}

func (p *position) quoted() bool {
	trimmed := bytes.TrimSpace(p.line)
	indented := len(trimmed) == 0 && (len(p.line) >= 4 || bytes.Contains(p.line, []byte("\t")))
	inQuotes := bytes.Count(p.line, []byte(`"`))%2 == 1 || bytes.HasSuffix(p.line, []byte("'")) ||
		bytes.Count(p.line, []byte("“")) > bytes.Count(p.line, []byte("”"))
	return p.fence != "" || p.ticks > 0 || p.thinking || indented || inQuotes || bytes.HasPrefix(trimmed, []byte(">"))
}

// presents reports whether the last sentence introduces what follows as an example.
func (p *position) presents() bool {
	lead := strings.TrimSpace(string(p.line))
	if lead == "" {
		lead = strings.TrimSpace(p.previous)
	}
	lead = strings.ReplaceAll(strings.ToLower(lead), "e.g.", "example ")
	if i := strings.LastIndex(lead, ". "); i >= 0 {
		lead = lead[i+1:]
	}
	words := strings.FieldsFunc(lead, func(r rune) bool { return strings.ContainsRune(" .,:;()*#", r) })
	lead = " " + strings.Join(words, " ") + " "
	has := func(cues ...string) bool {
		return slices.ContainsFunc(cues, func(cue string) bool { return strings.Contains(lead, " "+cue+" ") })
	}
	if has("let me", "let's", "i'll", "i will") && !has("show", "an example", "for example") {
		return false
	}
	return has("example", "for instance", "such as", "look like", "looks like", "like this", "like so",
		"would", "could write", "you can write", "syntax is", "format is", "says", "reads")
}
