package worktree

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/hame/hame/internal/files/nofollow"
)

// maxSmall is the largest file that is known by its content, and can be merged. A larger one
// is known by its size and time.
const maxSmall = 4 << 20

type kind byte

const (
	absent kind = iota
	regular
	symlink
	folder
	// special is a socket, a pipe or a device. None is copied, and none replaced.
	special
)

// version is what one tree has, or had, at a path.
type version struct {
	Kind          kind
	Perm          fs.FileMode
	Size, ModTime int64
	// Sum is that of a link's target, or of a small file.
	Sum [sha256.Size]byte
	// End is where the content ends in the pack, or 0 if it is not there.
	End int64
	// Inode is that of the file in the copy, as it was made.
	Inode uint64
}

func (v version) large() bool { return v.Kind == regular && v.Size > maxSmall }

// sameContent leaves out the permissions.
func (v version) sameContent(other version) bool {
	return v.Kind == other.Kind && v.Sum == other.Sum && v.Size == other.Size && (!v.large() || v.ModTime == other.ModTime)
}

func (v version) same(other version) bool {
	return v.sameContent(other) && (v.Kind != regular || v.Perm == other.Perm)
}

func (v version) withContent(content []byte) version {
	v.Size = int64(len(content))
	v.Sum = sha256.Sum256(content)
	return v
}

// isText is git's test.
func isText(content []byte) bool {
	return bytes.IndexByte(content[:min(len(content), 8000)], 0) < 0
}

// side is one of the two trees. It follows no link, since an agent may have made any.
type side struct {
	dir string
	// copy is set for the original, whose links are read and written as the copy has them.
	copy *Tree
}

func (t *Tree) copySide() side     { return side{dir: t.Dir()} }
func (t *Tree) originalSide() side { return side{t.Original, t} }

// linkInCopy keeps a link that leads into the project inside the copy, and has one
// that leads out of it still arrive.
func (t *Tree) linkInCopy(path, target string) string {
	if filepath.IsAbs(target) {
		return t.Place(target)
	}
	if from := filepath.Dir(path); !filepath.IsLocal(filepath.Join(from, target)) {
		return t.Place(filepath.Join(t.Original, from, target))
	}
	return target
}

func (s side) parent(path string, create bool) (*os.Root, error) {
	return nofollow.OpenDir(s.dir, filepath.Dir("/"+path), create)
}

func missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ELOOP)
}

// look returns the version at a path, with a link's target or a small file's content.
func (s side) look(path string) (v version, content []byte, err error) {
	dir, err := s.parent(path, false)
	if missing(err) {
		return v, nil, nil
	} else if err != nil {
		return v, nil, err
	}
	defer dir.Close()
	name := filepath.Base(path)
	info, err := dir.Lstat(name)
	switch {
	case missing(err):
		return v, nil, nil
	case err != nil:
		return v, nil, err
	case info.IsDir():
		return version{Kind: folder, Perm: info.Mode().Perm()}, nil, nil
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := dir.Readlink(name)
		if s.copy != nil {
			target = s.copy.linkInCopy(path, target)
		}
		content = []byte(target)
		return version{Kind: symlink}.withContent(content), content, err
	case !info.Mode().IsRegular():
		return version{Kind: special}, nil, nil
	}
	v = version{Kind: regular, Perm: info.Mode().Perm(), Size: info.Size(), ModTime: info.ModTime().UnixNano()}
	if v.large() {
		return v, nil, nil
	}
	f, err := nofollow.Open(dir, name)
	if err != nil {
		return v, nil, err
	}
	defer f.Close()
	content, err = io.ReadAll(io.LimitReader(f, maxSmall+1))
	return v.withContent(content), content, err
}

func (s side) open(path string) (*os.File, error) {
	dir, err := s.parent(path, false)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return nofollow.Open(dir, filepath.Base(path))
}
