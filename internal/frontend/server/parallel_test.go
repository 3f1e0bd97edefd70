package server_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/hame/hame/client"
	"github.com/hame/hame/harness"
	"github.com/hame/hame/internal/frontend/server"
	"github.com/hame/hame/internal/service"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

func (s *site) put(path, content string) {
	s.must(os.WriteFile(s.root+"/"+path, []byte(content), 0o644))
}

func (s *site) holds(path, want string) {
	s.Helper()
	if got, _ := os.ReadFile(s.root + "/" + path); string(got) != want {
		s.Fatalf("%s holds %q, want %q", path, got, want)
	}
}

func (s *site) git(args ...string) string {
	s.Helper()
	out, err := exec.Command("git", append([]string{"-C", s.root, "-c", "user.name=u", "-c", "user.email=u@example.com"}, args...)...).CombinedOutput()
	if err != nil {
		s.Fatalf("git %s: %s", args, out)
	}
	return string(out)
}

func (s *site) inCopy(name string) *client.Session {
	s.Helper()
	s.ok(s.Create(s.ctx, client.Create{Name: name, Worktree: true, Message: &client.Message{Text: "go"}}))
	return s.reaches(name, session.Done)
}

func (s *site) post(path string, body any) (got *client.Session, err error) {
	err = s.Do(s.ctx, "POST", "/v1/sessions/"+path, body, &got)
	return got, err
}

func (s *site) copyOf(id string) (c service.Copy) {
	s.Helper()
	s.must(s.Do(s.ctx, "GET", "/v1/sessions/"+id+"/worktree", nil, &c))
	return c
}

// activity gives each current session as "name group changes".
func (s *site) activity() string {
	var got struct{ Current []service.Row }
	s.must(s.Do(s.ctx, "GET", "/v1/activity", nil, &got))
	var rows []string
	for _, r := range got.Current {
		rows = append(rows, fmt.Sprint(r.ID, " ", r.Group, " ", r.Changes))
	}
	return strings.Join(rows, ", ")
}

func shell(command string) llmtest.Turn { return llmtest.Call("bash", args{"command": command}) }

// afterOneCall answers any number of conversations at once.
func afterOneCall(call llmtest.Turn, requests int) (turns []llmtest.Turn) {
	for range requests {
		turns = append(turns, func(ctx context.Context, req *llm.Request) (*llm.Reply, error) {
			if strings.Contains(said(req), "ran-it") {
				return llmtest.Say("Done.")(ctx, req)
			}
			return call(ctx, req)
		})
	}
	return turns
}

func TestActivityGroupsTheSessionsOfTheRoots(t *testing.T) {
	held := newGate()
	s := newSite(t, write("a.txt"), llmtest.Say("Done."), write("b.txt"), held.before(llmtest.Say("Later."))).start()
	s.inCopy("ended")
	s.ok(s.Create(s.ctx, client.Create{Name: "asks", Mode: "ask", Message: &client.Message{Text: "go"}}))
	s.reaches("asks", session.Paused)
	s.begin("works", "go")
	<-held.reached
	if got := s.activity(); got != "asks needs_you 0, works working 0, ended done 1" {
		t.Fatal(got)
	}
	// This is an apply from a terminal, which leaves no event.
	_, err := service.Worktrees{Harness: s.harness}.Apply(s.ctx, "ended", service.Apply{})
	s.must(err)
	if got := s.activity(); !strings.HasSuffix(got, "ended done 0") {
		t.Fatal(got)
	}
	s.config.Roots = service.Roots{t.TempDir()}
	if _, body := s.start().raw("GET", "/v1/activity", ""); body != `{"current":[],"earlier":[]}`+"\n" {
		t.Fatal(body)
	}
	s.refused("not_found")(s.post("ended/apply", args{"undo": true}))
}

func TestOnlyTheApplyThatWasShownIsCarriedOutAndOnlyOnce(t *testing.T) {
	s := newSite(t, write("a.txt"), llmtest.Say("Done.")).start()
	ran := s.inCopy("a")
	s.holds("a.txt", "")
	if c := s.copyOf("a"); c.Dir != ran.Workspace || ran.Original != s.root || !strings.Contains(c.Changes[0].Diff, "+hello") {
		t.Fatalf("%+v for %+v", c, ran.Place)
	}
	shown, err := s.Apply(s.ctx, "a", client.Apply{DryRun: true})
	s.must(err)
	s.must(os.WriteFile(ran.Workspace+"/b.txt", []byte("more\n"), 0o644))
	fresh := s.refused("changed")(s.post("a/apply", client.Apply{Plan: shown.Plan})).Report
	s.holds("a.txt", "")
	for range 2 {
		done, err := s.Apply(client.WithKey(s.ctx, "k"), "a", client.Apply{Plan: fresh.Plan})
		if err != nil || !done.Applied || len(done.Changes) != 2 {
			t.Fatalf("%+v, %v", done, err)
		}
	}
	s.holds("a.txt", "hello\n")
	for range 2 {
		_, err = s.Apply(client.WithKey(s.ctx, "u"), "a", client.Apply{Undo: true})
		s.must(err)
	}
	s.holds("a.txt", "")
	s.refused("unusable")(s.post("a/apply", client.Apply{Undo: true}))
}

