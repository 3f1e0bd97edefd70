package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/hame/hame/internal/files/worktree"
	"github.com/hame/hame/sandbox/internal/executor"
)

// This file is for a workspace that is a copy of another folder.

// withWorktree adds the mounts that a copy needs.
func (s *Sandbox) withWorktree(mounts []executor.Mount, level Level) ([]executor.Mount, error) {
	tree := s.config.Worktree
	if tree == nil {
		return mounts, nil
	}
	if level != Namespaces {
		if err := s.fillLayers("/"); err != nil {
			return nil, err
		}
	}
	if level != Namespaces && level != Bubblewrap {
		for link, objects := range tree.Borrowed() {
			mounts = append(mounts, readable(filepath.Dir(link), filepath.Dir(link)), readable(objects, objects))
		}
		return mounts, nil
	}
	beside := filepath.Dir(tree.Dir()) // It has links to the project's neighbours, which lead no further than their own paths.
	mounts = append(mounts, readable(beside, beside))
	for i, original := range s.originals() {
		links := fmt.Sprint(s.scratch.dir, "/original-", i)
		if err := linkEntries(s.dirs.Workspace, links); err != nil {
			return nil, err
		}
		mounts = slices.DeleteFunc(mounts, func(m executor.Mount) bool { return executor.Within(m.Path, original) })
		mounts = append(mounts, readable(original, links))
	}
	for link, objects := range tree.Borrowed() {
		mounts = append(mounts, readable(link, objects))
	}
	for _, l := range tree.Layers() {
		mounts = append(mounts, executor.Mount{Kind: executor.Overlay, Path: l.Path, Source: l.Changes, Lower: l.Lower})
	}
	return mounts, nil
}

func readable(path, source string) executor.Mount {
	return executor.Mount{Kind: executor.Readable, Path: path, Source: source}
}

// originals are the folders whose paths lead to the copy instead, so that whatever names
// them works on the copy's code: an editable install, a build folder, or the model.
func (s *Sandbox) originals() (dirs []string) {
	for _, dir := range s.config.Worktree.Originals() {
		if !executor.HoldsAny(dir, []string{s.dirs.Workspace, s.home, s.scratch.dir, "/tmp"}) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// linkEntries fills a new folder with links to the entries of another. Unlike a second mount,
// links leave each file one path, which is what guards and undo go by.
func linkEntries(dir, links string) error {
	entries, err := os.ReadDir(dir)
	if err == nil {
		err = os.MkdirAll(links, 0o755)
	}
	for _, entry := range entries {
		_ = os.Symlink(filepath.Join(dir, entry.Name()), filepath.Join(links, entry.Name())) // An earlier start may have made it.
	}
	return err
}

// inCopy is for file tools what the links are for commands.
func (s *Sandbox) inCopy(path string) string {
	if s.config.Worktree != nil && slices.Contains(s.originals(), path) {
		return s.dirs.Workspace
	}
	return path
}

// layerOf returns the layer that a path lies in.
func (s *Sandbox) layerOf(path string) (worktree.Layer, bool) {
	if s.config.Worktree == nil {
		return worktree.Layer{}, false
	}
	return s.config.Worktree.LayerOf(path)
}

// fillLayers copies the layers that lie in a folder, or hold it.
func (s *Sandbox) fillLayers(dir string) error {
	if s.config.Worktree == nil {
		return nil
	}
	return s.config.Worktree.Fill(s.network.ctx, dir, worktree.Notices(s.notice))
}

// openInLayer opens a folder as commands see it, or returns nil if that is as the host does.
func (s *Sandbox) openInLayer(dir string, create bool) (*os.Root, error) {
	if _, ok := s.layerOf(dir); !ok {
		return nil, nil
	}
	s.Status() // Starting may fill the layer.
	l, ok := s.layerOf(dir)
	r := s.confined.Load()
	if !ok || r == nil {
		return nil, s.fillLayers(dir)
	}
	return (*r).openBelow(l.Path, dir, create)
}
