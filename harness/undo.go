package harness

import (
	"context"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/feature/undo"
)

func (s *Session) addSnapshots(_ context.Context, agent *hame.Agent) error {
	keeper := undo.New(s.harness.dirs.Data, s.dirs.Workspace)
	s.onClose(keeper.Close)
	agent.Middleware = append(agent.Middleware, keeper.Middleware())
	return nil
}
