package undo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hame/hame/internal/feature/undo/snapshot"
	"github.com/hame/hame/internal/files/journal"
	"github.com/hame/hame/session"
)

// afterLastSign is how long a killed span is taken to have gone on after its last sign of life.
const afterLastSign = 2 * heartbeat

// The reasons for leaving a path as it is.
const (
	changedSince    = "changed since by someone else"
	changedAfter    = "changed after hame was killed, perhaps by someone else"
	notKept         = "hame could not keep a copy"
	madeByTool      = "a tool can make it again, so it was left out"
	maybeOnlyCopy   = "it may be the only copy of a file that was left out"
	mayHoldWork     = "it may hold the only copy of work that could not be put back"
	holdsOthers     = "it holds files that stay"
	folderReplaced  = "something else has taken its folder's place"
	builtOn         = "you have committed or switched branches since"
	checkedOutSince = "you have checked it out since"
	collected       = "git has since deleted the commit that it named"
	keptWorktree    = "a subagent's worktree, which keeps its branch until you run git worktree remove --force on it"
	besideJob       = "changed between calls while a job ran, by that job or by you"
	otherBranch     = "you have switched to a branch without it, and git has it on the old one"
)

// change is a journal.Change from either source, with its path as it is now.
type change struct {
	journal.Change
	// until is the end of an unsealed change's span.
	until time.Time
	// cannot says why the change cannot be taken back, or is "".
	cannot string
	// around is the same for all of a span's changes.
	around *journal.Surroundings
}

// changeReader turns spans into changes.
type changeReader struct {
	manager *Manager
	history *history
	// workspace is where the latest span's workspace is now.
	workspace string
	located   map[place]string
	// saved finds content by its stamp, for the states that have none of their own.
	saved map[journal.Stamp]journal.State
	// linked are the files that were seen with several names.
	linked map[journal.Identity]bool
	// paths are those at which each such file, or a folder, was seen.
	paths map[journal.Identity][]string
	// madeFolders are the paths at which a span left a new folder.
	madeFolders map[string]bool
	finder      *finder
	gaps        []string
	// besideJobs are the paths that a job may have changed between calls.
	besideJobs []string
}

// changesAfter returns the changes of each span after an event, in order. Content can
// be read until the Manager is closed. closing ends a span that a kill left unfinished.
func (m *Manager) changesAfter(ctx context.Context, h *history, seq int64) (r *changeReader, all [][]change, closing []session.Data, err error) {
	r = &changeReader{
		manager:     m,
		history:     h,
		workspace:   m.workspace,
		located:     map[place]string{},
		saved:       map[journal.Stamp]journal.State{},
		linked:      map[journal.Identity]bool{},
		paths:       map[journal.Identity][]string{},
		madeFolders: map[string]bool{},
	}
	if seq < h.imported {
		r.gap("hame has no record of what the other agent changed before the import")
	}
	if last := h.last(); last.unfinished() {
		m.finishKilled(ctx, last)
		closing = append(closing, last.closingEvent())
	}
	for _, s := range h.spans {
		if s.seq <= seq {
			continue
		}
		found, err := r.read(ctx, s)
		if err != nil {
			return nil, nil, nil, err
		}
		all = append(all, found...)
	}
	r.finder = newFinder(ctx, r.workspace)
	r.index(all)
	for i := range all {
		all[i] = r.complete(all[i])
	}
	return r, all, closing, nil
}

