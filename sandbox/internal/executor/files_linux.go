package executor

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hame/hame/internal/files/journal"
)

// access is a file call with its paths resolved.
type access struct {
	action     Action
	path, from string
	// flags and mode are those of open.
	flags int
	mode  uint32
	// seen is what resolving path has shown of it.
	seen      journal.Effect
	timesOnly bool
}

func (c call) access(kind fileCall) (a access, errno unix.Errno) {
	a.action = kind.action
	a.timesOnly = kind.timesOnly
	follow := kind.follows
	followFrom := false
	switch {
	case c.number == unix.SYS_OPENAT2:
		how := c.read(2, unix.SizeofOpenHow)
		if len(how) < unix.SizeofOpenHow || binary.NativeEndian.Uint64(how[16:])&unix.RESOLVE_IN_ROOT != 0 {
			return a, unix.ENOSYS // Paths would mean something else. Programs then use openat.
		}
		a.flags = int(binary.NativeEndian.Uint64(how))
		a.mode = uint32(binary.NativeEndian.Uint64(how[8:]))
	case c.number == unix.SYS_TRUNCATE:
		a.flags = unix.O_WRONLY
	case kind.action == Write && kind.flags == 0: // creat
		a.flags = unix.O_WRONLY | unix.O_CREAT | unix.O_TRUNC
		a.mode = uint32(c.args[1])
	case kind.action == Write:
		a.flags = c.integer(kind.flags)
		a.mode = uint32(c.args[kind.flags+1])
	case kind.flags != 0:
		follow = follow && c.integer(kind.flags)&unix.AT_SYMLINK_NOFOLLOW == 0
		followFrom = c.integer(kind.flags)&unix.AT_SYMLINK_FOLLOW != 0
	}
	if kind.action == Write {
		const exclusive = unix.O_CREAT | unix.O_EXCL
		follow = a.flags&unix.O_NOFOLLOW == 0 && (a.flags&exclusive != exclusive || a.flags&unix.O_PATH != 0)
		if a.flags&writingFlags == 0 {
			a.action = Read
		}
	}
	if a.action == MakeDir || a.action == MakeNode || a.action == Write && a.flags&unix.O_CREAT != 0 {
		a.path, a.seen, errno = c.newPath(kind.path, follow)
	} else {
		a.seen = journal.Direct
		a.path, errno = c.path(kind.path, follow)
	}
	if errno == 0 && (a.action == Link || a.action == Rename) {
		a.from, errno = c.path(kind.from, followFrom)
	}
	return a, errno
}

// file judges a call that may change a file or, where nothing else keeps denied
// files closed, read one.
func (w *watcher) file(c call, kind fileCall) unix.Errno {
	a, errno := c.access(kind)
	switch {
	case errno != 0:
		return errno
	case a.path == "":
		return proceed
	case w.setup.Shared && w.denied.forbids(a):
		return unix.EACCES
	case a.action == Read:
		return proceed
	case w.setup.Shared && filepath.Dir(a.path) == sharedMemory && !WithinAny(a.path, w.writable):
		return c.useSharedMemory(w.setup.SharedMemory, a)
	case w.setup.Shared && filepath.Dir(a.path) == terminals && a.path != terminals+"/ptmx":
		return c.openTerminal(a)
	case !w.canWrite(a.path):
		return w.outside(c, a)
	}
	if layer := w.layerInTheWay(a); layer != "" {
		return c.later(func() unix.Errno { return w.fillFirst(c, a, layer) })
	}
	guarded := w.concernsParent(c, a)
	if w.save(c, a) == nil {
		return w.guard(c, a, guarded)
	}
	return c.later(func() unix.Errno {
		if w.saveOrAsk(c, a) != nil {
			return unix.EROFS
		}
		return w.guard(c, a, guarded)
	})
}

// layerInTheWay returns the path that an access would move or remove, if an overlay
// on a copy's packages is mounted in it. The kernel would refuse that.
func (w *watcher) layerInTheWay(a access) string {
	if a.action != Remove && a.action != Rename {
		return ""
	}
	for _, layer := range w.layers {
		for _, path := range []string{a.path, a.from} {
			if path == layer || a.action == Rename && path != "" && Within(layer, path) {
				if st, err := status(layer); err == nil && st.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0 {
					return path
				}
			}
		}
	}
	return ""
}

// fillFirst has the parent put a real folder in the overlay's place.
func (w *watcher) fillFirst(c call, a access, path string) unix.Errno {
	if _, err := w.conn.Await(Message{Op: OpFill, Path: path}); err != nil {
		return unix.EBUSY
	}
	if w.saveOrAsk(c, a) != nil {
		return unix.EROFS
	}
	if w.concernsParent(c, a) {
		return w.askParent(c, a)
	}
	return proceed
}

