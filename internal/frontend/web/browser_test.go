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

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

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

// browser is what a user has: an address bar, keys and a mouse.
type browser interface {
	navigate(url string) error
	evaluate(script string) (string, error)
	keys(text string) error
	mouse(x, y float64) error
}

// chromium is a tab.
type chromium struct{ ctx context.Context }

func (c chromium) navigate(url string) error { return chromedp.Do(c.ctx, chromedp.Navigate(url)) }
func (c chromium) mouse(x, y float64) error  { return chromedp.Do(c.ctx, chromedp.MouseClickXY(x, y)) }
func (c chromium) evaluate(script string) (string, error) {
	return chromedp.Run(c.ctx, chromedp.Evaluate[string](script))
}

// keys sends each character with its key, as a keyboard does. Sent apart, it would be
// typed even if the page had taken the key.
func (c chromium) keys(text string) error {
	for _, r := range text {
		events := kb.Encode(r)
		down, up := events[0], events[len(events)-1]
		down.Text = events[1].Text
		for _, event := range []*input.DispatchKeyEventParams{down, up} {
			if _, err := chromedp.Call(c.ctx, input.DispatchKeyEvent, *event); err != nil {
				return err
			}
		}
	}
	return nil
}

// page is a browser in front of a server with a scripted model.
type page struct {
	testing.TB
	ctx     context.Context
	api     *client.Client
	store   session.Store
	dir     string
	browser browser
	network *network
}

// newSite is a page that still lacks its browser.
func newSite(t testing.TB, model llm.Model) *page {
	if test, ok := t.(*testing.T); ok {
		test.Parallel() // A test mostly waits, for the page's guards and timers.
	}
	top, _ := filepath.EvalSymlinks(t.TempDir())
	ctx, cancel := context.WithTimeout(context.Background(), 8*time.Minute)
	p := &page{TB: t, ctx: ctx, dir: top + "/shop"}
	p.must(os.Mkdir(p.dir, 0o755))
	env := map[string]string{"HOME": top + "/home", "HAME_HOME": top + "/home/.hame"}
	h, err := harness.New(harness.Config{Getenv: func(name string) string { return env[name] }, Model: model})
	p.must(err)
	policy := service.Policy{Options: harness.Options{Dir: p.dir}, Roots: service.Roots{p.dir}, Always: true}
	local := service.NewLocal(h, service.Config{Policy: policy})
	handler, err := server.New(server.Config{Service: local, Store: h.Store(), Policy: policy, Token: "open-sesame"})
	p.must(err)
	p.network = &network{server: handler}
	listener := httptest.NewServer(p.network)
	p.api = &client.Client{URL: listener.URL, Token: "open-sesame"}
	p.store = h.Store()
	t.Cleanup(func() {
		cancel()
		local.Drain(ctx)
		listener.CloseClientConnections()
		listener.Close()
	})
	return p
}

func newPage(t testing.TB, model llm.Model) *page {
	p := newSite(t, model)
	program, err := exec.LookPath("chromium")
	p.must(err)
	ctx, release := chromedp.NewExecAllocator(p.ctx, append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.NoSandbox,
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	p.ctx, _ = chromedp.NewContext(ctx)
	p.browser = chromium{p.ctx}
	t.Cleanup(release)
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
	p.must(p.browser.navigate(p.api.URL + "/#token=" + p.api.Token))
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
	value, err := p.browser.evaluate("String(" + script + ")")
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
	p.must(p.browser.keys(keys))
}

// shoot checks that a view fits a desk and a phone, and with -screenshots keeps
// pictures of it in both themes.
func (p *page) shoot(name string) {
	p.Helper()
	for _, look := range []struct {
		name, theme   string
		width, height int64
	}{{"phone-light", "light", 390, 844}, {"phone-dark", "dark", 390, 844}, {"dark", "dark", 1360, 1040}, {"light", "light", 1360, 1040}} {
		p.do(chromedp.EmulateViewport(look.width, look.height))
		p.eval(fmt.Sprintf("document.documentElement.dataset.theme = %q", look.theme))
		p.until(`[document.documentElement, ...document.querySelectorAll("main, .look, .changes, .question .body, dialog, .conversation, .plot")].every((e) => e.scrollWidth <= e.clientWidth)`)
		if *screenshots != "" {
			p.until(`!document.querySelector(".guarded:disabled") && !document.getAnimations().some((a) => a instanceof CSSTransition)`)
			// The folder's name is this machine's own.
			p.eval(fmt.Sprintf(`document.querySelectorAll(".facts span").forEach((e) => (e.textContent = e.textContent.replace(%q, "~/src/shop")))`, p.dir))
			image, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
			p.must(err)
			p.must(os.MkdirAll(*screenshots, 0o755))
			p.must(os.WriteFile(filepath.Join(*screenshots, name+"-"+look.name+".png"), image, 0o644))
		}
	}
}
