package gitfiles

import (
	"slices"
	"strings"
)

// Entry is a setting. A line that is not plain has no key, and its section and
// text as the value.
type Entry struct{ Key, Value string }

// Unquoted returns the value without the quotes that git puts around some.
func (e Entry) Unquoted() string { return strings.Trim(e.Value, `"`) }

// Pattern returns the key with "*" for its subsection, as in "remote.*.url".
func (e Entry) Pattern() string {
	first := strings.IndexByte(e.Key, '.')
	last := strings.LastIndexByte(e.Key, '.')
	if first == last {
		return e.Key
	}
	return e.Key[:first] + ".*" + e.Key[last:]
}

// Last returns the entry in force for a key, if there is one.
func Last(entries []Entry, key string) Entry {
	for _, e := range slices.Backward(entries) {
		if e.Key == key {
			return e
		}
	}
	return Entry{}
}

// Value returns the setting in force for a key, or "".
func Value(entries []Entry, key string) string { return Last(entries, key).Unquoted() }

// ReadConfig returns no entries for a file that it cannot read.
func ReadConfig(path string) []Entry {
	text, _ := ReadSmall(path)
	return Parse(text)
}

// Parse understands the lines that git itself writes. It keeps any other line
// whole, together with the lines that continue it.
func Parse(text string) (entries []Entry) {
	var section, pending string
	for raw := range strings.Lines(text) {
		if strings.HasSuffix(strings.TrimRight(raw, "\r\n"), `\`) {
			pending += raw
			continue
		}
		raw = pending + raw
		pending = ""
		line := strings.Trim(raw, " \t\r\n")
		plain := !strings.ContainsAny(line, "\\\r\n\x00")
		name, value, _ := strings.Cut(line, "=")
		name = strings.ToLower(strings.Trim(name, " \t"))
		switch {
		case plain && (line == "" || line[0] == '#' || line[0] == ';'):
		case plain && isHeader(line):
			name, subsection, _ := strings.Cut(line[1:len(line)-1], " ")
			section = strings.ToLower(name)
			if subsection != "" {
				section += "." + subsection[1:len(subsection)-1]
			}
		case plain && isWord(name):
			entries = append(entries, Entry{section + "." + name, strings.Trim(value, " \t")})
		default:
			entries = append(entries, Entry{"", section + "\n" + raw})
			if strings.Contains(line, "[") { // It may have opened a section.
				section = "?" + section + line
			}
		}
	}
	if pending != "" {
		entries = append(entries, Entry{"", section + "\n" + pending})
	}
	return entries
}

func isWord(s string) bool {
	return s != "" && strings.Trim(strings.ToLower(s), "abcdefghijklmnopqrstuvwxyz0123456789-") == ""
}

func isHeader(line string) bool {
	if line[0] != '[' || strings.IndexByte(line, ']') != len(line)-1 {
		return false
	}
	name, subsection, ok := strings.Cut(line[1:len(line)-1], " ")
	quoted := len(subsection) > 2 && subsection[0] == '"' && strings.IndexByte(subsection[1:], '"') == len(subsection)-2
	return isWord(name) && (!ok || quoted)
}
