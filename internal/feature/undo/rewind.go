package undo

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/hame/hame/internal/feature/undo/snapshot"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// Plan works out a rewind, and changes nothing.
func (m *Manager) Plan(ctx context.Context, log *session.Log, t Target) (*Plan, error) {
	p := newPlan(log, t)
	if err := p.resolveTarget(ctx, log, t); err != nil {
		return nil, TargetError{err}
	}
	if _, taken := log.State().Values[treeValue]; !taken || !p.Files {
		return p, nil
	}
	if err := m.planFiles(ctx, log, p); err != nil {
		return nil, fmt.Errorf("the files of %s cannot be put back: %w; --conversation rewinds the conversation alone", m.workspace, err)
	}
	return p, nil
}

func newPlan(log *session.Log, t Target) *Plan {
	return &Plan{Session: log.ID(), Files: t.Files || !t.Conversation, Conversation: t.Conversation || !t.Files,
		Changes: []Item{}, Kept: []Item{}, head: log.State().Seq}
}

func (p *Plan) resolveTarget(ctx context.Context, log *session.Log, t Target) error {
	switch state := log.State(); {
	case t.Undo:
		var last rewound
		if !state.Value(rewindValue, &last) {
			return fmt.Errorf("session %q has no rewind to undo", p.Session)
		}
		p.To = last.Head
		p.Point = "before the last rewind"
		p.Files = p.Files && last.Files
		p.Conversation = p.Conversation && last.Conversation
	case t.Step != 0:
		var err error
		p.To, err = session.BeforeStep(ctx, log.Store(), p.Session, t.Step)
		p.Point = fmt.Sprint("before step ", t.Step)
		return err
	case state.Run.Seq == 0:
		return fmt.Errorf("session %q has no prompt left to rewind", p.Session)
	default:
		p.To = state.Run.Seq - 1
		p.Point = "before the last prompt"
	}
	return nil
}

func (m *Manager) planFiles(ctx context.Context, log *session.Log, p *Plan) error {
	now, store, err := m.take(ctx)
	if err != nil {
		return err
	}
	all, err := spans(ctx, log.Store(), p.Session, now)
	if err != nil {
		return err
	}
	p.now = now
	r := reversal{tree: &snapshot.Tree{Source: store, ID: now}, wanted: map[string]*snapshot.Change{}, kept: map[string]string{}}
	for _, s := range slices.Backward(all) {
		if s.seq <= p.To {
			break
		}
		changes, err := s.changes(ctx, store)
		for i := 0; err == nil && i < len(changes); i++ {
			err = r.revert(ctx, changes[i])
		}
		if err != nil {
			return err
		}
	}
	return r.finish(ctx, p)
}

// reversal works out the effect of reverting changes, the latest first, without
// touching a file.
type reversal struct {
	tree *snapshot.Tree
	// wanted holds, for each path, the change from its present state to its target
	// state.
	wanted map[string]*snapshot.Change
	kept   map[string]string
}

const changedSince = "changed since by someone else"

func (r *reversal) state(ctx context.Context, path string) (*snapshot.Change, error) {
	if c, ok := r.wanted[path]; ok {
		return c, nil
	}
	now, _, err := r.tree.Lookup(ctx, path)
	r.wanted[path] = &snapshot.Change{Path: path, Before: now, After: now}
	return r.wanted[path], err
}

func (r *reversal) revert(ctx context.Context, c snapshot.Change) error {
	want, err := r.state(ctx, c.Path)
	switch {
	case want.After == c.Before && !c.Before.LeftOut():
	case c.Before.LeftOut() || c.After.LeftOut() || want.After.LeftOut():
		r.kept[c.Path] = whyLeftOut(c.Before, c.After, want.After)
	case want.After != c.After || r.kept[c.Path] == changedSince:
		r.kept[c.Path] = changedSince
	default:
		want.After = c.Before
	}
	return err
}

func whyLeftOut(entries ...snapshot.Entry) string {
	for _, e := range entries {
		switch e.Kind {
		case snapshot.Ignored:
			return "ignored, so not in the snapshots"
		case snapshot.TooLarge:
			return fmt.Sprintf("over %d MB, so not in the snapshots", snapshot.MaxFileBytes>>20)
		}
	}
	return "unreadable, so not in the snapshots"
}

