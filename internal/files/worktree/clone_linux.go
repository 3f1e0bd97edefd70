package worktree

import (
	"io/fs"

	"golang.org/x/sys/unix"
)

// clone has nothing to do here: io.Copy uses copy_file_range, which clones where it can.
func clone(int, int, string) (inode uint64, ok bool) { return 0, false }

func cloneFolder(_, _ string) bool { return false }

// isWhiteout reports whether an entry of an overlay's upper folder stands for a removal.
func isWhiteout(entry fs.DirEntry) bool { return entry.Type()&fs.ModeCharDevice != 0 }

// isOpaque reports whether a folder there hides the one below it.
func isOpaque(dir string) bool {
	value := make([]byte, 1)
	n, err := unix.Lgetxattr(dir, "user.overlay.opaque", value)
	return err == nil && n == 1 && value[0] == 'y'
}
