package guard

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hame/hame/sandbox/internal/executor"
)

const (
	maxEntries = 10_000
	// otherWays is the way out of most refusals.
	otherWays = "change it with a file tool, which asks the user, or ask to run this one command outside the sandbox"
)

// errDone, from a judge, says that the guard has made the change itself.
var errDone = errors.New("done")

// entry is a protected path that a command may have changed.
type entry struct {
	class
	path   string
	before state
	// moved is the settled state of the file that came here with its folder.
	moved state
	// source is the unprotected file of the user's that was moved here, or "".
	source string
	// byGit is set while git alone has touched the file.
	byGit bool
	// aliased is set if the file may have another name, by which it can change unseen.
	aliased bool
	// runnable is set for a hook that the guard keeps from running until it is settled.
	runnable bool
	// urgent is set if a program outside may act on the file at any time.
	urgent         bool
	first, touched time.Time
	// saved is what the checkpoint has of it, or nil.
	saved *progress
}

// overdue reports whether an entry should be settled before its command ends.
func (e *entry) overdue(running bool) bool {
	const patience = 5 * settleEvery
	idle := time.Since(e.touched) > settleEvery/2 && !openForWriting(e.path)
	return (e.urgent || !running) && (idle || time.Since(e.first) > patience)
}

// Judge gives the verdict on a system call: executor.Allow, Refuse or Done. With
// unsettled, the mounts over the call's paths must come off.
func (g *Guard) Judge(ctx context.Context, c executor.Change) (verdict int, unsettled bool) {
	path := string(c.Path)
	from := string(c.From)
	var err error
	if c.Action == executor.Rename && from == path+".lock" && slices.Contains(g.config.Configs, path) {
		err = g.replaceOwnConfig(ctx, path)
	} else {
		g.mu.Lock()
		err = g.judge(c.Action, path, from, c.ByGit)
		g.save()
		unsettled = g.classify(path).protected() || g.classify(from).protected()
		g.mu.Unlock()
	}
	switch {
	case err == nil:
		return executor.Allow, unsettled
	case errors.Is(err, errDone):
		return executor.Done, false
	}
	g.config.Note(err.Error())
	return executor.Refuse, false
}

func (g *Guard) judge(action executor.Action, path, from string, byGit bool) error {
	switch {
	case g.closed:
		return errors.New("the sandbox is closing")
	case action == executor.Remove && !exists(path):
		return nil // The call will fail by itself.
	case action == executor.Link && g.classify(from).protected():
		return fmt.Errorf("%s is protected, so it cannot have a hard link; copy it instead", from)
	case action == executor.Rename && isDir(from):
		return g.moveFolder(from, path, byGit)
	case action == executor.Rename:
		if g.classify(path).kind == gitConfig && from == path+".lock" {
			return g.replaceNestedConfig(path)
		}
		if err := g.change(executor.Remove, from, byGit); err != nil {
			return err
		}
		defer g.noteSource(path, from)
	}
	return g.change(action, path, byGit)
}

// noteSource remembers where a file came from, so that undoing the move does not delete it.
// One that the command has just written is only its temporary copy.
func (g *Guard) noteSource(path, from string) {
	info, err := os.Lstat(from)
	if e := g.journal[path]; e != nil && err == nil && info.ModTime().Before(g.began) && !g.classify(from).protected() {
		e.source = from
	}
}

// change judges what happens to one path.
func (g *Guard) change(action executor.Action, path string, byGit bool) error {
	c := g.classify(path)
	onFolder := action == executor.MakeDir || isDir(path) && action != executor.Rename
	becomesLink := action == executor.MakeNode || action == executor.Link || action == executor.Rename
	switch {
	case c.kind == sealed:
		return protectedError(path)
	case !c.protected() && becomesLink && g.leadsToOwn(path):
		return fmt.Errorf("%s cannot be replaced, since protected files belong in it; ask to run this one command outside the sandbox", path)
	case c.kind == free:
		return nil
	case c.kind == history && action == executor.MakeNode && !byGit:
		return fmt.Errorf("%s cannot be a link, since git would then keep its history elsewhere", path)
	case c.kind == history:
		g.openWindow(c.gitDir)
		return nil
	case slices.Contains(g.config.Configs, path):
		return g.touchOwnConfig(action, path, byGit)
	case onFolder:
		return g.changeFolder(action, path, c)
	case c.kind == pointer && g.leadsToOwn(path):
		return protectedError(path)
	case c.kind == hook && c.own:
		return g.touchOwnHook(action, path, c, byGit)
	case !byGit && g.tracked(path) && !g.newInstructions(action, path):
		return protectedError(path)
	}
	_, err := g.record(action, path, c, byGit)
	return err
}

