// Package style colours text, measures it in cells, and keeps control codes out of it.
package style

import "strings"

// Style is the parameters of an SGR sequence. The empty one changes nothing.
type Style string

const reset = "\x1b[m"

// On returns s in this style. Styles within s add to it.
func (st Style) On(s string) string {
	if st == "" || s == "" {
		return s
	}
	open := "\x1b[" + string(st) + "m"
	return open + strings.ReplaceAll(s, reset, reset+open) + reset
}

// Theme gives a style to each purpose. Its zero value has no styles at all.
type Theme struct {
	Bold, Italic, Strike, Link         Style
	Dim, Accent, Good, Warn, Bad       Style
	Code, Keyword, Literal, Number     Style
	Added, Removed, Thought, Highlight Style
}

// Named returns the theme "dark", "light" or "none". Any other name gives the
// terminal's own sixteen colours, which suit whatever its background is.
func Named(name string) Theme {
	t := Theme{Bold: "1", Italic: "3", Strike: "9", Link: "4", Dim: "2", Thought: "2;3", Highlight: "1"}
	switch name {
	case "none":
	case "dark":
		t.Dim = "38;5;245"
		t.Accent = "38;5;75"
		t.Good = "38;5;114"
		t.Warn = "38;5;221"
		t.Bad = "38;5;210"
		t.Code = "38;5;116"
		t.Keyword = "38;5;176"
		t.Literal = "38;5;150"
		t.Number = "38;5;215"
	case "light":
		t.Dim = "38;5;242"
		t.Accent = "38;5;26"
		t.Good = "38;5;28"
		t.Warn = "38;5;130"
		t.Bad = "38;5;160"
		t.Code = "38;5;30"
		t.Keyword = "38;5;90"
		t.Literal = "38;5;28"
		t.Number = "38;5;130"
	default:
		t.Accent = "34"
		t.Good = "32"
		t.Warn = "33"
		t.Bad = "31"
		t.Code = "36"
		t.Keyword = "35"
		t.Literal = "32"
		t.Number = "33"
	}
	if t.Accent != "" {
		t.Added = t.Good
		t.Removed = t.Bad
		t.Thought = t.Dim + ";3"
		t.Highlight = t.Accent + ";1"
	}
	return t
}
