package snapshot

import (
	"os"

	"golang.org/x/sys/unix"
)

func cloneFile(from *os.File, path string) error {
	to, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer to.Close()
	err = unix.IoctlFileClone(int(to.Fd()), int(from.Fd()))
	if err != nil {
		os.Remove(path)
	}
	return err
}
