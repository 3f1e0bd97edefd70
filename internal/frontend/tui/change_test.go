package tui_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hame/hame/harness"
	"github.com/hame/hame/internal/model/mockapi"
)

// obedient runs each message as a command, and then says "Ran N.".
func obedient(t *testing.T) *mockapi.Server {
	return mockapi.StartFunc(t, func(r *mockapi.Request) mockapi.Turn {
		if _, command, ok := strings.Cut(r.Last().Text, "run: "); ok {
			command, _, _ = strings.Cut(command, " #")
			return bash(command)
		}
		return mockapi.Say(fmt.Sprintf("Ran %d.", len(r.Results())))
	})
}

// run has the obedient model run its nth command, and returns the result.
func (p *project) run(term *terminal, n int, command string) string {
	p.t.Helper()
	term.press("run: " + command + " #\r")
	term.idle(fmt.Sprintf("Ran %d.", n))
	return p.lastRequest().Results()[n-1].Text
}

func TestARuleChangedInMidSessionReachesTheSandboxAndTheLog(t *testing.T) {
	t.Parallel()
	p := newProject(t, obedient(t))
	p.write("notes.txt", "private words")
	p.write("show.sh", "cat notes.txt /tmp/kept")
	term := p.start("--session", "s")
	contains(t, p.run(term, 1, "echo still here >/tmp/kept; sh show.sh"), "private words")
	term.press("/permissions deny Read(notes.txt)\r")
	term.idle("Added the deny rule Read(notes.txt), for this session")
	lacks(t, p.run(term, 2, "sh show.sh"), "private words")
	if deny := harness.StoredOptions(p.state()).Deny; len(deny) != 1 {
		t.Errorf("the session has stored %q", deny)
	}
	term.press("/permissions\rremove rule\r" + down + "\r")
	term.idle("Removed the deny rule")
	contains(t, p.run(term, 3, "sh  show.sh"), "private words", "still here")
	term.press("/permissions deny Bash(\r")
	term.idle("cannot hold")
}

func TestARuleCanBeSavedForTheProjectAndTakenOutAgain(t *testing.T) {
	t.Parallel()
	p := newProject(t, obedient(t))
	term := p.start("--mode", "ask")
	term.press("/permissions allow\rBash(touch *)\rproject\r")
	term.idle("Added the allow rule")
	contains(t, p.read(".hame/settings.local.json"), "Bash(touch *)")
	p.run(term, 1, "touch one")
	term.press("/permissions remove Bash(touch *)\r")
	term.idle("Removed the allow rule")
	lacks(t, p.read(".hame/settings.local.json"), "touch")
	term.press("run: touch two #\r")
	term.see("$ touch two", armed)
}

func TestAnAddedFolderIsWritableInThisSessionOnly(t *testing.T) {
	t.Parallel()
	p := newProject(t, obedient(t))
	p.write("../lib/README.md", "A library.")
	p.write("make.sh", `touch "../lib/$1"`)
	term := p.start()
	p.run(term, 1, "sh make.sh before")
	term.press("/add-dir ../nowhere\r/add-dir ../lib\r")
	term.see("there is no folder", "Added the folder")
	p.run(term, 2, "sh make.sh after")
	term.press("/permissions\rremove folder\rlib\r")
	term.see("Removed the folder")
	p.run(term, 3, "sh make.sh later")
	term.press("/add-dir ../lib\r")
	term.until("the folder again", func() bool { return strings.Count(term.text(), "Added the folder") == 2 })
	term.idle("· sandbox")
	term.press("/new\r")
	term.idle("A new session")
	term.press("run: sh make.sh later #\r")
	term.until("the new session's answer", func() bool { return strings.Count(term.text(), "Ran 1.") == 2 })
	if got := fmt.Sprint(p.has("../lib/before"), p.has("../lib/after"), p.has("../lib/later")); got != "false true false" {
		t.Errorf("which were made: %s", got)
	}
}

func TestAnApprovalCanAllowTheRestOfTheEdits(t *testing.T) {
	t.Parallel()
	write := func(path string) mockapi.Turn { return mockapi.Use("write", `{"path":"`+path+`","content":"x"}`) }
	p := newProject(t, mockapi.Start(t, write("one"), write("src/two"), write("AGENTS.md"), bash("touch three"), mockapi.Say("Over.")))
	term := p.start("--mode", "ask", "go")
	term.see("e  All edits")
	term.answer("e")
	term.see("AGENTS.md is protected", armed)
	lacks(t, term.text(), "All edits")
	term.answer("n")
	term.see("$ touch three")
	term.answer("n")
	term.idle("Over.")
	if !p.has("one") || !p.has("src/two") || p.has(".hame") {
		t.Error("an edit is missing, or the rule was saved for good")
	}
}

