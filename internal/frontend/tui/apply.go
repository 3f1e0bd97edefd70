package tui

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hame/hame/internal/files/worktree"
	"github.com/hame/hame/internal/frontend/tui/editor"
	"github.com/hame/hame/internal/inspect/narrate"
	"github.com/hame/hame/internal/service"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

// applyCommand brings the open session's worktree home, or that of one of its attempts.
func (m *model) applyCommand(args string) {
	id := m.session.ID()
	state := m.session.State()
	switch {
	case args != "" && args != "undo":
		m.log.Say(m.theme.Warn, "Use /apply, or /apply undo.")
	case !m.begun():
	case state.Attempts() == nil && args == "":
		m.offerApply(id, func() {})
	case state.Attempts() == nil:
		m.planApply(id, service.Apply{Undo: true}, func() {})
	default:
		m.pickAttempt(state.Attempts(), service.Apply{Undo: args == "undo"})
	}
}

func (m *model) pickAttempt(all session.Attempts, how service.Apply) {
	d := &dialog{title: "Which attempt?", search: true}
	for _, a := range all {
		if a.Changes > 0 {
			c := attemptChoice(a)
			c.do = func() { m.planApply(a.Session, how, func() {}) }
			d.choices = append(d.choices, c)
		}
	}
	m.pick(d, "No attempt has changed a file.")
}

func attemptChoice(a session.Attempt) choice {
	facts := []string{narrate.Verdict(a), text.Count(a.Changes, "file"), text.Count(a.Steps, "step")}
	if a.Cost != nil {
		facts = append(facts, narrate.Cost(a.Cost))
	}
	return choice{label: fmt.Sprint(a.Number, " ", a.Model), detail: strings.Join(facts, " · ")}
}

func (m *model) offerApply(id string, applied func()) { m.planApply(id, service.Apply{}, applied) }

// onWorktree works beside the terminal, which may have another session's run to show.
func (m *model) onWorktree(id string, how service.Apply, then func(*worktree.Report, error)) {
	m.spawn(func() func() {
		report, err := service.Worktrees{Harness: m.harness}.Apply(context.WithoutCancel(m.ctx), id, how)
		return func() { then(report, err) }
	})
}

// planApply shows what an apply would do, and asks.
func (m *model) planApply(id string, how service.Apply, applied func()) {
	how.DryRun = true
	m.onWorktree(id, how, func(plan *worktree.Report, err error) {
		switch {
		case errors.Is(err, worktree.ErrConflict):
			m.log.Say(m.theme.Warn, plan.String()+"Nothing was changed.")
			if !how.Undo {
				m.offerResolve(id, applied)
			}
		case !m.check(err):
		case len(plan.Changes) == 0 && plan.Branch == "":
			m.note(plan.String() + "There is nothing to apply.")
		default:
			how.DryRun = false
			how.Plan = plan.Plan
			m.confirmApply(id, how, plan, applied)
		}
	})
}

func (m *model) confirmApply(id string, how service.Apply, plan *worktree.Report, applied func()) {
	m.log.Say("", plan.String())
	d := &dialog{title: "Apply these to " + m.short(plan.Into) + ", from " + id + "?"}
	d.choices = []choice{{key: "y", label: "Yes", do: func() { m.carryOut(id, how, applied) }}}
	if how.Undo {
		d.title = "Take the last apply back?"
	} else {
		d.choices = append(d.choices,
			choice{key: "d", label: "Show the diff", do: func() { m.showWorktree(id, func() { m.planApply(id, service.Apply{}, applied) }) }},
			m.branchChoice(id, applied))
	}
	d.choices = append(d.choices, choice{key: "n", label: "No"})
	m.confirmOrKeep(d)
}

func (m *model) branchChoice(id string, applied func()) choice {
	return choice{"b", "Put them on a branch", "your files stay as they are", func() { m.carryOut(id, service.Apply{Branch: true}, applied) }}
}

func (m *model) carryOut(id string, how service.Apply, applied func()) {
	m.onWorktree(id, how, func(report *worktree.Report, err error) {
		applied()
		switch {
		case errors.Is(err, service.ErrChanged) || errors.Is(err, worktree.ErrConflict) && !how.Branch:
			m.log.Say(m.theme.Warn, "The files have changed since, so nothing was done. This is what it would do now:")
			m.planApply(id, service.Apply{Undo: how.Undo}, applied)
		case !m.check(err):
		case how.Undo:
			m.note("Taken back. The work is still in the worktree.")
		case how.Branch && report.Applied:
			m.note(report.String() + "The work is on the branch " + report.Branch + ".")
		case how.Branch:
			m.note(report.String() + "There is nothing for a branch to hold.")
		default:
			m.note("Applied. To take it back: hame apply " + text.Quote(id) + " --undo")
		}
	})
}

func (m *model) showWorktree(id string, then func()) {
	m.spawn(func() func() {
		var changes []worktree.Change
		tree, err := service.Worktrees{Harness: m.harness}.Of(m.ctx, id)
		if err == nil {
			changes, err = tree.Changes(m.ctx, true)
		}
		return func() {
			for _, c := range changes {
				if c.Diff != "" {
					m.printDiff(c.Diff, "see hame apply --diff")
				}
			}
			if m.check(err) {
				then()
			}
		}
	})
}

func (m *model) offerResolve(id string, applied func()) {
	m.confirmOrKeep(&dialog{title: "Have the agent resolve this in its worktree?", choices: []choice{
		{key: "y", label: "Yes", do: func() { m.resolve(id) }},
		m.branchChoice(id, applied),
		{key: "n", label: "No"},
	}})
}

// resolve sends the prompt here if the session is the open one, and otherwise in the background.
func (m *model) resolve(id string) {
	here := m.session != nil && m.session.ID() == id
	m.spawn(func() func() {
		prompt, err := service.Worktrees{Harness: m.harness}.PrepareResolve(m.ctx, id)
		if err == nil && prompt != "" && !here {
			_, err = service.Launch(m.ctx, service.Task{Session: id, Message: service.Message{Text: prompt}}, m.noticeLater)
		}
		return func() {
			if !m.check(err) {
				return
			}
			m.note("Your changes are merged into the worktree. Apply it again when the agent is done.")
			if prompt != "" && here {
				m.send(editor.Draft{Text: prompt}, true)
			}
		}
	})
}
