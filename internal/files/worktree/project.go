package worktree

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/hame/hame/internal/files/gitfiles"
	"github.com/hame/hame/internal/files/rebuildable"
)

// projectCopy is the making of one copy.
type projectCopy struct {
	*Tree
	copier  *copier
	tracked func() gitfiles.Tracked
	mu      sync.Mutex // For the lists of the Tree.
}

func (t *Tree) copyProject(ctx context.Context, b *base, progress func(int, int64)) (err error) {
	p := &projectCopy{Tree: t}
	p.tracked = sync.OnceValue(gitfiles.Find(t.Original).Tracked)
	t.Skipped, err = copying(ctx, progress, func(c *copier) error {
		p.copier = c
		return c.copy(plan{from: t.Original, to: t.Dir(), link: t.linkInCopy, take: p.take, copied: b.add})
	})
	if err != nil {
		return err
	}
	if _, err := os.Stat(t.Dir()); err != nil {
		return errors.New("the folder cannot be read")
	}
	slices.Sort(t.Repositories)
	slices.Sort(t.Rebuildable)
	for _, path := range t.Rebuildable {
		to := filepath.Join(t.Dir(), path)
		if i := slices.Index(t.Layered, path); i >= 0 {
			to = t.layer(i, path).upper()
		}
		if err := t.relocate(filepath.Join(t.Original, path), to); err != nil {
			return err
		}
	}
	return nil
}

// add keeps only text, since nothing else is merged.
func (b *base) add(path string, v version, content []byte) (err error) {
	if len(content) > 0 && isText(content) {
		v, err = b.keep(v, bytes.NewReader(content))
	}
	b.set(path, v)
	return err
}

func (p *projectCopy) take(path string, entry fs.DirEntry) (usual bool, err error) {
	if entry.Name() == ".git" {
		return false, p.copyRepository(filepath.Dir(path))
	}
	if !entry.IsDir() {
		return true, nil
	}
	from := filepath.Join(p.Original, path)
	switch {
	case p.staysOut(from):
		return false, nil
	case !rebuildable.Folder(from) || p.tracked().Has(path):
		return true, nil
	case entry.Name() == "__pycache__": // Its files name the original's.
		return false, nil
	}
	return false, p.copyRebuildable(path)
}

// staysOut is also true for the checkouts that other agents keep inside a project.
func (t *Tree) staysOut(dir string) bool {
	if slices.Contains(t.Without, dir) {
		return true
	}
	if info, err := os.Lstat(dir + "/.git"); err != nil || info.IsDir() {
		return false
	}
	r := gitfiles.Find(dir)
	return r.Own != r.Common && r.Common == gitfiles.Find(t.Original).Common
}

func (p *projectCopy) copyRebuildable(path string) error {
	from := filepath.Join(p.Original, path)
	to := filepath.Join(p.Dir(), path)
	p.note(&p.Rebuildable, path)
	switch {
	case cloneFolder(from, to):
		return nil
	case worthALayer(from):
		return p.layer(p.note(&p.Layered, path), path).create()
	}
	return p.copier.copy(plan{from: from, to: to, link: p.linksBelow(path)})
}

// note adds a path to one of the Tree's lists, and returns its index.
func (p *projectCopy) note(list *[]string, path string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	*list = append(*list, path)
	return len(*list) - 1
}

func (t *Tree) linksBelow(dir string) func(path, target string) string {
	return func(path, target string) string { return t.linkInCopy(filepath.Join(dir, path), target) }
}

// linkNeighbours has a path such as ../lib lead from the copy to where it does from the project.
func (t *Tree) linkNeighbours() {
	const most = 1000
	around := filepath.Dir(t.Project())
	entries, _ := os.ReadDir(around) // The copy is of use without them.
	for _, entry := range entries[:min(len(entries), most)] {
		name := entry.Name()
		if name[0] != '.' && entry.IsDir() {
			_ = os.Symlink(filepath.Join(around, name), filepath.Join(filepath.Dir(t.Dir()), name)) // The copy has its own name.
		}
	}
}
