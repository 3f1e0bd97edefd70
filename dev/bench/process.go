package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// usage is what a process and its children hold. It is zero where there is no /proc.
type usage struct {
	megabytes      float64 // proportional set size
	files, threads int
}

func usageOf(pid int) (u usage) {
	dir := fmt.Sprintf("/proc/%d/", pid)
	if borrowsMemory(dir) {
		return u
	}
	rollup, _ := os.ReadFile(dir + "smaps_rollup")
	if _, rest, ok := strings.Cut(string(rollup), "\nPss:"); ok {
		_, _ = fmt.Sscan(rest, &u.megabytes)
		u.megabytes *= 1024.0 / 1e6
	}
	files, _ := os.ReadDir(dir + "fd")
	threads, _ := filepath.Glob(dir + "task/*/children")
	u.files = len(files)
	u.threads = len(threads)
	for _, list := range threads {
		children, _ := os.ReadFile(list)
		for _, word := range strings.Fields(string(children)) {
			var child int
			_, _ = fmt.Sscan(word, &child)
			below := usageOf(child)
			u = usage{u.megabytes + below.megabytes, u.files + below.files, u.threads + below.threads}
		}
	}
	return u
}

// borrowsMemory reports whether a process is between vfork and exec, when it shows
// its parent's memory as its own.
func borrowsMemory(dir string) bool {
	const forkedNoExec = 0x40
	stat, _ := os.ReadFile(dir + "stat")
	_, rest, _ := strings.Cut(string(stat), ") ")
	var skip string
	var flags uint
	_, _ = fmt.Sscan(rest, &skip, &skip, &skip, &skip, &skip, &skip, &flags)
	return flags&forkedNoExec != 0
}
