package executor

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/files/journal"
	"github.com/hame/hame/internal/process/terminate"
)

// executor is the state of the process. Watchers share the parts that have a lock,
// and read setup; the rest belongs to the goroutine that serves conn.
type executor struct {
	conn     *Conn
	setup    Setup
	view     view
	ports    *ports
	bound    bound
	denied   deniedPaths
	watched  atomic.Pointer[[]string] // Setup.Watched, and what has been added since.
	recorder atomic.Pointer[journal.Recorder]
	settling atomic.Bool
	outside  func(path string) journal.Attributes
	env      []string
	forkers  map[confinement]*forker

	mu      sync.Mutex
	running map[int]int // Process id to job.
	groups  map[int]int // The same, kept until the id is used again.
}

// Run serves the parent on descriptor 3 until that closes, and exits.
func Run() {
	// Commands must not read or write this process, which keeps its privileges.
	unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
	unix.Close(4) // The program itself, under bubblewrap.
	conn, err := NewConn(os.NewFile(3, "parent"))
	if err != nil {
		fmt.Fprintln(os.Stderr, Name+" is started by hame, not by hand:", err)
		os.Exit(2)
	}
	e := &executor{conn: conn, ports: newPorts(conn), forkers: map[confinement]*forker{}, running: map[int]int{}, groups: map[int]int{}}
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, unix.SIGCHLD)
	go e.reap(ended)
	conn.Serve(e.handle)
	if e.setup.Shared {
		e.killDescendants()
	} else if os.Getpid() == 1 {
		unix.Kill(-1, unix.SIGKILL)
	}
	// The parent may have been killed. The journal must still say how commands left each file.
	if recorder := e.recorder.Load(); recorder != nil {
		recorder.Next(journal.Span{}, nil)
	}
	os.Exit(0)
}

func (e *executor) handle(m Message) {
	switch m.Op {
	case OpSetup:
		reply, err := e.prepare(*m.Setup)
		e.conn.Reply(m, reply, err)
		// A command's careless kill must not end the sandbox.
		signal.Notify(make(chan os.Signal, 1), unix.SIGTERM, unix.SIGINT, unix.SIGHUP, unix.SIGQUIT)
	case OpEnv:
		e.env = words(m.Env)
	case OpStart:
		e.conn.Reply(m, Message{}, e.start(m))
		m.File.Close()
	case OpOutside:
		e.conn.Reply(m, Message{}, e.openOutside(m.File))
	case OpJournals:
		e.conn.Reply(m, Message{}, e.openJournals(m))
	case OpSpan:
		summary, busy := e.nextSpan(*m.Span)
		if m.ID != 0 {
			e.conn.Reply(m, Message{Summary: &summary, Idle: !busy}, nil)
		}
	case OpTerminal:
		master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
		e.conn.Reply(m, Message{File: master}, err)
	case OpKill:
		e.kill(m.Job)
		e.conn.Reply(m, Message{}, nil)
	case OpStop:
		go func() {
			e.stop(m.Job, m.Grace)
			e.conn.Reply(m, Message{}, nil)
		}()
	case OpDial:
		go func() {
			f, err := e.ports.dial(m.Address.Port())
			e.conn.Reply(m, Message{File: f}, err)
		}()
	case OpServes:
		var reply Message
		if e.ports.onlyOurs(func(l Listener) bool { return l.Address.Port() == m.Address.Port() }) {
			reply.Code = 1
		}
		e.conn.Reply(m, reply, nil)
	case OpFolder:
		fd, err := openPath(m.Path)
		e.conn.Reply(m, Message{File: os.NewFile(uintptr(fd), m.Path)}, err)
	case OpBridge:
		f, err := e.ports.bridge(m.Address)
		e.conn.Reply(m, Message{File: f}, err)
	}
}

