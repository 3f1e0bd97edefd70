//go:build !linux

// Package lean spares a process the memory and CPU that it does not need.
package lean

import "syscall"

// DropCode does nothing on this system.
func DropCode() {}

// LazyTimers does nothing on this system.
func LazyTimers() {}

// ForkExec is that of syscall.
func ForkExec(program string, args []string, attr *syscall.ProcAttr) (int, error) {
	return syscall.ForkExec(program, args, attr)
}
