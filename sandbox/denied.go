package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/hame/hame/sandbox/internal/executor"
)

const (
	maxFolders = 1_000_000
	// shallow bounds a "**" that starts above a writable folder, outside it.
	shallow = 2
)

// denied finds the files that match the deny patterns, and keeps up with them.
type denied struct {
	mu       sync.Mutex
	patterns []string
	walked   bool
	folders  []folder
	seen     map[string]bool
	found    []string
}

type folder struct {
	path     string
	depth    int       // How much deeper to look; negative for no bound.
	modified time.Time // Zero if it must be listed again.
}

// Deny adds to Config.Denied for later commands.
func (s *Sandbox) Deny(patterns ...string) error {
	d := &s.denied
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, p := range patterns {
		if !filepath.IsAbs(p) || !doublestar.ValidatePattern(p) {
			return fmt.Errorf("sandbox: %q is not an absolute glob pattern", p)
		}
		if !slices.Contains(d.patterns, p) {
			d.patterns, d.walked = append(d.patterns, p), false
		}
	}
	return nil
}

func (d *denied) matches(path string) bool {
	return slices.ContainsFunc(d.patterns, func(p string) bool { return doublestar.MatchUnvalidated(p, path) })
}

// known returns every match so far, and looks for no more.
func (d *denied) known() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clip(d.found)
}

// covers reports whether path was found, or lies in a folder that was.
func (d *denied) covers(path string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return executor.WithinAny(path, d.found)
}

// mounts closes found paths. It also pins each folder above one whose name the
// match depends on, or renaming it would open the file to the file tools.
func (d *denied) mounts(found, writable []string) (mounts []executor.Mount) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, path := range found {
		for dir := filepath.Dir(path); executor.WithinAny(dir, writable) && !slices.Contains(writable, dir); dir = filepath.Dir(dir) {
			if !d.matches(filepath.Dir(dir) + "/renamed" + path[len(dir):]) {
				mounts = append(mounts, executor.Mount{Kind: executor.Pin, Path: dir})
			}
		}
		mounts = append(mounts, executor.Mount{Kind: executor.Deny, Path: path})
	}
	return mounts
}

// scan returns every match so far, and those that are new. It looks at each folder's time,
// and lists only those that have changed.
func (d *denied) scan(writable []string) (all, fresh []string, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	before := len(d.found)
	if !d.walked {
		d.walked = true
		d.folders = nil
		d.seen = map[string]bool{}
		d.roots(writable)
	}
	for i := 0; i < len(d.folders); i++ { // A visit adds folders.
		d.visit(i)
	}
	if len(d.folders) >= maxFolders {
		d.walked = false
		return nil, nil, fmt.Errorf("the rules that deny reading cannot hold, since their patterns span over %d folders; start each pattern at a narrower folder", maxFolders)
	}
	return slices.Clip(d.found), d.found[before:], nil
}

func (d *denied) roots(writable []string) {
	var bounded []folder
	for _, pattern := range d.patterns {
		base, rest := doublestar.SplitPattern(strings.TrimSuffix(pattern, "/**"))
		if !strings.Contains(rest, "**") {
			bounded = append(bounded, folder{path: base, depth: strings.Count(rest, "/")})
			continue
		}
		above := false
		for _, dir := range writable {
			if executor.Within(dir, base) {
				above = true
				d.add(dir, -1)
			}
		}
		if above {
			bounded = append(bounded, folder{path: base, depth: shallow})
		} else {
			d.add(base, -1)
		}
	}
	slices.SortFunc(bounded, func(a, b folder) int { return b.depth - a.depth })
	for _, f := range bounded {
		d.add(f.path, f.depth)
	}
}

func (d *denied) add(path string, depth int) {
	key := fmt.Sprint(max(depth, -1), path)
	if !d.seen[key] && len(d.folders) < maxFolders && path != "/proc" && path != "/sys" && path != "/dev" {
		d.seen[key] = true
		d.folders = append(d.folders, folder{path: path, depth: depth})
	}
}

func (d *denied) visit(i int) {
	f := d.folders[i]
	info, err := os.Stat(f.path)
	if err != nil || info.ModTime().Equal(f.modified) {
		return
	}
	// A change within one tick of the file system's clock would not show.
	if d.folders[i].modified = info.ModTime(); time.Since(info.ModTime()) < 20*time.Millisecond {
		d.folders[i].modified = time.Time{}
	}
	entries, _ := os.ReadDir(f.path)
	for _, entry := range entries {
		path := filepath.Join(f.path, entry.Name())
		if d.matches(path) {
			if path = real(path); !slices.Contains(d.found, path) && !strings.HasPrefix(path, "/dev/") {
				d.found = append(d.found, path)
			}
		} else if entry.IsDir() && f.depth != 0 && entry.Name() != ".git" {
			d.add(path, f.depth-1)
		}
	}
}
