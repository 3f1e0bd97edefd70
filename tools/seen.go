package tools

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hame/hame"
	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/files/edit"
	"github.com/hame/hame/session"
)

// seenPrefix and a path name the session's value that holds the digest of a
// file as the model last knew it.
const seenPrefix = "seen:"

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:12])
}

func digestFile(file *os.File) string {
	hash := sha256.New()
	if _, err := io.Copy(hash, io.NewSectionReader(file, 0, edit.MaxSize)); err != nil {
		return ""
	}
	return hex.EncodeToString(hash.Sum(nil)[:12])
}

// recall is Run.Get for the tools' values, which Follow needs from a middleware's call.
func recall(c *hame.Call, key string, value any) bool {
	return c.Run != nil && c.Run.State().Value("tool/"+key, value)
}

// byModel is false for a script's call, which shows the model nothing. What a script changes
// counts like any change of its command.
func byModel(c *hame.Call) bool { return c.Run != nil && !c.FromProgram }

func seen(c *hame.Call, path string) (sum string) {
	if !byModel(c) {
		return ""
	}
	recall(c, seenPrefix+path, &sum)
	return sum
}

// remember records a digest; "" stands for a file that is gone.
func remember(c *hame.Call, path, sum string) error {
	if !byModel(c) || seen(c, path) == sum {
		return nil
	}
	stored := &session.Stored{Name: "tool/" + seenPrefix + path}
	if sum != "" {
		stored.Value = strconv.AppendQuote(nil, sum)
	}
	return c.Run.Append(stored)
}

// digests follows seen files through commands, so that what the agent's own
// command changes is not taken for someone else's work.
type digests struct {
	host host.Host

	mu    sync.Mutex
	known map[string]knownFile
}

type knownFile struct {
	info fs.FileInfo
	sum  string
}

// watch is called before a command, and what it returns after it. A file that
// was stale beforehand stays so.
func (d *digests) watch(c *hame.Call) (after func() error) {
	var paths []string
	if c.Run != nil {
		for name := range c.Run.State().Values {
			if path, ok := strings.CutPrefix(name, "tool/"+seenPrefix); ok {
				paths = append(paths, path)
			}
		}
	}
	before := d.current(paths)
	return func() error {
		for path, sum := range d.current(paths) {
			if sum != before[path] && before[path] == seen(c, path) {
				if err := remember(c, path, sum); err != nil {
					return err
				}
			}
		}
		return nil
	}
}

func (d *digests) current(paths []string) map[string]string {
	if len(paths) == 0 {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	sums, byDir := map[string]string{}, map[string][]string{}
	for _, path := range paths {
		sums[path], byDir[filepath.Dir(path)] = "", append(byDir[filepath.Dir(path)], path)
	}
	for name, paths := range byDir {
		dir, err := d.host.OpenDir(name, false)
		if err != nil {
			continue
		}
		for _, path := range paths {
			if info, err := dir.Lstat(filepath.Base(path)); err == nil {
				sums[path] = d.sum(path, info)
			}
		}
		dir.Close()
	}
	return sums
}

func (d *digests) sum(path string, info fs.FileInfo) string {
	if k, ok := d.known[path]; ok && os.SameFile(k.info, info) && k.info.Size() == info.Size() && k.info.ModTime().Equal(info.ModTime()) {
		return k.sum
	}
	// A file that is this new could change again and keep its time.
	settled := time.Since(info.ModTime()) > 2*time.Second
	file, _, err := open(d.host, path)
	if err != nil {
		return ""
	}
	defer file.Close()
	sum := digestFile(file)
	if settled {
		d.known[path] = knownFile{info, sum}
	}
	return sum
}
