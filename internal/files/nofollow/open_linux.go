package nofollow

import "golang.org/x/sys/unix"

// searchOnly opens a folder that may be entered but not listed.
const searchOnly = unix.O_PATH

// openDirect opens a folder in one call, unless its path leads through a link.
func openDirect(dir string) (int, error) {
	return unix.Openat2(unix.AT_FDCWD, dir, &unix.OpenHow{Flags: searchOnly | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
}
