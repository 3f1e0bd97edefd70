package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/hame/hame"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

const actionTime = 45 * time.Second

type browserArgs struct {
	Action, URL, Text string
	Ref, Offset       int
	Enter             bool
}

type browser struct {
	hosts Hosts

	mu     sync.Mutex
	tab    *tab
	closed bool
}

// Browser returns the tool that drives the Chromium found on PATH, in a fresh
// profile, from its first call until stop. All its traffic is judged by hosts.
func Browser(hosts Hosts) (tool hame.Tool, stop func() error) {
	b := &browser{hosts: hosts}
	return hame.Tool{
		Name: "browser",
		Description: "Use a real browser, for pages that need scripts, forms or a look. " +
			"open, read, click and type return the page's outline, where [N] is an element's ref.",
		Schema: json.RawMessage(`{"type":"object","properties":{` +
			`"action":{"type":"string","enum":["open","read","click","type","screenshot","console"]},` +
			`"url":{"type":"string"},"ref":{"type":"integer"},` +
			`"text":{"type":"string","description":"Replaces the field's text, or picks an option"},` +
			`"enter":{"type":"boolean","description":"Press Enter after typing"},` +
			`"offset":{"type":"integer","description":"To read on in a cut outline"}},"required":["action"]}`),
		Access: b.access,
		Run:    b.run,
	}, b.stop
}

var errNoPage = errors.New(`no page is open; use the action "open" with a url first`)

func (b *browser) access(c *hame.Call) ([]session.Access, error) {
	in, err := hame.Args[browserArgs](c)
	if err != nil {
		return nil, err
	}
	if in.Action == "open" {
		return network(in.URL)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.tab == nil:
		return nil, errNoPage
	case in.Action != "click" && in.Action != "type":
		return []session.Access{{Kind: session.Internal, Target: "browser"}}, nil
	case in.Ref <= 0:
		return nil, fmt.Errorf("%s needs the ref of an element, as the outline shows it", in.Action)
	}
	return network(b.tab.url) // Either may send something to the site.
}

func (b *browser) stop() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
	return b.drop()
}

func (b *browser) drop() (err error) {
	if b.tab != nil {
		err = b.tab.close()
	}
	b.tab = nil
	return err
}

func (b *browser) run(ctx context.Context, c *hame.Call) (hame.Output, error) {
	in, err := hame.Args[browserArgs](c)
	if err != nil {
		return hame.Output{}, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	out, err := b.act(ctx, c, in)
	for b.tab != nil && b.tab.askAboutBlocked(ctx, c, b.hosts) {
		if in.Action != "open" { // A click may not be safe to repeat.
			out.Text += "\n[The user has now allowed the blocked hosts. Open the page again to use them.]"
			break
		}
		out, err = b.act(ctx, c, in)
	}
	return out, err
}

func (b *browser) act(ctx context.Context, c *hame.Call, in browserArgs) (_ hame.Output, err error) {
	ctx, cancel := context.WithTimeout(ctx, actionTime)
	defer cancel()
	if b.tab == nil {
		if in.Action != "open" || b.closed {
			return hame.Output{}, errNoPage
		}
		if b.tab, err = launch(ctx, b.hosts); err != nil {
			return hame.Output{}, err
		}
	}
	t := b.tab
	bounded, stop := context.WithCancel(t.ctx)
	defer stop()
	defer context.AfterFunc(ctx, stop)()
	out, err := t.perform(bounded, c, in)
	if out.Origin = session.FromWeb; t.url != "" {
		if u, err := url.Parse(t.url); err == nil {
			out.Origin = session.FromWeb.Named(u.Hostname())
		}
	}
	if err != nil && (t.ctx.Err() != nil || errors.Is(ctx.Err(), context.DeadlineExceeded)) {
		return out, errors.Join(errors.New("the browser stopped answering and was closed; open the page again"), b.drop())
	}
	return out, err
}

func (t *tab) perform(ctx context.Context, c *hame.Call, in browserArgs) (hame.Output, error) {
	var err error
	switch in.Action {
	case "screenshot":
		image, err := chromedp.Run(ctx, chromedp.CaptureScreenshot())
		if err != nil {
			return hame.Output{}, err
		}
		return hame.Output{Text: "[A screenshot of " + t.url + "]", Media: []llm.Part{llm.Image("image/png", image)}}, nil
	case "console":
		return paged(c, "", t.consoleText(), in.Offset), nil
	case "open":
		var u *url.URL
		if u, err = judgedURL(c); err == nil {
			t.allow(grantOf(c, u))
			err = t.open(ctx, u.String())
		}
	case "click":
		err = t.click(ctx, in.Ref)
	case "type":
		err = t.fill(ctx, in)
	}
	if err == nil && in.Action != "read" {
		err = t.settle(ctx)
	}
	if err != nil {
		return hame.Output{Text: t.news()}, err
	}
	outline, err := t.outline(ctx)
	return paged(c, t.news()+"["+t.url+"]\n", outline, in.Offset), err
}
