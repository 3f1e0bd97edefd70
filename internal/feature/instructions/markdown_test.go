package instructions

import (
	"fmt"
	"strings"
	"testing"
)

func TestMentions(t *testing.T) {
	got := Mentions("@a.go, me@x.org (@b/c.md) @\"d e\" @f\\ g `@no`\n~~~\n@no\n~~~\n@ @z. **@b.md** [@l.md](l.md)")
	if want := `["a.go" "b/c.md" "d e" "f g" "z" "b.md" "l.md"]`; fmt.Sprintf("%q", got) != want {
		t.Errorf("got %q", got)
	}
}

func FuzzMarkdown(f *testing.F) {
	f.Add("<!-- a\n--> b\n```\n<!-- @c\n```\n@\"d <!--")
	f.Fuzz(func(t *testing.T, text string) {
		if got := withoutComments(text); !strings.Contains(text, "-->") && got != strings.TrimSpace(text) {
			t.Errorf("text with no comment became %q", got)
		}
		if len(Mentions(text)) > strings.Count(text, "@") {
			t.Error("more mentions than marks")
		}
	})
}
