package otelhame_test

import (
	"context"
	"testing"

	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/hame/hame"
	"github.com/hame/hame/dev/testkit"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/otelhame"
	"github.com/hame/hame/session"
)

// recorder notes each span as "parent > name".
type recorder struct {
	noop.Tracer
	spans []string
}

type provider struct {
	noop.TracerProvider
	recorder *recorder
}

func (p provider) Tracer(string, ...trace.TracerOption) trace.Tracer { return p.recorder }

type span struct {
	noop.Span
	name string
}

func (r *recorder) Start(ctx context.Context, name string, _ ...trace.SpanStartOption) (context.Context, trace.Span) {
	parent, _ := trace.SpanFromContext(ctx).(span)
	r.spans = append(r.spans, parent.name+" > "+name)
	started := span{name: name}
	return trace.ContextWithSpan(ctx, started), started
}

func TestRequestsAndCallsAreSpansOfTheirRun(t *testing.T) {
	spans := &recorder{}
	agent := &hame.Agent{
		Name:       "desk",
		Tools:      []hame.Tool{hame.Func("look", "", func(context.Context, struct{}) (string, error) { return "seen", nil })},
		Middleware: []hame.Middleware{otelhame.Middleware(otelhame.Config{Provider: provider{recorder: spans}})},
	}
	testkit.Open(t, agent, llmtest.Call("look", nil), llmtest.Say("ok")).Prompt("Go.", session.Done)
	const run = "invoke_agent desk"
	testkit.Equal(t, spans.spans, []string{" > " + run, run + " > chat scripted", run + " > execute_tool look", run + " > chat scripted"})
}
