//go:build outside

package web_test

import (
	"context"
	"flag"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/hame/hame/client"
	"github.com/hame/hame/harness"
	"github.com/hame/hame/internal/frontend/server"
	"github.com/hame/hame/internal/service"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/sandbox"
	"github.com/hame/hame/session"
)

var screenshots = flag.String("screenshots", "", "a folder for pictures of the views")

func TestMain(m *testing.M) {
	sandbox.Main()
	os.Exit(m.Run())
}

type args = map[string]any

// page is Chromium in front of a server with a scripted model.
type page struct {
	testing.TB
	ctx   context.Context
	api   *client.Client
	store session.Store
	dir   string
}

func newPage(t testing.TB, model llm.Model) *page {
	top, _ := filepath.EvalSymlinks(t.TempDir())
	p := &page{TB: t, dir: top + "/shop"}
	p.must(os.Mkdir(p.dir, 0o755))
	env := map[string]string{"HOME": top + "/home", "HAME_HOME": top + "/home/.hame"}
	h, err := harness.New(harness.Config{Getenv: func(name string) string { return env[name] }, Model: model})
	p.must(err)
	policy := service.Policy{Options: harness.Options{Dir: p.dir}, Roots: service.Roots{p.dir}, Always: true}
	local := service.NewLocal(h, service.Config{Policy: policy})
	handler, err := server.New(server.Config{Service: local, Store: h.Store(), Policy: policy, Token: "open-sesame"})
	p.must(err)
	listener := httptest.NewServer(handler)
	p.api = &client.Client{URL: listener.URL, Token: "open-sesame"}
	p.store = h.Store()

	program, err := exec.LookPath("chromium")
	p.must(err)
	ctx, cancel := context.WithTimeout(context.Background(), 8*time.Minute)
	ctx, release := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.NoSandbox,
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	p.ctx, _ = chromedp.NewContext(ctx)
	t.Cleanup(func() {
		release()
		cancel()
		local.Drain(ctx)
		listener.CloseClientConnections()
		listener.Close()
	})
	p.do(chromedp.EmulateViewport(1360, 960))
	return p
}

func (p *page) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *page) do(steps ...chromedp.Action[chromedp.Void]) {
	p.Helper()
	p.must(chromedp.Do(p.ctx, steps...))
}

func (p *page) signIn() {
	p.do(chromedp.Navigate(p.api.URL + "/#token=" + p.api.Token))
	p.until(`!location.hash.includes("token") && document.querySelector("#message")`)
}

// run runs a prompt through the API, until it stops or asks.
func (p *page) run(name, mode, prompt string) {
	p.Helper()
	_, err := p.api.Create(p.ctx, client.Create{Name: name, Mode: mode, Message: &client.Message{Text: prompt}})
	p.must(err)
	_, err = p.api.Wait(p.ctx, name)
	p.must(err)
}

func (p *page) eval(script string) string {
	p.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[string]("String("+script+")"))
	p.must(err)
	return value
}

func (p *page) visit(route string) { p.eval("location.hash = " + strconv.Quote(route)) }

// until asks the page again and again: chromedp's own polling needs eval, which the
// page's policy forbids.
func (p *page) until(condition string) {
	p.Helper()
	for deadline := time.Now().Add(30 * time.Second); p.eval("!!("+condition+")") != "true"; time.Sleep(30 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.Fatalf("never true: %s\nThe page says: %.2000s", condition, p.eval("document.body.innerText"))
		}
	}
}

func find(selector, text string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%q)].find((e) => e.checkVisibility() && e.textContent.includes(%q))", selector, text)
}

func (p *page) sees(selector, text string) {
	p.Helper()
	p.until(find(selector, text))
}

func (p *page) click(selector, text string) {
	p.Helper()
	p.until(fmt.Sprintf("((e) => e && !e.matches(':disabled') && (e.click(), true))(%s)", find(selector, text)))
}

func (p *page) press(keys string) {
	p.Helper()
	p.do(chromedp.KeyEvent(keys))
}

// shoot checks that a view fits a desk and a phone, and with -screenshots keeps
// pictures of it in both themes.
func (p *page) shoot(name string) {
	p.Helper()
	for _, look := range []struct {
		name, theme   string
		width, height int64
	}{{"phone", "light", 390, 844}, {"dark", "dark", 1360, 1040}, {"light", "light", 1360, 1040}} {
		p.do(chromedp.EmulateViewport(look.width, look.height))
		p.eval(fmt.Sprintf("document.documentElement.dataset.theme = %q", look.theme))
		p.until(`[document.documentElement, ...document.querySelectorAll("main, .look, .conversation, .plot")].every((e) => e.scrollWidth <= e.clientWidth)`)
		if *screenshots != "" {
			// The folder's name is this machine's own.
			p.eval(fmt.Sprintf(`document.querySelectorAll(".facts span").forEach((e) => (e.textContent = e.textContent.replace(%q, "~/src/shop")))`, p.dir))
			image, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
			p.must(err)
			p.must(os.MkdirAll(*screenshots, 0o755))
			p.must(os.WriteFile(filepath.Join(*screenshots, name+"-"+look.name+".png"), image, 0o644))
		}
	}
}
