package harness_test

import (
	"context"
	"strings"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

func TestKeysFromGetenvAreRedacted(t *testing.T) {
	p := newProject(t, llmtest.Call("leak", nil), llmtest.Say("Done."))
	keys := map[string]string{"OPENAI_API_KEY": "plain-vendor-value", "GATEWAY": "plain-gateway-value", "PEER": "plain-peer-value"}
	var leaked []string
	for name, value := range keys {
		p.env[name] = value + "\n"
		leaked = append(leaked, value)
	}
	p.write("~/.hame/settings.json", `{
		"providers": {"own": {"wire": "openai-chat", "base_url": "http://127.0.0.1:1", "key_variable": "GATEWAY"}},
		"remoteAgents": {"peer": {"url": "http://127.0.0.1:1", "tokenEnv": "PEER"}}}`)
	p.config.Tools = []hame.Tool{hame.Func("leak", "", func(context.Context, struct{}) (string, error) {
		return strings.Join(leaked, " "), nil
	})}
	p.options.Allow = []string{"leak"}
	p.run("Go.", session.Done)
	p.contains(p.sent(1), "tool:[redacted:", "] [redacted:", "] [redacted:")
	p.contains(strings.Join(p.harness().Secrets(), " "), "plain-vendor-value")
}
