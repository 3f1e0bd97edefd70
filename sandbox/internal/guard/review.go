package guard

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/hame/hame/internal/files/edit"
	"github.com/hame/hame/internal/text"
)

const (
	// maxDiff is the most that a person is asked to read.
	maxDiff    = 256 << 10
	keepCopies = 30 * 24 * time.Hour
)

// change is a change to a protected file that is not in force.
type change struct {
	path          string
	before, after state
	// unread says why after is not known.
	unread error
	// source is where the file was moved from, and is now again, or "".
	source string
	// copy is where after is kept, or "".
	copy string
	// inPlace is set for a config that has a mount over it.
	inPlace bool
	// hooksPath, if set, stands for before and after: see withHooksPath.
	hooksPath string
}

// diff returns "" for a change that a person could not judge from a diff.
func (c change) diff() string {
	shown := func(s state) []byte {
		switch {
		case !s.Exists:
			return nil
		case s.Mode&fs.ModeSymlink != 0:
			return fmt.Appendf(nil, "(a symbolic link to %q)\n", s.Data)
		}
		return append([]byte{}, s.Data...)
	}
	special := c.after.Exists && c.after.Mode.Type()&^fs.ModeSymlink != 0
	if c.unread != nil || special || !utf8.Valid(c.after.Data) || slices.Contains(c.after.Data, 0) {
		return ""
	}
	if c.after.sameContent(c.before) {
		return fmt.Sprintf("%s: mode %o becomes %o\n", c.path, c.before.Mode.Perm(), c.after.Mode.Perm())
	}
	return cmp.Or(edit.Diff(c.path, shown(c.before), shown(c.after)), c.path+": an empty file comes or goes\n")
}

// Review asks once about all changes that were put back, and makes them if the
// user agrees. Without ask, or with nobody there, it only tells the model.
func (g *Guard) Review(ctx context.Context, ask bool) {
	g.mu.Lock()
	held := g.held
	g.held = nil
	g.mu.Unlock()
	if len(held) == 0 {
		return
	}
	for i, c := range held {
		if c.hooksPath != "" {
			held[i] = withHooksPath(c)
		}
	}
	slices.SortFunc(held, func(a, b change) int { return cmp.Compare(a.path, b.path) })
	if !ask || !g.consent(ctx, held) {
		g.config.Note(undoneNote(held))
		g.config.Notice(g.undoneNotice(held))
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, c := range held {
		if err := g.apply(c); err != nil {
			g.config.Note(fmt.Sprintf("the user agreed to a change that could not be made: %v", err))
		}
	}
}

// consent asks about exactly these changes, and never twice after a no.
func (g *Guard) consent(ctx context.Context, changes []change) bool {
	var paths []string
	var whole strings.Builder
	for _, c := range changes {
		diff := c.diff()
		if diff == "" || whole.Len()+len(diff) > maxDiff {
			return false
		}
		paths = append(paths, c.path)
		whole.WriteString(diff)
	}
	g.mu.Lock()
	refused := g.refused[whole.String()]
	g.mu.Unlock()
	if refused || g.config.Ask == nil {
		return false
	}
	yes, err := g.config.Ask(ctx, paths, whole.String())
	if err == nil && !yes {
		g.mu.Lock()
		g.refused[whole.String()] = true
		g.mu.Unlock()
	}
	return yes && err == nil
}

// apply makes a change, unless the file is no longer as the user saw it.
func (g *Guard) apply(c change) error {
	now, err := readState(c.path)
	if err != nil {
		return err
	}
	if string(now.Data) != string(c.before.Data) || g.journal[c.path] != nil {
		return fmt.Errorf("%s has changed meanwhile; run the command again", c.path)
	}
	if c.inPlace {
		g.watchHookDir(c.path, c.after.Data)
		return overwrite(c.path, c.before.Data, c.after.Data)
	}
	if c.copy != "" {
		os.RemoveAll(filepath.Dir(c.copy))
	}
	g.ledger.accept(c.path, c.after)
	if err := c.after.write(c.path); err != nil || c.source == "" {
		return err
	}
	if source, err := readState(c.source); err != nil || !source.sameContent(c.after) {
		return err
	}
	return state{}.write(c.source)
}

func (g *Guard) undoneNotice(changes []change) string {
	notice := "A command's change to " + listed(changes) + " was put back, since it had no consent; a commit may still hold it."
	if slices.ContainsFunc(changes, func(c change) bool { return c.copy != "" }) {
		notice += " A copy is in " + filepath.Join(g.config.StateDir, "undone") + "."
	}
	return notice
}

func undoneNote(changes []change) string {
	return fmt.Sprintf("the change to %s was undone, since such a protected file configures git or an agent and the user has not agreed to it; "+
		"the rest of the command's work stands, and so does what it staged or committed, so look at git status before you commit. If it is needed, %s",
		listed(changes), otherWays)
}

func listed(changes []change) string {
	const named = 30
	var list []string
	for _, c := range changes[:min(len(changes), named)] {
		name := text.Line(c.path, 200)
		if c.hooksPath != "" {
			name = "core.hooksPath in " + name
		}
		if c.source != "" {
			name += " (the file is back at " + text.Line(c.source, 200) + ")"
		}
		list = append(list, name)
	}
	if len(changes) > named {
		list = append(list, fmt.Sprintf("%d more", len(changes)-named))
	}
	return strings.Join(list, ", ")
}

// saveCopy keeps what is about to be undone: the user's own editor may have
// written it at the same moment.
func (g *Guard) saveCopy(c change) string {
	if g.config.StateDir == "" || !c.after.regular() || c.unread != nil {
		return ""
	}
	parent := filepath.Join(g.config.StateDir, "undone")
	os.MkdirAll(parent, 0o700)
	if len(g.held) == 0 {
		removeOld(parent)
	}
	dir, err := os.MkdirTemp(parent, time.Now().Format("2006-01-02-150405-"))
	if err != nil {
		return ""
	}
	file := filepath.Join(dir, filepath.Base(c.path))
	if os.WriteFile(file, c.after.Data, 0o600) != nil {
		return ""
	}
	return file
}

func removeOld(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && time.Since(info.ModTime()) > keepCopies {
			os.RemoveAll(filepath.Join(parent, entry.Name()))
		}
	}
}
