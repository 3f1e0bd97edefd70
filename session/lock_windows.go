package session

import (
	"io/fs"
	"math"
	"os"

	"golang.org/x/sys/windows"
)

// movesOpenFiles says that a folder can be renamed or removed while a file in
// it is open.
const movesOpenFiles = false

// tryLock locks a file until it is closed, and reports whether it could. A lock
// on Windows keeps readers out too, so it covers one byte far past the end.
func tryLock(file *os.File, exclusive bool) bool {
	var flags uint32 = windows.LOCKFILE_FAIL_IMMEDIATELY
	if exclusive {
		flags |= windows.LOCKFILE_EXCLUSIVE_LOCK
	}
	place := &windows.Overlapped{OffsetHigh: math.MaxInt32}
	return windows.LockFileEx(windows.Handle(file.Fd()), flags, 0, 1, 0, place) == nil
}

// mayBeLinked reports whether a file may have another name.
func mayBeLinked(fs.FileInfo) bool { return true }
