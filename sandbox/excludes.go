package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/hame/hame/internal/files/nofollow"
	"github.com/hame/hame/sandbox/internal/executor"
)

const excludesName = ".hame-gitignore"

// excludes makes git ignore denied files, on which `git add -A` would fail.
type excludes struct {
	listed int // How many denied paths env accounts for.
	env    []string
}

// gitExcludes returns the variables that add the denied files to what the user
// has git ignore everywhere.
func (s *Sandbox) gitExcludes(denied []string) []string {
	e := &s.excludes
	if e.listed == len(denied) {
		return e.env
	}
	e.listed = len(denied)
	var lines strings.Builder
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")
	for _, path := range denied {
		if rest, ok := strings.CutPrefix(path, s.dirs.Workspace+"/"); ok {
			lines.WriteString("\n/" + literal.Replace(rest))
		}
	}
	if lines.Len() == 0 || s.writeExcludes(s.ownExcludes(denied)+lines.String()+"\n") != nil {
		return e.env
	}
	count, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT"))
	n := strconv.Itoa(count)
	e.env = []string{"GIT_CONFIG_COUNT=" + strconv.Itoa(count+1), "GIT_CONFIG_KEY_" + n + "=core.excludesFile",
		"GIT_CONFIG_VALUE_" + n + "=" + filepath.Join(s.dirs.Temp, excludesName)}
	return e.env
}

// writeExcludes opens nothing that a command may have left under that name.
func (s *Sandbox) writeExcludes(text string) error {
	root, err := s.OpenDir(s.dirs.Temp, false)
	if err != nil {
		return err
	}
	defer root.Close()
	root.Remove(excludesName)
	f, err := root.OpenFile(excludesName, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o400)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = f.WriteString(text)
	return err
}

// ownExcludes returns the user's core.excludesFile, if commands may read it.
func (s *Sandbox) ownExcludes(denied []string) string {
	folder := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), s.home+"/.config") + "/git"
	path := folder + "/ignore"
	var read func(config string, depth int)
	read = func(config string, depth int) {
		for _, e := range readConfig(real(config)) {
			if value := strings.Trim(e.value, `"`); e.key == "core.excludesfile" {
				path = nofollow.Absolute(value, s.dirs.Workspace, s.home)
			} else if e.key == "include.path" && depth > 0 {
				read(nofollow.Absolute(value, filepath.Dir(config), s.home), depth-1)
			}
		}
	}
	for _, config := range []string{folder + "/config", s.home + "/.gitconfig", findRepository(s.dirs.Workspace).common + "/config"} {
		read(config, 2)
	}
	if path = real(path); executor.WithinAny(path, denied) || executor.Within(path, "/proc") || s.hides(path) || s.layout().private(path) {
		return ""
	}
	// A link that a command made could lead to a file of which it sees only a copy.
	if executor.WithinAny(path, realAll(under(s.home, standInFiles))) {
		return ""
	}
	text, _ := readSmall(filepath.Dir(path), filepath.Base(path))
	return text
}
