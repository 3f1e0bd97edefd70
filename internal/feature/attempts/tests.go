package attempts

import (
	"path"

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

// changedTests picks out the changes that could make a check pass without the work being
// done: those to tests, and to a script that the check runs in dir.
func changedTests(changes []worktree.Change, check, dir string) (tests []string) {
	runs := scriptsOf(check, dir)
	for _, c := range changes {
		if !c.Ignored && len(tests) < maxTests && (doublestar.MatchUnvalidated(testPaths, c.Path) || runs[path.Base(c.Path)]) {
			tests = append(tests, c.Path)
		}
	}
	return tests
}
