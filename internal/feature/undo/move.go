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
	events := []session.Data{stored(rewindValue, rewound{version, p.head, p.Files, p.Conversation})}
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
