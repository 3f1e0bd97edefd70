package snapshot

import (
	"encoding/binary"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/hame/hame/internal/files/nofollow"
)

type buffer [128 << 10]byte

var buffers = sync.Pool{New: func() any { return new(buffer) }}

// capture stores what survey found to have changed.
func (c *scan) capture(dir *os.File, f *folder) {
	fd := int(dir.Fd())
	c.descend(fd, f, true, func(sub *os.File, n *node) { c.capture(sub, n.sub) })
	buf := buffers.Get().(*buffer)
	defer buffers.Put(buf)
	for i := range f.nodes {
		switch n := &f.nodes[i]; {
		case n.Kind == Folder:
			n.ID = n.sub.id
		case (n.Kind == File || n.Kind == Link || n.Kind == Large) && n.ID == ID{} && c.ctx.Err() == nil:
			var err error
			n.ID, err = c.content(fd, n, buf[:])
			if err == unix.ENOENT {
				n.Entry = Entry{}
			} else if err != nil {
				var stat unix.Stat_t
				unix.Fstatat(fd, n.name, &stat, unix.AT_SYMLINK_NOFOLLOW)
				n.Entry = c.leftOut(Unreadable, &stat)
			}
		}
	}
	list := buf[:0]
	for i := range f.nodes {
		if f.nodes[i].Kind != 0 {
			list = appendEntry(list, f.nodes[i].named)
		}
	}
	f.id = c.sink.put(list)
	f.dirty = false
	if err := c.sink.failure(); err != nil {
		c.stop(err)
	}
}

func (c *scan) content(dir int, n *node, buf []byte) (ID, error) {
	if n.Kind == Link {
		size, err := unix.Readlinkat(dir, n.name, buf)
		if err != nil {
			return ID{}, err
		}
		return c.sink.put(buf[:size]), nil
	}
	fd, err := nofollow.OpenAt(dir, n.name)
	if err != nil {
		return ID{}, err
	}
	if n.Kind == Large {
		c.unsaved.Add(saveCost)
		return c.sink.putLarge(os.NewFile(uintptr(fd), n.name), dir)
	}
	size, err := nofollow.Fill(fd, buf)
	if n.stamp != 0 {
		c.unsaved.Add(int64(size) + fileCost)
	}
	if err != nil || size < len(buf) {
		unix.Close(fd)
		return c.sink.put(buf[:size]), err
	}
	file := os.NewFile(uintptr(fd), n.name)
	defer file.Close()
	c.unsaved.Add(saveCost / 4)
	return c.sink.putStream(file, MaxSourceBytes)
}

// Reading is counted in bytes, with a charge for each file.
const (
	fileCost = 8 << 10
	saveCost = 2 << 20
)

// SaveCache stores what files looked like, if enough was read to make that
// worth while, so that the next process need not read them. The cache holds, for
// each folder, its count of entries (4 bytes), and each entry with its stamp (8).
func (s *Scanner) SaveCache() error {
	if s.unsaved.Load() < saveCost {
		return nil
	}
	s.unsaved.Store(0)
	return s.store.replace("cache", appendCache(nil, s.top))
}

func appendCache(data []byte, f *folder) []byte {
	data = binary.BigEndian.AppendUint32(data, uint32(len(f.nodes)))
	for i := range f.nodes {
		n := &f.nodes[i]
		data = binary.BigEndian.AppendUint64(appendEntry(data, n.named), uint64(n.stamp))
		if n.Kind == Folder {
			data = appendCache(data, n.sub)
		}
	}
	return data
}

func (s *Scanner) loadCache() *folder {
	data, _ := os.ReadFile(s.store.dir + "/cache")
	if f, rest := s.cutCache(data); f != nil && len(rest) == 0 {
		return f
	}
	return &folder{dirty: true}
}

func (s *Scanner) cutCache(data []byte) (*folder, []byte) {
	if len(data) < 4 || int(binary.BigEndian.Uint32(data)) > len(data)/entryHead {
		return nil, nil
	}
	f := &folder{dirty: true, nodes: make([]node, binary.BigEndian.Uint32(data))}
	data = data[4:]
	for i := range f.nodes {
		entry, rest, ok := cutEntry(data)
		if !ok || len(rest) < 8 {
			return nil, nil
		}
		n := &f.nodes[i]
		n.named = entry
		data = rest[8:]
		if s.store.has(n.ID) { // Else it was pruned, and must be read again.
			n.stamp = stamp(binary.BigEndian.Uint64(rest))
		}
		if n.Kind == Folder {
			n.sub, data = s.cutCache(data)
			if n.sub == nil {
				return nil, nil
			}
		}
	}
	return f, data
}
