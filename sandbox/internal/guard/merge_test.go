package guard

import (
	"slices"
	"strings"
	"testing"
)

func TestOnlyAMergeIsMadeFromItsSides(t *testing.T) {
	sources := [][]byte{[]byte("one\nb\nc\nd\ne\n"), []byte("a\nb\nc\nd\nfive\n")}
	for text, want := range map[string]bool{
		"one\nb\nc\nd\nfive\n":           true,
		"one\r\nb\r\nc\r\nd\r\nfive\r\n": true,
		"one\nb\nnew\nc\nd\nfive\n":      false,
		"one\nb\nd\nfive\n":              false,
		"one\nc\nb\nd\nfive\n":           false,
		"one\nb\nc\n":                    false,
		"":                               false,
	} {
		if got := madeFrom([]string{text}, sources); got != want {
			t.Errorf("%q: %v", text, got)
		}
	}
}

func TestAConflictGivesEachSide(t *testing.T) {
	got := conflictSides("a\n<<<<<<< ours\n1\n||||||| base\n0\n=======\n2\n>>>>>>> theirs\nz\n")
	if want := []string{"a\n1\nz\n", "a\n2\nz\n", "a\n0\nz\n"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func FuzzNoLineHidesInAConflict(f *testing.F) {
	f.Add("a\n<<<<<<< x\n1\n=======\n2\n>>>>>>> y\n")
	f.Add("<<<<<<< x\n|||||||\nhidden\n=======\n=======\nmore")
	f.Fuzz(func(t *testing.T, text string) {
		sides := strings.Join(conflictSides(text), "")
		for line := range strings.Lines(text) {
			marker := slices.ContainsFunc([]string{"<<<<<<< ", "|||||||", "=======", ">>>>>>> "}, func(m string) bool { return strings.HasPrefix(line, m) })
			if !marker && !strings.Contains(sides, line) {
				t.Errorf("%q is in no side", line)
			}
		}
	})
}
