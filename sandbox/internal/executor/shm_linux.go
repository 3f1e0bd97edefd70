package executor

import (
	"path/filepath"

	"golang.org/x/sys/unix"
)

const sharedMemory = "/dev/shm"

// useSharedMemory carries out a call on /dev/shm in a private folder. Process
// pools keep their semaphores there, but the real one also holds the memory of
// the user's other programs.
func (c call) useSharedMemory(private string, a access) unix.Errno {
	path := private + "/" + filepath.Base(a.path)
	switch {
	case a.action == Remove:
		return errnoOf(unix.Unlink(path))
	case a.action == Link && filepath.Dir(a.from) == sharedMemory:
		return errnoOf(unix.Link(private+"/"+filepath.Base(a.from), path))
	case a.action != Write || c.number == unix.SYS_TRUNCATE:
		return unix.EACCES
	}
	fd, err := unix.Open(path, a.flags|unix.O_NOFOLLOW|unix.O_CLOEXEC, a.mode&0o600)
	if err != nil {
		return errnoOf(err)
	}
	defer unix.Close(fd)
	c.reply(c.give(fd, none, a.flags))
	return answered
}
