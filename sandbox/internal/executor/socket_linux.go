package executor

import (
	"encoding/binary"
	"net/netip"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// sockaddr is a socket's address as system calls take it.
type sockaddr []byte

// sockaddr copies the address of a connect or bind out of the caller's reach.
func (c call) sockaddr() sockaddr { return c.read(1, min(c.integer(2), unix.SizeofSockaddrAny)) }

func (a sockaddr) family() int {
	if len(a) < 2 {
		return none
	}
	return int(binary.NativeEndian.Uint16(a))
}

// internet returns an IPv4 or IPv6 address, or one that is not valid.
func (a sockaddr) internet() netip.AddrPort {
	var address netip.Addr
	switch {
	case a.family() == unix.AF_INET && len(a) >= 8:
		address = netip.AddrFrom4([4]byte(a[4:]))
	case a.family() == unix.AF_INET6 && len(a) >= 24:
		address = netip.AddrFrom16([16]byte(a[8:])).Unmap()
	default:
		return netip.AddrPort{}
	}
	return netip.AddrPortFrom(address, binary.BigEndian.Uint16(a[2:]))
}

// onLoopback returns an internet address with loopback in place of "any". On an
// IPv6 socket that serves both families it is IPv4's, which clients expect.
func (a sockaddr) onLoopback(fd int) sockaddr {
	if !a.internet().Addr().IsUnspecified() {
		return a
	}
	ipv4 := Loopback(0).Addr()
	only6, _ := unix.GetsockoptInt(fd, unix.IPPROTO_IPV6, unix.IPV6_V6ONLY)
	switch {
	case a.family() == unix.AF_INET:
		copy(a[4:], ipv4.AsSlice())
	case only6 != 0:
		copy(a[8:], netip.IPv6Loopback().AsSlice())
	default:
		mapped := ipv4.As16()
		copy(a[8:], mapped[:])
	}
	return a
}

// unixName returns the path of a Unix socket. An abstract name starts with NUL.
func (a sockaddr) unixName() string {
	name := string(a[2:])
	if !strings.HasPrefix(name, "\x00") {
		name, _, _ = strings.Cut(name, "\x00")
	}
	return name
}

func unixSockaddr(path string) sockaddr {
	return append(binary.NativeEndian.AppendUint16(nil, unix.AF_UNIX), path+"\x00"...)
}

// use makes the system call connect or bind.
func (a sockaddr) use(number uintptr, fd int) unix.Errno {
	_, _, errno := unix.Syscall(number, uintptr(fd), uintptr(unsafe.Pointer(&a[0])), uintptr(len(a)))
	return errno
}

func boundTo(fd int) sockaddr {
	a := make(sockaddr, unix.SizeofSockaddrAny)
	size := uint32(len(a))
	unix.Syscall(unix.SYS_GETSOCKNAME, uintptr(fd), uintptr(unsafe.Pointer(&a[0])), uintptr(unsafe.Pointer(&size)))
	return a[:min(int(size), len(a))]
}

func (c call) process() int { return procNumber(c.proc()+"/status", "Tgid") }

// socket returns a copy of the descriptor in the call's first argument.
func (c call) socket() (int, error) {
	pidfd, err := unix.PidfdOpen(c.process(), 0)
	if err != nil {
		return none, err
	}
	defer unix.Close(pidfd)
	return unix.PidfdGetfd(pidfd, c.integer(0), 0)
}

// protocol returns the kernel's name for the call's socket, such as "TCPv6".
func (c call) protocol() string {
	var name [32]byte
	n, _ := unix.Getxattr(c.descriptor(0), "system.sockprotoname", name[:])
	return strings.TrimRight(string(name[:max(n, 0)]), "\x00")
}

// perform has work do a call on the caller's socket. Were the kernel told to
// proceed, another thread could first change the address that was judged.
func (c call) perform(family int, work func(fd int) unix.Errno) unix.Errno {
	fd, err := c.socket()
	if err == unix.EPERM || err == unix.ENOSYS {
		return c.performOnNewSocket(family, work)
	} else if err != nil {
		return errnoOf(err)
	}
	defer unix.Close(fd)
	return work(fd)
}

// performOnNewSocket replaces the caller's socket, since containers such as
// Docker's forbid taking a copy of it. Its options are lost.
func (c call) performOnNewSocket(family int, work func(fd int) unix.Errno) unix.Errno {
	if c.protocol() == "" {
		return unix.ENOTSOCK
	}
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return errnoOf(err)
	}
	defer unix.Close(fd)
	unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1)
	if errno := work(fd); errno != 0 {
		return errno
	}
	flags := procNumber(strings.Replace(c.descriptor(0), "/fd/", "/fdinfo/", 1), "flags")
	unix.SetNonblock(fd, flags&unix.O_NONBLOCK != 0)
	_, errno := c.give(fd, c.integer(0), flags)
	return errno
}
