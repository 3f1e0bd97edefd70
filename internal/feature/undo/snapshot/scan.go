package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hame/hame/internal/files/gitignore"
	"github.com/hame/hame/internal/files/journal"
	"github.com/hame/hame/internal/files/nofollow"
	"github.com/hame/hame/internal/files/rebuildable"
)

// The limits of a snapshot. What is left out does not count.
const (
	// MaxSourceBytes bounds a file in a snapshot of sources, and MaxFileBytes in a whole one.
	MaxSourceBytes = 32 << 20
	MaxFileBytes   = 1 << 30
	MaxTreeBytes   = 2 << 30
	MaxEntries     = 250_000
)

// Bounds on the step of a file system's clock: most, and those that count seconds.
const (
	fineTick   = 25 * time.Millisecond
	coarseTick = 3 * time.Second
)

// ErrHuge refuses a workspace that is past the limits.
var ErrHuge = errors.New("the folder is too large")

// Scanner takes snapshots of a workspace. It remembers each file's stat, and reads
// only the files whose stat has changed. It is for one goroutine at a time.
type Scanner struct {
	// MaxBytes bounds the files of one snapshot together.
	MaxBytes int64

	store       *Store // Nil in a Mirror.
	sink        sink
	workspace   string
	skip        []string
	whole       bool
	rebuildable func(path string) bool
	// A Mirror's snapshots are portable: whole, but with nothing that holds on one machine only.
	portable bool
	omitted  map[string]bool

	only     map[string]bool // If set, the paths to look at.
	top      *folder
	excludes *gitignore.Rules
	last     ID
	kept     time.Time
	unsaved  atomic.Int64 // The cost of the reading that SaveCache would spare.

	maxEntries int64
	tick       time.Duration
}

// sink takes a scan's objects. A put that fails shows in failure.
type sink interface {
	put(data []byte) ID
	putStream(file io.ReaderAt, size int64) (ID, error)
	putLarge(file *os.File, dir int) (ID, error)
	failure() error
	flush() error
	keep(tree ID, now time.Time) error
}

type node struct {
	named
	stamp stamp
	sub   *folder
}

type folder struct {
	nodes []node
	id    ID
	dirty bool // Whether id is out of date.
	// The list of names holds for as long as these do.
	stamp, ignoreStamp stamp
	hasIgnore          bool
	ignoreText         string
	above, rules       *gitignore.Rules
}

// stamp digests what a stat says. Zero matches nothing.
type stamp uint64

// NewScanner prepares to take snapshots. It never looks at the paths in skip.
func NewScanner(store *Store, workspace string, skip ...string) *Scanner {
	s := &Scanner{MaxBytes: MaxTreeBytes, store: store, sink: store, workspace: workspace, whole: store.scope.Whole, maxEntries: MaxEntries, tick: fineTick}
	s.rebuildable = func(path string) bool { return rebuildable.Folder(workspace + "/" + path) }
	for _, path := range skip {
		if inside, ok := strings.CutPrefix(path, workspace+"/"); ok {
			s.skip = append(s.skip, inside)
		}
	}
	s.top = s.loadCache()
	if root, err := os.OpenRoot(workspace); err == nil {
		if !s.whole {
			s.excludes = gitignore.Top(root)
		}
		root.Close()
	}
	return s
}

// KeepTo has a new Scanner look only at the paths of an earlier snapshot.
func (s *Scanner) KeepTo(ctx context.Context, earlier ID) error {
	all, err := Diff(ctx, s.store, ID{}, earlier)
	s.only = map[string]bool{}
	for _, c := range all {
		s.only[c.Path] = true
	}
	return err
}

// scan is one snapshot in the making. It surveys the whole tree before it
// reads any of it, so that a huge one is refused early.
type scan struct {
	*Scanner
	ctx            context.Context
	stop           context.CancelCauseFunc
	began          time.Time
	spare          chan struct{}
	entries, bytes atomic.Int64
}

// Take stores the workspace as it is now. After an error the Scanner must not be used
// again.
func (s *Scanner) Take(ctx context.Context) (ID, error) {
	dir, err := nofollow.OpenSubdir(unix.AT_FDCWD, s.workspace)
	if err != nil {
		return ID{}, err
	}
	defer dir.Close()
	c := &scan{Scanner: s, began: time.Now(), spare: make(chan struct{}, min(runtime.GOMAXPROCS(0), 8))}
	c.ctx, c.stop = context.WithCancelCause(ctx)
	defer c.stop(nil)
	c.survey(dir, s.top, "", s.excludes)
	if s.top.dirty && c.ctx.Err() == nil {
		c.capture(dir, s.top)
	}
	if err := errors.Join(context.Cause(c.ctx), s.sink.flush()); err != nil {
		return ID{}, err
	}
	if s.top.id != s.last || c.began.Sub(s.kept) > time.Hour {
		s.last = s.top.id
		s.kept = c.began
		err = s.sink.keep(s.last, c.began)
	}
	return s.last, err
}

