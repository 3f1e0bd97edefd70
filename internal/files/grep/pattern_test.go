package grep

import (
	"strings"
	"testing"
)

func FuzzTheShortcutMissesNoMatch(f *testing.F) {
	f.Add(`(?i)ne+dle|pin\b`, "a NEEDLE")
	f.Add(`(?i)mask`, "MAS\u212a")
	f.Add(`(a|É)[bB]c*`, "Éb")
	f.Fuzz(func(t *testing.T, expr, line string) {
		pattern, err := Compile(expr)
		if err != nil || line == "" || strings.ContainsAny(line, "\r\n") {
			return
		}
		s := &scanner{Query: &Query{Content: pattern}, left: quota{hits: 1, bytes: hitWidth}}
		s.lines([]byte(line), 1)
		if found := s.count > 0; found != pattern.re.MatchString(line) {
			t.Errorf("%q in %q: found is %v", expr, line, found)
		}
	})
}
