package tui

import (
	"errors"
	"slices"
	"strings"

	"github.com/hame/hame/harness"
	"github.com/hame/hame/internal/frontend/tui/editor"
	"github.com/hame/hame/policy"
	"github.com/hame/hame/session"
)

func verdicts() []session.Verdict { return []session.Verdict{session.Allow, session.Ask, session.Deny} }

// permissions takes "allow RULE", "ask RULE", "deny RULE", "remove RULE", or nothing.
func (m *model) permissions(args string) {
	verb, rule, _ := strings.Cut(args, " ")
	rule = strings.TrimSpace(rule)
	switch {
	case args == "":
		m.listPermissions()
	case verb == "remove":
		m.chooseRule(rule)
	case !slices.Contains(verdicts(), session.Verdict(verb)):
		m.log.Say(m.theme.Warn, "Use /permissions alone, or with allow, ask, deny or remove, and a rule such as Bash(make *).")
	case rule == "":
		m.askRule(session.Verdict(verb))
	default:
		m.check(m.session.AddRule(m.ctx, session.Verdict(verb), rule, false))
	}
}

func (m *model) listPermissions() {
	s := m.session
	rows := []choice{{label: "mode", detail: string(s.Mode())}, {label: "sandbox", detail: strings.TrimPrefix(s.Sandbox().String(), "sandbox: ")}}
	label := "workspace"
	for _, folder := range s.Folders() {
		rows = append(rows, choice{label: label, detail: m.short(folder)})
		label = "folder"
	}
	for _, rule := range m.rules() {
		rows = append(rows, choice{label: string(rule.Verdict), detail: rule.Text + ", " + m.origin(rule)})
	}
	m.table(rows, "")
	d := &dialog{title: "Permissions", search: true, choices: []choice{{label: "Leave them as they are"}}}
	for _, verdict := range verdicts() {
		d.choices = append(d.choices, choice{label: "Add a rule: " + string(verdict), do: func() { m.askRule(verdict) }})
	}
	d.choices = append(d.choices, choice{label: "Remove a rule", do: func() { m.chooseRule("") }},
		choice{label: "Add a folder", do: func() { m.addDir("") }}, choice{label: "Remove a folder", do: m.chooseFolder})
	m.show(d)
}

// rules lists each rule once, although it may hold from several folders.
func (m *model) rules() (all []policy.Rule) {
	for _, rule := range m.session.Rules() {
		if !slices.ContainsFunc(all, rule.Same) {
			all = append(all, rule)
		}
	}
	return all
}

func (m *model) origin(rule policy.Rule) string {
	if strings.HasPrefix(rule.Source, "--") {
		return "for this session"
	}
	return "from " + m.short(rule.Source)
}

// askLine asks for a line of text, and does nothing with an empty one.
func (m *model) askLine(title, placeholder string, then func(string)) {
	m.show(&dialog{title: title, placeholder: placeholder, typed: func(line editor.Draft) {
		if answer := strings.TrimSpace(line.Text); answer != "" {
			then(answer)
		}
	}})
}

func (m *model) askRule(verdict session.Verdict) {
	m.askLine("The rule to "+string(verdict), "such as Bash(make *), Edit(docs/**) or WebFetch(domain:example.com)", func(rule string) {
		add := func(save bool) func() {
			return func() {
				if !m.check(m.session.AddRule(m.ctx, verdict, rule, save)) {
					m.giveBack(editor.Draft{Text: "/permissions " + string(verdict) + " " + rule})
				}
			}
		}
		m.show(&dialog{title: "Keep " + rule + " for", search: true, choices: []choice{
			{label: "This session", do: add(false)},
			{label: "This project", detail: "in .hame/settings.local.json", do: add(true)},
		}})
	})
}

// chooseRule removes the one rule with that text, or else one from a list.
func (m *model) chooseRule(named string) {
	d := &dialog{title: "Remove", search: true, selected: -1}
	var exact []func()
	for _, rule := range m.rules() {
		remove := func() { m.applyChange(m.session.RemoveRule(m.ctx, rule)) }
		d.choices = append(d.choices, choice{label: string(rule.Verdict) + " " + rule.Text, detail: m.origin(rule), do: remove})
		if rule.Text == named {
			exact = append(exact, remove)
		}
	}
	if len(exact) == 1 {
		exact[0]()
		return
	}
	d.input.Insert(named)
	m.pick(d, "There are no rules.")
}

func (m *model) addDir(dir string) {
	if dir == "" {
		m.askLine("The folder that hame may change too", "a path", m.addDir)
		return
	}
	if all := words(dir); len(all) == 1 {
		dir = all[0]
	}
	m.applyChange(m.session.AddDir(m.ctx, dir))
}

func (m *model) chooseFolder() {
	d := &dialog{title: "Remove", search: true, selected: -1}
	for _, folder := range m.session.Folders()[1:] {
		d.choices = append(d.choices, choice{label: m.short(folder), do: func() { m.applyChange(m.session.RemoveDir(m.ctx, folder)) }})
	}
	m.pick(d, "There is no folder beside the workspace.")
}

// applyChange notes that a change needs a new sandbox.
func (m *model) applyChange(err error) {
	if !errors.Is(err, harness.ErrReopen) {
		m.check(err)
		return
	}
	if m.session.IsGuest() {
		m.log.Say(m.theme.Warn, "The sandbox is another process's, and takes that up only when the session is next opened there.")
		return
	}
	m.staleSandbox = true
	if m.job != nil {
		m.note("The sandbox takes that up when the work next stops or asks.")
	}
}

// renewSandbox opens the session again with the sandbox that it now needs.
func (m *model) renewSandbox() {
	reopen := func() { m.open(m.session.ID(), inForce(m.session, m.Options), false) }
	later := func() { m.staleSandbox = false }
	m.endTasks("That takes a new sandbox, which", reopen, choice{detail: "it holds from when this session is next opened", do: later})
}
