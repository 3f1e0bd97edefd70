//go:build outside

package web_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/hame/hame/client"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/llmtest"
)

// wait lets time pass in the page, where the time between a user's acts is what is tested.
func (p *page) wait(d time.Duration) {
	p.eval(fmt.Sprintf("window.due = performance.now() + %d", d.Milliseconds()))
	p.until("performance.now() > window.due")
}

// dropLateClicks is for clicks that are meant to come at once. One that a busy machine has
// held up for as long as a person needs to decide is no stray click, and is not delivered.
func (p *page) dropLateClicks() {
	p.eval(`(() => {
		let last = performance.now();
		const late = () => performance.now() - last > 600;
		new MutationObserver(() => (last = performance.now())).observe(document.querySelector(".guarded"), {childList: true});
		addEventListener("pointerdown", () => late() || (last = performance.now()), true);
		addEventListener("click", (e) => e.isTrusted && e.target.closest(".guarded") && late() && e.stopPropagation(), true);
	})()`)
}

func touches(names ...string) llmtest.Turn {
	var calls []llm.Call
	for _, name := range names {
		calls = append(calls, llm.Call{ID: "call_" + name, Name: "bash", Args: fmt.Appendf(nil, `{"command": "touch %s"}`, name)})
	}
	return llmtest.Calls(calls...)
}

func TestProseAtAnApprovalGoesToTheMessageBoxAndThenDenies(t *testing.T) {
	model := llmtest.New(bash("rm keep"), llmtest.Say("A dry run, then."))
	p := newPage(t, model)
	p.put("keep", "mine")
	p.signIn()
	p.eval(`document.querySelector("#mode").value = "ask"`)
	p.press("clean up" + kb.Enter)
	p.sees(".guarded:enabled button", "Approve")
	p.press("use a")
	p.tap(".question h3", "Approve")
	p.press("n easy dry run")
	p.holds("use an easy dry run")
	p.press(kb.Enter)
	p.sees(".reply", "A dry run, then.")
	p.sees(".message", "use an easy dry run")
	p.equal(p.file("keep"), "mine")
	p.times(heard(model), "refused: use an easy dry run", 1)
}

func TestNoBurstOfClicksReachesASecondCall(t *testing.T) {
	p := newPage(t, llmtest.New(touches("one", "two"), llmtest.Say("Done.")))
	p.run("a", "ask", "go")
	p.open("a")
	p.sees(".question", "1 more")
	x, y := p.centre(".approve:enabled", "Approve")
	p.must(p.browser.mouse(x, y))
	p.dropLateClicks()
	for range 5 {
		p.wait(250 * time.Millisecond)
		p.must(p.browser.mouse(x, y))
	}
	p.sees(".question:has(.approve:enabled)", "touch two")
	p.sees(".call summary", "answered")
	p.equal(p.approvals("a"), 1)
	p.click("button", "Approve")
	p.sees(".reply", "Done.")
}

// The user types and clicks, and never means to approve, while questions come and go at
// random times. Some clicks land on the very spot where Approve has just appeared.
func TestRandomProseAndClicksApproveNothing(t *testing.T) {
	words := strings.Fields("a y yes always approve not that folder wait , . use dry run c i j k n t r / 1 é")
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			user := rand.New(rand.NewPCG(seed, 1))
			pace := rand.New(rand.NewPCG(seed, 2))
			var asked atomic.Int64
			p := newPage(t, llmtest.Func(func(ctx context.Context, req *llm.Request) (*llm.Reply, error) {
				due := make(chan struct{})
				time.AfterFunc(time.Duration(pace.IntN(500))*time.Millisecond, func() { close(due) })
				n := asked.Add(1)
				return when(due, touches(fmt.Sprint("a", n), fmt.Sprint("b", n)))(ctx, req)
			}))
			p.run("a", "ask", "go")
			p.open("a")
			x, y := p.centre(".approve", "Approve")
			p.dropLateClicks()
			early := 0
			for acts := 0; acts < 60 || asked.Load() < 4 || early < 3; acts++ {
				switch user.IntN(6) {
				case 0, 1:
					p.press(words[user.IntN(len(words))] + " ")
				case 2:
					p.press([]string{kb.Enter, kb.Enter, kb.Escape, " "}[user.IntN(4)])
				case 3:
					p.must(p.browser.mouse(p.centre([]string{".conversation", "#message", "h1"}[user.IntN(3)], "")))
				case 4:
					p.wait(time.Duration(user.IntN(900)) * time.Millisecond)
				case 5:
					early++
					p.clickAsTheNextQuestionComes(x, y, time.Duration(user.IntN(200))*time.Millisecond)
				}
				p.equal(p.approvals("a"), 0)
			}
		})
	}
}

