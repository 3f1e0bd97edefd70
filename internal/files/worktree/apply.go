package worktree

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hame/hame/internal/text"
)

// ErrConflict says that nothing was changed, because of a Report's Conflicts.
var ErrConflict = errors.New("there are conflicts, so nothing was changed")

// ErrNothingToUndo is Undo's answer for a copy that was never applied.
var ErrNothingToUndo = errors.New("nothing has been applied, so there is nothing to undo")

// ErrOutdated says that a merge would now do something else than the Plan that was shown.
var ErrOutdated = errors.New("the files have changed since this was shown; look again")

// Trial says whether to carry a merge out.
type Trial struct {
	DryRun bool
	// Plan, if set, is that of the only merge that may be carried out.
	Plan string
}

// allows names the merge in the report.
func (t Trial) allows(m *merge, r *Report) (bool, error) {
	sum := sha256.New()
	for _, e := range m.edits {
		if e.changesFile() {
			fmt.Fprintf(sum, "%q %x %d %x %d %o\n", e.Path, e.Before.Sum, e.Before.Size, e.After.Sum, e.After.Size, e.After.Perm)
		}
	}
	r.Plan = fmt.Sprintf("%.8x", sum.Sum(nil))
	if t.Plan != "" && t.Plan != r.Plan {
		return false, ErrOutdated
	}
	return !t.DryRun, nil
}

// Report says what a merge did, or would do.
type Report struct {
	Session string `json:"session"`
	// Into is the folder that takes the changes, and Branch the branch if one does.
	Into   string `json:"into"`
	Branch string `json:"branch,omitempty"`
	// Plan names the very changes, for a Trial.
	Plan    string   `json:"plan,omitempty"`
	Applied bool     `json:"applied"`
	Changes []Change `json:"changes"`
	// Conflicts stop a merge. Left stay as they are, and do not.
	Conflicts []Conflict `json:"conflicts"`
	Left      []Conflict `json:"left,omitempty"`
	// Installed are folders of packages that the copy has changed, and the original must install itself.
	Installed []string `json:"installed,omitempty"`
	// Refs keep the commits that were made in the copy.
	Refs []string `json:"refs,omitempty"`
}

func (t *Tree) report() *Report {
	return &Report{Session: t.Session, Into: t.Original, Changes: []Change{}, Conflicts: []Conflict{}}
}

// locked runs do with the base, while no other process merges or copies.
func (t *Tree) locked(ctx context.Context, do func(*base) error) error {
	unlock, err := t.lockWithOriginal(ctx, exclusive)
	if err != nil {
		return err
	}
	defer unlock()
	if _, err := os.Stat(t.Original); err != nil {
		return fmt.Errorf("the project is no longer at %s; move it back, or take the files from %s", t.Original, t.Dir())
	}
	b, err := t.openBase()
	if err != nil {
		return err
	}
	defer b.close()
	return do(b)
}

// Apply merges the copy's changes into the original: all of them, or with ErrConflict none.
// Only an ignored file, such as a log that both sides wrote, may be left.
func (t *Tree) Apply(ctx context.Context, trial Trial) (*Report, error) {
	r := t.report()
	return r, t.locked(ctx, func(b *base) error {
		m, err := t.planApply(ctx, b, r)
		if err != nil {
			return err
		}
		if real, err := trial.allows(m, r); !real {
			return err
		}
		r.Refs, err = t.saveCommits(ctx, t.Repositories)
		if err != nil {
			return err
		}
		err = t.carryOut(b, m)
		r.Applied = err == nil
		return err
	})
}

func (t *Tree) planApply(ctx context.Context, b *base, r *Report) (*merge, error) {
	s, err := t.pending(ctx, b)
	if err != nil {
		return nil, err
	}
	r.Left = s.left
	r.Installed = slices.DeleteFunc(s.rebuildable, func(path string) bool { return !t.hasNewPackages(path) })
	m := &merge{ctx: ctx, base: b, into: t.originalSide(), ours: userSide, theirs: agentSide}
	if err := b.load(t.copySide(), s.changes); err != nil {
		return nil, err
	}
	if err := m.plan(s.changes); err != nil {
		return nil, err
	}
	ignored := t.ignored()
	r.Changes = m.shown(ignored)
	r.Conflicts = append(r.Conflicts, t.unresolved(b)...)
	for _, c := range m.conflicts {
		if ignored(c.Path) {
			r.Left = append(r.Left, c)
		} else if !slices.ContainsFunc(r.Conflicts, func(known Conflict) bool { return known.Path == c.Path }) {
			r.Conflicts = append(r.Conflicts, c)
		}
	}
	if len(r.Conflicts) > 0 {
		return m, ErrConflict
	}
	return m, nil
}

