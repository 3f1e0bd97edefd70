package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/client"
	"github.com/hame/hame/internal/model/mockapi"
	"github.com/hame/hame/internal/service"
	"github.com/hame/hame/session"
)

// held is a command that tells the test that it runs, and then waits to be let go.
const held = "echo >lifeline; until [ -e go ]; do sleep .02; done"

// background starts the session "s", and ends its process with the test.
func (u *user) background(args ...string) {
	u.Helper()
	u.Cleanup(func() {
		u.commandIn(context.Background(), "stop", "s").Run()
	})
	u.equal(u.hame(0, u.runArgs(append([]string{"--background", "--session", "s"}, args...)...)...), "s\n")
}

func (u *user) awaitHeld(lifeline *os.File) {
	u.Helper()
	_, err := lifeline.Read(make([]byte, 1))
	u.must(err)
}

func (u *user) rows() (rows []service.Row) {
	u.Helper()
	u.must(json.Unmarshal([]byte(u.hame(0, "ps", "--json")), &rows))
	return rows
}

func (u *user) result(code int, args ...string) (result hame.Result) {
	u.Helper()
	u.must(json.Unmarshal([]byte(u.hame(code, append(args, "--json")...)), &result))
	return result
}

func (u *user) sockets() []string {
	found, _ := filepath.Glob(u.home + "/.hame/sockets/*")
	return found
}

func TestABackgroundRunKeepsItsFolderAndEnvironmentAndEndsWhenIdle(t *testing.T) {
	u := newUser(t, bash(held), bash("touch asked"), bash("echo $COLOUR >made"))
	lifeline := u.lifeline()
	u.env = []string{"COLOUR=teal"}
	u.background("--ask", "Bash(touch *)", "Go.")
	u.env = nil
	u.awaitHeld(lifeline)
	row := u.rows()[0]
	u.equal([]any{row.ID, row.Status, row.Group, row.Background, row.Open}, "[s running working true true]")
	u.contains(row.Doing, "bash echo >lifeline")
	u.hame(1, "run", "--session", "s", "Another prompt.")

	u.write("go", "")
	u.contains(u.wait(u.command("wait", "s"), 4).errs.String(), "hame approve s", "hame wait s")
	u.equal(u.rows()[0].Group, service.NeedsYou)
	u.contains(u.hame(0, "approve", "s"), "It goes on")
	u.equal(u.result(0, "wait", "s").Text, "Done.")
	u.equal([]any{u.read("made"), len(u.sockets()), u.rows()[0].Open}, "[teal\n 0 false]")
	u.hame(0, "rewind", "s", "--yes")
}

func TestAMistakeInABackgroundRunIsReportedAtOnce(t *testing.T) {
	u := newUser(t)
	u.contains(u.wait(u.command("run", "--background", "--model", "nobody/x", "Go."), 2).errs.String(), "nobody")
	u.equal(len(u.rows()), 0)
}

func TestStopCancelsABackgroundRunAndItsJobs(t *testing.T) {
	u := newUser(t, mockapi.Use("bash", `{"command":"sleep 1000","background":true}`), bash(held))
	lifeline := u.lifeline()
	u.background("Go.")
	u.awaitHeld(lifeline)
	u.equal(u.result(0, "stop", "s").Status, session.Cancelled)
	u.equal(len(u.sockets()), 0)
	u.hame(0, "run", "--background", "--session", "s")
	u.equal(u.result(0, "wait", "s").Status, session.Done)
}

func TestACommandCannotReachItsSessionsSocket(t *testing.T) {
	for _, level := range []string{"namespaces", "bubblewrap", "landlock"} {
		t.Run(level, func(t *testing.T) {
			u := newUser(t, bash(held), bash(`python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect("socket")' && echo CONNECTED; echo tried`))
			lifeline := u.lifeline()
			u.env = []string{"HAME_SANDBOX_LEVEL=" + level}
			u.background("Go.")
			u.awaitHeld(lifeline)
			info, err := os.Stat(filepath.Dir(u.sockets()[0]))
			u.must(err)
			u.equal(info.Mode().Perm(), os.FileMode(0o700))
			u.must(os.Symlink(u.sockets()[0], u.dir+"/socket"))
			u.write("go", "")
			u.hame(0, "wait", "s")
			got := u.lastRequest().Results()[1].Text
			if strings.Contains(got, "CONNECTED") || !strings.Contains(got, "tried") {
				t.Fatal(got)
			}
		})
	}
}

