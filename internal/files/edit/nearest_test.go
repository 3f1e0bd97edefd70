package edit

import (
	"strings"
	"testing"
)

func TestAMissShowsAShortFileWholeAndOfALongOneTheNearestLines(t *testing.T) {
	const short = "first = 1\r\n\tsecond = 2\r\n"
	long := short + strings.Repeat("# filler\r\n", shortText)
	for _, c := range []struct{ text, piece, want string }{
		{short, "nothing like it", "Copy from the file, which holds:\nfirst = 1\n\tsecond = 2\n"},
		{short, "  second = 2", "Only the spacing differs (tabs or spaces?). Copy from the nearest real lines, which start at line 2:\n\tsecond = 2"},
		{long, "second = 3", "Copy from the nearest real lines, which start at line 2:\n\tsecond = 2"},
		{long, "nothing like it", "Nothing in the file is close; read it again."},
	} {
		if got := Nearest(c.text, c.piece); got != c.want {
			t.Errorf("%q in %d bytes: got %q", c.piece, len(c.text), got)
		}
	}
}
