package executor

import (
	"bytes"
	"encoding/binary"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// call is the kernel's seccomp_notif.
type call struct {
	id         uint64
	pid, flags uint32
	number     uint32
	_          uint32
	_          uint64
	args       [6]uint64
}

// proceed, in place of an error, lets the kernel carry the call out.
const proceed = ^unix.Errno(0)

// guard answers watched calls. It does what mounts cannot: it refuses to make
// protected files that do not exist yet, lets git make harmless changes to its
// config, and learns of servers as they start. A call that it lets proceed is
// still bound by the mounts and Landlock.
type guard struct {
	conn     *Conn
	ports    *ports
	setup    Setup
	fd       int
	readOnly bool
	creators []creator
	buffer   [unix.PathMax]byte
}

func newGuard(e *executor, fd int, readOnly bool) *guard {
	// Switching straight to this thread and back is several times quicker.
	unix.IoctlSetInt(fd, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	return &guard{conn: e.conn, ports: &e.ports, setup: e.setup, fd: fd, readOnly: readOnly, creators: creators()}
}

func (g *guard) serve() {
	for {
		var c call
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(g.fd), unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&c))); errno != 0 {
			state := []unix.PollFd{{Fd: int32(g.fd), Events: unix.POLLIN}}
			if unix.Poll(state, -1); state[0].Revents&(unix.POLLHUP|unix.POLLNVAL) != 0 {
				unix.Close(g.fd) // Nobody has this filter any more.
				return
			}
			continue
		}
		switch c.number {
		case unix.SYS_LISTEN:
			g.ports.listening(int(c.pid), int(int32(c.args[0])))
			g.answer(c, proceed)
		case unix.SYS_CONNECT:
			g.connect(c)
		default:
			g.answer(c, g.create(c))
		}
	}
}

func (g *guard) answer(c call, errno unix.Errno) {
	reply := struct {
		id    uint64
		value int64
		errno int32
		flags uint32
	}{id: c.id}
	if errno == proceed {
		reply.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	} else {
		reply.errno = -int32(errno)
	}
	unix.Syscall(unix.SYS_IOCTL, uintptr(g.fd), unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&reply)))
}

// read returns up to size bytes of the caller's memory, valid until the next read.
func (g *guard) read(c call, address uint64, size int) []byte {
	local := unix.Iovec{Base: &g.buffer[0], Len: uint64(size)}
	n, _ := unix.ProcessVMReadv(int(c.pid), []unix.Iovec{local}, []unix.RemoteIovec{{Base: uintptr(address), Len: size}}, 0)
	return g.buffer[:max(n, 0)]
}

// connect gives the parent the chance to bridge a loopback port to the host's.
func (g *guard) connect(c call) {
	a := g.read(c, c.args[1], unix.SizeofSockaddrInet6)
	if len(a) >= 8 && (a[0] == unix.AF_INET && a[4] == 127) {
		if port := int(binary.BigEndian.Uint16(a[2:])); !g.ports.taken(port) {
			go func() {
				g.conn.Call(Message{Op: OpReach, Port: port})
				g.answer(c, proceed)
			}()
			return
		}
	}
	g.answer(c, proceed)
}

func (g *guard) create(c call) unix.Errno {
	how := g.creators[slices.IndexFunc(g.creators, func(k creator) bool { return k.number == c.number })]
	if c.number == unix.SYS_OPENAT2 {
		if flags := g.read(c, c.args[2], 8); len(flags) == 8 && binary.NativeEndian.Uint64(flags)&unix.O_CREAT == 0 {
			return proceed
		}
	}
	path, errno := g.target(c, how)
	if errno != 0 {
		return errno
	}
	if c.number == unix.SYS_RENAMEAT2 && c.args[4]&unix.RENAME_EXCHANGE != 0 { // It fills both names.
		how.dir, how.path = 0, 1
		if other, errno := g.target(c, how); errno != 0 {
			return errno
		} else if g.forbids(other, renames) || g.forbids(path, renames) {
			return unix.EROFS
		}
		return proceed
	}
	if how.action == renames && !g.readOnly && slices.Contains(g.setup.Configs, path) {
		if _, err := g.conn.Call(Message{Op: OpConfig, Path: path}); err != nil {
			return unix.EPERM
		}
		return 0
	}
	if g.forbids(path, how.action) {
		if how.action == makesDir && unix.Access(path, unix.F_OK) == nil {
			return unix.EEXIST
		}
		return unix.EROFS
	}
	return proceed
}

func (g *guard) forbids(path string, a action) bool {
	// git init makes the folder of hooks, and samples that never run.
	if a == makesDir && slices.Contains(g.setup.Hooks, path) ||
		a == opens && strings.HasSuffix(path, ".sample") && slices.Contains(g.setup.Hooks, filepath.Dir(path)) {
		return false
	}
	return slices.ContainsFunc(g.setup.Guarded, func(p string) bool { return Within(path, p) || a != makesDir && Within(p, path) })
}

// target returns the real path of the name that a call would make. If it cannot
// be found out, the call fails.
func (g *guard) target(c call, how creator) (string, unix.Errno) {
	name, _, ok := bytes.Cut(g.read(c, c.args[how.path], 256), []byte{0})
	if !ok {
		if name, _, ok = bytes.Cut(g.read(c, c.args[how.path], len(g.buffer)), []byte{0}); !ok {
			return "", unix.ENAMETOOLONG
		}
	}
	path, self := string(name), "/proc/"+strconv.Itoa(int(c.pid))
	if path == "" || path == "/dev/null" {
		return "", proceed
	}
	from := self + "/cwd"
	if how.dir >= 0 && int32(c.args[how.dir]) != unix.AT_FDCWD {
		from = self + "/fd/" + strconv.Itoa(int(int32(c.args[how.dir])))
	}
	for range 40 {
		dir, base := filepath.Split(strings.TrimRight(path, "/"))
		if base == "" || dir == "/dev/fd/" || dir == "/proc/self/fd/" || dir == "/dev/" {
			return "", proceed // These name what exists already.
		}
		// "self" would mean the executor, so follow the caller's link here.
		for _, prefix := range []string{"/dev/fd/", "/proc/self/fd/"} {
			if rest, ok := strings.CutPrefix(dir, prefix); ok {
				fd, rest, _ := strings.Cut(rest, "/")
				from, dir = self+"/fd/"+fd, "./"+rest
			}
		}
		real, errno := g.realDir(from, dir)
		if errno != 0 {
			return "", errno
		}
		path = filepath.Join(real, base)
		if how.action != opens {
			return path, 0
		}
		n, err := unix.Readlink(path, g.buffer[:])
		if err != nil {
			return path, 0
		}
		from, path = real, string(g.buffer[:n])
	}
	return "", unix.ELOOP
}

func (g *guard) realDir(from, dir string) (string, unix.Errno) {
	const flags = unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC
	at, err := unix.AT_FDCWD, error(nil)
	if !filepath.IsAbs(dir) {
		if at, err = unix.Open(from, flags, 0); err != nil {
			return "", err.(unix.Errno)
		}
		defer unix.Close(at)
	}
	if dir != "" {
		if at, err = unix.Openat2(at, dir, &unix.OpenHow{Flags: flags, Resolve: unix.RESOLVE_NO_MAGICLINKS}); err != nil {
			return "", err.(unix.Errno)
		}
		defer unix.Close(at)
	}
	n, err := unix.Readlink("/proc/self/fd/"+strconv.Itoa(at), g.buffer[:])
	if err != nil {
		return "", err.(unix.Errno)
	}
	return string(g.buffer[:n]), 0
}
