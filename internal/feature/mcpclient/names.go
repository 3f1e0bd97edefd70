package mcpclient

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

const (
	// maxName is what every provider accepts.
	maxName       = 64
	maxServerName = 32
)

func validName(name string) string {
	return strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || r == '-' {
			return r
		}
		return '_'
	}, name)
}

// serverNames never puts "__" in a name, so a rule for one server covers no other.
func serverNames(names []string) map[string]string {
	return unique("mcp__", names, maxServerName, func(name string) string {
		return strings.Join(strings.FieldsFunc(validName(name), func(r rune) bool { return r == '_' }), "_")
	})
}

func toolNames(prefix string, names []string) map[string]string {
	return unique(prefix+"__", names, maxName-len(prefix)-2, validName)
}

// unique gives each name a cleaned one of at most room bytes after the prefix,
// whatever their order. One that is too long or taken, in any case, ends in a hash.
func unique(prefix string, names []string, room int, clean func(string) string) map[string]string {
	changed := func(name string) int {
		if clean(name) == name {
			return 0
		}
		return 1
	}
	sorted := slices.SortedFunc(slices.Values(names), func(a, b string) int { return cmp.Or(changed(a)-changed(b), cmp.Compare(a, b)) })
	ours := map[string]string{}
	taken := map[string]bool{}
	for _, name := range slices.Compact(sorted) {
		short := clean(name)
		for salt := ""; short == "" || len(short) > room || taken[strings.ToLower(short)]; salt += "+" {
			sum := sha256.Sum256([]byte(name + salt))
			short = fmt.Sprintf("%.*s-%.3x", room-7, clean(name), sum)
		}
		ours[name] = prefix + short
		taken[strings.ToLower(short)] = true
	}
	return ours
}
