package fleet

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hame/hame/internal/feature/undo"
	"github.com/hame/hame/internal/feature/undo/snapshot"
	"github.com/hame/hame/internal/fleet/flow"
	"github.com/hame/hame/internal/fleet/pgstore"
	"github.com/hame/hame/session"
)

const (
	workName        = "work"
	worktreesFolder = "worktrees"
	tokenPrefix     = "claim-"
)

// localWorkspace is a session's workspace on this machine.
//
// Workers may share a disk, and one that was frozen goes on where it was. So the
// workspace is only ever renamed to or from a token: a folder beside it, named for
// the claim. A later claim removes the token, and those renames then fail.
type localWorkspace struct {
	dir, token string
	claim      claimed
	expiry     *time.Timer

	mu          sync.Mutex
	undoManager *undo.Manager
	mirrors     *mirrors
	saved       undo.Saved
}

// restoreWorkspace gives a lease its workspace: the one that it had here, if nothing has
// happened elsewhere since, and else the last snapshot.
func (w *Worker) restoreWorkspace(ctx context.Context, l *lease, log *session.Log, spec Spec, place session.Place, before claimed, lost *losses) error {
	if filepath.Dir(filepath.Dir(place.Workspace)) != w.Workspaces {
		return fmt.Errorf("%s is not in this worker's %s; give all of the fleet the same --workspaces", place.Workspace, w.Workspaces)
	}
	ws := newLocalWorkspace(place.Workspace, l.claim)
	l.workspace = ws
	ws.claim = claimOf(log.State())
	old := w.takeIdle(l.id)
	if old != nil && old.claim == before && old.saved == undo.LastSaved(log.State()) && os.Rename(old.token, ws.token) == nil {
		ws.saved = old.saved
		ws.mirrors = old.mirrors
		ws.mirrors.workspace.Reconsider()
		return nil
	}
	old.remove()
	ws.mirrors = newMirrors(w.Store, ws.dir, log.State())
	return ws.restore(ctx, log, spec, l.claim, lost)
}

// begin saves the workspace, and notes how it was before the agent.
func (ws *localWorkspace) begin(ctx context.Context, log *session.Log, spec Spec, place session.Place) error {
	ws.undoManager = undo.New(filepath.Join(ws.token, "data"), ws.dir)
	if err := errors.Join(os.MkdirAll(place.Dir, 0o777), ws.save(ctx, log)); err != nil {
		return err
	}
	var first base
	if log.State().Value(baseName, &first) {
		if first.Whole != (snapshot.ID{}) || first.Tree != ws.saved.Sources || log.State().Steps > 0 {
			return nil
		}
	} else if spec.Git != "" {
		commit, err := git(ctx, ws.dir, nil, "rev-parse", "HEAD")
		first.Commit = strings.TrimSpace(string(commit))
		if err != nil {
			return err
		}
	}
	first.Tree = ws.saved.Sources
	first.Whole = ws.saved.Whole
	return log.Append(ctx, session.FromHarness, lasting(baseName, first))
}

func newLocalWorkspace(workspace string, claim int64) *localWorkspace {
	return &localWorkspace{dir: workspace, token: filepath.Join(filepath.Dir(workspace), tokenPrefix+strconv.FormatInt(claim, 10))}
}

func (ws *localWorkspace) restore(ctx context.Context, log *session.Log, spec Spec, claim int64, lost *losses) error {
	fresh := filepath.Join(ws.token, "new")
	worktrees := filepath.Join(ws.token, worktreesFolder)
	if err := errors.Join(os.MkdirAll(worktrees, 0o700), os.Mkdir(fresh, 0o777), ws.revokeBefore(claim)); err != nil {
		return err
	}
	err := build(ctx, ws.mirrors.remote, log.State(), spec, fresh, lost)
	if err == nil {
		err = ws.buildWorktrees(ctx, log.State(), worktrees, lost)
	}
	if fenced := log.Refresh(ctx); fenced != nil || err != nil {
		return errors.Join(fenced, err)
	}
	if err := ws.replace(ws.worktreeDir(), worktrees); err != nil {
		return err
	}
	return ws.replace(ws.dir, fresh)
}

// replace puts a folder of the token in the place of dir.
func (ws *localWorkspace) replace(dir, fresh string) error {
	old := fresh + ".old"
	if err := os.Rename(dir, old); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	defer removeAll(old)
	return os.Rename(fresh, dir)
}

