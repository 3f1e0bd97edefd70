package tui

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/hame/hame/harness"
	"github.com/hame/hame/internal/inspect/narrate"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

func (m *model) fresh(string) { m.leaveSession(m.openFresh) }

func (m *model) openFresh() {
	m.note("A new session begins.")
	opts := inForce(m.session, m.Options)
	copyRules(&opts, m.Options)
	if place := m.session.State().Place(); place.Original != "" {
		opts.Dir = place.InProject().Dir
	} else if opts.Worktree {
		opts.Dir = m.flags.Dir
	}
	opts.BaseURL = cmp.Or(harness.StoredOptions(m.session.State()).BaseURL, opts.BaseURL)
	m.open("", opts, false)
}

func (m *model) fork(name string) {
	if m.begun() {
		m.leaveSession(func() { m.openFork(name) })
	}
}

func (m *model) openFork(name string) {
	s := m.session
	words := strings.Fields(name)
	if i := slices.Index(words, "--worktree"); i >= 0 {
		m.forkInWorktree(cmp.Or(strings.Join(slices.Delete(words, i, i+1), " "), session.NewID()))
		return
	}
	name = cmp.Or(name, session.NewID())
	if m.check(session.Fork(m.ctx, m.harness.Store(), s.ID(), s.State().Seq, name)) {
		m.note("This is now " + name + ", a copy of " + s.ID() + "'s conversation. Files are not copied: both sessions work in " +
			m.short(s.Dirs().Workspace) + ", and what this one changes there is changed for the other too. /fork --worktree copies them.")
		m.open(name, inForce(s, m.Options), false)
	}
}

func (m *model) forkInWorktree(name string) {
	s := m.session
	m.begin("Copying", func(ctx context.Context) func() {
		_, err := m.harness.ForkInWorktree(ctx, s.ID(), s.State().Seq, name)
		return func() {
			if m.check(err) {
				m.note("This is now " + name + ", with a copy of " + s.ID() + "'s conversation and files. /apply brings its changes back.")
				m.open(name, inForce(s, m.Options), false)
			}
		}
	})
}

func (m *model) resume(name string) {
	s := m.session
	open := func(id string) {
		opts := m.Options // a stored session has its own model and effort
		opts.Model = ""
		opts.Effort = ""
		opts.Worktree = false
		opts.Attempts = 0
		opts.AttemptModels = nil
		opts.Compare = false
		m.leaveSession(func() {
			m.note("Session " + id)
			m.open(id, opts, true)
		})
	}
	m.begin("Reading the sessions", func(ctx context.Context) func() {
		all, err := session.List(ctx, m.harness.Store())
		return func() {
			d := &dialog{title: "Resume", search: true}
			for _, one := range all {
				// Flags such as --trust were given for this project alone.
				if one.Parent != "" || one.ID == s.ID() || one.InProject().Workspace != m.dirs.Project(s.Dirs().Workspace) {
					continue
				}
				if name != "" && (one.ID == name || one.Title == name) {
					open(one.ID)
					return
				}
				detail := one.Updated.Local().Format("Jan 2 15:04") + " · " + text.Count(one.Steps, "step") + " · " + one.ID
				d.choices = append(d.choices, choice{label: cmp.Or(one.Title, one.ID), detail: detail, do: func() { open(one.ID) }})
			}
			d.input.Insert(name)
			if m.check(err) {
				m.pick(d, "This project has no other session.")
			}
		}
	})
}

func (m *model) compact(focus string) {
	s := m.session
	if m.begun() {
		m.begin("Summarising", func(ctx context.Context) func() {
			before := s.State().Tokens()
			err := s.Compact(ctx, focus)
			return func() {
				if m.check(err) {
					m.note("The context went from " + narrate.Tokens(before) + " to " + narrate.Tokens(s.State().Tokens()) + " tokens.")
				}
			}
		})
	}
}

func (m *model) rename(title string) {
	if title == "" {
		m.askLine("The session's title", "it is shown in /resume and in the window's title", m.rename)
	} else if m.check(m.session.Rename(m.ctx, title)) {
		m.note("The session's title is " + m.session.State().Title() + ".")
	}
}
