package tui

import (
	"cmp"
	"context"
	"slices"

	"github.com/hame/hame/internal/feature/undo"
	"github.com/hame/hame/internal/inspect/narrate"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

func (m *model) fresh(string) {
	m.note("A new session begins.")
	m.open("", inForce(m.session, m.Options), false)
}

func (m *model) fork(name string) {
	if !m.begun() {
		return
	}
	s := m.session
	name = cmp.Or(name, session.NewID())
	if m.check(session.Fork(m.ctx, m.harness.Store(), s.ID(), s.State().Seq, name)) {
		m.note("This is now " + name + ", a copy of " + s.ID() + ". They share the same files.")
		m.open(name, inForce(s, m.Options), false)
	}
}

func (m *model) resume(name string) {
	s := m.session
	open := func(id string) {
		opts := m.Options // a stored session has its own model and effort
		opts.Model = ""
		opts.Effort = ""
		m.note("Session " + id)
		m.open(id, opts, true)
	}
	m.begin("Reading the sessions", func(ctx context.Context) func() {
		all, err := session.List(ctx, m.harness.Store())
		return func() {
			d := &dialog{title: "Resume", search: true}
			for _, one := range all {
				// Flags such as --trust were given for this project alone.
				if one.Parent != "" || one.ID == s.ID() || one.Workspace != s.Dirs().Workspace {
					continue
				}
				if one.ID == name {
					open(name)
					return
				}
				detail := one.Updated.Local().Format("Jan 2 15:04") + " · " + text.Count(one.Steps, "step") + " · " + one.ID
				d.choices = append(d.choices, choice{label: cmp.Or(one.Title, one.ID), detail: detail, do: func() { open(one.ID) }})
			}
			d.input.Set(name)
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

// undoManager returns the workspace's snapshots. Close it.
func (m *model) undoManager() *undo.Manager {
	return undo.New(m.dirs.Data, m.session.Dirs().Workspace)
}

func (m *model) rewind(string) {
	if !m.begun() {
		return
	}
	to := func(t undo.Target) func() { return func() { m.planRewind(t) } }
	d := &dialog{title: "Rewind to", choices: []choice{{label: "Before the last prompt", do: to(undo.Target{})}}}
	state := m.session.State()
	for _, item := range slices.Backward(state.Items) {
		if item.Source == session.SourceUser && item.Step <= state.Steps {
			d.choices = append(d.choices, choice{label: "Before the work on: " + text.Head(item.Message.Text(), 400), do: to(undo.Target{Step: item.Step})})
		}
	}
	// A plan for the conversation alone reads no file.
	if _, err := m.session.PlanRewind(m.ctx, undo.Target{Undo: true, Conversation: true}); err == nil {
		d.choices = append(d.choices, choice{label: "Before the last rewind", do: to(undo.Target{Undo: true})})
	}
	m.show(d)
}

// planRewind shows what a rewind would do, and asks.
func (m *model) planRewind(target undo.Target) {
	s := m.session
	m.begin("Comparing", func(ctx context.Context) func() {
		plan, err := s.PlanRewind(ctx, target)
		return func() {
			if !m.check(err) {
				return
			}
			m.log.Say("", plan.String())
			d := &dialog{title: "Go ahead?", selected: -1, choices: []choice{{key: "y", label: "Yes", do: func() { m.applyRewind(plan) }}}}
			files := target
			talk := target
			if plan.Files && plan.Conversation && !target.Undo {
				files.Files = true
				talk.Conversation = true
				d.choices = append(d.choices,
					choice{key: "f", label: "Only the files", do: func() { m.planRewind(files) }},
					choice{key: "c", label: "Only the conversation", do: func() { m.planRewind(talk) }})
			}
			d.choices = append(d.choices, choice{key: "n", label: "No"})
			m.showGuarded(d)
		}
	})
}

func (m *model) applyRewind(plan *undo.Plan) {
	m.whenFree(func() {
		s := m.session
		m.begin("Rewinding", func(ctx context.Context) func() {
			err := s.ApplyRewind(ctx, plan)
			return func() {
				m.log.Follow(s.ID(), s.State())
				if m.check(err) {
					m.note("Rewound. /rewind can take that back too.")
				}
			}
		})
	})
}
