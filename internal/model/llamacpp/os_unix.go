//go:build unix

package llamacpp

import (
	"os"
	"syscall"
)

// lockedByAnother locks a folder until it is closed, unless another process has.
func lockedByAnother(dir *os.File) bool {
	return syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == syscall.EWOULDBLOCK
}

func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
