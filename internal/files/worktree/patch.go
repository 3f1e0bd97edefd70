package worktree

import (
	"fmt"

	files "github.com/hame/hame/internal/files/edit"
)

// gitMode is that of a file or a link in a patch or a tree.
func (v version) gitMode() string {
	switch {
	case v.Kind == symlink:
		return "120000"
	case v.Perm&0o100 != 0:
		return "100755"
	}
	return "100644"
}

// diff is a change as git would print it, so that `git apply` takes it.
func (t *Tree) diff(b *base, c change) string {
	if isFile(c.base) && isFile(c.now) && c.base.Kind != c.now.Kind {
		return t.diff(b, change{path: c.path, base: c.base}) + t.diff(b, change{path: c.path, now: c.now})
	}
	from := files.DiffName("a/", c.path)
	to := files.DiffName("b/", c.path)
	header := fmt.Sprintf("diff --git %s %s\n", from, to)
	switch {
	case !isFile(c.base):
		header += "new file mode " + c.now.gitMode() + "\n"
		from = "/dev/null"
	case !isFile(c.now):
		header += "deleted file mode " + c.base.gitMode() + "\n"
		to = "/dev/null"
	case c.base.gitMode() != c.now.gitMode():
		header += "old mode " + c.base.gitMode() + "\nnew mode " + c.now.gitMode() + "\n"
		if c.base.sameContent(c.now) {
			return header
		}
	case c.base.sameContent(c.now):
		return fmt.Sprintf("The permissions of %s change from %o to %o\n", to, c.base.Perm, c.now.Perm) // Git has no such change.
	}
	old, kept := b.content(c.base)
	var now []byte
	var err error
	if isFile(c.now) {
		_, now, err = t.copySide().look(c.path)
	}
	if err != nil || isFile(c.base) && !kept || c.now.large() {
		return header + fmt.Sprintf("Binary files %s and %s differ\n", from, to)
	}
	return header + files.Diff(c.path, t.asAtHome(c.base, old), t.asAtHome(c.now, now))
}

// asAtHome gives a link the target that it has in the original.
func (t *Tree) asAtHome(v version, content []byte) []byte {
	if v.Kind == symlink {
		return []byte(moved(string(content), t.Dir(), t.Original))
	}
	return content
}
