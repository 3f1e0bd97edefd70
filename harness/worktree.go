package harness

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hame/hame"
	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/config/mcpconfig"
	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/feature/undo"
	"github.com/hame/hame/internal/files/worktree"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

// withWorktreeDir returns a harness that shares all with h but the folder of worktrees.
func (h *Harness) withWorktreeDir(dir string) *Harness {
	if dir == "" {
		return h
	}
	own := *h
	own.dirs.WorktreeDir = dir
	return &own
}

// startDir says where a session works, and first makes its copy if it needs one: because it
// asks for that, or because the one that it had was cleaned up.
func (h *Harness) startDir(ctx context.Context, log *session.Log, opts Options) (dir string, err error) {
	was := log.State().Place()
	_, gone := os.Stat(was.Workspace)
	switch {
	case was.Original != "" && gone != nil:
		h.config.Notice("this session's worktree has been removed, so it gets a new copy of " + was.Original)
		return h.copyFor(ctx, log.ID(), was.InProject().Dir)
	case was.Original == "" && opts.Worktree:
		return h.copyFor(ctx, log.ID(), dirFor(log.State(), opts.Dir))
	}
	dir = dirFor(log.State(), opts.Dir)
	if here, _ := host.FindDirs(opts.Dir); dir != opts.Dir && here.Start != dir {
		h.config.Notice("this session goes on in its own folder, " + dir)
	}
	return dir, nil
}

// copyFor makes a session a fresh copy of a folder's workspace, and returns that folder in it.
func (h *Harness) copyFor(ctx context.Context, id, dir string) (string, error) {
	place, err := host.FindDirs(dir)
	if err != nil {
		return "", err
	}
	tree, err := h.freshWorktree(ctx, id, place.Workspace)
	if err != nil {
		return "", err
	}
	return tree.Place(place.Start), os.MkdirAll(tree.Place(place.Start), 0o755)
}

// freshWorktree never hands on what an earlier session of the same name has left.
func (h *Harness) freshWorktree(ctx context.Context, id, workspace string) (*worktree.Tree, error) {
	if workspace == h.dirs.Home || undo.HomeOrRoot(workspace) {
		return nil, fmt.Errorf("a worktree is a copy of one project, and %s holds all your files; start in the project's folder", workspace)
	}
	if old, err := h.Worktrees().Open(id); err == nil && !old.RemoveIfApplied(ctx) {
		return nil, fmt.Errorf("an earlier session named %q has left work in %s; choose another name, or see `hame apply --help`", id, old.Dir())
	}
	return h.createWorktree(ctx, id, workspace)
}

// createWorktree returns the copy that a session has, or makes it.
func (h *Harness) createWorktree(ctx context.Context, id, workspace string) (*worktree.Tree, error) {
	store := h.dirs.Worktrees()
	own := []string{h.dirs.Config, h.dirs.Data, h.dirs.Cache}
	tree, err := store.Create(ctx, id, workspace, worktree.Options{Without: own, Progress: worktree.Notices(h.config.Notice)})
	if err != nil {
		return nil, err
	}
	if tree.Skipped != nil {
		h.config.Notice("the worktree lacks what you may not read: " + text.Line(strings.Join(tree.Skipped, ", "), 300))
	}
	h.pruning.Do(func() { go store.Prune(context.WithoutCancel(ctx), time.Now()) })
	return tree, nil
}

// placeFor is what a session's log says of folders.
func (h *Harness) placeFor(dirs host.Dirs) session.Place {
	place := session.Place{Dir: dirs.Start, Workspace: dirs.Workspace}
	if tree := h.Worktrees().Of(dirs.Workspace); tree != nil {
		place.Original = tree.Project()
	}
	return place
}

// useWorktree holds a workplace's copy until it is closed. Hooks, and commands in full mode,
// run outside the sandbox, which alone can show a layer; so for them it fills the layers.
func (s *Session) useWorktree(ctx context.Context, w *workplace) error {
	if w.tree == nil {
		return nil
	}
	release, err := w.tree.Use(ctx)
	if err != nil {
		return err
	}
	w.release = release
	if w.sandbox == nil || s.setup.Hooks != nil {
		return w.tree.Fill(ctx, "/", worktree.Notices(s.notice))
	}
	return nil
}

// fillForServers does the same if the project has a server of its own, which may need its packages.
func (s *Session) fillForServers(ctx context.Context, servers []mcpconfig.Server) error {
	own := func(server mcpconfig.Server) bool {
		return server.Command != "" && server.Off == "" && settings.Within(server.Source, s.dirs.Workspace)
	}
	if s.place.tree == nil || !slices.ContainsFunc(servers, own) {
		return nil
	}
	return s.place.tree.Fill(ctx, "/", worktree.Notices(s.notice))
}

// fillBeforeWrites copies a layer before a file tool changes it, so that undo sees the change.
func (s *Session) fillBeforeWrites() hame.Middleware {
	return hame.Middleware{Name: "worktree", WrapTool: func(ctx context.Context, c *hame.Call, next hame.ToolFunc) (hame.Output, error) {
		tree := s.placeOf(c.Run).tree
		for _, a := range c.Access {
			if _, layered := tree.LayerOf(a.Target); layered && a.Kind == session.Write {
				if err := tree.Fill(ctx, a.Target, worktree.Notices(s.notice)); err != nil {
					return hame.Output{}, err
				}
			}
		}
		return next(ctx, c)
	}}
}

// envInCopy has the variables that name the original name the copy, such as those of an active venv.
func envInCopy(tree *worktree.Tree) map[string]string {
	env := map[string]string{}
	for _, name := range strings.Fields("PATH VIRTUAL_ENV UV_PROJECT_ENVIRONMENT CONDA_PREFIX PYTHONPATH NODE_PATH CARGO_TARGET_DIR GOWORK BUNDLE_GEMFILE") {
		if value := os.Getenv(name); tree != nil && tree.Rewrite(value) != value {
			env[name] = tree.Rewrite(value)
		}
	}
	if tree == nil {
		return env
	}
	if editable := tree.EditablePaths(pythonPrefixes()); editable != nil {
		env["PYTHONPATH"] = strings.Join(append(filepath.SplitList(tree.Rewrite(os.Getenv("PYTHONPATH"))), editable...), ":")
	}
	return env
}

// pythonPrefixes are where the environments in use may lie: the active one, and the user's own.
func pythonPrefixes() []string {
	prefixes := []string{filepath.Join(os.Getenv("HOME"), ".local")}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if filepath.IsAbs(dir) && filepath.Base(dir) == "bin" {
			prefixes = append(prefixes, filepath.Dir(dir))
		}
	}
	return prefixes
}

// withCopies adds to some paths where they lie in a copy.
func withCopies(paths []string, tree *worktree.Tree) []string {
	for _, path := range paths {
		if tree != nil && tree.Rewrite(path) != path {
			paths = append(paths, tree.Rewrite(path))
		}
	}
	return paths
}

// dropUnusedWorktree removes the copy of a session that was never stored.
func (h *Harness) dropUnusedWorktree(log *session.Log) {
	if log.State().Seq > 0 {
		return
	}
	if tree, err := h.dirs.Worktrees().Open(log.ID()); err == nil {
		tree.RemoveIfApplied(context.Background())
	}
}
