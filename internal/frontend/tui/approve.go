package tui

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/hame/hame/internal/frontend/tui/diff"
	"github.com/hame/hame/internal/frontend/tui/editor"
	"github.com/hame/hame/internal/frontend/tui/style"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/policy"
	"github.com/hame/hame/session"
)

// allEdits is the rule for every file below the starting folder. Protected files still ask.
const allEdits = "Edit(/**)"

// showQuestions puts the first question that waits, and closes one that no longer does.
func (m *model) showQuestions() {
	if m.session == m.left {
		return
	}
	state := m.session.State()
	var pending []session.Question
	if m.asking {
		pending = state.Pending()
	} else if m.running() && state.Attempts() != nil { // one attempt asks while others work
		pending = state.Pending()
	} else if m.running() { // the others are put once the run has paused
		pending = slices.DeleteFunc(slices.Clone(state.Live), func(q session.Question) bool { return q.Answer != nil })
	}
	if d := m.dialog; d != nil && d.question != nil && !slices.ContainsFunc(pending, func(q session.Question) bool { return reflect.DeepEqual(q, *d.question) }) {
		m.dismiss()
	}
	switch {
	case m.dialog != nil || m.board != nil || (m.job != nil && (m.job.stopped || m.asking)):
	case len(pending) > 0:
		m.ask(pending[0])
	case m.asking && state.Run.Status == session.Paused:
		m.asking = false // answered, but a deliberate pause still holds
		m.note("Enter goes on.")
	}
}

func (m *model) ask(q session.Question) {
	answer := func(a session.Answer) {
		m.shownQuestion = ""
		if !m.check(m.session.Answer(m.ctx, q.ID, a)) {
			m.giveBack(editor.Draft{Text: a.Text})
			m.stopAsking()
		}
	}
	d := &dialog{question: &q, selected: -1, cancel: m.stopAsking}
	d.typed = func(line editor.Draft) {
		if line.Line() == "/stop" { // plain mode has no Esc
			m.stopAsking()
		} else if !m.isCommand(line) {
			m.history.Add(line) // not on disk: an answer may be a password
			answer(session.Answer{Allow: q.Text != "", Text: strings.TrimSpace(line.Text)})
		} else if !m.submit(line, false) { // the question is put again afterwards
			m.giveBack(line)
		}
	}
	if q.Text != "" {
		m.question(d, q, answer)
	} else {
		m.approval(d, q, answer)
	}
	m.shownQuestion = q.ID
	m.notify("hame needs you")
	m.showGuarded(d)
}

func (m *model) stopAsking() {
	if m.running() {
		m.interrupt()
	} else {
		m.asking = false
		m.interrupted(m.withdrawQueue())
	}
}

func asker(q session.Question) string {
	if q.Session != "" {
		return "A subagent"
	}
	return "hame"
}

func (m *model) question(d *dialog, q session.Question, answer func(session.Answer)) {
	m.log.Question(q)
	d.title = asker(q) + " needs an answer"
	d.placeholder = "type your answer"
	d.effect = "answers with this"
	for i, option := range q.Choices {
		d.choices = append(d.choices, choice{key: strconv.Itoa(i + 1), label: option, do: func() { answer(session.Answer{Allow: true, Text: option}) }})
		d.placeholder = "a number and enter, or your own answer"
	}
}

func (m *model) approval(d *dialog, q session.Question, answer func(session.Answer)) {
	d.title = "Allow this?"
	d.placeholder = "y and enter, or tell the model why not"
	d.effect = "refuses, and tells the model why"
	d.body = func(width int) []string { return m.describe(q, width) }
	d.choices = []choice{{key: "y", label: "Yes", do: func() { answer(session.Answer{Allow: true}) }}}
	if len(q.Save) > 0 {
		d.choices = append(d.choices, choice{"a", "Always", "saves " + strings.Join(q.Save, ", "), func() { answer(session.Answer{Allow: true, Always: true}) }})
	}
	if !d.other && m.asksOnlyForEdits(q) {
		d.choices = append(d.choices, choice{"e", "All edits", "in this folder, for this session", func() {
			if m.check(m.session.AddRule(m.ctx, session.Allow, allEdits, false)) {
				answer(session.Answer{Allow: true})
			}
		}})
	}
	d.choices = append(d.choices, choice{key: "n", label: "No", do: func() { answer(session.Answer{}) }})
}

// asksOnlyForEdits reports whether allEdits would have spared the question.
func (m *model) asksOnlyForEdits(q session.Question) bool {
	other := func(rule string) bool {
		return !strings.HasPrefix(rule, "Edit(/"+m.session.State().Place().InProject().Dir+"/")
	}
	return m.session.Mode() == policy.Ask && len(q.Save) > 0 && !slices.ContainsFunc(q.Save, other)
}

// describe shows all of a call that waits for approval.
func (m *model) describe(q session.Question, width int) []string {
	t := &m.theme
	bar := t.Warn.On("│ ")
	action := "use " + text.Line(q.Tool, 80)
	if q.Tool == string(session.Network) {
		action = "reach a new host"
	}
	lines := style.Wrap(t.Bold.On(asker(q)+" wants to "+action), width, bar, bar)
	if q.Preview != "" {
		lines = append(lines, diff.Parse(q.Preview).Draw(t, width, bar+"  ", true)...)
	} else if call := arguments(q.Args); call != "" {
		lines = append(lines, style.Break(t.Code.On(style.Exact(call)), width, bar+"  ", bar+"  ")...)
	}
	fact := func(st style.Style, name, value string) {
		if value != "" {
			lines = append(lines, style.Wrap(st.On(name+style.Exact(value)), width, bar, bar)...)
		}
	}
	if q.Outside {
		fact(t.Bad, "", "It would run outside the sandbox.")
	}
	why := q.Reason
	if q.Rule != "" && !strings.Contains(q.Reason, q.Rule) {
		why = strings.TrimSpace(why + " (" + strings.TrimSuffix(q.Rule+", "+m.short(q.Source), ", ") + ")")
	}
	fact(t.Dim, "Why: ", why)
	return lines
}

// arguments shows all of a call's arguments: a command as it is, others as JSON.
func arguments(args json.RawMessage) string {
	var fields map[string]json.RawMessage
	if json.Unmarshal(args, &fields) != nil {
		return string(args)
	}
	var lines []string
	for name, value := range fields {
		var command string
		if name == "command" && json.Unmarshal(value, &command) == nil {
			lines = append(lines, "$ "+command)
			continue
		}
		var out bytes.Buffer
		_ = json.Indent(&out, value, "", "  ") // it has been parsed already
		lines = append(lines, name+": "+out.String())
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}
