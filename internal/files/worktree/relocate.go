package worktree

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/hame/hame/internal/files/nofollow"
)

// installedPaths match the files in which installers write the project's own path:
// scripts, editable installs, and pnpm's shims.
const installedPaths = "{pyvenv.cfg,bin/*,.bin/*,lib/python*/site-packages/{*.pth,*.egg-link,__editable__*.py,_*_editable*.py}}"

// relocate writes to the folder to those files of a folder of packages that name the
// original, so that they name the copy.
func (t *Tree) relocate(from, to string) error {
	paths, err := doublestar.Glob(os.DirFS(from), installedPaths, doublestar.WithNoFollow())
	if err != nil {
		return err
	}
	for _, path := range paths {
		v, content, err := side{dir: from}.look(path)
		if err != nil || v.Kind != regular || !isText(content) {
			continue
		}
		if placed := t.Rewrite(string(content)); placed != string(content) {
			if err := replaceBelow(to, path, []byte(placed), v.Perm); err != nil {
				return err
			}
		}
	}
	return nil
}

func replaceBelow(top, path string, content []byte, perm fs.FileMode) error {
	dir, err := side{dir: top}.parent(path, true)
	if err != nil {
		return err
	}
	defer dir.Close()
	_ = dir.Remove(filepath.Base(path)) // Replacing a file would wait for the disk.
	return nofollow.Replace(dir, filepath.Base(path), bytes.NewReader(content), &perm)
}

// Rewrite has each path in a text that leads into the original lead into the copy.
func (t *Tree) Rewrite(text string) string {
	if parent := t.Parent(); parent != nil {
		text = parent.Rewrite(text)
	}
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, t.Original)
		out.WriteString(before)
		if !found {
			return out.String()
		}
		previous, _ := utf8.DecodeLastRuneInString(before)
		next, _ := utf8.DecodeRuneInString(after)
		if inName(previous) || inName(next) {
			out.WriteString(t.Original)
		} else {
			out.WriteString(t.Dir())
		}
		text = after
	}
}

func inName(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_.-", r)
}
