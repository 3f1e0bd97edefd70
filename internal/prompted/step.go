package prompted

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/hame/hame/llm"
)

// Where the server can hold a reply to a schema, each reply is one JSON step,
// so that even a very small model can only write a valid call or an answer.

const stepManual = `
# Replies

Each reply is one JSON object. To use a tool:
{"thought": "why, in one sentence", "tool": "TOOL", "arguments": {...}}
The result comes back in <tool_response> tags. Use tools to look and to act; do not guess, and do not repeat a call.
Only when the work is done:
{"thought": "why, in one sentence", "answer": "what you tell the user"}`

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
		out.Parts = append(out.Parts, llm.Text(*step.Answer))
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
