package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/hame/hame/internal/config/mcpconfig"
	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/feature/hooks"
	"github.com/hame/hame/internal/feature/subagents"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/provider"
)

// document is a settings file. Each key has the type that its feature decodes.
type document struct {
	Schema                                   string `json:"$schema"`
	Version, Retries                         int
	Model, Effort, Theme, Notify, Verify     string
	Aliases, Roles, Env                      map[string]string
	Fallback                                 []string
	Router                                   []settings.Route
	Context                                  settings.Context
	Permissions                              settings.Permissions
	Hooks                                    map[string][]hooks.Group
	DisableAllHooks, LanguageServers, Memory bool
	Providers                                map[string]provider.Custom
	Models                                   map[string]llm.Info
	Budget                                   settings.Budget
	IdleTimeout                              settings.Duration
	Sandbox                                  settings.OwnSandbox
	Monitor                                  settings.Monitor
	Provenance                               settings.Provenance
	MCPServers                               map[string]mcpconfig.Entry
	Search                                   settings.Search
	Agents                                   subagents.Limits
	RemoteAgents                             map[string]settings.RemoteAgent
	Undo                                     settings.Undo
}

// builder makes a schema from a type and the descriptions of its fields.
type builder struct {
	// unused holds the descriptions that no field has taken, by path in lower case.
	unused map[string]key
	err    error
}

// settingsSchema fails unless the fields, their descriptions and the keys that hame knows agree.
func settingsSchema(keys []key) (*jsonschema.Schema, error) {
	b := &builder{unused: map[string]key{}}
	for _, k := range keys {
		b.unused[strings.ToLower(k.path)] = k
	}
	schema := b.shape(reflect.TypeFor[document](), "")
	for _, k := range b.unused {
		b.fail("%s is described, but the code has no such setting", k.path)
	}
	if have, want := slices.Sorted(maps.Keys(schema.Properties)), slices.Sorted(slices.Values(settings.Keys())); !slices.Equal(have, want) {
		b.fail("the schema has the keys %v, and package settings %v", have, want)
	}
	schema.Schema = "http://json-schema.org/draft-07/schema#"
	schema.Title = "hame's settings"
	schema.Extra = map[string]any{"allowComments": true, "allowTrailingCommas": true}
	return schema, b.err
}

func (b *builder) fail(format string, args ...any) {
	b.err = errors.Join(b.err, fmt.Errorf("dev/reference: "+format, args...))
}

// shape widens a type's schema where its decoder takes more than one form.
func (b *builder) shape(t reflect.Type, path string) *jsonschema.Schema {
	switch strings.ToLower(path) {
	case "env.name", "mcpservers.name.env.name":
		return &jsonschema.Schema{Types: []string{"string", "number", "boolean"}}
	case "mcpservers.name.timeout":
		return &jsonschema.Schema{Type: "number"}
	case "mcpservers.name.oauth":
		return anyOf(&jsonschema.Schema{Type: "boolean"}, b.object(reflect.TypeFor[mcpconfig.OAuth](), path))
	case "models.name.price.long":
		return &jsonschema.Schema{Type: "object"} // Another price, which has the same keys.
	case "monitor":
		return anyOf(&jsonschema.Schema{Type: "string"}, b.object(t, path))
	case "fallback", "router", "mcpservers.name.command":
		one := b.plain(t.Elem(), path)
		return anyOf(&jsonschema.Schema{Type: "array", Items: one}, one.CloneSchemas())
	case "hooks":
		schema := b.plain(t, path)
		schema.PropertyNames = &jsonschema.Schema{Enum: enum(hooks.Events())}
		return schema
	}
	return b.plain(t, path)
}

func (b *builder) plain(t reflect.Type, path string) *jsonschema.Schema {
	switch t {
	case reflect.TypeFor[settings.Duration]():
		return &jsonschema.Schema{Type: "string", Pattern: `^([0-9.]+(ns|us|ms|s|m|h))+$`}
	case reflect.TypeFor[json.Number]():
		return &jsonschema.Schema{Type: "number"}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return b.plain(t.Elem(), path)
	case reflect.Struct:
		return b.object(t, path)
	case reflect.Slice:
		return &jsonschema.Schema{Type: "array", Items: b.plain(t.Elem(), path)}
	case reflect.Map:
		return &jsonschema.Schema{Type: "object", AdditionalProperties: b.shape(t.Elem(), path+".NAME")}
	case reflect.String, reflect.Interface:
		return &jsonschema.Schema{Type: "string"}
	case reflect.Bool:
		return &jsonschema.Schema{Type: "boolean"}
	case reflect.Int, reflect.Int64:
		return &jsonschema.Schema{Type: "integer"}
	case reflect.Float64:
		return &jsonschema.Schema{Type: "number"}
	}
	b.fail("%s has the type %s, which has no schema", path, t)
	return &jsonschema.Schema{}
}

// object matches fields to keys in any case, as encoding/json does.
func (b *builder) object(t reflect.Type, path string) *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}}
	// A server may also be written in any other agent's shape.
	open := t == reflect.TypeFor[mcpconfig.Entry]()
	if !open {
		schema.AdditionalProperties = &jsonschema.Schema{Not: &jsonschema.Schema{}}
	}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		at := strings.ToLower(strings.TrimPrefix(path+"."+cmp.Or(name, field.Name), "."))
		if !field.IsExported() || field.Anonymous || name == "-" || slices.Contains(derivedFacts(), at) {
			continue
		}
		if k, ok := b.unused[at]; ok {
			delete(b.unused, at)
			schema.Properties[k.name()] = k.describe(b.shape(field.Type, k.path))
		} else if !open {
			b.fail("describe %s in keys.go", at)
		}
	}
	return schema
}

func (k key) describe(schema *jsonschema.Schema) *jsonschema.Schema {
	schema.Description = k.about
	if k.choices != "" {
		schema.Enum = enum(strings.Fields(k.choices))
	}
	return schema
}

func anyOf(forms ...*jsonschema.Schema) *jsonschema.Schema { return &jsonschema.Schema{AnyOf: forms} }

func enum(words []string) (values []any) {
	for _, word := range words {
		values = append(values, word)
	}
	return values
}
