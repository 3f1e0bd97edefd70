// Package otelhame traces runs, model calls and tool calls as OpenTelemetry spans,
// in the GenAI semantic conventions.
package otelhame

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// maxContent bounds each text that a span carries.
const maxContent = 16 << 10

// Config describes the tracing.
type Config struct {
	Provider trace.TracerProvider
	// Content adds prompts, replies, arguments, results and errors' words.
	Content bool
}

// Middleware returns the tracing. A run's span is a child of any span in the
// context that it was given, so a subagent's lies under its call.
func Middleware(c Config) hame.Middleware {
	t := &tracer{Config: c, Tracer: c.Provider.Tracer("github.com/hame/hame/otelhame")}
	return hame.Middleware{Name: "otel", Configure: t.begin, WrapModel: t.chat, WrapTool: t.tool, OnEnd: t.end}
}

type tracer struct {
	Config
	trace.Tracer
	runs sync.Map // *hame.Session to the trace.Span of its run
}

func (t *tracer) start(ctx context.Context, r *hame.Run, kind trace.SpanKind, operation, subject string, more ...attribute.KeyValue) (context.Context, trace.Span) {
	if run, ok := t.runs.Load(r.Session()); ok {
		ctx = trace.ContextWithSpan(ctx, run.(trace.Span))
	}
	more = append(more, attribute.String("gen_ai.operation.name", operation), attribute.String("gen_ai.conversation.id", r.Session().ID()))
	return t.Start(ctx, operation+" "+subject, trace.WithSpanKind(kind), trace.WithAttributes(more...))
}

func (t *tracer) begin(ctx context.Context, r *hame.Run, setup *hame.Setup) error {
	if _, begun := t.runs.Load(r.Session()); begun || r.State().Run.Status != session.Running {
		return nil
	}
	name := cmp.Or(setup.Name, "hame")
	ctx, span := t.start(ctx, r, trace.SpanKindInternal, "invoke_agent", name, append(model(setup.Model.Info()), attribute.String("gen_ai.agent.name", name))...)
	t.runs.Store(r.Session(), span)
	r.Session().Log().Observe(func(e session.Event) {
		if span.IsRecording() {
			t.mark(ctx, r, e)
		}
	})
	return nil
}

// mark gives an instant's span to what passes no wrapper: a denied call, and a
// request beside the conversation.
func (t *tracer) mark(ctx context.Context, r *hame.Run, e session.Event) {
	switch d := e.Data.(type) {
	case *session.Decided:
		if d.Verdict == session.Deny && d.Call != "" {
			_, span := t.start(ctx, r, trace.SpanKindInternal, "execute_tool", d.Tool, tool(d.Tool, d.Call)...)
			t.fail(span, "denied", d.Reason)
			span.End()
		}
	case *session.Spent:
		provider, id, _ := strings.Cut(d.Model, "/")
		if e.Origin.Kind() == session.FromMiddleware {
			_, span := t.start(ctx, r, trace.SpanKindClient, "chat", id, model(llm.Info{Provider: provider, ID: id})...)
			span.SetAttributes(append(usage(d.Usage), attribute.String("hame.purpose", d.Purpose))...)
			span.End()
		}
	}
}

func (t *tracer) end(_ context.Context, r *hame.Run, end *session.Ended) {
	run, ok := t.runs.LoadAndDelete(r.Session())
	if !ok {
		return
	}
	span := run.(trace.Span)
	span.SetAttributes(append(usage(r.State().Run.Spend.Usage), attribute.String("hame.status", string(end.Status)))...)
	if end.Status != session.Done && end.Status != session.Paused {
		t.fail(span, string(end.Status), end.Reason)
	}
	span.End()
}

