package session

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"sync"
)

// Memory is a Store that lasts as long as the process. Its zero value is empty.
type Memory struct {
	mu      sync.Mutex
	logs    map[string]*memoryLog
	waiters waiters
}

type memoryLog struct {
	events  []Event
	summary Summary
	fold    []byte
}

func (l *memoryLog) add(events []Event) {
	l.events = append(l.events, events...)
	for _, e := range events {
		l.summary.Apply(e)
	}
}

func (m *Memory) create(id string) *memoryLog {
	if m.logs == nil {
		m.logs = map[string]*memoryLog{}
	}
	m.logs[id] = &memoryLog{summary: Summary{ID: id}}
	return m.logs[id]
}

// snapshot returns a log as it is now.
func (m *Memory) snapshot(id string) (memoryLog, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if l, ok := m.logs[id]; ok {
		return *l, nil
	}
	return memoryLog{}, notFound(id)
}

// Append implements Store.
func (m *Memory) Append(_ context.Context, id string, head int64, events []Event) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	l := m.logs[id]
	var have int64
	if l != nil {
		have = l.summary.Seq
	}
	if err := checkAppend(id, have, head, events); err != nil {
		return err
	}
	if l == nil {
		l = m.create(id)
	}
	l.add(events)
	m.waiters.wake(id)
	return nil
}

// Read implements Store.
func (m *Memory) Read(_ context.Context, id string, after int64) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		l, err := m.snapshot(id)
		if err != nil {
			yield(Event{}, err)
			return
		}
		for _, e := range l.events[min(max(after, 0), l.summary.Seq):] {
			if !yield(e, nil) {
				return
			}
		}
	}
}

// Wait implements Waiter.
func (m *Memory) Wait(ctx context.Context, id string, after int64) error {
	return m.waiters.until(ctx, id, nil, func() (bool, error) {
		l, err := m.snapshot(id)
		return l.summary.Seq > after, err
	})
}

// List implements Lister.
func (m *Memory) List(context.Context) ([]Summary, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	all := make([]Summary, 0, len(m.logs))
	for _, l := range m.logs {
		all = append(all, l.summary)
	}
	sortSummaries(all)
	return all, nil
}

// Fork implements Forker.
func (m *Memory) Fork(_ context.Context, from string, seq int64, to string) error {
	source, err := m.snapshot(from)
	if err != nil {
		return err
	}
	if err := checkFork(from, source.summary.Seq, seq, to); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.logs[to] != nil {
		return fmt.Errorf("%w: %q", ErrExists, to)
	}
	m.create(to).add(slices.Clip(source.events[:seq]))
	return nil
}

// Remove implements Remover.
func (m *Memory) Remove(_ context.Context, id string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.logs[id] == nil {
		return notFound(id)
	}
	delete(m.logs, id)
	m.waiters.wake(id)
	return nil
}

// SaveFold implements FoldCache.
func (m *Memory) SaveFold(_ context.Context, id string, fold []byte) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.logs[id] == nil {
		return notFound(id)
	}
	m.logs[id].fold = fold
	return nil
}

// LoadFold implements FoldCache.
func (m *Memory) LoadFold(_ context.Context, id string) ([]byte, error) {
	l, _ := m.snapshot(id)
	return l.fold, nil
}
