//go:build fleet

package e2e

import (
	"flag"
	"syscall"
	"testing"

	"github.com/hame/hame/session"
)

var released = flag.String("released", "", "the hame-fleet program of the last release")

// The release's programs write the database and the workflows, and today's go on.
func TestAFleetOfTheLastReleaseGoesOn(t *testing.T) {
	if *released == "" {
		t.Skip("needs -released, which make test-fleet gives")
	}
	t.Parallel()
	r := newRig(t)
	r.program = *released
	worker := r.worker()
	api, server := r.serve()
	r.create(api, "waits", "echo kept > file", "touch approved", "cat file")
	r.create(api, "works", "echo kept > file", r.hang("cut"), "cat file")
	question := r.reaches("waits", session.Paused).Pending()[0].ID
	r.hangs("cut")
	worker.Stop(syscall.SIGKILL)
	server.Stop(syscall.SIGKILL)

	r.program = binary
	r.worker()
	api, _ = r.serve()
	ok(api.Answer(t.Context(), "waits", question, session.Answer{Allow: true}))(t)
	has(t, r.reaches("waits", session.Done).Run.Text, "kept")
	has(t, r.reaches("works", session.Done).Run.Text, "kept")
	has(t, r.notices("works"), "moved to another worker", "Git's commits")
	if ran := r.ledger("cut"); len(ran) != 1 {
		t.Errorf("the command that was cut short ran %d times", len(ran))
	}
}
