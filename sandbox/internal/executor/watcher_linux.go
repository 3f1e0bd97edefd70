package executor

import (
	"os"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// proceed, in place of an error, lets the kernel carry a call out.
const proceed = ^unix.Errno(0)

// answered, in place of an error, says that the call has been answered or will be.
const answered = proceed - 1

// watcher answers the system calls that the filter holds back. It does what
// mounts and Landlock cannot. A call that it lets proceed is still bound by them.
type watcher struct {
	*executor
	fd int
	// writable are all folders that commands can change, and project those that
	// are not scratch space.
	writable, project []string
	readable          []string
	// layers are where overlays stand in for a worktree's packages.
	layers    []string
	fileCalls map[uint32]fileCall
	// lastObjects is the process and object store of the last new git object
	// that the parent heard of.
	lastObjects string
	// lastBlocked is the process and folder of the last blocked write.
	lastBlocked string
}

func newWatcher(e *executor, fd int, readOnly bool) *watcher {
	// Switching straight to this thread and back is several times quicker.
	unix.IoctlSetInt(fd, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	w := &watcher{executor: e, fd: fd, fileCalls: map[uint32]fileCall{}}
	for _, kind := range fileCalls() {
		w.fileCalls[kind.number] = kind
	}
	w.writable = e.setup.paths(Scratch, Overlay)
	w.readable = e.setup.paths(Readable)
	for _, m := range e.setup.Mounts {
		if m.Lower != "" {
			w.layers = append(w.layers, m.Path)
		}
	}
	if readOnly {
		w.readable = e.setup.paths(Readable, Writable)
	} else {
		w.project = e.setup.paths(Writable)
		w.writable = append(w.writable, w.project...)
	}
	return w
}

// canWatch reports whether this process may read its descendants' memory, which
// Yama or a container's filter may forbid. Without namespaces it has no
// privilege that overrides them.
func canWatch() bool {
	scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope")
	if n, _ := strconv.Atoi(strings.TrimSpace(string(scope))); n > 1 {
		return false
	}
	_, _, errno := unix.Syscall6(unix.SYS_PROCESS_VM_READV, uintptr(os.Getpid()), 0, 0, 0, 0, 0)
	return errno == 0
}

func (w *watcher) serve() {
	for {
		c := call{listener: w.fd}
		if _, errno := ioctl(w.fd, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&c.notification)); errno == 0 {
			c.answer(w.judge(c))
			continue
		}
		state := []unix.PollFd{{Fd: int32(w.fd), Events: unix.POLLIN}}
		unix.Poll(state, -1)
		if state[0].Revents&(unix.POLLHUP|unix.POLLNVAL) != 0 {
			unix.Close(w.fd) // Nobody has this filter any more.
			return
		}
	}
}

func (w *watcher) judge(c call) unix.Errno {
	if kind, ok := w.fileCalls[c.number]; ok {
		return w.file(c, kind)
	}
	switch c.number {
	case unix.SYS_CONNECT:
		return c.later(func() unix.Errno { return w.connect(c) })
	case unix.SYS_BIND:
		return w.bind(c)
	case unix.SYS_LISTEN:
		return w.listen(c)
	case unix.SYS_SOCKET:
		return w.datagramSocket()
	}
	return signalDescendants(c)
}

// notification is the kernel's seccomp_notif.
type notification struct {
	id         uint64
	pid, flags uint32
	number     uint32
	_          uint32
	_          uint64
	args       [6]uint64
}

// call is a system call that waits for an answer.
type call struct {
	notification
	listener int
}

func ioctl(fd int, request uintptr, argument unsafe.Pointer) (int, unix.Errno) {
	result, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(argument))
	return int(result), errno
}

// integer returns an argument of C's type int.
func (c call) integer(n int) int { return int(int32(c.args[n])) }

// proc returns the caller's folder in /proc.
func (c call) proc() string { return "/proc/" + strconv.Itoa(int(c.pid)) }

// descriptor returns the entry in /proc of the descriptor in an argument.
func (c call) descriptor(n int) string { return c.proc() + "/fd/" + strconv.Itoa(c.integer(n)) }

// read returns up to size bytes of the caller's memory, at the address in an argument.
func (c call) read(n, size int) []byte {
	if size <= 0 {
		return nil
	}
	data := make([]byte, size)
	local := []unix.Iovec{{Base: &data[0], Len: uint64(size)}}
	count, _ := unix.ProcessVMReadv(int(c.pid), local, []unix.RemoteIovec{{Base: uintptr(c.args[n]), Len: size}}, 0)
	return data[:max(count, 0)]
}

func (c call) answer(errno unix.Errno) { c.reply(0, errno) }

func (c call) reply(value int, errno unix.Errno) {
	response := struct {
		id    uint64
		value int64
		errno int32
		flags uint32
	}{id: c.id, value: int64(value)}
	switch errno {
	case answered:
		return
	case proceed:
		response.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	default:
		response.errno = -int32(errno)
	}
	ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&response))
}

// later answers from another goroutine, so that other calls need not wait.
func (c call) later(judge func() unix.Errno) unix.Errno {
	go func() { c.answer(judge()) }()
	return answered
}

// give puts a copy of fd into the caller, under that number or, given none, a
// free one, which it returns.
func (c call) give(fd, number, openFlags int) (int, unix.Errno) {
	request := struct {
		id                             uint64
		flags, source, target, fdFlags uint32
	}{id: c.id, source: uint32(fd), fdFlags: uint32(openFlags & unix.O_CLOEXEC)}
	if number != none {
		request.flags = unix.SECCOMP_ADDFD_FLAG_SETFD
		request.target = uint32(number)
	}
	return ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&request))
}

// procNumber returns a number from a file of /proc that has "Name: value" lines.
// A leading 0 means octal.
func procNumber(file, name string) int {
	text, _ := os.ReadFile(file)
	_, rest, _ := strings.Cut(string(text), "\n"+name+":")
	value, _, _ := strings.Cut(rest, "\n")
	n, _ := strconv.ParseInt(strings.TrimSpace(value), 0, 64)
	return int(n)
}

func errnoOf(err error) unix.Errno {
	if err == nil {
		return 0
	}
	if errno, ok := err.(unix.Errno); ok {
		return errno
	}
	return unix.EIO
}
