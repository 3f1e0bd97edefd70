package executor

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const maxServers = 128

// ports knows who listens on the sandbox's loopback.
type ports struct {
	conn *Conn

	mu      sync.Mutex
	servers map[int]server
	bridges map[int]bool
	owners  map[int]bool // Processes whose end is awaited.
}

type server struct {
	address netip.Addr
	since   time.Time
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
func (p *ports) bridge(port int) (*os.File, error) {
	l, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
	if err != nil {
		return nil, err
	}
	defer l.Close()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bridges == nil {
		p.bridges, p.servers, p.owners = map[int]bool{}, map[int]server{}, map[int]bool{}
	}
	p.bridges[l.Addr().(*net.TCPAddr).Port] = true
	return l.File()
}

func (p *ports) taken(port int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.bridges[port] || p.servers[port].address.IsValid()
}

// listening notes the socket on which a thread is about to listen.
func (p *ports) listening(thread, fd int) {
	status, _ := os.ReadFile("/proc/" + strconv.Itoa(thread) + "/status")
	_, rest, _ := strings.Cut(string(status), "\nTgid:")
	var pid int
	fmt.Sscan(rest, &pid)
	pidfd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return
	}
	address := boundTo(pidfd, fd)
	port := int(address.Port())
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.servers) >= maxServers {
		p.forgetEnded(0)
	}
	if port != 0 && len(p.servers) < maxServers {
		p.servers[port] = server{address.Addr(), time.Now()}
		p.conn.Send(Message{Op: OpOpened, Port: port})
		if !p.owners[pid] {
			p.owners[pid] = true
			go p.await(pid, pidfd)
			return
		}
	}
	unix.Close(pidfd)
}

// boundTo returns the address at which another process's socket is reached.
func boundTo(pidfd, fd int) (none netip.AddrPort) {
	socket, err := unix.PidfdGetfd(pidfd, fd, 0)
	if err != nil {
		return none
	}
	defer unix.Close(socket)
	name, _ := unix.Getsockname(socket)
	switch a := name.(type) {
	case *unix.SockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4(a.Addr), uint16(a.Port))
	case *unix.SockaddrInet6:
		return netip.AddrPortFrom(netip.AddrFrom16(a.Addr), uint16(a.Port))
	}
	return none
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
	const listenState = "0A"
	alive := map[int]bool{}
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		text, _ := os.ReadFile(table)
		for line := range strings.Lines(string(text)) {
			if f := strings.Fields(line); len(f) > 3 && f[3] == listenState {
				_, hex, _ := strings.Cut(f[1], ":")
				port, _ := strconv.ParseUint(hex, 16, 16)
				alive[int(port)] = true
			}
		}
	}
	for port, s := range p.servers {
		if !alive[port] && time.Since(s.since) >= grace {
			delete(p.servers, port)
			p.conn.Send(Message{Op: OpClosed, Port: port})
		}
	}
}

func (p *ports) dial(port int) (*os.File, error) {
	p.mu.Lock()
	address := p.servers[port].address
	p.mu.Unlock()
	conn, err := net.DialTimeout("tcp", netip.AddrPortFrom(address, uint16(port)).String(), 10*time.Second)
	if err != nil {
		go p.settle()
		return nil, err
	}
	defer conn.Close()
	return conn.(*net.TCPConn).File()
}
