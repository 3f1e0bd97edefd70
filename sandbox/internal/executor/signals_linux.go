package executor

import (
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// signalCalls are the calls that send a signal. The first argument of each is
// its target.
func signalCalls() []uint32 {
	return []uint32{unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_TGKILL, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO}
}

// signalDescendants keeps signals inside the sandbox, where neither a process
// namespace nor Landlock does.
func signalDescendants(c call) unix.Errno {
	switch target := c.integer(0); {
	case target == 0: // The caller's own group.
		return proceed
	case target < -1 && hasGroup(os.Getpid(), -target):
		return proceed
	case target > 0 && isDescendant(target):
		return proceed
	case unix.Kill(target, 0) == unix.ESRCH:
		return unix.ESRCH
	}
	return unix.EPERM
}

func isDescendant(pid int) bool {
	for pid > 1 {
		pid = procNumber("/proc/"+strconv.Itoa(pid)+"/status", "PPid")
		if pid == os.Getpid() {
			return true
		}
	}
	return false
}

// hasGroup reports whether a descendant of parent is in a process group.
func hasGroup(parent, group int) bool {
	return slices.ContainsFunc(children(parent), func(pid int) bool {
		id, _ := unix.Getpgid(pid)
		return id == group || hasGroup(pid, group)
	})
}
