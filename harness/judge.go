package harness

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"github.com/hame/hame"
	"github.com/hame/hame/policy"
	"github.com/hame/hame/session"
)

// granted records what was given for one opening only. It is never put in force
// again, but a replay needs it to judge calls as they were judged.
type granted struct {
	Full  bool `json:"full,omitempty"`
	Trust bool `json:"trust,omitempty"`
}

const grantedName = "harness/granted"

// Judge returns the rules that were in force in a past state of a session, under
// today's settings and with opts laid over them. It runs nothing.
func (h *Harness) Judge(state *session.State, opts Options) (hame.Gate, error) {
	var was granted
	if state.Value(grantedName, &was); was.Full {
		opts.Mode = cmp.Or(opts.Mode, string(policy.Full))
	}
	if _, err := os.Stat(state.Created.Dir); err == nil {
		opts.Dir = state.Created.Dir
	}
	opts.Trust = opts.Trust || was.Trust
	s := &Session{harness: h}
	var err error
	if s.chosen, err = opts.over(state); err != nil {
		return nil, err
	}
	s.chosen.AddDirs = slices.DeleteFunc(s.chosen.AddDirs, func(dir string) bool { _, err := os.Stat(dir); return err != nil })
	if s.settings, s.dirs, err = h.settingsFor(s.chosen); err != nil {
		return nil, err
	}
	if s.options, err = s.chosen.withSettings(s.settings); err != nil {
		return nil, err
	}
	rules, err := s.readRules()
	if err != nil {
		return nil, err
	}
	// A sandbox that never starts a command has nothing to close.
	place, err := s.newWorkplace(s.dirs, policy.Mode(s.options.Mode))
	if err != nil {
		return nil, fmt.Errorf("setting the rules up: %w", err)
	}
	for _, warning := range place.add(rules...) {
		s.notice(warning)
	}
	return place.policy, nil
}
