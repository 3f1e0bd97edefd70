package undo

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hame/hame/internal/files/gitfiles"
	"github.com/hame/hame/internal/files/journal"
)

// gitPath is a path in a repository's own folder. Both fields are empty for any other.
type gitPath struct {
	// dir is the folder with HEAD, which for a submodule or worktree lies inside .git.
	dir, name string
}

func gitPathOf(path string) gitPath {
	at := strings.Index(path+"/", "/.git/")
	if at < 0 {
		return gitPath{}
	}
	end := at + len("/.git")
	rest := path[end:]
	if strings.HasPrefix(rest, "/modules/") || strings.HasPrefix(rest, "/worktrees/") {
		first := strings.LastIndexByte(rest, '/')
		for _, folder := range []string{"/logs/", "/refs/", "/lfs/", "/objects/", "/reftable/"} {
			if i := strings.Index(rest+"/", folder); i >= 0 {
				first = min(first, i)
			}
		}
		end += first
	}
	return gitPath{dir: path[:end], name: strings.TrimPrefix(path[end:], "/")}
}

func (p gitPath) isIndex() bool { return p.name == "index" }

// isObject is true for what git names by its content, and the folders of that.
func (p gitPath) isObject() bool {
	name := strings.TrimPrefix(p.name, "lfs/")
	derived := strings.HasPrefix(name, "objects/info") || strings.Contains(name, "multi-pack-index") || strings.Contains(name, "/tmp_")
	return within("/"+name, "/objects") && !derived
}

// gitMerger reverts changes to git's files. Each holds many facts, and the user's own
// git rewrites them all the time, so they are merged and not merely compared.
type gitMerger struct {
	reversal *reversal
	indexes  *indexes
	// builtOn are the repositories whose HEAD the user has moved since the span at hand.
	builtOn map[string]bool
	// newObjects are what the agent added. The user's later work may rest on them.
	newObjects []change
	// created are the repositories that the agent made.
	created map[string]bool
	// mergedStash are the repositories whose list of stashes was merged.
	mergedStash map[string]bool
}

func newGitMerger(ctx context.Context, r *reversal) *gitMerger {
	return &gitMerger{reversal: r, indexes: &indexes{ctx: ctx}, builtOn: map[string]bool{}, created: map[string]bool{}, mergedStash: map[string]bool{}}
}

func (g *gitMerger) close() { g.indexes.close() }

func (g *gitMerger) text(path string) string { return textOf(g.reversal.at(path).want) }

func textOf(s journal.State) string {
	content, _ := s.Bytes()
	return string(content)
}

// revert reports false for a change that needs no special care.
func (g *gitMerger) revert(c change) bool {
	p := gitPathOf(c.Path)
	if p.dir == "" || c.cannot != "" {
		return false
	}
	e := g.reversal.at(c.Path)
	if strings.Contains(p.dir, "/.git/worktrees/") && c.Path != p.dir && g.reversal.at(p.dir).want.Kind == 0 && c.Before.Kind != 0 {
		return true // The worktree has been removed since, as a subagent's is.
	}
	if p.name == "" {
		g.created[c.Path] = c.Before.Kind == 0
	}
	switch {
	case p.isObject() && c.Before.Kind == 0:
		g.newObjects = append(g.newObjects, c)
	case p.isObject():
		if e.want.Kind == 0 {
			e.want = c.Before
		}
	case strings.HasPrefix(p.name, "refs/") && e.want.Kind == 0 && c.After.Kind == journal.File:
		return g.revertPackedSince(p, c)
	case g.reversal.kept[c.Path] == mayHoldWork:
	case c.Unsealed || e.want.Same(c.After) || e.want.Same(c.Before) || c.Before.Kind == journal.Folder || c.After.Kind == journal.Folder:
		return false
	case p.isIndex():
		merged, err := g.indexes.merge(p.dir, c.Before, c.After, e.want)
		if err != nil {
			return false
		}
		e.want = merged
	case p.name == "packed-refs":
		return mergeText(e, c, mergePackedRefs)
	case p.name == "logs/HEAD":
		return mergeText(e, c, mergeLog)
	case p.name == "logs/refs/stash":
		g.mergedStash[p.dir] = mergeText(e, c, mergeLog)
		return g.mergedStash[p.dir]
	default:
		// Git's notes on its last command, and logs, of which the user's own are worth more.
		return strings.HasPrefix(p.name, "logs/") || slices.Contains([]string{"ORIG_HEAD", "FETCH_HEAD", "COMMIT_EDITMSG", "AUTO_MERGE"}, p.name)
	}
	return true
}

