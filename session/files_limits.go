package session

import (
	"bufio"
	"errors"
	"fmt"
	"os"
)

// Both are far above what a store writes, and keep a damaged file from
// exhausting memory.
const (
	maxLine = 16 << 20
	maxFile = 2 << 30
)

var errLongLine = errors.New("a line is larger than the limit of 16 MiB")

// readLine reads a line of at most maxLine bytes, with its end.
func readLine(r *bufio.Reader) (line []byte, err error) {
	for len(line) <= maxLine {
		piece, err := r.ReadSlice('\n')
		line = append(line, piece...)
		if err != bufio.ErrBufferFull {
			return line, err
		}
	}
	return nil, errLongLine
}

// readWhole reads a blob, a summary or a saved fold.
func readWhole(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err == nil && info.Size() > maxFile {
		return nil, fmt.Errorf("%s is larger than the limit of 2 GiB", path)
	}
	return os.ReadFile(path)
}