func (e *executor) prepare(s Setup) (reply Message, err error) {
	if s.Version != Version {
		return reply, errors.New("the executor is from another version of hame")
	}
	if !s.Shared && os.Getpid() != 1 {
		return reply, errors.New("the executor has no process namespace")
	}
	e.setup = s
	e.watched.Store(&s.Watched)
	limit(s)
	if s.Mount {
		if err := raiseLoopback(); err != nil {
			return reply, fmt.Errorf("raising loopback: %w", err)
		}
		if reply.Paths, err = e.view.build(s); err != nil {
			return reply, err
		}
	}
	if s.Shared {
		e.denied.add(s.Mounts, s.paths(Readable, Writable))
		err = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	} else {
		reply.File, err = e.ports.bridge(Loopback(0))
	}
	if err != nil {
		return reply, err
	}
	f, err := e.forker(false)
	if err == nil && f.watched {
		reply.Code = 1
	}
	return reply, err
}

// limit sets what commands inherit. Each is best effort: a lower limit that is
// already in force stays.
func limit(s Setup) {
	lower := func(resource int, n uint64) {
		var old unix.Rlimit
		if unix.Getrlimit(resource, &old) == nil {
			unix.Setrlimit(resource, &unix.Rlimit{Cur: min(old.Cur, n), Max: min(old.Max, n)})
		}
	}
	lower(unix.RLIMIT_CORE, 0)
	if s.Memory > 0 {
		lower(unix.RLIMIT_DATA, uint64(s.Memory))
	}
	if s.Processes > 0 && !s.Shared { // Without a user namespace, all the user's processes would count.
		lower(unix.RLIMIT_NPROC, uint64(s.Processes))
	}
	os.WriteFile("/proc/self/oom_score_adj", []byte("500"), 0)
}

func (e *executor) forker(readOnly bool) (*forker, error) {
	how := confinement{readOnly, watchChanges}
	if e.denied.any() {
		how.watched = watchReads
	}
	if f := e.forkers[how]; f != nil {
		return f, nil
	}
	f, err := newForker(e, how)
	if err == nil {
		e.forkers[how] = f
	}
	return f, err
}

// current brings the confinement up to date, and returns the forker for m's command.
func (e *executor) current(m Message) (*forker, error) {
	if len(m.Paths) > 0 {
		e.watched.Store(new(slices.Concat(e.setup.Watched, m.Paths)))
	}
	if e.setup.Shared {
		e.denied.add(m.Covers, nil)
	}
	if m.Lift {
		e.view.lift(e.setup.paths(Track)...)
	}
	if e.setup.Mount {
		changed, err := e.view.refresh(m.Covers, m.Unsettled || m.Lift)
		stale := confinement{true, watchChanges} // It has a copy of the old mounts.
		if f := e.forkers[stale]; changed && f != nil {
			f.close()
			delete(e.forkers, stale)
		}
		if err != nil {
			return nil, err
		}
	}
	return e.forker(m.ReadOnly)
}

func (e *executor) start(m Message) error {
	f, err := e.current(m)
	if err != nil {
		return err
	}
	args := words(m.Args)
	env := Override(e.env, words(m.Env))
	program, err := lookPath(args[0], env)
	if err != nil {
		return err
	}
	sys := &syscall.SysProcAttr{Setsid: true, Setctty: m.Input == host.TerminalInput}
	attr := &syscall.ProcAttr{Dir: m.Path, Env: env, Files: standardFiles(m), Sys: sys}
	e.mu.Lock() // The reaper must know the job before it sees the process end.
	defer e.mu.Unlock()
	var pid int
	f.do(func() { pid, err = syscall.ForkExec(program, args, attr) })
	if err != nil {
		return fmt.Errorf("starting %s in %s: %w", program, m.Path, err)
	}
	e.running[pid] = m.Job
	e.groups[pid] = m.Job
	if m.Job%256 == 0 {
		for group := range e.groups {
			if unix.Kill(-group, 0) == unix.ESRCH {
				delete(e.groups, group)
			}
		}
	}
	return nil
}

