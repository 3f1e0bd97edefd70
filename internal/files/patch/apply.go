package patch

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hame/hame/internal/files/edit"
)

// Apply changes text by chunks, in order. Lines that stay keep their bytes,
// and new ones take their neighbours' ending. The notes tell of loose matches.
func Apply(text string, chunks []Chunk) (result string, notes []string, err error) {
	// Work on whole lines, and take the borrowed ending off again afterwards.
	open := text != "" && !strings.HasSuffix(text, "\n")
	last := edit.LineEnding(text, len(text))
	if open {
		text += last
	}
	lines := slices.Collect(strings.Lines(text))
	var out, appended strings.Builder
	done := 0
	for i, chunk := range chunks {
		if !slices.ContainsFunc(chunk.Lines, func(line string) bool { return line[0] != '+' }) {
			for _, line := range chunk.Lines {
				appended.WriteString(line[1:] + last)
			}
			if len(chunk.Anchors) > 0 {
				notes = append(notes, fmt.Sprintf("chunk %d has no context, so it went to the end of the file", i+1))
			}
			continue
		}
		at, body, loose, err := locate(lines, done, chunk)
		if err != nil {
			return "", nil, fmt.Errorf("chunk %d: %w", i+1, err)
		}
		if loose {
			notes = append(notes, fmt.Sprintf("chunk %d matched loosely at line %d", i+1, at+1))
		}
		out.WriteString(strings.Join(lines[done:at], ""))
		done, err = rewrite(&out, lines, at, body)
		if err != nil {
			return "", nil, fmt.Errorf("chunk %d: %w", i+1, err)
		}
	}
	result = out.String() + strings.Join(lines[done:], "") + appended.String()
	if open {
		result = strings.TrimSuffix(result, edit.LineEnding(result, len(result)))
	}
	return result, notes, nil
}

// locate finds a chunk. body is its lines, less a final empty one that is not there.
func locate(lines []string, from int, chunk Chunk) (at int, body []string, loose bool, err error) {
	start := from
	for _, anchor := range chunk.Anchors {
		at, _ = find(lines, []string{anchor}, from, false)
		if at < 0 {
			return 0, nil, false, fmt.Errorf("the line after @@, %.200q, was not found; it must be a whole line, and chunks must be in the file's order", anchor)
		}
		start = at
		from = at + 1
	}
	body = chunk.Lines
	wanted := oldSide(body)
	at, loose = find(lines, wanted, from, chunk.AtEnd)
	if at < 0 && start < from { // The anchor may be repeated as the first line.
		at, loose = find(lines, wanted, start, chunk.AtEnd)
	}
	if n := len(wanted); at < 0 && n > 1 && body[len(body)-1][1:] == "" && body[len(body)-1] != "+" {
		body = body[:len(body)-1]
		at, loose = find(lines, wanted[:n-1], from, chunk.AtEnd)
	}
	if at < 0 {
		return 0, nil, false, fmt.Errorf("its lines were not found from line %d on. %s", from+1, edit.Nearest(strings.Join(lines, ""), strings.Join(wanted, "\n")))
	}
	return at, body, loose, nil
}

func oldSide(body []string) (lines []string) {
	for _, line := range body {
		if line[0] != '+' {
			lines = append(lines, line[1:])
		}
	}
	return lines
}

func find(lines, wanted []string, from int, atEnd bool) (at int, loose bool) {
	if atEnd {
		from = max(from, len(lines)-len(wanted))
	}
	for pass, even := range []func(string) string{
		func(s string) string { return strings.TrimRight(s, "\r\n") },
		func(s string) string { return strings.TrimRight(s, " \t\r\n") },
		strings.TrimSpace,
		func(s string) string { return strings.TrimSpace(strings.Map(edit.Fold, s)) },
	} {
		same := func(a, b string) bool { return even(a) == even(b) }
		for at := from; at+len(wanted) <= len(lines); at++ {
			if slices.EqualFunc(lines[at:at+len(wanted)], wanted, same) {
				return at, pass > 0
			}
		}
	}
	return -1, false
}

// rewrite writes the new side of a chunk found at a line, and returns the line after it.
func rewrite(out *strings.Builder, lines []string, at int, body []string) (int, error) {
	// Where the patch has the indentation wrong, new lines take the file's.
	real := map[string]string{}
	spacesForTabs := false
	for i, line := range oldSide(body) {
		if strings.TrimSpace(line) != "" {
			given := indent(line)
			found := indent(lines[at+i])
			real[given] = found
			spacesForTabs = spacesForTabs || strings.Contains(found, "\t") && !strings.Contains(given, "\t")
		}
	}
	ending := edit.LineEnding(lines[at], 0)
	for _, line := range body {
		if line[0] != '+' {
			ending = edit.LineEnding(lines[at], 0)
			if line[0] == ' ' {
				out.WriteString(lines[at])
			}
			at++
			continue
		}
		line = line[1:]
		if found, ok := real[indent(line)]; ok && spacesForTabs && line != "" {
			line = found + line[len(indent(line)):]
		} else if spacesForTabs && strings.HasPrefix(line, " ") {
			return 0, fmt.Errorf("the file indents with tabs near line %d, and the patch with spaces; use tabs", at+1)
		}
		out.WriteString(line + ending)
	}
	return at, nil
}

func indent(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }
