package harness

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/policy"
	"github.com/hame/hame/session"
)

// readRules gathers the rules of the options and of the settings.
func (s *Session) readRules() ([]policy.Rule, error) {
	var rules []policy.Rule
	add := func(p settings.Permissions, source func(session.Verdict) string, base string) {
		for i, verdict := range []session.Verdict{session.Deny, session.Ask, session.Allow} {
			for _, text := range [][]string{p.Deny, p.Ask, p.Allow}[i] {
				rules = append(rules, policy.Rule{Verdict: verdict, Text: text, Source: source(verdict), Base: base})
			}
		}
	}
	o := s.options
	add(settings.Permissions{Allow: o.Allow, Ask: o.Ask, Deny: o.Deny}, optionSource, "")
	for _, f := range slices.Backward(s.settings.Files) {
		permissions, err := f.Permissions()
		if err != nil {
			return nil, err
		}
		base := filepath.Dir(f.Path)
		if f.Project {
			base = f.Root
		}
		source := func(session.Verdict) string { return f.Path }
		add(permissions, source, base)
		if f.Project && !strings.HasPrefix(base+"/", s.dirs.Workspace+"/") { // The main checkout's, in a linked worktree.
			add(permissions, source, s.dirs.Workspace)
		}
	}
	return append(rules, s.setup.Limits.Rules...), nil
}

// optionSource is the Source of the rules that are the session's own.
func optionSource(v session.Verdict) string { return "--" + string(v) }

// Rules lists the permission rules in force.
func (s *Session) Rules() []policy.Rule {
	s.place.mu.Lock()
	defer s.place.mu.Unlock()
	return slices.Clone(s.place.rules)
}

// Mode returns the mode in force.
func (s *Session) Mode() policy.Mode { return s.place.policy.Mode() }

// ErrReopen says that a change takes a new sandbox. After SetMode, open the session
// again with that mode. AddDir, RemoveDir and RemoveRule have stored their change, so
// it is enough to open it again.
var ErrReopen = errors.New("the session must be opened again to change its sandbox")

// SetMode changes the mode from the next call on.
func (s *Session) SetMode(ctx context.Context, mode policy.Mode) error {
	mode, err := policy.ParseMode(string(mode))
	if err != nil || mode == s.Mode() {
		return err
	}
	if by := s.setup.Limits.NoFull; mode == policy.Full && by != "" {
		return errors.New("full mode is forbidden by " + by)
	}
	if mode == policy.Full || s.Mode() == policy.Full {
		return ErrReopen
	}
	for _, place := range s.places() {
		err = errors.Join(err, place.policy.SetMode(mode))
	}
	return errors.Join(err, s.choose(ctx, func(o *Options) { o.Mode = string(mode) }))
}
