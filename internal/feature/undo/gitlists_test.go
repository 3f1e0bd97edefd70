package undo

import (
	"maps"
	"strings"
	"testing"
)

func FuzzGitsListsGoBackToWhatTheyWere(f *testing.F) {
	f.Add("# pack-refs\na refs/tags/v\n^b\nc refs/heads/x\n", "# pack-refs\nd refs/heads/x\ne refs/heads/y\n")
	f.Add("0 a A <a> 1 +0\tone\n", "0 a A <a> 1 +0\tone\na b A <a> 2 +0\ttwo\n")
	f.Fuzz(func(t *testing.T, before, after string) {
		// Git ends each line, and names each ref.
		before = strings.TrimSuffix(before, "\n") + "\n"
		after = strings.TrimSuffix(after, "\n") + "\n"
		if got := mergeLog(before, after, after); got != before {
			t.Errorf("a reflog went back to %q", got)
		}
		rechained(before)
		want := parsePackedRefs(before)
		got := parsePackedRefs(mergePackedRefs(before, after, after))
		delete(want, "") // The header stays as it is.
		delete(got, "")
		if !maps.Equal(got, want) {
			t.Errorf("packed refs went back to %q, not %q", got, want)
		}
	})
}
