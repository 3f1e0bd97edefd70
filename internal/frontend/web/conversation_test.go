//go:build outside

package web_test

import (
	"context"
	"fmt"
	"iter"
	"strings"
	"testing"

	cdp "github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/llmtest"
)

func (p *page) toFront() {
	_, err := chromedp.Call(p.ctx, cdp.BringToFront, struct{}{})
	p.must(err)
}

func TestAnyNumberOfTabsShareOneStream(t *testing.T) {
	p := newPage(t, llmtest.Func(llmtest.Say("Heard.")))
	var tabs []*page
	for i := range 9 {
		id := fmt.Sprint("s", i%7)
		if i < 7 {
			p.run(id, "", "go")
		}
		tabs = append(tabs, p.newTab())
		tabs[i].open(id)
	}
	tabs[8].press("from the last tab" + kb.Enter)
	for _, tab := range []*page{tabs[8], tabs[1]} {
		tab.toFront()
		tab.sees(".message", "from the last tab")
	}
	p.equal(p.network.streams.Load(), 1)
	tabs[0].toFront()
	p.prompt("s0", "from elsewhere")
	tabs[0].sees(".message", "from elsewhere")
	tabs[0].times(tabs[0].eval("document.querySelector('.thread').innerText"), "from the last tab", 0)
}

// rendered gives the markup of a module's function's result, for a text.
func (p *page) rendered(module, function, text string) string {
	p.Helper()
	p.eval(fmt.Sprintf(`(window.made = "", import("./assets/%s.js").then((m) => (window.made = m.%s(%q).outerHTML)))`, module, function, text))
	p.until("window.made")
	return p.eval("window.made")
}

func TestMarkdownKeepsWhatWasSaid(t *testing.T) {
	p := newPage(t, llmtest.New())
	p.signIn()
	for text, want := range map[string]string{
		"delete *.log and *.tmp":               "<p>delete *.log and *.tmp</p>",
		"*.log, src/* and **/*.go, **/*.ts":    "<p>*.log, src/* and **/*.go, **/*.ts</p>",
		"2*3*4 in __init__.py":                 "<p>2*3*4 in __init__.py</p>",
		"*so* **very** `a*b*c` ~~not~~":        "<em>so</em> <strong>very</strong> <code>a*b*c</code> <s>not</s>",
		"|x|y|\n|-|-:|\n|a \\| b|c|":           `<td>a | b</td><td class="right">c</td>`,
		"|x|y|\n|-|-|\n|`a | b`|last|":         "<td colspan=\"2\">`a | b`|last</td>",
		"[Go](http://127.0.0.1/Go_(language))": `href="http://127.0.0.1/Go_(language)"`,
		"[the cart](src/cart.go#L3)":           "<p>the cart (src/cart.go#L3)</p>",
		"[1]: http://127.0.0.1/unused":         `href="http://127.0.0.1/unused"`,
		"1. a\n\n   ```\n   x\n   ```\n\n1. b": "</li><li><p>b</p></li></ol>",
		"3. c\n4. d":                           `<li value="3">c</li><li value="4">d</li>`,
		"3. c\n7. d\n7. e":                     `<li value="3">c</li><li value="7">d</li><li>e</li>`,
		`C:\me\.ssh, \d+\.\d+ but a\_b`:        `<p>C:\me\.ssh, \d+\.\d+ but a_b</p>`,
		"pkg/__init__.py and __main__.py":      "<p>pkg/__init__.py and __main__.py</p>",
		"Vec<T> &amp; README.md\nnext":         "<p>Vec&lt;T&gt; &amp; README.md<br>next</p>",
		"```\nunclosed *x*":                    ">unclosed *x*</pre>",
	} {
		if got := p.rendered("markdown", "markdown", text); !strings.Contains(got, want) {
			t.Errorf("%q gives %s, which lacks %s", text, got, want)
		}
	}
}

func TestANewTabIsSignedInByAnOpenOne(t *testing.T) {
	p := newPage(t, llmtest.Func(llmtest.Say("Heard.")))
	p.run("a", "", "about apples")
	p.open("a")
	tab := p.newTab()
	tab.must(tab.browser.navigate(p.eval("location.href")))
	tab.sees("h1", "apples")
}

func TestACallsSubjectShowsWhatFollowsItsPadding(t *testing.T) {
	p := newPage(t, llmtest.New(bash("echo a"+strings.Repeat(" ", 3000)+"; echo hidden"), llmtest.Say("Done.")))
	p.run("a", "", "go")
	p.open("a")
	p.sees(".call summary", "echo a ; echo hidden")
}

func TestADiffIsNumberedAndNoLinePassesForItsHeader(t *testing.T) {
	p := newPage(t, llmtest.New())
	p.signIn()
	got := p.rendered("diff", "diffView", "--- a/q.sql\n+++ b/q.sql\n@@ -9,3 +9,2 @@\n-select a from t\n--- a/comment\n+select b from t\n+++ b/comment\n-x\n@@ -40 +39 @@\n-old\n\\ No newline at end of file\n+new\r\n")
	for piece, want := range map[string]int{
		`class="about file"`: 1, `class="row removed"`: 4, `class="row added"`: 3, "<mark>b</mark> from t": 1,
		`data-old="10"`: 1, `data-now="39"`: 1, "No newline": 1, `new\u{d}`: 1,
	} {
		p.times(got, piece, want)
	}
}