// shown lists the files that the edits change.
func (m *merge) shown(ignored func(string) bool) []Change {
	all := []Change{}
	for _, e := range m.edits {
		if e.changesFile() && (isFile(e.Before) || isFile(e.After)) {
			all = append(all, Change{Path: e.Path, Status: status(e.Before, e.After), Ignored: ignored(e.Path), Merged: !e.After.same(e.Taken)})
		}
	}
	return all
}

// carryOut saves the way back before it changes a file. If it is killed, Undo takes back
// what it did, and another Apply does the rest.
func (t *Tree) carryOut(b *base, m *merge) error {
	if len(m.edits) == 0 {
		return nil
	}
	if err := m.keepBefore(); err != nil {
		return err
	}
	b.Applied = append(b.Applied, applied{Time: time.Now(), Edits: m.edits, Unfinished: true})
	if err := b.save(); err != nil {
		return err
	}
	if err := m.write(t.copySide()); err != nil {
		b.Applied = b.Applied[:len(b.Applied)-1]
		return errors.Join(err, b.save())
	}
	for _, e := range m.edits {
		b.set(e.Path, e.Taken)
	}
	b.finishLast()
	b.Unresolved = nil
	return b.save()
}

// Undo takes the last Apply or Branch back, and keeps what the user has changed since.
func (t *Tree) Undo(ctx context.Context, trial Trial) (*Report, error) {
	r := t.report()
	return r, t.locked(ctx, func(b *base) (err error) {
		if len(b.Applied) == 0 {
			return ErrNothingToUndo
		}
		last := b.Applied[len(b.Applied)-1]
		r.Branch = last.Branch
		r.Plan = last.Commit
		switch {
		case last.Branch == "":
			err = t.undoFiles(ctx, b, last, r, trial)
		case trial.Plan != "" && trial.Plan != r.Plan:
			err = ErrOutdated
		case !trial.DryRun:
			err = t.moveBranch(ctx, last.Branch, last.Commit, last.Previous, nil)
		}
		if err != nil || trial.DryRun {
			return err
		}
		r.Applied = true
		b.Applied = b.Applied[:len(b.Applied)-1]
		return b.save()
	})
}

func (t *Tree) undoFiles(ctx context.Context, b *base, last applied, r *Report, trial Trial) error {
	var changes []change
	for _, e := range last.Edits {
		if e.changesFile() {
			changes = append(changes, change{path: e.Path, base: e.After, now: e.Before})
		}
	}
	m := &merge{ctx: ctx, base: b, into: t.originalSide(), ours: userSide, theirs: "before the apply"}
	if err := m.plan(changes); err != nil {
		return err
	}
	ignored := t.ignored()
	r.Changes = m.shown(ignored)
	for _, c := range m.conflicts {
		if ignored(c.Path) {
			r.Left = append(r.Left, c)
		} else {
			r.Conflicts = append(r.Conflicts, c)
		}
	}
	if len(r.Conflicts) > 0 {
		return ErrConflict
	}
	if real, err := trial.allows(m, r); !real {
		return err
	}
	if err := m.keepBefore(); err != nil {
		return err
	}
	if err := m.write(m.into); err != nil {
		return err
	}
	for _, e := range last.Edits {
		b.set(e.Path, e.Base)
	}
	return nil
}

// String describes the report for a person.
func (r *Report) String() string {
	var out strings.Builder
	const maxShown = 200
	if len(r.Conflicts) == 0 {
		for _, c := range r.Changes[:min(len(r.Changes), maxShown)] {
			fmt.Fprintf(&out, "  %-8s  %s%s\n", c.Status, text.Line(c.Path, 300), c.remark(r.Branch != ""))
		}
		if len(r.Changes) > maxShown {
			fmt.Fprintf(&out, "  and %d more\n", len(r.Changes)-maxShown)
		}
	}
	for _, c := range r.Conflicts {
		fmt.Fprintf(&out, "  conflict  %s (%s)\n", text.Line(c.Path, 300), c.Reason)
	}
	for _, c := range r.Left {
		fmt.Fprintf(&out, "  left      %s (%s)\n", text.Line(c.Path, 300), c.Reason)
	}
	if len(r.Installed) > 0 {
		fmt.Fprintf(&out, "The agent installed or changed packages in %s. Those stay in the worktree, so run your installer, or take a patched file from there.\n", text.Line(strings.Join(r.Installed, ", "), 300))
	}
	if len(r.Refs) > 0 {
		fmt.Fprintf(&out, "Its commits are kept as %s.\n", text.Line(strings.Join(r.Refs, ", "), 1000))
	}
	return out.String()
}

func (c Change) remark(onBranch bool) string {
	switch {
	case c.Merged && onBranch:
		return " (with your uncommitted work, which it builds on)"
	case c.Merged:
		return " (merged with your changes)"
	case c.Ignored:
		return " (ignored by git)"
	}
	return ""
}
