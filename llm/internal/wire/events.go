package wire

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"iter"

	"github.com/hame/hame/llm"
)

// maxStream bounds one response, and with it every buffer that holds a part.
const maxStream = 256 << 20

// events yields the data of each server-sent event, valid until the next, and
// nil for a comment. Unlike a general reader it shows keep-alives, and takes
// bare JSON, which is how some servers send an error in mid-stream.
func events(stream io.Reader) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		limited := &io.LimitedReader{R: stream, N: maxStream}
		lines := bufio.NewScanner(limited)
		lines.Buffer(make([]byte, 0, 16<<10), maxStream+1)
		lines.Split(splitLines())
		var data []byte
		bare := false
		for lines.Scan() {
			line := bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF"))
			value, isData := bytes.CutPrefix(line, []byte("data:"))
			// A missing blank line between two whole events is forgiven.
			if len(data) > 0 && (len(line) == 0 || isData && json.Valid(data)) {
				if !yield(bytes.TrimSpace(data), nil) {
					return
				}
				data = data[:0]
				bare = false
			}
			switch {
			case len(line) == 0:
			case isData:
				data = append(append(data, value...), '\n')
			case bare || line[0] == '{':
				data = append(data, line...)
				bare = true
			case line[0] == ':' && !yield(nil, nil):
				return
			}
		}
		data = bytes.TrimSpace(data)
		if (json.Valid(data) || string(data) == "[DONE]") && !yield(data, nil) {
			return
		}
		if limited.N == 0 {
			yield(nil, &llm.Error{Class: llm.Final, Message: "the response is larger than 256 MiB"})
		} else if err := lines.Err(); err != nil {
			yield(nil, &llm.Error{Class: llm.Retry, Message: "the connection broke in the middle of the reply: " + err.Error(), Err: err})
		}
	}
}

// splitLines ends lines at LF, CR or CRLF, without waiting to see what follows
// a CR and without scanning a long line twice.
func splitLines() bufio.SplitFunc {
	afterCR := false
	scanned := 0
	return func(data []byte, atEOF bool) (int, []byte, error) {
		start := 0
		if afterCR && len(data) > 0 && data[0] == '\n' {
			start = 1
		}
		from := max(start, scanned)
		if i := bytes.IndexAny(data[from:], "\r\n"); i >= 0 {
			end := from + i
			afterCR = data[end] == '\r'
			scanned = 0
			return end + 1, data[start:end], nil
		}
		scanned = len(data)
		if atEOF && len(data) > start {
			afterCR = false
			scanned = 0
			return len(data), data[start:], nil
		}
		return 0, nil, nil
	}
}

// Unmarshal reads an event into value. Data that is not an object, and fields
// of an unexpected type, are ignored; a broken object means lost content.
func Unmarshal(data []byte, value any) error {
	if len(data) == 0 || data[0] != '{' {
		return nil
	}
	err := json.Unmarshal(data, value)
	if _, broken := errors.AsType[*json.SyntaxError](err); broken {
		return &llm.Error{Class: llm.Retry, Message: "the server sent an event that is not valid JSON", Err: err}
	}
	return nil
}

// Present reports whether a field was sent with a value.
func Present(field json.RawMessage) bool {
	switch string(field) {
	case "", "null", `""`, "{}", "false":
		return false
	}
	return true
}
