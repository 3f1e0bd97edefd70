package shellparse

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Word is an argument without its quotes. A leading "~" means the home folder.
type Word struct {
	Text string
	// Glob is set if the shell would match it against file names.
	Glob bool
}

// Known reports whether the word holds no Unknown.
func (w Word) Known() bool { return !strings.Contains(w.Text, Unknown) }

// Join returns the words with spaces between them.
func Join(words []Word) string {
	texts := make([]string, len(words))
	for i, w := range words {
		texts[i] = w.Text
	}
	return strings.Join(texts, " ")
}

func expand(word *syntax.Word) (w Word) {
	if word == nil {
		return w
	}
	var text, bare strings.Builder
	for _, part := range word.Parts {
		switch p := part.(type) {
		case *syntax.Lit:
			text.WriteString(unescape(p.Value, ""))
			bare.WriteString(p.Value)
		case *syntax.SglQuoted:
			if p.Dollar {
				text.WriteString(dollarQuoted(p.Value))
			} else {
				text.WriteString(p.Value)
			}
		case *syntax.DblQuoted:
			text.WriteString(doubleQuoted(p.Parts, "$`\"\\"))
		default:
			text.WriteString(Unknown)
		}
	}
	unquoted := bare.String()
	w = Word{text.String(), strings.ContainsAny(unquoted, "*?") || strings.Contains(unquoted, "[") && strings.Contains(unquoted, "]")}
	if _, rest, ok := strings.Cut(unquoted, "{"); ok && strings.Contains(rest, "}") && (strings.Contains(rest, ",") || strings.Contains(rest, "..")) {
		w.Text = w.Text[:strings.IndexByte(w.Text, '{')] + Unknown
	}
	if strings.HasPrefix(w.Text, "~") && w.Text != "~" && !strings.HasPrefix(w.Text, "~/") && strings.HasPrefix(unquoted, "~") {
		w.Text = Unknown // Another user's home, or a folder of the shell's.
	}
	return w
}

func doubleQuoted(parts []syntax.WordPart, special string) string {
	var text strings.Builder
	for _, part := range parts {
		piece := Unknown
		switch p := part.(type) {
		case *syntax.Lit:
			piece = unescape(p.Value, special)
		case *syntax.CmdSubst:
			if literal, ok := quotedText(p); ok {
				piece = literal
			}
		}
		text.WriteString(piece)
	}
	return text.String()
}

// unescape drops the backslash before each special character, or before any if
// none is given.
func unescape(s, special string) string {
	if !strings.Contains(s, `\`) {
		return s
	}
	var out strings.Builder
	for i := 0; i < len(s); i++ {
		if s[i] == '\\' && i+1 < len(s) && (special == "" || s[i+1] == '\n' || strings.IndexByte(special, s[i+1]) >= 0) {
			if i++; s[i] == '\n' {
				continue
			}
		}
		out.WriteByte(s[i])
	}
	return out.String()
}

// dollarQuoted decodes $'…' as far as Go's escapes and bash's agree.
func dollarQuoted(s string) string {
	var out strings.Builder
	for s != "" {
		r, wide, rest, err := strconv.UnquoteChar(s, '\'')
		if err != nil || r == 0 {
			return out.String() + Unknown
		}
		if s = rest; wide {
			out.WriteRune(r)
		} else {
			out.WriteByte(byte(r))
		}
	}
	return out.String()
}

// document returns the text of a here-document.
func document(rd *syntax.Redirect) string {
	if rd.Hdoc == nil {
		return ""
	}
	if name := rd.Word.Lit(); name == "" || strings.Contains(name, `\`) {
		return rd.Hdoc.Lit()
	}
	return doubleQuoted(rd.Hdoc.Parts, "$`\\")
}

// quotedText recognises $(cat <<'EOF' … EOF), the usual way to write a message.
func quotedText(c *syntax.CmdSubst) (string, bool) {
	if len(c.Stmts) != 1 || len(c.Stmts[0].Redirs) != 1 || c.Backquotes {
		return "", false
	}
	rd := c.Stmts[0].Redirs[0]
	call, ok := c.Stmts[0].Cmd.(*syntax.CallExpr)
	if !ok || len(call.Assigns) > 0 || len(call.Args) != 1 || call.Args[0].Lit() != "cat" || rd.Op != syntax.Hdoc || rd.N != nil || rd.Word.Lit() != "" {
		return "", false
	}
	// Bash ends the document at "EOF)" too, where the parser reads on.
	text := document(rd)
	return strings.TrimRight(text, "\n"), !strings.Contains("\n"+text, "\n"+expand(rd.Word).Text)
}
