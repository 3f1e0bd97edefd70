package worktree

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hame/hame/dev/testkit"
)

// The records in testdata/1 are of a copy of a file with the lines 1 to 9, to which the
// agent added "first". That was applied.
func TestTheFirstFormatKeepsOpening(t *testing.T) {
	s := newSite(t, "(echo user; seq 9; echo first) >a")
	records := filepath.Join(string(s.store), recordsDir, "s")
	testkit.Must(t, os.CopyFS(records, os.DirFS("testdata/1")))
	record, err := os.ReadFile(records + "/record.json")
	testkit.Must(t, err)
	testkit.Must(t, os.WriteFile(records+"/record.json", []byte(strings.Replace(string(record), "/project", s.dir, 1)), 0o600))
	s.sh(string(s.store), "mkdir -p s/project; (seq 9; echo first; echo second) >s/project/a")

	tree, err := s.store.Open("s")
	testkit.Must(t, err)
	s.apply(tree)
	testkit.Equal(t, s.sh(s.dir, "grep '[a-z]' a"), "user\nfirst\nsecond")
	for range 2 {
		_, err = tree.Undo(t.Context(), Trial{})
		testkit.Must(t, err)
	}
	testkit.Equal(t, s.sh(s.dir, "grep '[a-z]' a"), "user")
}
