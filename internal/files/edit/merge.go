package edit

import (
	"slices"

	"github.com/aymanbagabas/go-udiff"
)

// Merge combines two texts that were both made from base. As in git, it fails if they
// change the same or neighbouring lines in different ways.
func Merge(base, ours, theirs string) (merged string, ok bool) {
	edits := slices.Concat(udiff.Lines(base, ours), udiff.Lines(base, theirs))
	udiff.SortEdits(edits)
	edits = slices.Compact(edits)
	for i := 1; i < len(edits); i++ {
		if edits[i].Start <= edits[i-1].End {
			return "", false
		}
	}
	merged, err := udiff.Apply(base, edits)
	return merged, err == nil
}
