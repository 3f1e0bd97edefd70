package settings

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/tailscale/hujson"

	"github.com/hame/hame/internal/files/atomicfile"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/internal/text/charset"
)

// MaxSize is the limit of a file of settings, and of a schema.
const MaxSize = 8 << 20

const bom = "\xef\xbb\xbf"

// ReadFile reads a regular file of at most limit bytes. It never blocks on a
// pipe or a device that stands in its place.
func ReadFile(path string, limit int64) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	} else if info.Size() > limit {
		return nil, tooLarge(path, limit)
	}
	return ReadAll(path, file, limit)
}

// ReadAll reads at most limit bytes, and fails if there are more.
func ReadAll(name string, r io.Reader, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if err == nil && int64(len(data)) > limit {
		return nil, tooLarge(name, limit)
	}
	return data, err
}

func tooLarge(name string, limit int64) error {
	if limit < 1<<20 {
		return fmt.Errorf("%s is larger than the limit of %d KiB", name, limit>>10)
	}
	return fmt.Errorf("%s is larger than the limit of %d MiB", name, limit>>20)
}

// Missing reports whether err says that a file is not there.
func Missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// ToJSON turns JSON as people save it (any BOM, comments, trailing commas) into
// plain JSON with the same lines. An empty file is an empty object.
func ToJSON(path string, data []byte) ([]byte, error) {
	value, err := parse(path, data)
	if err != nil {
		return nil, err
	}
	value.Standardize()
	return value.Pack(), nil
}

func parse(path string, data []byte) (hujson.Value, error) {
	data = []byte(charset.Decode(data) + "\n") // a last comment needs its line end
	if err := text.CheckJSONSize(path, data); err != nil {
		return hujson.Value{}, err
	}
	value, err := hujson.Parse(data)
	if err == nil {
		value.AfterExtra = bytes.TrimSuffix(value.AfterExtra, []byte("\n"))
		return value, nil
	}
	if empty, err := hujson.Parse(append(data, "{}\n"...)); err == nil {
		return empty, nil
	}
	problem := strings.TrimPrefix(err.Error(), "hujson: ")
	if strings.HasSuffix(problem, "unexpected EOF") {
		last := bytes.Count(bytes.TrimSpace(data), []byte("\n")) + 1
		problem = fmt.Sprintf("line %d: the file ends too early; a closing brace, bracket or quote is missing", last)
	}
	return value, fmt.Errorf("%s: %s", path, problem)
}

// Edit changes a JSON file, which it creates if need be, and keeps its
// comments, layout, mode and link. change gets the content as plain JSON and
// returns a JSON Patch, or none. Editors in other processes take turns.
func Edit(path string, change func(plain []byte) ([]Op, error)) error {
	return edit(path, change, func(_, _ []byte) error { return nil })
}

// Op is one operation of a JSON Patch.
type Op struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value,omitempty"`
}

// edit calls saved, still under the lock, with the content before and after.
func edit(path string, change func(plain []byte) ([]Op, error), saved func(before, after []byte) error) error {
	unlock, err := lockDir(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer unlock()
	before, err := ReadFile(path, MaxSize)
	if err != nil && !Missing(err) {
		return err
	}
	after, err := patched(path, before, change)
	if err != nil {
		return err
	}
	if !bytes.Equal(before, after) {
		if err := atomicfile.Write(path, after, 0o600); err != nil {
			return fmt.Errorf("%s is unchanged, as it could not be saved: %w", path, err)
		}
	}
	return saved(before, after)
}

func patched(path string, data []byte, change func(plain []byte) ([]Op, error)) ([]byte, error) {
	value, err := parse(path, data)
	if err != nil {
		return nil, err
	}
	plain := value.Clone()
	plain.Standardize()
	ops, err := change(plain.Pack())
	if err != nil || len(ops) == 0 {
		return data, err
	}
	var patch bytes.Buffer
	encoder := json.NewEncoder(&patch)
	encoder.SetEscapeHTML(false)
	wasStandard := value.IsStandard()
	if err := errors.Join(encoder.Encode(ops), value.Patch(patch.Bytes())); err != nil {
		return nil, fmt.Errorf("changing %s: %w", path, err)
	}
	out := value.Pack()
	if wasStandard {
		var indented bytes.Buffer
		if json.Indent(&indented, bytes.TrimSpace(out), "", "  ") == nil {
			out = append(indented.Bytes(), '\n')
		}
	}
	if bytes.Contains(data, []byte("\r\n")) {
		out = bytes.ReplaceAll(bytes.ReplaceAll(out, []byte("\r\n"), []byte("\n")), []byte("\n"), []byte("\r\n"))
	}
	if bytes.HasPrefix(data, []byte(bom)) {
		out = append([]byte(bom), out...)
	}
	return out, nil
}

// ErrLocked says that an edit waited too long for its turn.
var ErrLocked = errors.New("another process keeps it locked; try again")

// lockDir locks the folder itself, so that no lock file is left in a project.
func lockDir(dir string) (unlock func(), err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	d, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	deadline := time.Now().Add(10 * time.Second)
	for syscall.Flock(int(d.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == syscall.EWOULDBLOCK {
		if time.Now().After(deadline) {
			d.Close()
			return nil, fmt.Errorf("%s: %w", dir, ErrLocked)
		}
		time.Sleep(2 * time.Millisecond)
	}
	return func() { d.Close() }, nil
}
