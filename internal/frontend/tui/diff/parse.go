// Package diff draws unified diffs, with line numbers, syntax colour and marked words.
package diff

import (
	"fmt"
	"strings"

	"github.com/hame/hame/internal/frontend/tui/style"
)

// The kinds of line. The first three are the signs of the format.
const (
	kept    = ' '
	added   = '+'
	removed = '-'
	// gap stands between two hunks, and other is any line that is no part of one.
	gap   = '@'
	other = '?'
)

type line struct {
	kind byte
	// number counts in the old file for a removed line, and else in the new one.
	number int
	text   string
}

type file struct {
	name             string
	created, deleted bool
	lines            []line
}

// Diff is the changes to any number of files.
type Diff struct{ files []*file }

// Parse reads a diff, which may have been clipped. It goes by the counts of each hunk, so a
// removed line that looks like a header stays a line. What it cannot place is kept as it is.
func Parse(source string) Diff {
	all := strings.Split(strings.TrimRight(style.Exact(source), "\n"), "\n")
	var d Diff
	f := &file{}
	var h hunk
	for i := 0; i < len(all); i++ {
		text := all[i]
		switch {
		case h.take(f, text):
		case startsFile(all[i:]):
			d.add(f)
			f = fileOf(text[4:], all[i+1][4:])
			i++
		case h.begin(text):
			if len(f.lines) > 0 {
				f.lines = append(f.lines, line{kind: gap})
			}
		case strings.HasPrefix(text, "diff --git"), text == "new file mode 100644" && startsFile(all[i+1:]):
		case text != "" && strings.Contains("+-", text[:1]): // after a clip, its number is not known
			f.lines = append(f.lines, line{kind: text[0], text: text[1:]})
		default:
			f.lines = append(f.lines, line{kind: other, text: text})
		}
	}
	d.add(f)
	return d
}

func (d *Diff) add(f *file) {
	if f.name != "" || len(f.lines) > 0 {
		d.files = append(d.files, f)
	}
}

func startsFile(lines []string) bool {
	return len(lines) > 2 && strings.HasPrefix(lines[0], "--- ") && strings.HasPrefix(lines[1], "+++ ") && strings.HasPrefix(lines[2], "@@")
}

func fileOf(from, to string) *file {
	if to == "/dev/null" {
		return &file{name: strings.TrimPrefix(from, "a/"), deleted: true}
	}
	return &file{name: strings.TrimPrefix(to, "b/"), created: from == "/dev/null"}
}

// hunk has the next number and the lines that are left, on the old side and on the new.
type hunk struct{ oldAt, oldLeft, newAt, newLeft int }

func (h *hunk) begin(header string) bool {
	fields := strings.Fields(header)
	if len(fields) < 3 || fields[0] != "@@" {
		return false
	}
	*h = hunk{oldLeft: 1, newLeft: 1}
	_, _ = fmt.Sscanf(fields[1], "-%d,%d", &h.oldAt, &h.oldLeft) // a count of 1 may be left out
	_, _ = fmt.Sscanf(fields[2], "+%d,%d", &h.newAt, &h.newLeft)
	return true
}

// take adds a line to the file if it belongs to the hunk.
func (h *hunk) take(f *file, text string) bool {
	sign := (text + "?")[0]
	l := line{kind: sign, number: h.newAt, text: text[min(len(text), 1):]}
	switch {
	case sign == '\\':
		return false
	case sign == removed && h.oldLeft > 0:
		l.number = h.oldAt
	case sign == added && h.newLeft > 0, sign == kept && h.oldLeft > 0:
	default:
		*h = hunk{}
		return false
	}
	if sign != added {
		h.oldAt++
		h.oldLeft--
	}
	if sign != removed {
		h.newAt++
		h.newLeft--
	}
	f.lines = append(f.lines, l)
	return true
}

// Summary counts the lines that are added and removed.
func (d Diff) Summary() string {
	count := map[byte]int{}
	for _, f := range d.files {
		for _, l := range f.lines {
			count[l.kind]++
		}
	}
	return strings.TrimSuffix(fmt.Sprintf("+%d −%d", count[added], count[removed]), " −0")
}

// Head returns the first n lines, and how many more there are.
func (d Diff) Head(n int) (head Diff, more int) {
	for _, f := range d.files {
		part := *f
		part.lines = f.lines[:min(n, len(f.lines))]
		if n > 0 {
			head.files = append(head.files, &part)
		}
		n -= len(part.lines)
		more += len(f.lines) - len(part.lines)
	}
	return head, more
}

// Only returns the name of the one file, or "" if there are more, or it is deleted.
func (d Diff) Only() string {
	if len(d.files) != 1 || d.files[0].deleted {
		return ""
	}
	return d.files[0].name
}

// WholeFile reports whether all that it does is to make or delete one file.
func (d Diff) WholeFile() bool {
	return len(d.files) == 1 && (d.files[0].created || d.files[0].deleted)
}
