package guard

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// checkpoint keeps the journal on disk while it has entries, so that a later guard can
// settle what a killed one could not. Its owner holds a lock on it, and touches it at
// every settleEvery.
type checkpoint struct {
	// dir is empty if nothing is to be kept.
	dir  string
	file *os.File
	// windows are those that the file has.
	windows map[string]bool
}

// savedEntry is a line of a checkpoint: a window if it has a GitDir, and else the
// latest state of the entry for Path.
type savedEntry struct {
	GitDir string   `json:",omitempty"`
	Tips   []string `json:",omitempty"`

	Path          []byte `json:",omitempty"` // A name need not be UTF-8.
	Before, Moved state
	Source        []byte `json:",omitempty"`
	ByGit         bool
	Runnable      bool
	Settled       bool
}

// progress is what can change in an entry, in a form that can be compared.
type progress struct {
	source                 string
	byGit, runnable, moved bool
}

func checkpointDir(stateDir, workspace string) string {
	if stateDir == "" {
		return ""
	}
	return filepath.Join(stateDir, "unsettled", fmt.Sprintf("%.12x", sha256.Sum256([]byte(workspace))))
}

// write ignores a failure: to refuse the change would stop git half-way, and this
// process will most likely settle it.
func (c *checkpoint) write(line savedEntry) {
	if c.file == nil && c.dir != "" {
		os.MkdirAll(c.dir, 0o700)
		c.file, _ = os.CreateTemp(c.dir, "")
		unix.Flock(int(c.file.Fd()), unix.LOCK_EX)
	}
	if c.file != nil {
		json.NewEncoder(c.file).Encode(line)
	}
}

func (c *checkpoint) touch() {
	if c.file != nil {
		os.Chtimes(c.file.Name(), time.Time{}, time.Now())
	}
}

func (c *checkpoint) remove() {
	if c.file != nil {
		os.Remove(c.file.Name())
		c.file.Close()
	}
	*c = checkpoint{dir: c.dir}
}

// save must precede the change that has been judged.
func (g *Guard) save() {
	for _, e := range g.unsaved {
		now := progress{e.source, e.byGit, e.runnable, e.moved.Exists}
		if e.saved == nil || *e.saved != now {
			e.saved = &now
			g.checkpoint.write(savedEntry{Path: []byte(e.path), Before: e.before, Moved: e.moved, Source: []byte(e.source), ByGit: e.byGit, Runnable: e.runnable})
		}
	}
	g.unsaved = nil
	if g.checkpoint.file == nil {
		return
	}
	if g.checkpoint.windows == nil {
		g.checkpoint.windows = map[string]bool{}
	}
	for gitDir, w := range g.windows {
		if !g.checkpoint.windows[gitDir] {
			g.checkpoint.windows[gitDir] = true
			g.checkpoint.write(savedEntry{GitDir: gitDir, Tips: w.tips})
		}
	}
}

// Abandoned returns the checkpoints of a workspace's guards that were killed, locked.
func Abandoned(stateDir, workspace string) (files []*os.File) {
	dir := checkpointDir(stateDir, workspace)
	entries, _ := os.ReadDir(dir) // Mostly there is none.
	for _, entry := range entries {
		f, err := os.Open(filepath.Join(dir, entry.Name()))
		if err != nil {
			continue
		}
		// An empty one is about to be locked, and one with no name has just been settled.
		var st unix.Stat_t
		if unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil || unix.Fstat(int(f.Fd()), &st) != nil || st.Size == 0 || st.Nlink == 0 {
			f.Close()
			continue
		}
		files = append(files, f)
	}
	return files
}

// Recover settles an abandoned checkpoint as the end of its command would have, and
// removes it. No command may be running.
func (g *Guard) Recover(abandoned *os.File) {
	defer abandoned.Close()
	info, err := abandoned.Stat()
	if err != nil {
		return
	}
	g.mu.Lock()
	g.load(abandoned)
	killedBy := info.ModTime().Add(2 * settleEvery)
	for path := range g.journal {
		if changedAfter(path, killedBy) { // That is the user's work.
			delete(g.journal, path)
		}
	}
	g.settle(func(*entry) bool { return true })
	clear(g.windows)
	g.mu.Unlock()
	os.Remove(abandoned.Name())
	g.Review(context.Background(), false)
}

// load stops at a line that the kill cut short, whose change was never made.
func (g *Guard) load(r io.Reader) {
	for lines := json.NewDecoder(r); ; {
		var line savedEntry
		if lines.Decode(&line) != nil {
			return
		}
		switch path := string(line.Path); {
		case line.GitDir != "":
			g.windows[line.GitDir] = &window{tips: line.Tips}
		case line.Settled:
			delete(g.journal, path)
		default:
			e := &entry{class: g.classify(path), path: path, before: line.Before, moved: line.Moved, source: string(line.Source), byGit: line.ByGit, runnable: line.Runnable}
			if e.protected() {
				g.journal[path] = e
			}
		}
	}
}

func changedAfter(path string, t time.Time) bool {
	var st unix.Stat_t
	return unix.Lstat(path, &st) == nil && time.Unix(st.Ctim.Unix()).After(t)
}