func (r *changeReader) read(ctx context.Context, s *span) (all [][]change, err error) {
	if s.copy != "" {
		r.located[s.place] = s.copy
	} else if r.located[s.place] == "" {
		if r.located[s.place], err = s.locate(r.manager.workspace); err != nil {
			return nil, err
		}
	}
	r.workspace = r.located[s.place]
	r.gap(s.Gap)
	for _, path := range s.BesideJobs {
		r.besideJobs = append(r.besideJobs, s.relocate(path, r.workspace))
	}
	around := &journal.Surroundings{Folders: map[string]journal.Identity{}, Heads: map[string]journal.Head{}}
	if s.Journal != "" {
		all = append(all, r.fromJournal(s, s.Journal, around)...)
	}
	for _, pair := range s.Scans {
		all = append(all, r.fromScan(ctx, pair))
	}
	if s.Journal != "" {
		all = append(all, r.fromJournal(s, s.Journal+trailing, around)...)
	}
	for _, changes := range all {
		for i := range changes {
			changes[i].Path = s.relocate(changes[i].Path, r.workspace)
			changes[i].Rebuildable = s.relocate(changes[i].Rebuildable, r.workspace)
			changes[i].around = around
		}
	}
	for i := range all {
		if s.copy != "" {
			all[i] = onlyInCopy(all[i], s.copy)
		}
	}
	return all, ctx.Err()
}

func (r *changeReader) gap(text string) {
	if text != "" && !slices.Contains(r.gaps, text) {
		r.gaps = append(r.gaps, text)
	}
}

const pruned = "the record of some steps is gone: it was pruned, deleted, or made on another machine"

func (r *changeReader) fromJournal(s *span, name string, around *journal.Surroundings) (rounds [][]change) {
	store, err := r.manager.journalStore()
	var j *journal.Journal
	if err == nil {
		j, err = store.Read(name)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if r.history.written[name] {
			r.gap(pruned)
		}
		return nil
	case err != nil:
		r.gap(fmt.Sprintf("the record of some steps cannot be read: %v", err))
		return nil
	case j.Damaged:
		r.gap("the record of a step is damaged")
	}
	for dir, id := range j.Folders {
		around.Folders[s.relocate(dir, r.workspace)] = id
	}
	for tree, head := range j.Heads {
		around.Heads[s.relocate(tree, r.workspace)] = head
	}
	for _, state := range j.Saved {
		if _, ok := r.saved[state.Stamp]; !ok {
			r.saved[state.Stamp] = state
		}
	}
	for _, round := range j.Rounds {
		changes := make([]change, len(round))
		for i, c := range round {
			changes[i] = change{Change: c, until: j.Written.Add(afterLastSign)}
		}
		rounds = append(rounds, changes)
	}
	return rounds
}

// index notes the files with hard links and the folders, which may lie at other paths by now.
func (r *changeReader) index(all [][]change) {
	for _, changes := range all {
		if len(changes) == 0 {
			continue
		}
		for _, id := range changes[0].around.Folders {
			r.finder.wanted[id] = true
		}
		for _, c := range changes {
			if c.Before.Shared {
				r.linked[c.Before.ID] = true
				r.finder.wanted[c.Before.ID] = true
			}
			if c.Before.Kind != journal.Folder && (c.After.Kind == journal.Folder || c.Unsealed) {
				r.madeFolders[c.Path] = true
			}
		}
	}
	for _, changes := range all {
		for _, c := range changes {
			for _, id := range []journal.Identity{c.Before.ID, c.After.ID} {
				if r.finder.wanted[id] {
					r.paths[id] = append(r.paths[id], c.Path)
				}
			}
		}
	}
}

// complete finds content for the states that lack it, and drops what did not change.
func (r *changeReader) complete(changes []change) []change {
	for i := range changes {
		for _, state := range []*journal.State{&changes[i].Before, &changes[i].After, &changes[i].Last} {
			if found := r.saved[state.Stamp]; state.Open == nil && state.Inode != 0 && found.Kind == state.Kind {
				state.Open = found.Open
			}
		}
	}
	return slices.DeleteFunc(changes, func(c change) bool {
		return c.cannot == "" && !c.Unsealed && unchanged(c.Before, c.After) && (c.Last.Kind == 0 || unchanged(c.Before, c.Last))
	})
}

func unchanged(before, after journal.State) bool {
	return before.Same(after) && !before.Attributes.Differ(after.Attributes) && !relinked(before, after)
}

