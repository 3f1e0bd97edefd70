package schema

import (
	"errors"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// checkReferences refuses a schema such as {"$ref": "#"}, which comes back to itself without
// going deeper into the value. The library would follow it until the stack overflows,
// which ends the whole process.
func checkReferences(root *jsonschema.Schema) error {
	r := references{nodes: map[*jsonschema.Schema]*node{}, named: map[string][]*node{}}
	r.named[""] = []*node{r.add(root, &url.URL{})}
	for _, n := range r.nodes {
		if r.loops(n) {
			return errors.New("it refers to itself without end, or to nothing; a $ref may lead back only from a property or an item")
		}
	}
	return nil
}

type references struct {
	nodes map[*jsonschema.Schema]*node
	// named has the schemas by their $id or anchor, as absolute addresses, and by "#" and
	// their dynamic anchor.
	named map[string][]*node
}

type node struct {
	*jsonschema.Schema
	base *url.URL
	// parts are by their JSON Pointer from here. sameValue are those that judge this one's value.
	parts         map[string]*node
	sameValue     []*node
	entered, left bool
}

func (r references) add(s *jsonschema.Schema, base *url.URL) *node {
	n := &node{Schema: s, base: base, parts: map[string]*node{}}
	r.nodes[s] = n
	if id, err := url.Parse(s.ID); err == nil && s.ID != "" {
		n.base = base.ResolveReference(id)
		r.name(n, address(n.base, n.base.Fragment))
	}
	if s.Anchor != "" {
		r.name(n, address(n.base, s.Anchor))
	}
	if s.DynamicAnchor != "" {
		r.name(n, address(n.base, s.DynamicAnchor))
		r.name(n, "#"+s.DynamicAnchor)
	}
	sameValue, deeper := subschemas(s)
	for pointer, part := range sameValue {
		n.parts[pointer] = r.add(part, n.base)
	}
	n.sameValue = slices.Collect(maps.Values(n.parts))
	for pointer, part := range deeper {
		n.parts[pointer] = r.add(part, n.base)
	}
	return n
}

func (r references) name(n *node, name string) { r.named[name] = append(r.named[name], n) }

func address(base *url.URL, anchor string) string {
	named := *base
	named.Fragment = anchor
	return named.String()
}

func (r references) loops(n *node) bool {
	if n.entered {
		return !n.left
	}
	n.entered = true
	next := slices.Concat(n.sameValue, r.targets(n, n.Ref), r.targets(n, n.DynamicRef))
	if _, anchor, _ := strings.Cut(n.DynamicRef, "#"); anchor != "" {
		next = append(next, r.named["#"+anchor]...)
	}
	found := slices.ContainsFunc(next, r.loops)
	n.left = true
	return found
}

func (r references) targets(from *node, ref string) (found []*node) {
	to, err := url.Parse(ref)
	if err != nil || ref == "" {
		return nil
	}
	document := from.base.ResolveReference(to)
	if !strings.HasPrefix(to.Fragment, "/") {
		return r.named[address(document, to.Fragment)]
	}
	for _, n := range r.named[address(document, "")] {
		pointer := ""
		for step := range strings.SplitSeq(to.Fragment[1:], "/") {
			pointer += "/" + strings.NewReplacer("~1", "/", "~0", "~").Replace(step)
			if part := n.parts[pointer]; part != nil {
				n = part
				pointer = ""
			}
		}
		if pointer != "" {
			n = from // The library takes some pointers that lead nowhere, or are misspelled. Count them as loops.
		}
		found = append(found, n)
	}
	return found
}

type schemas = map[string]*jsonschema.Schema

// subschemas returns those that judge the same value as s, and the others.
func subschemas(s *jsonschema.Schema) (sameValue, deeper schemas) {
	sameValue = byPointer(
		schemas{"not": s.Not, "if": s.If, "then": s.Then, "else": s.Else},
		map[string][]*jsonschema.Schema{"allOf": s.AllOf, "anyOf": s.AnyOf, "oneOf": s.OneOf},
		map[string]schemas{"dependentSchemas": s.DependentSchemas, "dependencies": s.DependencySchemas})
	deeper = byPointer(
		schemas{
			"items": s.Items, "additionalItems": s.AdditionalItems, "unevaluatedItems": s.UnevaluatedItems, "contains": s.Contains,
			"additionalProperties": s.AdditionalProperties, "unevaluatedProperties": s.UnevaluatedProperties,
			"propertyNames": s.PropertyNames, "contentSchema": s.ContentSchema,
		},
		map[string][]*jsonschema.Schema{"items": s.ItemsArray, "prefixItems": s.PrefixItems},
		map[string]schemas{"properties": s.Properties, "patternProperties": s.PatternProperties, "$defs": s.Defs, "definitions": s.Definitions})
	return sameValue, deeper
}

func byPointer(single schemas, lists map[string][]*jsonschema.Schema, named map[string]schemas) schemas {
	all := schemas{}
	for keyword, s := range single {
		if s != nil {
			all["/"+keyword] = s
		}
	}
	for keyword, list := range lists {
		for i, s := range list {
			all["/"+keyword+"/"+strconv.Itoa(i)] = s
		}
	}
	for keyword, byName := range named {
		for name, s := range byName {
			all["/"+keyword+"/"+name] = s
		}
	}
	return all
}
