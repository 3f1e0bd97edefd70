package service

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hame/hame/harness"
	"github.com/hame/hame/internal/feature/undo"
	"github.com/hame/hame/internal/files/worktree"
	"github.com/hame/hame/internal/inspect/narrate"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/sandbox"
	"github.com/hame/hame/session"
)

// Group sorts sessions by what they need.
type Group string

// The groups, in the order in which they are shown.
const (
	NeedsYou Group = "needs_you"
	Working  Group = "working"
	Finished Group = "done"
)

const (
	// A session that has ended is listed for recently, and one that waits for recentlyWaiting. At
	// most maxFinished of the first are. One whose worktree holds work is always listed.
	recently        = 24 * time.Hour
	recentlyWaiting = 7 * 24 * time.Hour
	maxFinished     = 20
	// recountEvery spaces out the counts of a working session's changes.
	recountEvery = 5 * time.Second
	// recountAtRest finds what the user has edited in a worktree.
	recountAtRest = 2 * time.Minute
)

// Row is one session of an Overview.
type Row struct {
	session.Summary
	Group Group `json:"group"`
	// Doing is its question, its latest call, or how it ended.
	Doing   string             `json:"doing"`
	Pending []session.Question `json:"pending"`
	// Changes counts the files that it has changed: in a worktree, those that are not applied.
	Changes  int              `json:"changes"`
	Attempts session.Attempts `json:"-"`
	// Choices counts the attempts that have work, for as long as none has been applied.
	Choices    int  `json:"choices,omitempty"`
	Background bool `json:"background"`
	// Open says that a process has it open, and Ports where its servers are.
	Open  bool           `json:"open"`
	Ports []sandbox.Port `json:"ports,omitempty"`

	counted time.Time
	// merges tells whether an attempt's worktree has been applied since Choices was counted.
	merges string
}

// Overview lists the sessions that work or wait, and those that lately ended. It
// remembers what it has read, so that it is cheap to ask again.
type Overview struct {
	Harness *harness.Harness
	// Store stands in for a Harness where sessions work on other machines. Rows then have no changes or servers.
	Store session.Store

	mu    sync.Mutex
	known map[string]Row
}

// Rows returns the sessions that keep accepts, or with nil all: by group, and then the latest begun first.
func (o *Overview) Rows(ctx context.Context, keep func(session.Summary) bool) ([]Row, error) {
	all, err := session.List(ctx, o.store())
	if err != nil {
		return nil, err
	}
	return o.Among(ctx, slices.DeleteFunc(all, func(s session.Summary) bool { return keep != nil && !keep(s) }))
}

func (o *Overview) store() session.Store {
	if o.Harness == nil {
		return o.Store
	}
	return o.Harness.Store()
}

// Among is Rows for a listing that the caller has, and gives up.
func (o *Overview) Among(ctx context.Context, all []session.Summary) ([]Row, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	parents := o.parentsOfCopies()
	mayHoldWork := func(s session.Summary) bool { return parents[s.ID] || o.treeOf(s) != nil }
	all = slices.DeleteFunc(all, func(s session.Summary) bool {
		return s.Parent != "" || s.Title == "" || !isRecent(s) && !mayHoldWork(s)
	})
	rows := make([]Row, len(all))
	var reading errgroup.Group
	reading.SetLimit(8)
	finished := 0
	for i, s := range all {
		if !isWaiting(s) && s.Status != session.Running && !mayHoldWork(s) {
			finished++
			if finished > maxFinished {
				continue
			}
		}
		reading.Go(func() error {
			rows[i] = o.read(ctx, s, o.known[s.ID])
			return ctx.Err()
		})
	}
	if err := reading.Wait(); err != nil {
		return nil, err
	}
	o.known = map[string]Row{}
	for _, row := range rows {
		o.known[row.ID] = row
	}
	return listed(rows), nil
}

func listed(rows []Row) []Row {
	rows = slices.DeleteFunc(rows, func(r Row) bool { return r.ID == "" || !isRecent(r.Summary) && !r.holdsWork() })
	order := []Group{NeedsYou, Working, Finished}
	slices.SortStableFunc(rows, func(a, b Row) int {
		return cmp.Or(cmp.Compare(slices.Index(order, a.Group), slices.Index(order, b.Group)), b.Created.Compare(a.Created))
	})
	return rows
}

func isWaiting(s session.Summary) bool {
	return s.Status == session.Paused || s.Status == session.Interrupted
}

func isRecent(s session.Summary) bool {
	age := time.Since(s.Updated)
	return s.Status == session.Running || age < recently || isWaiting(s) && age < recentlyWaiting
}

func (o *Overview) treeOf(s session.Summary) *worktree.Tree {
	if s.Original == "" || o.Harness == nil {
		return nil
	}
	return o.Harness.Worktrees().Of(s.Workspace)
}

