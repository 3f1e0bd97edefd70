package harness

import (
	"context"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/feature/hooks"
)

// assemble builds a session's agent. The stages are in the order of their
// middleware, the outermost first, and each may use what those before it set.
// Subagents share the agent's tools and middleware, so these must serve several
// sessions at once.
func (s *Session) assemble(ctx context.Context) (*hame.Agent, error) {
	defer s.noticeSettings() // Each feature finds what is unknown in its own keys.
	agent := &hame.Agent{
		Budget:      s.options.Budget,
		Asking:      s.options.asking(),
		IdleTimeout: s.options.IdleTimeout,
		Observe:     s.options.Observe,
		Place:       s.harness.placeFor(s.dirs),
	}
	for _, stage := range []func(context.Context, *hame.Agent) error{
		s.modelStage,
		s.oversightStage,
		s.workplaceStage,
		s.toolsStage,
		s.contextStage,
		s.requestStage,
		s.finalStage,
	} {
		if err := stage(ctx, agent); err != nil {
			return nil, err
		}
	}
	return agent, nil
}

// modelStage sets the catalogue of models, the model and the vault of secrets.
func (s *Session) modelStage(ctx context.Context, agent *hame.Agent) error {
	if err := s.addModel(ctx, agent); err != nil {
		return err
	}
	s.secrets = s.vault()
	return nil
}

// oversightStage is outside the rest, so that the monitor has the last word on a
// run's end, and the mark around outside text is not cut when a result is shortened.
func (s *Session) oversightStage(ctx context.Context, agent *hame.Agent) (err error) {
	if err := s.addMonitor(ctx, agent, s.catalogue.names["monitor"], s.openModel); err != nil {
		return err
	}
	s.askAfterOutside, err = addProvenance(agent, s.settings)
	return err
}

// workplaceStage sets the workplace (the sandbox, the rules and the file tools),
// undo and the user's hooks. The verify command is outside the hooks, so that it is the
// last check before a run is done.
func (s *Session) workplaceStage(ctx context.Context, agent *hame.Agent) error {
	if err := s.addWorkplace(ctx, agent); err != nil {
		return err
	}
	if err := s.addLimits(agent); err != nil {
		return err
	}
	s.addHostMemory(agent)
	agent.Middleware = append(agent.Middleware, s.fillBeforeWrites())
	if err := s.addUndo(agent); err != nil {
		return err
	}
	if command := s.options.Verify; command != "" {
		agent.Middleware = append(agent.Middleware, hooks.Verify(s.verifyOn, command, s.redact))
	}
	if err := s.addLanguageServers(agent); err != nil {
		return err
	}
	return s.addHooks(agent)
}

// toolsStage adds the tools that reach beyond the workplace: the web, MCP servers
// and other agents. It sets the servers and the team.
func (s *Session) toolsStage(ctx context.Context, agent *hame.Agent) (err error) {
	if err := s.addWeb(ctx, agent); err != nil {
		return err
	}
	if err := s.addServers(ctx, agent); err != nil {
		return err
	}
	s.team, err = s.addTeam(agent, s.agentModel, s.openWorktree)
	if err != nil {
		return err
	}
	s.onClose(s.team.Close)
	return s.addAttempts(ctx, agent)
}

// contextStage adds what the model is told beside the prompt, with the to-do,
// memory and skill tools, and then what the embedding program brought. It sets the skills.
func (s *Session) contextStage(ctx context.Context, agent *hame.Agent) error {
	if err := s.addEnvironment(ctx, agent); err != nil {
		return err
	}
	if err := s.addContext(agent); err != nil {
		return err
	}
	own := s.harness.config
	agent.Tools = append(agent.Tools, own.Tools...)
	agent.Gates = append(agent.Gates, own.Gates...)
	agent.Middleware = append(agent.Middleware, own.Middleware...)
	return nil
}

// requestStage surrounds each request. Routing is outermost, so that traces and
// compaction see the model that is really asked.
func (s *Session) requestStage(_ context.Context, agent *hame.Agent) error {
	if err := s.addRouting(agent); err != nil {
		return err
	}
	addTraces(agent, s.harness.traces, s.harness.config.Getenv)
	return s.addCompaction(agent)
}

// finalStage is closest to the tools. It narrows the tools that all other stages
// have added, and wraps every gate.
func (s *Session) finalStage(ctx context.Context, agent *hame.Agent) error {
	agent.Middleware = append(agent.Middleware, s.team.Narrow())
	if err := s.addToolChoice(agent); err != nil {
		return err
	}
	s.addSmallModelHelp(agent)
	if err := s.addDeferred(ctx, agent); err != nil {
		return err
	}
	addLastGuards(agent, s.confirmsOutwardCalls, s.secrets)
	return s.addKeepWarm(agent)
}
