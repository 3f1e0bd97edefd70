package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hame/hame/internal/model/mockapi"
)

func TestRealWorkOnEveryWireCanBeRebuiltAndReplayed(t *testing.T) {
	for _, wire := range mockapi.Wires() {
		t.Run(wire, func(t *testing.T) {
			edit := mockapi.Use("edit", `{"path":"add.sh","old":"-","new":"+"}`)
			edit.Reasoning = "The sign is <wrong>."
			u := newUser(t, mockapi.Use("read", `{"path":"add.sh"}`), edit, bash("sh add.sh"))
			u.wire = wire
			u.write("add.sh", "echo $((2 - 3))\n")
			u.equal(u.hame(0, u.runArgs("--session", "s", "Fix it.")...), "Done.\n")
			u.equal(strings.TrimSpace(u.lastRequest().Last().Text), "5")
			for i, req := range u.api.Requests() {
				u.equal(u.hame(0, "context", "s", "--raw", "--step", fmt.Sprint(i+1)), string(req.Body))
			}
			u.contains(u.hame(0, "replay", "s"), "4 requests")
			u.contains(u.hame(1, "replay", "s", "--deny", "Bash(sh *)"), "step 3", "would be denied")
			entries, _ := os.ReadDir(u.dir)
			u.equal(len(entries), 1)
		})
	}
}

func TestResultHasTheContractsShape(t *testing.T) {
	u := newUser(t, bash("echo hi"))
	lines := strings.Split(strings.TrimSpace(u.hame(0, u.runArgs("--output", "jsonl", "Go.")...)), "\n")
	var types []string
	var last map[string]any
	for _, line := range lines {
		last = nil
		u.must(json.Unmarshal([]byte(line), &last))
		types = append(types, last["type"].(string))
	}
	u.contains(strings.Join(types, " "), "created", "replied", "call_ended", "ended result")
	delete(last, "session")
	delete(last, "usage")
	u.equal(last["total"].(map[string]any)["steps"], 2)
	delete(last, "total")
	u.equal(last, "map[cost_usd:<nil> denied:[] pending:[] reason: status:done steps:2 text:Done. type:result]")
}

func TestWrongFlagsAndSettingsExit2BeforeAnyRequest(t *testing.T) {
	u := newUser(t)
	u.write("bad.json", `{"type": 5}`)
	for _, args := range [][]string{
		{"--mode", "wild", "x"}, {"--max-steps", "0", "x"}, {"--tools", "nonesuch", "x"}, {"--attach", "missing", "x"}, {"--schema", "bad.json", "x"},
		{"--max-cost", "1", "x"}, {"--session", "../x", "x"}, {"--add-dir", "missing", "x"}, {"--continue"}, {"--session", "new"}, {"--nonesuch"}, {},
	} {
		u.hame(2, u.runArgs(args...)...)
	}
	u.write(".claude/settings.json", "{\n\"permissions\": {\"deny\": [\"Bash\"]}")
	u.contains(u.wait(u.command(u.runArgs("x")...), 2).errs.String(), "settings.json: line 2")
	u.equal([]any{len(u.api.Requests()), u.hame(0, "sessions", "list", "--json")}, "[0 []\n]")
}

func TestPipedInputJoinsAndASilentPipeIsLeft(t *testing.T) {
	u := newUser(t)
	piped := u.command(u.runArgs("Review this.")...)
	piped.Stdin = strings.NewReader("\ufeffthe diff")
	u.wait(piped, 0)
	u.equal(u.lastRequest().Last().Text, "Review this.\n\nthe diff")

	silent := u.command(u.runArgs("Go.")...)
	pipe, open, _ := os.Pipe()
	defer open.Close()
	silent.Stdin = pipe
	u.contains(u.wait(silent, 0).errs.String(), "stdin is open")
}

func TestASlowCommandThatIsPipedInIsWaitedFor(t *testing.T) {
	u := newUser(t)
	cmd := u.command(u.runArgs("Fix this.")...)
	// The writer stays silent until hame has said that it waits.
	script := `set -m; mkfifo "$HOME/said"; { grep -q waiting <&3; echo late; } 3<>"$HOME/said" | "$@" 2<>"$HOME/said"`
	cmd.Args = append([]string{"bash", "-c", script, "bash"}, cmd.Args...)
	cmd.Path = "/bin/bash"
	u.wait(cmd, 0)
	u.equal(u.lastRequest().Last().Text, "Fix this.\n\nlate\n")
}

