package undo

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hame/hame/internal/files/journal"
)

// edit takes one path from its present state to its target.
type edit struct {
	path      string
	now, want journal.State
	// original is its state before the earliest change.
	original journal.State
	// unmerged is what want was before lines were merged into it, or nil.
	unmerged *journal.State
	// unread says that now could not be looked at, and is as the agent left it.
	unread bool
	// from is the path whose file is moved here, if the content is nowhere else.
	from string
	// movesAway is set if this path's file is another edit's from.
	movesAway bool
	// shared is what to write into a file that has other hard links, so that they get it too.
	shared journal.State
	// linkTo is the path whose file this one is to be a hard link to, or "".
	linkTo string
	// rebuildable is the folder above that a tool can make again, or "".
	rebuildable string
}

func (e *edit) changes() bool { return !unchanged(e.now, e.want) }

// reversal works out the effect of reverting changes, the latest first, without
// touching a file.
type reversal struct {
	source *changeReader
	// maxFile is the most that can be saved of what the rewind itself replaces.
	maxFile int64
	edits   map[string]*edit
	kept    map[string]string
	// rebuildables are the folders that a tool can make again.
	rebuildables map[string]bool
	git          *gitMerger
}

func newReversal(ctx context.Context, source *changeReader, maxFile int64) *reversal {
	r := &reversal{
		source:       source,
		maxFile:      maxFile,
		edits:        map[string]*edit{},
		kept:         map[string]string{},
		rebuildables: map[string]bool{},
	}
	r.git = newGitMerger(ctx, r)
	return r
}

// at returns the edit of a path, which begins as no change. It looks through no link.
func (r *reversal) at(path string) *edit {
	if e := r.edits[path]; e != nil {
		return e
	}
	e := &edit{path: path}
	if parent := filepath.Dir(path); parent == path || r.at(parent).now.Kind == journal.Folder || r.at(parent).unread {
		var err error
		e.now, err = journal.Stat(path)
		e.now = e.now.WithAttributes(path)
		e.unread = err != nil
	}
	e.want = e.now
	r.edits[path] = e
	return e
}

func (r *reversal) revertSpan(changes []change) {
	changes = r.followFolders(changes)
	held := r.git.beginSpan(changes)
	defer r.git.endSpan()
	for _, c := range changes {
		if c.Rebuildable != "" {
			r.rebuildables[c.Rebuildable] = true
		}
		if gitPathOf(c.Path).dir == "" {
			r.at(c.Path).original = c.Before
		}
		switch why := held[c.Path]; {
		case why != "" && !r.at(c.Path).want.Same(c.Before):
			r.kept[c.Path] = why
		case why == "" && !r.git.revert(c):
			r.revert(c)
		}
	}
	for _, c := range changes {
		if held[c.Path] == "" {
			r.revertOtherNames(c)
		}
	}
}

func (r *reversal) revert(c change) {
	e := r.at(c.Path)
	if e.unread && e.now.Kind == 0 && !c.Unsealed {
		e.now = c.After
		e.want = c.After
	}
	attributes := revertAttributes(c.Before.Attributes, c.After.Attributes, e.want.Attributes)
	r.revertContent(e, c)
	if r.kept[c.Path] == "" && (c.Unsealed || c.After.Kind == c.Before.Kind) {
		e.want.Attributes = attributes
	}
}

// revertContent sees to permissions too.
func (r *reversal) revertContent(e *edit, c change) {
	switch {
	case c.cannot != "":
		r.kept[c.Path] = c.cannot
	case r.kept[c.Path] != "":
	case e.want.Same(c.Before) && (e.want.ID != c.After.ID || !relinked(c.Before, c.After)):
	case c.Unsealed && (e.want.ModTime > c.until.UnixNano() || e.unmerged != nil) && e.want.Kind != journal.Folder:
		r.kept[c.Path] = changedAfter
	case !c.Unsealed && !e.want.Same(c.After):
		if !e.revertApart(c) && !e.revertLines(c) {
			r.kept[c.Path] = changedSince
		}
	default:
		if e.now.Shared && e.now.Inode == c.Before.Inode && c.Before.Open != nil && !e.now.SameContent(c.Before) {
			e.shared = c.Before
		}
		e.want = c.Before
	}
}

// revertApart reverts a change to content or to permissions, if someone else has changed only the other.
func (e *edit) revertApart(c change) bool {
	switch {
	case e.want.Kind != c.After.Kind || c.Before.Kind != c.After.Kind:
		return false
	case c.Before.SameContent(c.After) && e.want.Perm == c.After.Perm:
		e.want.Perm = c.Before.Perm
	case c.Before.Perm == c.After.Perm && e.want.SameContent(c.After):
		perm := e.want.Perm
		e.want = c.Before
		e.want.Perm = perm
	default:
		return false
	}
	return true
}

func (r *reversal) leave(e *edit, why string) {
	e.want = e.now
	e.from = ""
	e.shared = journal.State{}
	r.kept[e.path] = why
}

// finish drops the edits that cannot or must not be made, and returns the rest in
// order, each folder before its content.
func (r *reversal) finish() (edits []*edit) {
	r.git.finish()
	r.dropPartialMerges()
	for _, path := range slices.Sorted(maps.Keys(r.edits)) {
		e := r.edits[path]
		e.rebuildable = r.rebuildableAbove(path)
		if e.changes() {
			edits = append(edits, e)
		}
	}
	// Leaving one path can force others to be left.
	for before := -1; before != len(edits); {
		before = len(edits)
		r.findContent(edits)
		r.keepOnlyCopies(edits)
		r.keepFolders(edits)
		r.keepUnitsWhole(edits)
		edits = slices.DeleteFunc(edits, func(e *edit) bool { return !e.changes() })
	}
	r.relink(edits)
	return edits
}

