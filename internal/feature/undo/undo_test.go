package undo

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/feature/undo/snapshot"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/sandbox"
	"github.com/hame/hame/session"
	"github.com/hame/hame/tools"
)

func TestMain(m *testing.M) {
	sandbox.Main()
	os.Exit(m.Run())
}

// rig opens the stores anew for every operation, as separate commands would.
type rig struct {
	testing.TB
	dir, data string
	agent     hame.Agent
	store     session.Memory
	inner     []hame.Middleware
	notices   []string
	config    Config
	results   []string
}

// newRig has no sandbox, and so takes snapshots.
func newRig(t testing.TB) *rig {
	h, err := host.NewLocal(t.TempDir())
	must(t, err)
	return rigOn(t, h)
}

// watchedRig has a sandbox that records each change.
func watchedRig(t testing.TB) *rig {
	box, err := sandbox.New(sandbox.Config{Dirs: host.Dirs{Start: t.TempDir()}})
	must(t, err)
	r := rigOn(t, box)
	if !box.Records() {
		t.Skip("this machine cannot watch system calls")
	}
	r.config.Watchers = func() []Watcher { return []Watcher{box} }
	return r
}

func bothWays(t *testing.T, test func(t *testing.T, r *rig)) {
	t.Run("snapshots", func(t *testing.T) { test(t, newRig(t)) })
	t.Run("journal", func(t *testing.T) { test(t, watchedRig(t)) })
}

func rigOn(t testing.TB, h host.Host) *rig {
	t.Setenv("HOME", t.TempDir())
	must(t, os.WriteFile(os.Getenv("HOME")+"/.gitconfig", []byte("[user]\nname = u\nemail = u@example.com\n[init]\ndefaultBranch = main\n"), 0o644))
	r := &rig{TB: t, dir: h.Dirs().Workspace, data: t.TempDir()}
	t.Cleanup(func() { h.Close() })
	r.config = Config{Data: r.data, Workspace: r.dir}
	r.agent.Tools = []hame.Tool{tools.Bash(h), tools.Write(h)}
	r.agent.Observe = func(u hame.Update) {
		if u.Event != nil {
			if notice, ok := u.Event.Data.(*session.Noticed); ok {
				r.notices = append(r.notices, notice.Text)
			}
			if ended, ok := u.Event.Data.(*session.CallEnded); ok {
				r.results = append(r.results, llm.JoinText(ended.Parts))
			}
		}
	}
	return r
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func bash(command string) llmtest.Turn {
	return llmtest.Call("bash", map[string]string{"command": command})
}

func (r *rig) drive(ctx context.Context, prompt string, turns ...llmtest.Turn) (*hame.Result, error) {
	k := NewTracker(r.config)
	defer k.Close()
	r.agent.Model = llmtest.New(append(turns, llmtest.Say("done"))...)
	r.agent.Middleware = append([]hame.Middleware{k.Middleware()}, r.inner...)
	agent := r.agent
	agent.Gates = append([]hame.Gate{k}, agent.Gates...)
	agent.Place = session.Place{Dir: r.dir, Workspace: r.dir}
	s, err := agent.Open(ctx, &r.store, "s")
	must(r, err)
	defer s.Close()
	return s.Run(ctx, hame.Input{Text: prompt})
}

func (r *rig) run(turns ...llmtest.Turn) {
	r.Helper()
	_, err := r.drive(r.Context(), "go", turns...)
	must(r, err)
}

func (r *rig) user(command string) string {
	r.Helper()
	cmd := exec.Command("bash", "-ec", command)
	cmd.Dir = r.dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.Fatalf("%s: %v\n%s", command, err, out)
	}
	return string(out)
}

func (r *rig) with(work func(*Manager, *session.Log)) {
	r.Helper()
	k := New(r.data, r.dir)
	defer k.Close()
	log, err := session.Open(r.Context(), &r.store, "s")
	must(r, err)
	defer log.Close()
	work(k, log)
}

func (r *rig) rewind(t Target) (plan *Plan) {
	r.Helper()
	r.with(func(k *Manager, log *session.Log) {
		var err error
		plan, err = k.Plan(r.Context(), log, t)
		must(r, err)
		must(r, k.Apply(r.Context(), log, plan))
	})
	return plan
}

func (r *rig) items() int {
	state, err := session.Load(r.Context(), &r.store, "s")
	must(r, err)
	return len(state.Items)
}

// listing describes every path but .git: mode, and content or target.
func listing(dir string) (all string) {
	filepath.Walk(dir, func(path string, info os.FileInfo, _ error) error {
		if info.Name() == ".git" {
			return filepath.SkipDir
		}
		content, _ := os.ReadFile(path)
		if target, err := os.Readlink(path); err == nil {
			content = []byte(target)
		}
		if len(content) > 100 {
			content = fmt.Appendf(nil, "%x", sha256.Sum256(content))
		}
		if path != dir {
			all += fmt.Sprintf("%s %v %q\n", path[len(dir):], info.Mode(), content)
		}
		return nil
	})
	return all
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got\n%v\nwant\n%v", got, want)
	}
}