// guard has the parent judge an access that may touch something protected.
func (w *watcher) guard(c call, a access, guarded bool) unix.Errno {
	switch {
	case !guarded:
		return proceed
	case c.neverReplaces(a) && exists(a.path): // mv and ln try this first, even on a folder.
		return unix.EEXIST
	}
	return c.later(func() unix.Errno {
		errno := w.askParent(c, a)
		if errno == proceed && c.exchanges() {
			return w.askParent(c, access{action: Rename, path: a.from, from: a.path})
		}
		return errno
	})
}

func (c call) exchanges() bool {
	return c.number == unix.SYS_RENAMEAT2 && c.args[4]&unix.RENAME_EXCHANGE != 0
}

func (c call) neverReplaces(a access) bool {
	if c.number == unix.SYS_RENAMEAT2 {
		return c.args[4]&unix.RENAME_NOREPLACE != 0
	}
	return a.action == MakeDir || a.action == MakeNode || a.action == Link
}

func exists(path string) bool {
	_, err := status(path)
	return err == nil
}

// canWrite allows for the host's folders that show, read-only, in the private /tmp.
func (w *watcher) canWrite(path string) bool {
	root := Nearest(path, w.writable)
	return root != "" && (w.setup.Shared || len(root) >= len(Nearest(path, w.readable)) || WithinAny(path, w.project))
}

// outside tells the parent of a change that cannot succeed, so that the model
// can be told.
func (w *watcher) outside(c call, a access) unix.Errno {
	there := exists(a.path)
	if !there && strings.HasSuffix(a.path, " (deleted)") { // Such as a file in memory.
		return proceed
	}
	wouldFailAnyway := there && c.neverReplaces(a) || !there && a.action == Remove
	attempt := c.proc() + filepath.Dir(a.path)
	if !wouldFailAnyway && !Within(a.path, "/dev") && !Within(a.path, "/proc") && attempt != w.lastBlocked {
		w.lastBlocked = attempt
		w.conn.Send(Message{Op: OpBlocked, Path: a.path})
	}
	unseenByLandlock := a.action == Chmod || a.action == SetAttributes || a.action == Write && w.setup.Landlock < ABITruncate
	if w.setup.Shared && unseenByLandlock && !slices.Contains(sharedDevices(), a.path) {
		return unix.EACCES
	}
	return proceed
}

// concernsParent reports whether an access may touch something protected.
func (w *watcher) concernsParent(c call, a access) bool {
	if a.action == SetAttributes {
		return false
	}
	// The parent needs to hear of only one of the many objects that a git process adds.
	if store, _, ok := strings.Cut(a.path, "/.git/objects/"); ok && (a.from == "" || Within(a.from, store+"/.git/objects")) {
		key := c.proc() + store
		if key == w.lastObjects && !strings.Contains(a.path[len(store+"/.git"):], "/.git") {
			return false
		}
		w.lastObjects = key
	}
	watched := *w.watched.Load()
	for _, path := range []string{a.path, a.from} {
		root := Nearest(path, w.project)
		if root == "" {
			continue
		}
		if WithinAny(path, watched) || HoldsAny(path, watched) || MatchesAny(path, w.setup.Globs) || NamedPart(path[len(root):], w.setup.Names) != "" {
			return true
		}
		if a.action == Rename && !slices.ContainsFunc(strings.Split(path[len(root):], "/"), Installed) && (isDir(a.from) || isDir(a.path)) {
			return true // The folder may hold protected files.
		}
	}
	return false
}

func isDir(path string) bool {
	st, err := status(path)
	return err == nil && st.Mode&unix.S_IFMT == unix.S_IFDIR
}

func (w *watcher) askParent(c call, a access) unix.Errno {
	program, _ := os.Readlink(c.proc() + "/exe")
	name := filepath.Base(program)
	byGit := (name == "git" || strings.HasPrefix(name, "git-")) && !WithinAny(program, w.writable)
	change := &Change{Action: a.action, Path: []byte(a.path), From: []byte(a.from), ByGit: byGit}
	reply, err := w.conn.Await(Message{Op: OpChange, Change: change})
	switch {
	case err != nil || reply.Code == Refuse:
		return unix.EROFS
	case reply.Code == Done:
		return 0
	}
	if reply.Unsettled {
		w.view.lift(a.path, a.from)
	}
	return proceed
}