func mergeText(e *edit, c change, merge func(before, after, now string) string) bool {
	var texts [3]string
	for i, state := range []journal.State{c.Before, c.After, e.want} {
		content, err := state.Bytes()
		if err != nil {
			return false
		}
		texts[i] = string(content)
	}
	e.setText(merge(texts[0], texts[1], texts[2]))
	return true
}

// setText makes the target a file with that text, or with none no file.
func (e *edit) setText(text string) {
	switch {
	case text == "":
		e.want = journal.State{}
	case e.want.Kind == journal.File:
		e.want = e.want.Holding([]byte(text))
	default:
		e.want = journal.State{Kind: journal.File, Perm: 0o644}.Holding([]byte(text))
	}
}

// revertPackedSince reverts a ref that git has meanwhile moved into packed-refs.
func (g *gitMerger) revertPackedSince(p gitPath, c change) bool {
	e := g.reversal.at(c.Path)
	packed := packedValue(g.text(p.dir+"/packed-refs"), p.name)
	if packed == "" || packed != strings.TrimSpace(textOf(c.After)) {
		return false
	}
	if c.Before.Kind != 0 {
		e.want = c.Before
		return true
	}
	// The ref was new, or was packed then too. Its log, which is reverted by now, tells which.
	g.setRef(p, logTip(g.text(p.dir+"/logs/"+p.name)))
	return true
}

func (g *gitMerger) setRef(p gitPath, value string) {
	if value != "" {
		g.reversal.at(p.dir + "/" + p.name).setText(value + "\n")
		return
	}
	g.reversal.at(p.dir + "/" + p.name).setText("")
	if packed := g.text(p.dir + "/packed-refs"); packedValue(packed, p.name) != "" {
		g.reversal.at(p.dir + "/packed-refs").setText(withoutRef(packed, p.name))
	}
}

// held returns the paths of a span that must stay, and why. If the span moved HEAD, and
// the user has gone on from there, HEAD, the index and the files must still agree.
func (g *gitMerger) held(changes []change) map[string]string {
	byPath := map[string]change{}
	dirs := map[string]bool{}
	for _, c := range changes {
		byPath[c.Path] = c
		if p := gitPathOf(c.Path); p.name == "HEAD" || p.name == "logs/HEAD" || p.isIndex() {
			dirs[p.dir] = true
		}
	}
	held := map[string]string{}
	g.holdStash(changes, held)
	for dir := range dirs {
		pointers := g.pointers(dir)
		moved := slices.ContainsFunc(pointers[:3], func(path string) bool { return g.moves(byPath[path]) })
		g.builtOn[dir] = g.builtOn[dir] || moved && slices.ContainsFunc(pointers[:3], func(path string) bool { return g.movedSince(byPath[path]) })
		if !g.builtOn[dir] {
			continue
		}
		for _, path := range append(pointers, dir+"/index") {
			held[path] = builtOn
		}
		// The agent's commit may have taken in work that has since left the working tree.
		for _, c := range changes {
			if p := gitPathOf(c.Path); moved && c.After.Kind == journal.File && strings.HasPrefix(strings.TrimPrefix(p.name, "logs/"), "refs/heads/") && within(dir, p.dir) {
				held[c.Path] = builtOn
			}
		}
		if index, ok := byPath[dir+"/index"]; ok && moved {
			g.holdCheckedOut(dir, index, byPath, held)
		}
	}
	return held
}

// holdStash keeps a stash of the span's if a file that went into it cannot be put back.
func (g *gitMerger) holdStash(changes []change, held map[string]string) {
	stranded := func(c change) bool {
		if c.Unsealed || c.Before.Kind != journal.File || gitPathOf(c.Path).dir != "" {
			return false
		}
		now := g.reversal.at(c.Path).want
		return g.reversal.kept[c.Path] != "" || !now.SameContent(c.After) && !now.SameContent(c.Before)
	}
	for _, c := range changes {
		if p := gitPathOf(c.Path); p.name == "logs/refs/stash" && c.After.Size > c.Before.Size && slices.ContainsFunc(changes, stranded) {
			held[c.Path] = mayHoldWork
			held[p.dir+"/refs/stash"] = mayHoldWork
		}
	}
}