// read takes from the last row what cannot have changed. A log that cannot be read is listed as far as it goes.
func (o *Overview) read(ctx context.Context, s session.Summary, last Row) Row {
	row := last
	row.Summary = s
	if s.Seq != last.Seq || s.Status != last.Status {
		row.Pending = []session.Question{}
		if state, err := session.Load(ctx, o.store(), s.ID); err == nil {
			row.Pending = append(row.Pending, state.Pending()...)
			row.Doing = text.Line(doing(s, state), 200)
			row.Attempts = state.Attempts()
			row.Background = state.Runner() == session.InBackground
		}
	}
	row.Group = Finished
	if isWaiting(s) || len(row.Pending) > 0 {
		row.Group = NeedsYou
	} else if s.Status == session.Running {
		row.Group = Working
	}
	if o.Harness == nil {
		return row
	}
	if o.needsCount(s, last) {
		row.counted = time.Now()
		row.Changes = o.count(ctx, s)
	}
	o.countChoices(&row)
	row.Ports = nil
	g, err := visit(ctx, o.Harness, s.ID, false, nil)
	row.Open = err == nil
	if row.Open {
		defer g.close()
		row.Ports = g.Ports()
	}
	return row
}

// parentsOfCopies returns the sessions that have an attempt or a subagent with a worktree.
func (o *Overview) parentsOfCopies() map[string]bool {
	parents := map[string]bool{}
	if o.Harness != nil {
		for _, tree := range o.Harness.Worktrees().List() {
			if dot := strings.LastIndex(tree.Session, "."); dot > 0 { // See hame.SubagentID.
				parents[tree.Session[:dot]] = true
			}
		}
	}
	return parents
}

func (o *Overview) countChoices(row *Row) {
	var trees []*worktree.Tree
	merges := fmt.Sprint(row.Seq)
	for _, a := range row.Attempts {
		if tree, err := o.Harness.Worktrees().Open(a.Session); err == nil && a.Changes > 0 {
			trees = append(trees, tree)
			merges += fmt.Sprint(" ", tree.Merged().UnixNano())
		}
	}
	if merges == row.merges {
		return
	}
	row.merges = merges
	row.Choices = len(trees)
	taken := slices.ContainsFunc(row.Attempts, func(a session.Attempt) bool { return a.Applied })
	if taken || row.Status == session.Running || slices.ContainsFunc(trees, func(t *worktree.Tree) bool { return !t.Applied().IsZero() }) {
		row.Choices = 0
	}
}

func (r Row) holdsWork() bool { return r.Choices > 0 || r.Original != "" && r.Changes > 0 }

// needsCount spares the disk, since a count reads a whole worktree.
func (o *Overview) needsCount(s session.Summary, last Row) bool {
	age := time.Since(last.counted)
	switch tree := o.treeOf(s); {
	case s.Status != last.Status:
		return true
	case s.Status == session.Running || s.Updated.After(last.counted):
		return age > recountEvery
	case tree != nil:
		return tree.Merged().After(last.counted) || age > recountAtRest
	}
	return s.Original != "" && last.Changes > 0 // Its worktree is gone.
}

// Forget has the next Rows count a session's changes again, as after an apply.
func (o *Overview) Forget(id string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.known, id)
}

func (o *Overview) count(ctx context.Context, s session.Summary) int {
	if tree := o.treeOf(s); tree != nil {
		n, err := tree.Unapplied(ctx)
		if err != nil {
			return max(n, 1) // It must not look empty.
		}
		return n
	} else if s.Original != "" {
		return 0
	}
	manager := undo.New(o.Harness.DataDir(), s.Workspace)
	defer manager.Close()
	diffs, _ := manager.Diff(ctx, o.Harness.Store(), s.ID) // `hame sessions diff` names the cause.
	return len(slices.CompactFunc(diffs, func(a, b undo.FileDiff) bool { return a.Path == b.Path }))
}

func doing(s session.Summary, state *session.State) string {
	pending := state.Pending()
	switch {
	case s.Status == session.Interrupted:
		return "its process ended before the run did"
	case len(pending) > 0:
		return describeQuestion(pending[0])
	case s.Status == session.Done:
		first, _, _ := strings.Cut(strings.TrimSpace(state.Run.Text), "\n")
		return first
	case s.Status != session.Running:
		return state.Run.Reason
	case len(state.Side) > 0 && state.Attempts() != nil:
		return text.Count(len(slices.DeleteFunc(state.Attempts(), func(a session.Attempt) bool { return a.Status != session.Running })), "attempt") + " at work"
	case state.Turn != nil:
		for _, c := range state.Turn.Calls {
			if c.Result == nil {
				return narrate.Call(c.Name, c.Args)
			}
		}
	}
	return "thinking"
}

func describeQuestion(q session.Question) string {
	return cmp.Or(q.Text, "approve "+narrate.Call(q.Tool, q.Args)+"?")
}

// Standing is the status as people are shown it.
func (r Row) Standing() string {
	if len(r.Pending) > 0 {
		return "waiting"
	}
	return string(r.Status)
}

// Changed puts Changes into words.
func (r Row) Changed() string {
	switch {
	case r.Choices > 0:
		return text.Count(r.Choices, "attempt") + " to compare"
	case r.Changes == 0:
		return "-"
	case r.Original != "":
		return fmt.Sprint(r.Changes, " to apply")
	}
	return text.Count(r.Changes, "file")
}

// Addresses says where its servers are.
func (r Row) Addresses() string {
	var all []string
	for _, p := range r.Ports {
		all = append(all, fmt.Sprint("http://localhost:", p.Outside))
	}
	return strings.Join(all, " ")
}
