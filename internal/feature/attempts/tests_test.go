package attempts

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hame/hame/dev/testkit"
	"github.com/hame/hame/internal/files/worktree"
)

func TestWhatACheckRunsCountsAsATestAndWhatItChecksDoesNot(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	testkit.Must(t, err)
	for name, content := range map[string]string{
		"package.json": `{"scripts": {"start": "node app.js", "test": "npm run inner && npm test", "inner": "node --trace-warnings scripts/check.js"}}`,
		"Makefile":     "PY := python3\nall: lint\nserve:\n\tnode app.js\nlint:\n\t@python3 check.py\nci: ci lint\n\t./verify\n",
		"verify":       "#!/bin/sh\nnode scripts/check.js\n",
	} {
		testkit.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	var changes []worktree.Change
	for _, path := range strings.Fields("app.js check.py scripts/check.js verify") {
		changes = append(changes, worktree.Change{Path: path})
	}
	for check, want := range map[string]string{
		"grep -q x app.js":                 "",
		"grep -q x ./app.js":               "",
		".venv/bin/python3.12 -B check.py": "check.py",
		"python -m check":                  "check.py",
		"CI=1 npm test":                    "scripts/check.js",
		"make":                             "check.py",
		"make -s ci":                       "check.py scripts/check.js verify",
		"timeout 9 bash verify":            "scripts/check.js verify",
	} {
		if got := strings.Join(changedTests(changes, check, dir), " "); got != want {
			t.Errorf("%s: got %q, want %q", check, got, want)
		}
	}
}
