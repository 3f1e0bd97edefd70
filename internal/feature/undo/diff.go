package undo

import (
	"context"
	"fmt"
	"slices"
	"strings"

	files "github.com/hame/hame/internal/files/edit"
	"github.com/hame/hame/internal/files/gitignore"
	"github.com/hame/hame/internal/files/journal"
	"github.com/hame/hame/session"
)

// MadeByTool is the Status of a folder of installed packages, or of a cache.
const MadeByTool = "made by a tool"

const tooLarge = "too large"

// FileDiff is what the agent did to one file.
type FileDiff struct {
	Path string `json:"path"`
	// Status is "added", "deleted", "modified", or why Diff is empty.
	Status string `json:"status"`
	Diff   string `json:"diff,omitempty"`
}

// Diff gives what the agent changed in a session, less what was rewound, in
// git's format. A file that the user changed in between comes in several parts.
func (m *Manager) Diff(ctx context.Context, sessions session.Store, id string) ([]FileDiff, error) {
	h, err := readHistory(ctx, sessions, id)
	if err != nil {
		return nil, err
	}
	source, spans, _, err := m.changesAfter(ctx, h, 0)
	if err != nil {
		return nil, err
	}
	diffs := []FileDiff{}
	ignores := gitignore.In(source.workspace)
	for _, c := range netChanges(spans) {
		d := describe(c, ignores)
		if len(diffs) == 0 || d != diffs[len(diffs)-1] {
			diffs = append(diffs, d)
		}
	}
	for _, gap := range source.gaps {
		diffs = append(diffs, FileDiff{Path: ".", Status: gap})
	}
	return diffs, ctx.Err()
}

// netChanges joins each file's changes, where nobody else's came between.
func netChanges(spans [][]change) (net []change) {
	latest := map[string]int{}
	for _, c := range slices.Concat(spans...) {
		if gitPathOf(c.Path).dir != "" {
			continue
		}
		if c.Unsealed || c.After.HasContent() && c.After.Open == nil {
			if now, _ := journal.Stat(c.Path); c.Unsealed || now.Same(c.After) {
				c.After = now
			}
		}
		for _, state := range []*journal.State{&c.Before, &c.After} {
			if !state.HasContent() {
				*state = journal.State{}
			}
		}
		if i, ok := latest[c.Path]; ok && c.cannot == "" && net[i].After.Same(c.Before) {
			net[i].After = c.After
		} else {
			latest[c.Path] = len(net)
			net = append(net, c)
		}
	}
	slices.SortStableFunc(net, func(a, b change) int { return strings.Compare(a.Path, b.Path) })
	return slices.DeleteFunc(net, func(c change) bool { return c.cannot == "" && c.Before.Same(c.After) })
}

func describe(c change, ignores *gitignore.Tree) FileDiff {
	relative := func(path string) string { return strings.TrimPrefix(path, ignores.Dir+"/") }
	path := relative(c.Path)
	switch ignored := ignores.Outermost(c.Path, false); {
	case c.Rebuildable != "":
		return FileDiff{Path: relative(c.Rebuildable), Status: MadeByTool}
	case c.cannot == madeByTool:
		return FileDiff{Path: path, Status: MadeByTool}
	case ignored != "":
		return FileDiff{Path: relative(ignored), Status: "ignored by git"}
	case path == c.Path:
		return FileDiff{Path: path, Status: "outside the workspace"}
	case c.cannot != "" && c.cannot != maybeOnlyCopy:
		return FileDiff{Path: path, Status: c.cannot}
	case max(c.Before.Size, c.After.Size) > files.MaxSize:
		return FileDiff{Path: path, Status: tooLarge}
	}
	old, oldErr := c.Before.Bytes()
	new, newErr := c.After.Bytes()
	if oldErr != nil || newErr != nil {
		return FileDiff{Path: path, Status: notKept}
	}
	return gitDiff(path, c.Before, c.After, old, new)
}

func gitDiff(path string, before, after journal.State, old, new []byte) FileDiff {
	status, modes := describeModes(before, after)
	header := fmt.Sprintf("diff --git %s %s\n", files.DiffName("a/", path), files.DiffName("b/", path))
	return FileDiff{path, status, header + modes + files.Diff(path, old, new)}
}

func describeModes(before, after journal.State) (status, lines string) {
	old := gitMode(before)
	new := gitMode(after)
	switch {
	case before.Kind == 0:
		return "added", "new file mode " + new
	case after.Kind == 0:
		return "deleted", "deleted file mode " + old
	case old != new:
		return "modified", "old mode " + old + "new mode " + new
	}
	return "modified", ""
}

func gitMode(s journal.State) string {
	if s.Kind == journal.Link {
		return "120000\n"
	}
	return fmt.Sprintf("100%03o\n", s.Perm&0o777)
}
