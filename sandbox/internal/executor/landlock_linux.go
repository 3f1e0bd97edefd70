package executor

import (
	"os"
	"path/filepath"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The versions of Landlock that brought each feature.
const (
	ABIRefer    = 2
	ABITruncate = 3
	ABINetwork  = 4
	ABIScopes   = 6
	ABISockets  = 9
)

const (
	readFile   = unix.LANDLOCK_ACCESS_FS_READ_FILE
	writeFile  = unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	makeDevice = unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK
	changeDir  = unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE | unix.LANDLOCK_ACCESS_FS_MAKE_DIR |
		unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_SOCK | unix.LANDLOCK_ACCESS_FS_MAKE_FIFO |
		unix.LANDLOCK_ACCESS_FS_MAKE_SYM | unix.LANDLOCK_ACCESS_FS_REFER
	ruleNetPort = 2
)

// LandlockABI returns the kernel's version of Landlock, or 0.
func LandlockABI() int {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(abi)
}

type ruleset struct {
	fd      uintptr
	handled uint64
}

// landlock restricts the calling thread. With namespaces it backs the mounts
// up and shuts out the host's Unix sockets; without, it is the whole sandbox.
func landlock(s *Setup, readOnly bool) error {
	abi := s.Landlock
	if abi < ABIRefer && !s.Shared {
		return nil // It would forbid every move between folders, and the mounts suffice.
	}
	attr := unix.LandlockRulesetAttr{Handled_access_fs: writeFile | changeDir | makeDevice}
	if abi < ABIRefer {
		attr.Handled_access_fs &^= unix.LANDLOCK_ACCESS_FS_REFER
	}
	if abi < ABITruncate {
		attr.Handled_access_fs &^= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	if abi >= ABISockets { // Sockets that commands made themselves stay open to them.
		attr.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	}
	if s.Shared {
		attr.Handled_access_fs |= readFile
		if abi >= ABINetwork {
			attr.Handled_access_net = unix.LANDLOCK_ACCESS_NET_CONNECT_TCP | unix.LANDLOCK_ACCESS_NET_BIND_TCP
		}
		if abi >= ABIScopes {
			attr.Scoped = unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET | unix.LANDLOCK_SCOPE_SIGNAL
		}
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return errno
	}
	defer unix.Close(int(fd))
	r := ruleset{fd, attr.Handled_access_fs}
	var hidden []string
	for _, m := range s.Mounts {
		switch {
		case m.Kind == Readable || readOnly && (m.Kind == Writable || m.Lower != ""):
			r.allow(m.Path, readFile)
		case m.Late:
			r.allow(m.Source, readFile|writeFile|changeDir)
		case m.Kind <= Overlay:
			r.allow(m.Path, readFile|writeFile|changeDir)
		case m.Kind >= Hide:
			if _, err := os.Lstat(m.Path); err == nil {
				hidden = append(hidden, m.Path)
			}
		}
	}
	if s.Shared {
		r.allowAround("/", append(hidden, "/dev"))
		for _, device := range sharedDevices() {
			r.allow(device, readFile|writeFile)
		}
		// Where calls are watched, the watcher connects, and this rule goes unused.
		port := struct{ access, port uint64 }{unix.LANDLOCK_ACCESS_NET_CONNECT_TCP, uint64(s.ProxyPort)}
		unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, fd, ruleNetPort, uintptr(unsafe.Pointer(&port)), 0, 0, 0)
	} else {
		r.allow("/dev", writeFile|changeDir)
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, fd, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// devices are those that commands may use.
func devices() []string {
	return []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}
}

// sharedDevices are those that commands may use in the host's own /dev.
func sharedDevices() []string { return append(devices(), "/dev/ptmx", terminals+"/ptmx") }

// allow grants access under path. A failure grants nothing, which is safe.
func (r ruleset) allow(path string, access uint64) {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(fd)
	rule := unix.LandlockPathBeneathAttr{Allowed_access: access & r.handled, Parent_fd: int32(fd)}
	unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, r.fd, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
}

// allowAround grants reading of all under path but the hidden paths. Landlock
// has no exceptions, so their neighbours are named one by one.
func (r ruleset) allowAround(path string, hidden []string) {
	if slices.Contains(hidden, path) {
		return
	}
	if !HoldsAny(path, hidden) {
		r.allow(path, readFile)
		return
	}
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if entry.Type()&os.ModeSymlink == 0 {
			r.allowAround(filepath.Join(path, entry.Name()), hidden)
		}
	}
}
