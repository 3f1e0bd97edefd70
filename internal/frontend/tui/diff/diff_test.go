package diff

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"github.com/hame/hame/internal/files/edit"
	"github.com/hame/hame/internal/frontend/tui/style"
	"github.com/hame/hame/internal/text"
)

func drawn(theme style.Theme, source string, width int) string {
	return strings.Join(Parse(source).Draw(&theme, width, "", true), "\n")
}

func TestLinesAreNumberedAndAHeaderIsToldFromARemovedLine(t *testing.T) {
	const source = "--- a/q.sql\n+++ b/q.sql\n@@ -9,2 +9,2 @@\n keep\n--- old\n+++ new\n@@ -30 +30,2 @@\n last\n+more\n"
	const want = "q.sql\n 9   keep\n10 - -- old\n10 + ++ new\n ⋮\n30   last\n31 + more"
	if got := drawn(style.Theme{}, source, 80); got != want || Parse(source).Summary() != "+2 −1" {
		t.Errorf("%s in\n%s", Parse(source).Summary(), got)
	}
}

func TestChangedWordsAreMarkedAndCodeIsColoured(t *testing.T) {
	theme := style.Theme{AddedWord: "7", RemovedWord: "9", Keyword: "35"}
	got := drawn(theme, edit.Diff("a.py", []byte("return total * rate\n"), []byte("return total * tax_rate\n")), 80)
	want := "a.py\n1 - return total * " + theme.RemovedWord.On("rate") + "\n1 + " + theme.Keyword.On("return") + " total * " + theme.AddedWord.On("tax_rate")
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// A person approves what is drawn, so it must hold every changed line, and obey no control code.
func FuzzEveryChangedLineIsDrawn(f *testing.F) {
	f.Add("a\n-- b\nc", "a\n++ b\n@@ -1 +1 @@\n", uint8(30))
	f.Add("x = \"東京\" + y\n", "x = \"京都\" + \x1b[2Jy\n\tz\n", uint8(12))
	bare := func(s string) string {
		return strings.Map(func(r rune) rune {
			if strings.ContainsRune(" \n+-↪0123456789", r) {
				return -1
			}
			return r
		}, s)
	}
	f.Fuzz(func(t *testing.T, old, now string, width uint8) {
		Parse(old).Draw(&style.Theme{}, int(width), "", true)
		source := edit.Diff("a.go", []byte(old), []byte(now))
		shown := ansi.Strip(drawn(style.Named("dark", true), source, int(width)))
		if text.Safe(shown) != shown {
			t.Fatalf("%q holds a control code", shown)
		}
		lines := strings.Split(style.Exact(source), "\n")
		for _, line := range lines[min(len(lines), 2):] {
			if !strings.HasPrefix(line, "@@") && !strings.Contains(bare(shown), bare(line)) {
				t.Fatalf("%q is missing from\n%s", line, shown)
			}
		}
	})
}

func TestAnAbridgedLongLineShowsItsChange(t *testing.T) {
	pad := strings.Repeat("界", 5000)
	source := edit.Diff("a", []byte(pad+"\n"+pad+" old "+pad+"\n"), []byte(pad+"\n"+pad+" new "+pad+"\n"))
	rows := Parse(source).Abridge(120).Draw(&style.Theme{}, 120, "", false)
	near := strings.Repeat("界", aroundChange-1)
	if len(rows) != 3 || rows[1] != "2 - …"+near+" old "+near+"…" || rows[2] != "2 + …"+near+" new "+near+"…" {
		t.Errorf("got %d rows, starting with %q", len(rows), rows[:3])
	}
}

func TestTheLastLineOfACRLFFileLooksLikeTheOthers(t *testing.T) {
	got := drawn(style.Theme{}, edit.Diff("a", []byte("x\r\nend\r\n"), []byte("y\r\nend\r\n")), 80)
	if got != "a\n1 - x\n1 + y\n2   end" {
		t.Errorf("got %q", got)
	}
}
