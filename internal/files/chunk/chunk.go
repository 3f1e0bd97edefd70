// Package chunk cuts large files where their content says, so that a change to one
// part leaves the other pieces as they were.
package chunk

import (
	"bytes"
	"io"

	"github.com/restic/chunker"
)

// Stored pieces are shared only while these stay the same.
const (
	polynomial  = chunker.Pol(0x3DA3358B4DC173)
	minSize     = 128 << 10
	maxSize     = 2 << 20
	averageBits = 17
)

// Splitter keeps its buffer from one file to the next. The zero value is ready to use.
type Splitter struct{ buffer bytes.Buffer }

// Split calls each with the pieces of r, which are valid only during the call.
func (s *Splitter) Split(r io.Reader, each func(piece []byte) error) error {
	c := chunker.NewBase(polynomial, chunker.WithBaseBoundaries(minSize, maxSize), chunker.WithBaseAverageBits(averageBits))
	s.buffer.Reset()
	for scanned := 0; ; {
		if _, err := io.CopyN(&s.buffer, r, minSize); err != nil && err != io.EOF {
			return err
		}
		if s.buffer.Len() == 0 {
			return nil
		}
		size := scanned // With nothing more to scan, the rest is the last piece.
		if fresh := s.buffer.Bytes()[scanned:]; len(fresh) > 0 {
			at := c.NextSplitPoint(fresh)
			if at < 0 {
				scanned = s.buffer.Len()
				continue
			}
			size += at
		}
		if err := each(s.buffer.Next(size)); err != nil {
			return err
		}
		scanned = 0
	}
}

// Join reads count pieces as one stream, and gets each only when it is needed.
func Join(count int, get func(i int) ([]byte, error)) io.Reader {
	return &joined{count: count, get: get}
}

type joined struct {
	next, count int
	get         func(int) ([]byte, error)
	unread      []byte
}

func (j *joined) Read(p []byte) (int, error) {
	for len(j.unread) == 0 {
		if j.next == j.count {
			return 0, io.EOF
		}
		piece, err := j.get(j.next)
		if err != nil {
			return 0, err
		}
		j.unread = piece
		j.next++
	}
	n := copy(p, j.unread)
	j.unread = j.unread[n:]
	return n, nil
}
