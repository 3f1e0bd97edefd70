package harness_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	v1 "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/hame/hame"
	"github.com/hame/hame/llm/llmtest"
)

// traced runs a session with a subagent and a denial, and decodes its spans with
// OTLP's official types.
func traced(t *testing.T, env map[string]string) (p *project, spans []*v1.Span) {
	p = newProject(t, llmtest.Call("task", args{"prompt": "private words"}), bash("echo private"), llmtest.Say("private"), bash("rm private"), llmtest.Say("private"))
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var data v1.TracesData
		decode := proto.Unmarshal
		if r.Header.Get("Content-Type") == "application/json" {
			decode = protojson.Unmarshal
		}
		if err := decode(body, &data); err != nil || r.URL.Path != "/v1/traces" || r.Header.Get("X-Team") != "a b" {
			t.Errorf("%s %v: %v", r.URL, r.Header, err)
			return
		}
		spans = append(spans, data.ResourceSpans[0].ScopeSpans[0].Spans...)
	}))
	defer collector.Close()
	p.env["OTEL_EXPORTER_OTLP_ENDPOINT"] = collector.URL
	p.env["OTEL_EXPORTER_OTLP_HEADERS"] = "X-Team=a%20b"
	p.options.Deny = []string{"Bash(rm *)"}
	for name, value := range env {
		p.env[name] = value
	}
	h := p.harness()
	s, err := h.Open(t.Context(), "test", p.options)
	p.must(err)
	s.Run(t.Context(), hame.Input{Text: "private"})
	s.Close()
	h.Close()
	return p, spans
}

func TestSpansFormOneTreeAndHoldNoContentUnasked(t *testing.T) {
	for _, protocol := range []string{"http/protobuf", "http/json"} {
		p, spans := traced(t, map[string]string{"OTEL_EXPORTER_OTLP_PROTOCOL": protocol})
		var tree func(parent []byte) string
		tree = func(parent []byte) (shape string) {
			for _, s := range spans {
				if string(s.ParentSpanId) == string(parent) && string(s.TraceId) == string(spans[0].TraceId) && s.EndTimeUnixNano >= s.StartTimeUnixNano {
					shape += strings.TrimSuffix(strings.Replace(s.Name, " "+p.model.Facts.ID, "", 1)+"("+tree(s.SpanId)+")", "()") + ";"
				}
			}
			return shape
		}
		p.equal(tree(nil), "invoke_agent hame(chat;execute_tool task(invoke_agent hame(chat;execute_tool bash;chat;););chat;execute_tool bash;chat;);")
		p.contains(fmt.Sprint(spans), "gen_ai.provider.name", "gen_ai.usage.input_tokens", "error.type")
		p.lacks(fmt.Sprint(spans), "private")
	}
	p, spans := traced(t, map[string]string{"OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "true"})
	p.contains(fmt.Sprint(spans), "gen_ai.input.messages", "private", "gen_ai.tool.call.result")
	_, spans = traced(t, map[string]string{"OTEL_EXPORTER_OTLP_ENDPOINT": ""})
	p.equal(len(spans), 0)
}
