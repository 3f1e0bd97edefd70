package worktree

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hame/hame/internal/files/atomicfile"
)

// base is the common ancestor of the copy and the original: each file as it was
// copied, or last applied.
type base struct {
	Files map[string]version
	// Applied are the applies that can be undone, the latest last.
	Applied []applied
	// Unresolved are the paths at which Update has left a conflict.
	Unresolved []string

	path   string
	mu     sync.Mutex
	pack   *os.File
	buffer *bufio.Writer
	// size is the pack's, and saved how much of it the stored base may refer to.
	size, saved int64
}

// applied is one Apply.
type applied struct {
	Time  time.Time
	Edits []edit
	// Unfinished is set while the files are written, and so stays if that is killed.
	Unfinished bool
	// Branch and Commit are set if the work went to a branch, and not into the files.
	// Previous is where that branch was.
	Branch, Commit, Previous string
}

// editOf relies on the order of a merge's edits.
func (a applied) editOf(path string) (edit, bool) {
	i, found := slices.BinarySearchFunc(a.Edits, path, func(e edit, path string) int { return strings.Compare(e.Path, path) })
	if !found {
		return edit{}, false
	}
	return a.Edits[i], true
}

// finishLast makes the last Apply one with any killed one that it has completed, so that one Undo takes all back.
func (b *base) finishLast() {
	n := len(b.Applied) - 1
	last := b.Applied[n]
	last.Unfinished = false
	for ; n > 0 && b.Applied[n-1].Unfinished; n-- {
		for i, e := range last.Edits {
			if killed, ok := b.Applied[n-1].editOf(e.Path); ok && killed.After.same(e.Before) {
				last.Edits[i].Before = killed.Before
			}
		}
	}
	b.Applied = append(b.Applied[:n], last)
}

// edit is what a merge does to one path.
type edit struct {
	Path          string
	Before, After version
	// Base is the ancestor before the edit, and Taken the one after it.
	Base, Taken version
}

// readBase returns the base without its pack.
func (t *Tree) readBase() (*base, error) {
	b := &base{Files: map[string]version{}, path: t.kept("base")}
	data, err := os.ReadFile(b.path)
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(data)).Decode(b)
	}
	if err != nil && (!errors.Is(err, fs.ErrNotExist) || !t.Ready.IsZero()) {
		return nil, fmt.Errorf("what %s began as cannot be read, so take its files by hand: %w", t.Dir(), err)
	}
	return b, nil
}

func (t *Tree) openBase() (*base, error) {
	b, err := t.readBase()
	if err != nil {
		return nil, err
	}
	b.pack, err = os.OpenFile(t.kept("pack"), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	b.buffer = bufio.NewWriterSize(b.pack, 256<<10)
	b.size, err = b.pack.Seek(0, io.SeekEnd)
	b.saved = b.size
	return b, err
}

// close drops what a merge that was not carried out has put in the pack.
func (b *base) close() {
	if b.size > b.saved {
		_ = b.pack.Truncate(b.saved) // Otherwise it only takes up room.
	}
	b.pack.Close()
}

func (b *base) set(path string, v version) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if v.Kind == absent {
		delete(b.Files, path)
	} else {
		b.Files[path] = v
	}
}

// keep puts a version's content in the pack.
func (b *base) keep(v version, content io.Reader) (version, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	n, err := io.Copy(b.buffer, content)
	b.size += n
	v.End = b.size
	if err == nil && n != v.Size {
		err = errChanged
	}
	return v, err
}

// reader gives a content that is in the pack.
func (b *base) reader(v version) (io.Reader, error) {
	return io.NewSectionReader(b.pack, v.End-v.Size, v.Size), b.buffer.Flush()
}

// content returns that of a small file or a link, and reports whether the pack has it whole.
func (b *base) content(v version) ([]byte, bool) {
	if v.Kind != regular && v.Kind != symlink || v.large() || v.End < v.Size {
		return nil, false
	}
	r, err := b.reader(v)
	if err != nil {
		return nil, false
	}
	content, err := io.ReadAll(r)
	return content, err == nil && sha256.Sum256(content) == v.Sum
}

// sync makes the pack survive a power cut. A copy's first contents go without: if they
// are lost, a merge is only a conflict.
func (b *base) sync() error { return errors.Join(b.buffer.Flush(), b.pack.Sync()) }

func (b *base) save() error {
	var data bytes.Buffer
	if err := errors.Join(b.buffer.Flush(), gob.NewEncoder(&data).Encode(b)); err != nil {
		return err
	}
	b.saved = b.size
	return atomicfile.Write(b.path, data.Bytes(), 0o600)
}