func (r *reversal) rebuildableAbove(path string) (outermost string) {
	for dir := path; len(r.rebuildables) > 0 && dir != "/"; dir = filepath.Dir(dir) {
		if r.rebuildables[dir] {
			outermost = dir
		}
	}
	return outermost
}

// findContent matches each moved file with the place that it came from. It leaves what
// has no content to restore, and what is too large to save before it is replaced.
func (r *reversal) findContent(edits []*edit) {
	leaving := map[journal.Stamp]*edit{}
	for _, e := range edits {
		e.movesAway = false
		if e.now.Kind == journal.File {
			leaving[e.now.Stamp] = e
		}
	}
	missing := map[uint64]bool{}
	for _, e := range edits {
		e.from = ""
		source := leaving[e.want.Stamp]
		switch {
		case e.want.Kind == journal.Special:
			r.leave(e, "a socket, pipe or device cannot be made again")
		case !e.want.HasContent() || e.now.SameContent(e.want):
		case source != nil && !source.movesAway && !source.now.SameContent(source.want) && e.want.Open == nil:
			e.from = source.path
			source.movesAway = true
		case e.want.Open == nil:
			missing[e.want.Inode] = true
			r.leave(e, notKept)
		}
	}
	for _, e := range edits {
		switch {
		case e.now.Kind != journal.File || e.movesAway || e.now.SameContent(e.want):
		case missing[e.now.Inode] && e.want.Kind == 0:
			r.leave(e, maybeOnlyCopy)
		case e.now.Size > r.maxFile:
			r.leave(e, "too large to keep a copy of, so this could not be undone")
		}
	}
}

// keepOnlyCopies leaves a file that the agent moved or copied from a place to which it cannot go back.
func (r *reversal) keepOnlyCopies(edits []*edit) {
	stranded := map[int64][]journal.State{} // By size.
	for path := range r.kept {
		if e := r.at(path); e.original.Kind == journal.File && e.original.Size > 0 && !e.want.SameContent(e.original) {
			stranded[e.original.Size] = append(stranded[e.original.Size], e.original)
		}
	}
	for _, e := range edits {
		if e.want.Kind == 0 && !e.movesAway && slices.ContainsFunc(stranded[e.now.Size], e.now.SameContent) {
			r.leave(e, mayHoldWork)
		}
	}
}

// keepFolders leaves a folder for what stays in it, and a file whose folder is gone.
func (r *reversal) keepFolders(edits []*edit) {
	for _, e := range slices.Backward(edits) {
		if e.now.Kind != journal.Folder || e.want.Kind == journal.Folder {
			continue
		}
		inside, _ := os.ReadDir(e.path)
		if slices.ContainsFunc(inside, func(child os.DirEntry) bool { return r.at(e.path+"/"+child.Name()).want.Kind != 0 }) {
			r.leave(e, holdsOthers)
		}
	}
	for _, e := range edits {
		for dir := filepath.Dir(e.path); dir != "/" && e.want.Kind != 0 && e.changes(); dir = filepath.Dir(dir) {
			if above := r.at(dir).want.Kind; above == journal.Folder {
				break
			} else if above != 0 {
				r.leave(e, folderReplaced)
			}
		}
	}
}

// unit names the files that make sense only together, or is "".
func (r *reversal) unit(path string) string {
	if dir := r.rebuildableAbove(path); dir != "" {
		return dir
	}
	if unit := r.git.unit(path); unit != "" {
		return unit
	}
	for _, suffix := range []string{"-wal", "-shm", "-journal"} { // SQLite's
		if database, ok := strings.CutSuffix(path, suffix); ok {
			return database
		}
	}
	return path
}

func (r *reversal) keepUnitsWhole(edits []*edit) {
	broken := map[string]string{}
	for _, path := range slices.Sorted(maps.Keys(r.kept)) {
		why := r.kept[path]
		unit := r.unit(path)
		if r.rebuildables[unit] && (why == notKept || why == maybeOnlyCopy) {
			broken[unit] = madeByTool
		} else if broken[unit] == "" && (why != holdsOthers || !r.rebuildables[unit]) && r.partlyLeft(path, unit) {
			broken[unit] = why
		}
	}
	sizes := map[string]int64{}
	for _, e := range edits {
		if e.rebuildable != "" && e.now.Kind == journal.File && !e.movesAway {
			sizes[e.rebuildable] += e.now.Size
		}
		if sizes[e.rebuildable] > r.maxFile {
			broken[e.rebuildable] = madeByTool
		}
	}
	for _, e := range edits {
		if why := broken[r.unit(e.path)]; why != "" && r.kept[e.path] == "" {
			r.leave(e, why)
		}
	}
}

// partlyLeft is false for a lone file, which may be taken back as far as the user's edit.
func (r *reversal) partlyLeft(path, unit string) bool {
	return path != unit || r.edits[unit+"-wal"] != nil || r.edits[unit+"-journal"] != nil || r.at(path).now.Kind == journal.Folder && r.git.unit(path) != ""
}
