package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/files/nofollow"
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
	watched bool
	lastJob atomic.Int64
	// idleAfter is a job after which the executor had no process, and nothing to seal.
	idleAfter atomic.Int64
	journal   journaling
	jobs      sync.Map // Number to *job.
	ports     ports

	// What it started with, which only the Namespaces level can change.
	mounts   []executor.Mount
	readOnly bool
	denied   int
	files    []uint64
}

func newClient(s *Sandbox, level Level, mounts []executor.Mount, denied []string) *client {
	c := &client{sandbox: s, level: level, mounts: mounts, readOnly: s.readOnly.Load(), denied: len(denied)}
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
		if m.Kind > executor.Overlay && m.Kind != executor.Track {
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

func (c *client) guards() guarding {
	switch {
	case c.watched:
		return byWatching
	case c.level == Namespaces:
		return byClosing
	}
	return byComparing
}

func (c *client) start(r request) (host.Process, error) {
	j := &job{client: c, number: int(c.lastJob.Add(1)), exit: make(chan int, 1)}
	if err := c.followSpan(); err != nil {
		return nil, err
	}
	c.jobs.Store(j.number, j)
	_, err := c.conn.Call(executor.Message{
		Op:        executor.OpStart,
		Job:       j.number,
		Args:      executor.Bytes(r.Args),
		Env:       executor.Bytes(r.Env),
		Path:      r.Dir,
		File:      r.Output,
		Input:     r.Input,
		Covers:    c.sandbox.denied.mounts(r.fresh, c.sandbox.layout().writable),
		Paths:     r.HookDirs,
		ReadOnly:  r.readOnly,
		Unsettled: r.Unsettled,
		Lift:      r.lift,
	})
	if err != nil {
		c.jobs.Delete(j.number)
		return nil, err
	}
	return j, nil
}

// openTerminal has the executor make the terminal, so that it has a name in its /dev.
func (c *client) openTerminal() (master, slave *os.File, err error) {
	reply, err := c.conn.Call(executor.Message{Op: executor.OpTerminal})
	if err != nil {
		return nil, nil, err
	}
	master = reply.File
	if err := unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0); err != nil {
		return nil, nil, errors.Join(err, master.Close())
	}
	peer, _, errno := unix.Syscall(unix.SYS_IOCTL, master.Fd(), unix.TIOCGPTPEER, unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC)
	if errno != 0 {
		return nil, nil, errors.Join(errno, master.Close())
	}
	return master, os.NewFile(peer, "terminal"), nil
}

func (c *client) openBelow(layer, dir string, create bool) (*os.Root, error) {
	reply, err := c.conn.Call(executor.Message{Op: executor.OpFolder, Path: layer})
	if err != nil {
		return nil, err
	}
	defer reply.File.Close()
	return nofollow.OpenDir(fmt.Sprint("/proc/self/fd/", reply.File.Fd()), filepath.Join("/", dir[len(layer):]), create)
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

// Stop implements host.Stopper. It fails only as Kill does.
func (j *job) Stop(grace time.Duration) {
	j.client.conn.Call(executor.Message{Op: executor.OpStop, Job: j.number, Grace: grace})
}

// Stop implements host.Stopper.
func (p *process) Stop(grace time.Duration) { p.Process.(host.Stopper).Stop(grace) }

func (c *client) handle(m executor.Message) {
	switch m.Op {
	case executor.OpExit:
		if m.Idle {
			c.idleAfter.Store(int64(m.Job))
		}
		if j, ok := c.jobs.LoadAndDelete(m.Job); ok {
			j.(*job).exit <- m.Code
		}
	case executor.OpOpened:
		c.publish(int(m.Address.Port()))
	case executor.OpClosed:
		c.withdraw(int(m.Address.Port()))
	case executor.OpReach:
		go func() { c.conn.Reply(m, executor.Message{}, c.reach(m.Address)) }()
	case executor.OpChange:
		go func() {
			verdict, unsettled := c.sandbox.guard().Judge(c.ctx, *m.Change)
			c.conn.Reply(m, executor.Message{Code: verdict, Unsettled: unsettled}, nil)
		}()
	case executor.OpFill:
		go func() { c.conn.Reply(m, executor.Message{}, c.sandbox.fillLayers(m.Path)) }()
	case executor.OpRisk:
		go func() { c.conn.Reply(m, executor.Message{Code: int(c.sandbox.resolveRisk(c.ctx, m.Risk))}, nil) }()
	case executor.OpBlocked:
		if m.Path != "" {
			c.sandbox.blockedWrite(m.Path)
		} else {
			c.sandbox.blockedConnection(m.Address)
		}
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
	case c.lastJob.Load() == 0 && c.level == Namespaces: // Nothing ran, so the kernel's slow tidying need not be awaited.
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
