package sandbox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/hame/hame/internal/process/proxy"
	"github.com/hame/hame/sandbox/internal/executor"
)

const firstUserPort = 1024

// ports are the ways between the commands' loopback and the host's.
type ports struct {
	mu        sync.Mutex
	published map[int]publication // By the port inside.

	bridging sync.Mutex
	bridged  []netip.AddrPort
}

// publication is a server inside, as the host has it.
type publication struct {
	port     int
	withdraw func()
}

// publish opens a server inside to the host's loopback, unless its port is one of the
// system's. If that port is taken there, it gets another.
func (c *client) publish(port int) {
	c.ports.mu.Lock()
	defer c.ports.mu.Unlock()
	if _, done := c.ports.published[port]; c.level == Landlock || done || port < firstUserPort {
		return
	}
	outside, listeners := listenNear(port)
	if listeners == nil {
		c.sandbox.blocks.addOn(fmt.Sprint("port ", port), fmt.Sprintf("the user has a server on port %d too, which fetch and the browser would reach; for those, use another port", port))
		return
	}
	if outside != port {
		c.sandbox.blocks.add(fmt.Sprintf("port %d is taken on the user's machine, so the user, fetch and the browser find your server at localhost:%d; commands still use %d", port, outside, port))
		go c.sandbox.notice(fmt.Sprintf("the agent's server on port %d is at http://localhost:%d, since that port is taken", port, outside))
	}
	ctx, cancel := context.WithCancel(c.ctx)
	if c.ports.published == nil {
		c.ports.published = map[int]publication{}
	}
	c.ports.published[port] = publication{outside, func() {
		cancel()
		for _, l := range listeners {
			l.Close()
		}
	}}
	for _, l := range listeners {
		go c.forward(ctx, l, func() (net.Conn, error) { return c.dialInside(port) })
	}
}

// listenNear takes a port or else the first free one from 10,000 above it, as 13000 for
// 3000. The ports just above it are those that the user's own servers fall back on.
func listenNear(port int) (int, []net.Listener) {
	if listeners := listenOnLoopback(port); listeners != nil {
		return port, listeners
	}
	const offset, tries = 10_000, 200
	first := port%offset + offset
	for other := first; other < first+tries; other++ {
		if listeners := listenOnLoopback(other); listeners != nil {
			return other, listeners
		}
	}
	return 0, nil
}

func (c *client) published() (all []Port) {
	c.ports.mu.Lock()
	defer c.ports.mu.Unlock()
	for _, inside := range slices.Sorted(maps.Keys(c.ports.published)) {
		all = append(all, Port{Inside: inside, Outside: c.ports.published[inside].port})
	}
	return all
}

// listenOnLoopback takes both addresses of "localhost" or neither, so that the
// name never leads to one server of the user's and one of a command's.
func listenOnLoopback(port int) []net.Listener {
	four, err := net.ListenTCP("tcp4", net.TCPAddrFromAddrPort(executor.Loopback(port)))
	if err != nil {
		return nil
	}
	six, err := net.ListenTCP("tcp6", &net.TCPAddr{IP: net.IPv6loopback, Port: port})
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		four.Close()
		return nil
	case err != nil: // This machine has no IPv6.
		return []net.Listener{four}
	}
	return []net.Listener{four, six}
}

func (c *client) withdraw(port int) {
	c.ports.mu.Lock()
	defer c.ports.mu.Unlock()
	if p, ok := c.ports.published[port]; ok {
		p.withdraw()
		delete(c.ports.published, port)
	}
}

func (c *client) dialInside(port int) (net.Conn, error) {
	reply, err := c.conn.Call(executor.Message{Op: executor.OpDial, Address: executor.Loopback(port)})
	if err != nil {
		return nil, err
	}
	defer reply.File.Close()
	return net.FileConn(reply.File)
}

func (c *client) serves(port int) bool {
	if c.level == Landlock {
		reply, err := c.conn.Call(executor.Message{Op: executor.OpServes, Address: executor.Loopback(port)})
		return err == nil && reply.Code == 1
	}
	return slices.ContainsFunc(c.published(), func(p Port) bool { return p.Outside == port })
}

func mayListen(port int) bool {
	return slices.ContainsFunc(executor.Listeners(), func(l executor.Listener) bool { return int(l.Address.Port()) == port })
}

// reach opens a server on the host's loopback to commands, if the user agrees.
func (c *client) reach(address netip.AddrPort) error {
	port := int(address.Port())
	listening := slices.ContainsFunc(executor.Listeners(), func(l executor.Listener) bool { return l.Accepts(address) })
	if !listening || c.level != Landlock && c.serves(port) {
		return syscall.ECONNREFUSED
	}
	if allowed, _, why := c.sandbox.network.checkAndNote(c.ctx, "localhost", port); !allowed {
		c.sandbox.blocks.add((&proxy.BlockedError{Host: "localhost", Port: port, Why: why}).Error())
		return syscall.ECONNREFUSED
	}
	if c.level == Landlock {
		return nil
	}
	return c.bridge(address)
}

// bridge listens inside, and forwards to the same address on the host.
func (c *client) bridge(address netip.AddrPort) error {
	c.ports.bridging.Lock()
	defer c.ports.bridging.Unlock()
	if slices.Contains(c.ports.bridged, address) {
		return nil
	}
	reply, err := c.conn.Call(executor.Message{Op: executor.OpBridge, Address: address})
	if err != nil {
		return err
	}
	defer reply.File.Close()
	l, err := net.FileListener(reply.File)
	if err != nil {
		return err
	}
	c.ports.bridged = append(c.ports.bridged, address)
	go c.forward(c.ctx, l, func() (net.Conn, error) {
		if !c.sandbox.network.granted("localhost", int(address.Port())) { // A rule may have been withdrawn.
			return nil, syscall.ECONNREFUSED
		}
		return net.DialTimeout("tcp", address.String(), 5*time.Second)
	})
	return nil
}

// forward joins each connection to l with one from dial, until ctx ends.
func (c *client) forward(ctx context.Context, l net.Listener, dial func() (net.Conn, error)) {
	defer l.Close()
	defer context.AfterFunc(ctx, func() { l.Close() })()
	for {
		near, err := l.Accept()
		if err != nil {
			return
		}
		go func() {
			if far, err := dial(); err == nil {
				proxy.Splice(c.ctx, near, far)
			}
			near.Close()
		}()
	}
}
