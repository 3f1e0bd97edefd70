package texttools

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/hame/hame/llm"
)

const (
	callOpen      = "<tool_call>"
	callClose     = "</tool_call>"
	functionOpen  = "<function="
	functionClose = "</function>"
	// unnamed stands for the name of a call that is too broken to have one.
	unnamed = "invalid_call"
)

// Recover returns msg itself, or a copy in which the calls that the model
// wrote as text are call parts, without ids. A malformed call, or one to an
// unknown tool, has a Problem. A message that holds real calls is left alone.
//
// A tag is quoted, and stays text, if it is in code or a block quote, follows
// words that present it as an example, or sits in the middle of a sentence.
func Recover(msg *llm.Message, tools []llm.Tool) *llm.Message {
	if len(tools) == 0 || slices.ContainsFunc(msg.Parts, func(p llm.Part) bool { return p.Call != nil }) {
		return msg
	}
	text := msg.Text()
	prose, calls := extract(text, tools)
	if len(calls) == 0 {
		return msg
	}
	out := msg.Clone()
	out.Parts = slices.DeleteFunc(out.Parts, func(p llm.Part) bool { return p.Kind == llm.KindText })
	if prose != "" {
		out.Parts = append(out.Parts, llm.Text(prose))
	}
	for _, call := range calls {
		out.Parts = append(out.Parts, llm.Part{Kind: llm.KindCall, Call: &call})
	}
	return out
}

// extract splits text into the calls in it and the prose around them.
func extract(text string, tools []llm.Tool) (string, []llm.Call) {
	if !strings.Contains(text, callOpen) && !strings.Contains(text, functionOpen) {
		return text, nil
	}
	var prose strings.Builder
	var calls []llm.Call
	var where position
	for text != "" {
		if !startsCall(text) || where.quoted() {
			n := where.advance(text)
			prose.WriteString(text[:n])
			text = text[n:]
			continue
		}
		body, rest, ok := block(text)
		if !ok {
			n := where.advance(text)
			prose.WriteString(text[:n])
			text = text[n:]
			continue
		}
		if where.presents() || continuesSentence(rest) {
			prose.WriteString(text[:len(text)-len(rest)])
			where.line = append(where.line, " "...)
		} else {
			calls = append(calls, parseBlock(body, tools)...)
			where = position{}
		}
		text = rest
		// What follows a made-up result was written without knowing the real one.
		if len(calls) > 0 && strings.HasPrefix(strings.TrimSpace(text), resultOpen) {
			break
		}
	}
	return strings.TrimSpace(prose.String()), calls
}

func startsCall(text string) bool {
	return strings.HasPrefix(text, callOpen) || strings.HasPrefix(text, functionOpen)
}

func continuesSentence(rest string) bool {
	line, _, _ := strings.Cut(rest, "\n")
	line = strings.TrimSpace(line)
	return line != "" && line[0] != '<'
}

// block splits off the call that text starts with. A tag that no call follows
// is only a mention of the tag.
func block(text string) (body, rest string, ok bool) {
	inner, tagged := strings.CutPrefix(text, callOpen)
	if !tagged {
		if end := strings.Index(text, functionClose); end >= 0 {
			end += len(functionClose)
			// Some models close a tag that they never opened.
			if after, stray := strings.CutPrefix(strings.TrimSpace(text[end:]), callClose); stray {
				return text[:end], after, true
			}
			return text[:end], text[end:], true
		}
		_, after, _ := strings.Cut(text, ">")
		after = strings.TrimSpace(after)
		return text, "", after == "" || after[0] == '{' || after[0] == '<'
	}
	inner = strings.TrimLeft(inner, " \t\r\n")
	// Read JSON first, since its strings may hold the closing tag.
	decoder := json.NewDecoder(strings.NewReader(inner))
	var value json.RawMessage
	if decoder.Decode(&value) == nil {
		after := strings.TrimSpace(inner[decoder.InputOffset():])
		if rest, closed := strings.CutPrefix(after, callClose); closed || after == "" {
			return string(value), rest, true
		}
	}
	body, rest, closed := strings.Cut(inner, callClose)
	return body, rest, closed && !strings.HasPrefix(body, "and ") || inner != "" && strings.ContainsRune("{[<", rune(inner[0]))
}

