package undo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hame/hame/internal/files/journal"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// Plan works out a rewind, and changes nothing. The plan can be applied until the
// Manager is closed.
func (m *Manager) Plan(ctx context.Context, log *session.Log, t Target) (*Plan, error) {
	p, err := newPlan(ctx, log, t)
	if err != nil {
		return nil, err
	}
	if mayHaveChanges(log.State()) && p.Files {
		if err := m.planFiles(ctx, log, p); err != nil {
			return nil, fmt.Errorf("the files cannot be put back: %w; --conversation rewinds the conversation alone", err)
		}
	}
	p.identify(log.State())
	return p, nil
}

// newPlan plans all but the files.
func newPlan(ctx context.Context, log *session.Log, t Target) (p *Plan, err error) {
	if t.Path != "" && t.Conversation {
		return nil, TargetError{errors.New("one file is taken back without the conversation")}
	}
	t.Files = t.Files || t.Path != ""
	p = &Plan{Session: log.ID(), Files: t.Files || !t.Conversation, Conversation: t.Conversation || !t.Files,
		Changes: []Item{}, Kept: []Item{}, path: t.Path, key: t.Key, head: log.State().Seq}
	if err := p.resolveTarget(ctx, log, t); err != nil {
		return nil, TargetError{err}
	}
	if p.Conversation {
		p.Messages, err = takenMessages(ctx, log, p.To)
	}
	return p, err
}

func (p *Plan) resolveTarget(ctx context.Context, log *session.Log, t Target) error {
	state := log.State()
	var last rewound
	rewoundBefore := state.Value(rewindValue, &last)
	switch {
	case t.Key != "" && t.Key == last.Key && state.Run.Seq <= last.Head: // No run has come between.
		p.resumed = &last
		p.To = last.To
		p.Point = last.Point
		p.path = last.Path
		p.Files = last.Files
		p.Conversation = last.Conversation
	case t.Undo:
		if !rewoundBefore {
			return fmt.Errorf("session %q has no rewind to undo", p.Session)
		}
		p.To = last.Head
		p.Point = "before the last rewind"
		p.path = cmp.Or(p.path, last.Path)
		p.Files = p.Files && last.Files
		p.Conversation = p.Conversation && last.Conversation
	case t.Step != 0:
		var err error
		p.To, err = session.BeforeStep(ctx, log.Store(), p.Session, t.Step)
		p.Point = fmt.Sprint("before step ", t.Step)
		return err
	case t.Message != 0:
		var err error
		p.To, err = beforeMessage(ctx, log, t.Message)
		p.Point = "before that message"
		return err
	case t.Path != "":
		p.Point = "before the session"
	case state.Run.Seq == 0:
		return fmt.Errorf("session %q has no prompt left to rewind", p.Session)
	default:
		p.To = state.Run.Seq - 1
		p.Point = "before the last prompt"
	}
	return nil
}

// beforeMessage returns the last event before a message came in, or before the run that it began.
func beforeMessage(ctx context.Context, log *session.Log, seq int64) (int64, error) {
	for e, err := range log.Store().Read(ctx, log.ID(), max(seq-1, 0)) {
		if err != nil {
			return 0, err
		}
		admitted, ok := e.Data.(*session.Admitted)
		if !ok {
			break
		}
		then, err := session.LoadAt(ctx, log.Store(), log.ID(), seq-1)
		if err != nil {
			return 0, err
		}
		if then.Run.Prompt == admitted.Seq || then.Run.Phase == session.Beginning {
			return then.Run.Seq - 1, nil
		}
		return seq - 1, nil
	}
	return 0, fmt.Errorf("event %d of session %q does not admit a message", seq, log.ID())
}

