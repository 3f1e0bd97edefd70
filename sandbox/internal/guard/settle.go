package guard

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/hame/hame/internal/files/gitfiles"
)

// settle judges the chosen entries, and puts back what may not stay.
func (g *Guard) settle(chosen func(*entry) bool) {
	byKind := map[kind][]*entry{}
	for _, e := range g.journal {
		if chosen(e) {
			byKind[e.kind] = append(byKind[e.kind], e)
		}
	}
	for _, k := range []kind{pointer, gitConfig, hook} {
		g.settleEntries(byKind[k], nil)
	}
	g.ledger.reload()
	origins := g.newOrigins(byKind[agentFile])
	g.reviewCommits(origins)
	g.settleEntries(byKind[agentFile], origins)
	if len(g.journal) == 0 {
		for _, dir := range slices.Backward(g.newDirs) {
			removeIfEmpty(dir)
		}
		g.newDirs = nil
	}
	if err := g.ledger.flush(); err != nil {
		g.config.Note(fmt.Sprintf("the record of protected files could not be saved (%v), so a later session may ask about them again", err))
	}
	if len(g.journal) == 0 {
		g.checkpoint.remove()
	}
}

func removeIfEmpty(dir string) {
	if isDir(dir) && gitfiles.Resolve(dir, "/") == dir {
		os.Remove(dir)
	}
}

func (g *Guard) settleEntries(entries []*entry, origins *origins) {
	var undo []change
	for _, e := range entries {
		var after state
		err := unlocked(g.root(e.path), e.path, func() (err error) {
			after, err = readState(e.path)
			return err
		})
		if e.runnable && after.regular() {
			after.Mode = 0o755
			if after.sameContent(e.before) {
				after.Mode = e.before.Mode
			}
		}
		if err == nil && g.mayStay(e, after, origins) {
			g.keep(e, after)
		} else {
			undo = append(undo, change{path: e.path, source: e.source, before: e.before, after: after, unread: err})
		}
	}
	// New files go first, the deepest of them first, to make room for the old ones.
	slices.SortFunc(undo, func(a, b change) int {
		return cmp.Or(cmp.Compare(order(a.before.Exists), order(b.before.Exists)), cmp.Compare(b.path, a.path))
	})
	for _, c := range undo {
		g.putBack(c)
	}
	for _, e := range entries {
		delete(g.journal, e.path)
		if e.saved != nil {
			g.checkpoint.write(savedEntry{Path: []byte(e.path), Settled: true})
		}
	}
}

func order(later bool) int {
	if later {
		return 1
	}
	return 0
}

func (g *Guard) mayStay(e *entry, after state, origins *origins) bool {
	switch {
	case after.sameContent(e.before):
		return e.kind != hook || after.Mode&0o111 == e.before.Mode&0o111
	case after.Exists && after.equal(e.moved):
		return true
	case e.kind == agentFile:
		return origins.trusts(e, after)
	case !after.Exists:
		return e.kind != hook || !e.own
	case e.kind == pointer:
		return after.regular() && g.watchedGitDir(gitfiles.Target(e.path, string(after.Data)))
	case e.kind == gitConfig:
		return g.harmlessConfig(e, after)
	}
	return isLFSHook(e.path, after) && !e.before.Exists
}

// keep cuts a file off from what could go on changing it.
func (g *Guard) keep(e *entry, after state) {
	if e.kind == agentFile && !after.sameContent(e.before) {
		g.ledger.accept(e.path, e.before) // It may come back, as from a stash.
	}
	if !after.regular() || !e.aliased && !e.runnable && !openForWriting(e.path) {
		return
	}
	if err := unlocked(g.root(e.path), e.path, func() error { return after.write(e.path) }); err != nil {
		g.config.Note(fmt.Sprintf("%s could not be rewritten: %v", e.path, err))
	}
}

func (g *Guard) putBack(c change) {
	c.copy = g.saveCopy(c)
	err := unlocked(g.root(c.path), c.path, func() error { return c.before.write(c.path) })
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		g.config.Note(fmt.Sprintf("%s is protected, but a change to it could not be undone (%v); tell the user", c.path, err))
		return
	}
	if c.source != "" && (exists(c.source) || !c.after.Exists || c.unread != nil || c.after.write(c.source) != nil) {
		c.source = ""
	}
	g.held = slices.DeleteFunc(g.held, func(old change) bool { return old.path == c.path })
	g.held = append(g.held, c)
}

// workTree returns the top of the working tree that holds path, with its git
// folder and the one that has its history.
func workTree(path string) (top, gitDir, common string) {
	for top = filepath.Dir(path); !exists(top + "/.git"); top = filepath.Dir(top) {
		if top == "/" {
			return "", "", ""
		}
	}
	gitDir = cmp.Or(gitfiles.Pointer(top+"/.git"), top+"/.git")
	return top, gitDir, cmp.Or(gitfiles.Pointer(gitDir+"/commondir"), gitDir)
}
