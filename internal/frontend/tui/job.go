package tui

import (
	"context"
	"time"

	"github.com/hame/hame/internal/service"
	"github.com/hame/hame/session"
)

// job is the one piece of work that has the session to itself.
type job struct {
	label        string
	run, stopped bool
	// gaveBack says that stopping it returned messages to the prompt.
	gaveBack bool
	began    time.Time
	cancel   context.CancelCauseFunc
	// instead, if set, takes the place of what would follow the job.
	instead func()
}

func (m *model) running() bool { return m.job != nil && m.job.run }

// underWay reports whether a run has its prompt, so that more can queue behind it.
func (m *model) underWay() bool {
	return m.running() && !m.job.stopped && m.session.State().Run.Status == session.Running
}

// begin starts a job, which Esc interrupts.
func (m *model) begin(label string, work func(ctx context.Context) (then func())) *job {
	ctx, cancel := context.WithCancelCause(m.ctx)
	m.job = &job{label: label, began: time.Now(), cancel: cancel}
	m.spawn(func() func() {
		defer cancel(nil)
		then := work(ctx)
		return func() {
			if m.job.instead != nil {
				then = m.job.instead
			}
			m.job = nil
			m.expanded = false
			then()
		}
	})
	return m.job
}

// interrupt stops the user's own commands, or else the job, and gives back what waits for it.
func (m *model) interrupt() {
	if m.shells.stop() || m.job == nil {
		return
	}
	for !m.job.stopped && m.withdrawLast() {
		m.job.gaveBack = true
	}
	// A stray Esc must not end the program by cancelling its start.
	m.job.stopped = true
	if m.job.label != starting {
		m.job.label = "Stopping"
		m.job.cancel(service.ErrCancelled)
	}
}

// whenFree runs an action that needs the session to itself, unless a job has it.
func (m *model) whenFree(do func()) bool {
	switch {
	case m.session == nil:
		m.early = append(m.early, func() { m.whenFree(do) })
	case m.job != nil:
		m.note("That has to wait until the work is done. Esc or /stop stops it.")
		return false
	default:
		do()
	}
	return true
}
