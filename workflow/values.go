package workflow

import (
	"crypto/sha256"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// box makes an object of an input that is none, since a call's arguments must be one.
type box[T any] struct {
	Input T `json:"input"`
}

// argsOf writes a step's input as the arguments of its call.
func argsOf(in any) (args json.RawMessage, boxed bool, err error) {
	args, err = json.Marshal(in)
	if err != nil || args[0] == '{' {
		return args, false, err
	}
	args, err = json.Marshal(box[json.RawMessage]{args})
	return args, true, err
}

// inputOf reads what argsOf wrote.
func inputOf[In any](args json.RawMessage, boxed bool) (In, error) {
	var b box[In]
	var target any = &b.Input
	if boxed {
		target = &b
	}
	err := json.Unmarshal(args, target)
	return b.Input, err
}

// encode writes a step's result as a tool would: a string as it is, and any
// other value as JSON.
func encode[Out any](out Out) (string, error) {
	if text, ok := any(&out).(*string); ok {
		return *text, nil
	}
	encoded, err := json.Marshal(&out)
	return string(encoded), err
}

func decode[Out any](text string) (out Out, _ error) {
	if target, ok := any(&out).(*string); ok {
		*target = text
		return out, nil
	}
	err := json.Unmarshal([]byte(text), &out)
	return out, err
}

// shapeOf fingerprints the JSON form of a type. Without it, a result that was
// logged before a field was added would be read with that field zero. It fails
// for a type that would lose data in the log.
func shapeOf[T any]() (string, error) {
	described, err := describe(reflect.TypeFor[T](), nil)
	sum := sha256.Sum256([]byte(described))
	return fmt.Sprintf("%x", sum[:6]), err
}

// describe leaves out what JSON does not hold: the names of types, and the
// order of fields. outer lists the types that t is part of.
func describe(t reflect.Type, outer []reflect.Type) (string, error) {
	if depth := slices.Index(outer, t); depth >= 0 {
		return fmt.Sprint("recursive ", depth), nil
	}
	outer = append(outer, t)
	pointer := reflect.PointerTo(t)
	if pointer.Implements(reflect.TypeFor[json.Unmarshaler]()) || pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) {
		return t.String(), nil // only its own methods know its form
	}
	switch t.Kind() {
	case reflect.Struct:
		return describeFields(t, outer)
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		element, err := describe(t.Elem(), outer)
		return t.Kind().String() + " of " + element, err
	case reflect.Interface:
		if t.NumMethod() == 0 {
			return "any", nil
		}
	case reflect.Chan, reflect.Func, reflect.Complex64, reflect.Complex128, reflect.UnsafePointer:
	default:
		return t.Kind().String(), nil
	}
	return "", fmt.Errorf("JSON cannot hold a %v", t)
}

func describeFields(t reflect.Type, outer []reflect.Type) (string, error) {
	var fields []string
	for field := range t.Fields() {
		tag := field.Tag.Get("json")
		if tag == "-" {
			continue
		}
		embedsStruct := field.Anonymous && field.Type.Kind() == reflect.Struct
		if !field.IsExported() && !embedsStruct {
			return "", fmt.Errorf("JSON would lose the field %s of %v: export it, or tag it `json:\"-\"`", field.Name, t)
		}
		described, err := describe(field.Type, outer)
		if err != nil {
			return "", err
		}
		name, _, _ := strings.Cut(tag, ",")
		if name == "" && !embedsStruct {
			name = field.Name
		}
		fields = append(fields, fmt.Sprintf("%q: %s", name, described))
	}
	slices.Sort(fields)
	return "{" + strings.Join(fields, ", ") + "}", nil
}
