package undo

import (
	"context"
	"errors"
	"strings"

	"github.com/hame/hame/internal/feature/undo/snapshot"
	"github.com/hame/hame/internal/files/journal"
	"github.com/hame/hame/session"
)

// Saved is a workspace in a store elsewhere, from which another machine can restore it.
type Saved struct {
	// Sources has no ignored file and no .git. It alone is read for diffs and patches,
	// so that those show no secret.
	Sources snapshot.ID `json:"tree"`
	// Whole is a snapshot.Mirror's. It is zero before a worker has had the workspace, and
	// in what the first release saved.
	Whole snapshot.ID `json:"whole,omitzero"`
}

// LastSaved returns what the session's log says of its workspace, or the zero value.
func LastSaved(state *session.State) (last Saved) {
	state.Value(savedValue, &last)
	return last
}

// Event logs that the workspace is as s has it.
func (s Saved) Event() session.Data {
	return stored(savedValue, struct {
		Version int `json:"v"`
		Saved
	}{version, s})
}

// ExportSources copies the workspace's sources as they are now into objects. It returns
// their snapshot, and a store at hand that holds it too.
func (m *Manager) ExportSources(ctx context.Context, objects snapshot.Objects) (snapshot.ID, snapshot.Source, error) {
	tree, store, err := m.take(ctx, snapshot.Scope{Root: m.workspace}, m.workspace)
	if err != nil {
		return tree, nil, err
	}
	return tree, store, snapshot.Export(ctx, store, tree, objects)
}

// PlanSaved is Plan for a workspace that is only in objects, where it began as
// first. It also returns the events that carry the plan out, after which
// LastSaved gives the earlier files.
func PlanSaved(ctx context.Context, log *session.Log, objects snapshot.Source, first Saved, t Target) (*Plan, []session.Data, error) {
	if t.Path != "" {
		return nil, nil, TargetError{errors.New("on a fleet the files go back together, not one alone")}
	}
	p, err := newPlan(ctx, log, t)
	if err != nil {
		return nil, nil, err
	}
	events := []session.Data{p.intent()}
	if now := LastSaved(log.State()); now != (Saved{}) && p.Files {
		earlier, err := session.LoadAt(ctx, log.Store(), p.Session, p.To)
		if err != nil {
			return nil, nil, err
		}
		then := LastSaved(earlier)
		if then == (Saved{}) || then == (Saved{Sources: first.Sources}) {
			then = first
		}
		if p.Changes, err = now.itemsTo(ctx, objects, then); err != nil {
			return nil, nil, err
		}
		events = append(events, then.Event())
	}
	p.identify(log.State())
	return p, append(events, p.conversationEvents()...), nil
}

// itemsTo lists what going back to an earlier state changes. A repository is one item.
func (s Saved) itemsTo(ctx context.Context, objects snapshot.Source, then Saved) ([]Item, error) {
	from, to := s.Whole, then.Whole
	if from == (snapshot.ID{}) || to == (snapshot.ID{}) {
		from, to = s.Sources, then.Sources
	}
	changes, err := snapshot.Diff(ctx, objects, from, to)
	items := []Item{}
	for _, c := range changes {
		c.Before.Modified = c.After.Modified
		if c.Before.LeftOut() || c.After.LeftOut() || c.Before == c.After {
			continue
		}
		item := itemOf(c.Path, journal.Kind(c.Before.Kind), journal.Kind(c.After.Kind))
		if above, _, inside := strings.Cut("/"+c.Path, "/.git/"); inside {
			item = itemOf((above + "/.git")[1:], journal.Folder, journal.Folder)
		}
		if len(items) == 0 || items[len(items)-1].Path != item.Path {
			items = append(items, item)
		}
	}
	return items, err
}

// DiffSaved is Diff for a workspace that is only in objects, where it began as first.
func DiffSaved(ctx context.Context, state *session.State, objects snapshot.Source, first snapshot.ID) ([]FileDiff, error) {
	diffs := []FileDiff{}
	now := LastSaved(state).Sources
	if now == (snapshot.ID{}) {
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
