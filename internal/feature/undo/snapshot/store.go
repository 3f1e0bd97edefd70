package snapshot

import (
	"bufio"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hame/hame/internal/files/journal"
)

// Store holds the snapshots of one workspace. Each process appends objects to
// a NAME.pack of its own, and then their places to NAME.index: id, offset (8
// bytes) and size (4). The file "roots" lists snapshots: id and Unix time (8).
// Users hold "lock" shared, and pruning holds it alone.
type Store struct {
	dir   string
	scope Scope
	lock  *os.File

	mu        sync.Mutex
	places    map[ID]place
	packs     []*pack
	own       *pack
	writer    *bufio.Writer
	end       int64
	checkedTo int64  // How far the pack may grow before the disk is looked at again.
	pending   []byte // Index records of what is not yet flushed.
	roots     *os.File
	failed    error // After a failed write, places may name what is not there.
}

type place struct {
	offset     int64
	size, pack uint32
}

type pack struct {
	name        string
	data, index *os.File
}

const (
	indexRecord = len(ID{}) + 12
	rootRecord  = len(ID{}) + 8
)

// ErrGone reports an object that the store does not hold.
var ErrGone = errors.New("the snapshot is gone: it was pruned, or taken on another machine")

// Scope says what a store's snapshots are of.
type Scope struct {
	Root string `json:"root"`
	// Whole snapshots leave out only what a tool can make again. Others hold the
	// sources: no .git, and no ignored file.
	Whole bool `json:"whole,omitempty"`
}

func storeDir(base string, scope Scope) string {
	name := idOf([]byte(scope.Root)).String()[:20]
	if scope.Whole {
		name += "-whole"
	}
	return filepath.Join(base, "v1", name)
}

// Open opens a store under base, and creates it if need be.
func Open(ctx context.Context, base string, scope Scope) (*Store, error) {
	dir := storeDir(base, scope)
	for {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, err
		}
		s, err := openLocked(dir, unix.LOCK_SH)
		if err == nil {
			s.scope = scope
		}
		if !errors.Is(err, unix.EWOULDBLOCK) {
			return s, err
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("waiting for another process to prune %s: %w", dir, ctx.Err())
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func openLocked(dir string, how int) (*Store, error) {
	lock, err := os.OpenFile(dir+"/lock", os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	s := &Store{dir: dir, lock: lock, places: map[ID]place{}}
	if err = unix.Flock(int(lock.Fd()), how|unix.LOCK_NB); err == nil {
		// Pruning may have removed the whole store before the lock was had.
		held, _ := lock.Stat()
		if now, _ := os.Stat(lock.Name()); !os.SameFile(held, now) {
			err = unix.EWOULDBLOCK
		}
	}
	if err == nil {
		err = s.loadIndexes()
	}
	if err != nil {
		lock.Close()
		return nil, err
	}
	return s, nil
}

func (s *Store) loadIndexes() error {
	files, err := os.ReadDir(s.dir)
	for _, file := range files {
		name, ok := strings.CutSuffix(filepath.Join(s.dir, file.Name()), ".pack")
		if !ok {
			continue
		}
		index, _ := os.ReadFile(name + ".index")
		info, err := file.Info()
		if err != nil {
			continue
		}
		for ; len(index) >= indexRecord; index = index[indexRecord:] {
			at := place{int64(binary.BigEndian.Uint64(index[20:])), binary.BigEndian.Uint32(index[28:]), uint32(len(s.packs))}
			if at.offset >= 0 && at.offset <= info.Size()-int64(at.size) { // Else lost to a power cut.
				s.places[ID(index)] = at
			}
		}
		s.packs = append(s.packs, &pack{name: name})
	}
	return err
}

// Close releases the store.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.packs {
		p.data.Close()
		p.index.Close()
	}
	s.roots.Close()
	return s.lock.Close()
}

// Get implements Source.
func (s *Store) Get(_ context.Context, id ID) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	at, ok := s.places[id]
	if !ok {
		return nil, ErrGone
	}
	s.flushLocked()
	p := s.packs[at.pack]
	if p.data == nil {
		var err error
		p.data, err = os.Open(p.name + ".pack")
		if err != nil {
			return nil, err
		}
	}
	data := make([]byte, at.size)
	_, err := p.data.ReadAt(data, at.offset)
	return data, err
}

