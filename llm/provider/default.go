package provider

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/hame/hame/llm"
)

// ErrNoModel is what Default returns when it finds neither a key nor a server.
var ErrNoModel = errors.New(`no model is set up. Choose one:
  - set ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY, DEEPSEEK_API_KEY or OPENROUTER_API_KEY
  - start Ollama, llama.cpp, LM Studio or vLLM on its usual port
  - name any other server: --model openai-chat/ID --base-url URL
  - download an open model of about 2.5 GB and run it here: --model ` + LocalDefault)

// Default picks a model for a user who named none, and says why: the first
// vendor with a key, or else a running local server. It downloads nothing.
func Default(ctx context.Context, cfg Config) (name, why string, err error) {
	for _, vendor := range vendors() {
		s, err := cfg.service(vendor)
		if err != nil {
			return "", "", err
		}
		if key, source := cfg.key(vendor, s); key != "" {
			return vendor + "/" + s.favourite, source, nil
		}
	}
	providers := localServers()
	if cfg.BaseURL != "" {
		providers = []string{"openai-chat"}
	}
	ids, hosts := make([]string, len(providers)), make([]string, len(providers))
	var running sync.WaitGroup
	for i, provider := range providers {
		running.Go(func() { ids[i], hosts[i] = cfg.served(ctx, provider) })
	}
	running.Wait()
	for i, provider := range providers {
		if ids[i] != "" {
			return provider + "/" + ids[i], fmt.Sprintf("a server is running at %s", hosts[i]), nil
		}
	}
	if err := ctx.Err(); err != nil {
		return "", "", err
	}
	return "", "", ErrNoModel
}

// served returns the first chat model that a provider's server lists.
func (c Config) served(ctx context.Context, provider string) (id, host string) {
	s, err := c.service(provider)
	if err != nil {
		return "", ""
	}
	at, err := c.locate(ctx, provider, s)
	if err != nil {
		return "", ""
	}
	for _, model := range (server{at}).models(ctx).Data {
		if lower := strings.ToLower(model.ID); !strings.Contains(lower, "embed") && !strings.Contains(lower, "rerank") {
			return model.ID, hostOf(at.BaseURL)
		}
	}
	return "", ""
}

// locate returns a provider's endpoint. Of two usual addresses it takes the
// second only if that alone lists models.
func (c Config) locate(ctx context.Context, provider string, s service) (llm.Endpoint, error) {
	at, err := c.endpoint(provider, s)
	if err != nil || s.otherBaseURL == "" || c.BaseURL != "" || len(server{at}.models(ctx).Data) > 0 {
		return at, err
	}
	s.BaseURL = s.otherBaseURL
	other, err := c.endpoint(provider, s)
	if err == nil && len(server{other}.models(ctx).Data) > 0 {
		return other, nil
	}
	return at, nil
}
