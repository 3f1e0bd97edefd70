package otlp

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"
)

type tracer struct {
	noop.Tracer
	exporter *Exporter
}

// Tracer implements trace.TracerProvider.
func (e *Exporter) Tracer(string, ...trace.TracerOption) trace.Tracer { return tracer{exporter: e} }

func (t tracer) Start(ctx context.Context, name string, options ...trace.SpanStartOption) (context.Context, trace.Span) {
	config := trace.NewSpanStartConfig(options...)
	parent := trace.SpanContextFromContext(ctx)
	own := trace.SpanContextConfig{TraceID: parent.TraceID(), TraceFlags: trace.FlagsSampled}
	rand.Read(own.SpanID[:])
	if !parent.IsValid() {
		rand.Read(own.TraceID[:])
	}
	s := &span{exporter: t.exporter, context: trace.NewSpanContext(own), attributes: config.Attributes(), fields: message{
		{1, "traceId", own.TraceID[:]}, {2, "spanId", own.SpanID[:]}, {5, "name", name},
		{6, "kind", int(trace.ValidateSpanKind(config.SpanKind()))}, {7, "startTimeUnixNano", time.Now()},
	}}
	id := parent.SpanID()
	if parent.IsValid() {
		s.fields = append(s.fields, field{4, "parentSpanId", id[:]})
	}
	return trace.ContextWithSpan(ctx, s), s
}

// span has as much of the interface as otelhame uses.
type span struct {
	noop.Span
	exporter *Exporter
	context  trace.SpanContext

	mu         sync.Mutex
	fields     message // nil once ended
	attributes []attribute.KeyValue
}

func (s *span) SpanContext() trace.SpanContext { return s.context }

func (s *span) IsRecording() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.fields != nil
}

func (s *span) SetAttributes(more ...attribute.KeyValue) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.attributes = append(s.attributes, more...)
}

func (s *span) SetStatus(code codes.Code, description string) {
	const protoError = 2
	s.mu.Lock()
	defer s.mu.Unlock()
	if code == codes.Error && s.fields != nil {
		s.fields = append(s.fields, field{15, "status", message{{2, "message", description}, {3, "code", protoError}}})
	}
}

func (s *span) End(...trace.SpanEndOption) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fields != nil {
		s.exporter.add(append(s.fields, field{8, "endTimeUnixNano", time.Now()}, field{9, "attributes", keyValues(s.attributes)}))
		s.fields = nil
		s.attributes = nil
	}
}