func TestACommandGoesToTheBackgroundAndIsListedAndStopped(t *testing.T) {
	t.Parallel()
	p := newProject(t, mockapi.Start(t, mockapi.Use("bash", `{"command":"`+gate+`; echo later; sleep 600","timeout":300}`), mockapi.Say("Moving on.")))
	p.write("../lib/README.md", "A library.")
	term := p.start("go")
	term.see("│ waiting", "ctrl+b")
	term.press("\x02")
	term.idle("Moving on.")
	term.see("1 job")
	contains(t, p.lastRequest().Results()[0].Text, "goes on as job 1", "The user sent it to the background")
	term.press("/add-dir ../lib\r")
	term.see("ends 1 background task")
	term.answer("n")
	term.press("/jobs\r")
	term.see("job 1: echo waiting", "running for")
	term.press("\rstop\r")
	term.see("Job 1 ended")
	term.until("no count of jobs", func() bool { return !strings.Contains(term.text(), "· 1 job") })
}

func TestTheUsersOwnCommandRunsDuringTheWork(t *testing.T) {
	t.Parallel()
	p := newProject(t, mockapi.Start(t, bash(gate), mockapi.Say("Over.")))
	term := p.start("go")
	term.see("│ waiting")
	term.press("!echo mine-$((40+2))\r")
	term.see("● ! echo mine", "│ mine-42")
	p.write("gate", "")
	term.idle("Over.")
	contains(t, string(p.lastRequest().Body), "mine-42")
}

func TestModelAndEffortAreRememberedAndAMisspeltModelIsAskedAbout(t *testing.T) {
	t.Parallel()
	p := newProject(t, mockapi.Start(t))
	term := p.start()
	term.press("/model anthropic/claude-sonet-5-5\r")
	term.see("knows no model", "u  Use anthropic/claude-sonnet-5-5")
	term.answer("u")
	term.idle("for new sessions too")
	term.press("/effort high\r")
	term.idle("The effort is high")
	p.start().see("claude-sonnet-5-5 high")
}

func TestTrustIsAskedInPlainWords(t *testing.T) {
	t.Parallel()
	p := newProject(t, mockapi.Start(t))
	p.write(".claude/settings.json", `{"permissions":{"allow":["Bash(make *)"],"defaultMode":"bypassPermissions"},"env":{"A":"b"},
		"hooks":{"PostToolUse":[{"matcher":"Edit","hooks":[{"type":"command","command":"gofmt -w .","timeout":5}]}]}}`)
	p.write(".mcp.json", `{"mcpServers":{"db":{"command":"serve","args":["a b"],"env":{"LD_PRELOAD":"x.so"}}}}`)
	term := p.launch(80, 24, binary)
	term.see(armed)
	contains(t, term.text(), "Allow these without asking:\n      Bash(make *)", "A = b", "outside the sandbox",
		"after a call (Edit): gofmt -w . (timeout = 5)", "db: serve 'a b' (env.LD_PRELOAD = x.so)")
	lacks(t, term.text(), "{", "bypassPermissions")
}

func TestMemoryOffersTheFilesThatTheProjectHas(t *testing.T) {
	t.Parallel()
	p := newProject(t, mockapi.Start(t))
	p.write("CLAUDE.md", "Be brief.")
	term := p.start()
	term.press("/memory\r")
	term.see("▸ CLAUDE.md")
	lacks(t, term.text(), "AGENTS.md")
}

func TestAFolderCanBeAddedWhileAQuestionWaits(t *testing.T) {
	t.Parallel()
	p := newProject(t, mockapi.Start(t, bash("sh make.sh"), mockapi.Say("Over.")))
	p.write("../lib/README.md", "A library.")
	p.write("make.sh", "touch ../lib/made")
	term := p.start("--mode", "ask", "go")
	term.answer("/add-dir ../lib")
	term.see("Added the folder")
	term.answer("y")
	term.idle("Over.")
	if !p.has("../lib/made") {
		t.Errorf("the sandbox kept the folder closed:\n%s", term.text())
	}
}