// clickAsTheNextQuestionComes denies the question in sight, and clicks twice soon after another has taken its place.
func (p *page) clickAsTheNextQuestionComes(x, y float64, after time.Duration) {
	p.until(`(window.before = document.querySelector(".question:not([hidden]) .deny:enabled"))?.click() === undefined && window.before`)
	p.until(`!window.before.isConnected && document.querySelector(".question:not([hidden]) .approve")`)
	for range 2 {
		p.wait(after)
		p.must(p.browser.mouse(x, y))
	}
}

func TestAWriteOverAFileThatCameSinceIsAskedAgain(t *testing.T) {
	p := newPage(t, llmtest.New(write("a.txt", "the agent's\n"), llmtest.Say("Done.")))
	p.run("a", "ask", "go")
	p.open("a")
	p.sees(".question .file", "a.txt (new)")
	p.put("a.txt", "-- mine\n")
	p.tap("button", "Approve")
	p.sees(".question .removed .text", "-- mine")
	p.sees(".question", "no longer what you approved")
	p.equal(p.file("a.txt"), "-- mine\n")
	p.tap("button", "Approve")
	p.sees(".reply", "Done.")
	p.equal(p.file("a.txt"), "the agent's\n")
}

func TestARewindThatWasOvertakenShowsAFreshPlanAndGivesThePromptBack(t *testing.T) {
	model := llmtest.New(write("a.txt", "a"), llmtest.Say("One."), write("b.txt", "b"), llmtest.Say("Two."), llmtest.Say("Anew."))
	p := newPage(t, model)
	p.run("a", "", "first")
	p.open("a")
	p.tap("header button", "Rewind")
	p.sees("dialog li", "a.txt")
	p.prompt("a", "second")
	p.tap("dialog button", "Rewind")
	p.sees("dialog [role=alert]", "Nothing was done")
	p.sees("dialog li", "b.txt")
	p.equal(p.file("a.txt")+p.file("b.txt"), "ab")
	p.tap("dialog button", "Rewind")
	p.holds("second")
	p.equal(p.file("a.txt")+p.file("b.txt"), "a(none)")
	p.gone(".message", "second")

	p.tap("button", "Rewind to here")
	p.tap("dialog button", "Rewind")
	p.holds("first\n\nsecond")
	p.gone(".message", "first")
	p.tap("button", "Undo")
	p.tap("dialog button", "Undo")
	p.sees(".message", "first")
	p.equal(p.file("a.txt"), "a")
}

func TestARewindListsAndGivesBackWhatWasQueued(t *testing.T) {
	p := newPage(t, llmtest.Func(stall))
	_, err := p.api.Create(p.ctx, client.Create{Name: "a", Message: &client.Message{Text: "go", Attachments: []client.File{{Name: "notes.txt", Data: []byte("hi")}}}})
	p.must(err)
	p.open("a")
	p.sees(".working", "Working")
	p.press("then push it")
	p.tap("button", "Queue")
	p.sees(".message.waiting", "then push it")
	_, err = p.api.Cancel(p.ctx, "a")
	p.must(err)
	p.sees(".message.waiting", "Not sent")
	p.tap("header button", "Rewind")
	p.sees("dialog li", "then push it")
	p.tap("dialog button", "Rewind")
	p.holds("go\n\nthen push it")
	p.sees(".chip", "notes.txt")
}

