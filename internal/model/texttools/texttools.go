// Package texttools gives tools to a model that has no native tool calling, by
// describing them in the prompt and reading calls out of the reply's text.
package texttools

import (
	"context"
	"io"
	"iter"
	"strings"

	"github.com/hame/hame/llm"
)

const resultOpen = "<tool_response"

// Wrap returns model with a prompted think, act, observe loop. It changes only
// requests that have tools. The result is an
// llm.Encoder if model is, and closes model when it is closed.
func Wrap(model llm.Model) llm.Model {
	switch inner := model.(type) {
	case wrapped, encoding:
		return model
	case llm.Encoder:
		return encoding{wrapped{model}, Encoder(inner, model.Info())}
	}
	return wrapped{model}
}

// Encoder returns the encoder of a wrapped model, given the bare model's.
func Encoder(inner llm.Encoder, info llm.Info) llm.Encoder {
	return encoder{inner, constrains(info)}
}

type wrapped struct{ llm.Model }

type encoding struct {
	wrapped
	llm.Encoder
}

type encoder struct {
	inner       llm.Encoder
	constrained bool
}

func (e encoder) Encode(w io.Writer, req *llm.Request) error {
	return e.inner.Encode(w, convert(req, e.constrained))
}

// constrains reports whether the server can hold a reply to a schema.
func constrains(info llm.Info) bool { return info.Dialect == "llamacpp" || info.Dialect == "ollama" }

func (m wrapped) Close() error {
	if closer, ok := m.Model.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

func (m wrapped) Stream(ctx context.Context, req *llm.Request) iter.Seq2[llm.Chunk, error] {
	constrained := constrains(m.Info())
	inner := m.Model.Stream(ctx, convert(req, constrained))
	if len(req.Tools) == 0 || req.NoCalls {
		return inner
	}
	return func(yield func(llm.Chunk, error) bool) {
		var text strings.Builder
		shown := 0
		for chunk, err := range inner {
			if err != nil {
				yield(llm.Chunk{}, err)
				return
			}
			text.WriteString(chunk.Text)
			chunk.Text = ""
			if chunk.Reply != nil {
				reply := read(*chunk.Reply, req.Tools, constrained)
				rest, ok := strings.CutPrefix(reply.Message.Text(), text.String()[:shown])
				if ok && rest != "" && !yield(llm.Chunk{Text: rest}, nil) {
					return
				}
				chunk.Reply = &reply
			} else if !constrained {
				pending := text.String()[shown:]
				chunk.Text = pending[:visible(pending)]
				shown += len(chunk.Text)
			}
			if !yield(chunk, nil) {
				return
			}
		}
	}
}

// visible is the length of the start of text that cannot be part of a call.
func visible(text string) int {
	for i := range len(text) {
		if rest := text[i:]; rest[0] == '<' &&
			(startsCall(rest) || strings.HasPrefix(callOpen, rest) || strings.HasPrefix(functionOpen, rest)) {
			return i
		}
	}
	return len(text)
}

func read(reply llm.Reply, tools []llm.Tool, constrained bool) llm.Reply {
	if constrained {
		reply.Message = readStep(reply.Message, tools)
	} else {
		reply.Message = Recover(reply.Message, tools)
	}
	if reply.Stop == llm.StopEnd && len(reply.Message.Calls()) > 0 {
		reply.Stop = llm.StopCalls
	}
	return reply
}

func convert(req *llm.Request, constrained bool) *llm.Request {
	if len(req.Tools) == 0 {
		return req
	}
	out := *req
	out.Tools, out.NoCalls = nil, false
	// The manual is the same in every session, so a local server can keep it cached.
	out.System = strings.TrimSpace(manual(req.Tools, constrained) + "\n\n" + req.System)
	out.Messages = make([]*llm.Message, len(req.Messages), len(req.Messages)+1)
	for i, msg := range req.Messages {
		out.Messages[i] = asText(msg, constrained)
	}
	switch {
	case req.NoCalls:
		out.Messages = append(out.Messages, llm.User("Answer in plain text now, without calling a tool."))
	case constrained:
		out.Schema = stepSchema(callable(req))
	default:
		out.Schema = nil // It would leave no way to write a call.
	}
	return &out
}

func manual(tools []llm.Tool, constrained bool) string {
	var text strings.Builder
	text.WriteString("# Tools\n")
	for _, tool := range tools {
		text.WriteString("\n## " + tool.Name + "\n" + tool.Description + "\nArguments: " + marshal(tool.Schema) + "\n")
	}
	if constrained {
		return text.String() + stepManual
	}
	return text.String() + `
# Calling a tool

Think briefly, then write the call on a line of its own, outside any code block, and stop:

<tool_call>{"name": "TOOL", "arguments": {"KEY": "VALUE"}}</tool_call>

The result comes back in <tool_response> tags. Never write one yourself. When the work is done, answer without a call.`
}

type memoKey struct{ constrained bool }

// asText returns msg with its calls or its result written out as text.
func asText(msg *llm.Message, constrained bool) *llm.Message {
	if msg.Role == llm.RoleUser {
		return msg
	}
	return msg.Memo(memoKey{constrained}, func() any {
		if msg.Role == llm.RoleTool {
			return resultMessage(msg)
		}
		out := &llm.Message{Role: llm.RoleAssistant, Model: msg.Model, Stale: msg.Stale}
		if constrained {
			out.Parts = []llm.Part{llm.Text(writeStep(msg))}
			return out
		}
		text := msg.Text()
		for _, call := range msg.Calls() {
			text += "\n" + callOpen + `{"name": ` + marshal(call.Name) + `, "arguments": ` + string(call.Args) + "}" + callClose
		}
		out.Parts = []llm.Part{llm.Text(strings.TrimSpace(text))}
		return out
	}).(*llm.Message)
}

func resultMessage(msg *llm.Message) *llm.Message {
	// A result cannot close its own tag and go on as the user.
	text := strings.ReplaceAll(msg.Text(), "</tool_response", `<\/tool_response`)
	if msg.IsError {
		text = "Error: " + text
	}
	out := llm.User(resultOpen + ">\n" + text + "\n</tool_response>")
	for _, part := range msg.Parts {
		if part.Kind == llm.KindImage || part.Kind == llm.KindPDF {
			out.Parts = append(out.Parts, part)
		}
	}
	return out
}
