package style_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/hame/hame/dev/testkit"
	"github.com/hame/hame/internal/frontend/tui/style"
)

func TestCleanObeysNoControlCodeAndExactHidesNone(t *testing.T) {
	const tricky = "rm -rf /\rls -l   \x1b[31m"
	testkit.Equal(t, strings.TrimSpace(style.Clean(tricky)), "ls -l")
	if exact := style.Exact(tricky); !strings.Contains(exact, "rm -rf /") || strings.ContainsAny(exact, "\r\x1b") {
		t.Errorf("got %q", exact)
	}
}

func TestWrappingFitsTheWidthAndLosesNoText(t *testing.T) {
	const text = "a 日本語のとても長い言葉 and supercalifragilistic words"
	letters := func(s string) string { return strings.Join(strings.Fields(s), "") }
	for width := 6; width < 40; width++ {
		for _, lines := range [][]string{style.Wrap(text, width, "> ", "  "), style.Break(text, width, "> ", "  ")} {
			testkit.Equal(t, letters(strings.Join(lines, "")), ">"+letters(text))
			if slices.ContainsFunc(lines, func(line string) bool { return style.Width(line) > width }) {
				t.Errorf("wider than %d: %q", width, lines)
			}
		}
	}
}