func parseBlock(body string, tools []llm.Tool) []llm.Call {
	body = strings.TrimSpace(body)
	var calls []llm.Call
	var list []json.RawMessage
	switch {
	case strings.HasPrefix(body, functionOpen):
		for strings.HasPrefix(body, functionOpen) {
			one, rest, closed := strings.Cut(body, functionClose)
			calls = append(calls, parseFunction(one, closed, tools))
			body = strings.TrimSpace(rest)
		}
	case json.Unmarshal([]byte(body), &list) == nil:
		for _, item := range list {
			calls = append(calls, parseJSON(string(item)))
		}
	default:
		calls = append(calls, parseJSON(body))
	}
	for i := range calls {
		checkName(&calls[i], tools)
	}
	return calls
}

func broken(name, raw, problem string) llm.Call {
	return llm.Call{Name: name, Args: json.RawMessage("{}"), Raw: strings.ToValidUTF8(raw, "\uFFFD"), Problem: problem}
}

func parseJSON(text string) llm.Call {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal([]byte(text), &fields); err != nil {
		_, name, _ := strings.Cut(text, `"name"`)
		name, _, _ = strings.Cut(strings.TrimLeft(name, `: "`), `"`)
		return broken(name, text, `the call is not valid JSON of the form {"name": ..., "arguments": {...}}: `+err.Error())
	}
	if function := fields["function"]; len(fields["name"]) == 0 && len(function) > 0 && function[0] == '{' {
		fields = nil
		_ = json.Unmarshal(function, &fields) // It is a valid object.
	}
	var name string
	_ = json.Unmarshal(fields["name"], &name) // A bad name stays empty, and checkName reports it.
	for _, key := range []string{"arguments", "parameters", "args", "input"} {
		if args, ok := fields[key]; ok {
			return llm.ParseCall("", name, string(args), false)
		}
	}
	if len(fields) > 1 {
		return broken(name, text, `the arguments must be an object under the key "arguments"`)
	}
	return llm.ParseCall("", name, "", false)
}

// parseFunction reads <function=NAME>, then JSON or <parameter=KEY> tags.
func parseFunction(text string, closed bool, tools []llm.Tool) llm.Call {
	name, body, _ := strings.Cut(strings.TrimPrefix(text, functionOpen), ">")
	name, body = strings.Trim(name, `"' `), strings.TrimSpace(body)
	if !closed {
		return broken(name, text, "the call was cut short before "+functionClose)
	}
	if !strings.HasPrefix(body, "<") {
		return llm.ParseCall("", name, body, false)
	}
	args := map[string]any{}
	for body != "" {
		tag, opened := strings.CutPrefix(body, "<parameter=")
		key, tag, _ := strings.Cut(tag, ">")
		value, rest, ended := strings.Cut(tag, "</parameter>")
		if !opened || !ended {
			return broken(name, text, "each argument must be written as <parameter=NAME>value</parameter>")
		}
		key = strings.Trim(key, `"' `)
		value = strings.TrimSuffix(strings.TrimPrefix(value, "\n"), "\n")
		args[key] = value
		if json.Valid([]byte(value)) && !takesString(tools, name, key) {
			args[key] = json.RawMessage(value)
		}
		body = strings.TrimSpace(rest)
	}
	return llm.ParseCall("", name, marshal(args), false)
}

// takesString reports whether a parameter is text, which the tags do not say.
func takesString(tools []llm.Tool, name, key string) bool {
	for _, tool := range tools {
		var schema struct {
			Properties map[string]struct{ Type json.RawMessage }
		}
		if tool.Name == name {
			_ = json.Unmarshal(tool.Schema, &schema) // What cannot be read counts as text.
			kind := string(schema.Properties[key].Type)
			return kind == "" || strings.Contains(kind, "string")
		}
	}
	return true
}

func checkName(call *llm.Call, tools []llm.Tool) {
	var names []string
	for _, tool := range tools {
		if tool.Name == call.Name {
			return
		}
		names = append(names, tool.Name)
	}
	if call.Problem == "" {
		call.Problem = fmt.Sprintf("there is no tool named %.64q; the tools are %s", call.Name, strings.Join(names, ", "))
		call.Raw = string(call.Args)
	}
	if call.Name == "" || len(call.Name) > 64 {
		call.Name = unnamed
	}
}

// marshal writes JSON as a model would, without escaping HTML.
func marshal(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(value) != nil {
		return "{}"
	}
	return strings.TrimSuffix(text.String(), "\n")
}
