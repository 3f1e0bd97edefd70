// Package grep searches a tree by content or by name, in parallel, and gives
// its findings in a fixed order. It follows no link.
package grep

import (
	"cmp"
	"context"
	"io/fs"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/hame/hame/internal/files/gitignore"
	"github.com/hame/hame/internal/files/nofollow"
	"github.com/hame/hame/internal/text/charset"
)

// Query is one search. Its paths are relative to the top of the tree.
type Query struct {
	// Dir is the open folder to search, and Prefix its path with a final slash.
	Dir    *os.File
	Prefix string
	// Only, if set, is the one file in Dir to search.
	Only string
	// Depth, if set, is the most names that a file's path has below Dir.
	Depth int
	// Rules are those of the folders above Dir.
	Rules *gitignore.Rules
	// All has the ignore rules overlooked.
	All bool
	// Tracked and Named, which may be nil, let in what the rules ignore: a file that git
	// tracks or a folder with one, and a file or folder with all that it holds.
	Tracked, Named func(path string) bool
	// Wants picks files, and Hidden keeps files and folders out of the findings.
	Wants, Hidden func(path string) bool
	// Reopen, which may be nil, opens a folder that holds a file named Placeholder, and so
	// has its real content elsewhere.
	Reopen      func(path string) (*os.File, error)
	Placeholder string
	// Content is what to look for; nil finds every wanted file.
	Content *Pattern
	Output  Output
	// Before and After are the lines of context around each hit.
	Before, After int
	// Encoding is that of the files that are not Unicode.
	Encoding charset.Encoding
	// EncodingOf, which may be nil, gives that of one file, if it is known.
	EncodingOf func(path string) (charset.Encoding, bool)
	// Width, if set, is the size past which a line is cut, in place of 300 bytes.
	Width int
	// Skipped, which may be nil, is told from many goroutines of what was not searched.
	// Hidden has not been asked about it.
	Skipped func(why Reason, path string)
	// Max bounds the hits of one batch of files; set it above what will be shown.
	// MaxBytes, if set, does so for their text.
	Max, MaxBytes int
	// Unshown is a number of first hits that count towards neither.
	Unshown int
}

// quota is what is left of a batch's bounds.
type quota struct{ free, hits, bytes int }

func (q *quota) spend(hit Hit) {
	if q.free > 0 {
		q.free--
		return
	}
	q.hits--
	q.bytes -= len(hit.Text) + 2 // At least its number and a newline come with it.
}

func (q *quota) spent() bool { return q.hits <= 0 || q.bytes <= 0 }

// Output says what a file that matches gives.
type Output int

// A hit for each line, or one for the file: at its first match, or with a count of all.
const (
	Lines Output = iota
	Files
	Counts
)

// Reason says why something was not searched.
type Reason int

// NotUnicode is given only where the encoding could matter to the pattern.
const (
	_ Reason = iota
	Ignored
	Link
	Binary
	Unreadable
	NotUnicode
)

