package syntax_test

import (
	"strings"
	"testing"

	"github.com/hame/hame/internal/files/syntax"
)

func FuzzAnErrorHasAPlaceInItsFile(f *testing.F) {
	names := []string{"a.json", "a.jsonc", "a.yaml", "a.toml", "a.xml", "a.go", "a.sh"}
	for kind, text := range []string{`{"a":[1,}`, "{/*a*/\"b\":}", "a: [b\nc: &d *d", "[a]\nb = 'c", "<a b='c'><d></a>", "package a\nfunc (", "if a; then $(b <<c\n"} {
		f.Add(uint8(kind), text)
	}
	f.Fuzz(func(t *testing.T, kind uint8, text string) {
		if strings.HasPrefix(text, "#!") {
			t.Skip("it could name an interpreter")
		}
		name := names[int(kind)%len(names)]
		lines := 1 + strings.Count(text, "\n") + strings.Count(text, "\r") + strings.Count(text, "\u0085") + strings.Count(text, "\u2028") + strings.Count(text, "\u2029")
		for _, e := range syntax.Check(t.Context(), nil, syntax.Change{Path: name, New: text}) {
			if e.Line < 1 || e.Line > lines+1 || e.Column < 0 || e.Message == "" {
				t.Errorf("%s, %q: %v", name, text, e)
			}
		}
	})
}
