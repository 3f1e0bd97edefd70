// Package frontmatter reads Markdown with YAML front matter as people write it,
// which is often not valid YAML. A broken field does not spoil the others.
package frontmatter

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/model/media"
	"github.com/hame/hame/llm"
)

// MaxSize bounds a file, and maxField the part of one field that YAML gets.
const (
	MaxSize  = 4 << 20
	maxField = 64 << 10
)

// Document is a file's fields and its body.
type Document struct {
	// Text is the whole file, and Body what follows the front matter.
	Text, Body string
	// fields holds each top-level key, in lower case, with all after its colon.
	fields map[string]string
}

// Read reads a file in any encoding that has a BOM, with any line ends.
func Read(path string) (Document, error) {
	data, err := settings.ReadFile(path, MaxSize)
	if err != nil || len(data) == 0 {
		return Document{}, err
	}
	part, err := media.Part(path, data)
	if err != nil || part.Kind != llm.KindText {
		return Document{}, errors.New(path + " is not text")
	}
	return Parse(part.Text), nil
}

// Parse splits a text into fields and body. Without front matter it is all body. So is
// prose between two "---" lines, which only looks like front matter.
func Parse(text string) Document {
	text = strings.TrimSpace(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(text, "\ufeff")))
	first, rest, _ := strings.Cut(text, "\n")
	if isRule(strings.TrimSpace(first)) {
		at := 0
		for line := range strings.Lines(rest) {
			if mark := strings.TrimRight(line, " \t\n"); isRule(mark) || mark == "..." {
				if fields := fieldsOf(rest[:at]); len(fields) > 0 || strings.TrimSpace(rest[:at]) == "" {
					return Document{Text: text, Body: strings.TrimSpace(rest[at+len(line):]), fields: fields}
				}
				break
			}
			at += len(line)
		}
	}
	return Document{Text: text, Body: text}
}

func isRule(line string) bool { return len(line) >= 3 && strings.Trim(line, "-") == "" }

// fieldsOf starts a field at each key that is no further in than the first line.
func fieldsOf(head string) map[string]string {
	head = strings.TrimLeft(head, "\n")
	indent := head[:len(head)-len(strings.TrimLeft(head, " \t"))]
	lines := map[string][]string{}
	key := ""
	for line := range strings.Lines(head) {
		line = strings.TrimPrefix(line, indent)
		if name, value, found := strings.Cut(line, ":"); found && isKey(name) && !strings.HasPrefix(value, "//") {
			key = strings.ToLower(strings.Trim(name, `"' `))
			lines[key] = []string{strings.TrimLeft(value, "\u00a0")}
		} else if key != "" && !strings.HasPrefix(line, "#") {
			lines[key] = append(lines[key], line)
		}
	}
	fields := map[string]string{}
	for key := range lines {
		fields[key] = strings.Join(lines[key], "")
	}
	return fields
}

func isKey(name string) bool {
	word := strings.Trim(strings.TrimRight(name, " "), `"'`)
	return word != "" && word[0] != '-' && strings.Trim(strings.ToLower(word), "abcdefghijklmnopqrstuvwxyz0123456789_-") == ""
}

// node returns the field as YAML, or nil if it is not that.
func (d Document) node(key string) *yaml.Node {
	raw := d.fields[strings.ToLower(key)]
	var root yaml.Node
	var spaced strings.Builder // YAML takes no tab for indentation.
	for line := range strings.Lines(raw) {
		rest := strings.TrimLeft(line, "\t")
		spaced.WriteString(strings.Repeat("  ", len(line)-len(rest)) + rest)
	}
	if len(raw) > maxField || yaml.Unmarshal([]byte("k: "+spaced.String()), &root) != nil || len(root.Content) != 1 || len(root.Content[0].Content) != 2 {
		return nil
	}
	return root.Content[0].Content[1]
}

// JSON returns a field of any shape, with the keys of its maps in the order written, or
// nil if it is missing, [] or {}. It is for guards, so what is no YAML is an error.
func (d Document) JSON(key string) (json.RawMessage, error) {
	if !d.Has(key) {
		return nil, nil
	}
	node := d.node(key)
	if node == nil || node.Tag == "!!null" {
		return nil, fmt.Errorf("its field %q is empty or is not valid YAML; check the indentation and the quotes", key)
	}
	if node.Kind != yaml.ScalarNode && node.Kind != yaml.AliasNode && len(node.Content) == 0 {
		return nil, nil
	}
	return toJSON(node)
}

