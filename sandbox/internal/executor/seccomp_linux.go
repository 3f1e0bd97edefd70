package executor

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// The verdicts of a filter.
const (
	pass    = unix.SECCOMP_RET_ALLOW
	watch   = unix.SECCOMP_RET_USER_NOTIF
	refuse  = unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)
	unknown = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS) // Programs then fall back to older calls.
)

type filter = []unix.SockFilter

func load(offset uint32) filter {
	return filter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}}
}

// argument loads the low half of an argument.
func argument(n int) filter { return load(16 + 8*uint32(n)) }

func verdict(v uint32) filter { return filter{{Code: unix.BPF_RET | unix.BPF_K, K: v}} }

// when runs body, which must end in a verdict, if the loaded value passes test.
func when(test uint16, k uint32, body ...filter) filter {
	all := join(body...)
	return append(filter{{Code: unix.BPF_JMP | test | unix.BPF_K, K: k, Jf: uint8(len(all))}}, all...)
}

func is(k uint32, body ...filter) filter  { return when(unix.BPF_JEQ, k, body...) }
func has(k uint32, body ...filter) filter { return when(unix.BPF_JSET, k, body...) }

func join(parts ...filter) (all filter) {
	for _, p := range parts {
		all = append(all, p...)
	}
	return all
}

// seccomp filters the calling thread's system calls. It returns the descriptor
// on which watched calls arrive, or -1 where they cannot be watched.
func seccomp(shared bool, abi int) (int, error) {
	install := func(flags uintptr, watched bool) (int, error) {
		f := program(shared, watched, abi)
		prog := unix.SockFprog{Len: uint16(len(f)), Filter: &f[0]}
		fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&prog)))
		if errno != 0 {
			return -1, errno
		}
		return int(fd), nil
	}
	for _, extra := range []uintptr{unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, 0} {
		if !shared {
			if fd, err := install(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER|extra, true); err == nil {
				return fd, nil
			}
		}
	}
	_, err := install(0, false)
	return -1, err
}

func program(shared, watched bool, abi int) filter {
	const x32 = 0x40000000
	no, yes := verdict(refuse), verdict(pass)
	f := join(load(4), filter{{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: auditArch, Jt: 1}}, verdict(unknown),
		load(0), has(x32, verdict(unknown)))
	for _, call := range []uint32{unix.SYS_CLONE3, unix.SYS_IO_URING_SETUP} {
		f = append(f, is(call, verdict(unknown))...)
	}
	for _, call := range []uint32{
		unix.SYS_MOUNT, unix.SYS_UMOUNT2, unix.SYS_PIVOT_ROOT, unix.SYS_OPEN_TREE, unix.SYS_MOVE_MOUNT, unix.SYS_FSOPEN,
		unix.SYS_FSPICK, unix.SYS_MOUNT_SETATTR, unix.SYS_SETNS, unix.SYS_OPEN_BY_HANDLE_AT, unix.SYS_KEYCTL, unix.SYS_ADD_KEY,
		unix.SYS_REQUEST_KEY, unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_SYSLOG,
	} {
		f = append(f, is(call, no)...)
	}
	f = join(f,
		is(unix.SYS_CLONE, argument(0), has(unix.CLONE_NEWUSER, no), yes),
		is(unix.SYS_UNSHARE, argument(0), has(unix.CLONE_NEWUSER, no), yes),
		is(unix.SYS_IOCTL, argument(1), is(unix.TIOCSTI, no), is(unix.TIOCLINUX, no), yes),
		sockets(shared, abi))
	if watched {
		f = join(f, is(unix.SYS_LISTEN, verdict(watch)), is(unix.SYS_CONNECT, verdict(watch)))
		for _, c := range creators() {
			if c.flags > 0 {
				f = append(f, is(c.number, argument(c.flags), has(unix.O_CREAT, verdict(watch)), yes)...)
			} else {
				f = append(f, is(c.number, verdict(watch))...)
			}
		}
	}
	return append(f, yes...)
}

// sockets closes what neither a network namespace nor Landlock does.
func sockets(shared bool, abi int) filter {
	no, yes := verdict(refuse), verdict(pass)
	kind := join(argument(1), filter{{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: 0xf}})
	local, internet, rest := yes, yes, filter{}
	if abi < ABISockets { // A datagram pair could be pointed at any socket.
		local, rest = no, is(unix.SYS_SOCKETPAIR, kind, is(unix.SOCK_STREAM, yes), is(unix.SOCK_SEQPACKET, yes), no)
	}
	if shared { // Landlock sees plain TCP alone, and neither Fast Open nor a listener without bind.
		internet = join(kind, is(unix.SOCK_STREAM, argument(2), is(0, yes), is(unix.IPPROTO_TCP, yes), no), no)
		if abi < ABINetwork {
			internet = no
		}
		rest = join(rest, is(unix.SYS_LISTEN, no),
			is(unix.SYS_SENDTO, argument(3), has(unix.MSG_FASTOPEN, no), yes),
			is(unix.SYS_SENDMSG, argument(2), has(unix.MSG_FASTOPEN, no), yes),
			is(unix.SYS_SENDMMSG, argument(3), has(unix.MSG_FASTOPEN, no), yes))
	}
	return join(rest, is(unix.SYS_SOCKET, argument(0), is(unix.AF_UNIX, local), is(unix.AF_INET, internet), is(unix.AF_INET6, internet),
		is(unix.AF_NETLINK, argument(2), is(unix.NETLINK_ROUTE, yes), no), no))
}

// creator is a system call that can make a name.
type creator struct {
	number uint32
	action action
	// The places of its arguments. dir is -1 for the current folder, and flags
	// is 0 where it has none that matter.
	dir, path, flags int
}

type action int

const (
	opens action = iota
	makesDir
	renames
	links
)

func creators() []creator {
	return append(oldCreators(),
		creator{unix.SYS_OPENAT, opens, 0, 1, 2}, creator{unix.SYS_OPENAT2, opens, 0, 1, 0},
		creator{unix.SYS_MKDIRAT, makesDir, 0, 1, 0}, creator{unix.SYS_MKNODAT, links, 0, 1, 0},
		creator{unix.SYS_RENAMEAT, renames, 2, 3, 0}, creator{unix.SYS_RENAMEAT2, renames, 2, 3, 0},
		creator{unix.SYS_LINKAT, links, 2, 3, 0}, creator{unix.SYS_SYMLINKAT, links, 1, 2, 0})
}