func TestRewindAndItsUndoing(t *testing.T) { bothWays(t, rewindAndUndo) }

func rewindAndUndo(t *testing.T, r *rig) {
	r.user("mkdir -p d/e empty; echo 1 >a; echo 2 >d/e/b; echo 3 >x; chmod 751 x; ln -s a link; echo 4 >$'odd\\nname'")
	start := listing(r.dir)
	r.run(bash("echo 9 >a; rm -r d empty odd*; echo file >d; chmod 600 x"), bash("rm link a; mkdir -p a/b link; echo n >a/b/c; ln -s x new"))
	end := listing(r.dir)
	items := r.items()
	r.rewind(Target{})
	equal(t, listing(r.dir), start)
	equal(t, r.items(), 0)
	r.rewind(Target{Undo: true})
	equal(t, listing(r.dir), end)
	equal(t, r.items(), items)
	r.rewind(Target{Step: 2, Files: true})
	equal(t, r.user("cat a d; readlink link"), "9\nfile\na\n")
	equal(t, r.items(), items+1)
	r.rewind(Target{Step: 1, Conversation: true})
	equal(t, r.user("cat a"), "9\n")
	equal(t, r.items(), 1)
	r.rewind(Target{})
	equal(t, listing(r.dir), start)
}

func TestOnlyTheAgentsChangesRevert(t *testing.T) { bothWays(t, onlyTheAgentsChanges) }

func onlyTheAgentsChanges(t *testing.T, r *rig) {
	r.user("git init -q; echo 1 >a; echo 1 >b; echo 1 >c; git add .; git commit -qm one")
	r.run(bash("echo 2 >c"))
	r.user("echo between >c")
	r.run(bash("echo 2 >a; echo 2 >b; mkdir d; echo 2 >d/new"))
	r.user("git commit -qam two; echo user >b; echo user >d/mine; echo user >untracked; git add untracked")
	repository := r.user("find .git -type f | sort | xargs cksum")
	plan := r.rewind(Target{})
	equal(t, fmt.Sprint(plan.Changes, plan.Kept), "[{a restore } {d/new remove }] [{b  "+changedSince+"} {d/  it holds files that stay}]")
	equal(t, r.rewind(Target{}).Kept[1], Item{Path: "c", Reason: changedSince})
	equal(t, r.user("cat a b c d/* untracked"), "1\nuser\nbetween\nuser\nuser\n")
	equal(t, r.user("find .git -type f | sort | xargs cksum"), repository)
}

func TestChangesDuringAPauseAreTheUsers(t *testing.T) {
	r := newRig(t)
	r.agent.Gates = []hame.Gate{hame.GateFunc(func(_ context.Context, c *hame.Call) (d session.Decision) {
		if c.Access[0].Target == "touch b" {
			d.Verdict = session.Ask
		}
		return d
	})}
	result, _ := r.drive(t.Context(), "go", bash("touch a"), bash("touch b"))
	r.user("touch mine")
	r.with(func(_ *Manager, log *session.Log) {
		_, err := log.Answer(t.Context(), result.Pending[0].ID, session.Answer{Allow: true})
		must(t, err)
	})
	r.drive(t.Context(), "")
	equal(t, r.user("ls"), "a\nb\nmine\n")
	r.rewind(Target{})
	equal(t, r.user("ls"), "mine\n")
}

func TestChangesBesideAFileToolAreTheUsers(t *testing.T) {
	r := newRig(t)
	r.inner = []hame.Middleware{{WrapTool: func(ctx context.Context, c *hame.Call, next hame.ToolFunc) (hame.Output, error) {
		r.user("touch mine")
		return next(ctx, c)
	}}}
	r.run(llmtest.Call("write", map[string]string{"path": "d/a", "content": "x"}))
	r.rewind(Target{})
	equal(t, r.user("ls"), "mine\n")
}

func TestAKilledRunsLastCommandIsCovered(t *testing.T) {
	for _, resume := range []bool{false, true} {
		r := newRig(t)
		ctx, stop := context.WithCancelCause(t.Context())
		r.inner = []hame.Middleware{{WrapTool: func(ctx context.Context, c *hame.Call, next hame.ToolFunc) (hame.Output, error) {
			defer stop(hame.ErrDetach) // Leaves the log as a kill would, with no end.
			return next(ctx, c)
		}}}
		r.drive(ctx, "go", bash("touch a"))
		if resume {
			r.drive(t.Context(), "")
			r.user("touch mine")
		}
		equal(t, fmt.Sprint(r.rewind(Target{}).Changes), "[{a remove }]")
	}
}