func TestThePageAndAnEditorShareASessionAndTheFirstAnswerWins(t *testing.T) {
	u := newUser(t, bash(held), bash("touch asked"))
	lifeline := u.lifeline()
	u.background("--ask", "Bash(touch *)", "Go.")
	u.awaitHeld(lifeline)
	api := &client.Client{URL: u.serve(), Token: token}
	_, err := api.Send(t.Context(), "s", client.Message{Text: "Mind the gap.", As: "steer"})
	u.must(err)

	e := u.editor()
	e.call("session/load", object{"sessionId": "s", "cwd": u.dir, "mcpServers": []any{}})
	e.choose = func() string {
		question := u.result(4, "wait", "s").Pending[0].ID
		_, err := api.Answer(t.Context(), "s", question, session.Answer{Text: "not that"})
		u.must(err)
		return "allow"
	}
	u.write("go", "")
	for !strings.Contains(e.seen, "not that") {
		e.receive()
	}
	u.hame(0, "wait", "s")
	e.contains(e.seen, "Go.", "touch asked")
	u.contains(string(u.lastRequest().Body), "Mind the gap.", "not that")
	if _, err := os.Stat(u.dir + "/asked"); err == nil {
		t.Fatal("the second answer counted")
	}
}

func TestAServerDrivesNoSessionThatLacksItsLimits(t *testing.T) {
	u := newUser(t, bash(held))
	lifeline := u.lifeline()
	u.background("Go.")
	u.awaitHeld(lifeline)
	api := &client.Client{URL: u.serve("--mode", "ask"), Token: token}
	_, err := api.Send(t.Context(), "s", client.Message{Text: "More.", As: "steer"})
	refusal, _ := errors.AsType[*client.Error](err)
	u.equal(refusal != nil && refusal.Status == http.StatusForbidden, true)
	_, err = api.Cancel(t.Context(), "s")
	u.must(err)
	u.equal(u.result(1, "wait", "s").Status, session.Cancelled)
}

func TestApplyNamesAConflictAndTheAgentResolvesIt(t *testing.T) {
	u := newUser(t, bash("echo agent >a; echo agent >b"), mockapi.Say("Done."), bash("cat a; echo both >a"))
	u.write("a", "one\n")
	u.contains(u.wait(u.command(u.runArgs("--worktree", "--session", "s", "Go.")...), 0).errs.String(), "hame apply s")
	u.equal(u.rows()[0].Changes, 2)
	u.contains(u.hame(0, "apply", "s", "--diff"), "-one\n+agent")
	u.write("a", "user\n")
	u.contains(u.hame(1, "apply", "s"), "conflict  a", "--resolve")
	u.equal(u.read("a")+u.read("b"), "user\n")

	u.hame(0, "apply", "s", "--resolve")
	u.contains(u.lastRequest().Last().Text, "<<<<<<<", "agent", "user")
	u.equal(u.read("a")+u.read("b"), "both\nagent\n")
	u.hame(0, "apply", "s", "--undo")
	u.equal(u.read("a")+u.read("b"), "user\n")

	dir := strings.TrimSpace(u.hame(0, "open", "s"))
	u.hame(0, "sessions", "rm", "s")
	u.contains(u.hame(0, "ps", "--worktrees"), dir)
	u.hame(0, "apply", "s", "--discard")
	u.equal(u.hame(0, "ps", "--worktrees", "--json"), "[]\n")
}