// finish drops the changes that the user's own files stand in the way of.
func (r *reversal) finish(ctx context.Context, p *Plan) error {
	paths := slices.Sorted(maps.Keys(r.wanted))
	for _, name := range slices.Backward(paths) { // A folder stays for what stays in it.
		c := r.wanted[name]
		if c.Before.Kind != snapshot.Folder || c.After.Kind == snapshot.Folder {
			continue
		}
		_, inside, err := r.tree.Lookup(ctx, name)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(inside, func(child string) bool {
			c := r.wanted[name+"/"+child]
			return c == nil || c.After.Kind != 0
		}) {
			c.After = c.Before
			r.kept[name] = "it holds files that stay"
		}
	}
	for _, name := range paths {
		c := r.wanted[name]
		for dir := path.Dir(name); dir != "." && c.Before != c.After && c.After.Kind != 0; dir = path.Dir(dir) {
			if above, err := r.state(ctx, dir); err != nil {
				return err
			} else if above.After.Kind != snapshot.Folder && above.After.Kind != 0 {
				c.After = c.Before
				r.kept[name] = "something else has taken its folder's place"
			}
		}
		if why, ok := r.kept[name]; ok {
			p.Kept = append(p.Kept, Item{Path: shown(*c), Reason: why})
		}
		if c.Before != c.After {
			p.add(*c)
		}
	}
	return nil
}

func shown(c snapshot.Change) string {
	if c.Before.Kind == snapshot.Folder || c.After.Kind == snapshot.Folder {
		return c.Path + "/"
	}
	return c.Path
}

func (p *Plan) add(c snapshot.Change) {
	item := Item{Path: shown(c), Action: "restore"}
	if c.After.Kind == 0 {
		item.Action = "remove"
	} else if c.Before.Kind == 0 {
		item.Action = "recreate"
	}
	p.Changes = append(p.Changes, item)
	p.changes = append(p.changes, c)
}

// conversationEvents returns the event that puts the conversation back, or tells it of the files.
func (p *Plan) conversationEvents() []session.Data {
	if p.Conversation {
		return []session.Data{&session.Rewound{To: p.To}}
	}
	if len(p.changes) == 0 {
		return nil
	}
	note := "The user has put the workspace's files back to how they were " + p.Point + ". Read files again before you rely on them."
	return []session.Data{&session.Noted{Topic: "rewind", Parts: []llm.Part{llm.Text(note)}}}
}

// ErrOutdated says that a plan no longer fits, and must be made again.
var ErrOutdated = errors.New("the session or its files changed after the rewind was planned, so nothing was done; try again")

// Apply carries a plan out. It is logged first, so that it can be undone even
// if it is cut short.
func (m *Manager) Apply(ctx context.Context, log *session.Log, p *Plan) error {
	if log.State().Seq != p.head {
		return ErrOutdated
	}
	intent := stored(rewindValue, rewound{version, p.head, p.Files, p.Conversation})
	var events []session.Data
	if len(p.changes) == 0 {
		events = append(events, intent)
		if p.now != (snapshot.ID{}) && hasOpenSpan(log.State()) {
			events = append(events, record{Tree: p.now}.event())
		}
	} else if err := m.applyFiles(ctx, log, p, intent); err != nil {
		return err
	}
	events = append(events, p.conversationEvents()...)
	return errors.Join(log.Append(ctx, session.FromUser, events...), log.Sync(ctx))
}

func (m *Manager) applyFiles(ctx context.Context, log *session.Log, p *Plan, intent session.Data) error {
	now, store, err := m.take(ctx)
	if err != nil {
		return err
	}
	// The user may have gone on working while the question stood.
	since, err := snapshot.Diff(ctx, store, p.now, now)
	if err != nil {
		return err
	}
	planned := map[string]bool{}
	for _, c := range p.changes {
		planned[c.Path] = true
	}
	if slices.ContainsFunc(since, func(c snapshot.Change) bool { return planned[c.Path] }) {
		return ErrOutdated
	}
	if err := errors.Join(log.Append(ctx, session.FromUser, intent, record{Tree: now, By: byRewind}.event()), log.Sync(ctx)); err != nil {
		return err
	}
	if err = snapshot.Apply(ctx, store, m.workspace, p.changes); err != nil {
		err = fmt.Errorf("the rewind is incomplete; fix this and run it again, or undo it: %w", err)
	}
	now, _, takeErr := m.take(context.WithoutCancel(ctx))
	if takeErr != nil {
		return errors.Join(err, takeErr)
	}
	return errors.Join(err, log.Append(ctx, session.FromUser, record{Tree: now}.event()))
}
