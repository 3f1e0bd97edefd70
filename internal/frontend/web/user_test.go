//go:build outside

package web_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"

	"github.com/chromedp/chromedp"

	"github.com/hame/hame/client"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

// network stands between the browser and the server.
type network struct {
	server http.Handler
	// losing has commands carried out and their replies lost, and down has them not arrive.
	// Either also keeps a new stream from opening.
	losing, down atomic.Bool
	streams      atomic.Int64
}

func (n *network) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	command := r.Method == http.MethodPost
	stream := r.URL.Path == "/v1/events"
	if command && n.losing.Load() {
		n.server.ServeHTTP(httptest.NewRecorder(), r)
	}
	if (command || stream) && (n.losing.Load() || n.down.Load()) {
		panic(http.ErrAbortHandler)
	}
	if stream {
		n.streams.Add(1)
		defer n.streams.Add(-1)
	}
	n.server.ServeHTTP(w, r)
}

func bash(command string) llmtest.Turn { return llmtest.Call("bash", args{"command": command}) }

func write(path, content string) llmtest.Turn {
	return llmtest.Call("write", args{"path": path, "content": content})
}

// when holds a turn back until the channel gives way.
func when(open <-chan struct{}, turn llmtest.Turn) llmtest.Turn {
	return func(ctx context.Context, req *llm.Request) (*llm.Reply, error) {
		select {
		case <-open:
			return turn(ctx, req)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// heard is the text of the model's last request.
func heard(model *llmtest.Model) (all string) {
	requests := model.Requests()
	for _, m := range requests[len(requests)-1].Messages {
		all += m.Text() + "\n"
	}
	return all
}

func (p *page) open(id string) {
	p.Helper()
	p.signIn()
	p.visit("#/s/" + id)
	p.sees(".facts", "mode")
}

func (p *page) reload() {
	p.Helper()
	p.eval("window.stale = true")
	p.do(chromedp.Reload())
	p.until(`!window.stale && document.querySelector("#message")`)
}

// newTab opens another tab of the same Chromium.
func (p *page) newTab() *page {
	tab := *p
	ctx, cancel := chromedp.NewContext(p.ctx)
	p.Cleanup(cancel)
	tab.ctx = ctx
	tab.browser = chromium{ctx}
	return &tab
}

// prompt sends a message from elsewhere, and waits for its run.
func (p *page) prompt(id, text string) {
	p.Helper()
	_, err := p.api.Send(p.ctx, id, client.Message{Text: text})
	p.must(err)
	_, err = p.api.Wait(p.ctx, id)
	p.must(err)
}

// centre waits for an element, and returns its middle.
func (p *page) centre(selector, text string) (x, y float64) {
	p.Helper()
	p.sees(selector, text)
	at := p.eval(fmt.Sprintf(`((e) => (e.scrollIntoView({block: "nearest"}), e = e.getBoundingClientRect(), [e.x + e.width / 2, e.y + e.height / 2]))(%s)`, find(selector, text)))
	_, err := fmt.Sscanf(at, "%g,%g", &x, &y)
	p.must(err)
	return x, y
}

// tap clicks with the real mouse, once the element can be used.
func (p *page) tap(selector, text string) {
	p.Helper()
	p.must(p.browser.mouse(p.centre(":is("+selector+"):not(:disabled)", text)))
}

func (p *page) shortcut(key string) {
	p.Helper()
	p.do(chromedp.KeyEvent(key, chromedp.KeyModifiers(chromedp.ModifierAlt)))
}

// holds waits until the message box has exactly this text.
func (p *page) holds(text string) {
	p.Helper()
	p.until(fmt.Sprintf(`document.querySelector("#message").value === %q`, text))
}

func (p *page) gone(selector, text string) {
	p.Helper()
	p.until("!" + find(selector, text))
}

func (p *page) put(path, content string) {
	p.must(os.WriteFile(p.dir+"/"+path, []byte(content), 0o644))
}

// file returns a file's content, or "(none)".
func (p *page) file(path string) string {
	data, err := os.ReadFile(p.dir + "/" + path)
	if err != nil {
		return "(none)"
	}
	return string(data)
}

// approvals counts the answers of yes in a session's log.
func (p *page) approvals(id string) (n int) {
	for e, err := range p.store.Read(p.ctx, id, 0) {
		p.must(err)
		if answered, ok := e.Data.(*session.Answered); ok && answered.Allow {
			n++
		}
	}
	return n
}

func (p *page) sessions() []session.Summary {
	all, err := p.api.List(p.ctx)
	p.must(err)
	return all
}

func (p *page) equal(got, want any) {
	p.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		p.Fatalf("got %q, want %q", fmt.Sprint(got), fmt.Sprint(want))
	}
}

// times checks how often a text holds a piece.
func (p *page) times(text, piece string, want int) {
	p.Helper()
	if got := strings.Count(text, piece); got != want {
		p.Fatalf("%q stands %d times, not %d, in:\n%s", piece, got, want, text)
	}
}
