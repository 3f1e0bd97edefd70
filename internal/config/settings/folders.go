package settings

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/hame/hame/internal/files/gitfiles"
)

// Repository returns the folder that stands for all the worktrees of a workspace's
// repository: the main checkout or, if there is none, git's own folder.
func Repository(workspace string) string {
	r := gitfiles.Find(workspace)
	switch {
	case r.Link == "" || r.Common == "" || r.Common == r.Own:
		return workspace
	case filepath.Base(r.Common) == ".git":
		return filepath.Dir(r.Common)
	}
	return r.Common
}

// Repository is that of the settings' workspace.
func (s *Settings) Repository() string {
	if s.repository == "" {
		return Repository(s.Dirs.Project(s.Workspace))
	}
	return s.repository
}

// Within reports whether path is dir or lies in it.
func Within(path, dir string) bool {
	return dir != "" && (path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/"))
}

// ProjectFolders returns the named folders, from the starting folder up to the workspace.
func (s *Settings) ProjectFolders(names ...string) (all []string) {
	for dir := s.Start; ; dir = filepath.Dir(dir) {
		for _, name := range names {
			all = append(all, filepath.Join(dir, name))
		}
		if len(dir) <= len(s.Workspace) {
			return all
		}
	}
}

// UserFolders returns hame's folder of one kind, such as "skills", and those named as for AtHome.
func (d Dirs) UserFolders(kind string, atHome ...string) []string {
	return slices.Concat([]string{filepath.Join(d.Config, kind)}, d.AtHome(atHome...))
}

// AtHome places the user's files, named as they usually lie in the home folder. It follows
// the variables that move other agents' folders, and leaves out what has no place.
func (d Dirs) AtHome(names ...string) (paths []string) {
	for _, name := range names {
		dir := d.Home
		switch first, rest, _ := strings.Cut(name, "/"); {
		case first == ".claude.json" && d.Claude != "":
			dir = d.Claude
		case first == ".claude" && d.Claude != "":
			dir, name = d.Claude, rest
		case first == ".codex" && d.Codex != "":
			dir, name = d.Codex, rest
		case first == ".config" && d.XDGConfig != "":
			dir, name = d.XDGConfig, rest
		}
		if dir != "" {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}
