package fleet

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hame/hame/internal/feature/undo"
	"github.com/hame/hame/internal/feature/undo/snapshot"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

const gitTimeout = 10 * time.Minute

// git runs outside the sandbox, so never in a repository that an agent has had.
func git(ctx context.Context, dir string, env []string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "git", append([]string{"-c", "core.hooksPath=" + os.DevNull}, args...)...)
	cmd.Dir = dir
	cmd.Env = slices.Concat(os.Environ(), env, []string{"GIT_TERMINAL_PROMPT=0"})
	cmd.Stderr = &stderr
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("git %s: %w: %s", args[0], err, text.Line(stderr.String(), 300))
	}
	return out, nil
}

func checkOut(ctx context.Context, dir, url, ref string) error {
	for _, args := range [][]string{
		{"init", "-q", "--template="},
		{"fetch", "-q", "--depth=50", "--", url, cmp.Or(ref, "HEAD")},
		{"checkout", "-q", "-B", "hame", "FETCH_HEAD"},
	} {
		if _, err := git(ctx, dir, nil, args...); err != nil {
			return err
		}
	}
	return nil
}

// changesOf lists the changes between a workspace's first snapshot and its last.
func changesOf(ctx context.Context, objects snapshot.Source, state *session.State) ([]snapshot.Change, error) {
	var first base
	last := undo.LastSaved(state).Sources
	if !state.Value(baseName, &first) {
		return nil, nil
	}
	changes, err := snapshot.Diff(ctx, objects, first.Tree, last)
	for i, c := range changes {
		if c.Before.LeftOut() {
			changes[i].Before = snapshot.Entry{}
		}
	}
	return slices.DeleteFunc(changes, func(c snapshot.Change) bool { return c.After.LeftOut() || c.After == c.Before }), err
}

// ErrShared says that a session has no patch.
var ErrShared = errors.New("the session works on a shared volume, so its changes are there")

// Patch returns what a session has changed, for git apply, and the commit that it
// began from, if any. It needs only the snapshots.
func Patch(ctx context.Context, objects snapshot.Source, state *session.State) (patch []byte, commit string, err error) {
	var first base
	state.Value(baseName, &first)
	if spec, err := specOf(state); err != nil {
		return nil, "", err
	} else if spec.Shared {
		return nil, "", ErrShared
	}
	changes, err := changesOf(ctx, objects, state)
	if len(changes) > 0 && err == nil {
		patch, err = diff(ctx, objects, changes)
	}
	return patch, first.Commit, err
}

// Omitted lists the changed files that are too large for a session's patch.
func Omitted(ctx context.Context, objects snapshot.Source, state *session.State) (paths []string, err error) {
	var first base
	if !state.Value(baseName, &first) {
		return nil, nil
	}
	last := undo.LastSaved(state)
	before, errBefore := snapshot.Omissions(ctx, objects, first.Tree)
	after, errAfter := snapshot.Omissions(ctx, objects, last.Sources)
	tooLarge := map[string]bool{}
	for _, c := range slices.Concat(before, after) {
		if c.After.Kind == snapshot.TooLarge {
			tooLarge[c.Path] = true
		}
	}
	if err := errors.Join(errBefore, errAfter); err != nil || len(tooLarge) == 0 {
		return nil, err
	}
	from, to := first.Whole, last.Whole
	if from == (snapshot.ID{}) || to == (snapshot.ID{}) { // The sources show only that such a file came or went.
		from, to = first.Tree, last.Sources
	}
	changes, err := snapshot.Diff(ctx, objects, from, to)
	for _, c := range changes {
		if tooLarge[c.Path] && (c.Before.ID != c.After.ID || c.Before.Kind != c.After.Kind) {
			paths = append(paths, c.Path)
		}
	}
	return paths, err
}

// diff has git compare the two sides of the changes, in a repository of its own.
func diff(ctx context.Context, objects snapshot.Source, changes []snapshot.Change) ([]byte, error) {
	temp, err := os.MkdirTemp("", "hame-patch-")
	if err != nil {
		return nil, err
	}
	defer removeAll(temp)
	temp, err = filepath.EvalSymlinks(temp)
	if err != nil {
		return nil, err
	}
	plain := []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_DIR=" + filepath.Join(temp, "git")}
	if _, err := git(ctx, temp, plain, "init", "-q", "--template="); err != nil {
		return nil, err
	}
	// A .gitattributes among the changes must not convert the other files.
	info := filepath.Join(temp, "git", "info")
	asItIs := []byte("* -text -ident -filter -working-tree-encoding\n")
	if err := errors.Join(os.Mkdir(info, 0o700), os.WriteFile(filepath.Join(info, "attributes"), asItIs, 0o600)); err != nil {
		return nil, err
	}
	var trees []string
	for _, side := range []string{"before", "after"} {
		var files []snapshot.Change
		for _, c := range changes {
			if e := map[string]snapshot.Entry{"before": c.Before, "after": c.After}[side]; e.Kind == snapshot.File || e.Kind == snapshot.Link {
				files = append(files, snapshot.Change{Path: c.Path, After: e})
			}
		}
		dir := filepath.Join(temp, side)
		env := append(slices.Clip(plain), "GIT_WORK_TREE="+dir, "GIT_INDEX_FILE="+dir+".index")
		if err := errors.Join(os.Mkdir(dir, 0o700), snapshot.Apply(ctx, objects, dir, files)); err != nil {
			return nil, err
		} else if _, err := git(ctx, dir, env, "add", "--all", "--force"); err != nil {
			return nil, err
		}
		tree, err := git(ctx, dir, env, "write-tree")
		if err != nil {
			return nil, err
		}
		trees = append(trees, strings.TrimSpace(string(tree)))
	}
	return git(ctx, temp, plain, "diff-tree", "-r", "--binary", trees[0], trees[1])
}
