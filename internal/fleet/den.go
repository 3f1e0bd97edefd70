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

	"github.com/hame/hame"
	"github.com/hame/hame/internal/feature/undo"
	"github.com/hame/hame/internal/feature/undo/snapshot"
	"github.com/hame/hame/internal/fleet/flow"
	"github.com/hame/hame/internal/fleet/pgstore"
	"github.com/hame/hame/session"
)

const (
	workName    = "work"
	tokenPrefix = "claim-"
)

// den is a session's workspace on this machine.
//
// Workers may share a disk, and one that was frozen goes on where it was. So the
// workspace is only ever renamed to or from a token: a folder beside it, named for
// the claim. A later claim removes the token, and those renames then fail.
type den struct {
	workspace, token string
	claim            claimed
	expiry           *time.Timer

	mu     sync.Mutex
	keeper *undo.Keeper
	tree   snapshot.ID // as it was last saved
}

// furnish gives a hold its workspace: the one that it had here, if nothing has
// happened elsewhere since, and else the last snapshot.
func (w *Worker) furnish(ctx context.Context, h *hold, log *session.Log, spec Spec, place session.Place, before claimed) error {
	if filepath.Dir(filepath.Dir(place.Workspace)) != w.Workspaces {
		return fmt.Errorf("%s is not in this worker's %s; give all of the fleet the same --workspaces", place.Workspace, w.Workspaces)
	}
	d := newDen(place.Workspace, h.claim)
	h.den, d.claim = d, claimOf(log.State())
	old := w.unshelve(h.id)
	saved, _ := undo.Saved(log.State())
	if old == nil || old.claim != before || old.tree != saved || os.Rename(old.token, d.token) != nil {
		old.remove()
		if err := d.restore(ctx, w.Store, log, spec, h.claim); err != nil {
			return err
		}
	}
	d.keeper = undo.New(filepath.Join(d.token, "data"), d.workspace)
	if err := errors.Join(os.MkdirAll(place.Dir, 0o777), d.save(ctx, log, w.Store)); err != nil {
		return err
	}
	if log.State().Value(baseName, &base{}) {
		return nil
	}
	first := base{Tree: d.tree}
	if spec.Git != "" {
		commit, err := git(ctx, d.workspace, nil, "rev-parse", "HEAD")
		if first.Commit = strings.TrimSpace(string(commit)); err != nil {
			return err
		}
	}
	return log.Append(ctx, session.FromHarness, lasting(baseName, first))
}

func newDen(workspace string, claim int64) *den {
	return &den{workspace: workspace, token: filepath.Join(filepath.Dir(workspace), tokenPrefix+strconv.FormatInt(claim, 10))}
}

