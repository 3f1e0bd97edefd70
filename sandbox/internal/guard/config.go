package guard

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hame/hame/internal/files/gitfiles"
	"github.com/hame/hame/internal/files/nofollow"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/sandbox/internal/executor"
)

const hooksPath = "core.hookspath"

// replaceOwnConfig does for git what the mount on its config prevents: it puts
// the lock file's text in place. An editor runs git every few seconds, so a
// harmful setting needs consent first.
func (g *Guard) replaceOwnConfig(ctx context.Context, path string) error {
	after, err := gitfiles.ReadSmall(path + ".lock")
	if err != nil {
		return err
	}
	before, err := gitfiles.ReadSmall(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	c := change{path: path, before: textState(before), after: textState(after), inPlace: true}
	keys := gitfiles.HarmfulKeys(before, after, nil)
	folder := gitfiles.Last(gitfiles.Parse(after), hooksPath).Value
	isFirstHooksPath := slices.Equal(keys, []string{hooksPath}) && gitfiles.Value(gitfiles.Parse(before), hooksPath) == ""
	switch {
	case isFirstHooksPath && folder != "":
		// An installer goes on to write the hooks, and one question covers both.
		g.holdHooksPath(path, folder)
		c.after = c.before
	case keys != nil && !g.consent(ctx, []change{c}):
		return fmt.Errorf("changing %s in %s was blocked, since git's config can run programs outside the sandbox; if it is needed, ask to run this one command outside the sandbox",
			text.Line(strings.Join(keys, ", "), 120), path)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if err := g.apply(c); err != nil {
		return err
	}
	if err := (state{}).write(path + ".lock"); err != nil {
		return err
	}
	return errDone
}

func textState(text string) state { return state{Exists: true, Mode: 0o644, Data: []byte(text)} }

func (g *Guard) holdHooksPath(config, folder string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.held = slices.DeleteFunc(g.held, func(c change) bool { return c.path == config && c.hooksPath != "" })
	g.held = append(g.held, change{path: config, hooksPath: folder, inPlace: true})
}

// withHooksPath completes a held core.hooksPath, against the config as it is now.
func withHooksPath(c change) change {
	before, _ := gitfiles.ReadSmall(c.path)
	c.before = textState(before)
	if before != "" && !strings.HasSuffix(before, "\n") {
		before += "\n"
	}
	c.after = textState(before + "[core]\n\thooksPath = " + c.hooksPath + "\n")
	return c
}

// watchHookDir guards the folder that a config now names for hooks.
func (g *Guard) watchHookDir(config string, content []byte) {
	folder := gitfiles.Value(gitfiles.Parse(string(content)), hooksPath)
	if folder == "" {
		return
	}
	for _, root := range g.config.Roots {
		dir := gitfiles.Resolve(folder, root)
		isRootsConfig := slices.Contains(gitfiles.Find(root).Configs(), config)
		if isRootsConfig && g.root(dir) != "" && g.root(dir) != dir && !slices.Contains(g.hookDirs, dir) {
			g.hookDirs = append(slices.Clip(g.hookDirs), dir)
		}
	}
}

// overwrite keeps the file, since a new one would lose the mount.
func overwrite(path string, before, after []byte) error {
	if bytes.Equal(before, after) && exists(path) {
		return nil
	}
	dir, err := nofollow.OpenDir("", filepath.Dir(path), false)
	if err != nil {
		return err
	}
	defer dir.Close()
	f, err := dir.OpenFile(filepath.Base(path), os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	if _, err = f.WriteAt(after, 0); err != nil {
		f.WriteAt(before, 0)
		after = before
	}
	return errors.Join(err, f.Truncate(int64(len(after))), f.Close())
}

// touchOwnConfig refuses all but git's test of whether files have modes here,
// which flips a bit of the config's and flips it back.
func (g *Guard) touchOwnConfig(action executor.Action, path string, byGit bool) error {
	info, err := os.Lstat(path)
	if action != executor.Chmod || !byGit || err != nil || !info.Mode().IsRegular() {
		return fmt.Errorf("%s is protected; change it with `git config`, which asks the user if a setting could run a program", path)
	}
	if err := os.Chmod(path, info.Mode()^0o100); err != nil {
		return err
	}
	return errDone
}

// replaceNestedConfig lets git change another repository's config. Harmless
// steps are kept, so that putting back a later one leaves a working repository.
func (g *Guard) replaceNestedConfig(path string) error {
	e, err := g.record(executor.Rename, path, g.classify(path), false)
	if err != nil {
		return err
	}
	next, err := readState(path + ".lock")
	if err == nil && g.harmlessConfig(e, next) {
		e.before = next
		e.moved = state{}
	}
	return nil
}

// harmlessConfig lets a repository that a command clones say where it came from.
func (g *Guard) harmlessConfig(e *entry, after state) bool {
	ofClones := func(setting gitfiles.Entry) bool {
		switch setting.Pattern() {
		case "remote.*.url":
			return gitfiles.Address(setting.Value)
		case "core.worktree":
			return g.root(gitfiles.Resolve(setting.Unquoted(), e.gitDir)) != ""
		case "core.bare", "commit.gpgsign", "tag.gpgsign":
			return true
		}
		return false
	}
	if e.own {
		ofClones = nil
	}
	return after.regular() && gitfiles.HarmfulKeys(string(g.settled(e.path).Data), string(after.Data), ofClones) == nil
}
