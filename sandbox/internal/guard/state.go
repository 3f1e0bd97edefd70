package guard

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/hame/hame/internal/files/nofollow"
)

const maxFile = 64 << 20

var errTooLarge = errors.New("it is larger than 64 MB")

// state is what lies at a path. The zero value is no file, or a folder, whose
// entries have states of their own.
type state struct {
	Exists bool
	Mode   fs.FileMode
	Data   []byte // A symbolic link's target.
}

func (s state) regular() bool { return s.Exists && s.Mode.IsRegular() }

func (s state) sameContent(other state) bool {
	return s.Exists == other.Exists && s.Mode.Type() == other.Mode.Type() && bytes.Equal(s.Data, other.Data)
}

func (s state) equal(other state) bool { return s.sameContent(other) && s.Mode == other.Mode }

// readState follows no link, in any part of the path.
func readState(path string) (state, error) {
	dir, err := nofollow.OpenDir("", filepath.Dir(path), false)
	if errors.Is(err, fs.ErrPermission) {
		return state{}, err
	} else if err != nil {
		return state{}, nil
	}
	defer dir.Close()
	name := filepath.Base(path)
	info, err := dir.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENAMETOOLONG) || err == nil && info.IsDir():
		return state{}, nil
	case err != nil:
		return state{}, err
	}
	s := state{Exists: true, Mode: info.Mode() & (fs.ModeType | fs.ModePerm)}
	switch {
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := dir.Readlink(name)
		s.Data = []byte(target)
		return s, err
	case !s.regular():
		return s, nil
	case info.Size() > maxFile:
		return s, errTooLarge
	}
	f, err := nofollow.Open(dir, name)
	if err != nil {
		return s, err
	}
	defer f.Close()
	s.Data, err = io.ReadAll(io.LimitReader(f, maxFile))
	return s, err
}

// write puts s at path as a new file, so that no descriptor or hard link to the
// old one can change it.
func (s state) write(path string) error {
	dir, err := nofollow.OpenDir("", filepath.Dir(path), s.Exists)
	if !s.Exists && errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer dir.Close()
	name := filepath.Base(path)
	info, err := dir.Lstat(name)
	if err == nil && !(s.regular() && info.Mode().IsRegular()) {
		if err := dir.Remove(name); err != nil {
			return err
		}
	}
	switch {
	case s.regular():
		return nofollow.Replace(dir, name, bytes.NewReader(s.Data), &s.Mode)
	case s.Mode&fs.ModeSymlink != 0:
		return dir.Symlink(string(s.Data), name)
	}
	return nil
}

// unlocked runs do once more, with the owner's rights restored, if a command has
// taken them away from path or from a folder between it and root.
func unlocked(root, path string, do func() error) error {
	err := do()
	if !errors.Is(err, fs.ErrPermission) {
		return err
	}
	top, openErr := os.OpenRoot(root)
	if openErr != nil {
		return err
	}
	defer top.Close()
	for end := len(root); end <= len(path); end++ {
		if end < len(path) && path[end] != '/' {
			continue
		}
		name := "." + path[len(root):end]
		info, err := top.Lstat(name)
		if err == nil && info.IsDir() {
			top.Chmod(name, info.Mode()|0o700)
		} else if err == nil && info.Mode().IsRegular() {
			top.Chmod(name, info.Mode()|0o400)
		}
	}
	return do()
}

func isDir(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
