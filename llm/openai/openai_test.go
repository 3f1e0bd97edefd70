package openai_test

import (
	"testing"

	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/internal/wiretest"
	"github.com/hame/hame/llm/openai"
)

func TestTheBodyChangesOnlyWithTheVersion(t *testing.T) {
	info := llm.Info{ID: "m", Thinking: "adaptive"}
	wiretest.Pin(t, openai.New(info, llm.Endpoint{}), `{"id":"rs_1","encrypted_content":"signed"}`)
}
