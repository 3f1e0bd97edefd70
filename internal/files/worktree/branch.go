package worktree

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// DefaultBranch is where Branch puts the work if it is given no name.
func (t *Tree) DefaultBranch() string { return "hame/" + t.name }

// RefUpdater runs `git update-ref` with these arguments in the original.
type RefUpdater func(ctx context.Context, args ...string) error

// Branch puts the copy's commits on a branch of the original's repository, and one more
// with the files that it has changed. It makes no branch if that would hold nothing new. Commits
// that are not on that branch get their own. update may be nil.
func (t *Tree) Branch(ctx context.Context, name, message string, update RefUpdater) (*Report, error) {
	r := t.report()
	if !slices.Contains(t.Repositories, ".") {
		return r, fmt.Errorf("%s is no git repository, so it can have no branch", t.Original)
	}
	return r, t.locked(ctx, func(b *base) error {
		previous, err := t.ownBranch(ctx, b, name)
		if err != nil {
			return err
		}
		r.Conflicts = append(r.Conflicts, t.unresolved(b)...)
		if len(r.Conflicts) > 0 {
			return ErrConflict
		}
		edits, err := t.forBranch(ctx, b, r)
		if err != nil {
			return err
		}
		unsaved, err := t.fetch(ctx, ".")
		if err != nil {
			return err
		}
		commit, err := t.commit(ctx, b, edits, message, r)
		if err != nil {
			return err
		}
		r.Refs, err = t.otherBranches(ctx, unsaved, commit, update)
		if err != nil || commit == "" {
			return err
		}
		if err := t.moveBranch(ctx, name, previous, commit, update); err != nil {
			return err
		}
		r.Branch = name
		r.Applied = true
		b.Applied = append(b.Applied, applied{Time: time.Now(), Edits: edits, Branch: name, Commit: commit, Previous: previous})
		return b.save()
	})
}

// otherBranches gives the original the branches that the copy has made, under their own names
// where those are free. A commit that is on the main one needs no made-up name.
func (t *Tree) otherBranches(ctx context.Context, unsaved []ref, main string, update RefUpdater) (names []string, err error) {
	g := git{dir: t.Original}
	for _, r := range unsaved {
		name, isBranch := strings.CutPrefix(r.name, "refs/heads/")
		if _, err := g.run(ctx, "", "rev-parse", "--verify", "--quiet", r.name); err == nil || !isBranch {
			if _, err := g.run(ctx, "", "merge-base", "--is-ancestor", r.commit, main); err == nil {
				continue
			}
			name = fmt.Sprintf("%s-%.8s", t.DefaultBranch(), r.commit)
		}
		if err := t.moveBranch(ctx, name, "", r.commit, update); err != nil {
			return names, err
		}
		names = append(names, "refs/heads/"+name)
	}
	nested, err := t.saveCommits(ctx, slices.DeleteFunc(slices.Clone(t.Repositories), func(path string) bool { return path == "." }))
	return append(names, nested...), err
}

// ownBranch returns where a branch is, and fails unless it is new or as an earlier Branch left it.
func (t *Tree) ownBranch(ctx context.Context, b *base, name string) (commit string, err error) {
	g := git{dir: t.Original}
	if _, err := g.run(ctx, "", "check-ref-format", "refs/heads/"+name); err != nil || strings.HasPrefix(name, "-") {
		return "", fmt.Errorf("%q cannot name a branch", name)
	}
	commit, err = g.run(ctx, "", "rev-parse", "--verify", "--quiet", "refs/heads/"+name)
	if err != nil || slices.ContainsFunc(b.Applied, func(a applied) bool { return a.Branch == name && a.Commit == commit }) {
		return commit, nil
	}
	return "", fmt.Errorf("there is a branch %s already; choose another name", name)
}

// moveBranch fails if the branch is not at from, or is checked out. An empty commit stands for no branch.
func (t *Tree) moveBranch(ctx context.Context, name, from, to string, update RefUpdater) error {
	g := git{dir: t.Original}
	if at, _ := g.run(ctx, "", "for-each-ref", "--format=%(worktreepath)", "refs/heads/"+name); at != "" {
		return fmt.Errorf("the branch %s is checked out in %s; switch to another first", name, at)
	}
	args := []string{"-m", "hame apply", "refs/heads/" + name, to, from}
	if to == "" {
		args = []string{"-d", "refs/heads/" + name, from}
	}
	if update != nil {
		return update(ctx, args...)
	}
	_, err := g.run(ctx, "", append([]string{"update-ref"}, args...)...)
	return err
}

// forBranch returns the changed files that a commit can hold, and reports the others as left.
func (t *Tree) forBranch(ctx context.Context, b *base, r *Report) (edits []edit, err error) {
	s, err := t.work(ctx, b)
	ignored := t.ignored()
	for _, c := range s.changes {
		switch {
		case !isFile(c.base) && !isFile(c.now):
		case ignored(c.path):
			r.Left = append(r.Left, Conflict{Path: c.path, Reason: "ignored by git"})
		case t.inNestedRepository(c.path):
			r.Left = append(r.Left, Conflict{Path: c.path, Reason: "in another repository"})
		default:
			edits = append(edits, edit{Path: c.path, Base: c.base, Taken: c.now})
			r.Changes = append(r.Changes, Change{Path: c.path, Status: status(c.base, c.now)})
		}
	}
	return edits, err
}

func (t *Tree) inNestedRepository(path string) bool {
	for dir := filepath.Dir(path); dir != "."; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(t.Dir(), dir, ".git")); err == nil {
			return true
		}
	}
	return false
}

// commit returns "" if the user's HEAD has all of it.
func (t *Tree) commit(ctx context.Context, b *base, edits []edit, message string, r *Report) (string, error) {
	all, _, err := t.refs(ctx, ".")
	if err != nil {
		return "", err
	}
	var head string
	if len(all) > 0 && all[0].name == "HEAD" {
		head = all[0].commit
	}
	g := git{dir: t.Original}
	if _, err := g.run(ctx, "", "cat-file", "-e", head); head != "" && err != nil { // The user's git has pruned it.
		if err := t.fetchCommits(ctx, ".", head); err != nil {
			return "", err
		}
	}
	paths, ancestors := t.touched(ctx, b, edits, head)
	tree, mixed, err := t.writeTree(ctx, b, head, paths, ancestors)
	if err != nil {
		return "", err
	}
	for i, c := range r.Changes {
		r.Changes[i].Merged = slices.Contains(mixed, c.Path)
	}
	if before, _ := g.run(ctx, "", "rev-parse", "--verify", "--quiet", head+"^{tree}"); before == tree {
		if _, err := g.run(ctx, "", "merge-base", "--is-ancestor", head, "HEAD"); err == nil {
			return "", nil
		}
		return head, nil
	}
	if _, err := g.run(ctx, "", "var", "GIT_COMMITTER_IDENT"); err != nil {
		g.env = []string{"GIT_AUTHOR_NAME=hame", "GIT_AUTHOR_EMAIL=hame@localhost", "GIT_COMMITTER_NAME=hame", "GIT_COMMITTER_EMAIL=hame@localhost"}
	}
	args := []string{"commit-tree", "--no-gpg-sign", tree}
	if head != "" {
		args = append(args, "-p", head)
	}
	return g.run(ctx, message+"\n", args...)
}
