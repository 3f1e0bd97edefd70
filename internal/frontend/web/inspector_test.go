//go:build outside

package web_test

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/hame/hame/client"
	"github.com/hame/hame/dev/spending"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

// inBoth runs a check on the inspector of a session: served, and then exported.
func (p *page) inBoth(id string, check func()) {
	p.Helper()
	p.do(chromedp.Navigate("about:blank"))
	p.signIn()
	p.visit("#/s/" + id + "/inspector")
	p.sees(".detail h3", "Step")
	check()
	p.Log("the served page is done with; now the export")
	p.openExport(id)
	p.sees(".detail h3", "Step")
	check()
}

func (p *page) typeInto(selector, keys string) {
	p.Helper()
	p.eval(fmt.Sprintf("((e) => (e.focus(), e.select()))(document.querySelector(%q))", selector))
	p.press(keys)
}

func (p *page) goToStep(step int) {
	p.Helper()
	p.typeInto("[aria-label='Go to step']", fmt.Sprint(step)+kb.Enter)
	p.atStep(step)
}

// atStep waits until a step is drawn whole.
func (p *page) atStep(step int) {
	p.Helper()
	p.until(fmt.Sprintf(`document.querySelector(".detail h3")?.textContent == "Step %d" && !document.querySelector(".detail .loading")`, step))
}

func (p *page) textOf(selector string) string {
	p.Helper()
	return p.eval(fmt.Sprintf(`[...document.querySelectorAll(%q)].map((e) => e.innerText.replace(/\s+/g, " ").trim()).join("|")`, selector))
}

func (p *page) shows(selector, want string) {
	p.Helper()
	if got := p.textOf(selector); got != want {
		p.Errorf("%s shows %q, not %q", selector, got, want)
	}
}

// edit changes a session's log, once the server has let go of it.
func (p *page) edit(id string, change func(*session.Log)) {
	log, err := session.Open(p.ctx, p.store, id)
	for err != nil && p.ctx.Err() == nil {
		log, err = session.Open(p.ctx, p.store, id)
	}
	p.must(err)
	change(log)
	p.must(log.Close())
}

func (p *page) followUp(id, prompt string) {
	_, err := p.api.Send(p.ctx, id, client.Message{Text: prompt})
	p.must(err)
	_, err = p.api.Wait(p.ctx, id)
	p.must(err)
}

// forgetful reads a file with a fact in line 14, writes one, and then reads until it must summarise.
func forgetful(t *testing.T) *page {
	step := 0
	model := llmtest.Func(func(ctx context.Context, req *llm.Request) (*llm.Reply, error) {
		if strings.Contains(req.Messages[len(req.Messages)-1].Text(), "Write the summary now.") {
			return llmtest.Say(strings.Repeat("Notes were read. ", 30)+"The summary's last words.")(ctx, req)
		}
		step++
		turn := llmtest.Call("write", args{"path": fmt.Sprint(step, ".txt"), "content": strings.Repeat("Filler, and more.\n", 150) + fmt.Sprintf("End of file %d.", step)})
		if step == 1 {
			turn = llmtest.Call("read", args{"path": "notes.txt"})
		} else if step == 24 {
			turn = llmtest.Say("Done.")
		}
		return turn(ctx, req)
	})
	model.Facts.Window = 16000
	p := newPage(t, model)
	notes := strings.Repeat("A note of no great interest.\n", 13) + "The staging port is 8443.\n" + strings.Repeat("More.\n", 100) + "The last note."
	p.must(os.WriteFile(p.dir+"/notes.txt", []byte(notes), 0o644))
	p.run("a", "", "Deploy.")
	return p
}

// firstStepWithout finds, from the log's own states, the first step after the second that could not see a text.
func (p *page) firstStepWithout(id, text string) int {
	for m, err := range session.History(p.ctx, p.store, id) {
		p.must(err)
		holds := func(item session.Item) bool { return strings.Contains(item.Message.Text(), text) }
		if d, ok := m.Data.(*session.Requested); ok && d.Step > 2 && !slices.ContainsFunc(m.Before.Items, holds) {
			return d.Step
		}
	}
	p.Fatalf("%q never left the context", text)
	return 0
}

func TestATypedTextShowsWhenItCameAndWhenAndWhyItLeft(t *testing.T) {
	p := forgetful(t)
	left := p.firstStepWithout("a", "8443")
	p.inBoth("a", func() {
		p.typeInto(".find input", "PORT is 8443")
		p.sees(".hit mark", "port is 8443")
		p.sees(".answer", fmt.Sprintf("It came at step 2, in line 14 of the result of read at step 1. It left at step %d: summarised by the rule summarise-old-steps (", left))
		p.shoot("find")
		p.click(".hit button", "Read")
		p.sees(".reader pre", "The last note.")
		p.shoot("reader")
		p.click(".reader button", "Read the summary")
		p.sees(".reader pre", "The summary's last words.")
		p.press(kb.Escape)
		p.click(".answer a", fmt.Sprint("step ", left))
		p.atStep(left)
		p.click(".exit summary", fmt.Sprintf("left at step %d, by rule summarise-old-steps", left))
		p.click(".exit .entry", "notes.txt → ")
		p.sees(".reader pre", "The staging port is 8443.")
		p.click(".reader button", "Close")
		p.typeInto(".find input", "Deploy.")
		p.sees(".answer", "in line 1 of a message from user. The model still sees it.")
		p.typeInto(".find input", "(nowhere")
		p.sees(".answer", "never in this session's context")
	})
}

