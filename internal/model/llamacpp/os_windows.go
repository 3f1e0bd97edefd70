package llamacpp

import (
	"os"
	"syscall"
)

// Package provider imports this one, and must build on Windows. Its local/
// models do not start there, since they need /bin/sh.

func lockedByAnother(*os.File) bool { return false }

func ownGroup() *syscall.SysProcAttr { return nil }
