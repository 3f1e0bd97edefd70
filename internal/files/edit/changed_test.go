package edit

import (
	"strings"
	"testing"
)

func TestChangedLinesHaveTheirNewNumbers(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{"a b c d e", "a b X d e", "2:b 3:X 4:d"},
		{"a b c d e f g", "X Y b c d e f Z", "1:X 2:Y 3:b … 7:f 8:Z"},
		{"a b c", "a c", "1:a 2:c"},
		{"a b c d", "X b c Y", "1:X 2:b 3:c 4:Y"},
		{"a z", "a b c d e f g h i j k z", "1:a 2:b 3:c 4:d … 9:i 10:j 11:k 12:z"},
		{"a", "a", ""},
	} {
		got := Changed(strings.ReplaceAll(c.old+" ", " ", "\r\n"), strings.ReplaceAll(c.new+" ", " ", "\r\n"), 1000)
		if got = strings.ReplaceAll(got, "\n", " "); got != c.want {
			t.Errorf("%q to %q shows %q, want %q", c.old, c.new, got, c.want)
		}
	}
}

func TestChangedLinesAreBounded(t *testing.T) {
	old := strings.Repeat("old "+strings.Repeat("x", 5000)+"\n1\n2\n3\n4\n", 30)
	got := Changed(old, strings.ReplaceAll(old, "old", "new"), 100)
	if len(got) > 160 || !strings.HasPrefix(got, "1:new …\n") || !strings.Contains(got, "Not shown") {
		t.Error(got)
	}
}

func TestADiffNamesAFileOutsideTheProjectByItsWholePath(t *testing.T) {
	got := Diff("/etc/hosts", []byte("a\n"), []byte("b\n"))
	if !strings.HasPrefix(got, "--- /etc/hosts\n+++ /etc/hosts\n") {
		t.Error(got)
	}
}
