package undo

import (
	"maps"
	"slices"
	"strings"
)

// entryKey leaves out a reflog line's first field, which dropping the stash before it rewrites.
func entryKey(line string) string {
	_, rest, _ := strings.Cut(line, " ")
	return rest
}

func countEntries(log string) map[string]int {
	counts := map[string]int{}
	for line := range strings.Lines(log) {
		counts[entryKey(line)]++
	}
	return counts
}

// commonEntries returns the lines of a reflog that another has too.
func commonEntries(log, other string) string {
	counts := countEntries(other)
	var common strings.Builder
	for line := range strings.Lines(log) {
		if counts[entryKey(line)] > 0 {
			common.WriteString(line)
		}
	}
	return common.String()
}

// mergeLog takes a reflog back from after to before, and keeps what was done to it since.
func mergeLog(before, after, now string) string {
	left := countEntries(after)
	present := countEntries(now)
	var merged strings.Builder
	for line := range strings.Lines(before) {
		if removedSince := left[entryKey(line)] > 0 && present[entryKey(line)] == 0; !removedSince {
			merged.WriteString(line)
		}
	}
	for line := range strings.Lines(now) {
		if left[entryKey(line)] > 0 {
			left[entryKey(line)]--
		} else {
			merged.WriteString(line)
		}
	}
	return merged.String()
}

// rechained starts each line of a reflog where the one before it ended, as dropping a stash does.
func rechained(log string) string {
	var chain strings.Builder
	previous := strings.Repeat("0", len(logTip(log)))
	for line := range strings.Lines(log) {
		chain.WriteString(previous + " " + entryKey(line))
		previous = logTip(line)
	}
	return chain.String()
}

// logTip returns the commit that a reflog's last line leads to, or "".
func logTip(log string) string {
	log = strings.TrimSuffix(log, "\n")
	if fields := strings.Fields(log[strings.LastIndexByte(log, '\n')+1:]); len(fields) > 1 {
		return fields[1]
	}
	return ""
}

// parsePackedRefs returns each ref's lines by its name, and the header under "".
func parsePackedRefs(text string) map[string]string {
	refs := map[string]string{}
	name := ""
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, "#") && !strings.HasPrefix(line, "^") {
			_, name, _ = strings.Cut(strings.TrimSpace(line), " ")
		}
		refs[name] += line
	}
	return refs
}

func formatPackedRefs(refs map[string]string) string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		text.WriteString(refs[name])
	}
	return text.String()
}

func mergePackedRefs(before, after, now string) string {
	refs := parsePackedRefs(now)
	for name, lines := range reverted(parsePackedRefs(before), parsePackedRefs(after), refs) {
		if name != "" || refs[""] == "" {
			refs[name] = lines
		}
	}
	return formatPackedRefs(refs)
}

// reverted returns the old value of each key that changed from before to after, and
// has not changed since. An empty value stands for no key.
func reverted(before, after, now map[string]string) map[string]string {
	old := map[string]string{}
	for _, side := range []map[string]string{before, after} {
		for key := range side {
			if before[key] != after[key] && now[key] == after[key] {
				old[key] = before[key]
			}
		}
	}
	return old
}
