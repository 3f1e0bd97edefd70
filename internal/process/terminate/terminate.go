// Package terminate gives processes the chance to tidy up before they are killed.
package terminate

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

const pollEvery = 5 * time.Millisecond

// Ask sends SIGTERM to each process, and waits until all have ended or grace is over. It
// returns those that are left. Put a shell before its children, or it goes on to its next command.
func Ask(pids []int, grace time.Duration) (left []int) {
	for _, pid := range pids {
		unix.Kill(pid, unix.SIGTERM)
		unix.Kill(pid, unix.SIGCONT) // A stopped process cannot handle a signal.
	}
	left = slices.Clone(pids)
	for deadline := time.Now().Add(grace); ; time.Sleep(pollEvery) {
		left = slices.DeleteFunc(left, ended)
		if len(left) == 0 || time.Now().After(deadline) {
			return left
		}
	}
}

// ended counts zombies too, since a container's first process may never reap them.
func ended(pid int) bool {
	if unix.Kill(pid, 0) != nil {
		return true
	}
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	return bytes.HasPrefix(stat[bytes.LastIndexByte(stat, ')')+1:], []byte(" Z"))
}
