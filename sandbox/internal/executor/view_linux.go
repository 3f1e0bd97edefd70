package executor

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	emptyFile = "/dev/.empty"
	readOnly  = unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV
)

// view is the file system as commands see it.
type view struct {
	mu      sync.Mutex
	covers  []Mount
	ids     map[Mount]uint64 // The kernel's number for each cover in force.
	folders folders
	late    map[string]int // The detached trees of Late mounts, by path.
}

// build arranges the mounts, which are sorted with parents first. It returns
// the overlays that could not be made.
func (v *view) build(s Setup) (failed []string, err error) {
	v.ids = map[Mount]uint64{}
	v.late = map[string]int{}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return nil, fmt.Errorf("making mounts private: %w", err)
	}
	// Take hold of every source before anything is covered or read-only.
	trees := map[Mount]int{}
	for _, m := range s.Mounts {
		if m.Kind == Overlay {
			if fd, err := overlay(m); err == nil {
				trees[m] = fd
			} else {
				failed = append(failed, m.Path)
			}
		} else if m.Kind < Overlay {
			attrs := uint64(readOnly)
			if m.Kind != Readable {
				attrs &^= unix.MOUNT_ATTR_RDONLY
			}
			if trees[m], err = clone(m.Source, attrs); err != nil {
				return nil, fmt.Errorf("opening %s: %w", m.Source, err)
			}
		}
	}
	if err := system(s); err != nil {
		return nil, err
	}
	var hidden []string
	for _, m := range s.Mounts {
		if m.Late {
			v.late[m.Path] = trees[m]
		} else if fd, ok := trees[m]; ok {
			os.MkdirAll(m.Path, 0o755) // Needed in /tmp and in covers; attach tells if it failed.
			if err := attach(fd, m.Path); err != nil {
				return nil, fmt.Errorf("mounting %s: %w", m.Path, err)
			}
			if m.Kind == Readable && m.Source != m.Path { // A stand-in for a secret file is its cover.
				v.note(Mount{Kind: Hide, Path: m.Path})
			}
		} else if m.Kind > Overlay {
			v.covers = append(v.covers, m)
			if made, err := v.cover(m, false); err != nil {
				return nil, err
			} else if made && m.Kind >= Hide {
				hidden = append(hidden, m.Path)
			}
		}
	}
	for _, path := range hidden {
		if err := setAttrs(path, 0, readOnly); err != nil && err != unix.ENOENT {
			return nil, fmt.Errorf("sealing %s: %w", path, err)
		}
	}
	return failed, nil
}

// refresh covers what has appeared, and what the host has replaced: renaming
// over a file there drops its mount here.
func (v *view) refresh(more []Mount, unsettled bool) (changed bool, err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, m := range more {
		if !slices.Contains(v.covers, m) {
			v.covers, v.folders = append(v.covers, m), folders{}
		}
	}
	for path, tree := range v.late {
		if isDir(path) {
			delete(v.late, path)
			changed = attach(tree, path) == nil || changed // Otherwise the folder stays read-only.
		}
	}
	v.folders.begin()
	for _, m := range v.covers {
		if m.Kind == Track && unsettled || !v.folders.changed(parent(m.Path)) {
			continue
		}
		made, err := v.cover(m, true)
		changed = changed || made
		if made || err != nil {
			v.folders = folders{} // The view is another now, or not yet whole.
			v.folders.begin()
		}
		if err != nil {
			return changed, err
		}
	}
	if changed || unsettled {
		v.folders = folders{}
	}
	return changed, nil
}

// lift takes off the Track mounts that are in the way of a change to some paths.
// The next refresh puts them back.
func (v *view) lift(paths ...string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, m := range v.covers {
		if m.Kind != Track || !HoldsAny(m.Path, paths) {
			continue
		}
		if st, err := status(m.Path); err == nil && st.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0 && v.ids[m] == st.Mnt_id && !v.stronger(m) {
			unix.Unmount(m.Path, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW)
			v.folders = folders{}
		}
	}
}

// stronger reports whether m's path has a cover that must never be lifted.
func (v *view) stronger(m Mount) bool {
	return slices.ContainsFunc(v.covers, func(other Mount) bool { return other.Path == m.Path && other.Kind > Track })
}

func status(path string) (st unix.Statx_t, err error) {
	err = unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_TYPE|unix.STATX_MNT_ID, &st)
	return st, err
}

// note records the mount at m's path as satisfying m and the weaker kinds.
func (v *view) note(m Mount) {
	st, _ := status(m.Path)
	for ; m.Kind >= Pin; m.Kind-- {
		v.ids[m] = st.Mnt_id
	}
}

// cover applies m unless it is in force or its path is missing. An unsealed
// cover can still take mount points.
func (v *view) cover(m Mount, sealed bool) (made bool, err error) {
	st, err := status(m.Path)
	if err != nil || st.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0 && v.ids[m] == st.Mnt_id {
		return false, nil
	}
	for other, id := range v.ids {
		if other.Kind >= Hide && id == st.Mnt_id && other.Path != m.Path && Within(m.Path, other.Path) {
			return false, nil // Only the way to a mount point, inside another cover.
		}
	}
	fd := -1
	switch kind := st.Mode & unix.S_IFMT; {
	case m.Kind == Pin:
		fd, err = clone(m.Path, 0)
	case m.Kind <= Protect || kind == unix.S_IFLNK: // A link's target has an entry of its own.
		fd, err = clone(m.Path, readOnly)
	case kind == unix.S_IFDIR:
		flags := uintptr(unix.MS_NOSUID | unix.MS_NODEV)
		if sealed {
			flags |= unix.MS_RDONLY
		}
		err = unix.Mount("hidden", m.Path, "tmpfs", flags, "mode=755,size=64k")
	case m.Kind == Hide:
		fd, err = clone(emptyFile, readOnly)
	default:
		fd, err = clone("/dev/null", readOnly) // A device on a mount without devices: EACCES, for root too.
	}
	if err == nil && fd >= 0 {
		err = attach(fd, m.Path)
	}
	if err == unix.ENOENT || err == unix.ELOOP { // Gone, or behind a link.
		return false, nil
	} else if err != nil {
		return false, fmt.Errorf("covering %s: %w", m.Path, err)
	}
	v.note(m)
	return true, nil
}

