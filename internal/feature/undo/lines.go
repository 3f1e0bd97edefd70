package undo

import (
	"bytes"

	textedit "github.com/hame/hame/internal/files/edit"
	"github.com/hame/hame/internal/files/journal"
)

// maxMerged is the size of the largest file whose lines are merged.
const maxMerged = 1 << 20

// revertLines takes a change out of a text file in which someone else has since changed
// other lines. Left whole, the file could depend on others that go back.
func (e *edit) revertLines(c change) bool {
	if gitPathOf(c.Path).dir != "" || c.Rebuildable != "" {
		return false
	}
	var texts []string
	for _, state := range []journal.State{c.After, e.want, c.Before} {
		if state.Kind != journal.File || state.Shared || state.Size > maxMerged {
			return false
		}
		content, err := state.Bytes()
		if err != nil || bytes.IndexByte(content, 0) >= 0 {
			return false
		}
		texts = append(texts, string(content))
	}
	merged, ok := textedit.Merge(texts[0], texts[1], texts[2])
	if !ok {
		return false
	}
	if e.unmerged == nil {
		e.unmerged = new(e.want)
	}
	e.want = e.want.Holding([]byte(merged))
	if e.want.Perm == c.After.Perm {
		e.want.Perm = c.Before.Perm
	}
	return true
}

// dropPartialMerges gives up merging a file if one of its changes has to stay. Otherwise it
// would become a version that nobody wrote or asked for.
func (r *reversal) dropPartialMerges() {
	for path := range r.kept {
		if e := r.at(path); e.unmerged != nil {
			e.want = *e.unmerged
			e.unmerged = nil
		}
	}
}
