package worktree

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// EditablePaths returns the folders of the copy from which to import what Python environments
// outside the project have installed from it. Those are shared, so they cannot be relocated.
// A prefix is the folder above an environment's bin.
func (t *Tree) EditablePaths(prefixes []string) (dirs []string) {
	for _, prefix := range prefixes {
		if t.Rewrite(prefix) != prefix {
			continue
		}
		for _, dir := range editableIn(prefix) {
			if placed := t.Rewrite(dir); placed != dir && !slices.Contains(dirs, placed) {
				dirs = append(dirs, placed)
			}
		}
	}
	return dirs
}

// editableIn reads .pth files, and the finders in which setuptools maps a package to its folder.
func editableIn(prefix string) (dirs []string) {
	root := os.DirFS(prefix)
	lists, _ := fs.Glob(root, "lib/python*/site-packages/*.pth") // The patterns are well formed.
	finders, _ := fs.Glob(root, "lib/python*/site-packages/__editable__*finder.py")
	for _, name := range slices.Concat(lists, finders) {
		content, _ := fs.ReadFile(root, name) // Python could not read it either.
		for line := range strings.Lines(string(content)) {
			if filepath.IsAbs(line) {
				dirs = append(dirs, strings.TrimSpace(line))
			} else if strings.HasPrefix(line, "MAPPING") {
				for _, match := range regexp.MustCompile(`'(\w+)': '(/[^']+)'`).FindAllStringSubmatch(line, -1) {
					if filepath.Base(match[2]) == match[1] {
						dirs = append(dirs, filepath.Dir(match[2]))
					}
				}
			}
		}
	}
	return dirs
}
