package provider

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/anthropic"
	"github.com/hame/hame/llm/gemini"
	"github.com/hame/hame/llm/openai"
	"github.com/hame/hame/llm/openaichat"
)

// Config adjusts how models are opened. The zero value is ready to use.
type Config struct {
	// Getenv reads keys and base URLs; the default is os.Getenv.
	Getenv func(string) string
	// BaseURL replaces the provider's own, and makes a key optional.
	BaseURL string
	// Window replaces the known or discovered window, and is used whole, at any price.
	Window int
	// Keys holds stored keys by provider. A key in the environment comes first.
	Keys map[string]string
	// RereadKey, if set, returns the key that is stored now, after one of Keys is refused.
	RereadKey func(provider string) string
	// SignIns give tokens to the providers that have no key.
	SignIns map[string]SignIn
	// Secret is told each token that a command, a cloud or a sign-in gives.
	Secret func(value string)
	// Dir is where key commands run; the default is the current folder.
	Dir string
	// TableFile keeps the table that Refresh fetches, which is then used.
	TableFile string
	// Providers adds providers by name, or changes built-in ones.
	Providers map[string]Custom
	// Models holds fields of llm.Info, as JSON by "provider/id", that replace
	// what the table or the server says.
	Models map[string]json.RawMessage
	// CacheDir keeps converted local models; the default is in the user's cache folder.
	CacheDir string
	// Progress is told how many bytes of a download are done.
	Progress func(file string, done, total int64)
	// Notice is told what a person should know, such as which model was taken.
	Notice func(message string)

	// trialKey is the key that CheckKey tries, in place of any other.
	trialKey string
}

// Custom describes a provider in settings.
type Custom struct {
	// Wire is "openai-chat" (the default), "openai", "anthropic" or "gemini".
	Wire    string `json:"wire,omitempty"`
	BaseURL string `json:"base_url,omitempty"`
	// KeyVariable names the environment variable that holds the key.
	KeyVariable string `json:"key_variable,omitempty"`
	// KeyCommand is a shell command that prints a key or a token. Its output is kept for
	// five minutes, or until it is refused.
	KeyCommand string `json:"key_command,omitempty"`
	// KeyHeader replaces the wire's own header for the key.
	KeyHeader string            `json:"key_header,omitempty"`
	Headers   map[string]string `json:"headers,omitempty"`
	// Dialect is the llm.Info.Dialect of its models.
	Dialect string `json:"dialect,omitempty"`
}

func (c Config) env(name string) string {
	if c.Getenv == nil {
		return strings.TrimSpace(os.Getenv(name))
	}
	return strings.TrimSpace(c.Getenv(name))
}

func (c Config) secret(value string) {
	if c.Secret != nil && value != "" {
		c.Secret(value)
	}
}

func (c Config) notice(format string, args ...any) {
	if c.Notice != nil {
		c.Notice(fmt.Sprintf(format, args...))
	}
}

// Open returns the model named "provider/id", which is also an llm.Encoder. An
// id that the table lacks works too. A "local/…" model is downloaded if need
// be, and runs until it is closed: it is an io.Closer.
func Open(ctx context.Context, name string, cfg Config) (llm.Model, error) {
	if err := CheckName(name, cfg); err != nil {
		return nil, err
	}
	provider, id, _ := strings.Cut(strings.TrimSpace(name), "/")
	if provider == "local" {
		return openLocal(ctx, id, cfg)
	}
	s, err := cfg.service(provider)
	if err != nil {
		return nil, err
	}
	models := cfg.table()
	known := models.lookUp(provider, id)
	s = cfg.forModel(provider, s, models.estimate(known))
	at, err := cfg.locate(ctx, provider, id, s)
	if err != nil {
		return nil, err
	}
	info, err := cfg.facts(ctx, models, known, s, at)
	if err != nil {
		return nil, err
	}
	return construct(s.Wire)(info, at), ctx.Err()
}

// facts completes what the table knows of a model: from a local server, or else from a
// relative, and last from the user.
func (c Config) facts(ctx context.Context, models table, known llm.Info, s service, at llm.Endpoint) (llm.Info, error) {
	info, err := c.override(s.placed(known, at))
	if err != nil || known.Window > 0 {
		return info, err
	}
	if s.Wire == "openai-chat" && (s.local || info.Dialect == "" && isPrivate(at.BaseURL)) {
		if found := discover(ctx, info, at, c); found.Dialect != "" {
			return c.override(found)
		}
	}
	return c.override(s.placed(models.estimate(known), at))
}

// CheckName returns an error unless name has a known provider and an id. It needs
// no key, and starts nothing.
func CheckName(name string, cfg Config) (err error) {
	provider, id, _ := strings.Cut(strings.TrimSpace(name), "/")
	if provider == "" || id == "" {
		return fmt.Errorf("the model %q must be named PROVIDER/ID, such as anthropic/%s; the providers are %s",
			name, builtin("anthropic").favourite, strings.Join(cfg.names(), ", "))
	} else if provider != "local" {
		_, err = cfg.service(provider)
	}
	return err
}

func construct(wire string) func(llm.Info, llm.Endpoint) llm.Model {
	switch wire {
	case "anthropic":
		return anthropic.New
	case "openai":
		return openai.New
	case "gemini":
		return gemini.New
	case "openai-chat":
		return openaichat.New
	}
	return nil
}

// Encoder returns the encoder that a logged Info names, to rebuild bodies offline.
func Encoder(info llm.Info) (llm.Encoder, error) {
	if build := construct(info.Wire()); build != nil {
		if model := build(info, llm.Endpoint{}); model.Info().Encoder == info.Encoder {
			return model.(llm.Encoder), nil
		}
	}
	return nil, fmt.Errorf("this version of hame has no encoder %q; use the version that wrote the session", info.Encoder)
}

// override lays the user's facts over info.
func (c Config) override(info llm.Info) (llm.Info, error) {
	if raw, ok := c.Models[info.Name()]; ok {
		provider, id := info.Provider, info.ID
		var given struct {
			Window int
			Price  *llm.Price
		}
		_ = json.Unmarshal(raw, &given) // The decoder below says what is wrong.
		if given.Price != nil && info.Price != nil && info.Price.Estimated {
			info.Price = nil
		}
		decoder := json.NewDecoder(strings.NewReader(string(raw)))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&info); err != nil {
			return info, fmt.Errorf("the settings of the model %s/%s: %w", provider, id, err)
		}
		info.Provider, info.ID = provider, id
		info.WindowEstimated = info.WindowEstimated && given.Window == 0
		info.WholeWindow = info.WholeWindow || given.Window > 0 && info.PriceLimit() > 0
	}
	if c.Window > 0 {
		info.Window = c.Window
		info.WindowEstimated = false
		info.WholeWindow = info.WholeWindow || info.PriceLimit() > 0
	}
	return info, nil
}

func (c Config) names() []string {
	names := slices.Concat(hosted(), localServers(), []string{"openai-chat", "local"}, slices.Collect(maps.Keys(c.Providers)))
	slices.Sort(names)
	return slices.Compact(names)
}
