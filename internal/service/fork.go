package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

// Fork asks for a session that goes on from just before a step, or with 0 from the end.
type Fork struct {
	Name string `json:"name,omitempty"`
	Step int    `json:"step,omitempty"`
	// Worktree gives it a copy of the files as they were then.
	Worktree bool   `json:"worktree,omitempty"`
	Model    string `json:"model,omitempty"`
	// Start has it go on at once. So does a Prompt, which it then reads first.
	Start  bool   `json:"start,omitempty"`
	Prompt string `json:"prompt,omitempty"`
}

// Plain reports whether Sessions.Fork is all that it takes.
func (f Fork) Plain() bool { return f == Fork{Name: f.Name, Step: f.Step} }

func (f Fork) starts() bool { return f.Start || f.Prompt != "" }

// Fork implements Copies. A fork that cannot be set up as asked is removed again.
func (l *Local) Fork(ctx context.Context, id string, f Fork, key Key) (to string, missed []string, err error) {
	to, err = key.SessionID(f.Name)
	if err = cmp.Or(err, l.checkFork(ctx, id, f)); err != nil {
		return "", nil, err
	}
	err = l.with(ctx, to, func(s *slot) error {
		made, err := l.sessions.Made(ctx, to, key)
		if made {
			return l.sessions.repeated(ctx, to, key, &missed)
		}
		if err == nil && f.starts() {
			err = s.reserve()
		}
		if err != nil {
			return err
		}
		ctx := context.WithoutCancel(ctx)
		missed, err = l.copySession(ctx, id, to, f)
		if err != nil {
			return unusable(err)
		}
		if err := s.beginFork(ctx, f, missed); err != nil {
			return errors.Join(err, s.removeFork(ctx, f))
		}
		s.keepResult(ctx, key, missed)
		return nil
	})
	return to, missed, err
}

func (l *Local) checkFork(ctx context.Context, id string, f Fork) error {
	standing, err := l.sessions.Get(ctx, id)
	if err != nil {
		return err
	}
	if standing.Parent != "" {
		return errForkOfSubagent
	}
	_, err = l.config.ForNew(l.harness, Create{Dir: standing.InProject().Dir, Narrowing: Narrowing{Model: f.Model}})
	if err == nil && f.Prompt != "" {
		return Message{Text: f.Prompt}.Check()
	}
	return err
}

func (l *Local) copySession(ctx context.Context, id, to string, f Fork) (missed []string, err error) {
	seq, err := session.BeforeStep(ctx, l.sessions.Store, id, f.Step)
	if err != nil {
		return nil, err
	}
	if f.Worktree {
		return l.harness.ForkInWorktree(ctx, id, seq, to)
	}
	return nil, session.Fork(ctx, l.sessions.Store, id, seq, to)
}

func (s *slot) beginFork(ctx context.Context, f Fork, missed []string) error {
	opts, err := s.storedOptions(ctx)
	if err != nil {
		return err
	}
	if f.Model != "" && f.Model != opts.Model {
		opts.Model = f.Model
		opts.ContextWindow = 0
	}
	if err := s.openWith(opts); err != nil {
		return err
	}
	if err := s.open.Create(ctx); err != nil {
		return err
	}
	if missed != nil {
		notice := &session.Noticed{Text: "Not as it was then: " + text.Line(strings.Join(missed, ", "), 1000)}
		if err := s.open.Log().Append(ctx, session.FromHarness, notice); err != nil {
			return err
		}
	}
	switch {
	case !f.starts():
		return nil
	case f.Prompt == "" && !s.open.State().Unfinished():
		return fmt.Errorf("%w: the run was over by then; give a prompt, or an earlier step", ErrUnusable)
	}
	return s.start(ctx, hame.Input{Text: f.Prompt})
}

func (s *slot) removeFork(ctx context.Context, f Fork) error {
	if s.running() {
		return nil
	}
	s.close()
	l := s.service
	if tree, err := l.harness.Worktrees().Open(s.id); err == nil && f.Worktree {
		if err := tree.Remove(ctx); err != nil {
			return err
		}
	}
	return session.Remove(ctx, l.sessions.Store, s.id)
}
