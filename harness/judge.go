package harness

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"github.com/hame/hame"
	"github.com/hame/hame/policy"
	"github.com/hame/hame/session"
)

// granted records the permissions that were given for one Open only. They are never
// put in force again, but a replay needs them to judge calls as they were judged.
type granted struct {
	Full  bool `json:"full,omitempty"`
	Trust bool `json:"trust,omitempty"`
	// Mode may have come from the settings, which the stored options leave out.
	Mode policy.Mode `json:"mode,omitempty"`
}

const grantedName = "harness/granted"

// StoredMode returns the mode in which a session last worked, or "" if its log does not say.
func StoredMode(state *session.State) policy.Mode {
	was := granted{Mode: policy.Mode(StoredOptions(state).Mode)}
	state.Value(grantedName, &was)
	return was.Mode
}

// Judge returns the rules that were in force in a past state of a session, under
// today's settings and with opts laid over them. It runs nothing.
func (h *Harness) Judge(state *session.State, opts Options) (hame.Gate, error) {
	var was granted
	state.Value(grantedName, &was)
	if was.Full {
		opts.Mode = cmp.Or(opts.Mode, string(policy.Full))
	}
	if _, err := os.Stat(state.Place().Dir); err == nil {
		opts.Dir = state.Place().Dir
	}
	opts.Trust = opts.Trust || was.Trust
	chosen, err := opts.over(state)
	if err != nil {
		return nil, err
	}
	chosen.AddDirs = slices.DeleteFunc(chosen.AddDirs, func(dir string) bool {
		_, err := os.Stat(dir)
		return err != nil
	})
	in, err := h.readInputs(chosen)
	if err != nil {
		return nil, err
	}
	s := &Session{inputs: in}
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
	s.applyGrants(place, func() *session.State { return state })
	return place.policy, nil
}

// Judges is Judge for the many states of a replay. States with the same options
// and grants share a gate.
func (h *Harness) Judges(opts Options) func(*session.State) (hame.Gate, error) {
	known := map[string]hame.Gate{}
	return func(state *session.State) (_ hame.Gate, err error) {
		grants, _ := json.Marshal(grantsOf(state)) // only strings
		key := string(slices.Concat(state.Values[optionsName].Value, state.Values[grantedName].Value, grants))
		if known[key] == nil {
			known[key], err = h.Judge(state, opts)
		}
		return known[key], err
	}
}