// stampOf gives zero for a change so recent that another could follow within
// the same tick of the file system's clock, and leave no trace.
func (c *scan) stampOf(stat *unix.Stat_t) stamp {
	tick := c.tick
	if stat.Ctim.Nsec == 0 {
		tick = coarseTick
	}
	if stat.Ctim.Nano() > c.began.Add(-tick).UnixNano() {
		return 0
	}
	sum := uint64(stat.Mode)
	for _, n := range [...]int64{stat.Ctim.Nano(), stat.Mtim.Nano(), stat.Size, int64(stat.Ino)} {
		sum = (sum ^ uint64(n)) * 0x9e3779b97f4a7c15
		sum ^= sum >> 32
	}
	return stamp(sum | 1)
}

// survey brings a folder's list up to date, and clears the id of each file
// that has to be read.
func (c *scan) survey(dir *os.File, f *folder, prefix string, above *gitignore.Rules) {
	c.list(dir, f, prefix, above)
	fd := int(dir.Fd())
	var size int64
	var stat unix.Stat_t
	for i := range f.nodes {
		n := &f.nodes[i]
		if n.Kind == Ignored {
			continue
		}
		now := Entry{Kind: Unreadable}
		seen := stamp(0)
		if err := unix.Fstatat(fd, n.name, &stat, unix.AT_SYMLINK_NOFOLLOW); err == nil {
			now = c.entryOf(&stat)
			seen = c.stampOf(&stat)
		} else if err == unix.ENOENT {
			now = Entry{}
		}
		// Only a folder that is new to the scanner: one that gets a mark later stays covered.
		if now.Kind == Folder && c.whole && n.Kind != Folder && (n.Kind == Rebuildable && !c.portable || c.rebuildable(prefix+n.name)) {
			now = Entry{Kind: Rebuildable}
			seen = 1
		}
		if len(c.omitted) > 0 && now.Kind != 0 && c.omitted[prefix+n.name] {
			now = Entry{Kind: TooLarge}
			seen = 1
		}
		if now.Kind == File || now.Kind == Large && !isGitPack(prefix+n.name) {
			size += stat.Size
		}
		same := now.Kind == n.Kind && now.Perm == n.Perm
		stale := seen == 0 || seen != n.stamp
		if !same || now.Kind != Folder && stale {
			n.Entry = now
			n.sub = nil
			f.dirty = true
		}
		n.stamp = seen
		if c.whole && !c.portable && (stale || !same) && n.Kind != 0 && !n.LeftOut() {
			n.describe(fd, c.workspace+"/"+prefix+n.name)
			f.dirty = true
		}
		if n.Kind == Folder && n.sub == nil {
			n.sub = &folder{dirty: true}
			f.dirty = true
		}
	}
	if c.bytes.Add(size) > c.MaxBytes {
		c.stop(fmt.Errorf("%w: it holds over %d MB", ErrHuge, c.MaxBytes>>20))
	}
	c.descend(fd, f, false, func(sub *os.File, n *node) { c.survey(sub, n.sub, prefix+n.name+"/", f.rules) })
	for i := range f.nodes {
		n := &f.nodes[i]
		f.dirty = f.dirty || n.sub != nil && (n.sub.dirty || n.Kind != Folder)
	}
}

func (e *Entry) describe(dir int, path string) {
	state, _ := journal.StatIn(dir, path)
	e.Attributes = state.WithAttributes(path).Attributes
	e.Identity = state.ID
	e.Shared = state.Shared
}

func (c *scan) entryOf(stat *unix.Stat_t) Entry {
	perm := uint16(stat.Mode & 0o7777)
	switch kind := stat.Mode & unix.S_IFMT; {
	case kind == unix.S_IFDIR:
		return Entry{Kind: Folder, Perm: perm}
	case kind == unix.S_IFLNK:
		return Entry{Kind: Link}
	case kind != unix.S_IFREG:
		return Entry{Kind: Unreadable}
	case c.portable && stat.Size > largeAbove:
		return Entry{Kind: Large, Perm: perm, Modified: stat.Mtim.Nano()}
	case c.portable:
		return Entry{Kind: File, Perm: perm, Modified: stat.Mtim.Nano()}
	case stat.Size > MaxFileBytes || stat.Size > MaxSourceBytes && !c.whole:
		return c.leftOut(TooLarge, stat)
	case stat.Size > largeAbove && c.whole:
		return Entry{Kind: Large, Perm: perm}
	}
	return Entry{Kind: File, Perm: perm}
}

