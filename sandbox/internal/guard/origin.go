package guard

import (
	"path/filepath"
	"slices"
	"strings"
)

// origins finds out whether agents' files came from the user. It serves one
// settling, and reads each history at most once for all its files.
type origins struct {
	guard *Guard
	// paths are those in question, relative to their trees, by git folder.
	paths map[string][]string
	// histories has the trusted versions of those paths, by git folder.
	histories map[string]map[string][]string
}

func (g *Guard) newOrigins(entries []*entry) *origins {
	o := &origins{guard: g, paths: map[string][]string{}, histories: map[string]map[string][]string{}}
	for _, e := range entries {
		if top, _, common := workTree(e.path); top != "" {
			o.paths[common] = append(o.paths[common], relative(top, e.path))
		}
	}
	return o
}

func relative(top, path string) string {
	rel, _ := filepath.Rel(top, path)
	return rel
}

// trusts reports whether a change needs no consent.
func (o *origins) trusts(e *entry, after state) bool {
	g := o.guard
	if !after.Exists && !exists(e.folder) {
		return true
	}
	ids := blobIDs(after)
	if after.Exists && (g.userHad(e.path, ids) || g.copiesOwn(e, after)) {
		return true
	}
	top, gitDir, common := workTree(e.path)
	if top == "" || !o.accountedFor(common) {
		return false
	}
	r := g.repository(gitDir)
	path := relative(top, e.path)
	if !after.Exists {
		return e.byGit && o.trustsRemoval(e, r, common, path)
	}
	if o.atHead(r, common, path, ids) || containsAny(o.history(common)[path], ids) {
		return true
	}
	if !e.byGit || !after.regular() {
		return false
	}
	past := o.history(common)[path]
	if o.isMerge(r, e.path, path, after.Data, past) {
		return true
	}
	shared := g.repository(common)
	tips, _ := shared.tips()
	renamed := o.pastUnderOldNames(shared, tips, path)
	return renamed != nil && o.isMerge(r, e.path, path, after.Data, slices.Concat(past, renamed))
}

// pastUnderOldNames returns the versions of the protected files that the user renamed to path. A
// merge brings changes to those across.
func (o *origins) pastUnderOldNames(r repository, tips []string, path string) (ids []string) {
	out, _ := r.run(tips, "log", "--stdin", "--ignore-missing", "--follow", "--diff-filter=R", "--raw", "--no-abbrev", "-z", "--format=", "--", path)
	var names []string
	// Each rename is ":MODE MODE ID ID STATUS", the old name and the new.
	for rename := range slices.Chunk(strings.Split(string(out), "\x00"), 3) {
		fields := strings.Fields(rename[0])
		if len(rename) != 3 || len(fields) != 5 || o.rejected(r.dir, rename[2], fields[3]) {
			continue
		}
		// Under a name that is not protected, commands may have committed anything.
		if o.guard.classify(filepath.Join(workTrees(r.dir)[0], rename[1])).kind == agentFile {
			names = append(names, rename[1])
		}
	}
	for _, versions := range o.past(r, tips, names) {
		ids = append(ids, versions...)
	}
	return ids
}

func (g *Guard) userHad(path string, ids []string) bool {
	return slices.ContainsFunc(ids, func(id string) bool { return g.ledger.accepts(path, id) })
}

// copiesOwn reports whether a file is a copy of the project's own, as in a build
// folder or a second clone. It says nothing that is not in force already.
func (g *Guard) copiesOwn(e *entry, after state) bool {
	original := g.root(e.path) + e.path[len(e.folder):]
	return !e.own && !e.before.Exists && after.regular() && after.sameContent(g.settled(original))
}

// accountedFor reports whether the ledger knows of all that commands committed in a history.
func (o *origins) accountedFor(common string) bool {
	g := o.guard
	if w := g.windows[common]; w != nil && w.failed {
		return false
	}
	return g.watchedGitDir(common) || !g.config.Writable(common)
}

// trustsRemoval lets git remove a file that it can bring back, if the user has
// been without that file before.
func (o *origins) trustsRemoval(e *entry, r repository, common, path string) bool {
	versions := o.history(common)[path]
	if !containsAny(versions, blobIDs(e.before)) && !o.rejected(common, path, blobIDs(e.before)...) {
		return false
	}
	if slices.Contains(versions, absent) || o.guard.ledger.accepts(e.path, absent) {
		return true
	}
	commits, err := r.words(nil, "rev-list", "--ignore-missing", "-1", "HEAD", "--", path)
	return err == nil && len(commits) == 0
}

// atHead spares a checkout the walk through history.
func (o *origins) atHead(r repository, common, path string, ids []string) bool {
	if o.histories[common] != nil || len(o.paths[common]) > 4 {
		return false
	}
	found, _ := r.words(nil, "rev-parse", "--quiet", "--verify", "HEAD:"+path)
	return containsAny(found, ids) && !o.rejected(common, path, found...)
}

func (o *origins) rejected(common, path string, ids ...string) bool {
	return slices.ContainsFunc(ids, func(id string) bool {
		return o.guard.ledger.all()[record{GitDir: common, Path: path, ID: id}]
	})
}

func (o *origins) history(common string) map[string][]string {
	if o.histories[common] == nil {
		r := o.guard.repository(common)
		tips, _ := r.tips()
		o.histories[common] = o.past(r, tips, o.paths[common])
	}
	return o.histories[common]
}

// past returns, by path, the ids of the versions that tips lead to, without those
// that were committed without consent.
func (o *origins) past(r repository, tips, paths []string) map[string][]string {
	const batch = 500 // Paths in one command line.
	ids := map[string][]string{}
	if len(tips) == 0 {
		return ids
	}
	for some := range slices.Chunk(paths, batch) {
		commits, _ := r.commits(tips, nil, some)
		versions, _ := r.versions(commits, some)
		for _, v := range versions {
			if !slices.Contains(ids[v.path], v.id) && !o.rejected(r.dir, v.path, v.id) {
				ids[v.path] = append(ids[v.path], v.id)
			}
		}
	}
	return ids
}

func containsAny(list, wanted []string) bool {
	return slices.ContainsFunc(wanted, func(s string) bool { return slices.Contains(list, s) })
}
