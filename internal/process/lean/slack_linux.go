package lean

import (
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// Nanoseconds by which the kernel may delay a thread's timers.
const (
	usualSlack = 50_000
	lazySlack  = 1_000_000
)

// LazyTimers lets the program's timers run up to a millisecond late. While any
// goroutine works, a thread of Go's wakes every 20 µs, which in a virtual machine
// is a tenth of a step's CPU. It does nothing in a program that uses cgo.
func LazyTimers() {
	syscall.AllThreadsSyscall(unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, lazySlack, 0)
}

// ForkExec is that of syscall, for a child that must not inherit LazyTimers.
func ForkExec(program string, args []string, attr *syscall.ProcAttr) (int, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if slack, _ := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0); slack == lazySlack {
		unix.Prctl(unix.PR_SET_TIMERSLACK, usualSlack, 0, 0, 0)
		defer unix.Prctl(unix.PR_SET_TIMERSLACK, lazySlack, 0, 0, 0)
	}
	return syscall.ForkExec(program, args, attr)
}
