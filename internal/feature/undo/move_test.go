package undo

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hame/hame/session"
)

func TestASavedWorkspaceIsComparedWithItsStart(t *testing.T) {
	r := newRig(t)
	r.run(bash("echo 1 >changed; echo 1 >gone; echo 1 >same"))
	r.with(func(k *Manager, log *session.Log) {
		remote := objects{}
		first, _, err := k.ExportSources(t.Context(), remote)
		must(t, err)
		r.user("echo 2 >changed; rm gone; mkdir d; echo 3 >d/new")
		last, _, err := k.ExportSources(t.Context(), remote)
		must(t, err)
		must(t, log.Append(t.Context(), session.FromHarness, Saved{Sources: last}.Event()))
		diffs, err := DiffSaved(t.Context(), log.State(), remote, first)
		must(t, err)
		var got string
		for _, d := range diffs {
			_, lines, _ := strings.Cut(d.Diff, " @@\n")
			got += fmt.Sprintf("%s %s %q; ", d.Path, d.Status, lines)
		}
		equal(t, got, `changed modified "-1\n+2\n"; d/new added "+3\n"; gone deleted "-1\n"; `)
	})
}
