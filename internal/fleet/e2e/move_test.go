//go:build fleet

package e2e

import (
	"encoding/json"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/hame/hame/internal/fleet"
	"github.com/hame/hame/internal/fleet/dev"
	"github.com/hame/hame/session"
)

const (
	gitAsAgent = "git -c user.name=t -c user.email=t@example.com "
	movedNews  = "moved to another worker"
)

// replace kills a worker with its disk, and starts another.
func (r *rig) replace(worker *dev.Process) *dev.Process {
	worker.Stop(syscall.SIGKILL)
	must(r, os.RemoveAll(r.path("workspaces")))
	return r.worker()
}

func (r *rig) notices(id string) (all string) {
	for e, err := range r.store.Read(r.Context(), id, 0) {
		must(r, err)
		if notice, is := e.Data.(*session.Noticed); is {
			all += notice.Text + "\n"
		}
	}
	return all
}

func (r *rig) lastRequest() string {
	requests := r.model.Requests()
	return string(requests[len(requests)-1].Body)
}

func TestAMoveKeepsIgnoredFilesLargeFilesAndGit(t *testing.T) {
	t.Parallel()
	const secret = "3735928559"
	r := newRig(t)
	r.shell(".", `git init -q origin; cd origin; mkdir -p fixtures/node_modules; echo 1 > fixtures/node_modules/tracked; echo a > a.txt
		printf '.env\nbuild\nnode_modules\n' > .gitignore; git add -f .; `+gitAsAgent+"commit -qm first")
	state := "{ cksum .env build/* large; stat -c '%n %y %a' a.txt build/*; git log --all --format='%H %D'; git stash list; git status -sb; } > "
	old := r.worker()
	wait, _ := r.submit([]fleet.Task{{ID: "s", Source: fleet.Source{Git: "file://" + r.path("origin")}, Prompt: do(
		"mkdir -p build node_modules/x; echo PIN=$((0xdeadbeef)) > .env; seq 400000 > build/out; seq 5000000 > large; mkfifo pipe",
		"git switch -qc topic; echo b >> a.txt; "+gitAsAgent+"commit -qam second; echo c >> a.txt; "+gitAsAgent+"stash -q; echo d > staged; git add staged",
		state+r.path("ledger", "before"),
		r.hang("cut"),
		state+r.path("ledger", "after")+"; git fsck 2>&1 && echo sound",
	)}})
	r.hangs("cut")
	must(t, os.RemoveAll(r.path("origin")))
	r.replace(old)
	result := wait()["s"]
	has(t, result.Text, "sound")
	before := strings.Join(r.ledger("before"), " ")
	has(t, before, ".env", "38888896 large", "HEAD -> topic", "stash@{0}", "A staged")
	if after := strings.Join(r.ledger("after"), " "); after != before {
		t.Errorf("before the move: %s\nafter it: %s", before, after)
	}
	for _, told := range []string{r.lastRequest(), r.notices("b-s")} {
		has(t, told, movedNews, "make again: node_modules", "read: pipe")
	}
	patch := string(ok(os.ReadFile(result.Patch))(t))
	has(t, patch, "+b", "staged")
	if got := strings.Join(result.Omitted, " "); got != "large" {
		t.Errorf("the result says that the patch omits %q, want large", got)
	}
	shown := patch + r.lastRequest()
	for e, err := range r.store.Read(t.Context(), "b-s", 0) {
		must(t, err)
		shown += string(ok(json.Marshal(e))(t))
	}
	if strings.Contains(shown, secret) || strings.Contains(patch, "build/out") || strings.Contains(patch, ".git/") {
		t.Errorf("an ignored file is in the log, a request or the patch:\n%s", patch)
	}
}

func TestARewindTakesBackIgnoredFilesAndCommitsAndKeepsEarlierOnes(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.worker()
	api, _ := r.serve()
	r.create(api, "s", "git init -q; echo db > .gitignore; echo one > db; git add .; "+gitAsAgent+"commit -qm kept")
	r.reaches("s", session.Done)
	r.send(api, "s", "echo two > db; "+gitAsAgent+"commit -q --allow-empty -m undone")
	must(t, api.Rewind(t.Context(), "s", 0))
	if got := r.send(api, "s", "cat db; git log --format=%s"); !strings.Contains(got, "one\nkept") {
		t.Errorf("after the rewind: %s", got)
	}
}

func TestAMoveKeepsASubagentsWorktree(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	old := r.worker()
	api, _ := r.serve()
	r.create(api, "s", "git init -q; echo /node_modules > .gitignore; git add .; "+gitAsAgent+"commit -qm first",
		"mkdir -p node_modules test/node_modules; seq 400 | split -l1 - node_modules/; echo source > test/node_modules/new",
		"isolated echo before > made; "+gitAsAgent+"commit -q --allow-empty -m own | "+r.hang("cut")+" | echo after >> made; git log --format=%s > log")
	r.hangs("cut")
	next := r.replace(old)
	_, id, _ := strings.Cut(r.reaches("s", session.Done).Run.Text, "[id: ")
	id, _, _ = strings.Cut(id, "]")
	told := 0
	for _, request := range r.model.Requests() {
		if body := string(request.Body); strings.Contains(body, "You are a subagent") {
			told = strings.Count(body, movedNews)
		}
	}
	if told != 1 {
		t.Errorf("the subagent was told of the move %d times", told)
	}
	r.replace(next)
	has(t, r.send(api, "s", "apply "+id, "cat seed.txt test/node_modules/new made log"), "seed\nsource\nbefore\nafter\nown\nfirst")
}

func TestAMoveKeepsTheWorkOfAttempts(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	old := r.worker()
	prompt := do("echo early > made", r.hang("cut"), "echo late >> made")
	wait, _ := r.submit([]fleet.Task{{ID: "s", Attempts: 2, Verify: "grep -q late made", Prompt: prompt}})
	r.until("both attempts run", func() bool { return len(r.ledger("cut")) == 2 })
	r.hangs("cut")
	r.replace(old)
	has(t, string(ok(os.ReadFile(wait()["s"].Patch))(t)), "+early\n+late\n")
}
