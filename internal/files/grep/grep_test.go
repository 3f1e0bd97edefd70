package grep_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/hame/hame/dev/testkit"
	"github.com/hame/hame/internal/files/grep"
)

func TestIgnoredAndHiddenFilesGiveNoHit(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{"a.txt": "hay\nneedle\n", ".gitignore": "*.log\n", "b.log": "needle", "secret": "needle"} {
		testkit.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	open, err := os.Open(dir)
	testkit.Must(t, err)
	defer open.Close()
	pattern, err := grep.Compile("ne+dle")
	testkit.Must(t, err)
	query := grep.Query{Dir: open, Prefix: dir + "/", Content: pattern, Max: 10}
	query.Wants = func(string) bool { return true }
	query.Hidden = func(path string) bool { return filepath.Base(path) == "secret" }
	var hits []grep.Hit
	grep.Run(t.Context(), query, func(hit grep.Hit) bool {
		hits = append(hits, hit)
		return true
	})
	testkit.Equal(t, hits, []grep.Hit{{Path: dir + "/a.txt", Line: 2, Text: "needle"}})
}
