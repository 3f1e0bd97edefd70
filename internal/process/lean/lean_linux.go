// Package lean spares a process the memory and CPU that it does not need.
package lean

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// DropCode unmaps the program's own pages, which come back as they are used. Every
// package's set-up touches a few, and the kernel maps their neighbours too, so a
// process that has just started holds most of its binary.
func DropCode() {
	self, err := os.Readlink("/proc/self/exe")
	maps, _ := os.ReadFile("/proc/self/smaps")
	var start, end uintptr
	for line := range strings.Lines(string(maps)) {
		if line[0] < 'A' || line[0] > 'Z' { // the head of a mapping
			var mode string
			if _, _ = fmt.Sscanf(line, "%x-%x %s", &start, &end, &mode); err != nil || strings.Contains(mode, "w") || !strings.HasSuffix(line, " "+self+"\n") {
				start, end = 0, 0
			}
		} else if changed, ok := strings.CutPrefix(line, "Anonymous:"); ok && end > start && strings.TrimSpace(changed) == "0 kB" {
			// Only where nothing differs from the file, as relocated pages do.
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED)
		}
	}
}
