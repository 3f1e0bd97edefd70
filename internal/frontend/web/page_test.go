//go:build outside

package web_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/hame/hame"
	"github.com/hame/hame/client"
	"github.com/hame/hame/internal/feature/secrets"
	"github.com/hame/hame/internal/frontend/web"
	"github.com/hame/hame/internal/inspect/export"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
	"github.com/hame/hame/workflow"
)

func stall(ctx context.Context, _ *llm.Request) (*llm.Reply, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestAConversationByKeyboard(t *testing.T) {
	model := llmtest.New(
		llmtest.Call("write", args{"path": "a.txt", "content": "hello\n"}),
		llmtest.Call("ask_user", args{"question": "Which colour?"}),
		llmtest.Call("bash", args{"command": "echo live$((1+1)); sleep 60"}),
		llmtest.Say("It is **done**."))
	p := newPage(t, model)
	p.do(chromedp.Navigate(p.api.URL))
	p.until(`document.activeElement.id == "token"`)
	p.press("wrong" + kb.Enter)
	p.sees("[role=alert]", "did not accept")
	p.press(p.api.Token + kb.Enter)
	p.until(`document.activeElement.id == "message"`)
	p.eval(`document.querySelector("#mode").value = "ask"`)
	p.press("write a file" + kb.Enter)
	p.sees(".question .diff .added", "+hello")
	p.sees(".question", "rule:")
	p.sees(".guarded:enabled button", "Approve")
	p.shortcut("a")
	p.press(kb.Tab + kb.Tab + kb.Tab + kb.Tab + kb.Enter) // past the text, the diff and the arguments
	p.sees(".question", "Which colour?")
	p.sees(".composer button", "Answer")
	p.press("teal" + kb.Enter)
	p.sees(".question", "sleep 60")
	p.click("button", "Approve")
	p.sees(".call pre", "live2") // a delta, since the call has not ended
	p.press("turn left" + kb.Enter)
	p.sees(".message.waiting", "turn left")
	p.click("button", "Stop")
	p.holds("turn left")
	p.press(kb.Enter)
	p.sees(".reply strong", "done")
	var heard string
	for _, m := range model.Requests()[3].Messages {
		heard += m.Text()
	}
	if data, _ := os.ReadFile(p.dir + "/a.txt"); string(data) != "hello\n" || !strings.Contains(heard, "teal") || !strings.Contains(heard, "turn left") {
		t.Errorf("the file holds %q, and the model heard %q", data, heard)
	}
	p.shortcut("i")
	p.sees(".detail h3", "Step 4")
	p.press(kb.Home)
	p.sees(".detail .decision", "a.txt")
	p.click("button", "Rewind to before it")
	p.sees("dialog li", "a.txt")
	p.click("dialog button", "Rewind")
	p.click(".tabs a", "Conversation")
	p.sees(".remark", "Rewound")
	if _, err := os.Stat(p.dir + "/a.txt"); err == nil || p.eval(`document.querySelectorAll(".call").length`) != "0" {
		t.Error("the rewind left the file or its calls")
	}
}

func TestAWaitingMessageCanBeWithdrawn(t *testing.T) {
	p := newPage(t, llmtest.Func(stall))
	_, err := p.api.Create(p.ctx, client.Create{Name: "a", Message: &client.Message{Text: "go"}})
	p.must(err)
	_, err = p.api.Send(p.ctx, "a", client.Message{Text: "and then", As: "follow_up"})
	p.must(err)
	p.signIn()
	p.visit("#/s/a")
	p.sees(".message.waiting", "and then")
	p.click(".message.waiting button", "Withdraw")
	p.until(`!document.body.innerText.includes("and then")`)
	s, err := p.api.Cancel(p.ctx, "a")
	p.must(err)
	if s.Queued != 0 {
		t.Errorf("the queue holds %v", s.Queue)
	}
}

func TestAnApprovalNamesItsRuleOnce(t *testing.T) {
	p := newPage(t, llmtest.New(llmtest.Call("bash", args{"command": "touch a"})))
	_, err := p.api.Create(p.ctx, client.Create{Name: "a", Ask: []string{"Bash(touch *)"}, Message: &client.Message{Text: "go"}})
	p.must(err)
	p.signIn()
	p.visit("#/s/a")
	p.sees(".question", "needs approval")
	if said := p.eval(find(".question p", "needs approval") + ".textContent"); strings.Count(said, "Bash(touch *)") != 1 {
		t.Errorf("it says %q", said)
	}
}

// openExport opens the exported file of a session.
func (p *page) openExport(id string) {
	var out bytes.Buffer
	p.must(web.Export(export.Source{Store: p.store, ID: id, Redact: secrets.New("").Export}, p.ctx, &out))
	path := p.TempDir() + "/export.html"
	p.must(os.WriteFile(path, out.Bytes(), 0o600))
	p.do(chromedp.Navigate("file://" + path))
}

func TestAWorkflowShowsItsStepsAndNoContext(t *testing.T) {
	p := newPage(t, llmtest.New())
	writer := &hame.Agent{Model: llmtest.New(llmtest.Say("A draft."))}
	w := &workflow.Workflow[string, string]{Name: "w", Func: func(f *workflow.Flow, topic string) (string, error) {
		return workflow.Agent[string](f, "write", writer, topic)
	}}
	_, _, err := w.Run(p.ctx, p.store, "w", "tides")
	p.must(err)
	p.openExport("w")
	p.sees(".timeline", "write tides")
	p.sees(".decision", "A draft.")
	if shown := p.eval(`document.body.innerText`); strings.Contains(shown, "Context") || strings.Contains(shown, "What went in") {
		t.Errorf("it shows a request that was never made:\n%s", shown)
	}
	p.click(".decision a", "Inspect the subagent")
	p.sees(".detail", "What went in")
}

func TestHostileTextStaysText(t *testing.T) {
	const hostile = `</script><img id=x src=x onerror=window.hit=1><script>window.hit=1</script> [a](javascript:window.hit=1) ![b](http://127.0.0.1/b.png)`
	p := newPage(t, llmtest.New(
		llmtest.Call("read", args{"path": "page.html"}), llmtest.Call("<b id=x>", args{hostile: hostile}),
		llmtest.Say(hostile+"\n\n- "+hostile+"\n\n|"+hostile+"|\n|-|\n\n"+strings.Repeat("[*`", 20000)),
		llmtest.Call("write", args{"path": "<i id=x>", "content": hostile + "\u202e"})))
	p.must(os.WriteFile(p.dir+"/page.html", []byte(hostile), 0o644))
	p.run("a", "ask", hostile)
	inert := func() {
		t.Helper()
		if found := p.eval(`window.hit || document.querySelector("#x, img, a[href^=javascript]")?.outerHTML`); found != "undefined" {
			t.Errorf("text became markup: %s", found)
		}
	}
	p.signIn()
	p.click(".sessions a", "onerror")
	p.sees(".reply li", "<script>")
	p.press("go on" + kb.Enter)
	p.sees(".question .diff", `\u{202e}`)
	inert()
	p.visit("#/s/a/inspector")
	p.click("[role=option]", "page.html")
	p.sees(".decision", "onerror")
	inert()
	if p.eval(`(() => { try { document.body.innerHTML = "<p>" } catch { return "refused" } })()`) != "refused" {
		t.Error("the page's policy lets a string become markup")
	}
	p.openExport("a")
	p.sees("h1", "</script>")
	p.sees(".detail", "Step 4")
	inert()
}

func TestALongSessionKeepsThePageSmall(t *testing.T) {
	p := newPage(t, llmtest.New(llmtest.Say("first")))
	p.run("long", "", "go")
	log, err := session.Open(p.ctx, p.store, "long")
	for err != nil && p.ctx.Err() == nil { // until the server has let go
		log, err = session.Open(p.ctx, p.store, "long")
	}
	for step := 2; step <= 3000; step++ {
		reply := llm.Reply{Message: &llm.Message{Role: llm.RoleAssistant, Parts: []llm.Part{llm.Text(fmt.Sprintf("reply %d.", step))}}}
		p.must(log.Append(p.ctx, session.FromModel, &session.Requested{Step: step}, &session.Replied{Reply: reply}))
	}
	p.must(log.Close())
	p.signIn()
	p.visit("#/s/long")
	p.sees(".reply", "reply 3000.")
	p.click("button", "Show earlier")
	p.sees(".reply", "reply 2650.")
	p.visit("#/s/long/inspector")
	p.sees(".detail h3", "Step 3000")
	p.until(`document.querySelectorAll("*").length < 6000`)
	p.shoot("long")
}

// story has a subagent, an edit and enough reading to be compacted.
func story() *llmtest.Model {
	var turns []llmtest.Turn
	for _, name := range strings.Fields("cart price tax coupon order invoice refund stock ledger report") {
		turns = append(turns, llmtest.Call("read", args{"path": name + ".go"}))
	}
	fix := llmtest.Call("edit", args{"path": "total.go", "old": "\treturn int(sum * (1 + tax))", "new": "\treturn int(math.Round(sum * (1 + tax)))"})
	turns = append(turns,
		llmtest.Call("task", args{"prompt": "Find every caller of Total"}), llmtest.Call("search", args{"pattern": "Total"}), llmtest.Say("Only the checkout calls it."),
		llmtest.Call("bash", args{"command": "grep -n sum total.go"}), llmtest.Call("read", args{"path": "total.go"}), fix,
		llmtest.Say("The total was **cut off** rather than rounded, so some carts came out a cent short.\n\n- `Total` now rounds to the nearest cent\n- Only the checkout calls it\n\n| Cart | Before | After |\n|---|---|---|\n| 3 × 3.33 | 10.78 | 10.79 |\n\n```go\nreturn int(math.Round(sum * (1 + tax)))\n```"),
		stall,
		llmtest.Call("read", args{"path": "total.go"}),
		llmtest.Call("edit", args{"path": "total.go", "old": "// Total is in cents.", "new": "// Total is in cents, rounded to the nearest.\n// The tax is a fraction, such as 0.08."}))
	model := llmtest.New(turns...)
	model.Facts.Window = 16000
	model.Facts.Price = &llm.Price{Input: 3, Output: 15}
	return model
}

func TestViews(t *testing.T) {
	p := newPage(t, story())
	for i, name := range strings.Fields("cart price tax coupon order invoice refund stock ledger report") {
		p.must(os.WriteFile(p.dir+"/"+name+".go", []byte(strings.Repeat("// The "+name+" keeps amounts in cents, and never as a float.\n", 60+i*7%25)), 0o644))
	}
	p.must(os.WriteFile(p.dir+"/total.go", []byte("package shop\n\n// Total is in cents.\nfunc Total(sum, tax float64) int {\n\treturn int(sum * (1 + tax))\n}\n"), 0o644))
	p.run("cent", "", "Some carts are a cent short at checkout. Find out why, and fix it.")
	p.signIn()
	p.shoot("start")
	p.press("Update the changelog" + kb.Enter)
	p.sees(".working", "Working")
	p.run("doc", "ask", "Document how totals are rounded")
	p.visit("#/s/doc")
	p.sees(".question .added", "nearest")
	p.sees(".sessions", "waiting")
	p.shoot("approval")
	p.visit("#/s/cent")
	p.sees(".reply td", "10.79")
	p.shoot("conversation")
	p.visit("#/s/cent/inspector")
	p.sees(".tree a", "Find every caller")
	p.until(`document.querySelector(".bar .compaction") && document.querySelector(".bar .break")`)
	p.eval(`document.querySelector(".timeline .compaction").click()`)
	p.sees(".detail .callout", "Cache break")
	p.sees(".detail .exit", "by rule")
	p.typeInto(".find input", "The coupon keeps")
	p.sees(".answer", "masked by the rule")
	p.shoot("inspector")
	p.openExport("cent")
	p.sees(".detail", "What went in")
	p.shoot("export")
	p.click(".tree a", "Find every caller")
	p.sees(".detail", "Only the checkout")
}
