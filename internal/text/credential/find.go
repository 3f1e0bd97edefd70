// Package credential finds passwords, tokens and keys in text. It errs towards
// leaving code and plain words alone, since a false find gets in the way of work.
package credential

import (
	"cmp"
	"slices"
	"strings"
)

// Match is a credential at text[Start:End].
type Match struct {
	Start, End int
	// Name is what the text calls it, or the kind that its shape shows.
	Name string
}

// Find returns the credentials in a text, in order and with no overlap.
func Find(text string) []Match { return Tidy(find(text, false)) }

// FindInFile is Find for a file that is meant for secrets, where less evidence will do.
func FindInFile(text string) []Match {
	if bare := strings.TrimSpace(text); span(bare, 0, isTokenByte) == len(bare) && !strings.Contains(strings.TrimRight(bare, "="), "=") && looksRandom(bare) {
		start := strings.Index(text, bare)
		return []Match{{start, start + len(bare), "key"}}
	}
	return Tidy(slices.Concat(settings(text), find(text, true)))
}

func find(text string, secretFile bool) []Match {
	return slices.Concat(assignments(text, secretFile), logins(text), passwordFlags(text), shapes(text), privateKeys(text))
}

// Tidy sorts matches, and joins those that overlap.
func Tidy(all []Match) (tidy []Match) {
	slices.SortStableFunc(all, func(a, b Match) int { return cmp.Or(a.Start-b.Start, b.End-a.End) })
	for _, m := range all {
		if last := len(tidy) - 1; last >= 0 && m.Start < tidy[last].End {
			tidy[last].End = max(tidy[last].End, m.End)
		} else {
			tidy = append(tidy, m)
		}
	}
	return tidy
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLower(c byte) bool  { return 'a' <= c && c <= 'z' }
func isUpper(c byte) bool  { return 'A' <= c && c <= 'Z' }
func isLetter(c byte) bool { return isLower(c) || isUpper(c) }
func isBlank(c byte) bool  { return c == ' ' || c == '\t' }

// IsWordByte reports whether a byte can be part of an identifier.
func IsWordByte(c byte) bool { return isLetter(c) || isDigit(c) || c == '_' }

func isNameByte(c byte) bool   { return IsWordByte(c) || c == '-' || c == '.' }
func isBase64Byte(c byte) bool { return isLetter(c) || isDigit(c) || c == '+' || c == '/' || c == '=' }
func isTokenByte(c byte) bool  { return isNameByte(c) || isBase64Byte(c) }

// span returns the end of the run of bytes that pass a test, from start.
func span(text string, start int, test func(byte) bool) int {
	for start < len(text) && test(text[start]) {
		start++
	}
	return start
}

// runs yields each longest run of such bytes. The letter of an escape, as in \n, is in none.
func runs(text string, test func(byte) bool) func(yield func(start, end int) bool) {
	return func(yield func(start, end int) bool) {
		for start := 0; start < len(text); start++ {
			if start > 0 && text[start-1] == '\\' && strings.IndexByte("nrt", text[start]) >= 0 || !test(text[start]) {
				continue
			}
			end := span(text, start, test)
			if !yield(start, end) {
				return
			}
			start = end
		}
	}
}

// listed reports whether a list with spaces between its words, and at its ends, has word.
func listed(list, word string) bool { return word != "" && strings.Contains(list, " "+word+" ") }

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
