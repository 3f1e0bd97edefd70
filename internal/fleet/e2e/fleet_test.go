//go:build fleet

package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hame/hame"
	"github.com/hame/hame/client"
	"github.com/hame/hame/internal/fleet"
	"github.com/hame/hame/session"
)

func (r *rig) create(api *client.Client, name string, lines ...string) {
	r.Helper()
	ok(api.Create(r.Context(), client.Create{Name: name, Message: &client.Message{Text: do(lines...)}}))(r)
}

func (r *rig) send(api *client.Client, id string, lines ...string) string {
	r.Helper()
	ok(api.Send(r.Context(), id, client.Message{Text: do(lines...)}))(r)
	return r.reaches(id, session.Done).Run.Text
}

func refused(t *testing.T, err error, status int) {
	t.Helper()
	if e, found := errors.AsType[*client.Error](err); !found || e.Status != status {
		t.Errorf("got %v, want status %d", err, status)
	}
}

func TestAnyReplicaServesAnySession(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	ctx := t.Context()
	r.worker()
	r.worker()
	a, _ := r.serve()
	b, _ := r.serve()

	r.create(a, "s", "echo cache > .gitignore; echo kept > cache", r.hang("first")+"; while [ ! -e "+r.path("ledger", "seen.go")+" ]; do echo live; sleep 0.1; done", "touch approved", "cat seed.txt cache")
	r.hangs("first")
	_, err := b.Send(ctx, "s", client.Message{Text: "another prompt"})
	refused(t, err, http.StatusConflict)
	for range 2 {
		ok(b.Send(client.WithKey(ctx, "k"), "s", client.Message{Text: "Mind the gap.", As: "steer"}))(t)
	}
	r.release("first")
	for u, err := range b.Watch(ctx, "s", 0) {
		must(t, err)
		if u.Delta != nil && strings.Contains(u.Delta.Output, "live") {
			break
		} else if u.Event != nil && u.Event.Data.Type() == "ended" {
			t.Fatal("no delta came")
		}
	}
	r.release("seen")
	question := r.reaches("s", session.Paused).Pending()[0].ID
	for _, api := range []*client.Client{b, a} {
		ok(api.Answer(client.WithKey(ctx, "yes"), "s", question, session.Answer{Allow: true}))(t)
	}
	has(t, r.reaches("s", session.Done).Run.Text, "seed\nkept")
	requests := r.model.Requests()
	if n := strings.Count(string(requests[len(requests)-1].Body), "Mind the gap."); n != 1 {
		t.Errorf("the model saw the steer %d times", n)
	}
	if found := r.trace("s"); len(found.workers) != 1 || len(found.outcomes) != 4 {
		t.Errorf("got %v", found)
	}
	if _, err := os.Stat(r.path("project", "approved")); err == nil {
		t.Error("the session changed the folder that it was copied from")
	}

	fork := ok(a.Fork(ctx, "s", 0))(t).Session
	has(t, r.send(b, fork, "touch forked", "ls"), "approved", "forked")
	if got := r.send(a, "s", "touch later", "ls"); strings.Contains(got, "forked") {
		t.Errorf("the fork shares its source's workspace: %s", got)
	}
	must(t, b.Rewind(ctx, "s", 0))
	if got := r.send(a, "s", "ls"); strings.Contains(got, "later") || !strings.Contains(got, "approved") {
		t.Errorf("after a rewind: %s", got)
	}
}

func TestCancel(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.worker()
	api, _ := r.serve()
	r.create(api, "working", r.hang("own"))
	r.create(api, "delegating", "task "+r.hang("below"))
	r.create(api, "waiting", "touch approved")
	r.hangs("own")
	r.hangs("below")
	r.reaches("waiting", session.Paused)
	for _, id := range []string{"working", "delegating", "waiting"} {
		ok(api.Cancel(t.Context(), id))(t)
		r.reaches(id, session.Cancelled)
		has(t, r.send(api, id, "echo again"), "again")
	}
}