func TestAnApplysKeyIsLoggedThroughTheProcessThatHasTheSession(t *testing.T) {
	s := newSite(t, write("a.txt"), llmtest.Say("Done.")).start()
	s.inCopy("a")
	terminal, err := s.local.Attach(s.ctx, "a", harness.Options{Dir: s.root})
	s.must(err)
	defer terminal.Close()
	s.start()
	for range 2 {
		done, err := s.Apply(client.WithKey(s.ctx, "k"), "a", client.Apply{})
		if err != nil || len(done.Changes) != 1 {
			t.Fatalf("%+v, %v", done, err)
		}
	}
	s.refused("unusable")(s.post("a/discard", args{}))
}

func TestAConflictChangesNothingAndTheAgentResolvesIt(t *testing.T) {
	s := newSite(t, shell("echo agent > a.txt; echo new > b.txt"), llmtest.Say("Done."), shell("echo both > a.txt"), llmtest.Say("Resolved.")).start()
	s.put("a.txt", "old\n")
	s.inCopy("a")
	s.put("a.txt", "user\n")
	if report := s.refused("conflict")(s.post("a/apply", args{})).Report; report.Conflicts[0].Path != "a.txt" {
		t.Fatalf("%+v", report)
	}
	s.holds("b.txt", "")
	for range 2 {
		s.must(s.Do(client.WithKey(s.ctx, "k"), "POST", "/v1/sessions/a/resolve", nil, nil))
		s.reaches("a", session.Done)
	}
	s.holds("a.txt", "user\n")
	s.ok(s.post("a/apply", args{}))
	s.holds("a.txt", "both\n")
}

func TestABranchLeavesTheFilesAndItsUndoIsBoundToo(t *testing.T) {
	s := newSite(t, write("a.txt"), llmtest.Say("Done.")).start()
	s.git("init", "-q")
	s.git("commit", "-q", "--allow-empty", "-m", "first")
	s.inCopy("a")
	s.refused("unusable")(s.post("a/apply", client.Apply{BranchName: "no spaces"}))
	s.ok(s.post("a/apply", client.Apply{Branch: true}))
	s.holds("a.txt", "")
	if got := s.git("show", "hame/a:a.txt"); got != "hello\n" {
		t.Fatal(got)
	}
	fresh := s.refused("changed")(s.post("a/apply", client.Apply{Undo: true, Plan: "another"})).Report
	s.ok(s.post("a/apply", client.Apply{Undo: true, Plan: fresh.Plan}))
	if got := s.git("branch", "--list", "hame/*"); got != "" {
		t.Fatal(got)
	}
}

func TestADiscardLosesOnlyWhatWasShown(t *testing.T) {
	s := newSite(t, write("a.txt"), llmtest.Say("Done.")).start()
	dir := s.inCopy("a").Workspace
	shown := s.copyOf("a")
	s.must(os.WriteFile(dir+"/a.txt", []byte("the user's own edit\n"), 0o644))
	s.refused("changed")(s.post("a/discard", args{"plan": shown.Plan}))
	shown = s.copyOf("a")
	for range 2 {
		s.must(s.Do(client.WithKey(s.ctx, "k"), "POST", "/v1/sessions/a/discard", args{"plan": shown.Plan}, nil))
	}
	if exists(dir) {
		t.Fatal("the copy is still there")
	}
}

func TestAServerInPlanModeShowsACopyAndChangesNothing(t *testing.T) {
	s := newSite(t, write("a.txt"), llmtest.Say("Done.")).start()
	s.inCopy("a")
	s.config.Options.Mode = "plan"
	s.start()
	s.ok(s.post("a/apply", client.Apply{DryRun: true}))
	for route, body := range map[string]any{"apply": args{}, "discard": args{}, "resolve": nil} {
		s.refused("forbidden")(s.post("a/"+route, body))
	}
	s.refused("forbidden")(s.post("a/apply", client.Apply{Branch: true}))
	s.holds("a.txt", "")
}

func TestAClientNamesTheCheckOnlyWhereAnyCommandWouldRunUnasked(t *testing.T) {
	for name, flags := range map[string]harness.Options{
		"ask mode": {Mode: "ask"}, "plan mode": {Mode: "plan"}, "an ask rule": {Ask: []string{"Bash(git push:*)"}},
		"a deny rule": {Deny: []string{"Bash(rm:*)"}}, "few tools": {Tools: []string{"read"}}, "its own check": {Verify: "make test"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			flags.Dir = s.root
			s.config.Options = flags
			refusal := s.start().refused("forbidden")(s.Create(s.ctx, client.Create{Verify: "touch ran", Attempts: 2, Message: &client.Message{Text: "go"}}))
			if _, info := s.raw("GET", "/v1/server", ""); !strings.Contains(refusal.Message, "check") || !strings.Contains(info, `"checks":false`) {
				t.Fatal(refusal, info)
			}
		})
	}
	s := newSite(t).start()
	s.refused("forbidden")(s.Create(s.ctx, client.Create{Attempts: 2, Compare: true, AttemptModels: []string{"openai/a", "local/b"}}))
	s.refused("unusable")(s.Create(s.ctx, client.Create{Attempts: 2}))
}

