package undo

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hame/hame/internal/feature/undo/snapshot"
	"github.com/hame/hame/internal/files/edit"
	"github.com/hame/hame/session"
)

// FileDiff is what the agent did to one file.
type FileDiff struct {
	Path string `json:"path"`
	// Status is "added", "deleted", "modified", or why Diff is empty.
	Status string `json:"status"`
	Diff   string `json:"diff,omitempty"`
}

// Diff gives what the agent changed in a session, less what was rewound, in
// git's format. A file that the user changed in between comes in several parts.
func (m *Manager) Diff(ctx context.Context, sessions session.Store, id string) ([]FileDiff, error) {
	all, err := spans(ctx, sessions, id, snapshot.ID{})
	if err != nil || len(all) == 0 {
		return []FileDiff{}, err
	}
	var store *snapshot.Store
	if last := &all[len(all)-1]; last.to == (snapshot.ID{}) {
		last.to, store, err = m.take(ctx)
	} else {
		store, err = m.opened(ctx)
	}
	if err != nil {
		return nil, err
	}
	net, err := netChanges(ctx, store, all)
	diffs := []FileDiff{}
	for i := 0; err == nil && i < len(net); i++ {
		var d FileDiff
		d, err = describe(ctx, store, net[i])
		diffs = append(diffs, d)
	}
	return diffs, err
}

func (m *Manager) opened(ctx context.Context) (*snapshot.Store, error) {
	m.scanning.Lock()
	defer m.scanning.Unlock()
	ctx, cancel := context.WithTimeout(ctx, scanTimeout)
	defer cancel()
	err := m.open(ctx)
	return m.store, err
}

func netChanges(ctx context.Context, store snapshot.Source, all []span) ([]snapshot.Change, error) {
	var net []snapshot.Change
	latest := map[string]int{}
	for _, s := range all {
		changes, err := s.changes(ctx, store)
		if err != nil {
			return nil, err
		}
		for _, c := range changes {
			for _, e := range []*snapshot.Entry{&c.Before, &c.After} {
				if e.Kind == snapshot.Folder {
					*e = snapshot.Entry{}
				}
			}
			if i, ok := latest[c.Path]; ok && net[i].After == c.Before {
				net[i].After = c.After
			} else {
				latest[c.Path] = len(net)
				net = append(net, c)
			}
		}
	}
	slices.SortStableFunc(net, func(a, b snapshot.Change) int { return strings.Compare(a.Path, b.Path) })
	return slices.DeleteFunc(net, func(c snapshot.Change) bool { return c.Before == c.After }), nil
}

func describe(ctx context.Context, store snapshot.Source, c snapshot.Change) (FileDiff, error) {
	if c.Before.LeftOut() || c.After.LeftOut() {
		return FileDiff{Path: c.Path, Status: whyLeftOut(c.Before, c.After)}, nil
	}
	var sides [2][]byte
	for i, e := range []snapshot.Entry{c.Before, c.After} {
		if e.Kind != 0 {
			var err error
			sides[i], err = snapshot.Read(ctx, store, e.ID)
			if err != nil {
				return FileDiff{}, err
			}
		}
	}
	status := "modified"
	modes := ""
	old := gitMode(c.Before)
	new := gitMode(c.After)
	switch {
	case c.Before.Kind == 0:
		status = "added"
		modes = "new file mode " + new
	case c.After.Kind == 0:
		status = "deleted"
		modes = "deleted file mode " + old
	case old != new:
		modes = "old mode " + old + "new mode " + new
	}
	header := fmt.Sprintf("diff --git %s %s\n", edit.DiffName("a/", c.Path), edit.DiffName("b/", c.Path))
	return FileDiff{c.Path, status, header + modes + edit.Diff(c.Path, sides[0], sides[1])}, nil
}

func gitMode(e snapshot.Entry) string {
	if e.Kind == snapshot.Link {
		return "120000\n"
	}
	return fmt.Sprintf("100%03o\n", e.Perm&0o777)
}
