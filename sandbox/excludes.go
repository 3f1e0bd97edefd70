package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/hame/hame/internal/files/gitfiles"
	"github.com/hame/hame/internal/files/nofollow"
	"github.com/hame/hame/sandbox/internal/executor"
)

const excludesName = ".hame-gitignore"

// excludes makes git ignore denied files, on which `git add -A` would fail.
type excludes struct {
	listed  int // How many denied paths have been looked at.
	written bool
}

// gitEnv returns the variables that adapt git to the sandbox.
func (s *Sandbox) gitEnv(denied []string, readOnly bool) (env []string) {
	count, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT"))
	set := func(key, value string) {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count, key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, value))
		count++
	}
	if s.updateExcludes(denied) {
		set("core.excludesFile", filepath.Join(s.dirs.Temp, excludesName))
	}
	if readOnly {
		// Git LFS writes a file even to compare it.
		set("lfs.storage", filepath.Join(s.dirs.Temp, "lfs"))
		env = append(env, "GIT_OPTIONAL_LOCKS=0")
	}
	if env == nil {
		return nil
	}
	return append(env, "GIT_CONFIG_COUNT="+strconv.Itoa(count))
}

// updateExcludes adds the denied files to what the user has git ignore
// everywhere, and reports whether there is such a list.
func (s *Sandbox) updateExcludes(denied []string) bool {
	e := &s.excludes
	if e.listed == len(denied) {
		return e.written
	}
	e.listed = len(denied)
	var lines strings.Builder
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")
	for _, path := range denied {
		if rest, ok := strings.CutPrefix(path, s.dirs.Workspace+"/"); ok {
			lines.WriteString("\n/" + literal.Replace(rest))
		}
	}
	if lines.Len() > 0 && s.writeExcludes(s.ownExcludes(denied)+lines.String()+"\n") == nil {
		e.written = true
	}
	return e.written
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
	path := gitfiles.UserFolder() + "/ignore"
	if named := gitfiles.Value(gitfiles.Find(s.dirs.Workspace).Settings(), "core.excludesfile"); named != "" {
		path = nofollow.Absolute(named, s.dirs.Workspace, s.home)
	}
	if path = real(path); executor.WithinAny(path, denied) || executor.Within(path, "/proc") || s.hides(path) || s.layout().private(path) {
		return ""
	}
	// A link that a command made could lead to a file of which it sees only a copy.
	if executor.WithinAny(path, realAll(under(s.home, standInFiles))) {
		return ""
	}
	text, _ := gitfiles.ReadSmall(path)
	return text
}