func protectedError(path string) error {
	return fmt.Errorf("%s is protected, since it configures git or an agent, or the settings say so; %s", path, otherWays)
}

// newInstructions reports whether a command adds a file such as AGENTS.md.
// Project templates do, and would stop half-way if it failed.
func (g *Guard) newInstructions(action executor.Action, path string) bool {
	if !strings.HasSuffix(path, ".md") || !slices.Contains(g.config.Tracked, path) {
		return false
	}
	if e := g.journal[path]; e != nil {
		return !e.before.Exists
	}
	return action != executor.Remove && !exists(path)
}

func (g *Guard) changeFolder(action executor.Action, path string, c class) error {
	if c.kind == gitConfig || c.kind == pointer && filepath.Base(path) == "commondir" {
		return protectedError(path)
	}
	if action == executor.MakeDir && c.kind == agentFile && len(g.newDirs) < maxEntries {
		g.newDirs = append(g.newDirs, path)
	}
	return nil
}

// record notes the state of a path before its first change.
func (g *Guard) record(action executor.Action, path string, c class, byGit bool) (*entry, error) {
	e := g.journal[path]
	if e == nil {
		if len(g.journal) >= maxEntries {
			return nil, fmt.Errorf("one command may change at most %d protected files; ask to run it outside the sandbox", maxEntries)
		}
		before, err := readState(path)
		if err != nil {
			return nil, fmt.Errorf("%s is protected, and could not be put back after a change (%w); %s", path, err, otherWays)
		}
		e = &entry{class: c, path: path, before: before, byGit: true, first: time.Now()}
		e.urgent = c.own || c.kind == gitConfig && before.Exists
		g.journal[path] = e
	}
	e.byGit = e.byGit && byGit
	e.aliased = e.aliased || action == executor.Link || action == executor.Rename
	e.touched = time.Now()
	g.unsaved = append(g.unsaved, e)
	g.settleSoon()
	return e, nil
}

// settled returns a path's state without the changes that are yet to be judged.
func (g *Guard) settled(path string) state {
	if e := g.journal[path]; e != nil && e.moved.Exists {
		return e.moved
	} else if e != nil {
		return e.before
	}
	s, _ := readState(path)
	return s
}

// moveFolder judges a rename as a change to each file in the folder.
func (g *Guard) moveFolder(from, to string, byGit bool) error {
	return filepath.WalkDir(from, func(source string, d fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return fmt.Errorf("%s cannot be renamed, since it may hold protected files: %w", from, err)
		}
		target := to + source[len(from):]
		if d.IsDir() {
			return g.enterMovedFolder(source, target, byGit)
		}
		old := g.classify(source)
		c := g.classify(target)
		if g.pinned(target, c, byGit) {
			return protectedError(target)
		}
		if !old.protected() && !c.protected() && !g.leadsToOwn(target) {
			return nil
		}
		moved := g.settled(source)
		if err := g.change(executor.Remove, source, byGit); err != nil {
			return err
		}
		if err := g.change(executor.Rename, target, byGit); err != nil {
			return err
		}
		g.noteSource(target, source)
		if e := g.journal[target]; e != nil && old.kind == c.kind && !c.own {
			e.moved = moved
		}
		return nil
	})
}

// pinned reports whether a path may neither come nor go with a renamed folder.
func (g *Guard) pinned(path string, c class, byGit bool) bool {
	return c.kind == sealed || c.kind == hook && c.own || !byGit && g.tracked(path)
}

func (g *Guard) enterMovedFolder(source, target string, byGit bool) error {
	old := g.classify(source)
	c := g.classify(target)
	switch {
	case g.pinned(source, old, byGit):
		return protectedError(source)
	case g.pinned(target, c, byGit) || c.kind == gitConfig:
		return protectedError(target)
	case c.gitDir == target && old.gitDir == source:
		g.moveWindow(source, target)
	case c.gitDir != "":
		g.openWindow(c.gitDir)
	}
	name := filepath.Base(source)
	if executor.Installed(name) && executor.Installed(filepath.Base(target)) && !c.protected() && c.gitDir == "" {
		return fs.SkipDir
	}
	return nil
}
