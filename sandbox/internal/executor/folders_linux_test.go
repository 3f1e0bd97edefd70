package executor

import (
	"os"
	"testing"
)

func TestFoldersAreSkippedOnlyWhileNothingInThemCanHaveChanged(t *testing.T) {
	var f folders
	dir := t.TempDir() + "/a/b"
	for round, want := range [][2]bool{{true, false}, {false, false}, {false, true}, {false, true}} {
		if round >= 2 {
			os.MkdirAll(dir+"/"+string(rune('a'+round)), 0o700)
		}
		if f.begin(); f.changed("/usr") != want[0] || f.changed(dir) != want[1] {
			t.Fatalf("round %d: /usr %v, new folder %v", round, f.changed("/usr"), f.changed(dir))
		}
	}
}
