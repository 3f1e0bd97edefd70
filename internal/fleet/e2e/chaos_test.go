//go:build fleet

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hame/hame/internal/fleet"
	"github.com/hame/hame/internal/fleet/dev"
	"github.com/hame/hame/session"
)

// Each session runs two commands, each of which notes in the ledger that it ran and
// writes a file; the last also lists the files. Every tenth then needs an approval for a third,
// and another tenth leaves its second to a subagent.
func TestChaos(t *testing.T) {
	const sessions, asking = 200, 20
	r := newRig(t)
	var tasks []fleet.Task
	for i := range sessions {
		id := fmt.Sprint(i)
		lines := []string{r.note(id, "one") + "; echo 1 > one.txt", r.note(id, "two") + "; sleep 0.3; echo 2 > two.txt; ls"}
		switch i % 10 {
		case 0:
			lines = append(lines, "touch approved.txt; "+r.note(id, "approved")+"; ls")
		case 5:
			lines[1] = "task " + lines[1]
		}
		tasks = append(tasks, fleet.Task{ID: id, Prompt: do(lines...), Source: fleet.Source{Dir: r.path("project")}})
	}
	var workers [3]*dev.Process
	hire := func(i int) { workers[i] = r.worker("--max-sessions", "8", "--drain", "1s") }
	for i := range workers {
		hire(i)
	}
	_, submitter := r.submit(tasks, "--wait")
	after := func(done int, what string) {
		r.until(what, func() bool { return r.count()[session.Done] >= done })
		t.Log(time.Now().Format(time.TimeOnly), what, r.count())
	}

	after(10, "killing a worker")
	r.freeze(workers[0])
	workers[0].Stop(syscall.SIGKILL)
	hire(0)

	after(30, "freezing a worker")
	frozen := r.freeze(workers[1])

	after(50, "crashing PostgreSQL")
	servers.Postgres.Stop(syscall.SIGQUIT)
	must(t, servers.StartPostgres(t.Context()))

	after(70, "killing Temporal")
	servers.Temporal.Stop(syscall.SIGKILL)
	must(t, servers.StartTemporal(t.Context()))

	after(90, "killing one worker and stopping another")
	workers[2].Stop(syscall.SIGKILL)
	hire(2)
	workers[0].Stop(syscall.SIGTERM)
	hire(0)

	r.until("the frozen worker's sessions have moved", func() bool {
		return !slices.ContainsFunc(frozen, func(id string) bool { return r.worksOn(id, workers[1]) })
	})
	after(0, "thawing the frozen worker")
	must(t, workers[1].Signal(syscall.SIGCONT))

	r.until("all are done or wait", func() bool {
		c := r.count()
		return c[session.Done] == sessions-asking && c[session.Paused] == asking
	})
	after(0, "restarting everything, with no workspace left")
	for _, p := range append(workers[:], submitter, servers.Temporal) {
		p.Stop(syscall.SIGKILL)
	}
	servers.Postgres.Stop(syscall.SIGQUIT)
	must(t, os.RemoveAll(r.path("workspaces")))
	must(t, servers.StartPostgres(t.Context()))
	must(t, servers.StartTemporal(t.Context()))
	for i := range workers {
		hire(i)
	}
	api, _ := r.serve()
	for i := 0; i < sessions; i += 10 {
		if slices.Contains(r.ledger(fmt.Sprint(i)), "approved") {
			t.Errorf("task %d did not wait for its approval", i)
		}
		waiting := ok(api.Get(t.Context(), fmt.Sprint("b-", i)))(t)
		ok(api.Answer(t.Context(), waiting.Session, waiting.Pending[0].ID, session.Answer{Allow: true}))(t)
	}
	wait, _ := r.submit(tasks, "--wait")
	results := wait()
	after(0, "checking")

	moved := 0
	unknown := 0
	for i, task := range tasks {
		found := r.trace("b-" + task.ID)
		r.checkTask(i, results[task.ID], found)
		if len(found.workers) > 1 && i%10 != 0 {
			moved++
		}
		if slices.Contains(found.outcomes, session.CallUnknown) {
			unknown++
		}
	}
	t.Logf("%d sessions moved while they worked, and %d had a call of unknown outcome", moved, unknown)
	if moved == 0 || unknown == 0 {
		t.Error("no command was disturbed")
	}
}

// freeze stops a worker while one of its sessions runs a command, and returns them
// all. It settles for any moment once the batch is running out.
func (r *rig) freeze(worker *dev.Process) (held []string) {
	r.until("the worker runs a command", func() bool {
		must(r, worker.Signal(syscall.SIGSTOP))
		held = nil
		caught := r.count()[session.Running] < 50
		for _, one := range ok(r.store.List(r.Context()))(r) {
			if one.Status == session.Running && one.Steps > 0 && one.Parent == "" && r.worksOn(one.ID, worker) {
				turn := ok(session.Load(r.Context(), r.store, one.ID))(r).Turn
				held = append(held, one.ID)
				caught = caught || turn != nil && slices.ContainsFunc(turn.Calls, func(c session.CallState) bool { return c.Running && c.Name == "bash" })
			}
		}
		if !caught {
			must(r, worker.Signal(syscall.SIGCONT))
		}
		return caught
	})
	return held
}

func (r *rig) worksOn(id string, worker *dev.Process) bool {
	var claim struct{ Worker string }
	state := ok(session.Load(r.Context(), r.store, id))(r)
	return state.Run.Status == session.Running && state.Value("fleet/claim", &claim) && strings.Contains(claim.Worker, fmt.Sprintf("/%d@", worker.Pid))
}

func (r *rig) checkTask(i int, result fleet.Outcome, found trace) {
	if result.Status != session.Done {
		r.Errorf("task %d is %s: %s", i, result.Status, result.Reason)
		return
	}
	if i%10 == 5 {
		state := ok(session.Load(r.Context(), r.store, result.Session))(r)
		var started struct{ Sessions []string }
		state.Value("agents/started", &started)
		if len(started.Sessions) != 1 {
			r.Fatalf("task %d has the subagents %v", i, started.Sessions)
		}
		found.outcomes[1] = r.trace(started.Sessions[0]).outcomes[0]
	}
	words := []string{"one", "two"}
	ledger := r.ledger(result.ID)
	if i%10 == 0 {
		words = append(words, "approved")
	}
	patch, _ := os.ReadFile(result.Patch)
	for n, word := range words {
		ran := len(slices.DeleteFunc(slices.Clone(ledger), func(w string) bool { return w != word }))
		switch outcome := found.outcomes[n]; {
		case ran > 1:
			r.Errorf("task %d ran %q %d times", i, word, ran)
		case outcome == session.CallOK:
			listed := found.outcomes[len(words)-1] != session.CallOK || strings.Contains(result.Text, word+".txt") && strings.Contains(result.Text, "seed.txt")
			if ran != 1 || !listed || !strings.Contains(string(patch), word+".txt") {
				r.Errorf("task %d: %q ran %d times; the answer is %q, and the patch:\n%s", i, word, ran, result.Text, patch)
			}
		case word == "approved" || outcome != session.CallUnknown && outcome != session.CallInterrupted:
			r.Errorf("task %d: %q ended as %s", i, word, outcome)
		}
	}
}