func TestAttemptsTakeTurnsAmongTheModelsAndOneCanBeChosen(t *testing.T) {
	t.Parallel()
	u := newUserOf(t)
	u.api = mockapi.StartFunc(t, func(r *mockapi.Request) mockapi.Turn {
		if len(r.Results()) > 0 {
			return mockapi.Say("Done.")
		}
		return bash("echo " + r.Model + " >a")
	})
	result := u.run(0, "--session", "s", "--model", "openai-chat/other", "--attempts", "3", "--compare", "Go.")
	u.equal([]any{result.Attempts[0].Model, result.Attempts[1].Model, result.Attempts[2].Model}, "[openai-chat/test openai-chat/other openai-chat/test]")
	u.contains(u.wait(u.command("apply", "s"), 1).errs.String(), "--attempt")
	u.hame(0, "apply", "s", "--attempt", "2")
	u.equal(u.read("a"), "other\n")
	u.contains(u.hame(1, "apply", "s", "--attempt", "1", "--resolve"), "not resolved yet")
	u.contains(u.lastRequest().Last().Text, "conflict with yours in: a.")
}

func TestAForkTriesAgainFromAStepInFilesAsTheyWereThen(t *testing.T) {
	for _, flags := range [][]string{nil, {"--worktree"}} {
		t.Run(strings.Join(flags, ""), func(t *testing.T) {
			u := newUser(t, bash("echo one >>log"), bash("echo two >>log; mv kept moved; mkdir d; touch d/new"), mockapi.Say("Done."), bash("echo other >>log; ls; cat log"))
			u.write("kept", "kept\n")
			u.write("log", "")
			u.run(0, append(flags, "--session", "s", "Go.")...)
			before := u.read("log")
			u.hame(0, "sessions", "fork", "s", "again", "--step", "2", "--worktree")
			u.run(0, "--session", "again")
			u.equal(u.lastRequest().Last().Text, "kept\nlog\none\nother\n")

			u.hame(0, "rewind", "again")
			log, err := os.ReadFile(strings.TrimSpace(u.hame(0, "open", "again")) + "/log")
			u.equal([]any{string(log), err, u.read("log")}, []any{"", nil, before})
			u.hame(0, "rewind", "again", "--undo")
			u.hame(0, "apply", "again")
			u.equal(u.read("log")+u.read("kept")+u.read("moved"), "one\nother\nkept\n")
		})
	}
}

func TestASessionThatStaysForItsJobTakesARewindAndAPrompt(t *testing.T) {
	u := newUser(t, mockapi.Use("bash", `{"command":"sleep 1000","background":true}`), bash("touch made"), mockapi.Say("Done."), mockapi.Say("Done."))
	u.background("Go.")
	u.hame(0, "wait", "s")
	u.equal(u.rows()[0].Open, true)
	u.contains(u.hame(0, "rewind", "s", "--files"), "remove    made")
	u.contains(u.wait(u.command("run", "--session", "s", "--mode", "plan", "More."), 1).errs.String(), "other options (mode)", "hame stop s")
	u.equal(u.run(0, "--session", "s", "More.").Status, session.Done)
}

func TestAlwaysInAWorktreeSavesARuleAboutTheProject(t *testing.T) {
	u := newUser(t, mockapi.Use("write", `{"path":"a","content":"1"}`), mockapi.Use("write", `{"path":"a","content":"2"}`))
	u.background("--worktree", "--mode", "ask", "Go.")
	u.hame(4, "wait", "s")
	u.hame(0, "approve", "s", "--always")
	u.hame(0, "wait", "s")
	u.contains(u.read(".hame/settings.local.json"), "Edit(/"+u.dir+"/a)")
}

func TestComparedAttemptsAreListedUntilOneIsTakenAndAForkDoesNotOwnThem(t *testing.T) {
	u := newUser(t, bash("echo agent >a"), mockapi.Say("Done."))
	u.run(0, "--session", "s", "--attempts", "1", "--compare", "Go.")
	u.contains(u.hame(0, "ps"), "1 attempt to compare")
	u.hame(0, "sessions", "fork", "s", "fork")
	u.hame(1, "apply", "fork", "--discard")
	u.hame(0, "apply", "s", "--attempt", "1")
	u.equal(u.read("a"), "agent\n")
	u.equal(strings.Contains(u.hame(0, "ps"), "to compare"), false)
	u.contains(u.hame(0, "apply", "s", "--undo"), "Taken back")
	u.contains(u.hame(0, "apply", "s", "--discard"), "Deleted")
}
