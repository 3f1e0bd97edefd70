package tui

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/hame/hame/internal/frontend/tui/style"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

// handleWaiting takes up whatever waits: a run that a command has started, a question,
// or what the user sent while the session was busy.
func (m *model) handleWaiting() {
	if m.session == nil {
		return
	}
	if m.job == nil && m.session.NeedsWait() {
		m.watch()
	}
	if m.running() || m.asking {
		m.showQuestions()
	} else if m.dialog != nil && m.dialog.question != "" {
		m.dialog = nil
	}
	for len(m.early) > 0 && m.job == nil && m.dialog == nil {
		do := m.early[0]
		m.early = m.early[1:]
		do()
	}
	// Only the first is sent: the run must begin before the others can steer it.
	if len(m.held) > 0 && m.session != nil && m.dialog == nil && (m.job == nil || m.underWay()) {
		in := m.held[0]
		m.held = m.held[1:]
		m.send(in, false)
	}
}

func (m *model) showQuestions() {
	state := m.session.State()
	pending := state.Pending()
	if !m.asking { // the others are put once the run has paused
		pending = slices.DeleteFunc(slices.Clone(state.Live), func(q session.Question) bool { return q.Answer != nil })
	}
	if d := m.dialog; d != nil && d.question != "" && !slices.ContainsFunc(pending, func(q session.Question) bool { return q.ID == d.question }) {
		m.dialog = nil
	}
	switch {
	case m.dialog != nil || (m.job != nil && (m.job.stopped || m.asking)):
	case len(pending) > 0:
		m.ask(pending[0])
	case m.asking:
		m.asking = false // answered, but a deliberate pause still holds
		m.note("Enter goes on.")
	}
}

func (m *model) ask(q session.Question) {
	answer := func(a session.Answer) {
		if !m.check(m.session.Answer(m.ctx, q.ID, a)) {
			m.stopAsking()
		}
	}
	d := &dialog{question: q.ID, selected: -1, cancel: m.stopAsking}
	if q.Text != "" {
		m.question(d, q, answer)
	} else {
		m.approval(d, q, answer)
	}
	m.notify("hame needs you")
	m.showGuarded(d)
}

func (m *model) stopAsking() {
	if m.running() {
		m.interrupt()
	} else {
		m.asking = false
		m.interrupted()
	}
}

func asker(q session.Question) string {
	if q.Session != "" {
		return "A subagent"
	}
	return "hame"
}

func (m *model) question(d *dialog, q session.Question, answer func(session.Answer)) {
	m.log.Say(m.theme.Bold, q.Text)
	d.title = asker(q) + " needs an answer"
	d.placeholder = "type your answer"
	d.typed = func(words string) { answer(session.Answer{Allow: words != "", Text: words}) }
	for i, option := range q.Choices {
		d.choices = append(d.choices, choice{key: strconv.Itoa(i + 1), label: option, do: func() { d.typed(option) }})
		d.selected = 0
		d.placeholder = "or type your own answer"
	}
}

// approval prints the call in full, since the live part may be too small for it.
func (m *model) approval(d *dialog, q session.Question, answer func(session.Answer)) {
	t := &m.theme
	width := m.log.Width
	bar := t.Warn.On("│ ")
	action := "use " + text.Line(q.Tool, 80)
	if q.Tool == string(session.Network) {
		action = "reach a new host"
	}
	lines := style.Wrap(t.Bold.On(asker(q)+" wants to "+action), width, bar, bar)
	if q.Preview != "" {
		lines = append(lines, t.Diff(q.Preview, width, bar+"  ")...)
		m.log.Previewed(q.Preview)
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
	fact(t.Dim, "Why: ", q.Reason)
	if q.Rule != "" && !strings.Contains(q.Reason, q.Rule) {
		fact(t.Dim, "Rule: ", strings.TrimSuffix(q.Rule+" ("+q.Source+")", " ()"))
	}
	fact(t.Dim, "Always saves: ", strings.Join(q.Save, ", "))
	m.log.Print(lines...)

	d.title = "Allow this?"
	d.choices = []choice{{key: "y", label: "Yes", do: func() { answer(session.Answer{Allow: true}) }}}
	if len(q.Save) > 0 {
		d.choices = append(d.choices, choice{"a", "Always", strings.Join(q.Save, ", "), func() { answer(session.Answer{Allow: true, Always: true}) }})
	}
	refuse := func(reason string) { answer(session.Answer{Text: reason}) }
	d.choices = append(d.choices, choice{key: "n", label: "No", do: func() {
		m.show(&dialog{title: "Why not?", placeholder: "a reason for the model, or just enter", question: q.ID, typed: refuse, cancel: func() { m.show(d) }})
	}})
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
