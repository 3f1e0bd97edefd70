package settings

import (
	"cmp"
	"errors"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/hame/hame/internal/files/worktree"
)

// Dirs are the folders that belong to the user and to hame.
type Dirs struct {
	// Home is empty if the user has none.
	Home   string `json:"home"`
	Config string `json:"config"`
	Data   string `json:"data"`
	Cache  string `json:"cache"`
	// Claude, Codex and XDGConfig are set where a variable moves that folder; see AtHome.
	Claude    string `json:"-"`
	Codex     string `json:"-"`
	XDGConfig string `json:"-"`
	// Managed holds the settings that an administrator has made for Claude Code.
	Managed string `json:"-"`
	// WorktreeDir, if set, is what Worktrees returns.
	WorktreeDir string `json:"-"`
}

// FindDirs takes HAME_HOME, or else the platform's usual folders.
func FindDirs(getenv func(string) string) (Dirs, error) {
	d, err := ownDirs(getenv)
	moved := func(variable string) string {
		dir := getenv(variable)
		if rest, ok := strings.CutPrefix(dir, "~/"); ok {
			return filepath.Join(d.Home, rest)
		} else if dir != "" {
			dir, _ = filepath.Abs(dir)
		}
		return dir
	}
	d.Claude = moved("CLAUDE_CONFIG_DIR")
	d.Codex = moved("CODEX_HOME")
	d.XDGConfig = moved("XDG_CONFIG_HOME")
	d.Managed = managedFolder()
	return d, err
}

func ownDirs(getenv func(string) string) (Dirs, error) {
	home := getenv("HOME")
	if own := getenv("HAME_HOME"); own != "" {
		own, err := filepath.Abs(own)
		return Dirs{Home: home, Config: own, Data: own, Cache: filepath.Join(own, "cache")}, err
	}
	if home == "" {
		return Dirs{}, errors.New("neither HOME nor HAME_HOME is set, so there is no place for sessions; set one")
	}
	usual := func(variable, linux, mac string) string {
		if runtime.GOOS == "darwin" {
			linux = mac
		}
		return filepath.Join(cmp.Or(getenv(variable), filepath.Join(home, linux)), "hame")
	}
	return Dirs{
		Home:   home,
		Config: usual("XDG_CONFIG_HOME", ".config", "Library/Application Support"),
		Data:   usual("XDG_DATA_HOME", ".local/share", "Library/Application Support"),
		Cache:  usual("XDG_CACHE_HOME", ".cache", "Library/Caches"),
	}, nil
}

// Sessions is the folder of the file store.
func (d Dirs) Sessions() string { return filepath.Join(d.Data, "sessions") }

// Worktrees holds the copies of projects. On a Mac that is not in the data folder, since
// the space in its usual name breaks scripts and Makefiles.
func (d Dirs) Worktrees() worktree.Store {
	if d.WorktreeDir != "" {
		return worktree.Store(d.WorktreeDir)
	}
	if d.Data == filepath.Join(d.Home, "Library/Application Support/hame") {
		return worktree.Store(filepath.Join(d.Home, ".local/share/hame/worktrees"))
	}
	return worktree.Store(filepath.Join(d.Data, "worktrees"))
}

// Project returns the user's own folder that a workspace is a copy of, or else the workspace.
func (d Dirs) Project(workspace string) string {
	if tree := d.Worktrees().Of(workspace); tree != nil {
		return tree.Project()
	}
	return workspace
}

// UserFile is the user's own settings file.
func (d Dirs) UserFile() string { return filepath.Join(d.Config, "settings.json") }

// userFiles are Claude Code's settings, and then hame's.
func (d Dirs) userFiles() []string { return append(d.AtHome(".claude/settings.json"), d.UserFile()) }

// LocalFile is the project's settings file that is not meant for git.
func LocalFile(workspace string) string {
	return filepath.Join(workspace, ".hame", "settings.local.json")
}
