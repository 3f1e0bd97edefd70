// Package chunk cuts large files where their content says, so that a change to one
// part leaves the other pieces as they were.
package chunk

import (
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

// Split calls each with the pieces of r, which are valid only during the call.
func Split(r io.Reader, each func(piece []byte) error) error {
	c := chunker.New(r, polynomial, chunker.WithBoundaries(minSize, maxSize), chunker.WithAverageBits(averageBits))
	var buffer []byte
	for {
		piece, err := c.Next(buffer)
		if err == io.EOF {
			return nil
		}
		if err == nil {
			err = each(piece.Data)
		}
		if err != nil {
			return err
		}
		buffer = piece.Data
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
