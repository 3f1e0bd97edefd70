package tools

import (
	"slices"
	"strings"
	"testing"
)

func FuzzAListOfGlobsIsAlsoTakenWhole(f *testing.F) {
	f.Add(`*.{ts,js}, my file *.p[y ] a\,b`)
	f.Fuzz(func(t *testing.T, list string) {
		globs := splitGlobs(list)
		invented := slices.ContainsFunc(globs, func(glob string) bool { return glob == "" || !strings.Contains(list, glob) })
		if invented || list != "" && list[0] != '!' && !slices.Contains(globs, list) {
			t.Errorf("%q gives %q", list, globs)
		}
	})
}
