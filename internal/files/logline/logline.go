// Package logline gives a line of JSON a checksum, and leaves it JSON. The checksum is
// the object's last field, "crc32": eight hex digits of the CRC-32 (as in zlib) of the bytes
// before that field's comma. It finds accidents, not forgery: anyone can compute it again.
package logline

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
)

const (
	field      = `,"crc32":"`
	trailerLen = len(field + `01234567"}`)
)

// ErrDamaged is in every error about a stored log that is not as it was written.
var ErrDamaged = errors.New("damaged")

// ErrChanged is the error of Check.
var ErrChanged = errors.New("its checksum does not match its bytes")

// Seal adds the checksum to a JSON object that has a field, in place.
func Seal(object []byte) []byte {
	body := object[:len(object)-1]
	return appendTrailer(body, body)
}

func appendTrailer(to, body []byte) []byte {
	return fmt.Appendf(to, field+`%08x"}`, crc32.ChecksumIEEE(body))
}

// Sealed reports whether a line ends as those of Seal do, whatever else became of it.
func Sealed(line []byte) bool {
	line = bytes.TrimRight(line, "\r\n")
	return len(line) > trailerLen && bytes.HasPrefix(line[len(line)-trailerLen:], []byte(field))
}

// Check fails if a line has a checksum that does not fit it. Older lines have none.
func Check(line []byte) error {
	line = bytes.TrimRight(line, "\r\n")
	if !Sealed(line) {
		if reformatted(line) {
			return ErrChanged
		}
		return nil
	}
	end := len(line) - trailerLen
	if !bytes.Equal(line[end:], appendTrailer(nil, line[:end])) {
		return ErrChanged
	}
	return nil
}

// reformatted finds a checksum that is not where Seal put it, as after a script has
// parsed the line and written it again.
func reformatted(line []byte) bool {
	var object struct {
		Sum *string `json:"crc32"`
	}
	return bytes.Contains(line, []byte(`"crc32"`)) && json.Unmarshal(line, &object) == nil && object.Sum != nil
}

// Body returns a line that passed Check without its checksum, its closing brace and its end.
func Body(line []byte) (body []byte, ok bool) {
	line = bytes.TrimRight(line, "\r\n")
	if Sealed(line) {
		return line[:len(line)-trailerLen], true
	}
	return bytes.CutSuffix(line, []byte("}"))
}
