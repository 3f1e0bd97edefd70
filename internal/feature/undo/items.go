package undo

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hame/hame/internal/files/journal"
)

// The remarks on a path that is restored.
const (
	editsStay   = "your later edits stay"
	gitsRecords = "git's logs and other records"
)

func itemOf(path string, now, want journal.Kind) Item {
	item := Item{Path: path, Action: "restore"}
	if now == journal.Folder || want == journal.Folder {
		item.Path += "/"
	}
	if want == 0 {
		item.Action = "remove"
	} else if now == 0 {
		item.Action = "recreate"
	}
	return item
}

func (p *Plan) shown(path string) string { return strings.TrimPrefix(path, p.workspace+"/") }

// list describes the edits, and the paths that stay. A folder that a tool made is one
// item, and so are the many small files of git's that no person looks at.
func (p *Plan) list(r *reversal) {
	listed := map[Item]bool{}
	add := func(items *[]Item, item Item) {
		if !listed[item] {
			listed[item] = true
			*items = append(*items, item)
		}
	}
	for _, e := range p.edits {
		e = r.at(r.group(e.path))
		item := itemOf(p.shown(e.path), e.now.Kind, e.want.Kind)
		switch {
		case e.unmerged != nil:
			item.Reason = editsStay
		case item.Action == "restore" && filepath.Base(e.path) == ".git":
			item.Reason = gitsRecords
		}
		add(&p.Changes, item)
	}
	for _, path := range slices.Sorted(maps.Keys(r.kept)) {
		e := r.at(r.group(path))
		why := r.kept[path]
		if e.path != path && r.unit(path) != e.path { // Such as a folder of refs that the user's own keep.
			continue
		}
		if why == notKept && e.rebuildable != "" {
			why = madeByTool
		}
		item := Item{Path: itemOf(p.shown(e.path), e.now.Kind, e.want.Kind).Path}
		if !listed[item] {
			listed[item] = true
			item.Reason = why
			p.Kept = append(p.Kept, item)
		}
	}
}

// group returns the folder under which a path is listed, or the path itself.
func (r *reversal) group(path string) string {
	if dir := r.rebuildableAbove(path); dir != "" {
		return dir
	}
	p := gitPathOf(path)
	if p.dir == "" {
		return path
	}
	if unit := r.git.unit(path); unit != "" {
		return unit
	}
	e := r.at(path)
	isFile := e.now.Kind != journal.Folder && e.want.Kind != journal.Folder
	telling := slices.Contains([]string{"HEAD", "index", "config", "packed-refs"}, p.name) || strings.HasPrefix(p.name, "refs/") || strings.HasPrefix(p.name, "hooks/")
	if r.at(p.dir).now.Kind != 0 && (telling && isFile || r.kept[path] == notKept) {
		return path
	}
	return p.dir
}
