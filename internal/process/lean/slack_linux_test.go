package lean

import (
	"io"
	"os"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAChildDoesNotInheritLazyTimers(t *testing.T) {
	LazyTimers()
	if slack, _ := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0); slack != lazySlack {
		t.Skip("a program with cgo cannot set every thread's timers")
	}
	read, write, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	pid, err := ForkExec("/bin/sh", []string{"sh", "-c", "read n </proc/self/timerslack_ns; echo $n"}, &syscall.ProcAttr{Files: []uintptr{0, write.Fd(), 2}})
	if write.Close(); err != nil {
		t.Fatal(err)
	}
	defer syscall.Wait4(pid, nil, 0, nil)
	if got, _ := io.ReadAll(read); string(got) != "50000\n" {
		t.Errorf("the child's slack is %q", got)
	}
}
