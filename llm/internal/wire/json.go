package wire

import (
	"bytes"
	"encoding/json"
	"strconv"
	"unicode/utf8"
)

// Object is a JSON object. Its keys are written in sorted order.
type Object = map[string]any

// Marshal writes value as JSON that every server accepts: valid UTF-8, with no
// half of a surrogate pair. Any raw JSON within value must be valid.
func Marshal(value any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(value) != nil {
		return []byte("null")
	}
	data := out.Bytes()[:out.Len()-1]
	if !utf8.Valid(data) {
		data = bytes.ToValidUTF8(data, []byte("\uFFFD"))
	}
	repairSurrogates(data)
	return data
}

func repairSurrogates(data []byte) {
	for {
		i := bytes.IndexByte(data, '\\')
		if i < 0 {
			return
		}
		data = data[i:]
		switch half := surrogate(data); {
		case half == 0xD800 && surrogate(data[6:]) == 0xDC00:
			data = data[12:]
		case half != 0:
			data = data[copy(data, `\ufffd`):]
		default:
			data = data[2:]
		}
	}
}

// surrogate returns 0xD800 or 0xDC00 if data starts with such an escape.
func surrogate(data []byte) uint64 {
	if len(data) < 6 || data[0] != '\\' || data[1] != 'u' {
		return 0
	}
	if code, _ := strconv.ParseUint(string(data[2:6]), 16, 16); code >= 0xD800 && code <= 0xDFFF {
		return code & 0xFC00
	}
	return 0
}

// Items writes values as the inside of a JSON array.
func Items(values []Object) []byte {
	if len(values) == 0 {
		return nil
	}
	data := Marshal(values)
	return data[1 : len(data)-1]
}

// Open starts a body: the fields of head, which must have some, then tools if
// there are any, and then the start of the list that holds the history. That
// comes last so that each body extends the one before it.
func Open(body *bytes.Buffer, head Object, tools []byte, list string) {
	fields := Marshal(head)
	body.Write(fields[:len(fields)-1])
	if tools != nil {
		body.WriteString(`,"tools":`)
		body.Write(tools)
	}
	body.WriteString(`,"` + list + `":[`)
}

// Append adds items, if there are any, to the list that body ends in.
func Append(body *bytes.Buffer, items []byte) {
	if len(items) > 0 {
		Comma(body)
		body.Write(items)
	}
}

// Comma prepares the list that body ends in for another item.
func Comma(body *bytes.Buffer) {
	if body.Bytes()[body.Len()-1] != '[' {
		body.WriteByte(',')
	}
}

// Mark puts a cache mark in the object that ends n bytes before the end of body.
func Mark(body *bytes.Buffer, n int) {
	tail := string(body.Bytes()[body.Len()-n-1:])
	body.Truncate(body.Len() - n - 1)
	body.WriteString(`,"cache_control":{"type":"ephemeral"}` + tail)
}
