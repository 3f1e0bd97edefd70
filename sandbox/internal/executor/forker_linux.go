package executor

import (
	"errors"
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// forker is a thread that has confined itself, so that what it forks is born
// confined while the rest of the executor keeps its privileges.
type forker struct {
	work    chan func()
	done    chan struct{}
	watched bool
}

// confinement is what differs between the forkers of one executor.
type confinement struct {
	readOnly bool
	watched  watching
}

func newForker(e *executor, how confinement) (*forker, error) {
	f := &forker{work: make(chan func()), done: make(chan struct{})}
	go f.serve()
	var listener int
	var err error
	f.do(func() { listener, err = confine(&e.setup, how) })
	if err != nil {
		f.close()
		return nil, err
	}
	f.watched = listener != none
	if f.watched {
		go newWatcher(e, listener, how.readOnly).serve()
	}
	return f, nil
}

func (f *forker) serve() {
	runtime.LockOSThread() // For good: the thread ends with this goroutine.
	if unix.Gettid() == os.Getpid() {
		go f.serve() // The first thread stands for the process, and cannot end.
		select {}
	}
	for work := range f.work {
		work()
		f.done <- struct{}{}
	}
}

func (f *forker) do(work func()) {
	f.work <- work
	<-f.done
}

func (f *forker) close() { close(f.work) }

// confine restricts the calling thread and tests the result. It returns the
// descriptor on which watched calls arrive, or none.
func confine(s *Setup, how confinement) (int, error) {
	if how.readOnly && s.Mount {
		if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
			return none, fmt.Errorf("copying the mounts: %w", err)
		}
		for _, path := range s.paths(Writable) {
			if err := setAttrs(path, unix.AT_RECURSIVE, readOnly); err != nil {
				return none, fmt.Errorf("making %s read-only: %w", path, err)
			}
		}
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return none, fmt.Errorf("no_new_privs: %w", err)
	}
	if s.Landlock > 0 {
		if err := landlock(s, how.readOnly); err != nil {
			return none, fmt.Errorf("applying Landlock: %w", err)
		}
	} else if s.Shared {
		return none, errors.New("the kernel has no Landlock")
	}
	if err := dropCapabilities(); err != nil {
		return none, fmt.Errorf("dropping capabilities: %w", err)
	}
	if fd, err := unix.Open(s.Canary, unix.O_WRONLY|unix.O_CLOEXEC, 0); err == nil {
		unix.Close(fd)
		return none, errors.New("the self-test could write outside the sandbox")
	}
	listener, err := seccomp(s, how.watched)
	if err != nil {
		return none, fmt.Errorf("applying seccomp: %w", err)
	}
	return listener, nil
}

// dropCapabilities leaves an ordinary user none, and root only those that
// builds expect and that mounts and Landlock still bind.
func dropCapabilities() error {
	var keep uint32
	if os.Geteuid() == 0 {
		keep = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID |
			1<<unix.CAP_KILL | 1<<unix.CAP_SETGID | 1<<unix.CAP_SETUID | 1<<unix.CAP_NET_BIND_SERVICE
	}
	// Where this fails, no_new_privs still keeps exec from adding any.
	for c := range uintptr(64) {
		if uint64(keep)>>c&1 == 0 && unix.Prctl(unix.PR_CAPBSET_DROP, c, 0, 0, 0) != nil {
			break
		}
	}
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return err
	}
	keep &= sets[0].Permitted
	sets = [2]unix.CapUserData{{Effective: keep, Permitted: keep}}
	return unix.Capset(&header, &sets[0])
}