func TestAttemptsAndTheirCheckOutlastAPause(t *testing.T) {
	for _, test := range []struct{ name, laterMode, want string }{
		{"on the same server", "", "new\n"},
		{"but none is applied by a server that would not run the check", "ask", ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := newSite(t, afterOneCall(shell("echo new > a.txt; echo ran-it"), 2)...).start()
			s.ok(s.Create(s.ctx, client.Create{Name: "a", Ask: []string{"Bash"}, Attempts: 1, Verify: "touch checked", Message: &client.Message{Text: "go"}}))
			question := s.reaches("a", session.Paused).Pending[0]
			s.config.Options.Mode = test.laterMode
			s.start().ok(s.Answer(s.ctx, "a", question.ID, session.Answer{Allow: true}))
			attempt := s.reaches("a", session.Done).Attempts[0]
			s.holds("a.txt", test.want)
			if checked := exists(s.copyOf(attempt.Session).Dir + "/checked"); checked != (test.want != "") {
				t.Fatalf("the check ran: %v", checked)
			}
		})
	}
}

func TestAComparedAttemptResolvesItsConflictAndIsApplied(t *testing.T) {
	s := newSite(t, append(afterOneCall(shell("echo agent > a.txt; touch a_test.go; echo ran-it"), 4), shell("echo both > a.txt"), llmtest.Say("Resolved."))...).start()
	s.put("a.txt", "old\n")
	s.ok(s.Create(s.ctx, client.Create{Name: "a", Attempts: 2, Compare: true, Verify: "true", Message: &client.Message{Text: "go"}}))
	s.reaches("a", session.Done)
	var all session.Attempts
	s.must(s.Do(s.ctx, "GET", "/v1/sessions/a/attempts", nil, &all))
	if len(all) != 2 || all[1].Status != session.Done || fmt.Sprint(all[1].Tests) != "[a_test.go]" {
		t.Fatalf("%+v", all)
	}
	second := all[1].Session
	s.put("a.txt", "user\n")
	s.refused("conflict")(s.post(second+"/apply", args{}))
	s.ok(s.post(second+"/resolve", nil))
	s.reaches(second, session.Done)
	s.ok(s.post(second+"/apply", args{}))
	s.holds("a.txt", "both\n")
}

func TestAForkInItsOwnCopyStartsFromTheFilesOfThen(t *testing.T) {
	s := newSite(t, shell("echo one > a.txt"), shell("echo two > a.txt"), llmtest.Say("Done."), shell("cp a.txt seen.txt"), llmtest.Say("Again.")).start()
	s.begin("a", "go")
	s.reaches("a", session.Done)
	s.refused("forbidden")(s.post("a/fork", args{"name": "b", "worktree": true, "model": "local/x"}))
	s.refused("unusable")(s.post("a/fork", args{"name": "b", "worktree": true, "start": true}))
	for range 2 {
		body := args{"name": "b", "step": 2, "worktree": true, "prompt": "another way"}
		s.must(s.Do(client.WithKey(s.ctx, "k"), "POST", "/v1/sessions/a/fork", body, nil))
		s.reaches("b", session.Done)
	}
	seen, _ := os.ReadFile(s.copyOf("b").Dir + "/seen.txt")
	requests := s.model.Requests()
	if string(seen) != "one\n" || len(requests) != 5 || !strings.Contains(said(requests[3]), "another way") {
		t.Fatalf("it saw %q, in %d requests", seen, len(requests))
	}
	s.holds("a.txt", "two\n")
}

func TestAServerWithoutWorktreesGroupsSessionsAndSaysWhatItLacks(t *testing.T) {
	s := newSite(t, llmtest.Say("Done.")).start()
	s.begin("a", "go")
	s.reaches("a", session.Done)
	remote, err := server.New(server.Config{Service: struct{ service.Service }{s.local}, Store: s.harness.Store(), Policy: s.config.Policy, Token: token})
	s.must(err)
	listener := httptest.NewServer(s.checked(remote))
	defer listener.Close()
	s.URL = listener.URL
	var info json.RawMessage
	s.must(s.Do(s.ctx, "GET", "/v1/server", nil, &info))
	if got := s.activity(); got != "a done 0" || !strings.Contains(string(info), `"worktrees":false`) {
		t.Fatal(got, string(info))
	}
	s.refused("unusable")(s.post("a/apply", args{}))
	s.refused("unusable")(s.post("a/fork", args{"worktree": true}))
	s.ok(s.Fork(s.ctx, "a", 0))
}
