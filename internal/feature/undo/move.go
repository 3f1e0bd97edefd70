package undo

import (
	"context"
	"errors"

	"github.com/hame/hame/internal/feature/undo/snapshot"
	"github.com/hame/hame/internal/files/journal"
	"github.com/hame/hame/session"
)

// Save copies the workspace as it is now into objects, and logs that, so that
// another machine can Restore it. Call it between a session's actions.
func (m *Manager) Save(ctx context.Context, log *session.Log, objects snapshot.Objects) error {
	tree, store, err := m.take(ctx, snapshot.Scope{Root: m.workspace}, m.workspace)
	var last treeRecord
	if err != nil || log.State().Value(savedValue, &last) && last.Tree == tree {
		return err
	}
	if err := snapshot.Export(ctx, store, tree, objects); err != nil {
		return err
	}
	return log.Append(ctx, session.FromMiddleware.Named(name), stored(savedValue, treeRecord{Version: version, Tree: tree}))
}

// Saved returns the snapshot that Save last logged, if there is one.
func Saved(state *session.State) (tree snapshot.ID, ok bool) {
	var last treeRecord
	ok = state.Value(savedValue, &last)
	return last.Tree, ok
}

// Restore writes the workspace that Save last logged into an empty folder. It
// reports false, and does nothing, if there is none.
func Restore(ctx context.Context, state *session.State, objects snapshot.Source, dir string) (bool, error) {
	tree, ok := Saved(state)
	if !ok {
		return false, nil
	}
	return true, snapshot.Restore(ctx, objects, tree, dir)
}

// PlanSaved is Plan for a workspace that is only in objects, where it began as
// first. It also returns the events that carry the plan out, after which Restore
// writes the earlier files.
func PlanSaved(ctx context.Context, log *session.Log, objects snapshot.Source, first snapshot.ID, t Target) (*Plan, []session.Data, error) {
	if t.Path != "" {
		return nil, nil, TargetError{errors.New("on a fleet the files go back together, not one alone")}
	}
	p, err := newPlan(ctx, log, t)
	if err != nil {
		return nil, nil, err
	}
	events := []session.Data{stored(rewindValue, rewound{version, p.head, p.Files, p.Conversation, p.path})}
	if now, ok := Saved(log.State()); ok && p.Files {
		earlier, err := session.LoadAt(ctx, log.Store(), p.Session, p.To)
		if err != nil {
			return nil, nil, err
		}
		then, ok := Saved(earlier)
		if !ok {
			then = first
		}
		changes, err := snapshot.Diff(ctx, objects, now, then)
		if err != nil {
			return nil, nil, err
		}
		for _, c := range changes {
			if !c.Before.LeftOut() && !c.After.LeftOut() {
				p.Changes = append(p.Changes, itemOf(c.Path, journal.Kind(c.Before.Kind), journal.Kind(c.After.Kind)))
			}
		}
		events = append(events, stored(savedValue, treeRecord{Version: version, Tree: then}))
	}
	p.identify(log.State())
	return p, append(events, p.conversationEvents()...), nil
}

// DiffSaved is Diff for a workspace that is only in objects, where it began as first.
func DiffSaved(ctx context.Context, state *session.State, objects snapshot.Source, first snapshot.ID) ([]FileDiff, error) {
	diffs := []FileDiff{}
	now, ok := Saved(state)
	if !ok {
		return diffs, nil
	}
	changes, err := snapshot.Diff(ctx, objects, first, now)
	if err != nil {
		return nil, err
	}
	for _, c := range changes {
		before, old, oldErr := readSaved(ctx, objects, c.Before)
		after, new, newErr := readSaved(ctx, objects, c.After)
		switch {
		case oldErr != nil || newErr != nil:
			return nil, errors.Join(oldErr, newErr)
		case c.Before.LeftOut() || c.After.LeftOut():
			diffs = append(diffs, FileDiff{Path: c.Path, Status: whyLeftOut(c.Before, c.After)})
		case c.Before.Kind == snapshot.Large || c.After.Kind == snapshot.Large:
			diffs = append(diffs, FileDiff{Path: c.Path, Status: tooLarge})
		case before.Kind != 0 || after.Kind != 0:
			diffs = append(diffs, gitDiff(c.Path, before, after, old, new))
		}
	}
	return diffs, nil
}

// readSaved gives a zero state for all but a small file or a link.
func readSaved(ctx context.Context, objects snapshot.Source, e snapshot.Entry) (journal.State, []byte, error) {
	if e.Kind != snapshot.File && e.Kind != snapshot.Link {
		return journal.State{}, nil, nil
	}
	data, err := snapshot.Read(ctx, objects, e.ID)
	return journal.State{Kind: journal.Kind(e.Kind), Perm: e.Perm}, data, err
}
