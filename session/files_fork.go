package session

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/hame/hame/internal/files/atomicfile"
)

// A fork holds hard links to the logs and blobs that it shares, so that forking
// copies nothing, and removing the source takes nothing from it. A link named
// base-N.jsonl gives the fork that log's events up to N.

// segment is a file that holds a session's events from first to last.
type segment struct {
	name        string
	first, last int64
}

func base(last int64) segment { return segment{name: fmt.Sprintf("base-%d.jsonl", last), last: last} }

// segments returns all the files of a session's events, in order.
func (f *Files) segments(id string) []segment {
	all := append(f.bases(id), segment{name: logFile, last: math.MaxInt64})
	all[0].first = 1
	for i := 1; i < len(all); i++ {
		all[i].first = all[i-1].last + 1
	}
	return all
}

func (f *Files) bases(id string) []segment {
	entries, _ := os.ReadDir(f.path(id)) // a folder that cannot be read fails at its log
	var bases []segment
	for _, entry := range entries {
		number := strings.TrimSuffix(strings.TrimPrefix(entry.Name(), "base-"), ".jsonl")
		if last, err := strconv.ParseInt(number, 10, 64); err == nil {
			bases = append(bases, base(last))
		}
	}
	slices.SortFunc(bases, func(a, b segment) int { return cmp.Compare(a.last, b.last) })
	return bases
}

// Fork implements Forker.
func (f *Files) Fork(_ context.Context, from string, seq int64, to string) error {
	head, err := f.head(from)
	if err == nil {
		err = checkFork(from, head, seq, to)
	}
	if err != nil {
		return err
	}
	// The fork gets its name only once it is whole.
	draft := ".fork-" + rand.Text()
	defer os.RemoveAll(f.path(draft))
	if err := f.share(from, seq, draft); err != nil {
		return fmt.Errorf("forking %q: %w", from, err)
	}
	if err := os.Rename(f.path(draft), f.path(to)); err != nil {
		if exists(f.path(to)) {
			return fmt.Errorf("%w: %q", ErrExists, to)
		}
		return err
	}
	return atomicfile.SyncDir(f.dir)
}

func (f *Files) share(from string, seq int64, to string) error {
	if err := os.MkdirAll(f.path(to, blobDir), 0o700); err != nil {
		return err
	}
	for _, part := range f.segments(from) {
		if err := link(f.path(from, part.name), f.path(to, base(min(part.last, seq)).name)); err != nil {
			return err
		}
		if part.last >= seq {
			break
		}
	}
	blobs, _ := os.ReadDir(f.path(from, blobDir)) // most sessions have none
	for _, blob := range blobs {
		name := blob.Name()
		if strings.HasPrefix(name, ".") {
			continue // still being written
		}
		if err := link(f.path(from, blobDir, name), f.path(to, blobDir, name)); err != nil {
			return err
		}
	}
	if err := os.WriteFile(f.Path(to), nil, 0o600); err != nil {
		return err
	}
	return errors.Join(atomicfile.SyncDir(f.path(to, blobDir)), atomicfile.SyncDir(f.path(to)))
}

// link falls back on a copy where the file system has no hard links.
func link(from, to string) error {
	if os.Link(from, to) == nil {
		return nil
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Sync(), target.Close())
}

// Remove implements Remover. It refuses a session that is open.
func (f *Files) Remove(_ context.Context, id string) error {
	if CheckID(id) != nil || !exists(f.Path(id)) {
		return notFound(id)
	}
	file, err := f.lockLog(id)
	if err != nil {
		return err
	}
	defer file.Close()
	defer f.waiters.wake(id)
	if !movesOpenFiles {
		file.Close() // the rename fails if anyone else has opened it since
	}
	gone := ".removed-" + rand.Text()
	if err := os.Rename(f.path(id), f.path(gone)); err != nil {
		return err
	}
	return errors.Join(f.trim(f.Path(gone)), os.RemoveAll(f.path(gone)))
}

// trim cuts a removed log down to what its forks still use, so that the rest
// does not live on in their links.
func (f *Files) trim(path string) error {
	log, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer log.Close()
	info, err := log.Stat()
	if err != nil || !mayBeLinked(info) {
		return err
	}
	folders, err := os.ReadDir(f.dir)
	if err != nil {
		return err
	}
	var used int64
	for _, folder := range folders {
		for _, part := range f.bases(folder.Name()) {
			other, err := os.Stat(f.path(folder.Name(), part.name))
			if err == nil && os.SameFile(info, other) {
				used = max(used, part.last)
			}
		}
	}
	if used == 0 {
		return nil // the other link is not ours, perhaps a backup's
	}
	return log.Truncate(offsetOf(log, info.Size(), used+1))
}
