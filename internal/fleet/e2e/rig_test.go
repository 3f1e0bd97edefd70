//go:build fleet

package e2e

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/hame/hame/client"
	"github.com/hame/hame/internal/fleet"
	"github.com/hame/hame/internal/fleet/dev"
	"github.com/hame/hame/internal/fleet/pgstore"
	"github.com/hame/hame/internal/model/mockapi"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

const (
	apiKey = "dummy-key-4f9a1c77e2"
	token  = "dummy-token-of-the-tests"
	// patience is how long a wait goes on after the model's last request, so a
	// slow machine has the time that it needs.
	patience = 3 * time.Minute
)

var (
	servers *dev.Servers
	binary  string
)

func TestMain(m *testing.M) {
	var err error
	servers, err = dev.NewServers(context.Background(), false)
	if err != nil {
		panic(err)
	}
	defer servers.Close()
	binary = filepath.Join(servers.Dir, "hame-fleet")
	if out, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", binary, "../../../cmd/hame-fleet").CombinedOutput(); err != nil {
		panic(string(out))
	}
	m.Run()
}

// rig is one fleet on the shared servers, with a database and a queue of its own.
type rig struct {
	testing.TB
	name, dir string
	program   string
	store     *pgstore.Store
	model     *mockapi.Server
	env       []string // beside the usual
}

func newDatabase(t testing.TB) (name string, store *pgstore.Store) {
	name = "t" + strings.ToLower(rand.Text()[:10])
	sql(t, "postgres", "CREATE DATABASE "+name)
	store, err := pgstore.Open(t.Context(), servers.Database(name))
	must(t, err)
	t.Cleanup(store.Close)
	return name, store
}

func sql(t testing.TB, database, statement string) {
	conn, err := pgx.Connect(t.Context(), servers.Database(database))
	must(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), statement)
	must(t, err)
}

func newRig(t testing.TB) *rig {
	r := &rig{TB: t, program: binary, model: mockapi.StartFunc(t, script)}
	r.name, r.store = newDatabase(t)
	r.dir = filepath.Join(servers.Dir, r.name)
	for _, folder := range []string{"project", "ledger"} {
		must(t, os.MkdirAll(r.path(folder), 0o777))
	}
	must(t, os.WriteFile(r.path("project", "seed.txt"), []byte("seed\n"), 0o666))
	t.Cleanup(func() {
		if said, _ := os.ReadFile(filepath.Join(servers.Dir, r.name+".log")); t.Failed() {
			t.Logf("the fleet's log ends:\n%s", said[max(len(said)-8000, 0):])
		}
	})
	return r
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// ok fails the test on an error: ok(f())(t) is f's value.
func ok[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		must(t, err)
		return value
	}
}

// script is the model. Each line of the last prompt is a reply: a command, or
// "task" with a subagent's lines parted by " | ". "isolated" is "task" in a worktree, and
// "apply" merges that subagent's. Then it answers with the last result.
// It never repeats a call, whatever became of it.
func script(req *mockapi.Request) mockapi.Turn {
	var lines []string
	last := "nothing"
	for _, m := range req.Messages {
		if _, prompt, found := strings.Cut(m.Text, "Do:\n"); m.Role == llm.RoleUser && found {
			lines = strings.Split(prompt, "\n")
		} else if m.Role == llm.RoleAssistant && len(lines) > 0 {
			lines = lines[1:]
		} else if m.Role == llm.RoleTool {
			last = m.Text
		}
	}
	if len(lines) == 0 || lines[0] == "" {
		return mockapi.Say("Finally: " + last)
	}
	tool := "bash"
	args := map[string]any{"command": lines[0]}
	if task, found := strings.CutPrefix(lines[0], "task "); found {
		tool = "task"
		args = map[string]any{"prompt": do(strings.Split(task, " | ")...)}
	}
	if task, found := strings.CutPrefix(lines[0], "isolated "); found {
		tool = "task"
		args = map[string]any{"prompt": do(strings.Split(task, " | ")...), "worktree": true}
	}
	if id, found := strings.CutPrefix(lines[0], "apply "); found {
		tool = "task"
		args = map[string]any{"id": id, "apply": true}
	}
	encoded, _ := json.Marshal(args)
	return mockapi.Use(tool, string(encoded))
}

func do(lines ...string) string { return "Do:\n" + strings.Join(lines, "\n") + "\n\n" }

func (r *rig) path(parts ...string) string { return filepath.Join(r.dir, filepath.Join(parts...)) }

// flags are those of serve and submit. The ledger is outside every workspace.
func (r *rig) flags() []string {
	return []string{"--model", "openai-chat/test", "--base-url", r.model.BaseURL("openai-chat"), "--add-dir", r.path("ledger"), "--ask", "Bash(touch approved*)"}
}

// command gives each process a home of its own, as if on its own machine.
func (r *rig) command(args ...string) *exec.Cmd {
	cmd := exec.Command(r.program, args...)
	cmd.Dir = r.path("project")
	cmd.Env = append(servers.Env(), "PATH="+os.Getenv("PATH"), "HOME="+ok(os.MkdirTemp(r.dir, "home"))(r), "OPENAI_API_KEY="+apiKey, "HAME_TOKEN="+token,
		"HAME_FLEET_DATABASE="+servers.Database(r.name), "HAME_FLEET_QUEUE="+r.name, "HAME_FLEET_WORKSPACES="+r.path("workspaces"))
	cmd.Env = append(cmd.Env, r.env...)
	return cmd
}

