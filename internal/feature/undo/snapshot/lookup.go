package snapshot

import (
	"context"
	"slices"
	"strings"
)

// Tree answers questions about the paths of one snapshot.
type Tree struct {
	Source  Source
	ID      ID
	folders map[ID][]named
}

// Lookup gives a path's entry as a Change would, and the names inside it. A
// path inside what was left out gives the entry that was.
func (t *Tree) Lookup(ctx context.Context, path string) (Entry, []string, error) {
	e := top(t.ID)
	entries, err := t.list(ctx, e)
	for name := range strings.SplitSeq(path, "/") {
		if err != nil || e.LeftOut() {
			break
		}
		i, found := slices.BinarySearchFunc(entries, name, func(n named, name string) int { return strings.Compare(n.name, name) })
		if !found {
			return Entry{}, nil, nil
		}
		e = entries[i].Entry
		entries, err = t.list(ctx, e)
	}
	var names []string
	for _, n := range entries {
		names = append(names, n.name)
	}
	return e.own(), names, err
}

func (t *Tree) list(ctx context.Context, folder Entry) ([]named, error) {
	if entries, ok := t.folders[folder.ID]; ok && folder.Kind == Folder {
		return entries, nil
	}
	entries, err := readFolder(ctx, t.Source, folder)
	if len(entries) > 0 {
		if t.folders == nil {
			t.folders = map[ID][]named{}
		}
		t.folders[folder.ID] = entries
	}
	return entries, err
}
