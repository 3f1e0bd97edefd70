package instructions

import (
	"cmp"
	"strconv"
	"strings"
	"unicode"
)

// eachLine yields each line, and whether it lies outside a code fence.
func eachLine(text string, each func(line string, outside bool)) {
	fence := ""
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		switch {
		case fence != "":
			if strings.HasPrefix(trimmed, fence) && strings.Trim(trimmed, fence[:1]) == "" {
				fence = ""
			}
			each(line, false)
		case strings.HasPrefix(trimmed, "```") && !strings.Contains(strings.TrimLeft(trimmed, "`"), "`") || strings.HasPrefix(trimmed, "~~~"):
			fence = trimmed[:len(trimmed)-len(strings.TrimLeft(trimmed, trimmed[:1]))]
			each(line, false)
		default:
			each(line, true)
		}
	}
}

// withoutComments takes out the HTML comments that start a line, outside code.
// One that is never closed stays, or it would hide the rest of the file.
func withoutComments(text string) string {
	var out, comment strings.Builder
	eachLine(text, func(line string, outside bool) {
		if comment.Len() == 0 && !(outside && strings.HasPrefix(strings.TrimSpace(line), "<!--")) {
			out.WriteString(line)
		} else if _, rest, closed := strings.Cut(line, "-->"); !closed {
			comment.WriteString(line)
		} else {
			comment.Reset()
			if strings.TrimSpace(rest) != "" {
				out.WriteString(rest)
			}
		}
	})
	return strings.TrimSpace(out.String() + comment.String())
}

// Mentions lists the paths that follow an @ at the start of a word, outside code.
// A path with spaces is quoted, or has a backslash before each.
func Mentions(text string) (paths []string) {
	if !strings.Contains(text, "@") {
		return nil
	}
	eachLine(text, func(line string, outside bool) {
		inSpan := false
		for i := 0; outside && i < len(line); i++ {
			if line[i] == '`' {
				inSpan = !inSpan
			} else if line[i] == '@' && !inSpan && (i == 0 || strings.IndexByte(" \t([*", line[i-1]) >= 0) {
				path, n := pathAt(line[i+1:])
				i += n
				if path != "" {
					paths = append(paths, path)
				}
			}
		}
	})
	return paths
}

// Lines splits a mention such as a.go#L3-9 or a.go:3 into its path, its first
// line and its number of lines. Without a range, first is 0.
func Lines(mention string) (path string, first, count int) {
	at := strings.LastIndexAny(mention, "#:")
	from, to, _ := strings.Cut(strings.ReplaceAll(mention[at+1:], "L", ""), "-")
	first, _ = strconv.Atoi(from)
	last, _ := strconv.Atoi(cmp.Or(to, from))
	if at < 1 || first < 1 || last < first {
		return mention, 0, 0
	}
	return mention[:at], first, last - first + 1
}

func pathAt(s string) (path string, length int) {
	if rest, quoted := strings.CutPrefix(s, `"`); quoted {
		if path, _, closed := strings.Cut(rest, `"`); closed {
			return path, len(path) + 2
		}
	}
	length = len(s)
	for i, r := range s {
		if unicode.IsSpace(r) && (i == 0 || s[i-1] != '\\') {
			length = i
			break
		}
	}
	path, _, _ = strings.Cut(s[:length], "](") // the text of a link
	return strings.ReplaceAll(strings.TrimRight(path, ".,;:!?)*"), `\ `, " "), length
}
