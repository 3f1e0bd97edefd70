package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hame/hame/harness"
	"github.com/hame/hame/internal/feature/subagents"
	"github.com/hame/hame/internal/frontend/tui/editor"
	"github.com/hame/hame/internal/frontend/tui/screen"
	"github.com/hame/hame/internal/frontend/tui/style"
	"github.com/hame/hame/internal/inspect/narrate"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/provider"
	"github.com/hame/hame/policy"
	"github.com/hame/hame/sandbox"
	"github.com/hame/hame/session"
	"github.com/hame/hame/tools"
)

const maxTodos = 6

// frame builds the live part. The input gets its rows first, and the work above
// it what is left.
func (m *model) frame() screen.Frame {
	var f screen.Frame
	if m.dialog != nil && !m.dialog.guarded {
		f = m.dialogFrame(m.dialog)
	} else {
		f = m.promptFrame()
	}
	above := slices.Concat(m.work(), []string{""})
	above = style.Last(above, m.height-1-len(f.Lines))
	f.Lines = append(above, f.Lines...)
	f.Row += len(above)
	return f
}

func (m *model) promptFrame() screen.Frame {
	mark := m.theme.Highlight.On("❯ ")
	placeholder := "Ask anything · / commands · @ files"
	if strings.HasPrefix(m.editor.Shown(), "!") {
		mark = m.theme.Warn.On("❯ ")
	}
	if m.running() {
		placeholder = "enter steers · tab queues a follow-up"
	}
	f := m.field(&m.editor, mark, placeholder)
	f.Lines = append(f.Lines, m.theme.Dim.On(strings.Repeat("─", m.log.Width)))
	switch c := m.completion; {
	case len(c.choices) > 0:
		f.Lines = append(f.Lines, m.list(c.choices, c.selected)...)
	case m.hint != "":
		f.Lines = append(f.Lines, "  "+m.theme.Warn.On(m.hint))
	default:
		f.Lines = append(f.Lines, m.status()...)
	}
	return f
}

// field shows an editor.
func (m *model) field(e *editor.Editor, mark, placeholder string) screen.Frame {
	rows, row, col := e.View(m.log.Width-2, max(m.height/3, 1))
	if e.Shown() == "" {
		rows[0] = m.theme.Dim.On(style.Fit(placeholder, m.log.Width-2))
	}
	for i := range rows {
		rows[i] = mark + rows[i]
		mark = "  "
	}
	return screen.Frame{Lines: rows, Row: row, Col: col + 2}
}

// work shows what is going on, and what waits.
func (m *model) work() []string {
	spinner := "●"
	rows := 4
	if m.job != nil && m.dialog == nil {
		frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
		spinner = string(frames[int(time.Since(m.job.began)/spinTime)%len(frames)])
	}
	if m.expanded {
		rows = max(rows, m.height-12)
	}
	var foot []string
	switch j := m.job; {
	case m.dialog != nil && m.dialog.guarded:
		foot = style.Wrap(m.theme.Warn.On("? "+m.dialog.title), m.log.Width, "", "")
	case m.dialog != nil:
		return nil
	case j != nil:
		label := cmp.Or(j.label, m.log.Activity, "Working")
		foot = []string{m.theme.Accent.On(spinner+" "+label+"…") + m.theme.Dim.On(fmt.Sprintf(" %v · esc stops", time.Since(j.began).Truncate(time.Second)))}
	}
	if m.session != nil {
		foot = append(foot, m.todos(m.session.Todos())...)
		for _, w := range m.session.State().Queue {
			foot = append(foot, m.waiting(w.FollowUp, llm.JoinText(w.Parts[:1])))
		}
	}
	for _, in := range m.held {
		foot = append(foot, m.waiting(false, in.Text))
	}
	if len(foot) > 0 {
		foot = append([]string{""}, foot...)
	}
	return append(m.log.Live(spinner, rows), foot...)
}

func (m *model) waiting(followUp bool, message string) string {
	when := "next step: "
	if followUp {
		when = "afterwards: "
	}
	return style.Fit(m.theme.Dim.On("  ↳ "+when+text.Line(text.Head(message, 800), 200)), m.log.Width)
}

