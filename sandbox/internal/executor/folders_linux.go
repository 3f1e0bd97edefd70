package executor

import (
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// settled is how old a folder's change must be for the next to get a later time.
// It is longer on a file system that counts whole seconds.
const (
	settled       = 50 * time.Millisecond
	settledCoarse = 3 * time.Second
)

// folders tells which folders have gained, lost or replaced an entry since the
// last round. Most covered paths share a few folders, which seldom change, so this
// spares each command a hundred system calls.
type folders struct {
	round int
	known map[string]*folder
}

type folder struct {
	round            int
	missing, changed bool
	// stamp is zero unless a change would show in it.
	stamp stamp
}

type stamp struct {
	mount, inode uint64
	time         unix.StatxTimestamp
}

func (f *folders) begin() {
	if f.round++; f.known == nil {
		f.known = map[string]*folder{}
	}
}

func (f *folders) changed(dir string) bool { return f.look(dir).changed }

func (f *folders) look(dir string) *folder {
	seen := f.known[dir]
	if seen == nil {
		seen = &folder{}
		f.known[dir] = seen
	}
	if seen.round == f.round {
		return seen
	}
	if seen.missing && f.look(parent(dir)).missing {
		seen.round = f.round
		return seen
	}
	var st unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, dir, 0, unix.STATX_MNT_ID|unix.STATX_INO|unix.STATX_CTIME, &st)
	now, missing := stamp{st.Mnt_id, st.Ino, st.Ctime}, err == unix.ENOENT && dir != "/"
	*seen = folder{round: f.round, missing: missing, changed: !missing && (err != nil || now != seen.stamp)}
	age := time.Since(time.Unix(st.Ctime.Sec, int64(st.Ctime.Nsec)))
	if err == nil && age > settled && (st.Ctime.Nsec != 0 || age > settledCoarse) {
		seen.stamp = now
	}
	return seen
}

func parent(path string) string { return path[:max(strings.LastIndexByte(path, '/'), 1)] }
