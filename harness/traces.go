package harness

import (
	"context"
	"strings"

	"github.com/hame/hame"
	"github.com/hame/hame/otelhame"
)

// addTraces goes inside the router, so that a span names the model that was asked.
func (s *Session) addTraces(_ context.Context, agent *hame.Agent) error {
	if h := s.harness; h.traces != nil {
		content := strings.ToLower(h.config.Getenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"))
		agent.Middleware = append(agent.Middleware, otelhame.Middleware(otelhame.Config{Provider: h.traces, Content: content == "true" || strings.HasPrefix(content, "span")}))
	}
	return nil
}