func (r *rig) start(cmd *exec.Cmd) *dev.Process {
	log := ok(servers.Log(r.name))(r)
	defer log.Close()
	cmd.Stderr = log
	p := ok(dev.Start(cmd))(r)
	r.Cleanup(func() { p.Stop(syscall.SIGKILL) })
	return p
}

func (r *rig) worker(flags ...string) *dev.Process {
	return r.start(r.command(append([]string{"worker"}, flags...)...))
}

func (r *rig) serve(flags ...string) (*client.Client, *dev.Process) {
	cmd := r.command(slices.Concat([]string{"serve", "--listen", "127.0.0.1:0", "--json"}, r.flags(), flags)...)
	out := ok(cmd.StdoutPipe())(r)
	p := r.start(cmd)
	var address struct{ URL string }
	must(r, json.NewDecoder(out).Decode(&address))
	return &client.Client{URL: address.URL, Token: token}, p
}

// run returns a command's output, and fails unless it exits with code.
func (r *rig) run(code int, args ...string) string {
	r.Helper()
	cmd := r.command(args...)
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code {
		r.Fatalf("%v: %v, want %d\n%s", args, cmd.ProcessState, code, out)
	}
	return string(out)
}

// submit starts a batch, and returns a function that waits for its results.
func (r *rig) submit(tasks []fleet.Task, flags ...string) (wait func() map[string]fleet.Outcome, p *dev.Process) {
	var in, out bytes.Buffer
	for _, t := range tasks {
		must(r, json.NewEncoder(&in).Encode(t))
	}
	cmd := r.command(slices.Concat([]string{"submit", "-", "--batch", "b", "--patches", r.path("patches")}, r.flags(), flags)...)
	cmd.Stdin = &in
	cmd.Stdout = &out
	p = r.start(cmd)
	return func() map[string]fleet.Outcome {
		r.Helper()
		r.until("the batch is finished", func() bool {
			select {
			case <-p.Exited:
				return true
			case <-time.After(10 * time.Second):
				return false
			}
		})
		return outcomes(r, &out, len(tasks))
	}, p
}

func outcomes(t testing.TB, from io.Reader, want int) map[string]fleet.Outcome {
	all := map[string]fleet.Outcome{}
	for lines := bufio.NewScanner(from); lines.Scan(); {
		var o fleet.Outcome
		must(t, json.Unmarshal(lines.Bytes(), &o))
		all[o.ID] = o
	}
	if len(all) != want {
		t.Fatalf("got %d results, want %d", len(all), want)
	}
	return all
}

// count counts the sessions that are not subagents, by status.
func (r *rig) count() map[session.Status]int {
	counts := map[session.Status]int{}
	for _, one := range ok(r.store.List(r.Context()))(r) {
		if one.Parent == "" {
			counts[one.Status]++
		}
	}
	return counts
}

func (r *rig) until(what string, ready func() bool) {
	r.Helper()
	for since, asked := time.Now(), 0; !ready(); time.Sleep(200 * time.Millisecond) {
		if now := len(r.model.Requests()); now > asked {
			since = time.Now()
			asked = now
		} else if time.Since(since) > patience {
			r.Fatalf("gave up waiting until %s: %v", what, r.count())
		}
	}
}

func (r *rig) reaches(id string, want session.Status) *session.State {
	r.Helper()
	var state *session.State
	r.until(id+" stops", func() bool {
		state = ok(session.Load(r.Context(), r.store, id))(r)
		return session.Next(state) == session.Rest
	})
	if state.Run.Status != want {
		r.Fatalf("%s is %s (%s), want %s", id, state.Run.Status, state.Run.Reason, want)
	}
	return state
}

// note is a command that adds a word to a file of the ledger, which ledger reads.
func (r *rig) note(file, word string) string { return "echo " + word + " >> " + r.path("ledger", file) }

func (r *rig) ledger(file string) []string {
	words, _ := os.ReadFile(r.path("ledger", file))
	return strings.Fields(string(words))
}

// hang is a command that notes that it runs, and then does until it is released.
func (r *rig) hang(name string) string {
	return fmt.Sprintf("%s; until [ -e %s ]; do sleep 0.1; done", r.note(name, "ran"), r.path("ledger", name+".go"))
}

func (r *rig) hangs(name string) {
	r.Helper()
	r.until(name+" runs", func() bool { return len(r.ledger(name)) > 0 })
	r.Cleanup(func() { r.release(name) })
}

func (r *rig) release(name string) { must(r, os.WriteFile(r.path("ledger", name+".go"), nil, 0o666)) }

// trace is what a session's log says of its workers and its calls.
type trace struct {
	workers  []string
	outcomes []session.Outcome
}

func (r *rig) trace(id string) (found trace) {
	for e, err := range r.store.Read(r.Context(), id, 0) {
		must(r, err)
		switch d := e.Data.(type) {
		case *session.Stored:
			var claim struct{ Worker string }
			if d.Name == "fleet/claim" && json.Unmarshal(d.Value, &claim) == nil {
				found.workers = slices.Compact(append(found.workers, claim.Worker))
			}
		case *session.CallEnded:
			found.outcomes = append(found.outcomes, d.Outcome)
		}
	}
	return found
}

func has(t testing.TB, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, got)
		}
	}
}
