// Package atomicfile replaces files so that a crash or a full disk leaves the
// old content or the new, never a mixture.
package atomicfile

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
)

// Write replaces the file at path, and syncs it. If path is a link, its target
// is replaced. An existing file keeps its mode; a new one gets perm.
func Write(path string, data []byte, perm os.FileMode) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Stat(path); err == nil {
		perm = info.Mode().Perm()
	}
	return replace(path, data, func(f *os.File) error { return errors.Join(f.Chmod(perm), f.Sync()) })
}

// WriteCache is Write without the sync, for a private file that can be rebuilt.
func WriteCache(path string, data []byte) error {
	return replace(path, data, func(*os.File) error { return nil })
}

func replace(path string, data []byte, finish func(*os.File) error) error {
	f, err := os.CreateTemp(filepath.Dir(path), ".new-*")
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err == nil {
		err = finish(f)
	}
	if err = errors.Join(err, f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		os.Remove(f.Name())
	}
	return err
}

// SyncDir makes the names in a folder survive a power cut.
func SyncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil // it refuses to sync a folder
	}
	d, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(d.Sync(), d.Close())
}
