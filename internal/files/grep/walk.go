// Package grep searches a tree by content or by name, in parallel, and gives
// its findings in a fixed order. It follows no link.
package grep

import (
	"context"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/hame/hame/internal/files/gitignore"
	"github.com/hame/hame/internal/files/nofollow"
)

// Query is one search. Its paths are relative to the top of the tree.
type Query struct {
	// Dir is the open folder to search, and Prefix its path with a final slash.
	Dir    *os.File
	Prefix string
	// Only, if set, is the one file in Dir to search.
	Only string
	// Rules are those of the folders above Dir.
	Rules *gitignore.Rules
	// Wants picks files, and Hidden keeps files and folders out of the findings.
	Wants, Hidden func(path string) bool
	// Content is what to look for; nil finds every wanted file.
	Content *Pattern
	// Max bounds the hits of one batch of files; set it above what will be shown.
	Max int
}

// Hit is a matching line, or a file if Line is 0.
type Hit struct {
	Path string
	Line int
	Text string
}

const batchSize = 128

type batch struct {
	dir    int
	prefix string
	names  []string
	hits   chan []Hit
}

type walker struct {
	Query
	work, order chan *batch
}

// Run gives hits to found until it returns false or ctx ends.
func Run(ctx context.Context, q Query, found func(Hit) bool) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	workers := min(runtime.GOMAXPROCS(0), 8)
	w := walker{q, make(chan *batch, 4*workers), make(chan *batch, 4*workers)}
	var running sync.WaitGroup
	running.Go(func() {
		defer close(w.order)
		defer close(w.work)
		if q.Only != "" {
			w.send(q.Dir, q.Prefix, []string{q.Only})
		} else {
			w.walk(ctx, q.Dir, q.Prefix, q.Rules)
		}
	})
	for range workers {
		running.Go(func() { w.search(ctx) })
	}
	for b := range w.order {
		for _, hit := range <-b.hits {
			if ctx.Err() == nil && !found(hit) {
				cancel()
			}
		}
	}
	running.Wait()
}

func (w *walker) walk(ctx context.Context, dir *os.File, prefix string, rules *gitignore.Rules) {
	entries, _ := dir.ReadDir(-1)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == gitignore.FileName }) {
		rules = rules.With(prefix, gitignore.Read(int(dir.Fd())))
	}
	var files, folders []string
	for _, entry := range entries {
		switch name, path := entry.Name(), prefix+entry.Name(); {
		case name == ".git" || rules.Ignores(path, entry.IsDir()):
		case entry.IsDir():
			folders = append(folders, name)
		case (entry.Type().IsRegular() || w.Content == nil) && w.Wants(path):
			files = append(files, name)
		}
	}
	for names := range slices.Chunk(files, batchSize) {
		w.send(dir, prefix, names)
	}
	for _, name := range folders {
		if ctx.Err() != nil || w.Hidden(prefix+name) {
			continue
		}
		if sub, err := nofollow.OpenSubdir(int(dir.Fd()), name); err == nil {
			w.walk(ctx, sub, prefix+name+"/", rules)
			sub.Close()
		}
	}
}

func (w *walker) send(dir *os.File, prefix string, names []string) {
	if fd, err := unix.FcntlInt(dir.Fd(), unix.F_DUPFD_CLOEXEC, 0); err == nil {
		b := &batch{fd, prefix, names, make(chan []Hit, 1)}
		w.order <- b
		w.work <- b
	}
}

func (w *walker) search(ctx context.Context) {
	scanner := scanner{pattern: w.Content}
	for b := range w.work {
		var hits []Hit
		for _, name := range b.names {
			if ctx.Err() != nil || len(hits) >= w.Max {
				break
			}
			before := len(hits)
			if w.Content == nil {
				hits = append(hits, Hit{})
			} else {
				hits = scanner.file(ctx, b.dir, name, hits, w.Max)
			}
			// Rules cost more than reading, so only files with hits are judged.
			if len(hits) > before && w.Hidden(b.prefix+name) {
				hits = hits[:before]
			}
			for i := before; i < len(hits); i++ {
				hits[i].Path = b.prefix + name
			}
		}
		unix.Close(b.dir)
		b.hits <- hits
	}
}
