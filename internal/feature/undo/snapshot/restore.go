package snapshot

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hame/hame/internal/files/journal"
	"github.com/hame/hame/internal/files/nofollow"
)

// Restore writes a snapshot into a folder that is empty or missing, and returns the
// paths whose content it lacks. A Mirror's has .git, with any hooks and settings, so run
// git there only in a sandbox.
func Restore(ctx context.Context, from Source, tree ID, dir string) (omissions []Change, err error) {
	if dir, err = emptyFolder(dir); err != nil {
		return nil, err
	}
	all, err := Diff(ctx, from, ID{}, tree)
	if err != nil {
		return nil, err
	}
	var changes []Change
	for _, c := range all {
		if c.After.LeftOut() {
			omissions = append(omissions, c)
		} else {
			changes = append(changes, c)
		}
	}
	return omissions, apply(ctx, from, dir, changes)
}

func emptyFolder(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = nofollow.Resolve("", dir)
	}
	if err == nil {
		err = os.MkdirAll(dir, 0o777)
	}
	if err != nil {
		return "", err
	}
	if entries, err := os.ReadDir(dir); err != nil || len(entries) > 0 {
		return "", errors.Join(fmt.Errorf("a snapshot can be restored only into an empty folder, and %s is not one", dir), err)
	}
	return dir, nil
}

// Apply takes each path from Before to After; folders must come before their
// content. It writes through no link and into no .git, and leaves a folder that still holds
// something. It goes on after a failure, and reports them all.
func Apply(ctx context.Context, from Source, workspace string, changes []Change) error {
	for _, c := range changes {
		if slices.Contains(strings.Split(c.Path, "/"), ".git") { // A store elsewhere could plant a hook.
			return fmt.Errorf("%s cannot be part of a snapshot of sources", c.Path)
		}
	}
	return apply(ctx, from, workspace, changes)
}

func apply(ctx context.Context, from Source, workspace string, changes []Change) error {
	var failures []error
	do := func(c Change, create bool, work func(dir *os.Root, name string) error) {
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
	if e.Kind == Link {
		target, err := Read(ctx, from, e.ID)
		if err != nil {
			return err
		}
		return dir.Symlink(string(target), name)
	}
	content, err := contentOf(ctx, from, e)
	if err == nil {
		err = nofollow.Replace(dir, name, content, new(e.mode()))
	}
	if err != nil || e.Modified == 0 {
		return err
	}
	return dir.Chtimes(name, time.Time{}, time.Unix(0, e.Modified))
}

func contentOf(ctx context.Context, from Source, e Entry) (io.Reader, error) {
	if e.Kind == Large {
		file, err := readLarge(ctx, from, e.ID)
		return file.chunks(ctx, from), err
	}
	data, err := Read(ctx, from, e.ID)
	return bytes.NewReader(data), err
}

func (e Entry) mode() fs.FileMode { return journal.State{Perm: e.Perm}.Mode() }
