package cli

import (
	"context"

	"github.com/hame/hame/harness"
	"github.com/hame/hame/internal/model/llamacpp"
)

func (a *app) examineModel(ctx context.Context) finding {
	h, err := a.harness()
	if err != nil {
		return finding{"model", "fail", err.Error()}
	}
	defer h.Close()
	name, why, err := h.DefaultModel(ctx, harness.Options{})
	return found("model", name+" ("+why+")", err, "warn")
}

func examineLlamaServer(ctx context.Context) finding {
	build, err := llamacpp.CheckBuild(ctx)
	return found("llama-server", build, err, "warn")
}