// pointers returns HEAD, its log, the branch that it names, and that branch's log.
func (g *gitMerger) pointers(dir string) []string {
	branch := strings.TrimSpace(strings.TrimPrefix(g.text(dir+"/HEAD"), "ref:"))
	common := dir
	if pointer := gitfiles.Pointer(dir + "/commondir"); pointer != "" {
		common = pointer
	}
	return []string{dir + "/HEAD", dir + "/logs/HEAD", common + "/" + branch, common + "/logs/" + branch}
}

// position is what one of a repository's pointers says of where HEAD is.
func position(path string, s journal.State) string {
	if strings.HasSuffix(path, "/logs/HEAD") {
		return logTip(textOf(s))
	}
	return textOf(s)
}

func (g *gitMerger) moves(c change) bool {
	return c.Path != "" && !c.Unsealed && c.After.Kind != 0 && position(c.Path, c.Before) != position(c.Path, c.After)
}

func (g *gitMerger) movedSince(c change) bool {
	if c.Path == "" || c.Unsealed || c.After.Kind == 0 {
		return false
	}
	now := g.reversal.at(c.Path).want
	// A branch that is back where it was has been reset. A switch back leaves the agent's branch standing.
	reset := position(c.Path, now) == position(c.Path, c.Before) && gitPathOf(c.Path).name != "HEAD"
	return now.Kind != 0 && position(c.Path, now) != position(c.Path, c.After) && !reset
}

// holdCheckedOut holds the files that changed with the index. A file whose old
// content git does not have is not held, since it would be lost.
func (g *gitMerger) holdCheckedOut(dir string, index change, byPath map[string]change, held map[string]string) {
	before, beforeErr := g.indexes.entries(dir, index.Before)
	after, afterErr := g.indexes.entries(dir, index.After)
	if beforeErr != nil || afterErr != nil {
		return
	}
	tree := workTree(dir)
	for path, c := range byPath {
		name, inside := strings.CutPrefix(path, tree+"/")
		if inside && before[name] != after[name] && (c.Before.Kind == 0 || isBlob(c.Before, before[name])) {
			held[path] = builtOn
		}
	}
}

func workTree(dir string) string {
	if link := gitfiles.Pointer(dir + "/gitdir"); link != "" {
		return filepath.Dir(link)
	}
	if tree := gitfiles.Value(gitfiles.ReadConfig(dir+"/config"), "core.worktree"); tree != "" {
		return gitfiles.Resolve(tree, dir)
	}
	return filepath.Dir(dir)
}

// finish settles what depends on all spans.
func (g *gitMerger) finish() {
	r := g.reversal
	for dir, merged := range g.mergedStash {
		if merged && r.kept[dir+"/refs/stash"] != mayHoldWork {
			delete(r.kept, dir+"/refs/stash")
			g.setRef(gitPath{dir, "refs/stash"}, logTip(g.text(dir+"/logs/refs/stash")))
		}
	}
	for _, c := range g.newObjects {
		if g.unit(c.Path) != "" || g.gone(gitPathOf(c.Path).dir) {
			r.at(c.Path).want = journal.State{}
		}
	}
	for path, e := range r.edits {
		p := gitPathOf(path)
		if p.isIndex() && e.now.Kind != 0 && e.want.Kind != 0 && e.changes() && g.indexes.sameEntries(p.dir, e.now, e.want) {
			e.want = e.now // Git has only refreshed it.
		}
	}
}

// gone reports whether a repository has no HEAD after the rewind, so that nothing needs its objects.
func (g *gitMerger) gone(dir string) bool { return g.reversal.at(dir+"/HEAD").want.Kind == 0 }

// unit returns the folder that must be reverted whole or not at all, or "".
func (g *gitMerger) unit(path string) string {
	p := gitPathOf(path)
	if p.dir == "" {
		return ""
	}
	if top := path[:strings.Index(path+"/", "/.git/")+len("/.git")]; g.created[top] {
		return top
	}
	if within("/"+p.name, "/reftable") {
		return p.dir + "/reftable"
	}
	return ""
}