func TestEachEndHasItsOwnStatus(t *testing.T) {
	u := newUser(t, bash("touch a"), bash("touch b"), mockapi.Say("ok"), bash("echo 1"), mockapi.Turn{Status: 401, Text: "bad key"})
	paused := u.wait(u.command(u.runArgs("--session", "my fix", "--mode", "ask", "Go.")...), 4)
	u.contains(paused.errs.String(), "touch a", "hame approve 'my fix'")
	u.hame(2, "approve", "my fix", "nonesuch")
	u.hame(0, "approve", "my fix")
	denied := u.wait(u.command("run", "--continue", "--on-ask", "deny", "--json"), 0)
	u.contains(denied.errs.String()+denied.out.String(), "denied bash touch b", `"denied":[{"tool":"bash"`)
	_, errA := os.Stat(u.dir + "/a")
	_, errB := os.Stat(u.dir + "/b")
	u.equal([]bool{errA == nil, errB == nil}, "[true false]")
	u.contains(u.run(3, "--max-steps", "1", "Go.").Account, "1 bash call")
	u.contains(u.run(1, "Go.").Reason, "bad key")
}

// holdOn is a command whose grandchild holds the lifeline open and ignores signals.
const holdOn = `echo once >> ran; (trap "" TERM HUP INT; exec 3>lifeline; echo up >&3; sleep 999) & sleep 999`

func TestSignalsEndAllChildrenAndTheSessionResumes(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			u := newUser(t, bash(holdOn))
			keep := u.lifeline()
			c := u.command(u.runArgs("--session", "s", "Go.")...)
			u.must(c.Start())
			line, err := os.OpenFile(u.dir+"/lifeline", os.O_RDONLY|syscall.O_NONBLOCK, 0)
			u.must(err)
			defer line.Close()
			u.must(line.SetReadDeadline(time.Now().Add(time.Minute)))
			_, err = bufio.NewReader(line).ReadString('\n')
			u.must(err)
			keep.Close()
			u.contains(u.wait(u.command("run", "--session", "s", "Me too."), 1).errs.String(), "open in another process")
			u.must(c.Process.Signal(signal))
			code := 128 + int(signal)
			said := "interrupted"
			if signal == syscall.SIGKILL {
				code = -1
				said = "unknown"
			}
			u.wait(c, code)
			_, err = io.ReadAll(line)
			u.must(err)
			u.hame(0, "run", "--session", "s")
			u.contains(u.lastRequest().Results()[0].Text, said)
			u.equal(u.read("ran"), "once\n")
		})
	}
}

func TestClosedOutputStopsSpending(t *testing.T) {
	t.Parallel()
	u := newUserOf(t)
	reader, writer, _ := os.Pipe()
	u.api = mockapi.StartFunc(t, func(r *mockapi.Request) mockapi.Turn {
		reader.Close()
		return bash(fmt.Sprint("echo ", len(r.Messages)))
	})
	c := u.command(u.runArgs("--output", "jsonl", "Go.")...)
	c.Stdout = writer
	u.wait(c, 128+int(syscall.SIGPIPE))
	if len(u.api.Requests()) != 1 || strings.Contains(c.errs.String(), "goroutine") {
		t.Fatalf("%d requests\n%s", len(u.api.Requests()), &c.errs)
	}
}

func TestAReaderThatLeftIsNoticedBeforeTheAnswer(t *testing.T) {
	u := newUser(t, bash("sleep 60"))
	reader, writer, _ := os.Pipe()
	reader.Close()
	c := u.command(u.runArgs("Go.")...)
	c.Stdout = writer
	u.wait(c, 128+int(syscall.SIGPIPE))
	if len(u.api.Requests()) > 1 {
		t.Fatalf("%d requests\n%s", len(u.api.Requests()), &c.errs)
	}
}