func (m *Manager) planFiles(ctx context.Context, log *session.Log, p *Plan) error {
	h, err := readHistory(ctx, log.Store(), p.Session)
	if err != nil {
		return err
	}
	m.maxBytes = cmp.Or(h.last().MaxBytes, DefaultMaxBytes)
	source, spans, closing, err := m.changesAfter(ctx, h, p.To)
	if err != nil {
		return err
	}
	r := newReversal(ctx, source, journal.Span{MaxBytes: m.maxBytes}.MaxFile())
	defer r.git.close()
	for _, changes := range slices.Backward(spans) {
		if p.path != "" {
			changes = slices.DeleteFunc(changes, func(c change) bool { return c.Path != filepath.Join(source.workspace, p.path) })
		}
		r.revertSpan(changes)
	}
	p.edits = r.finish()
	p.Gaps = source.gaps
	p.closing = closing
	p.workspace = source.workspace
	p.maxBytes = h.last().MaxBytes
	if i := slices.IndexFunc(h.spans, func(s *span) bool { return s.seq > p.To && s.Journal != "" }); i >= 0 {
		p.oldest = h.spans[i].Journal
	}
	p.list(r)
	if p.path == "" {
		p.listBesideJobs(r)
	}
	return ctx.Err()
}

// conversationEvents returns the events that put the conversation back, and tell it of the files.
func (p *Plan) conversationEvents() (events []session.Data) {
	if p.Conversation {
		events = append(events, &session.Rewound{To: p.To})
	} else if len(p.Changes) > 0 {
		events = append(events, rewindNote(p.restoredNote()))
	}
	if len(events) == 0 || len(p.Kept) == 0 {
		return events
	}
	var paths []string
	for _, item := range p.Kept {
		paths = append(paths, item.Path)
	}
	return append(events, rewindNote(leftNote+text.Line(strings.Join(paths, ", "), 1000)))
}

// leftNote keeps the model from taking the files for what the conversation says of them.
const leftNote = "The user's rewind could not put these back, so they may still hold changes that it took back elsewhere: "

func rewindNote(note string) session.Data {
	return &session.Noted{Topic: "rewind", Parts: []llm.Part{llm.Text(note)}}
}

func (p *Plan) restoredNote() string {
	if p.path != "" {
		return "The user has put " + p.path + " back to how it was " + p.Point + ". Read it again before you rely on it."
	}
	return "The user has put the workspace's files back to how they were " + p.Point + ". Read files again before you rely on them."
}

// ErrOutdated says that a plan no longer fits, and must be made again.
var ErrOutdated = errors.New("the session or its files changed after the rewind was planned, so nothing was done; try again")

// Apply carries a plan out. All that it replaces is saved and logged first, so that
// it can be undone even if it is cut short. The events in done are logged with its last.
func (m *Manager) Apply(ctx context.Context, log *session.Log, p *Plan, done ...session.Data) error {
	if log.State().Seq != p.head {
		return ErrOutdated
	}
	events := append(p.closing, p.intent())
	if len(p.edits) > 0 {
		if err := m.applyFiles(ctx, log, p, events); err != nil {
			return err
		}
		events = nil
	}
	events = slices.Concat(events, p.conversationEvents(), done)
	return errors.Join(log.Append(ctx, session.FromUser, events...), log.Sync(ctx))
}

func (m *Manager) applyFiles(ctx context.Context, log *session.Log, p *Plan, intent []session.Data) error {
	store, err := m.journalStore()
	if err != nil {
		return fmt.Errorf("nothing was changed, since the rewind could not be undone: %w", err)
	}
	r := record{Version: version, Journal: journal.NewName(), place: placeOf(p.workspace), MaxBytes: p.maxBytes}
	r.Wrote = r.Journal
	a := newApplier(store, journal.Span{Name: r.Journal, MaxBytes: m.maxBytes, KeepAll: true}, p)
	defer a.close()
	if err := a.prepare(); err != nil {
		return err
	}
	if err := errors.Join(log.Append(ctx, session.FromUser, append(intent, stored(spanValue, r))...), log.Sync(ctx)); err != nil {
		return err
	}
	if err := a.apply(ctx); err != nil {
		return fmt.Errorf("the rewind is incomplete; fix this and run it again, or undo it: %w", err)
	}
	return nil
}
