package worktree

import (
	"io/fs"

	"golang.org/x/sys/unix"
)

func clone(from, toDir int, name string) (inode uint64, ok bool) {
	var stat unix.Stat_t
	ok = unix.Fclonefileat(from, toDir, name, 0) == nil && unix.Fstatat(toDir, name, &stat, unix.AT_SYMLINK_NOFOLLOW) == nil
	return stat.Ino, ok
}

func cloneFolder(from, to string) bool { return unix.Clonefile(from, to, unix.CLONE_NOFOLLOW) == nil }

// A Mac has no overlays.
func isWhiteout(fs.DirEntry) bool { return false }
func isOpaque(string) bool        { return false }