func toJSON(node *yaml.Node) (json.RawMessage, error) {
	if node.Kind == yaml.AliasNode {
		return nil, errors.New("its front matter has the alias *" + node.Value + "; write it out, or put it in quotes")
	} else if node.Kind == yaml.ScalarNode {
		var value any
		if err := node.Decode(&value); err != nil {
			return nil, err
		}
		return json.Marshal(value)
	}
	var items []string
	for i, item := range node.Content {
		raw, err := toJSON(item)
		if err != nil {
			return nil, err
		}
		if node.Kind != yaml.MappingNode {
			items = append(items, string(raw))
		} else if i%2 == 1 {
			name, _ := json.Marshal(node.Content[i-1].Value)
			items = append(items, string(name)+":"+string(raw))
		}
	}
	if node.Kind == yaml.MappingNode {
		return []byte("{" + strings.Join(items, ",") + "}"), nil
	}
	return []byte("[" + strings.Join(items, ",") + "]"), nil
}

// Switches returns a field that is a map of names to yes or no, or else nil.
func (d Document) Switches(key string) map[string]bool {
	node := d.node(key)
	if node == nil || node.Kind != yaml.MappingNode {
		return nil
	}
	all := map[string]bool{}
	for i := 0; i+1 < len(node.Content); i += 2 {
		all[node.Content[i].Value] = slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(node.Content[i+1].Value))
	}
	return all
}

// Has reports whether the field is there at all.
func (d Document) Has(key string) bool {
	_, ok := d.fields[strings.ToLower(key)]
	return ok
}

// String returns a field as text. Unless it is quoted or a block, it is taken as
// written, so that a colon or a # does not cut it short.
func (d Document) String(key string) string {
	raw := strings.TrimSpace(d.fields[strings.ToLower(key)])
	if raw != "" && strings.Contains(`"'|>`, raw[:1]) {
		if node := d.node(key); node != nil && node.Kind == yaml.ScalarNode {
			return strings.TrimSpace(node.Value)
		}
		if first, block, _ := strings.Cut(raw, "\n"); strings.Trim(first, "|>+- ") == "" { // wrongly indented
			raw = block
		}
	}
	return strings.Join(strings.Fields(raw), " ")
}

// Word is String for a field that holds a name, which a comment may follow.
func (d Document) Word(key string) string {
	if node := d.node(key); node != nil && node.Kind == yaml.ScalarNode {
		return strings.TrimSpace(node.Value)
	}
	return d.String(key)
}

// Bool returns a field that says yes or no in any usual way, or else otherwise.
func (d Document) Bool(key string, otherwise bool) bool {
	switch strings.ToLower(d.Word(key)) {
	case "true", "yes", "on", "1":
		return true
	case "false", "no", "off", "0":
		return false
	}
	return otherwise
}

// List returns a YAML list, the keys of a map that are true, or text split at
// commas and spaces outside brackets.
func (d Document) List(key string) (items []string) {
	node := d.node(key)
	if node == nil || node.Kind == yaml.ScalarNode {
		text := d.Word(key)
		if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
			text = text[1 : len(text)-1]
		}
		return split(text)
	}
	for i, item := range node.Content {
		isListItem := node.Kind == yaml.SequenceNode && item.Value != ""
		isTrueKey := i%2 == 0 && i+1 < len(node.Content) && node.Content[i+1].Value == "true"
		if isListItem || isTrueKey {
			items = append(items, item.Value)
		}
	}
	return items
}

func split(text string) (items []string) {
	depth := 0
	start := 0
	for i, r := range text + "," {
		switch {
		case r == '(' || r == '{':
			depth++
		case r == ')' || r == '}':
			depth--
		case (r == ',' || r == ' ') && (depth <= 0 || i == len(text)):
			if item := strings.Trim(text[start:i], `"'`); item != "" && item != "-" {
				items = append(items, item)
			}
			start = i + 1
		}
	}
	return items
}

// Among returns those of the keys that the front matter has.
func (d Document) Among(keys ...string) (present []string) {
	for _, key := range keys {
		if d.Has(key) {
			present = append(present, key)
		}
	}
	return present
}

// UnusedInSkill returns the fields of a skill or a command that change what it does in
// Claude Code, and nothing here.
func (d Document) UnusedInSkill() []string {
	return d.Among("context", "agent", "background", "effort", "paths", "shell")
}
