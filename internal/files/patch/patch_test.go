package patch

import (
	"strings"
	"testing"
)

var updates = []struct{ name, text, chunks, want, fails string }{
	{"anchor", "a:\nx\nb:\nx\n", "@@ b:\n-x\n+y", "a:\nx\nb:\ny\n", ""},
	{"anchor repeated", "a:\nx\n", "@@ a:\n a:\n-x\n+y", "a:\ny\n", ""},
	{"forward only", "x\nx\n", "-x\n+1\n@@\n-x\n+2", "1\n2\n", ""},
	{"end of file", "x\nx\n", "@@\n-x\n+y\n*** End of File", "x\ny\n", ""},
	{"only additions", "a\nb", "@@ a\n+c", "a\nb\nc", ""},
	{"empty context", "a\n\nb\n", "@@\n a\n\n-b\n+c\n\n", "a\n\nc\n", ""},
	{"line ranges", "a\n", "@@ -1,1 +1,1 @@\n-a\n+b", "b\n", ""},
	{"marker as context", "*** Add File: x\na\n", "@@\n-*** Add File: x\n a", "a\n", ""},
	{"CRLF", "a\r\nb\r\n", "@@\n a\n+n\n b", "a\r\nn\r\nb\r\n", ""},
	{"tabs", "all:\n\tgo a\n", "@@\n-    go a\n+    go b", "all:\n\tgo b\n", ""},
	{"unknown depth", "all:\n\tgo a\n", "@@\n-    go a\n+        go b", "", "use tabs"},
	{"context keeps its bytes", "“a”  \nb\n", "@@\n \"a\"\n-b\n+c", "“a”  \nc\n", ""},
	{"missing", "alpha one\n", "@@\n-alpha two\n+b", "", "alpha one"},
	{"no chunk", "a\n", "", "", "no chunk"},
	{"no prefix", "a\n", "@@\nb", "", "must start with"},
}

func wrap(chunks string) string {
	return "*** Begin Patch\n*** Update File: f\n" + chunks + "\n*** End Patch\n"
}

func TestUpdates(t *testing.T) {
	for _, c := range updates {
		for _, input := range []string{wrap(c.chunks), "<<'EOF'\n" + wrap(c.chunks) + "EOF", strings.ReplaceAll(wrap(c.chunks), "\n", "\r\n")} {
			got := ""
			files, err := Parse(input)
			if err == nil {
				got, _, err = Apply(c.text, files[0].Chunks)
			}
			if got != c.want || err != nil && (c.fails == "" || !strings.Contains(err.Error(), c.fails)) {
				t.Errorf("%s: got %q, %v", c.name, got, err)
			}
		}
	}
}

func TestAPatchThatIsCutShortIsRefused(t *testing.T) {
	whole := strings.TrimSpace(wrap("@@\n-a\n+b"))
	for n := range len(whole) {
		if _, err := Parse(whole[:n]); err == nil {
			t.Errorf("took %q", whole[:n])
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range updates {
		f.Add(wrap(c.chunks), c.text)
	}
	f.Add("*** Begin Patch\n*** Add File: a\n+x\n*** Delete File: b\n*** Update File: c\n*** Move to: d\n*** End Patch", "")
	f.Fuzz(func(t *testing.T, input, text string) {
		files, _ := Parse(input)
		for _, file := range files {
			if file.Path == "" {
				t.Fatal("a file has no path")
			}
			// Lines are gained and lost only as the chunks say.
			got, _, err := Apply(text+"\n", file.Chunks)
			want := strings.Count(text, "\n") + 1
			for _, chunk := range file.Chunks {
				for _, line := range chunk.Lines {
					want += map[byte]int{'+': 1, '-': -1}[line[0]]
				}
			}
			if n := strings.Count(got, "\n"); err == nil && (n < want || n > want+len(file.Chunks)) {
				t.Fatalf("%d lines, want %d", n, want)
			}
		}
	})
}