func TestADraftOutlastsAChangeOfSessionAndAReload(t *testing.T) {
	p := newPage(t, llmtest.Func(llmtest.Say("Heard.")))
	p.run("a", "", "about apples")
	p.run("b", "", "about beans")
	p.open("a")
	p.press("half a thought")
	p.tap(".sessions a", "beans")
	p.sees("h1", "beans")
	p.holds("")
	p.tap(".sessions a", "apples")
	p.holds("half a thought")
	p.reload()
	p.holds("half a thought")
}

// slowSpeaker begins a reply, and never ends it.
type slowSpeaker struct{ *llmtest.Model }

func (slowSpeaker) Stream(ctx context.Context, _ *llm.Request) iter.Seq2[llm.Chunk, error] {
	return func(yield func(llm.Chunk, error) bool) {
		if yield(llm.Chunk{Text: "The reply "}, nil) && yield(llm.Chunk{Text: "so far"}, nil) {
			<-ctx.Done()
			yield(llm.Chunk{}, ctx.Err())
		}
	}
}

func TestAReloadShowsTheReplySoFar(t *testing.T) {
	p := newPage(t, slowSpeaker{llmtest.New()})
	p.signIn()
	p.press("go" + kb.Enter)
	p.sees(".reply", "The reply so far")
	p.reload()
	p.sees(".reply", "The reply so far")
	other := p.newTab()
	other.open(p.sessions()[0].ID)
	other.sees(".reply", "The reply so far")
	p.toFront()
	p.until(`document.querySelector(".reply").innerText.trim() === "The reply so far"`)
}

func TestLiveOutputFollowsItsEndUnlessScrolled(t *testing.T) {
	p := newPage(t, llmtest.New(bash("seq 100; for n in 2 3; do until [ -e go$n ]; do sleep 0.05; done; seq ${n}00 ${n}99; done; sleep 60")))
	p.signIn()
	p.press("go" + kb.Enter)
	const output = `document.querySelector(".live")`
	const atEnd = `((e) => e.scrollTop > 0 && e.scrollHeight - e.scrollTop - e.clientHeight < 2)(` + output + `)`
	p.sees(".live", "100")
	p.reload()
	p.sees(".live", "100")
	p.put("go2", "")
	p.sees(".live", "299")
	p.until(atEnd)
	p.eval(output + ".scrollTop = 300")
	p.put("go3", "")
	p.sees(".live", "399")
	p.equal(p.eval(output+".scrollTop"), 300)
}

func TestTheMessageBoxAnswersTheQuestionInSight(t *testing.T) {
	model := llmtest.New(llmtest.Call("ask_user", args{"question": "Which **colour**?", "choices": []string{"Red", "Blue"}}), llmtest.Say("Teal it is."))
	p := newPage(t, model)
	p.run("a", "", "paint it")
	p.open("a")
	p.sees(".question strong", "colour")
	p.equal(p.eval(`document.querySelector(".composer .primary").textContent`), "Answer")
	p.shoot("question")
	p.attach("swatch.txt", "#008080")
	p.press("teal" + kb.Enter)
	p.sees(".reply", "Teal it is.")
	p.equal(p.approvals("a"), 1)
	p.times(heard(model), "#008080", 1)
}

func (p *page) attach(name, content string) {
	p.eval(fmt.Sprintf(`((input, t) => (t.items.add(new File([%q], %q)), input.files = t.files, input.dispatchEvent(new Event("change"))))(document.querySelector("[type=file]"), new DataTransfer())`, content, name))
}

func TestAttachmentsCanBeRemovedOrSentAloneAndKeepTheirNames(t *testing.T) {
	model := llmtest.New(llmtest.Say("Read."))
	p := newPage(t, model)
	p.signIn()
	p.attach("wrong.txt", "not this")
	p.attach("right.txt", "but this")
	p.tap("[aria-label='Remove wrong.txt']", "")
	p.tap("button", "Send")
	p.sees(".message summary", "right.txt")
	p.sees(".reply", "Read.")
	p.sees("h1", "right.txt")
	p.sees(".sessions .title", "right.txt")
	p.times(heard(model), `"right.txt">`+"\nbut this", 1)
	p.times(heard(model), "not this", 0)
}

func TestTheFilterKnowsTheWordsOfTheBadges(t *testing.T) {
	p := newPage(t, llmtest.New(llmtest.Say("Done."), bash("touch a")))
	p.run("a", "", "apples")
	p.run("b", "ask", "beans")
	p.signIn()
	p.sees(".sessions a", "apples")
	p.shortcut("/")
	p.press("waiting")
	p.gone(".sessions a", "apples")
	p.sees(".sessions a", "beans")
}

