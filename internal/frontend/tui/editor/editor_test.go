package editor

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"

	"github.com/hame/hame/internal/frontend/tui/style"
	"github.com/hame/hame/llm"
)

func ctrl(r rune) tea.KeyPressMsg { return tea.KeyPressMsg{Code: r, Mod: tea.ModCtrl} }

func TestEditing(t *testing.T) {
	for want, keys := range map[string]string{"one two\n👩‍👩‍👧 ": "h", "one two\n": "ww", "one| two\n👩‍👩‍👧 é": "pb", "é|one two\n👩‍👩‍👧 ": "wpay"} {
		var e Editor
		e.Set(Draft{Text: "one two\n👩‍👩‍👧 é"})
		for _, r := range keys {
			e.Key(ctrl(r))
		}
		if got := strings.TrimSuffix(e.before()+"|"+e.after(), "|"); got != want {
			t.Errorf("%s gave %q, want %q", keys, got, want)
		}
	}
}

func TestALargePasteIsDeletedWhole(t *testing.T) {
	var e Editor
	e.Insert("a")
	e.Paste(strings.Repeat("line\n", 20))
	e.Key(ctrl('h'))
	if e.Text() != "a" {
		t.Errorf("%q is left", e.Text())
	}
}

func TestTheCursorStaysInView(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var e Editor
	for range 3000 {
		if typed := []string{"a", "word ", "東京", "👩‍👩‍👧", "\t", "\n", "\x1b"}; random.IntN(3) == 0 {
			e.Paste(typed[random.IntN(len(typed))])
		} else {
			e.Key(ctrl(rune("abdefhnpuw"[random.IntN(10)])))
		}
		width := 2 + random.IntN(20)
		height := 1 + random.IntN(5)
		rows, row, col := e.View(width, height)
		wide := slices.ContainsFunc(rows, func(s string) bool { return style.Width(s) > width })
		if wide || len(rows) > height || row < 0 || row >= len(rows) || col >= width || !utf8.ValidString(e.before()) {
			t.Fatalf("%q|%q in %d×%d: %q at %d,%d", e.before(), e.after(), width, height, rows, row, col)
		}
	}
}

func TestHistoryOfVersion1(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history.jsonl")
	if err := os.WriteFile(path, []byte("{\"v\":1,\"text\":\"one\"}\n{\"v\":1,\"te\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := Save(path, Draft{Text: "two\nlines"}); err != nil {
		t.Fatal(err)
	}
	h, err := Load(path)
	var e Editor
	e.Insert("draft")
	var got []string
	for _, by := range []int{1, 1, 1, -1, -1} {
		h.Step(&e, by)
		got = append(got, e.Text())
	}
	if want := []string{"two\nlines", "one", "one", "two\nlines", "draft"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestUndoTakesBackAWordOrAnEditAtATime(t *testing.T) {
	var e Editor
	for _, r := range "one two" {
		e.Insert(string(r))
	}
	e.Paste(strings.Repeat("\n", 20))
	e.Clear()
	var got []string
	for range 5 {
		e.Key(ctrl('_'))
		got = append(got, e.Shown())
	}
	if want := []string{"one two[paste 1: 20 lines]", "one two", "one ", "", ""}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

// Pasted text is made of P and typed text of t, so the ranges can be checked after any edits.
func TestADraftKnowsWhatWasPastedThroughAnyEdits(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var e Editor
	for range 3000 {
		switch random.IntN(12) {
		case 0:
			e.Paste(strings.Repeat("P", 1+pasteBytes*random.IntN(2)))
		case 1:
			e.Attach(llm.Image("image/png", []byte{byte(random.Int())}))
		case 2, 3:
			e.Insert([]string{"t", " ", "\n"}[random.IntN(3)])
		default:
			e.Key(ctrl(rune("abdefhknpuwy_"[random.IntN(13)])))
		}
		d := e.Draft()
		if strings.Contains(d.Typed(), "P") || strings.Contains(d.Text, "paste") || strings.Count(d.Text, "[image ") != len(d.Attachments) {
			t.Fatalf("%q gave %+v", e.Shown(), d)
		}
		var again Editor
		again.Set(d)
		if back := again.Draft(); back.Text != d.Text || strings.Contains(back.Typed(), "P") || !reflect.DeepEqual(back.Attachments, d.Attachments) {
			t.Fatalf("%+v came back as %+v", d, back)
		}
		if len(d.Text) > 5000 {
			e.Clear()
		}
	}
}