// todos shows the list from about its first open item, while it has one.
func (m *model) todos(all []harness.Todo) (lines []string) {
	open := slices.IndexFunc(all, func(t harness.Todo) bool { return t.Status != "completed" })
	if open < 0 {
		return nil
	}
	all = all[max(0, min(open-1, len(all)-maxTodos)):]
	for _, todo := range all[:min(len(all), maxTodos)] {
		line := text.Line(todo.Content, 200)
		switch todo.Status {
		case "completed":
			line = m.theme.Good.On("✓ ") + m.theme.Dim.On(line)
		case "in_progress":
			line = m.theme.Accent.On("▸ ") + m.theme.Bold.On(line)
		default:
			line = m.theme.Dim.On("○ ") + line
		}
		lines = append(lines, style.Fit("  "+line, m.log.Width))
	}
	if len(all) > maxTodos {
		lines = append(lines, m.theme.Dim.On(fmt.Sprintf("    and %d more", len(all)-maxTodos)))
	}
	return lines
}

// status is the status line, on as many rows as the window needs.
func (m *model) status() (lines []string) {
	if m.session == nil {
		return []string{""}
	}
	for _, item := range m.statusItems(m.session.State()) {
		if last := len(lines) - 1; last >= 0 && style.Width(lines[last])+3+style.Width(item) <= m.log.Width {
			lines[last] += m.theme.Dim.On(" · ") + item
		} else {
			lines = append(lines, style.Fit("  "+item, m.log.Width))
		}
	}
	return lines
}

func (m *model) statusItems(state *session.State) []string {
	t := &m.theme
	s := m.session
	alarm := func(on bool, item string) string {
		if on {
			return t.Warn.On(item)
		}
		return t.Dim.On(item)
	}
	info := state.Facts(s.Model().Info())
	name := info.ID
	if info.Name() == provider.LocalDefault {
		name = info.Name() // "default" alone says nothing
	}
	items := []string{t.Dim.On(text.Line(name+" "+string(s.Effort()), 60)), t.Accent.On(string(s.Mode()))}
	if s.Mode() == policy.Full {
		items[1] = t.Bad.On("full")
	}
	switch sandbox.Level(m.sandbox) {
	case "":
	case sandbox.None:
		items = append(items, t.Bad.On("no sandbox"))
	case sandbox.Landlock:
		items = append(items, t.Warn.On("weak sandbox"))
	default:
		items = append(items, t.Dim.On("sandbox"))
	}
	used := state.Tokens()
	if info.Window > 0 {
		items = append(items, alarm(used > info.Window*3/4, "context "+narrate.About(info.WindowEstimated, fmt.Sprintf("%d%%", used*100/info.Window))))
	} else {
		items = append(items, t.Dim.On("context "+narrate.Tokens(used)+" tokens"))
	}
	if u := state.Spend.Usage; u.Prompt() > 0 {
		items = append(items, t.Dim.On(fmt.Sprintf("cache %d%%", u.CacheRead*100/u.Prompt())))
	}
	if limit := cmp.Or(state.Run.Budget.Cost, m.Options.Budget.Cost); limit > 0 {
		spent := state.Run.Spend.Cost - state.Run.Base.Cost
		items = append(items, alarm(spent > limit*0.8, narrate.About(state.Run.Spend.Estimated, narrate.Cost(&spent))+" of "+narrate.Cost(&limit)))
	} else if total := state.Total(); total.Priced > 0 {
		items = append(items, t.Dim.On(narrate.Price(total)))
	}
	if jobs := slices.DeleteFunc(s.Jobs(), func(job tools.Job) bool { return !job.Running }); len(jobs) > 0 {
		items = append(items, t.Accent.On(text.Count(len(jobs), "job")))
	}
	if ids := subagents.Awaited(state); len(ids) > 0 {
		items = append(items, t.Accent.On(text.Count(len(ids), "subagent")))
	}
	if m.log.Retries > 0 {
		items = append(items, t.Warn.On(fmt.Sprintf("retries %d", m.log.Retries)))
	}
	return items
}
