package texttools

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/hame/hame/llm"
)

// Where the server can hold a reply to a schema, each reply is one JSON step,
// so that even a very small model can only write a valid call or an answer.

// stepManual gives an example, since small models copy a placeholder as it stands.
const stepManual = `
# Replies

Each reply is one JSON object: a short thought, and then a tool with its arguments. For example, with tools named read and bash:
{"thought": "I must see the file before I change it.", "tool": "read", "arguments": {"path": "main.c"}}
{"thought": "A command can do this.", "tool": "bash", "arguments": {"command": "cp a.c b.c"}}
The result comes back in <tool_response> tags. Words change nothing, only tools do. Do not guess, and do not repeat a call.
Only when the results show that the work is done, give an answer in place of a tool:
{"thought": "The test passes now.", "answer": "It is done."}`

// callable returns the tools that the next step may call. A small model that has made
// one call twice, to the same result, copies it for ever, whatever it is told. So
// that tool rests for a step.
func callable(req *llm.Request) []llm.Tool {
	var last []*llm.Message // Newest first: a result, its call, a result, its call.
	for i := len(req.Messages) - 1; i >= 0 && len(last) < 4 && req.Messages[i].Role != llm.RoleUser; i-- {
		last = append(last, req.Messages[i])
	}
	if len(last) < 4 || len(req.Tools) == 1 || last[0].Text() != last[2].Text() {
		return req.Tools
	}
	a, b := last[1].Calls(), last[3].Calls()
	if len(a) != 1 || len(b) != 1 || a[0].Name != b[0].Name || !bytes.Equal(a[0].Args, b[0].Args) {
		return req.Tools
	}
	return slices.DeleteFunc(slices.Clone(req.Tools), func(t llm.Tool) bool { return t.Name == a[0].Name })
}

// stepSchema is written by hand because the server makes the model write keys
// in the schema's order.
func stepSchema(tools []llm.Tool) json.RawMessage {
	const start = `{"type":"object","additionalProperties":false,"properties":{"thought":{"type":"string","maxLength":300},`
	var choices []string
	for _, tool := range tools {
		args := marshal(tool.Schema)
		// References would point at the wrong root, and patterns can fail to compile.
		if !strings.Contains(args, `"properties"`) || strings.Contains(args, `"$ref"`) || strings.Contains(args, `"pattern":"`) {
			args = `{"type":"object"}`
		}
		choices = append(choices, start+`"tool":{"const":`+marshal(tool.Name)+`},"arguments":`+args+`},"required":["thought","tool","arguments"]}`)
	}
	choices = append(choices, start+`"answer":{"type":"string"}},"required":["thought","answer"]}`)
	return json.RawMessage(`{"anyOf":[` + strings.Join(choices, ",") + `]}`)
}

func writeStep(msg *llm.Message) string {
	var steps []string
	for _, call := range msg.Calls() {
		steps = append(steps, `{"thought": `+marshal(msg.Text())+`, "tool": `+marshal(call.Name)+`, "arguments": `+string(call.Args)+"}")
	}
	if steps == nil {
		return `{"thought": "I can answer now.", "answer": ` + marshal(msg.Text()) + "}"
	}
	return strings.Join(steps, "\n")
}

func readStep(msg *llm.Message, tools []llm.Tool) *llm.Message {
	var step struct {
		Thought, Tool string
		Answer        *string
		Arguments     json.RawMessage
	}
	text := strings.TrimSpace(msg.Text())
	err := json.Unmarshal([]byte(text), &step)
	out := msg.Clone()
	out.Parts = slices.DeleteFunc(out.Parts, func(p llm.Part) bool { return p.Kind == llm.KindText })
	var call llm.Call
	switch {
	case err == nil && step.Tool != "":
		call = llm.ParseCall("", step.Tool, string(step.Arguments), false)
		if step.Thought != "" {
			out.Parts = append(out.Parts, llm.Text(step.Thought))
		}
	case err == nil && step.Answer != nil:
		out.Parts = append(out.Parts, llm.Text(cmp.Or(strings.TrimSpace(*step.Answer), step.Thought)))
		return out
	case err != nil && strings.HasPrefix(text, "{") && strings.Contains(text, `"tool"`):
		_, name, _ := strings.Cut(text, `"tool"`)
		name, _, _ = strings.Cut(strings.TrimLeft(name, `: "`), `"`)
		call = llm.ParseCall("", name, text, true)
	default:
		return Recover(msg, tools)
	}
	checkName(&call, tools)
	out.Parts = append(out.Parts, llm.Part{Kind: llm.KindCall, Call: &call})
	return out
}
