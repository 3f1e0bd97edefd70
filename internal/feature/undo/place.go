package undo

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/hame/hame/internal/files/journal"
	"github.com/hame/hame/internal/files/nofollow"
)

// HomeOrRoot reports whether a folder holds all of a person's files. A container's
// home folder, which may be the project, does not count.
func HomeOrRoot(dir string) bool {
	home, _ := nofollow.Resolve("", os.Getenv("HOME"))
	if dir == "/" || !within(home, dir) {
		return dir == "/"
	}
	for _, name := range []string{".ssh", ".gnupg", ".aws", "Library", "Documents", "Downloads"} {
		if _, err := os.Lstat(filepath.Join(home, name)); err == nil {
			return true
		}
	}
	return false
}

func within(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, strings.TrimSuffix(dir, "/"))
	return ok && dir != "" && (rest == "" || rest[0] == '/')
}

// place is a workspace as a span knew it. The inode finds it again after a move.
type place struct {
	Workspace string `json:"workspace,omitempty"`
	Inode     uint64 `json:"inode,omitempty"`
}

func placeOf(workspace string) place {
	state, _ := journal.Stat(workspace)
	if state.Kind != journal.Folder {
		return place{Workspace: workspace}
	}
	return place{Workspace: workspace, Inode: state.Inode}
}

// locate returns where the workspace is now. here is the folder that the user is in.
func (p place) locate(here string) (string, error) {
	now := placeOf(p.Workspace)
	if now.Inode != 0 && (now.Inode == p.Inode || p.Inode == 0) {
		return p.Workspace, nil
	}
	candidates := []string{here}
	siblings, _ := os.ReadDir(filepath.Dir(p.Workspace))
	for _, sibling := range siblings {
		candidates = append(candidates, filepath.Join(filepath.Dir(p.Workspace), sibling.Name()))
	}
	for _, dir := range candidates {
		if p.Inode != 0 && placeOf(dir).Inode == p.Inode {
			return dir, nil
		}
	}
	switch {
	case now.Inode != 0: // A copy has taken its place.
		return p.Workspace, nil
	case filepath.Base(here) == filepath.Base(p.Workspace): // Moved to another disk.
		return here, nil
	}
	return "", fmt.Errorf("%s is no longer there; run this in the folder's new place, under its old name if it is on another disk", p.Workspace)
}

// relocate maps a path of this place to the folder where it is now.
func (p place) relocate(path, now string) string {
	if now == p.Workspace || !within(path, p.Workspace) {
		return path
	}
	return now + path[len(p.Workspace):]
}
