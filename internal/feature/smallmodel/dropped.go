package smallmodel

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/text"
)

func diffOf(out hame.Output) string {
	var details struct{ Diff string }
	encoded, _ := json.Marshal(out.Details)
	json.Unmarshal(encoded, &details) // A tool of the user's may give none.
	return details.Diff
}

// droppedNote tells a model that wrote only the part of a file that it was thinking
// of. It is "" if the diff replaces lines, and loses none.
func droppedNote(diff string) string {
	var removed, added []string
	kept := 0
	_, hunks, _ := strings.Cut(diff, "\n@@")
	for line := range strings.Lines(hunks) {
		switch content := strings.TrimRight(line[1:], "\r\n"); {
		case strings.TrimSpace(content) == "" || strings.HasSuffix(content, "@@"):
		case line[0] == '-':
			removed = append(removed, content)
		case line[0] == '+':
			added = append(added, content)
		case line[0] == ' ':
			kept++
		}
	}
	unmatched := slices.DeleteFunc(slices.Clone(removed), func(old string) bool {
		return slices.ContainsFunc(added, func(new string) bool { return alike(old, new) })
	})
	switch {
	case len(unmatched) == 0 || kept > 0 && len(added) >= len(removed):
		return ""
	case kept == 0 && len(added) >= len(removed): // What looks alike is then chance.
		unmatched = removed
	}
	return "\nWarning: the file has lost these lines:\n" + text.Fenced("", strings.Join(unmatched, "\n")) +
		"\nUnless the task is to remove them, call write again now, with these lines and your new text."
}

// alike reports whether two lines share half of the first, at their start and end.
func alike(old, new string) bool {
	old, new = strings.TrimSpace(old), strings.TrimSpace(new)
	shortest := min(len(old), len(new))
	start := 0
	for start < shortest && old[start] == new[start] {
		start++
	}
	end := 0
	for start+end < shortest && old[len(old)-1-end] == new[len(new)-1-end] {
		end++
	}
	return 2*(start+end) >= len(old)
}