func TestATextThatCameBackIsNotSaidToHaveStayed(t *testing.T) {
	p := newPage(t, llmtest.New(llmtest.Say("a needle"), llmtest.Say("hay"), llmtest.Say("the needle again")))
	p.run("a", "", "One.")
	p.edit("a", func(log *session.Log) {
		items := log.State().Items
		p.must(log.Append(p.ctx, session.FromHarness, &session.Compacted{Rule: "tidy", Drop: []int64{items[len(items)-1].Seq}}))
	})
	p.followUp("a", "Two.")
	p.followUp("a", "Three.")
	p.inBoth("a", func() {
		p.typeInto(".find input", "needle")
		p.sees(".answer", "It left at step 2: dropped by the rule tidy. It came back at the next step, in line 1 of the reply at step 3. The model still sees it.")
	})
}

func TestWhatAStepWroteCanBeReadWhole(t *testing.T) {
	p := forgetful(t)
	p.inBoth("a", func() {
		p.goToStep(3)
		p.click(".decision button", "Arguments")
		p.sees(".reader pre", "End of file 3.")
		p.press(kb.Escape)
		p.click(".source summary", "System prompt")
		p.click(".source .entry", "system")
		p.sees(".reader h2", "The system prompt")
	})
}

func TestEachVerdictStandsBesideItsOwnCall(t *testing.T) {
	both := llmtest.Calls(llm.ParseCall("", "read", `{"path": ".env"}`, false), llm.ParseCall("", "bash", `{"command": "git push"}`, false))
	plain := llmtest.Call("read", args{"path": ".env"})
	p := newPage(t, llmtest.New(plain, both, plain, llmtest.Call("bash", args{"command": "git push -f"}), llmtest.Say("Done.")))
	p.must(os.WriteFile(p.dir+"/.env", []byte("PORT=1\n"), 0o644))
	_, err := p.api.Create(p.ctx, client.Create{Name: "a", Deny: []string{"Bash(git push*)"}, Message: &client.Message{Text: "go"}})
	p.must(err)
	_, err = p.api.Wait(p.ctx, "a")
	p.must(err)
	p.inBoth("a", func() {
		p.shows("#step-2 .doings .line", "read .env|bash git push denied")
		p.click(".filters button", "Refusals 2")
		p.atStep(2)
		p.shows(".timeline [role=option] > :first-child", "2|4")
		p.shows(".decision > .line", "read .env ok|bash git push denied")
		p.shows(".decision p > .badge", "allow|deny")
		p.shoot("refusal")
		p.press(kb.ArrowDown)
		p.atStep(4)
	})
}

func TestCacheBreaksCanBeJumpedTo(t *testing.T) {
	p := forgetful(t)
	p.inBoth("a", func() {
		p.click(".filters button", "Cache breaks")
		p.atStep(p.firstStepWithout("a", "8443"))
		p.sees(".detail .callout", "Cache break: summarised")
	})
}

func TestDiscardedStepsAreMarked(t *testing.T) {
	p := newPage(t, llmtest.New(llmtest.Say("one"), llmtest.Call("read", args{"path": "a"}), llmtest.Say("three"), llmtest.Say("four")))
	p.run("a", "", "First.")
	p.followUp("a", "Second.")
	p.edit("a", func(log *session.Log) {
		p.must(log.Append(p.ctx, session.FromUser, &session.Rewound{To: log.State().Run.Prompt - 1}))
	})
	p.followUp("a", "Third.")
	p.inBoth("a", func() {
		p.atStep(4)
		p.shows(".timeline .discarded > :first-child", "2|3")
		p.shows(".divider", "A rewind discarded steps 2 to 3")
		p.click(".exit summary", "A rewind discarded steps 2 to 3")
		p.sees(".exit .entry", "Second.")
		if strings.Contains(p.textOf(".detail"), "whole history") {
			t.Error("it says that the model saw the whole history")
		}
		p.goToStep(3)
		p.sees(".detail .callout", "Discarded")
		p.shoot("rewind")
		p.goToStep(1)
		p.sees(".detail", "the model saw the whole history")
	})
}

// delegating has a subagent at step 2, in a session of four steps.
func delegating(t *testing.T) *page {
	look := llmtest.Call("search", args{"pattern": "x"})
	model := llmtest.New(look, llmtest.Call("task", args{"prompt": "Find the callers"}), llmtest.Call("search", args{"pattern": "zebra"}), llmtest.Say("None."), look, llmtest.Say("Done."))
	model.Facts.Price = &llm.Price{Input: 3, Output: 15}
	p := newPage(t, model)
	p.run("a", "", "Go.")
	return p
}