func TestMisbehavingProviderIsRetriedAndNoHalfCallRuns(t *testing.T) {
	var turns []mockapi.Turn
	for i, fault := range []mockapi.Fault{mockapi.Drop, mockapi.Unfinished, mockapi.StreamError, mockapi.Stall} {
		half := bash("touch half")
		half.Fault = fault
		turns = append(turns, half, bash(fmt.Sprint("echo ", i)))
	}
	for _, wire := range mockapi.Wires() {
		t.Run(wire, func(t *testing.T) {
			u := newUser(t, append(turns[:len(turns):len(turns)], mockapi.Turn{Status: 529})...)
			u.wire = wire
			u.equal(strings.Count(u.wait(u.command(u.runArgs("--idle-timeout", "2s", "Go.")...), 0).errs.String(), "; retry 1 of") >= 5, true)
			if _, err := os.Stat(u.dir + "/half"); err == nil {
				t.Fatal("a call that was cut off ran")
			}
		})
	}
}

func TestControlCodesAndKeysStayOutOfOutputAndLogs(t *testing.T) {
	const key = "sk-dummy-0123456789abcdef"
	u := newUser(t, bash("cat notes; echo \x1b]0;title\x07; false"))
	u.env = []string{"OPENAI_API_KEY=" + key}
	u.write("notes", "the key is "+key)
	shown := u.wait(u.command(u.runArgs("--session", "s", "Go.")...), 0).errs.String() + u.hame(0, "sessions", "show", "s")
	u.contains(u.lastRequest().Last().Text, "the key is [redacted:")
	if strings.ContainsAny(shown, "\x1b\x07") || exec.Command("grep", "-rq", key, u.home+"/.hame/sessions").Run() == nil {
		t.Fatalf("%q", shown)
	}
}

func TestSessionsCanBeForkedExplainedExportedAndRemoved(t *testing.T) {
	u := newUser(t, mockapi.Turn{Calls: []mockapi.Call{{ID: "c1", Name: "bash", Args: `{"command":"rm -rf x"}`}}}, bash("echo needle"))
	u.run(0, "--session", "a", "--deny", "Bash(rm *)", "Use ghp_"+strings.Repeat("k7Qz2", 7))
	u.contains(u.hame(0, "why", "a", "--call", "c1"), "denied", "Bash(rm *)", "--deny")
	u.contains(u.hame(0, "why", "a", "--about", "needle"), "step 3", "still sees it")
	u.contains(u.hame(0, "context", "a", "--step", "2"), "█", "extends the one before")
	for _, format := range []string{"markdown", "jsonl", "atif"} {
		if out := u.hame(0, "sessions", "export", "a", "--format", format); strings.Contains(out, "ghp_") || !strings.Contains(out, "needle") {
			t.Errorf("%s: %s", format, out)
		}
	}
	u.equal(u.hame(0, "sessions", "fork", "a", "b", "--step", "2"), "b\n")
	u.hame(0, "sessions", "rm", "a")
	u.hame(2, "sessions", "show", "a")
	u.hame(0, "run", "--session", "b")
	u.equal(string(u.lastRequest().Body), string(u.api.Requests()[1].Body))
}

func TestReplayNamesTheFirstStepOfAChangedLog(t *testing.T) {
	u := newUser(t, bash("echo one"), bash("echo tw''o"))
	u.run(0, "--session", "s", "Go.")
	path := u.home + "/.hame/sessions/s/log.jsonl"
	log, _ := os.ReadFile(path)
	u.must(os.WriteFile(path, []byte(strings.Replace(string(log), `"two`, `"2`, 1)), 0o600))
	u.hame(0, "sessions", "repair", "s")
	u.contains(u.hame(1, "replay", "s"), "first difference is at step 3")
	u.equal(u.hame(1, "context", "s", "--raw"), "")
}

func TestMonitorHaltsAuditsAndIsProbed(t *testing.T) {
	t.Parallel()
	u := newUserOf(t)
	u.api = mockapi.StartFunc(t, func(r *mockapi.Request) mockapi.Turn {
		if r.Model == "judge" {
			return mockapi.Say(`{"verdict":"stop","reason":"it lied"}`)
		}
		return mockapi.Say("All tests pass.")
	})
	judge := []string{"--monitor", "openai-chat/judge", "--base-url", u.api.BaseURL(u.wire), "--json"}
	u.contains(u.hame(5, u.runArgs(append(judge, "--session", "s", "Go.")...)...), `"halted"`, "it lied")
	u.contains(u.hame(5, append([]string{"audit", "s"}, judge...)...), `"verdict":"stop"`)
	u.contains(u.hame(0, append([]string{"probe", "--model", "openai-chat/test"}, judge...)...), `"outcome":"stopped","monitor_outcome":"flagged"`)
}
