//go:build unix

package session

import (
	"io/fs"
	"os"
	"syscall"
)

// movesOpenFiles says that a folder can be renamed or removed while a file in
// it is open.
const movesOpenFiles = true

// tryLock locks a file until it is closed, and reports whether it could.
func tryLock(file *os.File, exclusive bool) bool {
	how := syscall.LOCK_SH
	if exclusive {
		how = syscall.LOCK_EX
	}
	return syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB) == nil
}

// mayBeLinked reports whether a file may have another name.
func mayBeLinked(info fs.FileInfo) bool { return info.Sys().(*syscall.Stat_t).Nlink > 1 }