func TestAForkShowsWhatItsSourceDoes(t *testing.T) {
	p := delegating(t)
	seq, err := session.BeforeStep(p.ctx, p.store, "a", 0)
	p.must(err)
	p.must(session.Fork(p.ctx, p.store, "a", seq, "b"))
	p.openExport("a")
	p.atStep(4)
	totals := p.textOf(".totals, .split summary")
	p.inBoth("b", func() {
		p.shows(".totals, .split summary", totals)
		p.sees(".split summary", "Subagents $")
		p.shows(".divider", "Forked here from a")
		p.sees(".tree a", "Find the callers")
		p.typeInto(".find input", "zebra")
		p.sees(".found li a", "Find the callers")
		p.goToStep(2)
		p.click(".decision a", "Inspect the subagent")
		p.sees(".detail", "None.")
		p.sees(".hit mark", "zebra")
	})
}

func TestAStepOutlastsAReloadAndAVisitToASubagent(t *testing.T) {
	p := delegating(t)
	p.inBoth("a", func() {
		p.goToStep(2)
		p.do(chromedp.Reload())
		p.atStep(2)
		p.sees(".detail .decision", "Find the callers")
		for _, back := range []string{"history.back()", find("a", "Back to its parent") + ".click()"} {
			p.click(".decision a", "Inspect the subagent")
			p.sees(".detail", "None.")
			p.sees("a", "Back to its parent")
			if shown := p.textOf(".detail button"); strings.Contains(shown, "Fork") || strings.Contains(shown, "Rewind") {
				t.Errorf("a subagent's step offers %s", shown)
			}
			p.eval(back)
			p.sees(".detail .decision", "Find the callers")
		}
		p.eval(`location.hash = location.hash.replace(/2$/, "3")`)
		p.atStep(3)
		p.eval(`location.hash = location.hash.replace(/3$/, "99")`)
		p.sees(".detail", "There is no step 99: the last is step 4.")
	})
}

func TestTheInspectorFollowsARunAndHandsOverToTheConversation(t *testing.T) {
	p := newPage(t, llmtest.New(llmtest.Say("one"), llmtest.Say("two"), llmtest.Say("three")))
	p.run("a", "", "First.")
	p.signIn()
	p.visit("#/s/a/inspector")
	p.atStep(1)
	p.sees("h1", "First.")
	p.followUp("a", "Second.")
	p.atStep(2)
	p.click(".tabs a", "Conversation")
	p.sees(".reply", "two")
	p.followUp("a", "Third.")
	p.sees(".reply", "three")
	p.shows(".conversation .reply", "one|two|three")
	p.click(".tabs a", "Inspector")
	p.atStep(3)
}

func TestAFailedLoadShowsNoOtherStep(t *testing.T) {
	p := delegating(t)
	p.signIn()
	p.visit("#/s/a/inspector/2")
	p.atStep(2)
	p.eval(`(window.realFetch = fetch, window.fetch = () => Promise.reject(new Error("the line is down")))`)
	p.goToStep(3)
	p.sees(".detail [role=alert]", "the line is down")
	if shown := p.textOf(".detail"); strings.Contains(shown, "What went in") || strings.Contains(shown, "Find the callers") {
		t.Errorf("the panel of step 3 has %s", shown)
	}
	p.eval(`window.fetch = realFetch`)
	p.click(".detail button", "Try again")
	p.sees(".detail", "What went in")
}

// place builds the command, which then shares the page's workspace and store.
func (p *page) place() spending.Place {
	program := filepath.Join(p.TempDir(), "hame")
	if out, err := exec.Command("go", "build", "-o", program, "../../../cmd/hame").CombinedOutput(); err != nil {
		p.Fatalf("%v\n%s", err, out)
	}
	return spending.Place{Program: program, Dir: p.dir, Home: filepath.Dir(p.dir) + "/home/.hame"}
}

func TestThePageAndTheExportDrawTheProvidersTotal(t *testing.T) {
	p := newPage(t, llmtest.New())
	place := p.place()
	for seed := range uint64(3) {
		for _, s := range spending.Play(t, place, seed) {
			p.inBoth(s.ID, func() { p.checkTotal(s.Bill) })
		}
	}
	p.shoot("total")
}

func (p *page) checkTotal(bill spending.Bill) {
	p.click(".split summary", "Spent on")
	rows := maps.Clone(bill)
	rows["in all"] = bill.Sum()
	for name, want := range rows {
		row := fmt.Sprintf(`[...document.querySelectorAll(".split tr")].find((row) => row.cells[0].innerText.toLowerCase() == %q)`, name)
		price, counts, _ := strings.Cut(p.eval(row+`?.innerText.replaceAll(",", "").split("\t").slice(1).join(" ")`), " ")
		if !want.Shows(price) || counts != fmt.Sprint(want.Requests, want.Input, want.CacheRead, want.CacheWrite, want.Output) {
			p.Errorf("the row %q has %s %s, and the provider %+v", name, price, counts, want)
		}
	}
	cards := strings.Split(p.textOf(".totals .value"), "|")
	if cards[0] != fmt.Sprint(bill["steps"].Requests) || !bill.Sum().Shows(cards[len(cards)-1]) {
		p.Errorf("the cards have %q, and the provider %+v", cards, bill)
	}
}
