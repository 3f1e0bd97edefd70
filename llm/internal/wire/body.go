package wire

import (
	"bytes"
	"io"
	"sync"
	"sync/atomic"
)

// body is a pooled buffer. The transport may still be reading it when the
// response has come, so it goes back only when its last user lets go.
type body struct {
	bytes.Buffer
	users atomic.Int32
}

var bodies = sync.Pool{New: func() any { return new(body) }}

func newBody() *body {
	b := bodies.Get().(*body)
	b.Reset()
	b.users.Store(1)
	return b
}

func (b *body) release() {
	if b.users.Add(-1) == 0 {
		bodies.Put(b)
	}
}

func (b *body) open() io.ReadCloser {
	b.users.Add(1)
	return &bodyReader{body: b, rest: b.Bytes()}
}

type bodyReader struct {
	mu   sync.Mutex // The transport may close while it reads.
	body *body
	rest []byte
}

func (r *bodyReader) Read(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.rest) == 0 {
		return 0, io.EOF
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}

func (r *bodyReader) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.body != nil {
		r.body.release()
		r.body = nil
		r.rest = nil
	}
	return nil
}
