package shellparse

import "strings"

// Pattern is the text of a Bash rule, in which "*" stands for any text. A final
// " *" or ":*" also stands for nothing.
type Pattern string

func (p Pattern) variants() []string {
	for _, tail := range []string{" *", ":*"} {
		if head, ok := strings.CutSuffix(string(p), tail); ok {
			return []string{head, head + " *"}
		}
	}
	return []string{string(p)}
}

// Matches reports whether text fits, whatever its Unknowns turn out to be.
func (p Pattern) Matches(text string) bool {
	for _, v := range p.variants() {
		if Wildcard(v, "*", text) {
			return true
		}
	}
	return false
}

// MayMatch reports whether text would fit for some value of its Unknowns.
func (p Pattern) MayMatch(text string) bool {
	if !strings.Contains(text, Unknown) {
		return p.Matches(text)
	}
	// A word that is unknown as a whole may vanish, and take its space along.
	without := strings.TrimPrefix(strings.ReplaceAll(text, " "+Unknown, ""), Unknown+" ")
	for _, v := range p.variants() {
		if overlap(v, text) || overlap(v, without) {
			return true
		}
	}
	return false
}

func overlap(pattern, text string) bool {
	if !strings.Contains(pattern, "*") {
		return Wildcard(text, Unknown, pattern)
	} else if !strings.Contains(text, Unknown) {
		return Wildcard(pattern, "*", text)
	}
	// With a wildcard on both sides, only the heads and the tails can disagree.
	a, b := strings.Split(pattern, "*"), strings.Split(text, Unknown)
	x, y := a[len(a)-1], b[len(b)-1]
	return (strings.HasPrefix(a[0], b[0]) || strings.HasPrefix(b[0], a[0])) && (strings.HasSuffix(x, y) || strings.HasSuffix(y, x))
}

// Wildcard reports whether text fits a pattern in which star stands for any text.
func Wildcard(pattern, star, text string) bool {
	pieces := strings.Split(pattern, star)
	text, ok := strings.CutPrefix(text, pieces[0])
	if !ok || len(pieces) == 1 {
		return ok && text == ""
	}
	for _, piece := range pieces[1 : len(pieces)-1] {
		if _, text, ok = strings.Cut(text, piece); !ok {
			return false
		}
	}
	return strings.HasSuffix(text, pieces[len(pieces)-1])
}