// Size returns the bytes that the store takes, apart from clones.
func (s *Store) Size() (size int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.packs {
		if info, err := os.Stat(p.name + ".pack"); err == nil {
			size += info.Size()
		}
	}
	return size
}

func (s *Store) has(id ID) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, ok := s.places[id]
	return ok
}

// put adds an object, which can be read after flush. Failures show there.
func (s *Store) put(data []byte) ID {
	id := idOf(data)
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, ok := s.places[id]; !ok && s.writable(int64(len(data))) {
		_, s.failed = s.writer.Write(data)
		s.placed(id, int64(len(data)))
	}
	return id
}

// putStream adds a file as one object, without holding it in memory.
func (s *Store) putStream(file io.ReaderAt, size int64) (ID, error) {
	hash := sha256.New()
	read, err := io.Copy(hash, io.NewSectionReader(file, 0, size))
	if err != nil || s.has(ID(hash.Sum(nil))) {
		return ID(hash.Sum(nil)), err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	hash.Reset()
	if s.writable(read) { // Hash again: it may be changing.
		size, s.failed = io.Copy(io.MultiWriter(s.writer, hash), io.NewSectionReader(file, 0, size))
		s.placed(ID(hash.Sum(nil)), size)
	}
	return ID(hash.Sum(nil)), nil
}

func (s *Store) placed(id ID, size int64) {
	s.places[id] = place{s.end, uint32(size), uint32(len(s.packs) - 1)}
	s.pending = binary.BigEndian.AppendUint64(append(s.pending, id[:]...), uint64(s.end))
	s.pending = binary.BigEndian.AppendUint32(s.pending, uint32(size))
	s.end += size
	if len(s.pending) > 1024*indexRecord {
		s.flushLocked()
	}
}

// writable reports whether size more bytes may be written. The disk is never filled,
// since the session's log is on it too.
func (s *Store) writable(size int64) bool {
	const checkEvery = 256 << 10
	if s.failed == nil && s.end+size > s.checkedTo {
		s.checkedTo = s.end + size + checkEvery
		s.failed = journal.RoomBeside(s.lock, size+checkEvery)
	}
	if s.own == nil && s.failed == nil {
		s.own = &pack{name: filepath.Join(s.dir, rand.Text()[:12])}
		s.packs = append(s.packs, s.own)
		const flags = os.O_RDWR | os.O_CREATE | os.O_EXCL
		s.own.data, s.failed = os.OpenFile(s.own.name+".pack", flags, 0o600)
		if s.failed == nil {
			s.own.index, s.failed = os.OpenFile(s.own.name+".index", flags, 0o600)
		}
		s.writer = bufio.NewWriterSize(s.own.data, 128<<10)
	}
	return s.failed == nil
}

func (s *Store) flush() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.flushLocked()
	return s.failed
}

func (s *Store) flushLocked() {
	if len(s.pending) > 0 && s.failed == nil {
		s.failed = s.writer.Flush()
		if s.failed == nil {
			_, s.failed = s.own.index.Write(s.pending)
		}
		s.pending = s.pending[:0]
	}
}

// keep protects a snapshot from pruning for a time.
func (s *Store) keep(tree ID, now time.Time) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.roots == nil {
		s.roots, err = os.OpenFile(s.dir+"/roots", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return err
		}
		// A full disk can leave half a record, which must not shift later ones.
		if info, err := s.roots.Stat(); err == nil && info.Size()%int64(rootRecord) != 0 {
			s.roots.Write(make([]byte, int64(rootRecord)-info.Size()%int64(rootRecord)))
		}
	}
	_, err = s.roots.Write(binary.BigEndian.AppendUint64(tree[:], uint64(now.Unix())))
	return err
}

func (s *Store) failure() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failed
}
