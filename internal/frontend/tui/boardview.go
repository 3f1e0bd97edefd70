package tui

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hame/hame/internal/frontend/tui/screen"
	"github.com/hame/hame/internal/frontend/tui/style"
	"github.com/hame/hame/internal/inspect/narrate"
	"github.com/hame/hame/internal/service"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

func (m *model) boardFrame(b *board) screen.Frame {
	rule := m.theme.Dim.On(strings.Repeat("─", m.log.Width))
	placeholder := "Type a task to start it in a copy of its own · tab: in this folder"
	if b.shared {
		placeholder = "Type a task to start it in this folder · tab: in a copy of its own"
	}
	f := m.field(&b.task, m.theme.Highlight.On("❯ "), placeholder)
	help := style.Wrap(m.theme.Dim.On(b.help()), m.log.Width, "  ", "  ")
	list := m.boardLines(b, m.height-len(f.Lines)-len(help)-5)
	f.Row += len(list) + 3
	f.Lines = slices.Concat([]string{""}, list, []string{"", rule}, f.Lines, []string{rule}, help)
	f.Title = m.windowTitle()
	return f
}

func (b *board) help() string {
	row, chosen := b.row()
	switch {
	case b.task.Shown() != "" && b.shared:
		return "enter starts it in this folder · tab: in a copy · esc goes back"
	case b.task.Shown() != "":
		return "enter starts it in a copy of its own · tab: in this folder · esc goes back"
	case !chosen:
		return "esc goes back"
	}
	keys := []string{"↑↓", "enter opens"}
	if len(row.Pending) > 0 {
		keys = append(keys, "→ answers")
	}
	if row.Choices > 0 || row.Original != "" && row.Changes > 0 && row.Status != session.Running {
		keys = append(keys, "ctrl+a applies")
	}
	if row.Group != service.Finished || len(row.Ports) > 0 {
		keys = append(keys, "ctrl+x stops")
	}
	return strings.Join(append(keys, "esc goes back"), " · ")
}

// boardLines shows the groups, and as many rows around the selected one as there is room for.
func (m *model) boardLines(b *board, room int) (lines []string) {
	if len(b.rows) == 0 && b.loaded {
		return []string{m.theme.Dim.On("  No session works or waits.")}
	}
	at := 0
	for i, r := range b.rows {
		if i == 0 || r.Group != b.rows[i-1].Group {
			lines = append(lines, m.groupHeading(b, r.Group, i == 0)...)
		}
		if r.ID == b.selected {
			at = len(lines)
		}
		lines = append(lines, m.rowLines(r, r.ID == b.selected)...)
	}
	room = max(room, 3)
	if len(lines) <= room {
		return lines
	}
	top := max(0, min(at-room/2+1, len(lines)-room+1))
	selected := slices.IndexFunc(b.rows, func(r service.Row) bool { return r.ID == b.selected })
	return append(slices.Clone(lines[top:top+room-1]), m.theme.Dim.On(fmt.Sprintf("  %d of %d", selected+1, len(b.rows))))
}

func (m *model) groupHeading(b *board, group service.Group, first bool) []string {
	name := map[service.Group]string{service.NeedsYou: "Needs you", service.Working: "Working", service.Finished: "Done"}[group]
	n := 0
	for _, r := range b.rows {
		if r.Group == group {
			n++
		}
	}
	heading := m.theme.Bold.On(name) + m.theme.Dim.On(fmt.Sprint(" ", n))
	if first {
		return []string{heading}
	}
	return []string{"", heading}
}

func (m *model) rowLines(r service.Row, selected bool) []string {
	t := &m.theme
	width := m.log.Width
	facts := style.Fit(strings.Join(m.facts(r), " · "), width/2)
	room := max(width-style.Width(facts)-6, 1)
	title := style.Pad(style.Fit(text.Line(r.Title, 200), room), room+2)
	cursor := "  "
	if selected {
		cursor = t.Highlight.On("▸ ")
		title = t.Highlight.On(title)
	}
	mark, doing := t.Dim.On("○ "), t.Dim
	switch {
	case r.Group == service.NeedsYou:
		mark, doing = t.Warn.On("? "), t.Warn
	case r.Group == service.Working:
		mark = t.Accent.On("● ")
	case r.Status == session.Done:
		mark = t.Good.On("✓ ")
	case r.Status != session.Cancelled && r.Status != session.Idle:
		mark = t.Bad.On("✗ ")
	}
	addresses := strings.TrimRight(" "+r.Addresses(), " ")
	now := doing.On(style.Fit(r.Doing, width-4-style.Width(addresses))) + t.Accent.On(addresses)
	return []string{style.Fit(cursor+mark+title+t.Dim.On(facts), width), style.Fit("    "+now, width)}
}

func (m *model) facts(r service.Row) (facts []string) {
	if m.session != nil && r.ID == m.session.ID() {
		facts = append(facts, "open here")
	}
	if project := r.InProject().Workspace; project != m.project {
		facts = append(facts, text.Line(filepath.Base(project), 20))
	}
	if r.Changes > 0 || r.Choices > 0 {
		facts = append(facts, r.Changed())
	}
	if r.Cost != nil {
		facts = append(facts, narrate.About(r.Estimated, narrate.Cost(r.Cost)))
	}
	return append(facts, text.Line(r.ID, 24))
}
