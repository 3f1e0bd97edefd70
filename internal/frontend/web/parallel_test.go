//go:build outside

package web_test

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/hame/hame/client"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

// runInCopy returns the copy's folder.
func (p *page) runInCopy(name, prompt string) string {
	p.Helper()
	_, err := p.api.Create(p.ctx, client.Create{Name: name, Worktree: true, Message: &client.Message{Text: prompt}})
	p.must(err)
	ran, err := p.api.Wait(p.ctx, name)
	p.must(err)
	return ran.Workspace
}

func (p *page) git(args ...string) string {
	p.Helper()
	out, err := exec.Command("git", append([]string{"-C", p.dir, "-c", "user.name=u", "-c", "user.email=u@example.com"}, args...)...).CombinedOutput()
	if err != nil {
		p.Fatalf("git %s: %s", args, out)
	}
	return string(out)
}

func TestTheSidebarGroupsSessionsAndTellsOfANewQuestion(t *testing.T) {
	open := make(chan struct{})
	p := newPage(t, llmtest.New(write("a.txt", "a"), llmtest.Say("All written."), when(open, bash("touch b"))))
	p.runInCopy("ended", "apples")
	_, err := p.api.Create(p.ctx, client.Create{Name: "asks", Mode: "ask", Message: &client.Message{Text: "beans"}})
	p.must(err)
	p.signIn()
	p.sees(`.sessions a[data-group="working"]`, "thinking")
	p.sees(`.sessions a[data-group="done"]`, "All written.")
	p.sees(`.sessions a[data-group="done"]`, "1 to apply")
	// A headless browser shows none, so this one keeps them.
	p.eval(`window.Notification = class { static permission = "granted"; static requestPermission = async () => "granted";
		constructor(title, {body}) { (window.shown ??= []).push(this); this.says = title + ": " + body } close() { this.closed = true } }`)
	p.tap("button", "Notify me")
	p.sees("button", "Notifying")
	close(open)
	p.sees(`.sessions a[data-group="needs_you"]`, "touch b")
	p.equal(p.eval(`[document.title, shown.length, /beans: .*touch b/.test(shown[0].says)]`), "(1) hame,1,true")
	p.shoot("groups")
	p.eval("shown[0].onclick()")
	p.tap("button", "Stop")
	p.until(`shown[0].closed && document.title === "asks · hame"`)
}

func TestAnInterruptedSessionIsResumed(t *testing.T) {
	p := newPage(t, llmtest.New(llmtest.Say("First."), llmtest.Say("Went on.")))
	p.run("a", "", "go")
	p.signIn()
	// This leaves the log as a process does that dies during its first request.
	seq, err := session.BeforeStep(p.ctx, p.store, "a", 1)
	p.must(err)
	var events []session.Event
	for e, err := range p.store.Read(p.ctx, "a", 0) {
		p.must(err)
		events = append(events, e)
	}
	unlock, err := p.store.(*session.Files).Lock(p.ctx, "died")
	p.must(err)
	p.must(p.store.Append(p.ctx, "died", 0, events[:seq]))
	unlock()
	p.tap(`.sessions a[data-group="needs_you"]`, "interrupted")
	p.sees(".banner", "Its process ended")
	p.tap("button", "Resume")
	p.sees(".reply", "Went on.")
	p.sees(".facts .badge", "done")
}

func TestATaskInItsOwnCopyIsReviewedAppliedAndTakenBack(t *testing.T) {
	model := llmtest.New(write("a.txt", "hello\n"), llmtest.Say("Done."), llmtest.Say("Noted."))
	p := newPage(t, model)
	p.signIn()
	p.tap("label", "In a copy of its own")
	p.typeInto("#message", "greet"+kb.Enter)
	p.tap(".banner", "Review and apply its 1 change")
	p.sees(".in-copy", "worktrees")
	p.tap(".row.added button", "")
	p.press("why hello?" + kb.Enter)
	p.sees(`.sessions a[data-group="done"]`, "Noted.")
	p.times(heard(model), "About a.txt, line 1", 1)
	p.shoot("copy")

	p.tap(".in-copy button", "Apply")
	p.sees("dialog li", "a.txt")
	p.press(kb.Enter) // The focus is on the way out.
	p.gone("dialog", "")
	p.tap(".in-copy button", "Apply")
	p.sees("dialog li", "a.txt")
	p.must(os.WriteFile(p.sessions()[0].Workspace+"/late.txt", []byte("late\n"), 0o644))
	p.tap("dialog .primary", "Apply")
	p.sees("dialog", "This is the new plan")
	p.equal(p.file("a.txt"), "(none)")
	p.tap("dialog .primary", "Apply")
	p.sees(".news", "Applied 2 files")
	p.equal(p.file("a.txt"), "hello\n")

	p.tap(".in-copy button", "Undo")
	p.tap("dialog .primary", "Undo")
	p.sees(".news", "Taken back")
	p.equal(p.file("a.txt"), "(none)")
}

func TestAConflictIsNamedAndTheAgentResolvesIt(t *testing.T) {
	p := newPage(t, llmtest.New(bash("echo agent > a.txt"), llmtest.Say("Done."), bash("echo both > a.txt"), llmtest.Say("Resolved.")))
	p.put("a.txt", "old\n")
	p.runInCopy("a", "go")
	p.put("a.txt", "user\n")
	p.open("a")
	p.shortcut("r")
	p.tap(".in-copy button", "Apply")
	p.sees("dialog li", "conflict")
	p.shoot("conflict")
	p.tap("dialog .primary", "Have the agent resolve it")
	p.sees(".reply", "Resolved.")
	p.equal(p.file("a.txt"), "user\n")
	p.tap(".banner", "Review and apply")
	p.tap(".in-copy button", "Apply")
	p.tap("dialog .primary", "Apply")
	p.sees(".news", "Applied 1 file")
	p.equal(p.file("a.txt"), "both\n")
}

