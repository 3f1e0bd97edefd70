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
	// Said is the background of the user's messages.
	Said Style
	// The lines of a diff, and the words that changed in them.
	AddedLine, RemovedLine, AddedWord, RemovedWord Style
}

// Named returns the theme "dark", "light" or "none". Any other name gives the
// terminal's own sixteen colours, which suit whatever its background is.
func Named(name string, trueColour bool) Theme {
	t := Theme{Bold: "1", Italic: "3", Strike: "9", Link: "4", Dim: "2", Thought: "2;3", Highlight: "1", AddedWord: "1;4", RemovedWord: "1;4"}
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
		t.Said = "48;5;236"
		t.AddedLine = background(trueColour, "22", "22;54;34")
		t.AddedWord = background(trueColour, "28", "32;98;54")
		t.RemovedLine = background(trueColour, "52", "66;26;31")
		t.RemovedWord = background(trueColour, "88", "122;38;46")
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
		t.Said = "48;5;255"
		t.AddedLine = background(trueColour, "194", "226;250;231")
		t.AddedWord = background(trueColour, "157", "168;236;186")
		t.RemovedLine = background(trueColour, "224", "255;235;233")
		t.RemovedWord = background(trueColour, "217", "255;192;190")
	default:
		t.Accent = "34"
		t.Good = "32"
		t.Warn = "33"
		t.Bad = "31"
		t.Code = "36"
		t.Keyword = "35"
		t.Literal = "32"
		t.Number = "33"
		t.AddedWord = "32;7"
		t.RemovedWord = "31;7"
	}
	if t.Accent != "" {
		t.Added = t.Good
		t.Removed = t.Bad
		t.Thought = t.Dim + ";3"
		t.Highlight = t.Accent + ";1"
	}
	return t
}

// Band sets a line of the user's off from the rest, if the theme can.
func (t *Theme) Band(line string, width int) string {
	if t.Said == "" {
		return line
	}
	return t.Said.On(Pad(line, width))
}

// background takes one of 256 colours, and a softer one for terminals that have them all.
func background(trueColour bool, index, rgb Style) Style {
	if trueColour {
		return "48;2;" + rgb
	}
	return "48;5;" + index
}