func (t *tracer) chat(ctx context.Context, c hame.ModelCall, next hame.ModelFunc) (*llm.Reply, error) {
	info := c.Model.Info()
	ctx, span := t.start(ctx, c.Run, trace.SpanKindClient, "chat", info.ID, append(model(info), attribute.Bool("gen_ai.request.stream", true))...)
	defer span.End()
	if t.Content {
		// Only what is new: the whole history at every step would grow as its square.
		req := c.Request()
		first := len(req.Messages)
		for first > 0 && req.Messages[first-1].Role != llm.RoleAssistant {
			first--
		}
		span.SetAttributes(encoded("gen_ai.system_instructions", parts(llm.User(req.System))), messages("gen_ai.input.messages", "", req.Messages[first:]...))
	}
	reply, err := next(ctx, c)
	if err != nil {
		t.fail(span, string(llm.ClassOf(err)), err.Error())
		return reply, err
	}
	span.SetAttributes(append(usage(reply.Usage), attribute.StringSlice("gen_ai.response.finish_reasons", []string{string(reply.Stop)}))...)
	if t.Content {
		span.SetAttributes(messages("gen_ai.output.messages", reply.Stop, reply.Message))
	}
	return reply, nil
}

func (t *tracer) tool(ctx context.Context, c *hame.Call, next hame.ToolFunc) (hame.Output, error) {
	ctx, span := t.start(ctx, c.Run, trace.SpanKindInternal, "execute_tool", c.Tool.Name, tool(c.Tool.Name, c.ID)...)
	defer span.End()
	out, err := next(ctx, c)
	if _, waits := errors.AsType[*hame.Wait](err); out.Failed || err != nil && !waits {
		t.fail(span, "tool_error", fmt.Sprint(cmp.Or(err, errors.New("the call failed"))))
	}
	if t.Content {
		span.SetAttributes(attribute.String("gen_ai.tool.call.arguments", text.Clip(string(c.Args), maxContent, "")),
			attribute.String("gen_ai.tool.call.result", text.Clip(out.Text, maxContent, "")))
	}
	return out, err
}

// fail leaves the words out unless content is wanted, as they may quote it.
func (t *tracer) fail(span trace.Span, kind, words string) {
	span.SetAttributes(attribute.String("error.type", kind))
	if !t.Content {
		words = kind
	}
	span.SetStatus(codes.Error, words)
}

func model(info llm.Info) []attribute.KeyValue {
	known := map[string]string{"gemini": "gcp.gemini", "azure": "azure.ai.openai", "openai-chat": "openai"}
	return []attribute.KeyValue{attribute.String("gen_ai.provider.name", cmp.Or(known[info.Provider], info.Provider)), attribute.String("gen_ai.request.model", info.ID)}
}

func tool(name, id string) []attribute.KeyValue {
	return []attribute.KeyValue{attribute.String("gen_ai.tool.name", name), attribute.String("gen_ai.tool.call.id", id), attribute.String("gen_ai.tool.type", "function")}
}

func usage(u llm.Usage) []attribute.KeyValue {
	return []attribute.KeyValue{
		attribute.Int("gen_ai.usage.input_tokens", u.Prompt()), attribute.Int("gen_ai.usage.output_tokens", u.Output),
		attribute.Int("gen_ai.usage.cache_read.input_tokens", u.CacheRead), attribute.Int("gen_ai.usage.cache_write.input_tokens", u.CacheWrite),
	}
}

func messages(key string, stop llm.Stop, all ...*llm.Message) attribute.KeyValue {
	type message struct {
		Role  llm.Role         `json:"role"`
		Parts []map[string]any `json:"parts"`
		Stop  llm.Stop         `json:"finish_reason,omitempty"`
	}
	list := []message{}
	for _, m := range all {
		list = append(list, message{m.Role, parts(m), stop})
	}
	return encoded(key, list)
}

func parts(m *llm.Message) []map[string]any {
	said := text.Clip(m.Text(), maxContent, "")
	if m.Role == llm.RoleTool {
		return []map[string]any{{"type": "tool_call_response", "id": m.CallID, "response": said}}
	}
	all := []map[string]any{}
	if said != "" {
		all = append(all, map[string]any{"type": "text", "content": said})
	}
	for _, call := range m.Calls() {
		all = append(all, map[string]any{"type": "tool_call", "id": call.ID, "name": call.Name, "arguments": text.Clip(string(call.Args), maxContent, "")})
	}
	return all
}

func encoded(key string, value any) attribute.KeyValue {
	data, _ := json.Marshal(value) // maps of strings always encode
	return attribute.String(key, string(data))
}
