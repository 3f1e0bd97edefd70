package worktree

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
)

// touched adds to the edits' paths those that were applied before, and those of the copy's
// commits, which it may have changed back since. For all but the last it returns what the agent began with.
func (t *Tree) touched(ctx context.Context, b *base, edits []edit, head string) (paths []string, ancestors map[string]version) {
	ancestors = map[string]version{}
	ignored := t.ignored()
	for _, a := range append(slices.Clone(b.Applied), applied{Edits: edits}) {
		for _, e := range a.Edits {
			if _, known := ancestors[e.Path]; !known && (isFile(e.Base) || isFile(e.Taken)) && !ignored(e.Path) && !t.inNestedRepository(e.Path) {
				ancestors[e.Path] = e.Base
			}
		}
	}
	committed, _ := git{dir: t.Original}.run(ctx, "", "diff-tree", "-r", "-z", "--name-only", "--ignore-submodules", "--merge-base", "HEAD", head) // It fails if there is no commit yet.
	paths = strings.FieldsFunc(committed, func(r rune) bool { return r == 0 })
	for _, path := range paths {
		delete(ancestors, path)
	}
	return slices.AppendSeq(paths, maps.Keys(ancestors)), ancestors
}

// writeTree stores the commit's tree with the agent's changes to some paths. It also returns
// those in which the user's uncommitted work could not be left out.
func (t *Tree) writeTree(ctx context.Context, b *base, head string, paths []string, ancestors map[string]version) (tree string, mixed []string, err error) {
	gitDir, err := git{dir: t.Original}.run(ctx, "", "rev-parse", "--absolute-git-dir")
	if err != nil {
		return "", nil, err
	}
	index := t.kept("index")
	defer os.Remove(index)
	g := git{dir: t.Dir(), env: []string{"GIT_DIR=" + gitDir, "GIT_WORK_TREE=" + t.Dir(), "GIT_INDEX_FILE=" + index}}
	var gone, whole, parted strings.Builder
	for _, path := range paths {
		v, now, err := t.copySide().look(path)
		if err != nil {
			return "", nil, err
		}
		if !isFile(v) {
			gone.WriteString(path + "\x00")
			continue
		}
		own := now
		clean := true
		if ancestor, isText := b.content(ancestors[path]); isText && ancestors[path].Kind == regular && v.Kind == regular && !v.large() {
			own, clean = (&merge{ctx: ctx, base: b}).onto(g, head, path, ancestor, now)
		}
		if !clean {
			mixed = append(mixed, path)
		}
		if !clean || bytes.Equal(own, now) {
			whole.WriteString(path + "\x00")
			continue
		}
		blob, err := g.run(ctx, string(own), "hash-object", "-w", "--stdin", "--path="+path)
		if err != nil {
			return "", nil, err
		}
		parted.WriteString(v.gitMode() + " " + blob + "\t" + path + "\x00")
	}
	if head == "" {
		head = "--empty"
	}
	_, readErr := g.run(ctx, "", "read-tree", head)
	_, goneErr := g.run(ctx, gone.String(), "update-index", "--force-remove", "-z", "--stdin")
	_, wholeErr := g.run(ctx, whole.String(), "update-index", "--add", "--replace", "-z", "--stdin")
	_, partedErr := g.run(ctx, parted.String(), "update-index", "-z", "--index-info")
	if err := errors.Join(readErr, goneErr, wholeErr, partedErr); err != nil {
		return "", nil, err
	}
	tree, err = g.run(ctx, "", "write-tree")
	return tree, mixed, err
}

// onto makes only the agent's change to a commit's version of a file. That fails if the change
// touches lines, or a whole file, that the user has not committed.
func (m *merge) onto(g git, commit, path string, ancestor, now []byte) (own []byte, clean bool) {
	if commit == "" {
		return nil, false
	}
	committed, err := g.output(m.ctx, "", "cat-file", "--filters", commit+":"+path)
	if err != nil {
		return nil, false
	}
	if bytes.Equal(committed, ancestor) {
		return now, true
	}
	return m.mergeText(committed, ancestor, now)
}
