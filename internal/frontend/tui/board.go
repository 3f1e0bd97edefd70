package tui

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/hame/hame/internal/frontend/tui/editor"
	"github.com/hame/hame/internal/service"
	"github.com/hame/hame/session"
)

const boardRefresh = time.Second

// board is the view of all sessions. It takes the prompt's place, and the open session goes on behind it.
type board struct {
	overview *service.Overview
	rows     []service.Row
	loaded   bool
	// selected is a session, so that it stays under the cursor when the groups change.
	selected string
	task     editor.Editor
	// shared has a new task work in the user's own folder.
	shared bool
	// asking is the other session's question that a dialog puts.
	asking *otherQuestion
}

type otherQuestion struct {
	session, id string
	dialog      *dialog
}

func (b *board) row() (service.Row, bool) {
	i := slices.IndexFunc(b.rows, func(r service.Row) bool { return r.ID == b.selected })
	if i < 0 {
		return service.Row{}, false
	}
	return b.rows[i], true
}

func (m *model) openBoard(string) {
	if m.Plain {
		m.listSessions()
		return
	}
	if d := m.dialog; d != nil && d.question == nil {
		return
	}
	m.dismiss() // a question is put again afterwards
	m.board = &board{overview: &service.Overview{Harness: m.harness}}
	m.refreshBoard(m.board, true)
}

func (m *model) closeBoard() {
	if task := m.board.task.Draft(); task.Text != "" {
		m.giveBack(task)
	}
	m.board = nil
	m.watchOthers()
}

func (m *model) refreshBoard(b *board, repeat bool) {
	if m.board != b {
		return
	}
	m.spawn(func() func() {
		rows, err := b.overview.Rows(m.ctx, nil)
		return func() {
			if m.board != b {
				return
			}
			if !m.check(err) {
				m.closeBoard()
				return
			}
			m.showRows(b, rows)
			if repeat {
				m.after(boardRefresh, func() { m.refreshBoard(b, true) })
			}
		}
	})
}

func (m *model) showRows(b *board, rows []service.Row) {
	waited := func(r service.Row) bool {
		return slices.ContainsFunc(b.rows, func(old service.Row) bool { return old.ID == r.ID && old.Group == service.NeedsYou })
	}
	if b.loaded && slices.ContainsFunc(rows, func(r service.Row) bool { return r.Group == service.NeedsYou && !waited(r) }) {
		m.notify("a session of hame needs you")
	}
	b.rows = rows
	b.loaded = true
	if _, ok := b.row(); !ok && len(rows) > 0 {
		b.selected = rows[0].ID
	}
	if q := b.asking; q != nil && m.dialog == q.dialog && !slices.ContainsFunc(rows, q.waitsIn) {
		m.dismiss()
		m.note("The question was answered elsewhere.")
	}
}

func (q *otherQuestion) waitsIn(r service.Row) bool {
	return r.ID == q.session && slices.ContainsFunc(r.Pending, func(p session.Question) bool { return p.ID == q.id })
}

func (m *model) boardKey(b *board, k tea.KeyPressMsg) {
	row, chosen := b.row()
	empty := b.task.Shown() == ""
	switch name := k.Keystroke(); {
	case name == "esc", name == "ctrl+c", name == "left" && empty:
		m.closeBoard()
	case name == "ctrl+d" && empty:
		m.quit(nil)
	case name == "ctrl+q":
		m.detach("")
	case name == "ctrl+z", name == "ctrl+l":
		m.windowKey(name)
	case name == "tab":
		b.shared = !b.shared
	case name == "enter" && b.task.Continue():
	case name == "enter" && strings.TrimSpace(b.task.Text()) != "":
		m.startTask(b)
	case !empty || !chosen:
		b.task.Key(k)
	case name == "up", name == "ctrl+p":
		b.step(-1)
	case name == "down", name == "ctrl+n":
		b.step(1)
	case name == "enter":
		m.closeBoard()
		m.attach(row.ID)
	case name == "right" && len(row.Pending) > 0:
		m.askFor(b, row.ID, row.Pending[0])
	case name == "ctrl+a" && row.Choices > 0:
		m.closeBoard()
		m.pickAttempt(row.Attempts, service.Apply{})
	case name == "ctrl+a":
		m.offerApply(row.ID, func() { b.overview.Forget(row.ID) })
	case name == "ctrl+x":
		m.onBoard(b, func(ctx context.Context) error {
			_, err := m.service.Stop(ctx, row.ID)
			return err
		})
	default:
		b.task.Key(k)
	}
}

func (b *board) step(by int) {
	i := slices.IndexFunc(b.rows, func(r service.Row) bool { return r.ID == b.selected })
	b.selected = b.rows[around(i+by, len(b.rows))].ID
}

// onBoard does something to another session, and then shows how that stands.
func (m *model) onBoard(b *board, do func(context.Context) error) {
	m.spawn(func() func() {
		err := do(m.ctx)
		return func() {
			m.check(err)
			m.refreshBoard(b, false)
		}
	})
}

func (m *model) noticeLater(message string) {
	m.box.add(envelope{do: func() { m.notice(message) }, notice: true})
}

// startTask runs it in a process of its own, with the flags that the terminal was started with.
func (m *model) startTask(b *board) {
	draft := b.task.Draft()
	b.task.Clear()
	m.remember(draft)
	task := service.Task{Options: m.flags, Message: service.Message{Text: draft.Text, Pasted: draft.Pasted, Attachments: draft.Attachments}}
	task.Options.Worktree = !b.shared
	m.spawn(func() func() {
		id, err := service.Launch(m.ctx, task, m.noticeLater)
		return func() {
			if !m.check(err) && b.task.Shown() == "" {
				b.task.Set(draft)
			}
			b.selected = cmp.Or(id, b.selected)
			m.refreshBoard(b, false)
		}
	})
}

// askFor puts another session's question, without opening that.
func (m *model) askFor(b *board, id string, q session.Question) {
	answer := func(a session.Answer) {
		m.onBoard(b, func(ctx context.Context) error {
			goesOn, err := m.service.AnswerAnywhere(ctx, id, []string{q.ID}, a, m.noticeLater)
			if err == nil && !goesOn {
				m.noticeLater("The answer is recorded. Open " + id + " to have it go on.")
			}
			if errors.Is(err, session.ErrNotPending) {
				return errors.New("the question was answered elsewhere first")
			}
			return err
		})
	}
	d := &dialog{selected: -1, other: true}
	d.typed = func(line editor.Draft) {
		m.history.Add(line)
		answer(session.Answer{Allow: q.Text != "", Text: strings.TrimSpace(line.Text)})
	}
	if q.Text != "" {
		m.question(d, q, answer)
	} else {
		m.approval(d, q, answer)
	}
	d.title = id + ": " + d.title
	b.asking = &otherQuestion{id, q.ID, d}
	m.showGuarded(d)
}

// listSessions is the board for plain mode.
func (m *model) listSessions() {
	m.spawn(func() func() {
		rows, err := (&service.Overview{Harness: m.harness}).Rows(m.ctx, nil)
		return func() {
			d := &dialog{title: "Open", search: true}
			for _, r := range rows {
				detail := strings.Join(slices.Concat([]string{r.Standing(), r.Doing}, m.facts(r)), ", ")
				d.choices = append(d.choices, choice{label: r.Title, detail: detail, do: func() { m.attach(r.ID) }})
			}
			if m.check(err) && m.dialog == nil {
				m.pick(d, "No session works or waits.")
			}
		}
	})
}
