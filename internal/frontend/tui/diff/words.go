package diff

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
)

// A change of more bytes has no words marked.
const maxChange = 4000

// changedWords marks, by index of line, the bytes that differ between each run of removed
// lines and the added ones that follow it.
func changedWords(lines []line) map[int][]bool {
	marked := map[int][]bool{}
	for i := 0; i < len(lines); {
		old := run(lines[i:], removed)
		now := run(lines[i+len(old):], added)
		for n, marks := range compare(old, now) {
			marked[i+n] = marks
		}
		i += max(len(old)+len(now), 1)
	}
	return marked
}

func run(lines []line, kind byte) (texts []string) {
	for _, l := range lines {
		if l.kind != kind {
			break
		}
		texts = append(texts, l.text)
	}
	return texts
}

// compare returns the marks of the old lines and then of the new.
func compare(old, now []string) [][]bool {
	before, after := strings.Join(old, "\n"), strings.Join(now, "\n")
	if before == "" || after == "" || len(before)+len(after) > maxChange {
		return nil
	}
	// The differ works on runes, so each word is spelled as one, of four bytes.
	const firstRune, size = 0x10000, 4
	runes := map[string]rune{}
	spell := func(words []string) (s string) {
		for _, word := range words {
			if runes[word] == 0 {
				runes[word] = firstRune + rune(len(runes))
			}
			s += string(runes[word])
		}
		return s
	}
	oldWords, newWords := split(before), split(after)
	gone, come := make([]bool, len(oldWords)), make([]bool, len(newWords))
	shift := 0
	for _, edit := range udiff.Strings(spell(oldWords), spell(newWords)) {
		from, to, n := edit.Start/size, edit.End/size, len(edit.New)/size
		fill(gone[from:to])
		fill(come[from+shift:][:n])
		shift += n - (to - from)
	}
	return append(byLine(oldWords, gone), byLine(newWords, come)...)
}

func fill(marks []bool) {
	for i := range marks {
		marks[i] = true
	}
}

// split cuts text into words and single other characters.
func split(s string) (words []string) {
	for s != "" {
		n := len(s) - len(strings.TrimLeftFunc(s, func(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) }))
		if n == 0 {
			_, n = utf8.DecodeRuneInString(s)
		}
		words = append(words, s[:n])
		s = s[n:]
	}
	return words
}

// byLine gives each byte its word's mark. A line that is mostly new gets none: all of it is the change.
func byLine(words []string, changed []bool) (lines [][]bool) {
	var marks []bool
	same, all := 0, 0
	for i, word := range append(words, "\n") {
		if word == "\n" {
			if same*3 < all {
				marks = nil
			}
			lines = append(lines, marks)
			marks = nil
			same, all = 0, 0
			continue
		}
		between := word == " " && i > 0 && i+1 < len(words) && changed[i-1] && changed[i+1]
		for range len(word) {
			marks = append(marks, changed[i] || between)
		}
		if word != " " {
			all += len(word)
		}
		if word != " " && !changed[i] {
			same += len(word)
		}
	}
	return lines
}
