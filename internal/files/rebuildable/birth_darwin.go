package rebuildable

import (
	"time"

	"golang.org/x/sys/unix"
)

func birth(path string) (time.Time, bool) {
	var stat unix.Stat_t
	err := unix.Lstat(path, &stat)
	return time.Unix(stat.Btim.Unix()), err == nil
}
