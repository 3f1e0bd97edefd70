package snapshot

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hame/hame/internal/files/journal"
	"github.com/hame/hame/internal/files/nofollow"
)

// Restore writes a snapshot into a folder that is empty or missing.
func Restore(ctx context.Context, from Source, tree ID, dir string) error {
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = nofollow.Resolve("", dir)
	}
	if err == nil {
		err = os.MkdirAll(dir, 0o777)
	}
	if err != nil {
		return err
	}
	if entries, err := os.ReadDir(dir); err != nil || len(entries) > 0 {
		return errors.Join(fmt.Errorf("a snapshot can be restored only into an empty folder, and %s is not one", dir), err)
	}
	changes, err := Diff(ctx, from, ID{}, tree)
	if err != nil {
		return err
	}
	return Apply(ctx, from, dir, slices.DeleteFunc(changes, func(c Change) bool { return c.After.LeftOut() }))
}

// Apply takes each path from Before to After; folders must come before their
// content. It writes through no link and into no .git, and leaves a folder that still holds
// something. It goes on after a failure, and reports them all.
func Apply(ctx context.Context, from Source, workspace string, changes []Change) error {
	var failures []error
	do := func(c Change, create bool, work func(dir *os.Root, name string) error) {
		if slices.Contains(strings.Split(c.Path, "/"), ".git") { // A store elsewhere could plant a hook.
			failures = append(failures, fmt.Errorf("%s cannot be part of a snapshot", c.Path))
			return
		}
		path := filepath.Join(workspace, c.Path)
		dir, err := nofollow.OpenDir("", filepath.Dir(path), create)
		if err == nil {
			err = work(dir, filepath.Base(path))
			dir.Close()
		}
		if err != nil && (create || !errors.Is(err, fs.ErrNotExist)) && len(failures) < 20 {
			failures = append(failures, fmt.Errorf("%s: %w", c.Path, err))
		}
	}
	for _, c := range slices.Backward(changes) {
		if c.Before.Kind != 0 && (c.Before.Kind != c.After.Kind || c.Before.Kind == Link) {
			do(c, false, func(dir *os.Root, name string) error {
				if err := dir.Remove(name); c.After.Kind != 0 || !errors.Is(err, unix.ENOTEMPTY) {
					return err
				}
				return nil
			})
		}
	}
	for _, c := range changes {
		if c.After.Kind != 0 && ctx.Err() == nil {
			do(c, true, func(dir *os.Root, name string) error { return create(ctx, from, dir, name, c.After) })
		}
	}
	for _, c := range slices.Backward(changes) { // Last, since a mode may forbid writing.
		if c.After.Kind == Folder {
			do(c, false, func(dir *os.Root, name string) error { return dir.Chmod(name, c.After.mode()) })
		}
	}
	return errors.Join(append(failures, ctx.Err())...)
}

func create(ctx context.Context, from Source, dir *os.Root, name string, e Entry) error {
	if e.Kind == Folder {
		if info, err := dir.Lstat(name); err == nil && info.IsDir() {
			return dir.Chmod(name, e.mode()|0o700)
		}
		return dir.Mkdir(name, 0o700)
	}
	data, err := Read(ctx, from, e.ID)
	switch {
	case err != nil:
		return err
	case e.Kind == Link:
		return dir.Symlink(string(data), name)
	}
	return nofollow.Replace(dir, name, bytes.NewReader(data), new(e.mode()))
}

func (e Entry) mode() fs.FileMode { return journal.State{Perm: e.Perm}.Mode() }