func (r *changeReader) fromScan(ctx context.Context, pair scan) (changes []change) {
	store, err := r.manager.snapshots(ctx, pair.Scope)
	var found []snapshot.Change
	if err == nil {
		found, err = pair.diff(ctx, store)
	}
	if errors.Is(err, snapshot.ErrGone) {
		r.gap(pruned)
	} else if err != nil {
		r.gap(fmt.Sprintf("the snapshots of some steps cannot be read: %v", err))
	}
	lost := slices.ContainsFunc(found, func(c snapshot.Change) bool {
		return c.Before.LeftOut() && c.Before.Kind != snapshot.Rebuildable && c.After.Kind == 0
	})
	doubtful := map[string]bool{}
	for _, path := range pair.Doubtful {
		doubtful[path] = true
	}
	for _, f := range found {
		c := change{Change: journal.Change{Path: pair.Root + "/" + f.Path}}
		if !f.Before.LeftOut() {
			c.Before = store.State(ctx, f.Before)
		}
		if !f.After.LeftOut() {
			c.After = store.State(ctx, f.After)
		}
		switch {
		case f.Before.Kind == snapshot.File && (f.After.Kind == snapshot.Ignored || f.After.Kind == snapshot.Unreadable && unix.Access(c.Path, unix.R_OK) == unix.EACCES):
			c.Unsealed = true // What it became is not known, and is saved before it is replaced.
			c.until = time.Now()
		case f.Before.LeftOut() || f.After.LeftOut():
			c.cannot = whyLeftOut(f.Before, f.After)
		case doubtful[f.Path]:
			c.cannot = changedAfter
		case lost && f.Before.Kind == 0:
			c.cannot = maybeOnlyCopy
		}
		changes = append(changes, c)
	}
	return changes
}

// diff leaves out what someone else changed meanwhile, where that is known.
func (s scan) diff(ctx context.Context, from snapshot.Source) ([]snapshot.Change, error) {
	changes, err := snapshot.Diff(ctx, from, s.Before, s.After)
	if s.Only == nil {
		return changes, err
	}
	return slices.DeleteFunc(changes, func(c snapshot.Change) bool {
		return !slices.ContainsFunc(s.Only, func(path string) bool {
			return strings.EqualFold(path, c.Path) || strings.HasPrefix(path, c.Path+"/")
		})
	}), err
}

func whyLeftOut(entries ...snapshot.Entry) string {
	for _, e := range entries {
		switch e.Kind {
		case snapshot.Ignored:
			return "ignored, so not in the snapshots"
		case snapshot.Rebuildable:
			return madeByTool
		case snapshot.TooLarge:
			return "too large for the snapshots"
		}
	}
	return "unreadable, so not in the snapshots"
}

// finishKilled takes the snapshots that a span still lacks. Files that were changed
// well after its last sign of life are not taken for its work.
func (m *Manager) finishKilled(ctx context.Context, s *span) {
	end := s.began
	if store, err := m.journalStore(); err == nil && s.Journal != "" {
		if j, err := store.Read(s.Journal); err == nil {
			end = j.Written
		}
	}
	workspace, err := s.locate(m.workspace)
	for i := range s.Scans {
		pair := &s.Scans[i]
		dir := s.relocate(pair.Root, workspace)
		var store *snapshot.Store
		if err == nil {
			pair.After, store, err = m.take(ctx, pair.Scope, dir)
		}
		if err != nil {
			pair.After = pair.Before
			s.Gap = noSnapshot(pair.Root, err)
			continue
		}
		changes, _ := pair.diff(ctx, store) // A failure shows when the span is read.
		for _, c := range changes {
			now, _ := journal.Stat(dir + "/" + c.Path)
			if s.Journal != "" && now.ModTime > end.Add(afterLastSign).UnixNano() {
				pair.Doubtful = append(pair.Doubtful, c.Path)
			}
		}
	}
}

func noSnapshot(root string, cause error) string {
	return fmt.Sprintf("some commands' changes to %s were not recorded: %v", root, cause)
}
