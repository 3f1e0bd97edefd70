package tui

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/hame/hame/internal/feature/undo"
	"github.com/hame/hame/internal/frontend/tui/diff"
	"github.com/hame/hame/internal/text"
)

// longDiff is the number of lines past which a file, such as a lock file, would bury the others.
const longDiff = 300

// showDiff shows the agent's changes, or those at or below a path of the workspace.
func (m *model) showDiff(only string) {
	if !m.begun() {
		return
	}
	undoManager := undo.New(m.dirs.Data, m.session.Dirs().Workspace)
	id := m.session.ID()
	m.begin("Comparing", func(ctx context.Context) func() {
		defer undoManager.Close()
		files, err := undoManager.Diff(ctx, m.harness.Store(), id)
		return func() {
			if m.check(err) {
				m.printChanges(files, only)
			}
		}
	})
}

// printChanges ends with a list of the files, which is the part that stays on the screen.
func (m *model) printChanges(files []undo.FileDiff, only string) {
	none := "The agent has changed no file."
	if only = path.Clean(strings.TrimPrefix(only, "@")); only != "." {
		files = slices.DeleteFunc(files, func(f undo.FileDiff) bool { return !strings.HasPrefix(f.Path+"/", only+"/") })
		none = "The agent has changed no file at " + only + "."
	}
	var rows []choice
	for _, file := range files {
		row := choice{label: file.Path, detail: diff.Parse(file.Diff).Summary()}
		switch {
		case file.Diff == "":
			row.detail = "not shown: " + file.Status
		case len(files) > 1 && file.Path != only && strings.Count(file.Diff, "\n") > longDiff:
			row.detail += " · too long for here: /diff " + file.Path
		default:
			m.printDiff(file.Diff, "see hame sessions diff")
		}
		rows = append(rows, row)
	}
	m.table(rows, none)
}

// printDiff names where the rest of a very long one is.
func (m *model) printDiff(patch, rest string) {
	m.log.Print(diff.Parse(text.Clip(patch, 256<<10, rest)).Draw(&m.theme, m.log.Width, "  ", true)...)
}
