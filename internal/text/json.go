package text

import (
	"bytes"
	"fmt"
)

// CheckJSONSize refuses JSON that would exhaust a parser's stack or memory. A value of
// three bytes can take hundreds once it is parsed.
func CheckJSONSize(name string, data []byte) error {
	const (
		maxDepth  = 200
		maxValues = 250_000
	)
	depth, values := measure(data)
	switch {
	case depth > maxDepth:
		return fmt.Errorf("%s nests more than %d deep", name, maxDepth)
	case values > maxValues:
		return fmt.Errorf("%s holds more than the limit of %d values", name, maxValues)
	}
	return nil
}

// measure does not count what is in strings and comments.
func measure(data []byte) (deepest, values int) {
	for depth := 0; len(data) > 0; {
		first := data[0]
		rest := data[1:]
		switch {
		case first == '"':
			rest = afterString(rest)
		case bytes.HasPrefix(data, []byte("//")):
			_, rest, _ = bytes.Cut(rest, []byte("\n"))
		case bytes.HasPrefix(data, []byte("/*")):
			_, rest, _ = bytes.Cut(rest[1:], []byte("*/"))
		case first == '{' || first == '[':
			depth++
			values++
		case first == '}' || first == ']':
			depth--
		case first == ',':
			values++
		}
		data = rest
		deepest = max(deepest, depth)
	}
	return deepest, values
}

// afterString returns what follows the closing quote.
func afterString(data []byte) []byte {
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case '\\':
			i++
		case '"':
			return data[i+1:]
		}
	}
	return nil
}
