package fleet

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"sync"
	"time"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/feature/undo"
	"github.com/hame/hame/internal/feature/undo/snapshot"
	"github.com/hame/hame/internal/files/gitfiles"
	"github.com/hame/hame/internal/files/rebuildable"
	"github.com/hame/hame/internal/fleet/pgstore"
	"github.com/hame/hame/session"
)

const saveTimeout = 10 * time.Minute

// mirrors remember what of a workspace is in the database, for as long as it is on this machine.
type mirrors struct {
	remote    *snapshot.Remote
	workspace *snapshot.Mirror
	worktrees map[string]worktreeMirrors // by session
}

func newMirrors(objects snapshot.Objects, dir string, state *session.State) *mirrors {
	remote := snapshot.NewRemote(objects)
	return &mirrors{remote: remote, workspace: snapshot.NewMirror(remote, dir, undo.LastSaved(state).Whole)}
}

// save copies what has changed to the database, and logs that.
func (ws *localWorkspace) save(ctx context.Context, log *session.Log) error {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, saveTimeout)
	defer cancel()
	// Worktrees go first. Beside an apply, the other order could save its work as applied, and not the files.
	before := worktreesOf(log.State())
	worktrees, err := ws.saveWorktrees(ctx, before)
	if err != nil {
		return err
	}
	saved, err := ws.saveFiles(ctx)
	if err != nil {
		return err
	}
	var events []session.Data
	if saved != undo.LastSaved(log.State()) {
		events = append(events, saved.Event())
	}
	if !reflect.DeepEqual(worktrees, before) {
		events = append(events, lasting(worktreesName, worktrees))
	}
	if err := log.Append(ctx, session.FromHarness, events...); err != nil {
		return err
	}
	ws.saved = saved
	return nil
}

func (ws *localWorkspace) saveFiles(ctx context.Context) (saved undo.Saved, err error) {
	sources, local, err := ws.undoManager.ExportSources(ctx, ws.mirrors.remote)
	if err == nil && ws.saved == (undo.Saved{}) {
		err = ws.mirrors.remote.Remember(ctx, local, sources)
	}
	if err != nil {
		return saved, err
	}
	tracked := sync.OnceValue(func() gitfiles.Tracked { return gitfiles.Find(ws.dir).Tracked() })
	whole, err := ws.mirrors.workspace.Take(ctx, snapshot.Choice{
		// If a source were left out, the patch would delete it after a move.
		Rebuildable: func(path string) bool {
			if !rebuildable.Folder(filepath.Join(ws.dir, path)) {
				return false
			}
			hasSources, err := snapshot.HasFilesIn(ctx, local, sources, path)
			return err == nil && !hasSources && !tracked().Has(path)
		},
		Optional: func() (paths []string, err error) {
			omissions, err := snapshot.Omissions(ctx, local, sources)
			for _, c := range omissions {
				paths = append(paths, c.Path)
			}
			return paths, err
		},
	})
	return undo.Saved{Sources: sources, Whole: whole}, err
}

// saving is the middleware that saves the workspace before a call's result is
// logged, so that no result speaks of a change that a move would lose.
func (w *Worker) saving() hame.Middleware {
	return hame.Middleware{
		Name:        "fleet",
		BeforeModel: tellOfLosses,
		WrapTool: func(ctx context.Context, c *hame.Call, next hame.ToolFunc) (hame.Output, error) {
			out, err := next(ctx, c)
			if c.Tool.ReadOnly {
				return out, err
			}
			if failed := w.leaseOf(rootOf(c.Run).ID()).save(ctx); failed != nil {
				return out, failed
			}
			return out, err
		},
		OnEnd: func(ctx context.Context, r *hame.Run, _ *session.Ended) {
			if err := w.leaseOf(rootOf(r).ID()).save(ctx); err != nil {
				_ = r.Notice(err.Error()) // if the log fails too, the run's end reports that
			}
		},
	}
}

// rootOf returns the leased session. An attempt is below it, but is no member of the lease.
func rootOf(r *hame.Run) *hame.Session {
	s := r.Session()
	for s.Parent() != nil {
		s = s.Parent()
	}
	return s
}

func (l *lease) save(ctx context.Context) error {
	if l.workspace == nil {
		return nil
	}
	err := l.workspace.save(context.WithoutCancel(ctx), l.session.Log())
	if errors.Is(err, pgstore.ErrUnavailable) || errors.Is(err, session.ErrConflict) {
		l.detach(hame.ErrDetach)
	} else if err != nil {
		return &hame.Stop{Status: session.Halted, Reason: fmt.Sprintf("the workspace cannot be saved (%v); ignore large folders, or use a shared volume", err)}
	}
	return err
}
