package otlp

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
)

// message is a protocol buffer, kept so that it can be written as that or as JSON.
type message []field

// field holds a string, an id as bytes, an int, an int64, a bool, a float64, a
// time, a message or a list of messages.
type field struct {
	number int
	name   string
	value  any
}

func (m message) proto(out []byte) []byte {
	const varint, fixed64, sized = 0, 1, 2
	for _, f := range m {
		tag := func(kind int) []byte { return binary.AppendUvarint(out, uint64(f.number<<3|kind)) }
		bytes := func(data []byte) []byte { return append(binary.AppendUvarint(tag(sized), uint64(len(data))), data...) }
		switch v := f.value.(type) {
		case string:
			out = bytes([]byte(strings.ToValidUTF8(v, "\uFFFD")))
		case []byte:
			out = bytes(v)
		case int:
			out = binary.AppendUvarint(tag(varint), uint64(v))
		case int64:
			out = binary.AppendUvarint(tag(varint), uint64(v))
		case bool:
			out = append(tag(varint), map[bool]byte{true: 1}[v])
		case float64:
			out = binary.LittleEndian.AppendUint64(tag(fixed64), math.Float64bits(v))
		case time.Time:
			out = binary.LittleEndian.AppendUint64(tag(fixed64), uint64(v.UnixNano()))
		case message:
			out = bytes(v.proto(nil))
		case []message:
			for _, item := range v {
				out = bytes(item.proto(nil))
			}
		}
	}
	return out
}

// plain gives the message in OTLP's JSON form: ids in hex, 64 bits in strings.
func (m message) plain() map[string]any {
	object := map[string]any{}
	for _, f := range m {
		switch v := f.value.(type) {
		case []byte:
			f.value = hex.EncodeToString(v)
		case int64:
			f.value = strconv.FormatInt(v, 10)
		case time.Time:
			f.value = strconv.FormatInt(v.UnixNano(), 10)
		case message:
			f.value = v.plain()
		case []message:
			list := make([]any, len(v))
			for i, item := range v {
				list[i] = item.plain()
			}
			f.value = list
		}
		object[f.name] = f.value
	}
	return object
}

func keyValues(attributes []attribute.KeyValue) (all []message) {
	for _, a := range attributes {
		all = append(all, message{{1, "key", string(a.Key)}, {2, "value", anyValue(a.Value)}})
	}
	return all
}

func anyValue(v attribute.Value) message {
	switch v.Type() {
	case attribute.BOOL:
		return message{{2, "boolValue", v.AsBool()}}
	case attribute.INT64:
		return message{{3, "intValue", v.AsInt64()}}
	case attribute.FLOAT64:
		return message{{4, "doubleValue", v.AsFloat64()}}
	case attribute.STRINGSLICE:
		var values []message
		for _, s := range v.AsStringSlice() {
			values = append(values, anyValue(attribute.StringValue(s)))
		}
		return message{{5, "arrayValue", message{{1, "values", values}}}}
	}
	return message{{1, "stringValue", v.AsString()}}
}
