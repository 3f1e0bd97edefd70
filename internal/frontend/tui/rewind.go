package tui

import (
	"context"
	"errors"
	"slices"

	"github.com/hame/hame/internal/feature/undo"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

func (m *model) rewind(string) {
	if !m.begun() {
		return
	}
	to := func(t undo.Target) func() { return func() { m.planRewind(t) } }
	d := &dialog{title: "Rewind to before", search: true}
	state := m.session.State()
	for _, item := range slices.Backward(state.Items) {
		if item.Source == session.SourceUser {
			d.choices = append(d.choices, choice{label: text.Head(item.Message.Text(), 400), do: to(undo.Target{Message: item.Seq})})
		}
	}
	if len(d.choices) == 0 && state.Run.Seq > 0 { // a summary stands in its place
		d.choices = append(d.choices, choice{label: "The last prompt", do: to(undo.Target{})})
	}
	// A plan for the conversation alone reads no file.
	if _, err := m.session.PlanRewind(m.ctx, undo.Target{Undo: true, Conversation: true}); err == nil {
		d.choices = append(d.choices, choice{label: "The last rewind", do: to(undo.Target{Undo: true})})
	}
	m.pick(d, "There is nothing to rewind.")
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
			m.log.Say("", describeRewind(target, *plan))
			d := &dialog{title: "Go ahead?", choices: []choice{{key: "y", label: "Yes", do: func() { m.applyRewind(target, plan) }}}}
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
			m.confirmOrKeep(d)
		}
	})
}

func describeRewind(target undo.Target, plan undo.Plan) string {
	plan.Session = "this session"
	if target.Message != 0 && len(plan.Messages) > 0 {
		plan.Point = "before “" + text.Line(plan.Messages[0].Text, 60) + "”"
	}
	return plan.String()
}

func (m *model) applyRewind(target undo.Target, plan *undo.Plan) {
	m.whenFree(func() {
		s := m.session
		m.begin("Rewinding", func(ctx context.Context) func() {
			err := s.ApplyRewind(ctx, plan)
			return func() {
				m.log.Follow(s.ID(), s.State())
				switch {
				case errors.Is(err, undo.ErrOutdated):
					m.log.Say(m.theme.Warn, "The session or its files have changed since, so nothing was done. This is what it would do now:")
					m.planRewind(target)
				case m.check(err):
					m.note("Rewound. /rewind can take that back too.")
					m.returnMessages(target, plan)
				}
			}
		})
	})
}

// returnMessages gives back the prompt that was rewound to, and those that were queued.
// The prompts in between go to the history.
func (m *model) returnMessages(target undo.Target, plan *undo.Plan) {
	for _, message := range plan.Messages {
		m.history.Add(draftOf(message))
	}
	for i, message := range slices.Backward(plan.Messages) {
		if message.Queued || i == 0 && !target.Undo {
			m.giveBack(draftOf(message))
		}
	}
}