func TestAMessageArrivesOnceWhateverTheNetworkDoes(t *testing.T) {
	model := llmtest.Func(llmtest.Say("Heard."))
	p := newPage(t, model)
	p.signIn()
	unconfirmed := func() { p.sees(".composer:not([aria-busy]) [role=alert]", "not confirmed") }
	p.network.losing.Store(true)
	p.press("first words" + kb.Enter)
	unconfirmed()
	p.network.losing.Store(false)
	p.press(kb.Enter)
	p.sees(".reply", "Heard.")
	p.equal(len(p.sessions()), 1)

	p.network.losing.Store(true)
	p.reload() // so that no stream tells of the message
	p.press("second words" + kb.Enter)
	unconfirmed()
	p.reload()
	p.holds("second words")
	p.press(" and more")
	p.network.losing.Store(false)
	p.press(kb.Enter)
	p.holds(" and more")

	p.network.down.Store(true)
	p.press(kb.Enter)
	unconfirmed()
	p.network.down.Store(false)
	p.press(kb.Enter)
	p.holds("")
	p.until(`document.querySelectorAll(".items > .reply").length === 3 && !document.querySelector(".working")`)
	for _, words := range []string{"first words", "second words", "and more"} {
		p.times(heard(model), words, 1)
	}
}

func TestAQueuedMessageCanBeEditedAndAStopGivesItBack(t *testing.T) {
	model := llmtest.New(stall, llmtest.Say("Forgotten."))
	p := newPage(t, model)
	p.signIn()
	p.press("go" + kb.Enter)
	p.sees(".working", "Working")
	p.press("then push")
	p.tap("button", "Queue")
	p.tap(".message.waiting button", "Edit")
	p.holds("then push")
	p.press(" it")
	p.tap("button", "Queue")
	p.sees(".message.waiting", "then push it")
	p.tap("button", "Stop")
	p.holds("then push it")
	p.eval(`document.querySelector("#message").select()`)
	p.press("forget that" + kb.Enter)
	p.sees(".facts", "done")
	p.times(heard(model), "push", 0)
	p.equal(len(model.Requests()), 2)
}

func TestAForkSaysWhatBecomesOfTheFilesAndIsMadeOnce(t *testing.T) {
	p := newPage(t, llmtest.New(bash("echo line >> log"), llmtest.Say("Once."), bash("echo line >> log"), llmtest.Say("Again.")))
	p.run("a", "", "append")
	p.open("a")
	p.shortcut("i")
	p.sees(".detail h3", "Step 2")
	p.press(kb.Home)
	p.sees(".detail h3", "Step 1")
	p.click("button", "Fork from before")
	p.click("button", "Fork from before")
	p.sees("dialog", "the fork may do that again")
	p.sees("dialog li", "log")
	p.equal(p.eval(`[document.querySelectorAll("dialog").length, document.querySelector("dialog .primary")]`), "1,")
	p.tap("dialog label", "Put the files back")
	p.shoot("fork")
	p.until(`((b) => b && (b.click(), b.click(), true))(document.querySelector("dialog .primary:enabled"))`)
	p.sees(".facts a", "A fork")
	p.sees(".sessions [aria-current] .badge", "fork")
	p.tap("button", "Resume")
	p.sees(".reply", "Again.")
	p.equal([]any{p.file("log"), len(p.sessions())}, "[line\n 2]")
}

func TestAPlanIsCarriedOutOnlyByItsButton(t *testing.T) {
	model := llmtest.New(llmtest.Say("Plan: use floats."), llmtest.Say("Plan: use Decimal."), write("a.txt", "a"), llmtest.Say("Done."))
	p := newPage(t, model)
	p.run("a", "plan", "plan it")
	p.open("a")
	p.sees(".guarded:enabled button", "Carry it out")
	p.press("why not use Decimal instead?" + kb.Enter)
	p.sees(".reply", "use Decimal")
	p.sees(".facts", "plan mode")
	p.sees(".guarded:enabled button", "Carry it out")
	p.shoot("plan")
	p.tap("button", "Carry it out")
	p.sees(".reply", "Done.")
	p.sees(".facts", "auto mode")
	p.equal(p.file("a.txt"), "a")
}

func TestAQuestionThatIsAnsweredElsewhereCloses(t *testing.T) {
	p := newPage(t, llmtest.New(touches("one"), llmtest.Say("Done.")))
	p.run("a", "ask", "go")
	p.open("a")
	other := p.newTab()
	other.open("a")
	other.tap("button", "Deny")
	p.gone(".question", "touch one")
}
