package executor

import (
	"slices"
	"sync"
)

// deniedPaths are what the watcher keeps closed where there are no mounts to do it.
type deniedPaths struct {
	mu    sync.Mutex
	paths []string
}

// add takes the covers that Landlock cannot enforce: it has no way to close a
// file inside a folder that it opens.
func (d *deniedPaths) add(covers []Mount, open []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, m := range covers {
		inOpenFolder := m.Kind == Hide && WithinAny(m.Path, open) && !HoldsAny(m.Path, open)
		if (m.Kind == Deny || inOpenFolder) && !slices.Contains(d.paths, m.Path) {
			d.paths = append(d.paths, m.Path)
		}
	}
}

func (d *deniedPaths) any() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.paths) > 0
}

// forbids also keeps a denied file from getting another name.
func (d *deniedPaths) forbids(a access) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if WithinAny(a.path, d.paths) || WithinAny(a.from, d.paths) {
		return true
	}
	return a.action == Rename && (HoldsAny(a.from, d.paths) || HoldsAny(a.path, d.paths))
}
