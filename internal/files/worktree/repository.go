package worktree

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hame/hame/internal/files/gitfiles"
)

// copyRepository gives a folder of the copy a .git folder of its own, whether the
// original is a main checkout, a linked worktree or a submodule.
func (p *projectCopy) copyRepository(path string) error {
	r := gitfiles.Find(filepath.Join(p.Original, path))
	common, err := filepath.EvalSymlinks(r.Common)
	if _, headErr := os.Stat(r.Own + "/HEAD"); r.Common == "" || err != nil || headErr != nil {
		return nil // Git would not take it for a repository either.
	}
	to := filepath.Join(p.Dir(), path, ".git")
	borrowed := p.kept("objects", strconv.Itoa(p.note(&p.Repositories, path)))
	if err := errors.Join(os.MkdirAll(to+"/objects/info", 0o755), os.Mkdir(to+"/objects/pack", 0o755), os.Symlink(common+"/objects", borrowed)); err != nil {
		return err
	}
	if err := holdObjects(common+"/objects", borrowed+heldSuffix); err != nil {
		return err
	}
	if err := os.WriteFile(to+"/objects/info/alternates", []byte(borrowed+"\n"+borrowed+heldSuffix+"\n"), 0o644); err != nil {
		return err
	}
	if err := errors.Join(copyConfig(common+"/config", to+"/config"), copyConfig(r.Own+"/config.worktree", to+"/config.worktree")); err != nil {
		return err
	}
	if r.Own == r.Common {
		return p.copier.copy(plan{from: common, to: to, take: gitEntries(func(string) bool { return true })})
	}
	return errors.Join(
		p.copier.copy(plan{from: common, to: to, take: gitEntries(sharedByWorktrees)}),
		p.copier.copy(plan{from: r.Own, to: to, take: gitEntries(func(path string) bool { return !sharedByWorktrees(path) })}),
	)
}

const heldSuffix = "-held"

// holdObjects keeps the copy's history whole if the original prunes it, or is deleted. Hard links take
// no room. Across file systems there are none, and the copy only borrows.
func holdObjects(from, to string) error {
	if err := os.Mkdir(to, 0o755); err != nil {
		return err
	}
	loose, _ := fs.Glob(os.DirFS(from), "[0-9a-f][0-9a-f]/[0-9a-f]*") // The patterns are well formed.
	packed, _ := fs.Glob(os.DirFS(from), "pack/pack-*.[pi]*")
	made := ""
	for _, name := range slices.Concat(packed, loose) {
		if dir := filepath.Dir(name); dir != made {
			made = dir
			if err := os.Mkdir(filepath.Join(to, dir), 0o755); err != nil {
				return err
			}
		}
		if err := os.Link(filepath.Join(from, name), filepath.Join(to, name)); err != nil && !missing(err) {
			break
		}
	}
	return nil
}

// gitEntries leaves out what is borrowed, what belongs to other checkouts, and locks.
func gitEntries(wanted func(path string) bool) func(string, fs.DirEntry) (bool, error) {
	left := []string{"objects", "lfs", "modules", "worktrees", "config", "config.worktree", "commondir", "gitdir", "locked"}
	return func(path string, entry fs.DirEntry) (bool, error) {
		if slices.Contains(left, path) || strings.HasSuffix(path, ".lock") {
			return false, nil
		}
		return wanted(path) || path == "logs" && entry.IsDir(), nil
	}
}

// sharedByWorktrees follows gitrepository-layout(5).
func sharedByWorktrees(path string) bool {
	first, _, _ := strings.Cut(path, "/")
	shared := []string{"refs", "reftable", "packed-refs", "logs", "hooks", "info", "shallow", "rr-cache", "remotes", "branches"}
	return slices.Contains(shared, first) && path != "logs/HEAD" && path != "info/sparse-checkout"
}

// copyConfig drops the settings that would lead git back to the original. It adds
// those with which the index stays valid, although each file has a new inode.
func copyConfig(from, to string) error {
	config, err := os.ReadFile(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	config = regexp.MustCompile(`(?im)^[ \t]*(worktree|bare)[ \t]*=.*\n?`).ReplaceAll(config, nil)
	return os.WriteFile(to, append(config, "\n[core]\n\tcheckStat = minimal\n\ttrustctime = false\n"...), 0o600)
}

// Borrowed maps each path through which the copy's git finds objects to the folder behind it.
func (t *Tree) Borrowed() map[string]string {
	borrowed := map[string]string{}
	for ; t != nil; t = t.Parent() {
		for i := range t.Repositories {
			for _, suffix := range []string{"", heldSuffix} {
				link := t.kept("objects", strconv.Itoa(i)+suffix)
				if objects, err := filepath.EvalSymlinks(link); err == nil {
					borrowed[link] = objects
				}
			}
		}
	}
	return borrowed
}
