package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/hame/hame/internal/files/nofollow"
)

// Marker is the only file in the folder of a layer, for as long as that is one.
const Marker = "NOT-COPIED-YET.txt"

const markerText = "The agent sees the original's folder here, with its own changes on top.\n`hame open SESSION` copies it, for your editor and your shell.\n"

// Layer is a folder of packages that has not been copied. A sandbox shows Lower at Path,
// and keeps the changes in Changes/upper. Whatever runs outside one needs Fill first.
type Layer struct{ Path, Lower, Changes string }

const layersDir = "layers"

// IsLayers picks the folder in Records that is of no use without the Disposable ones.
func IsLayers(path string) bool { return path == layersDir }

func (t *Tree) layer(i int, path string) Layer {
	return Layer{filepath.Join(t.Dir(), path), filepath.Join(t.Original, path), t.kept(layersDir, strconv.Itoa(i))}
}

func (l Layer) upper() string { return l.Changes + "/upper" }

// InForce is false once the folder has been filled or removed.
func (l Layer) InForce() bool {
	_, err := os.Lstat(filepath.Join(l.Path, Marker))
	return err == nil && !nofollow.BehindLink(filepath.Join(l.Path, Marker))
}

// Source returns where a path in the layer is kept.
func (l Layer) Source(path string) string {
	changed := moved(path, l.Path, l.upper())
	if _, err := os.Lstat(changed); err == nil {
		return changed
	}
	return moved(path, l.Path, l.Lower)
}

// Layers returns those that are in force.
func (t *Tree) Layers() (layers []Layer) {
	for i, path := range t.Layered {
		if l := t.layer(i, path); l.InForce() {
			layers = append(layers, l)
		}
	}
	return layers
}

// LayerOf returns the layer in force that holds a path. A nil Tree has none.
func (t *Tree) LayerOf(path string) (Layer, bool) {
	if t != nil && within(path, t.Dir()) {
		for i, folder := range t.Layered {
			if within(path[len(t.Dir()):], "/"+folder) {
				l := t.layer(i, folder)
				return l, l.InForce()
			}
		}
	}
	return Layer{}, false
}

// worthALayer is false for a folder that is copied in a moment.
func worthALayer(dir string) bool {
	const manyFiles, manyBytes = 300, 16 << 20
	var files, size int64
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil
		}
		if info, err := entry.Info(); err == nil {
			files++
			size += info.Size()
		}
		if files > manyFiles || size > manyBytes {
			return fs.SkipAll
		}
		return nil
	})
	return files > manyFiles || size > manyBytes
}

func (l Layer) create() error {
	if err := errors.Join(os.MkdirAll(l.upper(), 0o755), os.Mkdir(l.Path, 0o755)); err != nil {
		return err
	}
	// A virtual environment may be ignored only by a file inside it.
	return errors.Join(os.WriteFile(filepath.Join(l.Path, Marker), []byte(markerText), 0o644), os.WriteFile(l.Path+"/.gitignore", []byte("*\n"), 0o644))
}

// Fill copies the layers that lie in dir or hold it, with their changes. A sandbox that has
// one mounted sees the new folder from then on.
func (t *Tree) Fill(ctx context.Context, dir string, progress func(files int, bytes int64)) error {
	wanted := func() []Layer {
		return slices.DeleteFunc(t.Layers(), func(l Layer) bool { return dir != "/" && !within(l.Path, dir) && !within(dir, l.Path) })
	}
	if len(wanted()) == 0 {
		return nil
	}
	unlock, err := t.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	for _, l := range wanted() {
		if err := t.fill(ctx, l, progress); err != nil {
			return fmt.Errorf("copying %s into the worktree: %w", l.Lower, err)
		}
	}
	return nil
}

func (t *Tree) fill(ctx context.Context, l Layer, progress func(int, int64)) error {
	whole := l.Changes + "/whole"
	if err := removeAll(whole); err != nil {
		return err
	}
	link := t.linksBelow(l.Path[len(t.Dir())+1:])
	changes := plan{from: l.upper(), to: whole, take: func(_ string, entry fs.DirEntry) (bool, error) { return !isWhiteout(entry), nil }}
	rest := plan{from: l.Lower, to: whole, link: link, take: l.showsThrough}
	for _, p := range []plan{changes, rest} {
		if _, err := copying(ctx, progress, func(c *copier) error { return c.copy(p) }); err != nil {
			return err
		}
	}
	return swapIn(whole, l.Path)
}

func (l Layer) showsThrough(path string, entry fs.DirEntry) (bool, error) {
	above := filepath.Join(l.upper(), path)
	info, err := os.Lstat(above)
	return err != nil || info.IsDir() && entry.IsDir() && !isOpaque(above), nil
}

// swapIn puts a folder in the place of a layer's. Replacing that also unmounts it, everywhere.
func swapIn(whole, path string) error {
	parent, err := nofollow.OpenDir("", filepath.Dir(path), false)
	if err != nil {
		return err
	}
	defer parent.Close()
	name := filepath.Base(path)
	if err := errors.Join(parent.Remove(name+"/.gitignore"), parent.Remove(name+"/"+Marker)); err != nil {
		return err
	}
	dir, err := parent.Open(".")
	if err != nil {
		return err
	}
	defer dir.Close()
	return unix.Renameat(unix.AT_FDCWD, whole, int(dir.Fd()), name)
}