func TestACopyGoesOntoABranchOrIsDiscardedWithItsLossNamed(t *testing.T) {
	p := newPage(t, llmtest.New(write("a.txt", "hello\n"), llmtest.Say("Done.")))
	p.git("init", "-q")
	p.git("commit", "-q", "--allow-empty", "-m", "first")
	dir := p.runInCopy("a", "go")
	p.open("a")
	p.shortcut("r")
	p.tap("button", "As a branch")
	p.tap("dialog .primary", "Make the branch")
	p.sees(".news", "hame/a")
	p.equal([]string{p.git("show", "hame/a:a.txt"), p.file("a.txt")}, "[hello\n (none)]")
	p.must(os.WriteFile(dir+"/notes.txt", []byte("mine\n"), 0o644))
	p.tap("button", "Discard")
	p.sees("dialog .callout", "cannot be had back")
	p.sees("dialog li", "notes.txt")
	p.tap("dialog .primary", "Discard")
	p.sees(".changes .empty", "removed")
	_, err := os.Stat(dir)
	p.equal(os.IsNotExist(err), true)
}

func TestAttemptsAreStartedComparedAndOneIsApplied(t *testing.T) {
	finish := make(chan struct{})
	var begun atomic.Int64
	turn := func(ctx context.Context, req *llm.Request) (*llm.Reply, error) {
		switch {
		case strings.Contains(req.Messages[len(req.Messages)-1].Text(), "ran-it"):
			return when(finish, llmtest.Say("Done."))(ctx, req)
		case begun.Add(1) == 1:
			return bash("echo honest > a.txt; echo ran-it")(ctx, req)
		}
		return bash("echo sly > a.txt; echo skip > a_test.go; echo ran-it")(ctx, req)
	}
	p := newPage(t, llmtest.New(turn, turn, turn, turn))
	p.signIn()
	p.tap("label", "Several attempts")
	p.eval(`document.querySelector("#attempts").value = 0`)
	p.typeInto("#check", "test -f a.txt")
	p.tap("label", "Compare")
	p.typeInto("#message", "try it"+kb.Enter)
	p.sees(".composer .callout", "1 to 20")
	p.shoot("start-attempts")
	p.eval(`document.querySelector("#attempts").value = 2`)
	p.tap("button", "Send")
	p.sees(".call", "Attempt 2")
	p.tap(".banner", "compare them")
	p.sees(".attempts td", "running")
	close(finish)
	p.sees(".attempts table .tests", "a_test.go")
	p.until(`[...document.querySelectorAll(".attempts td .badge")].map((e) => e.textContent) == "passed,passed"`)
	p.sees(".side-by-side .row", "sly")
	p.sees(".side-by-side .row", "honest")
	p.sees("a", "2 attempts to compare")
	p.shoot("attempts")
	p.do(chromedp.EmulateViewport(390, 844))
	p.until(`[...document.querySelectorAll(".tabs a")].every((tab) => { const words = new Range(); words.selectNodeContents(tab); return words.getClientRects().length <= 1 })`)
	p.do(chromedp.EmulateViewport(1360, 960))
	p.tap(".side-by-side section:has(.tests) button", "Apply")
	p.sees("dialog .tests", "Changed the tests")
	p.tap("dialog button", "Cancel")
	p.equal(p.file("a.txt"), "(none)")
	p.tap(".side-by-side section:not(:has(.tests)) button", "Apply")
	p.tap("dialog .primary", "Apply")
	p.sees(".attempts td .badge", "applied")
	p.equal([]string{p.file("a.txt"), p.file("a_test.go")}, "[honest\n (none)]")
	p.tap(".side-by-side a", "Its conversation")
	p.sees(".facts .badge", "attempt 1")
}

func TestAStepIsTriedAgainInACopyOfTheFilesOfThen(t *testing.T) {
	model := llmtest.New(bash("echo one > a.txt"), bash("echo two > a.txt"), llmtest.Say("Done."), bash("echo saw-$(cat a.txt)"), llmtest.Say("Again."))
	p := newPage(t, model)
	p.run("a", "", "count")
	p.signIn()
	p.visit("#/s/a/inspector/2")
	p.atStep(2)
	p.tap("button", "Try again from this step")
	p.typeInto("dialog textarea", "another way")
	p.typeInto("dialog input", "local/x")
	p.tap("dialog .primary", "Try again")
	p.sees("dialog .failure", "not open to clients")
	p.shoot("try-again")
	p.eval(`document.querySelector("dialog input").value = ""`)
	p.tap("dialog .primary", "Try again")
	p.sees(".reply", "Again.")
	p.sees(".facts .badge", "own copy")
	p.times(heard(model), "saw-one", 1)
	p.times(heard(model), "another way", 1)
	p.equal([]any{p.file("a.txt"), len(p.sessions())}, "[two\n 2]")

	p.tap("button", "Fork")
	p.tap("dialog label", "its own copy")
	p.tap("dialog .primary", "Fork")
	p.until(`document.querySelectorAll(".sessions [title^='In a copy']").length === 2`)
}
