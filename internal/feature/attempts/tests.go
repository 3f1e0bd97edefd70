package attempts

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/hame/hame/internal/files/worktree"
)

const (
	// testPaths are where test runners look by convention, and their settings.
	testPaths = "**/{{test,tests,spec,specs,__tests__,__snapshots__,testdata,fixtures,e2e}/**,test_*,tests.*,test.*,*_test.*,*_tests.*,*.test.*,*.spec.*,*_spec.*," +
		"*Test.*,*Tests.*,*.snap,conftest.py,pytest.ini,tox.ini,{jest,vitest,playwright}.config.*}"
	// maxTests bounds the list in the log.
	maxTests = 50
)

// definedIn gives the file in which a program finds what to run.
func definedIn(program string) []string {
	switch program {
	case "make":
		return []string{"Makefile", "makefile", "GNUmakefile"}
	case "npm", "pnpm", "yarn", "bun":
		return []string{"package.json"}
	case "just":
		return []string{"justfile", "Justfile"}
	case "pytest":
		return []string{"pyproject.toml", "setup.cfg"}
	}
	return nil
}

// changedTests picks out the changes that could make a check pass without the work being
// done: those to tests, and to a script that the check runs.
func changedTests(changes []worktree.Change, check string) (tests []string) {
	var runs []string
	for _, word := range strings.FieldsFunc(check, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`;&|()"'`, r) }) {
		runs = append(runs, definedIn(word)...)
		if strings.HasPrefix(word, "./") || path.Ext(word) == ".sh" {
			runs = append(runs, path.Base(word))
		}
	}
	for _, c := range changes {
		if !c.Ignored && len(tests) < maxTests && (doublestar.MatchUnvalidated(testPaths, c.Path) || slices.Contains(runs, path.Base(c.Path))) {
			tests = append(tests, c.Path)
		}
	}
	return tests
}
