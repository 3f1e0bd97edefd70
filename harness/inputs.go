package harness

import (
	"context"

	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/feature/setup"
	"github.com/hame/hame/policy"
	"github.com/hame/hame/session"
)

// inputs are what a session is assembled from. A method of inputs can reach no
// other feature, and so does not depend on the order of the stages.
type inputs struct {
	harness  *Harness
	settings *settings.Settings
	setup    *setup.Setup
	dirs     host.Dirs
	// options is what is in force: given, else stored, else from the settings.
	// Model, effort and mode can change later; their fields here do not.
	options Options
}

// readInputs reads the settings that go with the user's choices.
func (h *Harness) readInputs(chosen Options) (in inputs, err error) {
	in.harness = h
	in.settings, in.dirs, err = h.settingsFor(chosen)
	if err != nil {
		return in, err
	}
	in.setup, err = setup.Load(in.settings)
	if err != nil {
		return in, err
	}
	in.noteEnvSecrets()
	in.options, err = chosen.withSettings(in.settings)
	return in, err
}

// newSession lays the given options over those of a stored state, and reads the
// inputs. The session has no feature yet.
func (h *Harness) newSession(ctx context.Context, log *session.Log, given Options) (*Session, error) {
	state := log.State()
	chosen, err := given.over(state)
	if err != nil {
		return nil, err
	}
	chosen.Dir, err = h.startDir(ctx, log, chosen)
	if err != nil {
		return nil, err
	}
	in, err := h.readInputs(chosen)
	if err != nil {
		return nil, err
	}
	if err := in.options.CheckAttempts(state); err != nil {
		return nil, err
	}
	if in.options.Mode == string(policy.Full) {
		chosen.Mode = StoredOptions(state).Mode // full mode is never stored
	}
	if state.Model.Info.ID != "" && in.options.Model == "" && h.config.Model == nil && !given.Fresh {
		in.options.Model = state.Model.Info.Name() // a subagent's session, or a library's
	}
	return &Session{id: log.ID(), inputs: in, choices: choices{chosen: chosen}}, nil
}

func (in *inputs) notice(message string) { in.harness.config.Notice(message) }

func (in *inputs) noticeSettings() {
	if news := in.setup.News(); news != "" {
		in.notice(news)
	}
}
