package nofollow

import (
	"crypto/rand"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Replace puts content under name in one step, so that a failure leaves what
// was there. A file that is replaced hands on its owner and extended
// attributes. A mode of nil keeps its mode too, or follows the umask.
func Replace(dir *os.Root, name string, content io.Reader, mode *fs.FileMode) error {
	old, err := dir.Lstat(name)
	replaces := err == nil && old.Mode().IsRegular()
	if replaces && mode == nil {
		mode = new(old.Mode())
	}
	perm := fs.FileMode(0o666)
	if mode != nil {
		perm = 0o600
	}
	temp := ".hame-" + rand.Text()[:12]
	file, err := dir.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err == nil && replaces {
		owner := old.Sys().(*syscall.Stat_t)
		// Only root may give a file away, but anyone may keep its group.
		if file.Chown(int(owner.Uid), int(owner.Gid)) != nil {
			file.Chown(-1, int(owner.Gid))
		}
		copyAttributes(dir, name, file)
	}
	if err == nil && mode != nil {
		err = file.Chmod(*mode)
	}
	if err == nil && replaces {
		err = file.Sync()
	}
	if closeErr := file.Close(); err == nil {
		err = closeErr
	}
	if err == nil {
		err = dir.Rename(temp, name)
	}
	if err != nil {
		dir.Remove(temp)
	}
	return err
}

// copyAttributes is best effort: not every file system or user may set them.
func copyAttributes(dir *os.Root, name string, to *os.File) {
	from, err := Open(dir, name)
	if err != nil {
		return
	}
	defer from.Close()
	size, err := unix.Flistxattr(int(from.Fd()), nil)
	if err != nil || size == 0 {
		return
	}
	names := make([]byte, size)
	size, err = unix.Flistxattr(int(from.Fd()), names)
	if err != nil {
		return
	}
	value := make([]byte, 64<<10)
	for attribute := range strings.SplitSeq(string(names[:size]), "\x00") {
		if n, err := unix.Fgetxattr(int(from.Fd()), attribute, value); err == nil {
			unix.Fsetxattr(int(to.Fd()), attribute, value[:n], 0)
		}
	}
}
