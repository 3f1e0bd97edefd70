package tui

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hame/hame/harness"
	"github.com/hame/hame/internal/service"
	"github.com/hame/hame/internal/text"
)

// This file is for leaving a session at work, and for joining one.

const othersRefresh = 2 * time.Second

// errLeft ends the watching of a run, and not the run.
var errLeft = errors.New("the terminal has turned to something else")

// others are the sessions that work or wait elsewhere.
type others struct {
	all      []service.Glance
	watching bool
}

// watchOthers keeps their count in the status line, for as long as there are any.
func (m *model) watchOthers() {
	if m.others.watching {
		return
	}
	m.others.watching = true
	m.spawn(func() func() {
		all := m.service.Glances(m.ctx)
		return func() {
			all = slices.DeleteFunc(all, func(g service.Glance) bool { return m.session != nil && g.Session == m.session.ID() })
			asks := func(g service.Glance) bool { return g.Question != "" && !slices.Contains(m.others.all, g) }
			if m.board == nil && slices.ContainsFunc(all, asks) {
				m.notify("another session of hame needs you")
			}
			m.others = others{all: all, watching: len(all) > 0}
			if m.others.watching {
				m.after(othersRefresh, func() {
					m.others.watching = false
					m.watchOthers()
				})
			}
		}
	})
}

func (m *model) othersItem() string {
	var working, waiting int
	for _, g := range m.others.all {
		switch {
		case g.Session == m.session.ID():
		case g.Question != "":
			waiting++
		default:
			working++
		}
	}
	switch {
	case waiting == 1:
		return m.theme.Warn.On("← 1 needs you")
	case waiting > 1:
		return m.theme.Warn.On(fmt.Sprintf("← %d need you", waiting))
	case working > 0:
		return m.theme.Accent.On(fmt.Sprintf("← %d working", working))
	}
	return ""
}

// detach leaves the terminal, and lets the session go on.
func (m *model) detach(string) { m.letGo(func() { m.quit(nil) }) }

// letGo has the open session go on without the terminal, and then does something else.
func (m *model) letGo(then func()) {
	s := m.session
	switch {
	case s == nil || m.job != nil && !m.running() || m.shells.running > 0:
		m.note("That has to wait until the work is done. Esc stops it.")
		return
	case len(m.held) > 0:
		m.note("A message of yours is about to be sent. Try again in a moment.")
		return
	}
	goesOn := m.running() || len(s.State().Pending()) > 0 || len(m.runningJobs()) > 0
	if (goesOn || s.IsGuest()) && !m.check(s.Detach(m.ctx)) {
		return
	}
	m.dismiss()
	m.asking = false
	if goesOn {
		m.log.Flush()
		m.note(s.ID() + " goes on in the background. To come back: hame attach " + text.Quote(s.ID()))
		m.left = s
	}
	if m.job == nil {
		then()
		return
	}
	m.job.stopped = true
	m.job.instead = then
	m.job.cancel(errLeft)
}

// attach turns to any session, with its own options. This terminal's flags were given for another.
func (m *model) attach(id string) {
	if m.session != nil && m.session.ID() == id {
		return
	}
	m.letGo(func() {
		m.note("Session " + id)
		m.open(id, m.bareOptions(), true)
	})
}

func (m *model) bareOptions() harness.Options {
	return harness.Options{Attended: true, Observe: m.box.observe}
}

// outliveHost opens a session here if the process that had it open ends.
func (m *model) outliveHost(s *service.Attached) {
	if !s.IsGuest() {
		return
	}
	go func() {
		select {
		case <-s.Gone():
		case <-m.ctx.Done():
			return
		}
		m.box.post(func() {
			m.early = append(m.early, func() {
				if m.session == s && m.left != s {
					m.note("The process that had this session open has ended, so it is now open here.")
					m.open(s.ID(), m.bareOptions(), false)
				}
			})
			if d := m.dialog; m.session == s && d != nil && d.question != nil {
				m.dismiss()
			}
		})
	}()
}
