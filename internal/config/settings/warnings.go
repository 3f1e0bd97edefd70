package settings

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

func (s *Settings) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(s.Warnings, warning) {
		s.Warnings = append(s.Warnings, warning)
	}
}

func (s *Settings) warnUnknown(f *File, key string) {
	s.warn("%s: the setting %q is unknown, and is ignored", f.Path, key)
}

// warnOfUnknownKeys names the first key under key for which the type of v has no place.
func (s *Settings) warnOfUnknownKeys(f *File, key string, v any) {
	raw, ok := f.Keys[key]
	if !ok {
		return
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(reflect.New(reflect.TypeOf(v).Elem()).Interface()); err != nil {
		if unknown, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
			s.warnUnknown(f, key+"."+strings.Trim(unknown, `"`))
		}
	}
}

// warnOfDuplicateKeys names keys that stand twice in one object: the earlier may hold deny rules.
func (s *Settings) warnOfDuplicateKeys(f *File) {
	root, _ := hujson.Parse(f.plain) // It has been parsed before.
	for value := range root.All() {
		object, ok := value.Value.(*hujson.Object)
		if !ok {
			continue
		}
		seen := map[string]bool{}
		for _, member := range object.Members {
			name := member.Name.Value.(hujson.Literal).String()
			if seen[name] {
				line := bytes.Count(f.plain[:member.Name.StartOffset], []byte("\n")) + 1
				s.warn("%s: line %d: %q is given again, and the earlier one is ignored; join them", f.Path, line, name)
				break
			}
			seen[name] = true
		}
	}
}

// asWritten turns a path of Go fields into the keys that stand for them.
func asWritten(fields string) string {
	keys := strings.Split(fields, ".")
	for i, key := range keys {
		if key == strings.ToUpper(key) {
			keys[i] = strings.ToLower(key)
		} else {
			keys[i] = strings.ToLower(key[:1]) + key[1:]
		}
	}
	return strings.Join(keys, ".")
}
