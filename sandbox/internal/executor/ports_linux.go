package executor

import (
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const maxServers = 1024

// ports knows the TCP servers that commands have started.
type ports struct {
	conn *Conn

	mu      sync.Mutex
	servers map[uint64]server       // By the socket's inode.
	bridges map[netip.AddrPort]bool // Listeners that the parent serves.
	owners  map[int]bool            // Processes whose end is awaited.
}

type server struct {
	address netip.AddrPort
	since   time.Time
}

func newPorts(conn *Conn) *ports {
	return &ports{conn: conn, servers: map[uint64]server{}, bridges: map[netip.AddrPort]bool{}, owners: map[int]bool{}}
}

// Loopback returns a port's address on IPv4's loopback.
func Loopback(port int) netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), uint16(port))
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request)
}

// bridge returns a listener inside, for the parent to serve.
func (p *ports) bridge(address netip.AddrPort) (*os.File, error) {
	l, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(address))
	if err != nil {
		return nil, err
	}
	defer l.Close()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.bridges[netip.AddrPortFrom(address.Addr(), uint16(l.Addr().(*net.TCPAddr).Port))] = true
	return l.File()
}

// taken reports whether something in the sandbox's own network has an address.
func (p *ports) taken(address netip.AddrPort) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.bridges[address] || p.serverOn(address.Port()).IsValid()
}

func (p *ports) serverOn(port uint16) netip.AddrPort {
	for _, s := range p.servers {
		if s.address.Port() == port {
			return s.address
		}
	}
	return netip.AddrPort{}
}

// onlyOurs reports whether some listeners match, and all belong to commands. It
// is for a network that is shared with the user's own servers.
func (p *ports) onlyOurs(matches func(Listener) bool) bool {
	matching := slices.DeleteFunc(Listeners(), func(l Listener) bool { return !matches(l) })
	p.mu.Lock()
	defer p.mu.Unlock()
	foreign := func(l Listener) bool { return !p.servers[l.Inode].address.IsValid() }
	return len(matching) > 0 && !slices.ContainsFunc(matching, foreign)
}

// listening notes a socket on which a process is about to listen.
func (p *ports) listening(pid int, inode uint64, address netip.AddrPort) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.servers) >= maxServers {
		p.forgetEnded(0)
	}
	if address.Port() == 0 || len(p.servers) >= maxServers {
		return
	}
	p.servers[inode] = server{address, time.Now()}
	p.conn.Send(Message{Op: OpOpened, Address: address})
	if p.owners[pid] {
		return
	}
	if pidfd, err := unix.PidfdOpen(pid, 0); err == nil {
		p.owners[pid] = true
		go p.await(pid, pidfd)
	}
}

// await frees the host's ports when the process that listened has ended.
func (p *ports) await(pid, pidfd int) {
	for {
		if _, err := unix.Poll([]unix.PollFd{{Fd: int32(pidfd), Events: unix.POLLIN}}, -1); err != unix.EINTR {
			break
		}
	}
	unix.Close(pidfd)
	p.mu.Lock()
	delete(p.owners, pid)
	p.mu.Unlock()
	p.settle()
}

// settle forgets ended servers, once those that have just asked to listen have
// had the time to.
func (p *ports) settle() {
	const grace = 50 * time.Millisecond
	time.Sleep(grace)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.forgetEnded(grace)
}

func (p *ports) forgetEnded(grace time.Duration) {
	alive := map[uint64]bool{}
	for _, l := range Listeners() {
		alive[l.Inode] = true
	}
	for inode, s := range p.servers {
		if alive[inode] || time.Since(s.since) < grace {
			continue
		}
		delete(p.servers, inode)
		if !p.serverOn(s.address.Port()).IsValid() {
			p.conn.Send(Message{Op: OpClosed, Address: s.address})
		}
	}
}

func (p *ports) dial(port uint16) (*os.File, error) {
	p.mu.Lock()
	var addresses []netip.AddrPort
	for _, s := range p.servers {
		if s.address.Port() == port {
			addresses = append(addresses, s.address)
		}
	}
	p.mu.Unlock()
	for _, address := range addresses {
		if conn, err := net.DialTimeout("tcp", address.String(), 10*time.Second); err == nil {
			defer conn.Close()
			return conn.(*net.TCPConn).File()
		}
	}
	go p.settle()
	return nil, unix.ECONNREFUSED
}
