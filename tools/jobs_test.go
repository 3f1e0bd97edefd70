package tools_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/hame/hame/session"
	"github.com/hame/hame/tools"
)

func TestWorkdirIsWhereACommandOrItsPatchApplies(t *testing.T) {
	r := newRig(t)
	r.put("web/a.txt", "one\n")
	r.ok("bash", args{"command": "cat a.txt", "workdir": "web"}, "one")
	r.ok("bash", args{"command": "apply_patch <<'E'\n*** Begin Patch\n*** Add File: b.txt\n+two\n*** End Patch\nE", "workdir": "web"})
	r.holds("web/b.txt", "two\n")
	r.fails("bash", args{"command": "touch made", "workdir": "wbe"}, "nothing was run", "wbe")
	if _, err := os.Stat(r.dir + "/made"); err == nil {
		t.Error("it ran elsewhere")
	}
}

func TestBashTakesOtherHarnessesArgumentsAndRefusesTheRest(t *testing.T) {
	r := newRig(t)
	r.put("web/a b", "")
	r.ok("bash", args{"command": []string{"bash", "-lc", "ls | cat"}, "cwd": "web", "timeout_ms": 9000}, "a b")
	r.ok("bash", args{"cmd": []string{"ls", "web/a b"}, "description": "List it", "timeout": 120000}, "web/a b")
	r.ok("bash", args{"cmd": "sleep 300", "yield_time_ms": 1}, "job 1")
	r.ok("bash", args{"session_id": 1, "command": "kill"}, "killed")
	r.expect(session.CallInvalid, "bash", args{"command": "ls", "env": args{"A": "1"}}, `no argument "env"`)
	r.fails("bash", args{"command": "cat", "input": "x"}, "input needs the job")
}

func TestALongCommandBecomesAJobUnlessItHasATimeout(t *testing.T) {
	r := newRig(t)
	r.sh("mkfifo go")
	shell := tools.NewShell(r.host)
	shell.Patience = time.Millisecond
	r.agent.Tools[0] = shell.Tool()
	r.sh("read <go; echo whole", "goes on as job 1")
	must(t, os.WriteFile(r.dir+"/go", []byte("\n"), 0))
	r.ok("bash", args{"job": 1, "timeout": 60}, "whole", "has ended")
	r.fails("bash", args{"command": "read <go", "timeout": 0.01}, "was killed")
}

func TestUntilWaitsForALineAndLeavesTheJobRunning(t *testing.T) {
	r := newRig(t)
	r.sh("mkfifo go sent")
	script := `printf 'Listening on \e[1m3000\e[m\n'; read <go; seq 90000; echo Rebuilt; seq 90000; echo >sent; sleep 300`
	r.ok("bash", args{"command": script, "until": `on \d+$`}, "Listening", "job 1")
	r.ok("bash", args{"job": 1, "until": "Listening", "timeout": 0.01}, "Nothing matched")
	r.sh("echo >go; cat sent")
	if got := r.ok("bash", args{"job": 1, "until": "^Rebuilt", "timeout": 60}, "still running"); strings.Contains(got.text, "Nothing matched") {
		t.Error("a line in the middle of long output was missed")
	}
	r.fails("bash", args{"command": "exit 7", "until": "never"}, "status 7")
	r.fails("bash", args{"command": "true", "until": "(Pdb"}, "not a regular expression")
}

func TestAJobOnATerminalTakesInput(t *testing.T) {
	r := newRig(t)
	r.ok("bash", args{"command": `read -p 'Name? ' name </dev/tty; stty size; echo "Hi $name"; sleep 300`, "tty": true}, "Name?", "job 1")
	r.fails("bash", args{"job": 1, "input": strings.Repeat("x", 5000) + "\n"}, "nothing was typed")
	r.ok("bash", args{"job": 1, "input": "Hi"}, "only when you type a newline")
	r.ok("bash", args{"job": 1, "input": " Bo\n", "until": "Hi Hi Bo"}, "40 120\nHi Hi Bo")
	r.fails("bash", args{"job": 1, "input": "\x03"}, "has ended", "status 130")
	r.fails("bash", args{"job": 1, "input": "more\n"}, "Nothing was typed")
	r.ok("bash", args{"command": "sleep 300", "background": true})
	r.fails("bash", args{"job": 2, "input": "y\n"}, "no terminal")
}

func TestTheEchoOfInputIsNoMatchForUntil(t *testing.T) {
	r := newRig(t)
	r.ok("bash", args{"command": "printf '> '; read; sleep 300", "tty": true})
	r.ok("bash", args{"job": 1, "input": "make; echo DONE\n", "until": "DONE", "timeout": 0.3}, "Nothing matched")
}

func TestUntilWaitsForTheNextPromptAndNotTheOldOne(t *testing.T) {
	r := newRig(t)
	r.ok("bash", args{"command": `read -p '>>> '; read; read -p '>>> '`, "tty": true})
	r.ok("bash", args{"job": 1, "input": "one\n", "until": ">>>", "timeout": 0.3}, "Nothing matched")
	if got := r.ok("bash", args{"job": 1, "input": "two\n", "until": "^>>> $", "timeout": 60}, "two\n>>>"); strings.Contains(got.text, "Nothing matched") {
		t.Error(got.text)
	}
}

// server holds a lock file until SIGTERM. Its shell ends first, and it has no output to close.
const server = `sh -c 'trap "rm lock; exit" TERM; touch lock; echo up; exec >/dev/null 2>&1; while :; do :; done'; touch next`

func TestAJobThatIsStoppedMayTidyUp(t *testing.T) {
	r := newRig(t)
	r.ok("bash", args{"command": server, "until": "up"}, "job 1")
	r.ok("bash", args{"job": 1, "command": "kill"}, "killed")
	r.sh("ls", "No output")
}

func TestAtExitAJobGetsSIGTERMAndOneThatIgnoresItIsKilled(t *testing.T) {
	r := newRig(t)
	shell := tools.NewShell(r.host)
	r.agent.Tools[0] = shell.Tool()
	r.ok("bash", args{"command": `trap ": >asked" TERM; echo up; while :; do :; done`, "until": "up"}, "job 1")
	shell.Close()
	r.holds("asked", "")
	r.fails("bash", args{"job": 1, "timeout": 60}, "status 137")
}
