package worktree

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/hame/hame/internal/files/nofollow"
)

// copier copies folders, several at once. It works on descriptors, since with small
// files the time goes into system calls.
type copier struct {
	ctx     context.Context
	group   *errgroup.Group
	buffers sync.Pool
	files   atomic.Int64
	bytes   atomic.Int64

	mu      sync.Mutex
	skipped []string
}

// plan says how to copy one folder, and all below it.
type plan struct {
	from, to string
	// link gives a link's target in the copy, by the link's path below from.
	link func(path, target string) string
	// take, if set, is asked about each entry, and may deal with it in its own way.
	take func(path string, entry fs.DirEntry) (usual bool, err error)
	// copied, if set, hears of each entry, with a small file's content or a link's target.
	copied func(path string, v version, content []byte) error
}

// copying runs start, and waits for all the copying that it began.
func copying(ctx context.Context, progress func(int, int64), start func(*copier) error) (skipped []string, err error) {
	c := &copier{}
	c.buffers.New = func() any { return new([]byte) }
	c.group, c.ctx = errgroup.WithContext(ctx)
	c.group.SetLimit(min(2*runtime.GOMAXPROCS(0), 16))
	var reporting sync.WaitGroup
	defer reporting.Wait()
	if progress != nil {
		reporting.Go(func() { c.report(progress) })
	}
	c.group.Go(func() error { return start(c) })
	err = c.group.Wait()
	return c.skipped, err
}

func (c *copier) report(progress func(int, int64)) {
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for {
		select {
		case <-tick.C:
			progress(int(c.files.Load()), c.bytes.Load())
		case <-c.ctx.Done():
			return
		}
	}
}

// copy makes the folder p.to. It may return before that is filled.
func (c *copier) copy(p plan) error { return c.folder(&p, ".") }

func (c *copier) folder(p *plan, path string) error {
	work := func() error { return c.tolerate(filepath.Join(p.from, path), c.fillFolder(p, path)) }
	if c.group.TryGo(work) {
		return nil
	}
	return work()
}

// tolerate passes over what has just gone, and notes what may not be read.
func (c *copier) tolerate(path string, err error) error {
	switch {
	case err == nil || missing(err):
		return nil
	case errors.Is(err, fs.ErrPermission):
		c.mu.Lock()
		defer c.mu.Unlock()
		c.skipped = append(c.skipped, path)
		return nil
	}
	return err
}

func (c *copier) fillFolder(p *plan, path string) error {
	from, err := os.OpenFile(filepath.Join(p.from, path), os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	defer from.Close()
	info, err := from.Stat()
	if err != nil {
		return err
	}
	entries, err := from.ReadDir(-1)
	if err != nil {
		return err
	}
	if err := os.Mkdir(filepath.Join(p.to, path), info.Mode().Perm()|0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	to, err := os.Open(filepath.Join(p.to, path))
	if err != nil {
		return err
	}
	defer to.Close()
	if err := p.tell(path, version{Kind: folder, Perm: info.Mode().Perm()}, nil); err != nil {
		return err
	}
	for _, entry := range entries {
		below := filepath.Join(path, entry.Name())
		if err := c.entry(p, below, entry, int(from.Fd()), int(to.Fd())); err != nil {
			if err := c.tolerate(filepath.Join(p.from, below), &fs.PathError{Op: "copy", Path: below, Err: err}); err != nil {
				return err
			}
		}
	}
	return context.Cause(c.ctx)
}

func (p *plan) tell(path string, v version, content []byte) error {
	if p.copied == nil || path == "." {
		return nil
	}
	return p.copied(path, v, content)
}

func (c *copier) entry(p *plan, path string, entry fs.DirEntry, from, to int) error {
	if p.take != nil {
		if usual, err := p.take(path, entry); !usual || err != nil {
			return err
		}
	}
	switch entry.Type() {
	case fs.ModeDir:
		return c.folder(p, path)
	case fs.ModeSymlink:
		return p.copyLink(path, to)
	case 0:
		return c.copyFile(p, path, from, to)
	}
	return nil
}

func (p *plan) copyLink(path string, to int) error {
	target, err := os.Readlink(filepath.Join(p.from, path))
	if err != nil {
		return err
	}
	if p.link != nil {
		target = p.link(path, target)
	}
	if err := unix.Symlinkat(target, to, filepath.Base(path)); err != nil {
		return err
	}
	return p.tell(path, version{Kind: symlink}.withContent([]byte(target)), []byte(target))
}

// copyFile keeps the file's time, so that builds and git find nothing to do.
func (c *copier) copyFile(p *plan, path string, fromDir, toDir int) error {
	name := filepath.Base(path)
	from, err := nofollow.OpenAt(fromDir, name)
	if err != nil {
		return err
	}
	defer unix.Close(from)
	var stat unix.Stat_t
	if err := unix.Fstat(from, &stat); err != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return err
	}
	v := version{Kind: regular, Perm: fs.FileMode(stat.Mode).Perm(), Size: stat.Size, ModTime: stat.Mtim.Nano()}
	buffer := c.buffers.Get().(*[]byte)
	defer c.buffers.Put(buffer)
	var content []byte
	if v.large() || p.copied == nil && v.Size > clonedFrom {
		v.Inode, err = cloneOrCopy(from, toDir, name, v.Perm)
	} else {
		*buffer = append((*buffer)[:0], make([]byte, v.Size)...)
		content, v.Inode, err = copySmall(from, toDir, name, v.Perm, *buffer)
	}
	if err != nil {
		return err
	}
	c.files.Add(1)
	c.bytes.Add(v.Size)
	if err := unix.UtimesNanoAt(toDir, name, []unix.Timespec{stat.Atim, stat.Mtim}, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return err
	}
	if p.copied != nil && !v.large() {
		v = v.withContent(content)
	}
	return p.tell(path, v, content)
}

// clonedFrom is the size above which cloning a file saves a block.
const clonedFrom = 4096

func copySmall(from, toDir int, name string, perm fs.FileMode, buffer []byte) (content []byte, inode uint64, err error) {
	n, err := nofollow.Fill(from, buffer)
	if err != nil {
		return nil, 0, err
	}
	to, inode, err := createFile(toDir, name, perm)
	if err != nil {
		return nil, 0, err
	}
	defer unix.Close(to)
	for rest := buffer[:n]; len(rest) > 0; {
		written, err := unix.Write(to, rest)
		if err != nil && err != unix.EINTR {
			return nil, 0, err
		}
		rest = rest[max(written, 0):]
	}
	return buffer[:n], inode, nil
}

func createFile(dir int, name string, perm fs.FileMode) (fd int, inode uint64, err error) {
	fd, err = unix.Openat(dir, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, uint32(perm))
	if err != nil {
		return -1, 0, err
	}
	var stat unix.Stat_t
	err = unix.Fstat(fd, &stat)
	if err == nil && fs.FileMode(stat.Mode).Perm() != perm { // The umask took some away.
		err = unix.Fchmod(fd, uint32(perm))
	}
	if err != nil {
		unix.Close(fd)
	}
	return fd, stat.Ino, err
}

func cloneOrCopy(from, toDir int, name string, perm fs.FileMode) (inode uint64, err error) {
	if inode, ok := clone(from, toDir, name); ok {
		return inode, nil
	}
	fd, inode, err := createFile(toDir, name, perm)
	if err != nil {
		return 0, err
	}
	to := os.NewFile(uintptr(fd), name)
	defer to.Close()
	fd, err = unix.FcntlInt(uintptr(from), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	source := os.NewFile(uintptr(fd), name)
	defer source.Close()
	_, err = io.Copy(to, source)
	return inode, err
}
