package snapshot

import (
	"context"
	"slices"
	"strings"

	"github.com/hame/hame/internal/files/gitignore"
)

// Omissions lists the paths of a snapshot whose content it lacks.
func Omissions(ctx context.Context, from Source, tree ID) ([]Change, error) {
	all, err := Diff(ctx, from, ID{}, tree)
	return slices.DeleteFunc(all, func(c Change) bool { return !c.After.LeftOut() }), err
}

// HasFilesIn reports whether a snapshot holds a file in a folder, at any depth. A
// .gitignore does not count, since tools leave one in what they make.
func HasFilesIn(ctx context.Context, from Source, tree ID, dir string) (bool, error) {
	at := top(tree)
	for name := range strings.SplitSeq(dir, "/") {
		entries, err := readFolder(ctx, from, at)
		i := slices.IndexFunc(entries, func(e named) bool { return e.name == name })
		if i < 0 {
			return false, err
		}
		at = entries[i].Entry
	}
	return hasFiles(ctx, from, at)
}

func hasFiles(ctx context.Context, from Source, folder Entry) (bool, error) {
	entries, err := readFolder(ctx, from, folder)
	for _, e := range entries {
		if e.Kind != Folder && !e.LeftOut() && e.name != gitignore.FileName {
			return true, nil
		}
		if found, err := hasFiles(ctx, from, e.Entry); found || err != nil {
			return found, err
		}
	}
	return false, err
}
