package executor

import (
	"bytes"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hame/hame/internal/files/nofollow"
)

const maxLinks = 40

// path returns the real path that a call names. If that cannot be found out, the
// call must fail. A pipe or a socket, which has no path, gives "".
func (c call) path(at pathArgument, follow bool) (string, unix.Errno) {
	name, errno := c.name(at)
	if errno != 0 {
		return "", errno
	}
	start := c.proc() + "/cwd"
	if at.dir != none && c.integer(at.dir) != unix.AT_FDCWD {
		start = c.descriptor(at.dir)
	}
	return c.resolve(start, name, follow)
}

func (c call) name(at pathArgument) (string, unix.Errno) {
	if at.name == none || c.args[at.name] == 0 {
		return "", 0
	}
	for _, size := range []int{256, unix.PathMax} {
		data := c.read(at.name, size)
		if name, _, whole := bytes.Cut(data, []byte{0}); whole {
			return string(name), 0
		}
		if len(data) < size {
			return "", unix.EFAULT
		}
	}
	return "", unix.ENAMETOOLONG
}

// resolve follows links as the kernel would for the caller. A relative name
// starts where the link start leads.
func (c call) resolve(start, name string, follow bool) (string, unix.Errno) {
	var buffer [unix.PathMax]byte
	done := ""
	if !strings.HasPrefix(name, "/") {
		n, err := unix.Readlink(start, buffer[:])
		if err == unix.ENOENT {
			return "", unix.EBADF
		} else if err != nil {
			return "", errnoOf(err)
		} else if buffer[0] != '/' {
			return "", 0
		}
		done = strings.TrimSuffix(string(buffer[:n]), "/")
	}
	follow = follow || strings.HasSuffix(name, "/")
	// Most paths lead through no link, which one call can tell.
	if dir, last := filepath.Split(name); strings.Count(dir, "/") > 1 && nofollow.Direct(done+"/"+dir) {
		done = strings.TrimSuffix(filepath.Clean(done+"/"+dir), "/")
		name = last
	}
	for links := 0; name != ""; {
		var part string
		part, name, _ = strings.Cut(name, "/")
		next := done + "/" + part
		switch {
		case part == "" || part == ".":
			continue
		case part == "..":
			done = done[:max(strings.LastIndexByte(done, '/'), 0)]
			continue
		case next == "/proc/self": // Here these two would mean the executor.
			done = c.proc()
			continue
		case next == "/proc/thread-self":
			done = c.proc() + "/task" + strings.TrimPrefix(c.proc(), "/proc")
			continue
		case name == "" && !follow:
			return next, 0
		}
		n, err := unix.Readlink(next, buffer[:])
		if err == unix.EINVAL || err == unix.ENOENT || err == unix.ENOTDIR {
			done = next
			continue
		} else if err != nil {
			return "", errnoOf(err)
		}
		links++
		target := string(buffer[:n])
		switch {
		case links > maxLinks:
			return "", unix.ELOOP
		case target[0] == '/':
			done = ""
		case Within(done, "/proc") && strings.Contains(target, ":"): // Such as "pipe:[1]".
			return "", 0
		}
		if name != "" {
			target += "/" + name
		}
		name = target
	}
	return max(done, "/"), 0
}
