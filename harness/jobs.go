package harness

import (
	"context"
	"slices"

	"github.com/hame/hame/sandbox"
	"github.com/hame/hame/tools"
)

// Jobs lists the commands that have gone on in the background.
func (s *Session) Jobs() []tools.Job { return s.place.shell.Jobs() }

// JobOutput returns the end of a job's output that the model has not had yet.
func (s *Session) JobOutput(id int) string { return s.redact(s.place.shell.Unread(id)) }

// KillJob ends a job.
func (s *Session) KillJob(_ context.Context, id int) error { return s.place.shell.Kill(id) }

// ReleaseCommands turns the commands that calls wait for into jobs, so that the run goes on.
func (s *Session) ReleaseCommands(context.Context) (err error) {
	released := false
	for _, place := range slices.Backward(s.places()) {
		err = place.shell.Release()
		released = released || err == nil
	}
	if released {
		return nil
	}
	return err
}

// Ports lists the servers that commands have started, and where the user finds each.
func (s *Session) Ports() (all []sandbox.Port) {
	for _, place := range s.places() {
		if place.sandbox != nil {
			all = append(all, place.sandbox.Ports()...)
		}
	}
	return all
}
