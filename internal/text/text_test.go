package text_test

import (
	"os/exec"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/hame/hame/internal/text"
)

func TestCutsFallBetweenCharacters(t *testing.T) {
	const s = "aé日😀z"
	for n := range len(s) + 2 {
		head := text.Head(s, n)
		tail := text.Tail(s, n)
		if !utf8.ValidString(head+"."+tail) || len(head) > n || len(tail) > n || !strings.HasPrefix(s, head) || !strings.HasSuffix(s, tail) {
			t.Errorf("%d: %q and %q", n, head, tail)
		}
	}
}

func TestTextStaysText(t *testing.T) {
	const hostile = "it's $(echo x) \x1b[2J\u202e\n```"
	if line := text.Line(hostile, 100); strings.ContainsAny(line, "\x1b\u202e\n") {
		t.Errorf("Line: %q", line)
	}
	if echoed, err := exec.Command("sh", "-c", "printf %s "+text.Quote(hostile)).Output(); string(echoed) != hostile {
		t.Errorf("Quote: %q, %v", echoed, err)
	}
	if fenced := text.Fenced("", hostile); !strings.HasPrefix(fenced, "````") {
		t.Errorf("Fenced: %q", fenced)
	}
}