func TestASubagentIsBoundByItsParent(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	worker := r.worker()
	api, _ := r.serve("--max-steps", "6")
	r.create(api, "greedy", "task echo 1 | echo 2 | echo 3 | echo 4 | echo 5 | echo 6 | echo 7")
	if steps := r.reaches("greedy", session.Limit).Run.Spend.Steps; steps != 6 {
		t.Errorf("it took %d steps", steps)
	}
	r.create(api, "s", "task echo 1 > before | touch approved", "ls")
	question := r.reaches("s", session.Paused).Pending()[0]
	worker.Stop(syscall.SIGTERM)
	r.worker()
	ok(api.Answer(t.Context(), "s", question.ID, session.Answer{Allow: true}))(t)
	has(t, r.reaches("s", session.Done).Run.Text, "approved", "before")
}

// The old worker is only frozen, and goes on once another has its session.
func TestAFrozenWorkerIsFencedOut(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	old := r.worker()
	api, _ := r.serve()
	r.create(api, "s", "echo 1 > before", r.hang("first"), "echo 2 > after", r.hang("second"), "ls")
	r.hangs("first")
	must(t, old.Signal(syscall.SIGSTOP))
	r.worker()
	r.hangs("second")
	r.release("first")
	must(t, old.Signal(syscall.SIGCONT))
	old.Stop(syscall.SIGTERM) // by now it has done all that it is going to
	r.release("second")
	has(t, r.reaches("s", session.Done).Run.Text, "after", "before", "seed.txt")
	want := []session.Outcome{session.CallOK, session.CallUnknown, session.CallOK, session.CallOK, session.CallOK}
	if got := r.trace("s").outcomes; !slices.Equal(got, want) || len(r.ledger("first")) != 1 || len(r.ledger("second")) != 1 {
		t.Errorf("got %v, and the ledger has %v and %v", got, r.ledger("first"), r.ledger("second"))
	}
}

func (r *rig) shell(dir, script string) string {
	r.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = r.path(dir)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.dir}
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func TestFromAGitURLToAPatch(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	const commit = "git add -A; git -c user.name=t -c user.email=t@example.com commit -qm "
	r.shell(".", "git init -q origin; cd origin; echo a > a.txt; echo b > b.txt; "+commit+"first")
	origin := fleet.Source{Git: "file://" + r.path("origin")}
	tasks := []fleet.Task{
		{ID: "fix", Source: origin, Prompt: do(`echo more >> a.txt; rm b.txt; mkdir d; printf '\0\1' > d/bin; chmod +x d/bin`, r.hang("fix"), "git status --short; git log --oneline")},
		{ID: "bytes", Prompt: do(`echo '* text=auto' > .gitattributes; printf 'crlf\r\n' > dos.txt`)},
		{ID: "lost", Source: fleet.Source{Git: "file://" + r.path("nowhere")}, Prompt: do()},
		{ID: "shared", Source: fleet.Source{Dir: r.path("project"), Shared: true}, Prompt: do("touch here")},
	}
	old := r.worker("--drain", "0s")
	wait, _ := r.submit(tasks)
	r.hangs("fix")
	r.until("the others have stopped", func() bool {
		c := r.count()
		return c[session.Done] == 2 && c[session.Failed] == 1
	})
	r.shell("origin", "echo c > c.txt; "+commit+"second")
	old.Stop(syscall.SIGTERM)
	last := r.worker()
	results := wait()
	has(t, results["lost"].Reason, "git fetch")
	has(t, r.shell("project", "ls"), "here")
	has(t, string(ok(os.ReadFile(results["bytes"].Patch))(t)), "+crlf\r\n")
	fix := results["fix"]
	has(t, fix.Text, "M a.txt", "D b.txt", "?? d/", "first")
	if strings.Contains(fix.Text, "second") {
		t.Error("the move changed the commit under the agent")
	}
	got := r.shell("origin", "git checkout -q "+fix.Commit+"; git apply "+fix.Patch+"; cat a.txt d/bin; ls; test -x d/bin")
	if got != "a\nmore\n\x00\x01a.txt\nd\n" {
		t.Errorf("the patch gave %q", got)
	}

	last.Stop(syscall.SIGTERM) // which takes its workspaces with it
	has(t, r.run(0, "patch", "b-fix"), "+more")
	has(t, r.run(0, "sessions", "list"), "b-fix", "b-lost")
	has(t, r.run(0, "context", "b-fix"), "system")
	has(t, r.run(0, "why", "b-lost"), "git fetch")
	r.run(0, "replay", "b-fix")
	has(t, r.run(1, "replay", "b-fix", "--deny", "Bash(rm *)"), "rm")
	has(t, r.run(2, "why", "nobody"), "no such session")
}

