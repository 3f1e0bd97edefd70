package llm

import (
	"bytes"
	"encoding/json"
	"strings"
)

// ParseCall makes a call from arguments as a model wrote them. If they are not
// a JSON object the call gets a Problem; nothing is guessed. Set cut when the
// reply ran out while the call was being written.
func ParseCall(id, name, args string, cut bool) Call {
	call := Call{ID: id, Name: name, Args: json.RawMessage("{}")}
	text := strings.TrimSpace(strings.ToValidUTF8(args, "\uFFFD"))
	if !cut && (text == "" || text == "null") {
		return call
	}
	// Some servers encode the arguments twice.
	var inner string
	if strings.HasPrefix(text, `"`) && json.Unmarshal([]byte(text), &inner) == nil {
		text = strings.TrimSpace(inner)
	}
	var compact bytes.Buffer
	err := json.Compact(&compact, []byte(text))
	switch {
	case cut:
		call.Problem = "the reply reached its output limit, which cut the arguments short; do the work in smaller calls"
	case err == nil && text[0] == '{':
		call.Args = compact.Bytes()
		return call
	case err != nil:
		call.Problem = "the arguments are not valid JSON: " + err.Error()
	default:
		call.Problem = "the arguments must be a JSON object"
	}
	call.Raw = strings.ToValidUTF8(args, "\uFFFD")
	return call
}
