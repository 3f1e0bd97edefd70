package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hame/hame/internal/files/worktree"
	"github.com/hame/hame/sandbox/internal/executor"
)

func runExecutor() { executor.Run() }

// levels returns those to try. HAME_SANDBOX_LEVEL, for tests, skips the stronger ones.
func levels() []Level {
	all := []Level{Namespaces, Bubblewrap, Landlock}
	return all[max(slices.Index(all, Level(os.Getenv("HAME_SANDBOX_LEVEL"))), 0):]
}

// landlockVersion is the kernel's. HAME_LANDLOCK, for tests, lowers it.
func landlockVersion() int {
	if most, err := strconv.Atoi(os.Getenv("HAME_LANDLOCK")); err == nil && most >= 0 {
		return min(most, executor.LandlockABI())
	}
	return executor.LandlockABI()
}

func surelyAvailable() bool { return landlockVersion() > 0 }

// open starts an executor at one level, and says what that level gives up.
func (s *Sandbox) open(level Level, denied []string) (runner, []string, error) {
	p, err := s.plan(level, denied)
	if err != nil {
		return nil, nil, err
	}
	l := s.layout()
	setup := &executor.Setup{
		Version:   executor.Version,
		Mount:     level == Namespaces,
		Shared:    level == Landlock,
		Mounts:    p.mounts,
		Watched:   slices.Concat(l.protected(), l.gitDirs),
		Globs:     l.globs,
		Names:     protectedNames(),
		Landlock:  landlockVersion(),
		Canary:    s.scratch.canary(),
		Processes: cmp.Or(s.config.MaxProcesses, 4096),
		Memory:    cmp.Or(s.config.MaxMemory, machineMemory()),
	}
	c := newClient(s, level, p.mounts, denied)
	var listener net.Listener
	temp := "/tmp"
	if level == Landlock {
		if listener, err = net.Listen("tcp4", "127.0.0.1:0"); err != nil {
			return nil, nil, err
		}
		temp = s.dirs.Temp
		setup.ProxyPort = listener.Addr().(*net.TCPAddr).Port
		setup.SharedMemory = s.scratch.dir + "/shm"
		os.MkdirAll(setup.SharedMemory, 0o700) // If this fails, so do process pools.
		c.proxy = s.network.serve(listener)
	}
	reply, err := c.spawn(setup)
	if err == nil && listener == nil {
		if listener, err = net.FileListener(reply.File); err == nil {
			c.proxy = s.network.serve(listener)
		}
		reply.File.Close()
	}
	if err == nil && coversFilledLayer(p.mounts) {
		c.close()
		return s.open(level, denied)
	}
	for _, failed := range reply.Paths { // Not every file system can hold an overlay's changes.
		if _, layered := s.layerOf(failed); layered && err == nil {
			err = s.fillLayers(failed)
		}
	}
	if err == nil {
		env := s.environment(p, reply.Paths, c.proxy.URL(), temp)
		err = c.conn.Send(executor.Message{Op: executor.OpEnv, Env: executor.Bytes(env)})
	}
	if err != nil {
		c.close()
		return nil, nil, err
	}
	c.watched = reply.Code == 1
	return c, givesUp(level, c.watched), nil
}

func machineMemory() int64 {
	var info unix.Sysinfo_t
	unix.Sysinfo(&info)
	return int64(info.Totalram) * int64(info.Unit)
}

// spawn starts the executor and has it set itself up.
func (c *client) spawn(setup *executor.Setup) (reply executor.Message, err error) {
	program := cmp.Or(c.sandbox.config.Executable, "/proc/self/exe")
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return reply, err
	}
	theirs := os.NewFile(uintptr(pair[1]), "executor")
	defer theirs.Close()
	if c.conn, err = executor.NewConn(os.NewFile(uintptr(pair[0]), "executor")); err != nil {
		return reply, err
	}
	go c.conn.Serve(c.handle)
	null, nullErr := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	complaints, stderr, pipeErr := os.Pipe()
	self, selfErr := os.Open(program)
	for _, f := range []*os.File{null, complaints, stderr, self} {
		defer f.Close()
	}
	if err := errors.Join(nullErr, pipeErr, selfErr); err != nil {
		return reply, err
	}
	args := []string{executor.Name}
	attr := &syscall.ProcAttr{
		// Spare processors keep threads that wait in the kernel from delaying the rest.
		Dir: "/", Env: []string{"GOMAXPROCS=2", "GOGC=50"}, Sys: &syscall.SysProcAttr{Setsid: true},
		Files: []uintptr{null.Fd(), stderr.Fd(), stderr.Fd(), theirs.Fd(), self.Fd()},
	}
	switch c.level {
	case Namespaces:
		isolate(attr.Sys)
	case Bubblewrap:
		if program, err = exec.LookPath("bwrap"); err != nil || executor.WithinAny(real(program), c.sandbox.layout().writable) {
			return reply, errors.New("bwrap is not installed")
		}
		args = c.bubblewrapArgs()
	}
	if c.pid, err = syscall.ForkExec(program, args, attr); err != nil {
		return reply, fmt.Errorf("the system refused to start it: %w", err)
	}
	theirs.Close()
	stderr.Close()
	defer context.AfterFunc(c.ctx, c.conn.Close)()
	if reply, err = c.conn.Call(executor.Message{Op: executor.OpSetup, Setup: setup}); errors.Is(err, executor.ErrGone) && c.ctx.Err() == nil {
		complaints.SetReadDeadline(time.Now().Add(time.Second))
		if text, _ := io.ReadAll(io.LimitReader(complaints, 300)); len(text) > 0 {
			err = errors.New(strings.Join(strings.Fields(string(text)), " "))
		}
	}
	return reply, err
}

