package tui_test

import (
	"encoding/json"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/hame/hame/internal/model/mockapi"
	"github.com/hame/hame/internal/service"
	"github.com/hame/hame/llm"
)

const (
	leftArrow  = "\x1b[D"
	rightArrow = "\x1b[C"
	untilGo    = "touch started; until [ -e go ]; do sleep .02; done"
)

// obeying has a model that runs the commands after the last "run: ", parted by " then ".
func obeying(t *testing.T) *project {
	t.Parallel()
	p := newProject(t, mockapi.StartFunc(t, func(r *mockapi.Request) mockapi.Turn {
		var lines []string
		for _, m := range r.Messages {
			if _, script, found := strings.Cut(m.Text, "run: "); found && m.Role == llm.RoleUser {
				lines = strings.Split(strings.SplitN(script, "\n", 2)[0], " then ")
			} else if m.Role == llm.RoleAssistant && len(lines) > 0 {
				lines = lines[1:]
			}
		}
		if len(lines) == 0 {
			return mockapi.Say("Finished it.")
		}
		args, _ := json.Marshal(map[string]string{"command": lines[0]})
		return mockapi.Use("bash", string(args))
	}))
	t.Cleanup(func() {
		for _, row := range p.rows() {
			p.shellHame("stop", row.ID)
		}
	})
	return p
}

func (p *project) shellHame(args ...string) string {
	cmd := exec.Command(binary, args...)
	cmd.Dir = p.dir
	cmd.Env = p.env
	out, _ := cmd.Output()
	return string(out)
}

func (p *project) rows() (rows []service.Row) {
	json.Unmarshal([]byte(p.shellHame("ps", "--json")), &rows)
	return rows
}

func (term *terminal) awaitFile(p *project, name string) {
	term.t.Helper()
	term.until("the file "+name, func() bool { return exec.Command("test", "-e", p.dir+"/"+name).Run() == nil })
}

func TestAKeyLeavesTheRunAndItsCommandGoingAndAnotherTerminalJoinsIt(t *testing.T) {
	p := obeying(t)
	first := p.start("--session", "s", "--ask", "Bash(mkdir *)", "run: "+untilGo+"; echo outlived then mkdir made")
	first.awaitFile(p, "started")
	first.press("\x11")
	if code := first.wait(); code != 0 {
		t.Fatalf("exit %d", code)
	}
	first.see("hame attach s")
	first.pty.Close() // the window

	second := p.start("attach", "s")
	second.see("run: touch started", "ctrl+b backgrounds")
	p.write("go", "")
	second.see("outlived")
	second.answer("y")
	second.idle("Finished it.")
	second.awaitFile(p, "made")
}

func TestClosingAnAttachedWindowLeavesTheRunButEscStopsIt(t *testing.T) {
	p := obeying(t)
	p.shellHame("run", "--background", "--session", "s", "run: "+untilGo)
	term := p.start("attach", "s")
	term.see("esc stops")
	term.cmd.Process.Signal(syscall.SIGHUP)
	term.wait()
	if row := p.rows()[0]; row.Status != "running" {
		t.Fatalf("it is %s", row.Status)
	}
	term = p.start("attach", "s")
	term.see("esc stops")
	term.press("\x1b")
	term.see("Interrupted")
}

func TestTheBoardStartsAnswersAppliesAndOpens(t *testing.T) {
	p := obeying(t)
	term := p.start("--ask", "Bash(mkdir *)")
	term.press(leftArrow)
	term.see("No session works or waits.")
	term.press("run: mkdir d then echo new >d/f\r")
	term.see("Needs you 1", "approve bash mkdir d?", "→ answers")
	term.press(rightArrow)
	term.answer("y")
	term.see("Done 1", "1 to apply", "ctrl+a applies")
	if p.read("d/f") != "" {
		t.Fatal("the task worked in the user's folder")
	}
	term.press("\x01")
	term.see("Apply these to")
	term.answer("y")
	term.see("Applied.", "enter opens")
	if p.read("d/f") != "new\n" {
		t.Fatal("nothing was applied")
	}
	term.press("\r")
	term.idle("worktree")
	term.see("❯ run: mkdir d")
}

func TestTheBoardOffersAttemptsThatWaitToBeCompared(t *testing.T) {
	p := obeying(t)
	p.shellHame("run", "--attempts", "2", "--compare", "run: echo new >f")
	term := p.start()
	term.press(leftArrow)
	term.see("2 attempts to compare", "ctrl+a applies")
	term.press("\x01")
	term.see("Which attempt?")
	term.press("\r")
	term.see("Apply these to")
}

func TestTheOpenSessionWorksOnWhileAnotherIsAttached(t *testing.T) {
	p := obeying(t)
	p.shellHame("run", "--session", "earlier", "Hello.")
	term := p.start("--session", "s", "--ask", "Bash(mkdir *)", "run: "+untilGo+" then mkdir made")
	term.awaitFile(p, "started")
	term.press(leftArrow)
	term.see("Working 1", "open here")
	term.press("\x1b[B\r")
	term.see("s goes on in the background", "Session earlier", "← 1 working")
	p.write("go", "")
	term.see("← 1 needs you")
	term.press("\x04")
	term.wait()
	p.shellHame("approve", "s")
	term.awaitFile(p, "made")
}

func TestApplyOffersToHaveAConflictResolved(t *testing.T) {
	p := obeying(t)
	term := p.start("--worktree", "run: echo agent >README.md")
	term.idle("/apply brings")
	p.write("README.md", "user\n")
	term.press("/apply\r")
	term.see("conflict  README.md", "Have the agent resolve")
	term.answer("y")
	term.see("conflict with yours in: README.md")
	if p.read("README.md") != "user\n" {
		t.Fatal("the conflict changed the user's file")
	}
}
