package sandbox

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/process/proxy"
	"github.com/hame/hame/sandbox/internal/executor"
)

// client is the parent's side of one executor.
type client struct {
	sandbox *Sandbox
	level   Level
	conn    *executor.Conn
	pid     int
	proxy   *proxy.Server
	ctx     context.Context // Ends the start, and the forwarding of ports.
	cancel  context.CancelFunc
	lastJob int
	jobs    sync.Map                   // Number to *job.
	served  map[int]context.CancelFunc // By port; touched only by handle.
	bridge  sync.Mutex

	// What it started with, which only the Namespaces level can change.
	mounts   []executor.Mount
	readOnly bool
	denied   int
	files    []uint64
}

func newClient(s *Sandbox, level Level, mounts []executor.Mount, denied []string) *client {
	c := &client{sandbox: s, level: level, mounts: mounts, readOnly: s.readOnly.Load(), denied: len(denied), served: map[int]context.CancelFunc{}}
	c.ctx, c.cancel = context.WithCancel(s.network.ctx)
	if level == Bubblewrap {
		c.files = c.coveredFiles()
	}
	return c
}

// coveredFiles identifies what lies under each cover, to notice a replacement.
func (c *client) coveredFiles() (inodes []uint64) {
	for _, m := range c.mounts {
		var st syscall.Stat_t
		if m.Kind > executor.Overlay {
			syscall.Lstat(m.Path, &st)
			inodes = append(inodes, st.Ino)
		}
	}
	return inodes
}

func (c *client) usable(readOnly bool, denied []string) bool {
	select {
	case <-c.conn.Done():
		return false
	default:
		return c.level != Bubblewrap || readOnly == c.readOnly && len(denied) == c.denied && slices.Equal(c.files, c.coveredFiles())
	}
}

type job struct {
	client *client
	number int
	exit   chan int
}

func (c *client) start(cmd host.Command, readOnly bool, _, fresh []string) (host.Process, error) {
	j, m := c.newJob(executor.OpStart, cmd, readOnly, fresh)
	if _, err := c.conn.Call(m); err != nil {
		c.jobs.Delete(j.number)
		return nil, err
	}
	return j, nil
}

// newJob returns a job, and the message that starts it.
func (c *client) newJob(op string, cmd host.Command, readOnly bool, fresh []string) (*job, executor.Message) {
	c.lastJob++
	j := &job{c, c.lastJob, make(chan int, 1)}
	c.jobs.Store(j.number, j)
	return j, executor.Message{
		Op: op, Job: j.number, Args: executor.Bytes(cmd.Args), Env: executor.Bytes(cmd.Env),
		Path: cmd.Dir, Covers: c.covers(fresh), ReadOnly: readOnly, File: cmd.Output,
	}
}

func (c *client) covers(denied []string) []executor.Mount {
	return c.sandbox.denied.mounts(denied, c.sandbox.layout().writable)
}

func (j *job) Wait() (host.Exit, error) {
	select {
	case code := <-j.exit:
		return host.Exit{Code: code}, nil
	case <-j.client.conn.Done():
		if len(j.exit) > 0 {
			return host.Exit{Code: <-j.exit}, nil
		}
		return host.Exit{Code: 128 + int(syscall.SIGKILL)}, nil
	}
}

func (j *job) Kill() error {
	// This fails only if the executor has ended, and the job with it.
	j.client.conn.Call(executor.Message{Op: executor.OpKill, Job: j.number})
	return nil
}

func (c *client) handle(m executor.Message) {
	switch m.Op {
	case executor.OpExit:
		if j, ok := c.jobs.LoadAndDelete(m.Job); ok {
			j.(*job).exit <- m.Code
		}
	case executor.OpOpened:
		c.publish(m.Port)
	case executor.OpClosed:
		if stop := c.served[m.Port]; stop != nil {
			stop()
			delete(c.served, m.Port)
		}
	case executor.OpReach:
		go func() { c.conn.Reply(m, executor.Message{}, c.reach(m.Port)) }()
	case executor.OpConfig:
		err := fmt.Errorf("%s is not a config of git's", m.Path)
		if slices.Contains(c.sandbox.layout().configs, m.Path) {
			err = replaceConfig(m.Path)
		}
		if err != nil {
			c.sandbox.blocks.add(err.Error() + "; if it is needed, " + askOutside)
		}
		c.conn.Reply(m, executor.Message{}, err)
	}
}

// publish opens a server inside to the host's loopback, if the port is free
// there and not one of the system's.
func (c *client) publish(port int) {
	if c.served[port] != nil || port < 1024 {
		return
	}
	l, err := net.Listen("tcp4", "127.0.0.1:"+strconv.Itoa(port))
	if err != nil {
		return
	}
	ctx, stop := context.WithCancel(c.ctx)
	c.served[port] = func() { stop(); l.Close() }
	go c.forward(ctx, l, func() (net.Conn, error) {
		reply, err := c.conn.Call(executor.Message{Op: executor.OpDial, Port: port})
		if err != nil {
			return nil, err
		}
		defer reply.File.Close()
		return net.FileConn(reply.File)
	})
}

// reach opens a port of the host's loopback to commands, if a rule names it
// and a server is there.
func (c *client) reach(port int) error {
	dial := func() (net.Conn, error) {
		for _, name := range []string{"127.0.0.1", "localhost"} {
			if allowed, named, denial := c.sandbox.network.byRule(name, port); denial != "" {
				break
			} else if allowed && named {
				return net.DialTimeout("tcp4", "127.0.0.1:"+strconv.Itoa(port), 5*time.Second)
			}
		}
		return nil, syscall.ECONNREFUSED
	}
	c.bridge.Lock()
	defer c.bridge.Unlock()
	first, err := dial()
	if err != nil {
		return err
	}
	reply, err := c.conn.Call(executor.Message{Op: executor.OpBridge, Port: port})
	var l net.Listener
	if err == nil {
		l, err = net.FileListener(reply.File)
		reply.File.Close()
	}
	if err != nil {
		first.Close()
		return err
	}
	ready := make(chan net.Conn, 1) // The server must not see a connection that nobody uses.
	ready <- first
	go c.forward(c.ctx, l, func() (net.Conn, error) {
		select {
		case conn := <-ready:
			return conn, nil
		default:
			return dial()
		}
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

// close returns once the executor, and so all inside, has ended.
func (c *client) close() {
	c.cancel()
	if c.proxy != nil {
		c.proxy.Close()
	}
	if c.conn != nil {
		c.conn.Close()
	}
	switch {
	case c.pid <= 0:
	case c.lastJob == 0 && c.level == Namespaces: // Nothing ran, so the kernel's slow tidying need not be awaited.
		syscall.Kill(c.pid, syscall.SIGKILL)
		go c.reap()
	default:
		defer time.AfterFunc(5*time.Second, func() { syscall.Kill(c.pid, syscall.SIGKILL) }).Stop()
		c.reap()
	}
}

func (c *client) reap() {
	for {
		if _, err := syscall.Wait4(c.pid, nil, 0, nil); err != syscall.EINTR {
			return
		}
	}
}
