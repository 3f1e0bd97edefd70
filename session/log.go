package session

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
)

// A fold is saved on closing once foldAtClose events have passed since the
// last, and while running so that a crash leaves at most foldEvery to read.
const (
	foldAtClose = 500
	foldEvery   = 5000
)

// Log is a session that is open for writing. It is safe for concurrent use.
type Log struct {
	store     Store
	id        string
	state     atomic.Pointer[State]
	saving    sync.WaitGroup
	observers observers

	mu      sync.Mutex
	unlock  func() // nil once closed
	saved   int64  // the Seq of the saved fold
	changed chan struct{}
}

// Open opens a session, which is empty if it does not exist yet. An empty id
// makes one up.
func Open(ctx context.Context, store Store, id string) (*Log, error) {
	if id == "" {
		id = NewID()
	}
	if err := CheckID(id); err != nil {
		return nil, err
	}
	unlock, err := Lock(ctx, store, id)
	if err != nil {
		return nil, err
	}
	state, saved, err := load(ctx, store, id)
	if errors.Is(err, ErrNotFound) {
		state = &State{}
	} else if err != nil {
		unlock()
		return nil, err
	}
	l := &Log{store: store, id: id, unlock: unlock, saved: saved}
	l.state.Store(state)
	return l, nil
}

// Observe has each new event passed to observe, in order and one at a time.
// observe may append, but must not wait for the events that follow.
func (l *Log) Observe(observe func(Event)) { l.observers.add(observe) }

// Flush returns once the observers have seen every event so far. An append may
// return before that, if another goroutine is busy telling them. An observer
// must not call Flush.
func (l *Log) Flush() {
	if underWay := l.observers.deliver(); underWay != nil {
		<-underWay
	}
}

// ID returns the session's name.
func (l *Log) ID() string { return l.id }

// Store returns the store that holds the session.
func (l *Log) Store() Store { return l.store }

// State returns the latest state.
func (l *Log) State() *State { return l.state.Load() }

// Append adds events. It does so even if ctx is cancelled, because what has
// happened must be recorded.
func (l *Log) Append(ctx context.Context, origin Origin, data ...Data) error {
	return l.Update(ctx, origin, func(*State) ([]Data, error) { return data, nil })
}

// Update appends the events that decide returns for the latest state, with
// nothing in between. decide must be quick, and may be called again.
func (l *Log) Update(ctx context.Context, origin Origin, decide func(*State) ([]Data, error)) error {
	ctx = context.WithoutCancel(ctx)
	defer l.observers.deliver()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.unlock == nil {
		return fmt.Errorf("session %q is closed", l.id)
	}
	for {
		data, err := decide(l.State())
		if err != nil || len(data) == 0 {
			return err
		}
		err = l.write(ctx, origin, data)
		if !errors.Is(err, ErrConflict) {
			return err
		}
		head := l.State().Seq
		if l.catchUp(ctx) != nil || l.State().Seq == head {
			return err
		}
	}
}

func (l *Log) write(ctx context.Context, origin Origin, data []Data) error {
	head := l.State().Seq
	time := now()
	events := make([]Event, len(data))
	for i, d := range data {
		e, err := Event{Seq: head + int64(i) + 1, Time: time, Origin: origin, Data: d}.asStored()
		if err != nil {
			return err
		}
		if r, ok := e.Data.(*Rewound); ok && (r.To < 1 || r.To > head) {
			return fmt.Errorf("session %q has no event %d to rewind to", l.id, r.To)
		}
		events[i] = e
	}
	if err := l.store.Append(ctx, l.id, head, events); err != nil {
		return err
	}
	return l.foldIn(ctx, events)
}

// Refresh takes in the messages, withdrawals and answers that others have appended to a
// store without locks. Any other event there means that a second worker has
// taken the session over, and gives ErrConflict.
func (l *Log) Refresh(ctx context.Context) error {
	defer l.observers.deliver()
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.catchUp(ctx)
}

func (l *Log) catchUp(ctx context.Context) error {
	var events []Event
	for e, err := range l.store.Read(ctx, l.id, l.State().Seq) {
		if err != nil {
			return err
		}
		switch e.Data.(type) {
		case *Queued, *Withdrawn, *Answered:
			events = append(events, e)
		default:
			return fmt.Errorf("%w: %q", ErrConflict, l.id)
		}
	}
	return l.foldIn(ctx, events)
}

// foldIn brings the state up to events that are stored already.
func (l *Log) foldIn(ctx context.Context, events []Event) error {
	f := folder{ctx: ctx, store: l.store, id: l.id}
	for _, e := range events {
		next, err := f.apply(l.State(), e)
		if err != nil {
			return err
		}
		l.state.Store(next)
		l.observers.enqueue(e)
	}
	if l.changed != nil {
		close(l.changed)
		l.changed = nil
	}
	state := l.State()
	if state.Seq-l.saved >= max(foldEvery, int64(len(state.Items))) {
		l.saved = state.Seq
		l.saving.Go(func() { saveFold(ctx, l.store, l.id, state) })
	}
	return nil
}

// Await returns the first state from now on for which ready is true.
func (l *Log) Await(ctx context.Context, ready func(*State) bool) (*State, error) {
	for {
		l.mu.Lock()
		if l.changed == nil {
			l.changed = make(chan struct{})
		}
		state := l.State()
		changed := l.changed
		l.mu.Unlock()
		if ready(state) {
			return state, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// Answer records a person's answer to the pending question with that id, and
// returns the question.
func (l *Log) Answer(ctx context.Context, id string, answer Answer) (question Question, err error) {
	err = l.Update(ctx, FromUser, func(s *State) ([]Data, error) {
		for _, question = range s.Pending() {
			if question.ID == id {
				return []Data{&Answered{ID: id, Answer: answer}}, nil
			}
		}
		return nil, fmt.Errorf("%w: %q in session %q", ErrNotPending, id, l.id)
	})
	if err != nil {
		return Question{}, err
	}
	return question, l.Sync(ctx)
}

// ErrNotPending is returned for an answer to a question that is not waiting.
var ErrNotPending = errors.New("no such question is waiting")

// ErrNotQueued is returned for the withdrawal of a message that no longer waits.
var ErrNotQueued = errors.New("no such message is waiting")

// Withdraw takes back the waiting message with that Seq.
func (l *Log) Withdraw(ctx context.Context, seq int64) error {
	err := l.Update(ctx, FromUser, func(s *State) ([]Data, error) {
		if s.queued(seq) < 0 || seq == s.Run.Prompt {
			return nil, fmt.Errorf("%w: %d in session %q; if a run has taken it up, cancel that", ErrNotQueued, seq, l.id)
		}
		return []Data{&Withdrawn{Seq: seq}}, nil
	})
	if err != nil {
		return err
	}
	return l.Sync(ctx)
}

// Sync returns once all events so far would survive a power cut.
func (l *Log) Sync(ctx context.Context) error {
	return syncLog(context.WithoutCancel(ctx), l.store, l.id)
}

// Close syncs the session and lets another writer open it.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.unlock == nil {
		return nil
	}
	defer l.unlock()
	l.unlock = nil
	l.saving.Wait()
	ctx := context.Background()
	state := l.State()
	if state.Seq == 0 {
		return nil
	}
	if state.Seq-l.saved >= foldAtClose {
		saveFold(ctx, l.store, l.id, state)
	}
	return syncLog(ctx, l.store, l.id)
}
