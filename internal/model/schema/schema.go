// Package schema makes JSON Schemas from Go types, and checks values against them.
package schema

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/hame/hame/internal/text"
)

// For returns the schema of a tool's arguments, a struct or a map.
func For[T any]() (json.RawMessage, error) {
	s, err := jsonschema.For[T](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		// JSON holds neither of these as a list of numbers.
		reflect.TypeFor[json.RawMessage](): {},
		reflect.TypeFor[[]byte]():          {Type: "string", ContentEncoding: "base64"},
	}})
	if err != nil {
		return nil, err
	}
	simplify(s)
	quoteFields(s, reflect.TypeFor[T]())
	if s.Type != "object" {
		return nil, fmt.Errorf("the arguments must be a struct, not %T", *new(T))
	}
	return json.Marshal(s)
}

// simplify drops "null" from lists of types: it costs tokens, and some
// providers refuse a list.
func simplify(s *jsonschema.Schema) {
	if s == nil {
		return
	}
	if len(s.Types) == 2 && s.Types[0] == "null" {
		s.Type = s.Types[1]
		s.Types = nil
	}
	simplify(s.Items)
	simplify(s.AdditionalProperties)
	for _, property := range s.Properties {
		simplify(property)
	}
}

// quoteFields makes strings of the fields that are tagged `json:",string"`, which the library overlooks.
func quoteFields(s *jsonschema.Schema, t reflect.Type) {
	if s == nil {
		return
	}
	switch t.Kind() {
	case reflect.Pointer:
		quoteFields(s, t.Elem())
	case reflect.Slice, reflect.Array:
		quoteFields(s.Items, t.Elem())
	case reflect.Map:
		quoteFields(s.AdditionalProperties, t.Elem())
	case reflect.Struct:
		for _, field := range reflect.VisibleFields(t) {
			tag := strings.Split(field.Tag.Get("json"), ",")
			name := cmp.Or(tag[0], field.Name)
			property := s.Properties[name]
			quoteFields(property, field.Type)
			if property != nil && slices.Contains(tag[1:], "string") && slices.Contains([]string{"integer", "number", "boolean"}, property.Type) {
				s.Properties[name] = &jsonschema.Schema{Type: "string", Description: strings.TrimSpace(property.Description + " (" + property.Type + ", in quotes)")}
			}
		}
	}
}

// Checker checks values against one schema.
type Checker struct{ resolved *jsonschema.Resolved }

// Compile prepares a schema. It never fetches a remote reference.
func Compile(raw json.RawMessage) (*Checker, error) {
	if err := text.CheckJSONSize("it", raw); err != nil {
		return nil, err
	}
	var s jsonschema.Schema
	if err := json.Unmarshal(raw, &s); err != nil {
		return nil, err
	}
	// The library knows two drafts, and refuses other spellings of their names.
	if strings.Contains(s.Schema, "/draft-0") {
		s.Schema = "http://json-schema.org/draft-07/schema#"
	} else {
		s.Schema = ""
	}
	resolved, err := s.Resolve(nil)
	// Most schemas have no reference, however it may be spelled.
	if err == nil && (bytes.Contains(raw, []byte(`"$`)) || bytes.Contains(raw, []byte(`\u0024`))) {
		err = checkReferences(&s)
	}
	return &Checker{resolved}, err
}

// UnknownType returns a name of a type in the schema that no value can have, or "".
func (c *Checker) UnknownType() string { return unknownType(c.resolved.Schema()) }

func unknownType(s *jsonschema.Schema) string {
	if s == nil {
		return ""
	}
	for _, name := range append([]string{s.Type}, s.Types...) {
		if !slices.Contains([]string{"", "object", "array", "string", "number", "integer", "boolean", "null"}, name) {
			return name
		}
	}
	inner := slices.Concat(s.AllOf, s.AnyOf, s.OneOf, s.PrefixItems, s.ItemsArray, []*jsonschema.Schema{s.Items, s.AdditionalProperties})
	for _, named := range []map[string]*jsonschema.Schema{s.Properties, s.PatternProperties, s.Defs, s.Definitions} {
		inner = slices.AppendSeq(inner, maps.Values(named))
	}
	for _, part := range inner {
		if name := unknownType(part); name != "" {
			return name
		}
	}
	return ""
}

// Check says how a JSON text fails to fit, or returns nil.
func (c *Checker) Check(raw []byte) error {
	if err := text.CheckJSONSize("it", raw); err != nil {
		return err
	}
	var value any
	if err := json.Unmarshal(raw, &value); err != nil {
		return fmt.Errorf("it is not JSON: %w", err)
	}
	if err := c.resolved.Validate(value); err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "validating root: "))
	}
	return nil
}

// Args checks a call's arguments. It first repairs what models often get wrong
// and can mean only one thing: null for an optional argument, and a number or
// a boolean in quotes.
func (c *Checker) Args(args json.RawMessage) (json.RawMessage, error) {
	err := c.Check(args)
	var fields map[string]json.RawMessage
	if err == nil || json.Unmarshal(args, &fields) != nil {
		return args, err
	}
	root := c.resolved.Schema()
	for name, value := range fields {
		var quoted string
		switch property := root.Properties[name]; {
		case property == nil:
		case string(value) == "null" && !slices.Contains(root.Required, name):
			delete(fields, name)
		case slices.Contains([]string{"integer", "number", "boolean"}, property.Type) &&
			json.Unmarshal(value, &quoted) == nil && json.Valid([]byte(quoted)):
			fields[name] = json.RawMessage(quoted)
		}
	}
	if repaired, _ := json.Marshal(fields); c.Check(repaired) == nil {
		return Compact(repaired), nil
	}
	return args, err
}

// Compact returns JSON without its optional white space.
func Compact(raw json.RawMessage) json.RawMessage {
	var out bytes.Buffer
	if json.Compact(&out, raw) != nil {
		return raw
	}
	return out.Bytes()
}

// Equal reports whether two JSON texts differ in white space at most.
func Equal(a, b json.RawMessage) bool {
	return bytes.Equal(a, b) || bytes.Equal(Compact(a), Compact(b))
}

// Extract returns the JSON in a model's answer, which may stand in a code
// fence, on lines of its own or after a colon. JSON within a sentence is only
// spoken of, as in a refusal. It returns the answer itself if it finds none.
func Extract(answer string) string {
	answer = strings.TrimSpace(answer)
	candidates := []string{answer}
	if _, fenced, ok := strings.Cut(answer, "```"); ok {
		fenced, _, _ = strings.Cut(fenced, "```")
		candidates = append(candidates, strings.TrimSpace(strings.TrimPrefix(fenced, "json")))
	}
	start := strings.IndexAny(answer, "{[")
	end := strings.LastIndexAny(answer, "}]") + 1
	if 0 <= start && start < end && standsApart(answer[:start], answer[end:]) {
		candidates = append(candidates, answer[start:end])
	}
	for _, candidate := range candidates {
		if json.Valid([]byte(candidate)) {
			return candidate
		}
	}
	return answer
}

// standsApart reports whether what lies between two texts is no part of a sentence.
func standsApart(before, after string) bool {
	lineBefore := strings.Trim(before[strings.LastIndexByte(before, '\n')+1:], " \t`*")
	lineAfter, _, _ := strings.Cut(after, "\n")
	return (lineBefore == "" || strings.HasSuffix(lineBefore, ":")) && strings.Trim(lineAfter, " \t\r`*.") == ""
}
