package host

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"

	"github.com/hame/hame/internal/files/nofollow"
)

// FindDirs gives the folders of a host that starts in dir; "" is the current
// folder. It creates nothing, and names a new Temp each time.
func FindDirs(dir string) (Dirs, error) {
	start, err := realPath(dir)
	if err != nil {
		return Dirs{}, err
	}
	if info, err := os.Stat(start); err != nil {
		return Dirs{}, fmt.Errorf("the starting folder: %w", err)
	} else if !info.IsDir() {
		return Dirs{}, fmt.Errorf("the starting folder %s is not a folder", start)
	}
	temp, err := realPath(os.TempDir())
	if err != nil {
		return Dirs{}, err
	}
	return Dirs{Workspace: gitRoot(start), Start: start, Temp: filepath.Join(temp, "hame-"+rand.Text()[:12])}, nil
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", fmt.Errorf("finding the current folder: %w", err)
	}
	return nofollow.Resolve("", path)
}

// gitRoot returns the nearest folder with a repository, or the file that
// stands for one in a worktree or submodule; else start. A repository of dotfiles
// in the home folder does not make all of that one project.
func gitRoot(start string) string {
	home, _ := nofollow.Resolve("", os.Getenv("HOME"))
	for dir := start; ; dir = filepath.Dir(dir) {
		if dir == "/" || dir == home {
			return start
		}
		if info, err := os.Stat(dir + "/.git"); err == nil {
			if _, err := os.Lstat(dir + "/.git/HEAD"); err == nil || info.Mode().IsRegular() {
				return dir
			}
		}
	}
}
