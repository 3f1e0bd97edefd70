package session

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/gob"
	"fmt"
	"hash/crc32"
	"iter"
)

// foldVersion changes whenever State or the fold does. A saved fold of another
// version is ignored, and the state is built from the log again.
const foldVersion = "hame fold 12\n"

// Load returns the latest state of a stored session, without opening it for
// writing. A long log starts from its saved fold.
func Load(ctx context.Context, store Store, id string) (*State, error) {
	state, _, err := load(ctx, store, id)
	return state, err
}

// LoadAt returns the state after event seq.
func LoadAt(ctx context.Context, store Store, id string, seq int64) (*State, error) {
	return (&folder{ctx: ctx, store: store, id: id}).at(seq)
}

// Moment is an event with the states on either side of it.
type Moment struct {
	Event
	Before, After *State
}

// Added returns the items that entered the conversation at that moment.
func (m Moment) Added() []Item {
	switch m.Data.(type) {
	case *Compacted, *Rewound:
		return nil
	}
	return m.After.Items[len(m.Before.Items):]
}

// History yields every event of a session from the start, with its states.
func History(ctx context.Context, store Store, id string) iter.Seq2[Moment, error] {
	return (&folder{ctx: ctx, store: store, id: id}).from(&State{})
}

// Advance returns the state after e, for a reader who follows a session that is open
// elsewhere. The store is read only for a rewind.
func Advance(ctx context.Context, store Store, id string, state *State, e Event) (*State, error) {
	return (&folder{ctx: ctx, store: store, id: id}).apply(state, e)
}

// folder folds a stored log. A Rewound event needs an earlier state, which it
// finds by folding again.
type folder struct {
	ctx     context.Context
	store   Store
	id      string
	earlier map[int64]*State
	// targets has the events that rewinds go back to, once a log has shown several.
	targets map[int64]bool
}

func (f *folder) from(state *State) iter.Seq2[Moment, error] {
	return func(yield func(Moment, error) bool) {
		for e, err := range f.store.Read(f.ctx, f.id, state.Seq) {
			var next *State
			if err == nil {
				next, err = f.apply(state, e)
			}
			if err == nil && f.targets[e.Seq] {
				f.earlier[e.Seq] = next
			}
			if !yield(Moment{e, state, next}, err) || err != nil {
				return
			}
			state = next
		}
	}
}

func (f *folder) apply(s *State, e Event) (*State, error) {
	switch d := e.Data.(type) {
	case *Created:
		if d.Format > Format {
			return nil, fmt.Errorf("session %q has format %d, and this hame reads up to %d: upgrade hame", f.id, d.Format, Format)
		}
	case *Rewound:
		if d.To < 1 || d.To >= e.Seq {
			return nil, fmt.Errorf("session %q cannot be rewound to event %d", f.id, d.To)
		}
		if f.earlier != nil && f.targets == nil {
			f.findTargets(e.Seq)
		}
		earlier, err := f.at(d.To)
		if err != nil {
			return nil, err
		}
		return s.rewound(e, earlier), nil
	}
	return s.apply(e), nil
}

// findTargets looks ahead, so that states are kept as the fold passes them, and
// the log is not folded again for each rewind.
func (f *folder) findTargets(after int64) {
	f.targets = map[int64]bool{}
	for e, err := range f.store.Read(f.ctx, f.id, after) {
		if err != nil {
			return // The fold reports it when it gets there.
		}
		if d, ok := e.Data.(*Rewound); ok {
			f.targets[d.To] = true
		}
	}
}

func (f *folder) at(seq int64) (*State, error) {
	if state, ok := f.earlier[seq]; ok {
		return state, nil
	}
	for m, err := range f.from(&State{}) {
		if err != nil {
			return nil, err
		}
		if m.Seq == seq {
			if f.earlier == nil {
				f.earlier = map[int64]*State{}
			}
			f.earlier[seq] = m.After
			return m.After, nil
		}
	}
	return nil, fmt.Errorf("session %q has no event %d", f.id, seq)
}

// load also returns the Seq of the saved fold that it started from.
func load(ctx context.Context, store Store, id string) (state *State, saved int64, err error) {
	state = savedFold(ctx, store, id)
	saved = state.Seq
	for m, err := range (&folder{ctx: ctx, store: store, id: id}).from(state) {
		if err != nil {
			return nil, 0, err
		}
		state = m.After
	}
	return state, saved, nil
}

// savedFold returns the empty state unless the saved fold fits the log.
func savedFold(ctx context.Context, store Store, id string) *State {
	cache, ok := store.(FoldCache)
	if !ok {
		return &State{}
	}
	saved, _ := cache.LoadFold(ctx, id) // without it, the log is read
	saved, ok = checkedFold(saved)
	var state State
	if !ok || gob.NewDecoder(bytes.NewReader(saved)).Decode(&state) != nil {
		return &State{}
	}
	for e, err := range store.Read(ctx, id, state.Seq-1) {
		if err == nil && e.Seq == state.Seq && e.Time.Equal(state.Time) {
			return &state
		}
		break
	}
	return &State{}
}

// saveFold may fail unseen, since the fold is only a cache.
func saveFold(ctx context.Context, store Store, id string, state *State) {
	cache, ok := store.(FoldCache)
	if !ok {
		return
	}
	out := bytes.NewBufferString(foldVersion)
	if gob.NewEncoder(out).Encode(state) != nil {
		return
	}
	checksum := crc32.ChecksumIEEE(out.Bytes())
	_ = cache.SaveFold(ctx, id, binary.BigEndian.AppendUint32(out.Bytes(), checksum))
}

// checkedFold checks a saved fold's version and checksum, and strips both.
func checkedFold(saved []byte) ([]byte, bool) {
	end := len(saved) - crc32.Size
	if end < 0 || binary.BigEndian.Uint32(saved[end:]) != crc32.ChecksumIEEE(saved[:end]) {
		return nil, false
	}
	return bytes.CutPrefix(saved[:end], []byte(foldVersion))
}

// BeforeStep returns the Seq of the last event before a step's request, counting
// steps from 1. For step 0 it returns that of the last event of all.
func BeforeStep(ctx context.Context, store Store, id string, step int) (int64, error) {
	var last int64
	var steps, replies int
	for e, err := range store.Read(ctx, id, 0) {
		if err != nil {
			return 0, err
		}
		if d, ok := e.Data.(*Requested); ok {
			steps = d.Step
		} else if e.Share() == "steps" { // An imported reply has no request.
			replies++
			steps = replies
		}
		if step != 0 && steps == step {
			return last, nil
		}
		last = e.Seq
	}
	if step != 0 {
		return 0, fmt.Errorf("session %q has no step %d: its last is %d", id, step, steps)
	}
	return last, nil
}