func (d *den) restore(ctx context.Context, objects snapshot.Source, log *session.Log, spec Spec, claim int64) error {
	fresh := filepath.Join(d.token, "new")
	if err := errors.Join(os.MkdirAll(d.token, 0o700), os.Mkdir(fresh, 0o777), d.revokeBefore(claim)); err != nil {
		return err
	}
	err := build(ctx, objects, log.State(), spec, fresh)
	if fenced := log.Refresh(ctx); fenced != nil || err != nil {
		return errors.Join(fenced, err)
	}
	if err := os.Rename(d.workspace, filepath.Join(d.token, "old")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	defer removeAll(filepath.Join(d.token, "old"))
	return os.Rename(fresh, d.workspace)
}

func (d *den) revokeBefore(claim int64) error {
	home := filepath.Dir(d.token)
	entries, err := os.ReadDir(home)
	for _, e := range entries {
		if seq, notToken := strconv.ParseInt(strings.TrimPrefix(e.Name(), tokenPrefix), 10, 64); notToken == nil && seq < claim {
			revoked := filepath.Join(d.token, e.Name())
			if err := os.Rename(filepath.Join(home, e.Name()), revoked); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			removeAll(revoked)
		}
	}
	return err
}

// build writes a session's workspace, as it was last saved, into an empty folder.
func build(ctx context.Context, objects snapshot.Source, state *session.State, spec Spec, dir string) error {
	if spec.Git == "" {
		_, err := undo.Restore(ctx, state, objects, dir)
		return err
	}
	var first base
	if !state.Value(baseName, &first) {
		return checkOut(ctx, dir, spec.Git, spec.Ref)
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

func (d *den) save(ctx context.Context, log *session.Log, objects snapshot.Objects) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	err := d.keeper.Save(ctx, log, objects)
	d.tree, _ = undo.Saved(log.State())
	return err
}

// remove deletes the workspace, unless a later claim has it. It takes a nil den.
func (d *den) remove() {
	if d == nil {
		return
	}
	if d.keeper != nil {
		d.keeper.Close()
	}
	if _, err := os.Stat(filepath.Join(d.token, "new")); err != nil { // else it never had it
		_ = os.Rename(d.workspace, filepath.Join(d.token, "gone"))
	}
	removeAll(d.token)
	_ = os.Remove(filepath.Dir(d.token)) // if it is empty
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

// shelve keeps a workspace for as long as its workflow remembers this worker.
func (w *Worker) shelve(id string, d *den) {
	if d == nil {
		return
	}
	d.keeper.Close()
	w.mu.Lock()
	defer w.mu.Unlock()
	d.keeper, w.dens[id] = nil, d
	d.expiry = time.AfterFunc(flow.Linger, func() {
		w.mu.Lock()
		kept := w.dens[id] == d
		if kept {
			delete(w.dens, id)
		}
		if w.mu.Unlock(); kept {
			d.remove()
		}
	})
}

func (w *Worker) unshelve(id string) *den {
	w.mu.Lock()
	defer w.mu.Unlock()
	d := w.dens[id]
	if delete(w.dens, id); d != nil {
		d.expiry.Stop()
	}
	return d
}

// saving is the middleware that saves the workspace before a call's result is
// logged, so that no result speaks of a change that a move would lose.
func (w *Worker) saving() hame.Middleware {
	return hame.Middleware{
		Name: "fleet",
		WrapTool: func(ctx context.Context, c *hame.Call, next hame.ToolFunc) (hame.Output, error) {
			out, err := next(ctx, c)
			if c.Tool.ReadOnly {
				return out, err
			}
			if failed := w.holdOf(c.Run.Session().ID()).save(ctx); failed != nil {
				return out, failed
			}
			return out, err
		},
		OnEnd: func(ctx context.Context, r *hame.Run, _ *session.Ended) {
			if err := w.holdOf(r.Session().ID()).save(ctx); err != nil {
				_ = r.Notice(err.Error()) // if the log fails too, the run's end reports that
			}
		},
	}
}

func (h *hold) save(ctx context.Context) error {
	if h.den == nil {
		return nil
	}
	err := h.den.save(context.WithoutCancel(ctx), h.session.Log(), h.worker.Store)
	if errors.Is(err, pgstore.ErrUnavailable) || errors.Is(err, session.ErrConflict) {
		h.detach(hame.ErrDetach)
	} else if err != nil {
		return &hame.Stop{Status: session.Halted, Reason: fmt.Sprintf("the workspace cannot be saved (%v); ignore large folders, or use a shared volume", err)}
	}
	return err
}

// Visit puts a session's workspace where it was, if it is not on this machine,
// for a command that reads it. Call leave afterwards.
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
	d := newDen(state.Created.Workspace, 0)
	fresh := filepath.Join(d.token, "new")
	if err = os.MkdirAll(fresh, 0o700); err == nil {
		_, err = undo.Restore(ctx, state, store, fresh)
	}
	if err == nil {
		err = os.Rename(fresh, d.workspace)
	}
	if err != nil {
		d.remove()
		return nil, fmt.Errorf("restoring the workspace: %w", err)
	}
	return d.remove, nil
}
