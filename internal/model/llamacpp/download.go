package llamacpp

import (
	"cmp"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"
)

const (
	attempts  = 5
	stallTime = 2 * time.Minute
	lockTime  = 6 * time.Hour
)

// download puts files in the cache, and returns the folder that shows them by name.
func (r *repository) download(ctx context.Context, files []file) (string, error) {
	unlock, err := r.lock(ctx, filepath.Join(r.dir, "blobs"))
	if err != nil {
		return "", err
	}
	defer unlock()
	snapshot := filepath.Join(r.dir, "snapshots", r.commit)
	for _, f := range files {
		blob, link := filepath.Join(r.dir, "blobs", cmp.Or(f.LFS.OID, f.OID)), filepath.Join(snapshot, f.Path)
		if !exists(blob) {
			if err := r.downloadBlob(ctx, f, blob); err != nil {
				return "", fmt.Errorf("downloading %s: %w", f.Path, err)
			}
		}
		target, err := filepath.Rel(filepath.Dir(link), blob)
		_ = os.Remove(link) // It is there only after an earlier try.
		if err := errors.Join(err, os.MkdirAll(filepath.Dir(link), 0o755), os.Symlink(target, link)); err != nil {
			return "", err
		}
	}
	refs := filepath.Join(r.dir, "refs")
	return snapshot, errors.Join(os.MkdirAll(refs, 0o755), os.WriteFile(filepath.Join(refs, "main"), []byte(r.commit), 0o644))
}

func (r *repository) downloadBlob(ctx context.Context, f file, blob string) error {
	partial, err := os.OpenFile(blob+".incomplete", os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer partial.Close()
	if f.Size > 10<<20 {
		r.Notice("downloading %s from %s (%.1f GB)", f.Path, r.name, float64(f.Size)/1e9)
	}
	for range attempts {
		if err = r.resume(ctx, f, partial); err == nil || errors.Is(err, errRefused) || ctx.Err() != nil {
			break
		}
	}
	if err != nil {
		return err
	}
	// Large files are named by their SHA-256, and the rest as git names them.
	hash := sha256.New()
	if f.LFS.OID == "" {
		hash = sha1.New()
		fmt.Fprintf(hash, "blob %d\x00", f.Size)
	}
	if _, err := io.Copy(hash, io.NewSectionReader(partial, 0, f.Size+1)); err != nil {
		return err
	}
	if hex.EncodeToString(hash.Sum(nil)) != filepath.Base(blob) {
		return errors.Join(errors.New("its checksum is wrong, so it was removed; try again"), os.Remove(partial.Name()))
	}
	return os.Rename(partial.Name(), blob)
}

// resume appends what is still missing of a file.
func (r *repository) resume(ctx context.Context, f file, partial *os.File) error {
	done, err := partial.Seek(0, io.SeekEnd)
	if err != nil || done >= f.Size {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(stallTime, func() { cancel(errors.New("the download stalled; run again to resume it")) })
	defer stall.Stop()
	path := url.URL{Path: "/" + r.name + "/resolve/" + r.commit + "/" + f.Path}
	response, err := r.get(ctx, path.EscapedPath(), done)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK { // The server starts from the beginning.
		if done, err = 0, partial.Truncate(0); err != nil {
			return err
		}
	}
	var told time.Time
	for done < f.Size {
		n, err := io.CopyN(partial, response.Body, min(f.Size-done, 256<<10))
		if err != nil {
			return fmt.Errorf("%w; run again to resume it", err)
		}
		stall.Reset(stallTime)
		if done += n; r.Progress != nil && (done == f.Size || time.Since(told) > 200*time.Millisecond) {
			r.Progress(f.Path, done, f.Size)
			told = time.Now()
		}
	}
	return nil
}

// lock makes a folder, and keeps other processes from filling it at the same time.
func (r *repository) lock(ctx context.Context, dir string) (unlock func(), err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	f, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, lockTime)
	defer cancel()
	for first := true; lockedByAnother(f); first = false {
		if first {
			r.Notice("waiting for another process that is getting %s", r.name)
		}
		select {
		case <-ctx.Done():
			f.Close()
			return nil, ctx.Err()
		case <-time.After(200 * time.Millisecond):
		}
	}
	return func() { f.Close() }, nil
}
