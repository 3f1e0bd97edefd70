package guard

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hame/hame/internal/files/gitfiles"
	"github.com/hame/hame/internal/process/proxy"
)

// window is the time in which commands change a history. The commits that
// appear in it are theirs, unless a remote has them too.
type window struct {
	// tips lead to the commits that have been accounted for.
	tips []string
	// failed is set if new commits could not be told from old ones.
	failed bool
}

func (g *Guard) openWindow(gitDir string) {
	if g.windows[gitDir] != nil {
		return
	}
	tips, _ := g.repository(gitDir).tips() // With none, every commit counts as new.
	g.windows[gitDir] = &window{tips: tips}
}

// moveWindow keeps a repository's past when its folder is renamed.
func (g *Guard) moveWindow(from, to string) {
	g.openWindow(from)
	g.windows[to] = &window{tips: g.windows[from].tips}
	for r := range g.ledger.all() {
		if r.GitDir == from {
			r.GitDir = to
			g.ledger.add(r)
		}
	}
}

// reviewCommits enters in the ledger the protected files that commands have
// committed, so that no later checkout brings them in unasked.
func (g *Guard) reviewCommits(o *origins) {
	for gitDir, w := range g.windows {
		r := g.repository(gitDir)
		tips, err := r.tips()
		var suspects []version
		if err == nil && !slices.Equal(tips, w.tips) {
			suspects, err = g.unvouched(o, r, tips, w.tips)
		}
		w.failed = err != nil
		if w.failed {
			continue
		}
		for _, v := range suspects {
			g.ledger.add(record{GitDir: gitDir, Path: v.path, ID: v.id})
		}
		w.tips = tips
	}
}

// unvouched returns the versions of protected files that new commits bring in,
// and that neither the user nor a remote had.
func (g *Guard) unvouched(o *origins, r repository, tips, known []string) ([]version, error) {
	fresh := slices.DeleteFunc(slices.Clone(tips), func(id string) bool { return slices.Contains(known, id) })
	if len(fresh) == 0 {
		return nil, nil
	}
	var remote []string
	isClone := len(known) == 0
	if isClone { // Its whole history need not be read.
		remote = g.remoteTips(r)
	}
	suspects, err := g.introduced(o, r, fresh, known, remote)
	if len(suspects) > 0 && !isClone {
		if remote = g.remoteTips(r); len(remote) > 0 {
			return g.introduced(o, r, fresh, known, remote)
		}
	}
	return suspects, err
}

func (g *Guard) introduced(o *origins, r repository, fresh, known, remote []string) ([]version, error) {
	trusted := slices.Concat(known, remote)
	commits, err := r.commits(fresh, trusted, nil)
	if err != nil {
		return nil, err
	}
	versions, err := r.versions(commits, nil)
	trees := workTrees(r.dir)
	versions = slices.DeleteFunc(versions, func(v version) bool {
		if g.classify(filepath.Join(trees[0], v.path)).kind != agentFile {
			return true
		}
		return slices.ContainsFunc(trees, func(tree string) bool { return g.userHas(filepath.Join(tree, v.path), v.id) })
	})
	var paths []string
	for _, v := range versions {
		paths = append(paths, v.path)
	}
	slices.Sort(paths)
	past := o.past(r, trusted, slices.Compact(paths))
	return slices.DeleteFunc(versions, func(v version) bool {
		path := filepath.Join(trees[0], v.path)
		if slices.Contains(past[v.path], v.id) || o.isMergeOfPast(r, path, v.id, past[v.path]) {
			return true
		}
		if len(past[v.path]) == 0 || len(trusted) == 0 {
			return false
		}
		renamed := o.pastUnderOldNames(r, trusted, v.path)
		return renamed != nil && o.isMergeOfPast(r, path, v.id, slices.Concat(past[v.path], renamed))
	}), err
}

// userHas reports whether a version is, or once was, in force at path.
func (g *Guard) userHas(path, id string) bool {
	return g.ledger.accepts(path, id) || slices.Contains(blobIDs(g.settled(path)), id)
}

// workTrees returns the working trees of a git folder, the main one first.
func workTrees(gitDir string) []string {
	trees := []string{filepath.Dir(gitDir)}
	if tree := gitfiles.Value(gitfiles.ReadConfig(gitDir+"/config"), "core.worktree"); tree != "" {
		trees[0] = gitfiles.Resolve(tree, gitDir)
	}
	linked, _ := os.ReadDir(gitDir + "/worktrees")
	for _, entry := range linked {
		link := gitfiles.Pointer(filepath.Join(gitDir, "worktrees", entry.Name(), "gitdir"))
		if _, _, common := workTree(link); link != "" && common == gitDir {
			trees = append(trees, filepath.Dir(link))
		}
	}
	return trees
}

// remoteTips asks the repository's remotes what they have. Its own record of
// that is one that commands can write.
func (g *Guard) remoteTips(r repository) (tips []string) {
	for _, setting := range gitfiles.ReadConfig(r.dir + "/config") {
		if setting.Pattern() != "remote.*.url" {
			continue
		}
		address := g.independent(setting.Unquoted(), workTrees(r.dir)[0])
		if address == "" {
			continue
		}
		listing, _ := r.run(nil, "ls-remote", "--", address)
		for line := range strings.Lines(string(listing)) {
			id, _, _ := strings.Cut(line, "\t")
			tips = append(tips, id)
		}
	}
	return tips
}

// independent returns the address of a remote that commands can read without a
// question, and that is not theirs to write. Otherwise it returns "".
func (g *Guard) independent(address, tree string) string {
	u, err := url.Parse(address)
	switch {
	case err != nil || !gitfiles.Address(address):
		return ""
	case u.Scheme == "" || u.Scheme == "file":
		path := gitfiles.Resolve(u.Path, tree)
		if !exists(path) || g.config.Writable(path) {
			return ""
		}
		return path
	case u.Scheme != "https" && u.Scheme != "http" || proxy.Loopback(u.Hostname()):
		return ""
	}
	if !g.config.Granted(strings.ToLower(u.Hostname()), proxy.Port(u)) {
		return ""
	}
	return address
}
