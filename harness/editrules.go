package harness

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/policy"
	"github.com/hame/hame/session"
)

// AddRule puts a rule in force from the next call on. It is stored with the session
// or, with save, in the project's local settings.
func (s *Session) AddRule(ctx context.Context, verdict session.Verdict, text string, save bool) error {
	rule := policy.Rule{Verdict: verdict, Text: strings.TrimSpace(text), Source: optionSource(verdict)}
	if err := s.checkNewRule(rule); err != nil {
		return err
	}
	if err := s.Create(ctx); err != nil {
		return err
	}
	var err error
	if save {
		rule.Base = s.dirs.Workspace
		rule.Source, err = s.settings.AddRules(string(verdict), rule.Text)
	} else {
		err = s.chooseRules(ctx, verdict, func(all []string) []string { return append(without(all, rule.Text), rule.Text) })
	}
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(s.Rules(), rule.Same) {
		for _, place := range s.places() {
			s.addRuleTo(place, rule)
		}
	}
	return s.logChange(ctx, "Added "+describeRule(rule))
}

func (s *Session) checkNewRule(rule policy.Rule) error {
	if rule.Verdict == session.Allow && !s.mayAllow(rule.Source) {
		return fmt.Errorf("an allow rule cannot count, as %s is set", s.setup.Limits.OnlyManagedRules)
	}
	return s.place.policy.Understands(rule)
}

// RemoveRule takes one of Rules out of force, and out of the file that holds it. It
// returns ErrReopen if the sandbox still hides what the rule denied.
func (s *Session) RemoveRule(ctx context.Context, rule policy.Rule) error {
	if !slices.ContainsFunc(s.Rules(), rule.Same) {
		return fmt.Errorf("there is no %s rule %s", rule.Verdict, rule.Text)
	}
	if err := s.Create(ctx); err != nil {
		return err
	}
	var err error
	if rule.Source == optionSource(rule.Verdict) {
		err = s.chooseRules(ctx, rule.Verdict, func(all []string) []string { return without(all, rule.Text) })
	} else {
		err = s.settings.RemoveRule(rule.Source, string(rule.Verdict), rule.Text)
	}
	if err != nil {
		return err
	}
	for _, place := range s.places() {
		if place.remove(rule) {
			s.reopening.Store(true)
			err = ErrReopen
		}
	}
	return cmp.Or(s.logChange(ctx, "Removed "+describeRule(rule)), err)
}

// AddDir stores one more writable folder with the session, and returns ErrReopen.
func (s *Session) AddDir(ctx context.Context, dir string) error {
	if !filepath.IsAbs(dir) && !strings.HasPrefix(dir, "~") {
		dir = filepath.Join(s.dirs.Start, dir)
	}
	real, err := filepath.EvalSymlinks(s.absolute(dir))
	if info, _ := os.Stat(real); err != nil || info == nil || !info.IsDir() {
		return fmt.Errorf("there is no folder %s", dir)
	}
	if slices.ContainsFunc(s.Folders(), func(writable string) bool { return settings.Within(real, writable) }) {
		return fmt.Errorf("%s is writable already", dir)
	}
	return s.chooseDirs(ctx, append(without(s.chosenDirs(), real), real), "Added the folder "+real+" to this session")
}

// RemoveDir takes back one of Folders that AddDir or the options gave, and returns ErrReopen.
func (s *Session) RemoveDir(ctx context.Context, dir string) error {
	all := s.chosenDirs()
	left := slices.DeleteFunc(slices.Clone(all), func(given string) bool {
		real, _ := filepath.EvalSymlinks(given)
		return given == dir || real == dir
	})
	if len(left) == len(all) {
		return fmt.Errorf("%s was not added to this session; take it out of the settings that name it", dir)
	}
	return s.chooseDirs(ctx, left, "Removed the folder "+dir+" from this session")
}

func (s *Session) chosenDirs() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.chosen.AddDirs
}

func (s *Session) chooseDirs(ctx context.Context, dirs []string, change string) error {
	if err := s.Create(ctx); err != nil {
		return err
	}
	if err := s.choose(ctx, func(o *Options) { o.AddDirs = dirs }); err != nil {
		return err
	}
	s.reopening.Store(true)
	return cmp.Or(s.logChange(ctx, change), ErrReopen)
}

// Folders lists the workspace, and the other folders that may be changed.
func (s *Session) Folders() []string { return append([]string{s.dirs.Workspace}, s.place.added...) }

func (s *Session) chooseRules(ctx context.Context, verdict session.Verdict, change func([]string) []string) error {
	return s.choose(ctx, func(o *Options) {
		list := map[session.Verdict]*[]string{session.Allow: &o.Allow, session.Ask: &o.Ask, session.Deny: &o.Deny}[verdict]
		*list = change(*list)
	})
}

// addRuleTo has a rule about the workspace hold in a subagent's worktree too.
func (s *Session) addRuleTo(place *workplace, rule policy.Rule) {
	place.add(rule)
	if below, inside := strings.CutPrefix(rule.Base+"/", s.dirs.Workspace+"/"); inside && place != s.place {
		rule.Base = filepath.Join(place.host.Dirs().Workspace, below)
		place.add(rule)
	}
}

func (s *Session) logChange(ctx context.Context, change string) error {
	return s.Log().Append(ctx, session.FromUser, &session.Noticed{Text: change + "."})
}

func describeRule(rule policy.Rule) string {
	where := "in " + rule.Source
	if rule.Source == optionSource(rule.Verdict) {
		where = "for this session"
	}
	return fmt.Sprintf("the %s rule %s, %s", rule.Verdict, rule.Text, where)
}

func without(all []string, one string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(s string) bool { return s == one })
}
