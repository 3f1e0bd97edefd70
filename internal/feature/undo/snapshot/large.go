package snapshot

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hame/hame/internal/files/chunk"
	"github.com/hame/hame/internal/files/journal"
)

const largeAbove = 1 << 20

// The ways to keep a large file.
const (
	inChunks = 'c'
	asClone  = 'k'
)

// largeFile is the object of a Large entry: the way (1 byte), the size (8), and
// the ids of its chunks, or the id that names its clone in clones/.
type largeFile struct {
	way   byte
	size  int64
	parts []ID
}

func isGitPack(path string) bool {
	return inGitFolder(path) && strings.Contains(path, "/objects/pack/pack-")
}

// putLarge adds an entry of the folder dir, and closes it.
func (s *Store) putLarge(file *os.File, dir int) (ID, error) {
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return ID{}, err
	}
	large := largeFile{way: asClone, size: info.Size(), parts: []ID{idOf([]byte(rand.Text()))}}
	if !s.clone(file, dir, large.parts[0]) {
		return putChunks(s, io.LimitReader(file, MaxFileBytes))
	}
	return s.put(large.encode()), nil
}

func putChunks(to sink, content io.Reader) (ID, error) {
	large := largeFile{way: inChunks}
	err := new(chunk.Splitter).Split(content, func(piece []byte) error {
		large.parts = append(large.parts, to.put(piece))
		large.size += int64(len(piece))
		return to.failure()
	})
	return to.put(large.encode()), err
}

func (f largeFile) encode() []byte {
	data := binary.BigEndian.AppendUint64([]byte{f.way}, uint64(f.size))
	for _, id := range f.parts {
		data = append(data, id[:]...)
	}
	return data
}

func (f largeFile) chunks(ctx context.Context, from Source) io.Reader {
	return chunk.Join(len(f.parts), func(i int) ([]byte, error) { return Read(ctx, from, f.parts[i]) })
}

// clone shares a file's blocks, where the file system can. Git never changes a pack,
// so for one of those a hard link will do.
func (s *Store) clone(file *os.File, dir int, id ID) bool {
	path := s.clonePath(id)
	os.Mkdir(s.dir+"/clones", 0o700)
	if cloneFile(file, path) == nil {
		return true
	}
	pack := strings.HasPrefix(file.Name(), "pack-") && strings.HasSuffix(file.Name(), ".pack")
	info, err := file.Stat()
	return pack && err == nil && info.Mode()&0o222 == 0 && unix.Linkat(dir, file.Name(), unix.AT_FDCWD, path, 0) == nil
}

func (s *Store) clonePath(id ID) string { return s.dir + "/clones/" + id.String() }

func (s *Store) removeClones(live map[ID]Kind) {
	entries, _ := os.ReadDir(s.dir + "/clones")
	for _, entry := range entries {
		var id ID
		if id.UnmarshalText([]byte(entry.Name())) == nil && live[id] == 0 {
			os.Remove(s.clonePath(id))
		}
	}
}

func readLarge(ctx context.Context, from Source, id ID) (largeFile, error) {
	const head = 9
	data, err := Read(ctx, from, id)
	if err != nil {
		return largeFile{}, err
	}
	if len(data) < head || (len(data)-head)%len(ID{}) != 0 {
		return largeFile{}, fmt.Errorf("snapshot object %s is not a large file", id)
	}
	file := largeFile{way: data[0], size: int64(binary.BigEndian.Uint64(data[1:]))}
	for part := range slices.Chunk(data[head:], len(ID{})) {
		file.parts = append(file.parts, ID(part))
	}
	return file, nil
}

// State describes an entry that is not left out. Its content can be read while the
// store is open, and is missing if it was pruned.
func (s *Store) State(ctx context.Context, e Entry) journal.State {
	state := journal.State{Kind: journal.Kind(e.Kind), Perm: e.Perm, Attributes: e.Attributes, ID: e.Identity, Shared: e.Shared}
	switch e.Kind {
	case File, Link:
		s.mu.Lock()
		at, ok := s.places[e.ID]
		s.mu.Unlock()
		state.Size = int64(at.size)
		if ok {
			state.Open = func() (io.ReadCloser, error) {
				data, err := Read(context.WithoutCancel(ctx), s, e.ID)
				return io.NopCloser(bytes.NewReader(data)), err
			}
		}
	case Large:
		state.Kind = journal.File
		if file, err := readLarge(ctx, s, e.ID); err == nil {
			state.Size = file.size
			state.Open = func() (io.ReadCloser, error) { return s.openLarge(context.WithoutCancel(ctx), file) }
		}
	}
	return state
}

func (s *Store) openLarge(ctx context.Context, file largeFile) (io.ReadCloser, error) {
	if file.way == asClone && len(file.parts) == 1 {
		return os.Open(s.clonePath(file.parts[0]))
	}
	return io.NopCloser(file.chunks(ctx, s)), nil
}
