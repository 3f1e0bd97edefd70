// Package rebuildable recognises the folders that a tool can make again.
package rebuildable

import (
	"path/filepath"
	"time"
)

// markedWithin is how soon after making a folder a tool marks it. A later mark
// may have been put into a folder that holds someone's work.
const markedWithin = 10 * time.Second

// Named reports whether a folder's name alone says that a tool can make it again.
func Named(dir string) bool {
	name := filepath.Base(dir)
	return name == "node_modules" || name == "site-packages" || name == "__pycache__"
}

// Folder reports whether dir holds installed packages or a cache.
func Folder(dir string) bool {
	if Named(dir) {
		return true
	}
	for _, mark := range []string{"/CACHEDIR.TAG", "/pyvenv.cfg"} {
		if marked, ok := birth(dir + mark); ok {
			made, ok := birth(dir)
			return ok && marked.Sub(made).Abs() < markedWithin
		}
	}
	return false
}
