package provider

import (
	"cmp"
	"context"

	"github.com/hame/hame/internal/model/llamacpp"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/openaichat"
)

// LocalDefault names an open model of about 4B parameters that needs no
// account. If the model hub refuses the download, another is taken, with a notice.
const LocalDefault = "local/" + llamacpp.Default

type localModel struct {
	llm.Model
	llm.Encoder
	server *llamacpp.Server
}

// Close stops the server.
func (m localModel) Close() error { return m.server.Close() }

func openLocal(ctx context.Context, id string, cfg Config) (llm.Model, error) {
	configured, err := cfg.override(llm.Info{Provider: "local", ID: id})
	if err != nil {
		return nil, err
	}
	running, err := llamacpp.Start(ctx, id, llamacpp.Options{
		Getenv: cfg.env, CacheDir: cfg.CacheDir, Window: configured.Window, Progress: cfg.Progress, Notice: cfg.notice,
	})
	if err != nil {
		return nil, err
	}
	endpoint := llm.Endpoint{BaseURL: running.URL + "/v1", Key: running.Key}
	info := llm.Info{Provider: "local", ID: id, Dialect: "llamacpp", Price: &llm.Price{}}
	info = discover(ctx, info, endpoint, cfg)
	info.Window = cmp.Or(info.Window, running.Window)
	// The user's settings win over what the server says, but cannot enlarge its window.
	cfg.Window = min(cfg.Window, info.Window)
	info, _ = cfg.override(info) // They were found valid above.
	model := openaichat.New(info, endpoint)
	return localModel{model, model.(llm.Encoder), running}, nil
}
