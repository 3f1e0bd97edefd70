package snapshot

import (
	"os"

	"golang.org/x/sys/unix"
)

func cloneFile(from *os.File, path string) error {
	return unix.Fclonefileat(int(from.Fd()), unix.AT_FDCWD, path, 0)
}