// leftOut gives a file with no content an id all the same, so that a change to it shows.
func (c *scan) leftOut(kind Kind, stat *unix.Stat_t) Entry {
	if !c.whole {
		return Entry{Kind: kind}
	}
	return Entry{Kind: kind, ID: idOf(fmt.Append(nil, stat.Size, stat.Mtim))}
}

// list reads a folder's names again if they or its rules may have changed.
func (c *scan) list(dir *os.File, f *folder, prefix string, above *gitignore.Rules) {
	fd := int(dir.Fd())
	var stat unix.Stat_t
	var own, rules stamp
	if unix.Fstat(fd, &stat) == nil {
		own = c.stampOf(&stat)
	}
	fresh := own != 0 && own == f.stamp && above == f.above
	if !c.whole && (!fresh || f.hasIgnore) {
		f.hasIgnore = unix.Fstatat(fd, gitignore.FileName, &stat, unix.AT_SYMLINK_NOFOLLOW) == nil
		if f.hasIgnore {
			rules = c.stampOf(&stat)
		}
	}
	if fresh && (!f.hasIgnore || rules != 0 && rules == f.ignoreStamp) {
		c.count(len(f.nodes))
		return
	}
	text := ""
	if f.hasIgnore {
		text = gitignore.Read(fd)
	}
	if text != f.ignoreText || above != f.above {
		f.ignoreText = text
		f.above = above
		f.rules = above.With(prefix, text)
	}
	f.stamp = own
	f.ignoreStamp = rules
	nodes := make([]node, 0, len(f.nodes))
	for c.ctx.Err() == nil {
		entries, err := dir.ReadDir(4096)
		before := len(nodes)
		nodes = slices.Grow(nodes, len(entries))
		for _, entry := range entries {
			n := node{named: named{name: entry.Name()}}
			path := prefix + n.name
			if n.name == ".git" && !c.whole || c.portable && isGitLock(path) || slices.Contains(c.skip, path) || c.only != nil && !c.only[path] {
				continue
			}
			if f.rules.Ignores(path, entry.IsDir()) {
				n.Kind = Ignored
			}
			nodes = append(nodes, n)
		}
		c.count(len(nodes) - before)
		if err != nil {
			break
		}
	}
	f.merge(nodes)
}

func (c *scan) count(entries int) {
	if c.entries.Add(int64(entries)) > c.maxEntries {
		c.stop(fmt.Errorf("%w: it holds over %d files", ErrHuge, c.maxEntries))
	}
}

// merge takes a new list of names, and keeps what is known of the old ones.
func (f *folder) merge(nodes []node) {
	slices.SortFunc(nodes, func(a, b node) int { return strings.Compare(a.name, b.name) })
	old := f.nodes
	f.dirty = f.dirty || len(old) != len(nodes)
	for i, n := range nodes {
		for len(old) > 0 && old[0].name < n.name {
			old = old[1:]
		}
		if len(old) > 0 && old[0].name == n.name && (old[0].Kind == Ignored) == (n.Kind == Ignored) {
			nodes[i] = old[0]
		} else {
			f.dirty = true
		}
	}
	f.nodes = nodes
}

// descend works on subfolders, side by side once the tree proves large.
func (c *scan) descend(dir int, f *folder, onlyDirty bool, work func(*os.File, *node)) {
	var running sync.WaitGroup
	defer running.Wait()
	for i := range f.nodes {
		n := &f.nodes[i]
		if n.Kind != Folder || onlyDirty && !n.sub.dirty || c.ctx.Err() != nil {
			continue
		}
		sub, err := nofollow.OpenSubdir(dir, n.name)
		if err != nil {
			n.Entry = Entry{Kind: Unreadable}
			continue
		}
		spare := c.spare
		if c.entries.Load() < 200 {
			spare = nil
		}
		select {
		case spare <- struct{}{}:
			running.Go(func() {
				work(sub, n)
				sub.Close()
				<-spare
			})
		default:
			work(sub, n)
			sub.Close()
		}
	}
}