// Hit is a matching line, or a file if Line is 0.
type Hit struct {
	Path string
	Line int
	Text string
	// Context marks a line that is only near a match.
	Context bool
	// Cut says that Text is only a part of the line.
	Cut bool
	// Count is the number of a file's matching lines, for Counts.
	Count int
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
	if q.Skipped == nil {
		q.Skipped = func(Reason, string) {}
	}
	q.Width = cmp.Or(q.Width, hitWidth)
	workers := min(runtime.GOMAXPROCS(0), 8)
	w := walker{q, make(chan *batch, 4*workers), make(chan *batch, 4*workers)}
	var running sync.WaitGroup
	running.Go(func() {
		defer close(w.order)
		defer close(w.work)
		if q.Only != "" {
			w.send(q.Dir, q.Prefix, []string{q.Only})
		} else {
			w.walk(ctx, q.Dir, q.Prefix, scope{rules: q.Rules})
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

// scope is what is ignored in a folder.
type scope struct {
	rules *gitignore.Rules
	// ignored says that the folder itself is, and was entered for its tracked files.
	ignored bool
}

// admit reports whether an entry is searched, and gives the scope within it.
func (w *walker) admit(s scope, path string, isDir bool) (scope, bool) {
	switch {
	case w.All || !s.ignored && !s.rules.Ignores(path, isDir):
		return s, true
	case w.Named != nil && w.Named(path):
		return scope{}, true
	}
	return scope{ignored: true}, w.Tracked != nil && w.Tracked(path)
}

func (w *walker) walk(ctx context.Context, dir *os.File, prefix string, s scope) {
	entries, err := dir.ReadDir(-1)
	if err != nil {
		w.Skipped(Unreadable, prefix)
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == gitignore.FileName }) {
		s.rules = s.rules.With(prefix, gitignore.Read(int(dir.Fd())))
	}
	var files, folders []string
	for _, entry := range entries {
		switch name := entry.Name(); {
		case name == ".git":
		case entry.IsDir():
			folders = append(folders, name)
		case w.picks(dir, entry, prefix+name, s):
			files = append(files, name)
		}
	}
	for names := range slices.Chunk(files, batchSize) {
		w.send(dir, prefix, names)
	}
	for _, name := range folders {
		if ctx.Err() == nil && strings.Count(prefix[len(w.Prefix):], "/")+1 != w.Depth {
			w.enter(ctx, dir, prefix, name, s)
		}
	}
}

// picks judges an entry that is no folder.
func (w *walker) picks(dir *os.File, entry fs.DirEntry, path string, s scope) bool {
	wanted := w.Wants(path)
	if entry.Type() == fs.ModeSymlink {
		var target unix.Stat_t
		leads := unix.Fstatat(int(dir.Fd()), entry.Name(), &target, 0) == nil
		if leads && (target.Mode&unix.S_IFMT == unix.S_IFDIR || wanted && w.Content != nil) {
			w.Skipped(Link, path)
		}
	}
	if !wanted || !entry.Type().IsRegular() && w.Content != nil {
		return false
	}
	_, admitted := w.admit(s, path, false)
	if !admitted {
		w.Skipped(Ignored, path)
	}
	return admitted
}

func (w *walker) enter(ctx context.Context, dir *os.File, prefix, name string, s scope) {
	path := prefix + name
	inner, admitted := w.admit(s, path, true)
	if !admitted {
		w.Skipped(Ignored, path+"/")
	}
	if !admitted || w.Hidden(path) {
		return
	}
	sub, err := nofollow.OpenSubdir(int(dir.Fd()), name)
	if err == nil && w.Reopen != nil && unix.Faccessat(int(sub.Fd()), w.Placeholder, unix.F_OK, 0) == nil {
		sub.Close()
		sub, err = w.Reopen(path)
	}
	if err != nil {
		w.Skipped(Unreadable, path+"/")
		return
	}
	defer sub.Close()
	w.walk(ctx, sub, path+"/", inner)
}

func (w *walker) send(dir *os.File, prefix string, names []string) {
	fd, err := unix.FcntlInt(dir.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		w.Skipped(Unreadable, prefix)
		return
	}
	b := &batch{fd, prefix, names, make(chan []Hit, 1)}
	w.order <- b
	w.work <- b
}

func (w *walker) search(ctx context.Context) {
	scanner := scanner{Query: &w.Query}
	for b := range w.work {
		var hits []Hit
		left := quota{w.Unshown, w.Max, cmp.Or(w.MaxBytes, math.MaxInt)}
		for _, name := range b.names {
			if ctx.Err() != nil || left.spent() {
				break
			}
			for _, hit := range w.hitsOf(ctx, &scanner, b, name, left) {
				hits = append(hits, hit)
				left.spend(hit)
			}
		}
		unix.Close(b.dir)
		b.hits <- hits
	}
}

func (w *walker) hitsOf(ctx context.Context, s *scanner, b *batch, name string, limit quota) []Hit {
	var hits []Hit
	var skipped Reason
	if w.Content == nil {
		hits = []Hit{{}}
	} else {
		hits, skipped = s.file(ctx, b, name, limit)
	}
	if skipped != 0 {
		w.Skipped(skipped, b.prefix+name)
	}
	// Rules cost more than reading, so only files with hits are judged.
	if len(hits) == 0 || w.Hidden(b.prefix+name) {
		return nil
	}
	for i := range hits {
		hits[i].Path = b.prefix + name
	}
	return hits
}
