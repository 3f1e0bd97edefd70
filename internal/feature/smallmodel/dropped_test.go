package smallmodel

import (
	"strings"
	"testing"

	"github.com/hame/hame/internal/files/edit"
)

func TestOnlyLostLinesAreWarnedOf(t *testing.T) {
	const old = "# Title\n\nsize = a - b\nprint(size)\n"
	for new, lost := range map[string]string{
		"# Title\n\nsize = a + b\nprint(size)\n":         "",
		"# Title\n\nother(way)\nprint(size)\n":           "",
		"size = a + b\nprint(size)\n":                    "```\n# Title\n```",
		"def other():\n    pass\n\ndef more():\n    0\n": "# Title\nsize = a - b\nprint(size)",
	} {
		note := droppedNote(edit.Diff("f", []byte(old), []byte(new)))
		if (note == "") != (lost == "") || !strings.Contains(note, lost) {
			t.Errorf("for %q: %q", new, note)
		}
	}
}
