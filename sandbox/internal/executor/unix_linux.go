package executor

import (
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Before version 9, Landlock cannot keep commands from the host's Unix sockets,
// such as Docker's. The watcher then connects only to those that commands bound.

func (w *watcher) bindUnix(c call, address sockaddr) unix.Errno {
	name := address.unixName()
	if strings.HasPrefix(name, "\x00") && w.setup.Shared {
		return c.perform(unix.AF_UNIX, func(fd int) unix.Errno {
			errno := address.use(unix.SYS_BIND, fd)
			if errno == 0 {
				remember(&w.bound, &w.bound.names, name, 0)
			}
			return errno
		})
	}
	path, errno := c.resolve(c.proc()+"/cwd", name, false)
	if _, err := status(path); errno == 0 && err == unix.ENOENT && WithinAny(path, w.writable) {
		remember(&w.bound, &w.bound.names, path, time.Now().Unix())
	}
	return proceed
}

func (w *watcher) connectUnix(c call, address sockaddr) unix.Errno {
	name := address.unixName()
	if strings.HasPrefix(name, "\x00") {
		// Abstract names belong to a network namespace.
		if _, own := recall(&w.bound, &w.bound.names, name); w.setup.Shared && !own {
			return unix.ECONNREFUSED
		}
	} else {
		path, errno := c.resolve(c.proc()+"/cwd", name, true)
		if errno != 0 {
			return errno
		}
		file, err := openPath(path)
		if err != nil {
			return errnoOf(err)
		}
		defer unix.Close(file)
		if !w.ownsUnixSocket(path, file) {
			return unix.EACCES
		}
		// The descriptor, unlike the path, cannot be pointed elsewhere meanwhile.
		address = unixSockaddr("/proc/self/fd/" + strconv.Itoa(file))
	}
	return c.perform(unix.AF_UNIX, func(fd int) unix.Errno { return address.use(unix.SYS_CONNECT, fd) })
}

func (w *watcher) ownsUnixSocket(path string, file int) bool {
	var st unix.Statx_t
	if unix.Statx(file, "", unix.AT_EMPTY_PATH, unix.STATX_TYPE|unix.STATX_BTIME, &st) != nil || st.Mode&unix.S_IFMT != unix.S_IFSOCK {
		return false
	}
	since, known := recall(&w.bound, &w.bound.names, path)
	// An older socket of the host's may have been moved to that name.
	return known && (st.Mask&unix.STATX_BTIME == 0 || st.Btime.Sec >= since-1)
}
