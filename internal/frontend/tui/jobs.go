package tui

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hame/hame/internal/feature/subagents"
	"github.com/hame/hame/internal/frontend/tui/style"
	"github.com/hame/hame/internal/frontend/tui/transcript"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/tools"
)

// release sends the command that the model waits for to the background.
func (m *model) release() {
	if err := m.session.ReleaseCommands(m.ctx); err != nil {
		m.hint = text.Line(err.Error(), 200)
	}
}

func (m *model) runningJobs() []tools.Job {
	return slices.DeleteFunc(m.session.Jobs(), func(job tools.Job) bool { return !job.Running })
}

// endTasks does something that closes the session, and asks first if that would end a job or a subagent.
func (m *model) endTasks(what string, do func(), no choice) {
	tasks := len(m.runningJobs()) + len(subagents.Awaited(m.session.State()))
	if tasks == 0 || m.session.IsGuest() {
		do()
		return
	}
	no.key = "n"
	no.label = "No"
	title := what + " ends " + text.Count(tasks, "background task") + ". Go on?"
	m.confirmOrKeep(&dialog{title: title, cancel: no.do, choices: []choice{{key: "y", label: "Yes", do: do}, no}})
}

// leaveSession does something that opens another session in this one's place.
func (m *model) leaveSession(do func()) {
	m.endTasks("Leaving this session", do, choice{detail: "← shows the others, and leaves this one at work"})
}

func (m *model) showJobs(string) {
	d := &dialog{title: "Jobs", search: true}
	for _, job := range slices.Backward(m.session.Jobs()) {
		state := "ended"
		if job.Running {
			state = fmt.Sprint("running for ", time.Since(job.Started).Round(time.Second))
		}
		if job.Outside {
			state += " · outside the sandbox"
		}
		d.choices = append(d.choices, choice{label: fmt.Sprintf("job %d: %s", job.ID, job.Command), detail: state, do: func() { m.showJob(job) }})
	}
	if m.log.Commanding() {
		d.choices = append(d.choices, choice{label: "Send the running command to the background", detail: "ctrl+b", do: m.release})
	}
	m.pick(d, "There are no jobs. Ctrl-B sends a running command to the background.")
}

func (m *model) showJob(job tools.Job) {
	output := strings.TrimRight(style.Clean(m.session.JobOutput(job.ID)), "\n")
	if output == "" {
		output = "(no output since the model last looked)"
	}
	m.log.Open(transcript.Result{Title: fmt.Sprintf("job %d: %s", job.ID, text.Line(job.Command, 1000)), Output: output})
	if !job.Running {
		return
	}
	s := m.session
	kill := func() {
		m.spawn(func() func() {
			err := s.KillJob(m.ctx, job.ID)
			return func() { m.check(err) }
		})
	}
	m.show(&dialog{title: fmt.Sprint("Job ", job.ID), search: true, choices: []choice{{label: "Leave it running"}, {label: "Stop it", do: kill}}})
}