// isolate asks for new namespaces in which the user keeps their own number.
func isolate(sys *syscall.SysProcAttr) {
	sys.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWIPC
	uid, gid := os.Geteuid(), os.Getegid()
	sys.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
	sys.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
	if uid != 0 {
		sys.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SYS_PTRACE, unix.CAP_SETPCAP,
			unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_CHOWN, unix.CAP_NET_BIND_SERVICE}
		return
	}
	// Root must know every user, to work in a folder that another one owns.
	sys.UidMappings, sys.GidMappings = knownIDs("uid_map"), knownIDs("gid_map")
	groups, _ := os.ReadFile("/proc/self/setgroups")
	sys.GidMappingsEnableSetgroups = strings.HasPrefix(string(groups), "allow")
}

func knownIDs(file string) (ids []syscall.SysProcIDMap) {
	text, _ := os.ReadFile("/proc/self/" + file)
	for line := range strings.Lines(string(text)) {
		var first, outer, size int
		if n, _ := fmt.Sscan(line, &first, &outer, &size); n == 3 {
			ids = append(ids, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: size})
		}
	}
	return ids
}

// bubblewrapArgs has bwrap arrange the mounts, for systems that let only it
// make namespaces.
func (c *client) bubblewrapArgs() []string {
	args := strings.Fields("bwrap --unshare-all --as-pid-1 --cap-drop ALL --ro-bind / / --dev /dev --proc /proc --remount-ro /proc")
	var covers, shown []string
	for _, m := range c.mounts {
		info, err := os.Lstat(m.Path)
		// What lies in a cover is out of sight, unless a later mount shows it again.
		covered := len(covers) > 0 && slices.ContainsFunc(covers, func(dir string) bool {
			return executor.Within(m.Path, dir) && !slices.ContainsFunc(shown, func(s string) bool { return executor.Within(m.Path, s) && executor.Within(s, dir) })
		})
		switch {
		case m.Kind == executor.Readable || m.Kind == executor.Writable && c.readOnly:
			args, shown = append(args, "--ro-bind", m.Source, m.Path), append(shown, m.Path)
		case m.Kind < executor.Overlay:
			args, shown = append(args, "--bind", m.Source, m.Path), append(shown, m.Path)
		case m.Kind == executor.Track: // These mounts could not be lifted for git.
		case err != nil || covered || info.Mode()&os.ModeSymlink != 0 || real(m.Path) != m.Path || m.Kind == executor.Hide && slices.Contains(shown, m.Path):
		case m.Kind == executor.Pin && !c.readOnly:
			args = append(args, "--bind", m.Path, m.Path)
		case m.Kind <= executor.Protect:
			args = append(args, "--ro-bind", m.Path, m.Path)
		case info.IsDir():
			args, covers = append(args, "--tmpfs", m.Path), append(covers, m.Path)
		case m.Kind == executor.Hide:
			args = append(args, "--ro-bind", c.sandbox.scratch.canary(), m.Path)
		default:
			args = append(args, "--ro-bind", os.DevNull, m.Path)
		}
	}
	for _, dir := range covers {
		args = append(args, "--remount-ro", dir)
	}
	return append(args, "/proc/self/fd/4", "--"+executor.Name)
}

// coversFilledLayer is true if a layer was filled after the mounts were planned. Its overlay may
// then hide the filled folder, and take changes that nothing reads again.
func coversFilledLayer(mounts []executor.Mount) bool {
	return slices.ContainsFunc(mounts, func(m executor.Mount) bool { return m.Lower != "" && !(worktree.Layer{Path: m.Path}).InForce() })
}
