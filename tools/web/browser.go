package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/model/arguments"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

const actionTime = 45 * time.Second

type browserArgs struct {
	Action   string  `json:"action"`
	URL      string  `json:"url,omitempty"`
	Text     string  `json:"text,omitempty"`
	Selector string  `json:"selector,omitempty"`
	Keys     string  `json:"keys,omitempty"`
	Script   string  `json:"script,omitempty"`
	Ref      int     `json:"ref,omitempty"`
	Offset   int     `json:"offset,omitempty"`
	Width    int64   `json:"width,omitempty"`
	Height   int64   `json:"height,omitempty"`
	Enter    bool    `json:"enter,omitempty"`
	Seconds  float64 `json:"seconds,omitempty"`
}

// check refuses a call that lacks an argument, or has one that its action would ignore.
func (in browserArgs) check() error {
	type rule struct{ needs, takes string }
	element := "ref"
	if in.Ref == 0 && in.Selector != "" {
		element = "selector"
	}
	action := map[string]rule{
		"open": {needs: "url"}, "click": {needs: element}, "type": {needs: element, takes: "text enter"}, "press": {needs: "keys", takes: element},
		"wait": {takes: "text selector seconds"}, "script": {needs: "script"}, "resize": {needs: "width height"},
	}[in.Action]
	var given map[string]any
	encoded, _ := json.Marshal(in) // Both steps have only plain values.
	_ = json.Unmarshal(encoded, &given)
	for name := range strings.FieldsSeq(action.needs) {
		if given[name] == nil {
			return fmt.Errorf("the action %q needs the argument %q", in.Action, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(strings.Fields("action offset "+action.needs+" "+action.takes), name) {
			return fmt.Errorf("the action %q does not take %q; leave it out, or use it in a call of its own", in.Action, name)
		}
	}
	return nil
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
	tool = hame.Tool{
		Name: "browser",
		Description: "Use a real browser, for pages that need scripts, forms or a look. " +
			"Most actions return the page's outline, where [N] is an element's ref; a selector can stand in for it. " +
			"wait ends when text or selector shows, or without them after seconds.",
		Schema: json.RawMessage(`{"type":"object","properties":{` +
			`"action":{"type":"string","enum":["open","read","click","type","press","wait","script","resize","screenshot","console"]},` +
			`"url":{"type":"string"},"ref":{"type":"integer"},` +
			`"text":{"type":"string","description":"type: replaces the field's text, or picks an option"},` +
			`"enter":{"type":"boolean","description":"Press Enter after typing"},` +
			`"keys":{"type":"string","description":"press: such as \"Escape\" or \"Control+a Backspace\", in ref if given"},` +
			`"selector":{"type":"string","description":"CSS"},"seconds":{"type":"number","minimum":0,"maximum":30},` +
			`"script":{"type":"string","description":"JavaScript to run in the page; gives its last expression, and may await"},` +
			`"width":{"type":"integer","minimum":0,"maximum":4000},"height":{"type":"integer","minimum":0,"maximum":4000},` +
			`"offset":{"type":"integer","description":"To read on in a cut outline"}},"required":["action"]}`),
		Access: b.access,
		Run:    b.run,
	}
	tool.Translate = arguments.Translator(tool.Schema, arguments.Aliases{"key": arguments.Rename("keys")})
	return tool, b.stop
}

var errNoPage = errors.New(`no page is open; use the action "open" with a url first`)

func (b *browser) access(c *hame.Call) ([]session.Access, error) {
	in, err := hame.Args[browserArgs](c)
	if err != nil {
		return nil, err
	}
	if err := in.check(); err != nil {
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
	case slices.Contains([]string{"read", "wait", "resize", "screenshot", "console"}, in.Action):
		return []session.Access{{Kind: session.Internal, Target: "browser"}}, nil
	}
	return network(b.tab.url) // All others may send something to the site.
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
	if in.Selector != "" && in.Action != "wait" {
		if in.Ref, err = locate(ctx, in.Selector); err != nil {
			return hame.Output{}, err
		}
	}
	missing := ""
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
	case "press":
		err = t.press(ctx, in)
	case "resize":
		err = chromedp.Do(ctx, chromedp.EmulateViewport(in.Width, in.Height))
	case "wait":
		missing, err = t.wait(ctx, in)
	case "script":
		return t.script(ctx, c, in)
	}
	if err == nil && in.Action != "read" {
		err = t.settle(ctx)
	}
	if err != nil {
		return hame.Output{Text: t.news()}, err
	}
	outline, err := t.outline(ctx)
	out := paged(c, missing+t.news()+"["+t.url+"]\n", outline, in.Offset)
	out.Failed = missing != ""
	return out, err
}
