package tui

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/hame/hame/internal/feature/slash"
	"github.com/hame/hame/internal/frontend/tui/editor"
	"github.com/hame/hame/internal/frontend/tui/style"
	"github.com/hame/hame/internal/text"
)

// need is what a command must have before it runs.
type need int

const (
	nothing need = iota
	aSession
	noJob
)

type command struct {
	name, help string
	needs      need
	run        func(m *model, args string)
}

const initPrompt = "Study this project and write AGENTS.md at its top, or improve the one that is there. " +
	"Say how to build, test and lint it, how it is laid out, and the conventions that a newcomer would get wrong. Keep it short, and check each command."

func commands() []command {
	return []command{
		{"help", "list the commands and keys", nothing, (*model).help},
		{"model", "change the model", noJob, (*model).chooseModel},
		{"mode", "plan, ask, auto or full", aSession, (*model).chooseMode},
		{"effort", "how hard the model thinks", aSession, (*model).chooseEffort},
		{"compact", "summarise the conversation, with an optional focus", noJob, (*model).compact},
		{"context", "what the model saw at the last step, or at step N", aSession, (*model).showContext},
		{"cost", "where tokens and money went", aSession, (*model).showCost},
		{"why", "why the run stopped, a call ran, or a text was forgotten", aSession, (*model).why},
		{"diff", "what the agent has changed, or changed at a path", noJob, (*model).showDiff},
		{"output", "open the whole output of a recent call", nothing, func(m *model, _ string) { m.openOutput() }},
		{"copy", "copy the last answer", aSession, (*model).copyAnswer},
		{"rewind", "take back files and conversation", noJob, (*model).rewind},
		{"fork", "go on in a copy of this session", noJob, (*model).fork},
		{"resume", "go back to an earlier session", noJob, (*model).resume},
		{"ps", "all sessions: start, answer, open and stop them", aSession, (*model).openBoard},
		{"background", "leave, and let this session go on", aSession, (*model).detach},
		{"apply", "bring a worktree's changes into your folder; undo takes that back", noJob, (*model).applyCommand},
		{"rename", "give this session a title", aSession, (*model).rename},
		{"new", "start a new session", noJob, (*model).fresh},
		{"permissions", "see and change the rules in force", aSession, (*model).permissions},
		{"add-dir", "let hame change one more folder", aSession, (*model).addDir},
		{"jobs", "see and stop background commands", aSession, (*model).showJobs},
		{"trust", "trust this project's settings", noJob, (*model).trust},
		{"mcp", "the MCP servers and their state", aSession, (*model).showServers},
		{"skills", "pick a skill", aSession, (*model).chooseSkill},
		{"agents", "the agents that can take a task", aSession, (*model).showAgents},
		{"memory", "open the project's instructions and notes", aSession, (*model).memory},
		{"init", "have AGENTS.md written", aSession, func(m *model, _ string) { m.send(editor.Draft{Text: initPrompt}, true) }},
		{"export", "write the session to a .md, .html, .json or .jsonl file", aSession, (*model).export},
		{"theme", "change the colours", nothing, (*model).chooseTheme},
		{"withdraw", "take back the last message that waits", nothing, (*model).withdrawCommand},
		{"stop", "interrupt the work", nothing, (*model).stop},
		{"quit", "leave", nothing, func(m *model, _ string) { m.quit(nil) }},
	}
}

// Commands yields each slash command's name and what it does.
func Commands(yield func(name, help string) bool) {
	for _, c := range commands() {
		if !yield(c.name, c.help) {
			return
		}
	}
}

func (m *model) commandChoices() (all []choice) {
	for _, c := range commands() {
		all = append(all, choice{label: "/" + c.name, detail: c.help})
	}
	if m.session != nil {
		for _, c := range m.session.Commands() {
			all = append(all, choice{label: "/" + c.Name, detail: c.Description})
		}
	}
	return all
}

// isCommand reports whether a line names a command of the terminal's own.
func (m *model) isCommand(d editor.Draft) bool {
	name, _, ok := slash.Split(d.Line())
	return ok && IsCommand(name)
}