func TestAMistakeStartsNoTask(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	must(t, os.WriteFile(r.path("tasks"), []byte(`{"prompt":"a"}`), 0o666))
	submit := append([]string{"submit", r.path("tasks")}, r.flags()...)
	has(t, r.run(2, append(submit, "--deny", "Bash(rm *")...), "Tool(specifier)")
	r.env = []string{"TEMPORAL_NAMESPACE=nonesuch"}
	has(t, r.run(2, submit...), "TEMPORAL_NAMESPACE")
	if len(r.count()) > 0 {
		t.Errorf("there are sessions: %v", r.count())
	}
}

func TestWorkersKeepTheSandboxOn(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.worker()
	api, _ := r.serve()
	r.create(api, "boxed", "touch "+r.path("project", "escaped"), "env")
	if env := r.reaches("boxed", session.Done).Run.Text; !strings.Contains(env, "PATH=") || strings.Contains(env, "postgres://") {
		t.Errorf("a command's environment: %s", env)
	}
	if _, err := os.Stat(r.path("project", "escaped")); err == nil {
		t.Error("a command wrote outside its workspace")
	}
	wait, _ := r.submit([]fleet.Task{{ID: "full", Prompt: do("true")}}, "--mode", "full")
	has(t, wait()["full"].Reason, "--allow-unsandboxed")
}

func TestTheCapOnModelRequestsIsFleetWide(t *testing.T) {
	t.Parallel()
	const rate, requests = 1, 24
	r := newRig(t)
	var tasks []fleet.Task
	for i := range requests {
		tasks = append(tasks, fleet.Task{ID: fmt.Sprint(i), Prompt: do()})
	}
	for range 3 {
		r.worker("--model-rate", fmt.Sprint(rate), "--max-sessions", "8")
	}
	began := time.Now() // before any permit, so a slow machine can only take longer
	wait, _ := r.submit(tasks)
	wait()
	// Temporal allows a burst at first. A cap for each worker would take a third as long.
	if took, least := time.Since(began), (requests-8)*time.Second/rate; took < least || r.count()[session.Done] != requests {
		t.Errorf("%v after %v, which should be at least %v", r.count(), took, least)
	}
}

// A server that dies between the log and Temporal leaves a note in the outbox.
func TestAWorkerPassesOnACommandThatTemporalMissed(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.worker()
	api, _ := r.serve()
	ok(api.Create(t.Context(), client.Create{Name: "s"}))(t)
	ok(r.store.AddWakeup(t.Context(), "s"))(t)
	log := ok(session.Open(t.Context(), r.store, "s"))(t)
	must(t, (&hame.Agent{}).Attach(log).Start(t.Context(), hame.Input{Text: do("echo heard")}))
	has(t, r.reaches("s", session.Done).Run.Text, "heard")
}

func TestATaskMakesAttemptsAndItsHintsNameCommandsThatReachIt(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.worker()
	wait, _ := r.submit([]fleet.Task{
		{ID: "tries", Attempts: 2, Verify: "test -e made", Prompt: do("touch made")},
		{ID: "asks", Prompt: do("touch approved", "ls")},
	}, "--worktree")
	results := wait()
	has(t, string(ok(os.ReadFile(results["tries"].Patch))(t)), "made")
	has(t, r.run(0, "why", "b-asks"), "hame-fleet approve b-asks", "hame-fleet wait b-asks")
	r.run(4, "wait", "b-asks")
	r.run(0, "approve", "b-asks")
	has(t, r.run(0, "wait", "b-asks"), "approved")
}
