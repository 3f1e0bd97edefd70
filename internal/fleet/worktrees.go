package fleet

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hame/hame/internal/feature/undo/snapshot"
	"github.com/hame/hame/internal/files/worktree"
	"github.com/hame/hame/session"
)

// savedWorktree is the worktree of a subagent or an attempt. Its snapshots are zero if it
// is past the limits of a workspace.
type savedWorktree struct {
	Session string      `json:"session"`
	Files   savedFolder `json:"files"`
	Records savedFolder `json:"records"`
}

type savedFolder struct {
	Dir  string      `json:"dir"`
	Tree snapshot.ID `json:"tree,omitzero"`
}

type worktreeMirrors struct{ files, records *snapshot.Mirror }

func worktreesOf(state *session.State) (all []savedWorktree) {
	state.Value(worktreesName, &all)
	return all
}

// worktreeDir lies beside the workspace, so that a worktree has one path on all workers.
func (ws *localWorkspace) worktreeDir() string {
	return filepath.Join(filepath.Dir(ws.dir), worktreesFolder)
}

func (ws *localWorkspace) saveWorktrees(ctx context.Context, before []savedWorktree) (all []savedWorktree, err error) {
	store := worktree.Store(ws.worktreeDir())
	kept := map[string]worktreeMirrors{}
	for _, tree := range store.List() {
		m := ws.mirrors.ofWorktree(tree, before)
		saved, err := m.take(ctx, tree)
		if _, removed := store.Open(tree.Session); errors.Is(removed, worktree.ErrNone) {
			continue // meanwhile, so the snapshot may hold half of it
		}
		if err != nil && !errors.Is(err, snapshot.ErrHuge) {
			return nil, err
		}
		kept[tree.Session] = m
		all = append(all, saved)
	}
	ws.mirrors.worktrees = kept
	return all, nil
}

func (m *mirrors) ofWorktree(tree *worktree.Tree, before []savedWorktree) worktreeMirrors {
	if known, ok := m.worktrees[tree.Session]; ok {
		return known
	}
	var last snapshot.ID
	if i := slices.IndexFunc(before, func(s savedWorktree) bool { return s.Session == tree.Session }); i >= 0 {
		last = before[i].Files.Tree
	}
	return worktreeMirrors{snapshot.NewMirror(m.remote, tree.Dir(), last), snapshot.NewMirror(m.remote, tree.Records(), snapshot.ID{})}
}

func (m worktreeMirrors) take(ctx context.Context, tree *worktree.Tree) (savedWorktree, error) {
	saved := savedWorktree{tree.Session, savedFolder{Dir: tree.Dir()}, savedFolder{Dir: tree.Records()}}
	records, err := m.records.Take(ctx, snapshot.Choice{Rebuildable: worktree.IsLayers})
	if err != nil {
		return saved, err
	}
	files, err := m.files.Take(ctx, snapshot.Choice{Rebuildable: tree.Disposable()})
	if err == nil {
		saved.Files.Tree = files
		saved.Records.Tree = records
	}
	return saved, err
}

// buildWorktrees writes the worktrees into a folder that is to become worktreeDir.
func (ws *localWorkspace) buildWorktrees(ctx context.Context, state *session.State, dir string, lost *losses) error {
	for _, saved := range worktreesOf(state) {
		files, ours := strings.CutPrefix(saved.Files.Dir, ws.worktreeDir()) // A fork's log lists its source's.
		if !ours || saved.Files.Tree == (snapshot.ID{}) {
			lost.worktrees = append(lost.worktrees, saved.Session)
			continue
		}
		records := strings.TrimPrefix(saved.Records.Dir, ws.worktreeDir())
		if _, err := snapshot.Restore(ctx, ws.mirrors.remote, saved.Records.Tree, filepath.Join(dir, records)); err != nil {
			return err
		}
		omissions, err := snapshot.Restore(ctx, ws.mirrors.remote, saved.Files.Tree, filepath.Join(dir, files))
		if err != nil {
			return err
		}
		lost.add(saved.Files.Dir, omissions)
	}
	return nil
}
