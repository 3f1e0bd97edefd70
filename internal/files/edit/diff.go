package edit

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/hame/hame/internal/model/media"
	"github.com/hame/hame/internal/text/charset"
	"github.com/hame/hame/llm"
)

// Diff returns the unified diff of a file. Nil stands for no file.
func Diff(path string, old, new []byte) string {
	const maxSize = 4 << 20
	from, to := DiffName("a/", path), DiffName("b/", path)
	if old == nil {
		from = "/dev/null"
	}
	if new == nil {
		to = "/dev/null"
	}
	switch {
	case bytes.Equal(old, new):
		return ""
	case media.Sniff(old) != llm.KindText || media.Sniff(new) != llm.KindText:
		return fmt.Sprintf("Binary files %s and %s differ\n", from, to)
	case max(len(old), len(new)) > maxSize:
		return fmt.Sprintf("Files %s and %s differ, and are too large to show\n", from, to)
	}
	return udiff.Unified(from, to, readable(old), readable(new))
}

// readable leaves UTF-8 its mark, which is part of what git would apply.
func readable(data []byte) string {
	if marked, _ := charset.Marked(data); !marked.IsUTF8() {
		return marked.Decode(data)
	}
	return string(data)
}

// DiffName gives a path as a diff's header has it, quoted if it is odd. An absolute path
// gets no side, so that a file outside the project is never taken for one inside.
func DiffName(side, path string) string {
	name := path
	if !strings.HasPrefix(path, "/") {
		name = side + path
	}
	if len(strconv.Quote(name)) == len(name)+2 {
		return name
	}
	var quoted strings.Builder
	for _, c := range []byte(name) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			fmt.Fprintf(&quoted, `\%03o`, c) // Git reads no other escape of Go's.
		} else {
			quoted.WriteByte(c)
		}
	}
	return `"` + quoted.String() + `"`
}