func (ws *localWorkspace) revokeBefore(claim int64) error {
	home := filepath.Dir(ws.token)
	entries, err := os.ReadDir(home)
	for _, e := range entries {
		if seq, notToken := strconv.ParseInt(strings.TrimPrefix(e.Name(), tokenPrefix), 10, 64); notToken == nil && seq < claim {
			revoked := filepath.Join(ws.token, e.Name())
			if err := os.Rename(filepath.Join(home, e.Name()), revoked); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			removeAll(revoked)
		}
	}
	return err
}

// build writes a session's workspace, as it was last saved, into an empty folder.
func build(ctx context.Context, objects snapshot.Source, state *session.State, spec Spec, dir string, lost *losses) error {
	var first base
	saved := undo.LastSaved(state)
	switch begun := state.Value(baseName, &first); {
	case !begun && spec.Git != "":
		return checkOut(ctx, dir, spec.Git, spec.Ref)
	case saved.Whole != snapshot.ID{}:
		omissions, err := snapshot.Restore(ctx, objects, saved.Whole, dir)
		lost.add("", omissions)
		return err
	}
	omissions, err := snapshot.Omissions(ctx, objects, saved.Sources)
	if err != nil {
		return err
	}
	lost.add("", omissions)
	lost.sourcesOnly = saved.Sources != first.Tree || spec.Git != ""
	if spec.Git == "" {
		_, err := snapshot.Restore(ctx, objects, saved.Sources, dir)
		return err
	}
	changes, err := changesOf(ctx, objects, state)
	if err == nil {
		err = checkOut(ctx, dir, spec.Git, first.Commit)
	}
	if err != nil {
		return err
	}
	return snapshot.Apply(ctx, objects, dir, changes)
}

// remove deletes the workspace, unless a later claim has it. It takes a nil one.
func (ws *localWorkspace) remove() {
	if ws == nil {
		return
	}
	if ws.undoManager != nil {
		ws.undoManager.Close()
	}
	if _, err := os.Stat(filepath.Join(ws.token, "new")); err != nil { // else it never had it
		_ = os.Rename(ws.dir, filepath.Join(ws.token, "gone"))
		_ = os.Rename(ws.worktreeDir(), filepath.Join(ws.token, "gone-"+worktreesFolder))
	}
	removeAll(ws.token)
	_ = os.Remove(filepath.Dir(ws.token)) // if it is empty
}

// removeAll also takes folders that forbid writing, as Go's module cache does. A
// failure costs only space.
func removeAll(dir string) {
	if os.RemoveAll(dir) == nil {
		return
	}
	_ = filepath.WalkDir(dir, func(path string, e fs.DirEntry, err error) error {
		if err == nil && e.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(dir)
}

// keepIdle keeps a workspace for as long as its workflow remembers this worker.
func (w *Worker) keepIdle(id string, ws *localWorkspace) {
	if ws == nil {
		return
	}
	ws.undoManager.Close()
	w.mu.Lock()
	defer w.mu.Unlock()
	ws.undoManager = nil
	w.idleWorkspaces[id] = ws
	ws.expiry = time.AfterFunc(flow.Linger, func() {
		w.mu.Lock()
		kept := w.idleWorkspaces[id] == ws
		if kept {
			delete(w.idleWorkspaces, id)
		}
		w.mu.Unlock()
		if kept {
			ws.remove()
		}
	})
}

func (w *Worker) takeIdle(id string) *localWorkspace {
	w.mu.Lock()
	defer w.mu.Unlock()
	ws := w.idleWorkspaces[id]
	delete(w.idleWorkspaces, id)
	if ws != nil {
		ws.expiry.Stop()
	}
	return ws
}

// Visit puts a session's sources where they were, if they are not on this machine,
// for a command that reads them. Call leave afterwards.
func Visit(ctx context.Context, store *pgstore.Store, id string) (leave func(), err error) {
	state, err := session.Load(ctx, store, id)
	for err == nil && state.Created.Parent != "" {
		state, err = session.Load(ctx, store, state.Created.Parent)
	}
	if err != nil {
		return nil, err
	}
	spec, err := specOf(state)
	if _, missing := os.Stat(state.Created.Workspace); err != nil || spec.Shared || missing == nil {
		return func() {}, err
	}
	ws := newLocalWorkspace(state.Created.Workspace, 0)
	fresh := filepath.Join(ws.token, "new")
	if err = os.MkdirAll(fresh, 0o700); err == nil {
		_, err = snapshot.Restore(ctx, store, undo.LastSaved(state).Sources, fresh)
	}
	if err == nil {
		err = os.Rename(fresh, ws.dir)
	}
	if err != nil {
		ws.remove()
		return nil, fmt.Errorf("restoring the workspace: %w", err)
	}
	return ws.remove, nil
}
