package edit

import (
	"math/rand/v2"
	"strings"
	"testing"
)

// Whatever surrounds a unique match keeps its bytes, exact or loose.
func TestPropertyOnlyTheMatchChanges(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "b", " ", "\t", "\n", "\r\n", "\r", "“", "—", "\u00a0", "\xe9", "é", "$1"}
	noise := func() (text string) {
		for range random.IntN(12) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	for range 20_000 {
		before, after, middle := noise(), noise(), noise()
		old, new := toLF("<"+middle+">"), "("+strings.NewReplacer("\r", "", "\n", "").Replace(noise())+")"
		if strings.Contains(old, "\r") {
			continue
		}
		if random.IntN(2) == 0 {
			old = strings.NewReplacer("“", `"`, "—", "-").Replace(old)
		}
		text := before + "<" + middle + ">" + after
		if got, err := Replace(text, old, new, false); err != nil || got.Text != before+new+after {
			t.Fatalf("Replace(%q, %q, %q) = %q, %v", text, old, new, got.Text, err)
		}
		if _, err := Replace(text+text, old, new, false); err == nil {
			t.Fatalf("%q was taken as unique in %q", old, text+text)
		}
	}
}

func FuzzReplace(f *testing.F) {
	f.Add("a\r\nb  \n“c”", "b\n\"c\"", "x\ny", false)
	f.Add("aaaa", "aa", "a", true)
	f.Fuzz(func(t *testing.T, text, old, new string, all bool) {
		got, err := Replace(text, old, new, all)
		if err != nil || got.Loose || strings.Contains(text+old+new, "\r") {
			return
		}
		if want := strings.ReplaceAll(text, old, new); got.Text != want {
			t.Fatalf("got %q, want %q", got.Text, want)
		}
	})
}