// command runs a line that names a built-in command. Those from files and servers
// are messages, which the harness expands.
func (m *model) command(line string) (taken, isCommand bool) {
	if m.dialog == nil && (line == "exit" || line == "quit") {
		line = "/quit"
	}
	word := line[:strings.IndexFunc(line+" ", unicode.IsSpace)]
	name, ok := strings.CutPrefix(word, "/")
	if !ok || strings.ContainsAny(name, "/.") {
		return false, false
	}
	name = ownName(name)
	all := commands()
	i := slices.IndexFunc(all, func(c command) bool { return c.name == name })
	if i < 0 {
		advice := elsewhere(name)
		if m.session == nil || word != line && advice == "" || slices.ContainsFunc(m.commandChoices(), func(c choice) bool { return c.label == word }) {
			return false, false
		}
		m.log.Say(m.theme.Warn, "There is no command "+word+". "+cmp.Or(advice, "/help lists them."))
		return false, true
	}
	run := func() {
		m.log.Print(style.Fit(m.theme.Dim.On("❯ "+text.Line(line, 200)), m.log.Width))
		all[i].run(m, strings.TrimSpace(line[len(word):]))
	}
	if all[i].needs == noJob || (all[i].needs == aSession && m.session == nil) {
		return m.whenFree(run), true
	}
	run()
	return true, true
}

func (m *model) stop(string) {
	if m.job == nil && m.shells.running == 0 {
		m.note("Nothing is running.")
	}
	m.interrupt()
}

func (m *model) help(string) {
	m.table(m.commandChoices(), "")
	if m.Plain {
		m.note("!COMMAND runs a command, and @FILE attaches a file. A line typed during the work steers it.")
		return
	}
	m.table([]choice{
		{label: "enter", detail: "send; during the work, steer it"},
		{label: "tab", detail: "complete; during the work, queue a follow-up"},
		{label: "ctrl+j", detail: `a new line; so do shift+enter and \ enter`},
		{label: "esc", detail: "interrupt, and keep the work so far"},
		{label: "esc esc", detail: "go back to an earlier prompt, or clear this one"},
		{label: "ctrl+b", detail: "send the running command to the background"},
		{label: "←", detail: "all sessions"},
		{label: "ctrl+q", detail: "leave, and let this session go on"},
		{label: "ctrl+v", detail: "attach the clipboard's image"},
		{label: "ctrl+_", detail: "undo in the prompt"},
		{label: "shift+tab", detail: "the next mode"},
		{label: "↑ ↓ ctrl+r", detail: "earlier prompts, and search them"},
		{label: "ctrl+o", detail: "open the output of a call, or the reasoning"},
		{label: "ctrl+g", detail: "write in $EDITOR"},
		{label: "@file", detail: "attach a file; an image needs only its path"},
		{label: "!command", detail: "run it yourself; the model sees the output"},
		{label: "ctrl+d", detail: "leave; so does ctrl+c twice"},
	}, "")
}

// table prints labels with their details, or says that there are none.
func (m *model) table(rows []choice, none string) {
	if len(rows) == 0 {
		m.note(none)
		return
	}
	widest := 0
	for _, row := range rows {
		widest = min(max(widest, style.Width(row.label)), m.log.Width/3)
	}
	var lines []string
	for _, row := range rows {
		label := "  " + m.theme.Accent.On(text.Line(row.label, 200))
		indent := strings.Repeat(" ", widest+4)
		if style.Width(label) > widest+2 {
			lines = append(lines, label)
			label = ""
		}
		lines = append(lines, style.Wrap(text.Line(row.detail, 1000), m.log.Width, style.Pad(label, widest+4), indent)...)
	}
	m.log.Print(lines...)
}

// pick shows a picker, or says that there is nothing to pick.
func (m *model) pick(d *dialog, none string) {
	if len(d.choices) == 0 {
		m.note(none)
	} else {
		m.show(d)
	}
}

// oneOf gives set the word, or one picked from choices if there is none.
func (m *model) oneOf(title, word, current string, choices []choice, set func(string)) {
	d := &dialog{title: title, choices: choices, search: true}
	var labels []string
	for i, c := range choices {
		labels = append(labels, c.label)
		choices[i].do = func() { set(c.label) }
	}
	d.selected = max(0, slices.Index(labels, current))
	switch {
	case word == "":
		m.show(d)
	case slices.Contains(labels, word):
		set(word)
	default:
		m.log.Say(m.theme.Warn, "Use one of "+strings.Join(labels, ", ")+".")
	}
}

func labelled(labels ...string) (all []choice) {
	for _, label := range labels {
		all = append(all, choice{label: label})
	}
	return all
}