func TestOnAPhoneAnApprovalIsFoundReadAndGiven(t *testing.T) {
	p := newPage(t, llmtest.New(write("long.txt", strings.Repeat("a line of a long file\n", 300)), llmtest.Say("Done.")))
	p.run("a", "ask", "go")
	p.do(chromedp.EmulateViewport(390, 664, chromedp.EmulateMobile, chromedp.EmulateTouch))
	p.signIn()
	p.tap(".top a", "1 waiting")
	p.sees(".question.unread", "long.txt")
	p.eval(`document.querySelector(".question .body").scrollTop = 3000`)
	for _, selector := range []string{".question h3", ".question .file", ".approve:enabled", "#message"} {
		p.until(fmt.Sprintf(`((e, r = e?.getBoundingClientRect()) => e?.contains(document.elementFromPoint(r.x + 9, r.y + r.height / 2)))(document.querySelector(%q))`, selector))
	}
	small := `[...document.querySelectorAll("button, .button, .tabs a, summary")].filter((e) => e.checkVisibility() && e.offsetHeight < 44).map((e) => e.textContent)`
	p.equal(p.eval(small), "")
	p.tap(".tabs a", "Inspector")
	p.tap(".banner", "waiting for you")
	p.tap("button", "Approve")
	p.sees(".reply", "Done.")
}

func TestChangesTakeCommentsAndAFileIsTakenBack(t *testing.T) {
	const total = "package shop\n\n// Total is in cents.\nfunc Total(sum, tax float64) int {\n\treturn int(sum * (1 + tax))\n}\n"
	model := llmtest.New(
		bash(`sed -i 's/int(sum \(.*\))/int(math.Round(sum \1))/; 1a\\nimport "math"' total.go; rm old.txt`),
		write("total_test.go", "package shop\n\nimport \"testing\"\n\nfunc TestTotalIsRounded(t *testing.T) {\n\tif got := Total(999, 0.08); got != 1079 {\n\t\tt.Errorf(\"got %d\", got)\n\t}\n}\n"),
		llmtest.Say("Rounded."), llmtest.Say("Noted."))
	p := newPage(t, model)
	p.put("total.go", total)
	p.put("old.txt", "-- notes of the last release\n")
	p.run("a", "", "Round the total to the nearest cent")
	p.open("a")
	p.tap(".tabs a", "Changes")
	p.sees(".files", "3 files")
	p.sees("[data-path='old.txt'] summary", "deleted")
	p.tap("[data-path='total.go'] .added [data-now='7']", "")
	p.press("Round half to even, as the ledger does")
	p.shoot("changes")
	p.press(kb.Enter)
	p.sees(".comment", "Sent to the agent")
	_, err := p.api.Wait(p.ctx, "a")
	p.must(err)
	p.times(heard(model), "About total.go, line 7:\n> \treturn int(math.Round(sum * (1 + tax)))\n\nRound half to even", 1)

	p.tap("[data-path='total.go'] button", "Take back")
	p.tap("dialog button", "Take back")
	p.sees(".files", "2 files")
	p.equal([]string{p.file("total.go"), p.file("old.txt")}, []string{total, "(none)"})
	p.tap(".news button", "Undo")
	p.tap("dialog button", "Undo")
	p.sees(".files", "3 files")
	p.times(p.file("total.go"), "math.Round", 1)
	p.tap(".tabs a", "Conversation")
	p.sees(".remark", "total.go was put back")
	p.tap("button", "Rewind to here")
	p.sees("dialog .primary", "Rewind")
	p.shoot("rewind")
}

func TestAMentionInPastedTextStaysText(t *testing.T) {
	model := llmtest.Func(llmtest.Say("Heard."))
	p := newPage(t, model)
	p.put("typed.txt", "what was asked for")
	p.put("pasted.txt", "what was not")
	p.signIn()
	p.press("größer: ")
	p.eval(`((box) => (box.value += "see @pasted.txt ", box.dispatchEvent(new InputEvent("input", {inputType: "insertFromPaste"}))))(document.querySelector("#message"))`)
	p.press("and @typed.txt" + kb.Home + "a longer start, " + kb.Enter)
	for range 2 { // and again, once a rewind has given it back
		p.sees(".reply", "Heard.")
		p.times(heard(model), "what was asked for", 1)
		p.times(heard(model), "what was not", 0)
		p.tap("header button", "Rewind")
		p.tap("dialog button", "Rewind")
		p.gone(".reply", "Heard.")
		p.holds("a longer start, größer: see @pasted.txt and @typed.txt")
		p.press(kb.Enter)
	}
}

func TestABrowserWithoutSharedWorkersStillFollows(t *testing.T) {
	p := newPage(t, llmtest.Func(llmtest.Say("Heard.")))
	p.run("a", "", "go")
	p.signIn()
	p.eval("delete window.SharedWorker")
	p.visit("#/s/a")
	p.sees(".reply", "Heard.")
	p.prompt("a", "from elsewhere")
	p.sees(".message", "from elsewhere")
}