// system makes everything read-only, and gives a new /proc and a small /dev.
func system(s Setup) error {
	nodes := map[string]int{}
	for _, device := range devices() {
		if fd, err := clone(device, unix.MOUNT_ATTR_RDONLY); err == nil {
			nodes[device] = fd
		}
	}
	const plain = unix.MS_NOSUID | unix.MS_NODEV
	if err := unix.Mount("proc", "/proc", "proc", plain|unix.MS_NOEXEC, ""); err != nil {
		return fmt.Errorf("mounting /proc: %w", err)
	}
	if s.Processes > 0 && OwnPIDLimit() {
		os.WriteFile("/proc/sys/kernel/pid_max", []byte(strconv.Itoa(s.Processes+301)), 0)
	}
	if err := setAttrs("/", unix.AT_RECURSIVE, readOnly); err != nil {
		return fmt.Errorf("making / read-only: %w", err)
	}
	var err error
	try := func(e error) {
		if err == nil && e != nil {
			err = fmt.Errorf("making /dev: %w", e)
		}
	}
	try(unix.Mount("dev", "/dev", "tmpfs", plain, "mode=755,size=64k"))
	for path, fd := range nodes {
		try(unix.Mknod(path, unix.S_IFREG, 0))
		try(attach(fd, path))
	}
	try(unix.Mknod(emptyFile, unix.S_IFREG|0o400, 0))
	for name, target := range map[string]string{"fd": "/proc/self/fd", "stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2", "ptmx": "pts/ptmx"} {
		try(unix.Symlink(target, "/dev/"+name))
	}
	try(unix.Mkdir("/dev/pts", 0o755))
	try(unix.Mkdir("/dev/shm", 0o755))
	try(unix.Mount("devpts", "/dev/pts", "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=666,mode=620"))
	try(unix.Mount("shm", "/dev/shm", "tmpfs", plain, "mode=1777,size=25%"))
	try(setAttrs("/dev", 0, readOnly))
	// The inherited input is on the host's writable mount.
	null, e := unix.Open("/dev/null", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	try(e)
	try(unix.Dup3(null, 0, 0))
	unix.Close(null)
	return err
}

// OwnPIDLimit reports whether each process namespace has its own pid_max, the
// only limit on processes that binds root. Before Linux 6.14 it is global.
func OwnPIDLimit() bool {
	var name unix.Utsname
	var major, minor int
	unix.Uname(&name)
	fmt.Sscanf(unix.ByteSliceToString(name.Release[:]), "%d.%d", &major, &minor)
	return major > 6 || major == 6 && minor >= 14
}

// openPath follows no link, so that none planted by a command moves a mount.
func openPath(path string) (int, error) {
	return unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
}

// clone returns a detached copy of the mounts at path.
func clone(path string, attrs uint64) (int, error) {
	at, err := openPath(path)
	if err != nil {
		return -1, err
	}
	defer unix.Close(at)
	fd, err := unix.OpenTree(at, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE|unix.AT_EMPTY_PATH)
	if err == nil && attrs != 0 {
		err = unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: attrs})
	}
	return fd, err
}

func attach(tree int, path string) error {
	defer unix.Close(tree)
	at, err := openPath(path)
	if err != nil {
		return err
	}
	defer unix.Close(at)
	return unix.MoveMount(tree, "", at, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
}

func setAttrs(path string, flags uint, attrs uint64) error {
	return unix.MountSetattr(unix.AT_FDCWD, path, flags|unix.AT_SYMLINK_NOFOLLOW, &unix.MountAttr{Attr_set: attrs})
}

// overlay returns a detached mount that shows m.Path or m.Lower, and keeps its changes in
// m.Source. It is volatile, or closing it would flush the whole disk.
func overlay(m Mount) (int, error) {
	fs, err := unix.Fsopen("overlay", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return -1, err
	}
	defer unix.Close(fs)
	upper, work := filepath.Join(m.Source, "upper"), filepath.Join(m.Source, "work")
	os.RemoveAll(filepath.Join(work, "work")) // The last mount's mark.
	os.MkdirAll(upper, 0o755)
	os.MkdirAll(work, 0o700)
	for _, option := range [][2]string{{"lowerdir", cmp.Or(m.Lower, m.Path)}, {"upperdir", upper}, {"workdir", work}} {
		dir, err := openPath(option[1])
		if err != nil {
			return -1, err
		}
		defer unix.Close(dir)
		if err := unix.FsconfigSetString(fs, option[0], "/proc/self/fd/"+strconv.Itoa(dir)); err != nil {
			return -1, err
		}
	}
	for _, flag := range []string{"userxattr", "volatile"} {
		if err := unix.FsconfigSetFlag(fs, flag); err != nil {
			return -1, err
		}
	}
	if err := unix.FsconfigCreate(fs); err != nil {
		return -1, err
	}
	// The kernel leaves these with no rights, so their owner could not remove them.
	for _, dir := range []string{"work", "work/incompat", "work/incompat/volatile"} {
		os.Chmod(filepath.Join(work, dir), 0o700)
	}
	return unix.Fsmount(fs, unix.FSMOUNT_CLOEXEC, unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_NODEV)
}
