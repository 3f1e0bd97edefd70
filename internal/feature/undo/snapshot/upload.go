package snapshot

import (
	"context"
	"io"
	"os"
	"sync"
	"time"
)

const (
	// maxKnown bounds what a Remote remembers. Past it, questions are only asked again.
	maxKnown = 4 * MaxEntries
	// askAbove is the size from which asking for an object is cheaper than sending it.
	askAbove = 16 << 10
)

// Remote is Objects that remembers which it holds, and so spares most questions.
// Nothing may be pruned from them meanwhile.
type Remote struct {
	objects Objects

	mu    sync.Mutex
	known map[ID]bool
}

// NewRemote returns a Remote that knows of no object yet.
func NewRemote(objects Objects) *Remote { return &Remote{objects: objects, known: map[ID]bool{}} }

func (r *Remote) knows(id ID) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.known[id]
}

func (r *Remote) remember(id ID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.known) >= maxKnown {
		clear(r.known)
	}
	r.known[id] = true
}

// Remember notes the objects of a snapshot that has been exported from a store at hand.
func (r *Remote) Remember(ctx context.Context, from Source, tree ID) error {
	return visit(ctx, from, top(tree), func(Entry) (bool, error) { return false, nil }, func(id ID) error {
		r.remember(id)
		return nil
	})
}

// Get implements Source.
func (r *Remote) Get(ctx context.Context, id ID) ([]byte, error) {
	data, err := r.objects.Get(ctx, id)
	if err == nil {
		r.remember(id)
	}
	return data, err
}

// Has implements Objects.
func (r *Remote) Has(ctx context.Context, id ID) (bool, error) {
	if r.knows(id) {
		return true, nil
	}
	has, err := r.objects.Has(ctx, id)
	if has {
		r.remember(id)
	}
	return has, err
}

// Put implements Objects.
func (r *Remote) Put(ctx context.Context, id ID, data []byte) error {
	if r.knows(id) {
		return nil
	}
	if len(data) > askAbove {
		if has, err := r.Has(ctx, id); has || err != nil {
			return err
		}
	}
	err := r.objects.Put(ctx, id, data)
	if err == nil {
		r.remember(id)
	}
	return err
}

// upload is the sink of one scan, whose objects go straight to a Remote.
type upload struct {
	ctx  context.Context
	fail context.CancelCauseFunc
	to   *Remote
}

// put sends nothing after a failure, so that a folder is never there without its content.
func (u upload) put(data []byte) ID {
	id := idOf(data)
	if u.ctx.Err() == nil {
		if err := u.to.Put(u.ctx, id, data); err != nil {
			u.fail(err)
		}
	}
	return id
}

func (u upload) putStream(file io.ReaderAt, size int64) (ID, error) {
	data, err := io.ReadAll(io.NewSectionReader(file, 0, size))
	return u.put(data), err
}

func (u upload) putLarge(file *os.File, _ int) (ID, error) {
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return ID{}, err
	}
	return putChunks(u, io.LimitReader(file, info.Size()))
}

func (u upload) failure() error { return context.Cause(u.ctx) }

func (u upload) flush() error { return nil }

func (u upload) keep(ID, time.Time) error { return nil }
