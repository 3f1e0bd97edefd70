package harness

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/feature/smallmodel"
	"github.com/hame/hame/internal/feature/undo"
	"github.com/hame/hame/internal/files/worktree"
	"github.com/hame/hame/policy"
)

// addSmallModelHelp comes after the choice of tools, which it narrows.
func (s *Session) addSmallModelHelp(agent *hame.Agent) {
	if info := s.model.Info(); smallmodel.Needs(info) && s.options.Tools == nil {
		s.notice(fmt.Sprintf("%s is a small model, so it gets fewer tools; --tools names others", info.Name()))
	}
	agent.Middleware = append(agent.Middleware, smallmodel.Middleware(smallmodel.Config{
		KeepTools: s.options.Tools != nil,
		Readable:  s.readableSize,
		Planning:  func(r *hame.Run) bool { return s.placeOf(r).policy.Mode() == policy.Plan },
		ForUser:   s.standsForUser,
		Changes:   s.changedFiles,
	}))
}

func (s *Session) readableSize(r *hame.Run, name string) (size int64, ok bool) {
	place := s.placeOf(r)
	path, err := place.host.Resolve(name)
	if err != nil {
		return 0, false
	}
	relative, err := filepath.Rel(place.host.Dirs().Workspace, path)
	if err != nil || !filepath.IsLocal(relative) || place.policy.Unreadable(path) {
		return 0, false
	}
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return 0, false
	}
	return info.Size(), true
}

func (s *Session) changedFiles(ctx context.Context, r *hame.Run) (map[string]string, error) {
	if place := s.placeOf(r); place.attempt {
		return changedInCopy(ctx, place.tree)
	}
	manager := undo.New(s.harness.dirs.Data, s.dirs.Workspace)
	defer manager.Close()
	files, err := manager.Diff(ctx, s.harness.Store(), r.Session().ID())
	changes := map[string]string{}
	for _, file := range files {
		if file.Status != undo.MadeByTool {
			changes[file.Path] = file.Diff
		}
	}
	return changes, err
}

func changedInCopy(ctx context.Context, tree *worktree.Tree) (map[string]string, error) {
	files, err := tree.Changes(ctx, true)
	changes := map[string]string{}
	for _, file := range files {
		changes[file.Path] = file.Diff
	}
	return changes, err
}
