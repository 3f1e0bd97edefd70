// Package syntax colours code, a line at a time.
package syntax

import (
	"path"
	"strings"
	"unicode/utf8"

	"github.com/hame/hame/internal/frontend/tui/style"
)

// language is enough of a syntax to colour it. Lists are separated by spaces.
type language struct {
	names, comment string
	// quotes end with their line; each pair in spans opens and closes a longer run.
	quotes, spans string
	keywords      string
}

// A lexer library would cost more at every start than the rest of hame does.
var languages = [...]language{
	{"go golang", "//", `"'`, "/* */ ` `", "break case chan const continue default defer else fallthrough for func go goto if import interface map package range return select struct switch type var nil true false iota"},
	{"python py", "#", `"'`, `""" """ ''' '''`, "and as assert async await break class continue def del elif else except finally for from global if import in is lambda match nonlocal not or pass raise return try while with yield None True False"},
	{"js jsx javascript mjs cjs ts tsx typescript", "//", `"'`, "/* */ ` `", "as async await break case catch class const continue default delete do else enum export extends finally for from function if implements import in instanceof interface let new of return static switch this throw try type typeof var void while yield null undefined true false"},
	{"rust rs", "//", `"`, "/* */", "as async await break const continue crate dyn else enum fn for if impl in let loop match mod move mut pub ref return self Self static struct trait type unsafe use where while true false"},
	{"c h cpp c++ cc hpp java cs csharp kotlin kt swift scala dart php zig", "//", `"'`, "/* */", "auto bool break case catch char class const continue default define do double else enum extends final float for fun func function if implements import include int interface let long namespace new override package private protected public return sizeof static struct switch template this throw try typedef unsigned using val var void while null nullptr true false"},
	{"sh bash zsh shell console make makefile dockerfile", "#", `"'`, "", "case do done elif else esac exit export fi for function if in local return set then until while FROM RUN COPY ENV CMD WORKDIR"},
	{"ruby rb", "#", `"'`, "", "begin case class def do else elsif end ensure if module require rescue return self unless until when while yield nil true false"},
	{"sql", "--", `"'`, "/* */", "select from where join left inner on group order by having limit insert into values update set delete create alter drop table index and or not null as distinct union with primary key"},
	{"lua", "--", `"'`, "", "and break do else elseif end for function if in local not or repeat return then until while nil true false"},
	{"json jsonc jsonl", "//", `"`, "/* */", "true false null"},
	{"yaml yml toml ini", "#", `"'`, "", "true false null"},
	{"html xml svg", "", `"`, "<!-- -->", ""},
	{"css scss", "", `"'`, "/* */", "important media import"},
}

// Highlighter colours one block of code. Its zero value colours nothing.
type Highlighter struct {
	*language
	diff bool
	// until closes the string or comment that an earlier line opened.
	until string
}

// ForFile goes by a file's extension, or else its name.
func ForFile(name string) Highlighter {
	name = path.Base(name)
	h := For(name[strings.LastIndexByte(name, '.')+1:])
	h.diff = false
	return h
}

// For takes a language's name, which more words may follow.
func For(info string) Highlighter {
	name, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(info)), " ")
	for i := range languages {
		if listed(languages[i].names, name) {
			return Highlighter{language: &languages[i]}
		}
	}
	return Highlighter{diff: name == "diff" || name == "patch"}
}

func listed(list, word string) bool { return strings.Contains(" "+list+" ", " "+word+" ") }

// Line colours the next line.
func (h *Highlighter) Line(t *style.Theme, line string) string { return h.Marked(t, line, "", nil) }

// Marked is Line, and adds the style mark to each byte i for which marked[i] is set.
func (h *Highlighter) Marked(t *style.Theme, line string, mark style.Style, marked []bool) string {
	switch {
	case h.diff && strings.HasPrefix(line, "+"):
		return t.Added.On(line)
	case h.diff && strings.HasPrefix(line, "-"):
		return t.Removed.On(line)
	case h.language == nil:
		return paint(line, 0, "", mark, marked)
	}
	var b strings.Builder
	for i := 0; i < len(line); {
		st, n := h.token(t, line[i:], i == 0 || line[i-1] == ' ')
		b.WriteString(paint(line[i:i+n], i, st, mark, marked))
		i += n
	}
	return b.String()
}

// paint styles a token that starts at offset in its line.
func paint(token string, offset int, st, mark style.Style, marked []bool) string {
	if marked == nil {
		return st.On(token)
	}
	var b strings.Builder
	for from, to := 0, 0; from < len(token); from = to {
		for to < len(token) && marked[offset+to] == marked[offset+from] {
			to++
		}
		if marked[offset+from] {
			b.WriteString(st.On(mark.On(token[from:to])))
		} else {
			b.WriteString(st.On(token[from:to]))
		}
	}
	return b.String()
}

// token returns the style and length of what s starts with.
func (h *Highlighter) token(t *style.Theme, s string, afterSpace bool) (style.Style, int) {
	opened := 0
	for marks := strings.Fields(h.spans); h.until == "" && len(marks) > 0; marks = marks[2:] {
		if strings.HasPrefix(s, marks[0]) {
			h.until = marks[1]
			opened = len(marks[0])
		}
	}
	switch {
	case h.until != "":
		st := t.Literal
		n := len(s)
		if h.until == "*/" || h.until == "-->" {
			st = t.Dim
		}
		if at := strings.Index(s[opened:], h.until); at >= 0 {
			n = opened + at + len(h.until)
			h.until = ""
		}
		return st, n
	case h.comment != "" && afterSpace && strings.HasPrefix(s, h.comment):
		return t.Dim, len(s)
	case strings.Contains(h.quotes, s[:1]):
		for i := 1; i < len(s); i++ {
			if s[i] == '\\' {
				i++
			} else if s[i] == s[0] {
				return t.Literal, i + 1
			}
		}
	case wordByte(s[0]):
		return h.word(t, s)
	}
	_, n := utf8.DecodeRuneInString(s)
	return "", n
}

func (h *Highlighter) word(t *style.Theme, s string) (style.Style, int) {
	n := 1
	for n < len(s) && wordByte(s[n]) {
		n++
	}
	switch {
	case s[0] <= '9':
		return t.Number, n
	case listed(h.keywords, s[:n]), h.names == "sql" && listed(h.keywords, strings.ToLower(s[:n])):
		return t.Keyword, n
	case strings.HasPrefix(s[n:], "("):
		return t.Accent, n
	}
	return "", n
}

func wordByte(c byte) bool {
	return c == '_' || (c >= '0' && c <= '9') || (c|0x20 >= 'a' && c|0x20 <= 'z')
}