func TestAPlanIsRefusedOnceItsFilesChange(t *testing.T) {
	r := newRig(t)
	r.run(bash("echo 1 >a"))
	r.with(func(k *Manager, log *session.Log) {
		plan, err := k.Plan(t.Context(), log, Target{})
		must(t, err)
		r.user("echo 2 >a")
		equal(t, k.Apply(t.Context(), log, plan), ErrOutdated)
	})
}

func TestDiffAppliesWithGit(t *testing.T) { bothWays(t, diffApplies) }

func diffApplies(t *testing.T, r *rig) {
	r.user("echo 1 >a; echo 1 >gone; echo 1 >x")
	r.run(bash("echo 2 >a; rm gone; chmod +x x; touch empty tmp"))
	r.user("echo user >mine")
	r.run(bash("echo 3 >a; rm tmp; printf new | tee $'odd\\e\\xff' >'b c'"))
	patch := ""
	r.with(func(k *Manager, _ *session.Log) {
		diffs, err := k.Diff(t.Context(), &r.store, "s")
		must(t, err)
		for _, d := range diffs {
			patch += d.Diff
		}
	})
	must(t, os.WriteFile(r.data+"/patch", []byte(patch), 0o600))
	equal(t, r.user("git apply -R "+r.data+"/patch; test ! -x x; ls; cat a gone"), "a\ngone\nmine\nx\n1\n1\n")
}

func TestAFailureIsOneNotice(t *testing.T) {
	for want, spoil := range map[string]func(*rig){
		"not a directory": func(r *rig) { must(t, os.WriteFile(r.data+"/snapshots", nil, 0o600)) },
		"home": func(r *rig) {
			t.Setenv("HOME", r.dir)
			r.user("mkdir .ssh")
		},
	} {
		r := newRig(t)
		spoil(r)
		r.run(bash("touch a"), bash("touch b"))
		equal(t, r.user("ls"), "a\nb\n")
		if len(r.notices) != 1 || !strings.Contains(r.notices[0], want) {
			t.Errorf("notices: %q", r.notices)
		}
	}
}

func TestNothingHappensBeforeTheFirstRequest(t *testing.T) {
	r := newRig(t)
	r.inner = []hame.Middleware{{BeforeModel: func(context.Context, *hame.Run) (session.Jump, error) {
		equal(t, listing(r.data), "")
		return session.Continue, nil
	}}}
	r.run()
}

type objects map[snapshot.ID][]byte

func (o objects) Has(_ context.Context, id snapshot.ID) (bool, error) { return o[id] != nil, nil }

func (o objects) Get(_ context.Context, id snapshot.ID) ([]byte, error) {
	if o[id] == nil {
		return nil, errors.New("missing")
	}
	return o[id], nil
}

func (o objects) Put(_ context.Context, id snapshot.ID, data []byte) error {
	o[id] = data
	return nil
}

func TestAWorkspaceMoves(t *testing.T) {
	r := newRig(t)
	r.run(bash("mkdir -p d/e; echo 1 >d/a; seq 100000 >long; chmod 700 d/a; ln -s d/a link; touch empty"))
	r.with(func(k *Manager, log *session.Log) {
		remote := objects{}
		dir := t.TempDir()
		tree, _, err := k.ExportSources(t.Context(), remote)
		must(t, err)
		_, err = snapshot.Restore(t.Context(), remote, tree, dir)
		must(t, err)
		equal(t, listing(dir), listing(r.dir))
		if _, err := snapshot.Restore(t.Context(), remote, tree, dir); err == nil {
			t.Error("restored over files")
		}
	})
}

func TestVersion1RecordsAreRead(t *testing.T) {
	var store session.Memory
	log, err := session.Open(t.Context(), &store, "s")
	must(t, err)
	one := strings.Repeat("11", 20)
	two := strings.Repeat("22", 20)
	for _, value := range []string{
		`{"v":1,"tree":"` + one + `","by":"agent","paths":["a"]}`,
		`{"v":1,"tree":"` + one + `","by":"agent","paths":["b"],"more":true}`,
		`{"v":1,"tree":"` + two + `"}`,
	} {
		must(t, log.Append(t.Context(), session.FromUser, &session.Stored{Name: "checkpoint/tree", Value: []byte(value)}))
	}
	h, err := readHistory(t.Context(), &store, "s")
	must(t, err)
	first := h.spans[0].Scans[0]
	equal(t, fmt.Sprint(len(h.spans), first.Before, first.After, first.Only), fmt.Sprintf("1 %s %s [b a]", one, two))
}

func TestARewindIntoAnImportSaysThatFilesStay(t *testing.T) {
	r := newRig(t)
	r.run()
	r.with(func(_ *Manager, log *session.Log) {
		note := &session.Noted{Topic: ImportTopic, Parts: []llm.Part{llm.Text("Imported.")}}
		must(t, log.Append(t.Context(), session.FromHarness, stored(ImportValue, "x"), note))
	})
	r.run(bash("touch a"))
	equal(t, len(r.rewind(Target{}).Gaps), 0)
	equal(t, len(r.rewind(Target{}).Gaps), 1)
}
