package grep

import (
	"bytes"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// Pattern is a regular expression that is matched against single lines.
type Pattern struct {
	re *regexp.Regexp
	// Every match holds one of needles, in lower case if fold is set. Looking
	// for them is many times faster than the expression.
	needles [][]byte
	fold    bool
	// beyondASCII says that a match may depend on a file's encoding.
	beyondASCII bool
	// NamesNewline says that it spells out a line break, which no line has. AllowsNewline
	// says that it would take one, as \s does.
	NamesNewline, AllowsNewline bool
}

// Compile reads Go's syntax.
func Compile(expr string) (*Pattern, error) {
	re, err := regexp.Compile(expr)
	if err != nil {
		return nil, err
	}
	tree, _ := syntax.Parse(expr, syntax.Perl)
	p := &Pattern{re: re}
	p.beyondASCII = len(expr) != utf8.RuneCountInString(expr) || strings.Contains(expr, `\p`) || strings.Contains(expr, `\x`)
	p.NamesNewline = namesNewline(tree)
	p.AllowsNewline = strings.Contains(expr, `\s`) || strings.Contains(expr, "(?s")
	for _, needle := range p.required(tree) {
		p.needles = append(p.needles, []byte(needle))
		if p.fold {
			lower(p.needles[len(p.needles)-1])
		}
	}
	// Two ASCII letters have a third case: the Kelvin sign, and the long s.
	for _, odd := range [][2]string{{"k", "\u212a"}, {"s", "\u017f"}} {
		if p.fold && bytes.Contains(bytes.Join(p.needles, nil), []byte(odd[0])) {
			p.needles = append(p.needles, []byte(odd[1]))
		}
	}
	return p, nil
}

func namesNewline(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpLiteral:
		return slices.Contains(re.Rune, '\n')
	case syntax.OpCharClass:
		return string(re.Rune) == "\n\n\r\r" // The ranges of [\r\n].
	case syntax.OpQuest, syntax.OpStar:
		return false
	}
	return slices.ContainsFunc(re.Sub, namesNewline)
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
