package harness

import (
	"strings"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/feature/otlp"
	"github.com/hame/hame/otelhame"
)

// addTraces does nothing without an exporter.
func addTraces(agent *hame.Agent, exporter *otlp.Exporter, getenv func(string) string) {
	if exporter == nil {
		return
	}
	capture := strings.ToLower(getenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"))
	config := otelhame.Config{Provider: exporter, Content: capture == "true" || strings.HasPrefix(capture, "span")}
	agent.Middleware = append(agent.Middleware, otelhame.Middleware(config))
}
