package executor

import (
	"net/netip"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	dnsPort = 53
	// maxBound is how many bound sockets are remembered. They seldom live long.
	maxBound = 4096
)

// bound remembers what commands' sockets were bound to.
type bound struct {
	mu        sync.Mutex
	addresses map[uint64]netip.AddrPort // By the socket's inode.
	names     map[string]int64          // Of Unix sockets, with the time in seconds.
}

func remember[K comparable, V any](b *bound, table *map[K]V, key K, value V) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if *table == nil || len(*table) >= maxBound {
		*table = map[K]V{}
	}
	(*table)[key] = value
}

func recall[K comparable, V any](b *bound, table *map[K]V, key K) (V, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	value, ok := (*table)[key]
	return value, ok
}

// judgesUnixSockets reports whether the watcher must do what this version of
// Landlock cannot.
func (s *Setup) judgesUnixSockets() bool { return s.Landlock < ABISockets }

func (w *watcher) connect(c call) unix.Errno {
	address := c.sockaddr()
	switch {
	case address.family() == none:
		return unix.EINVAL
	case address.family() == unix.AF_UNIX && w.setup.judgesUnixSockets():
		return w.connectUnix(c, address)
	case address.family() == unix.AF_UNIX:
		return proceed
	case address.internet().IsValid():
		if errno := w.reach(c, address.internet()); errno != 0 {
			return errno
		}
	}
	if !w.setup.Shared && !w.setup.judgesUnixSockets() {
		return proceed // Whatever the address becomes, the namespace and Landlock hold.
	}
	return c.perform(address.family(), func(fd int) unix.Errno { return address.use(unix.SYS_CONNECT, fd) })
}

// reach lets the parent open a port of the host's loopback, and tells it of
// connections that bypass the proxy.
func (w *watcher) reach(c call, address netip.AddrPort) unix.Errno {
	switch address.Addr() {
	case netip.IPv4Unspecified():
		address = Loopback(int(address.Port()))
	case netip.IPv6Unspecified():
		address = netip.AddrPortFrom(netip.IPv6Loopback(), address.Port())
	}
	if strings.HasPrefix(c.protocol(), "UDP") && !w.setup.Shared {
		if address.Port() == dnsPort {
			w.conn.Send(Message{Op: OpBlocked, Address: address})
		}
		return 0
	}
	if !address.Addr().IsLoopback() {
		w.conn.Send(Message{Op: OpBlocked, Address: address})
		return unix.ENETUNREACH
	}
	if w.ownServer(address) {
		return 0
	}
	if _, err := w.conn.Await(Message{Op: OpReach, Address: address}); err != nil && w.setup.Shared {
		return unix.ECONNREFUSED
	}
	return 0
}

func (w *watcher) ownServer(address netip.AddrPort) bool {
	if !w.setup.Shared {
		return w.ports.taken(address)
	}
	return address == Loopback(w.setup.ProxyPort) || w.ports.onlyOurs(func(l Listener) bool { return l.Accepts(address) })
}

// datagramSocket refuses UDP on a shared network, where nothing could confine
// it. Its usual purpose is to look up a name.
func (w *watcher) datagramSocket() unix.Errno {
	w.conn.Send(Message{Op: OpBlocked, Address: Loopback(dnsPort)})
	return unix.EPERM
}

func (w *watcher) bind(c call) unix.Errno {
	address := c.sockaddr()
	if address.family() == unix.AF_UNIX && w.setup.judgesUnixSockets() {
		return w.bindUnix(c, address)
	}
	if !w.setup.Shared || !address.internet().IsValid() {
		return proceed
	}
	// On a shared network, only this machine may reach a command's server.
	return c.perform(address.family(), func(fd int) unix.Errno {
		if !address.onLoopback(fd).internet().Addr().IsLoopback() {
			return unix.EADDRNOTAVAIL
		}
		errno := address.use(unix.SYS_BIND, fd)
		var st unix.Stat_t
		if errno == 0 && unix.Fstat(fd, &st) == nil {
			remember(&w.bound, &w.bound.addresses, st.Ino, boundTo(fd).internet())
		}
		return errno
	})
}

func (w *watcher) listen(c call) unix.Errno {
	var st unix.Stat_t
	fd, err := c.socket()
	if err != nil { // See performOnNewSocket.
		unix.Stat(c.descriptor(0), &st)
		address, known := recall(&w.bound, &w.bound.addresses, st.Ino)
		if !known && w.setup.Shared && !strings.HasPrefix(c.protocol(), "UNIX") {
			return unix.EPERM
		}
		w.ports.listening(c.process(), st.Ino, address)
		return proceed
	}
	defer unix.Close(fd)
	address := boundTo(fd)
	if w.setup.Shared && address.internet().IsValid() {
		if address.internet().Port() == 0 { // The kernel would bind it to every address.
			address.onLoopback(fd).use(unix.SYS_BIND, fd)
		}
		if !boundTo(fd).internet().Addr().IsLoopback() {
			return unix.EPERM
		}
	}
	unix.Fstat(fd, &st)
	w.ports.listening(c.process(), st.Ino, boundTo(fd).internet())
	if !w.setup.Shared {
		return proceed
	}
	return errnoOf(unix.Listen(fd, c.integer(1)))
}