func standardFiles(m Message) []uintptr {
	const null = 0 // This process's own input.
	file := m.File.Fd()
	switch m.Input {
	case host.TerminalInput:
		return []uintptr{file, file, file}
	case host.SocketInput:
		return []uintptr{file, file, null}
	}
	return []uintptr{null, file, file}
}

func lookPath(name string, env []string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	for _, pair := range env {
		if path, ok := strings.CutPrefix(pair, "PATH="); ok {
			for _, dir := range filepath.SplitList(path) {
				if file := dir + "/" + name; filepath.IsAbs(dir) && unix.Access(file, unix.X_OK) == nil {
					return file, nil
				}
			}
		}
	}
	return "", fmt.Errorf("%s was not found on PATH", name)
}

// reap collects every child, orphans too, and reports the ends of jobs. It
// waits for a signal, since Go's runtime polls a thread that is in a system call.
func (e *executor) reap(ended <-chan os.Signal) {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if pid <= 0 {
			if err != syscall.EINTR {
				<-ended
			}
			continue
		}
		e.mu.Lock()
		job, ok := e.running[pid]
		delete(e.running, pid)
		e.mu.Unlock()
		code := status.ExitStatus()
		if status.Signaled() {
			code = 128 + int(status.Signal())
		}
		if ok {
			e.conn.Send(Message{Op: OpExit, Job: job, Code: code, Idle: e.idle()})
		}
	}
}

// kill ends a job's session, which also holds children with process groups of
// their own, and their descendants.
func (e *executor) kill(job int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for leader, j := range e.groups {
		if j == job {
			killTrees(inSession(leader))
			unix.Kill(-leader, unix.SIGKILL)
		}
	}
}

func inSession(leader int) func(pid int) bool {
	return func(pid int) bool {
		id, _ := unix.Getsid(pid)
		return id == leader
	}
}

// stop is kill, after a chance to tidy up.
func (e *executor) stop(job int, grace time.Duration) {
	var members []int
	e.mu.Lock()
	for leader, j := range e.groups {
		if j == job {
			members = append(members, trees(os.Getpid(), inSession(leader))...)
		}
	}
	e.mu.Unlock()
	// kill would miss one that has left the session, now that its parent is gone.
	if left := terminate.Ask(members, grace); len(left) > 0 {
		killTrees(func(pid int) bool { return slices.Contains(left, pid) })
	}
	e.kill(job)
}

// killDescendants stands in for the end of a process namespace.
func (e *executor) killDescendants() { killTrees(func(int) bool { return true }) }

// killTrees ends those of this process's descendants that match, with their
// own. It looks again until it finds nobody new, since they may be forking.
func killTrees(match func(pid int) bool) {
	killed := map[int]bool{}
	for round, before := 0, -1; round < 100 && len(killed) > before; round++ {
		before = len(killed)
		for _, pid := range trees(os.Getpid(), match) {
			if !killed[pid] {
				killed[pid] = true
				unix.Kill(pid, unix.SIGKILL)
			}
		}
	}
}

// trees lists the descendants of parent that match, each before its own.
func trees(parent int, match func(pid int) bool) (all []int) {
	for _, pid := range children(parent) {
		if match(pid) {
			all = append(append(all, pid), descendants(pid)...)
		} else {
			all = append(all, trees(pid, match)...)
		}
	}
	return all
}

func children(pid int) (all []int) {
	dir := "/proc/" + strconv.Itoa(pid) + "/task/"
	tasks, _ := os.ReadDir(dir)
	for _, task := range tasks {
		text, _ := os.ReadFile(dir + task.Name() + "/children")
		for word := range strings.FieldsSeq(string(text)) {
			if child, err := strconv.Atoi(word); err == nil {
				all = append(all, child)
			}
		}
	}
	return all
}

func words(raw [][]byte) []string {
	out := make([]string, len(raw))
	for i, b := range raw {
		out[i] = string(b)
	}
	return out
}
