package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	cdpnetwork "github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/hame/hame/internal/process/proxy"
	"github.com/hame/hame/internal/text"
)

const (
	maxConsole = 200
	maxNotes   = 10
	// A page has settled once it has been quiet so long, or at the latest.
	quietTime  = 200 * time.Millisecond
	settleTime = 5 * time.Second
)

// tab is a running browser with its one page.
type tab struct {
	ctx   context.Context
	close func() error
	url   string // The last that was on the web.
	asked map[string]bool

	mu      sync.Mutex
	grants  []grant
	console []string
	notes   []string
	lacking []*proxy.BlockedError // Told of, and not yet asked about.
	wanted  map[string]bool       // Hosts that the page itself asked for.
	blocked map[string]*proxy.BlockedError
	loading map[cdpnetwork.RequestID]bool
	active  time.Time
	popup   string
}

func findChromium() (string, error) {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome",
		"/Applications/Google Chrome.app/Contents/MacOS/Google Chrome", "/Applications/Chromium.app/Contents/MacOS/Chromium"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("no Chromium or Chrome is on PATH; install one, or use fetch")
}

func launch(ctx context.Context, hosts Hosts) (*tab, error) {
	program, err := findChromium()
	if err != nil {
		return nil, err
	}
	t := &tab{wanted: map[string]bool{}, asked: map[string]bool{}, blocked: map[string]*proxy.BlockedError{}, loading: map[cdpnetwork.RequestID]bool{}}
	gateway, err := proxy.Listen(hosts.dialer(t.granted, "the host has not been allowed; open a URL of it to ask for it"), t.refused)
	if err != nil {
		return nil, err
	}
	home, err := os.MkdirTemp("", "hame-browser-")
	if err != nil {
		return nil, errors.Join(err, gateway.Close())
	}
	allocator, release := chromedp.NewExecAllocator(context.Background(), options(program, gateway.URL(), home)...)
	quiet := func(string, ...any) {}
	var cancel context.CancelFunc
	t.ctx, cancel = chromedp.NewContext(allocator, chromedp.WithLogf(quiet), chromedp.WithErrorf(quiet))
	t.close = func() error {
		cancel()
		release()
		return errors.Join(gateway.Close(), os.RemoveAll(home))
	}
	defer context.AfterFunc(ctx, release)() // The first command's own context must outlive this call.
	if err = chromedp.Listen(t.ctx, t.hear); err == nil {
		_, err = chromedp.CallBrowser(t.ctx, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{Behavior: "deny"})
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("starting %s: %w", program, err), t.close())
	}
	messages := chromedp.Console(t.ctx)
	go func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			t.mu.Lock()
			t.console = append(t.console[max(0, len(t.console)-maxConsole+1):], text.Head(message.String(), 1000))
			t.mu.Unlock()
		}
	}()
	return t, nil
}

func options(program, gateway, home string) []chromedp.ExecAllocatorOption {
	return append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program), chromedp.WindowSize(1280, 900),
		chromedp.NoInheritEnv, chromedp.Env("PATH="+os.Getenv("PATH"), "HOME="+home),
		// Nothing may go round the proxy: not loopback, look-ups, QUIC or WebRTC.
		chromedp.ProxyServer(gateway), chromedp.Flag("proxy-bypass-list", "<-loopback>"),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("disable-quic", true),
		chromedp.Flag("webrtc-ip-handling-policy", "disable_non_proxied_udp"),
		chromedp.Flag("force-webrtc-ip-handling-policy", "disable_non_proxied_udp"),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("block-new-web-contents", true),
	)
}

func (t *tab) allow(g grant) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !slices.Contains(t.grants, g) {
		t.grants = append(t.grants, g)
	}
}

func (t *tab) granted() []grant {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.grants)
}

func (t *tab) refused(blocked *proxy.BlockedError) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.blocked) < maxConsole {
		t.blocked[hostName(blocked.Host)] = blocked
	}
}

// hear runs on the browser's own goroutine, and so must send no command.
func (t *tab) hear(event any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch e := event.(type) {
	case *cdpnetwork.EventRequestWillBeSent:
		if u, err := url.Parse(e.Request.URL); err == nil && len(t.wanted) < maxConsole {
			t.wanted[hostName(u.Hostname())] = true
		}
		t.loading[e.RequestID] = true
	case *cdpnetwork.EventLoadingFinished:
		delete(t.loading, e.RequestID)
	case *cdpnetwork.EventLoadingFailed:
		delete(t.loading, e.RequestID)
	case *page.EventWindowOpen:
		if e.UserGesture {
			t.popup = e.URL
		}
	case *page.EventJavascriptDialogOpening:
		if len(t.notes) < maxNotes {
			t.notes = append(t.notes, "A dialog was accepted: "+text.Line(e.Message, 300))
		}
		go chromedp.Call(t.ctx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: true})
	default:
		return
	}
	t.active = time.Now()
}

// settle waits for what an action set off. A link to a new window opens here.
func (t *tab) settle(ctx context.Context) error {
	for began := time.Now(); ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(quietTime / 4):
		}
		t.mu.Lock()
		popup, waited := t.popup, time.Since(began)
		settled := waited > settleTime || len(t.loading) == 0 && min(waited, time.Since(t.active)) > quietTime
		if t.popup = ""; settled {
			clear(t.loading) // Streams never finish, and must not hold up the next action.
		}
		t.mu.Unlock()
		if _, err := parseURL(popup); err == nil {
			if err := t.open(ctx, popup); err != nil {
				return err
			}
		} else if settled {
			return nil
		}
	}
}

// news tells of dialogs, and of the page's requests that were refused.
func (t *tab) news() (all string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, host := range slices.Sorted(maps.Keys(t.blocked)) {
		if why := t.blocked[host]; t.wanted[host] && len(t.notes) < maxNotes {
			t.lacking = append(t.lacking, why)
			t.notes = append(t.notes, why.Error())
		}
	}
	for _, note := range t.notes {
		all += "[" + note + "]\n"
	}
	t.notes = nil
	clear(t.blocked)
	clear(t.wanted)
	return all
}

// missed returns the refusals that news has told of since the last call.
func (t *tab) missed() (all []*proxy.BlockedError) {
	t.mu.Lock()
	defer t.mu.Unlock()
	all, t.lacking = t.lacking, nil
	return all
}

func (t *tab) consoleText() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return cmp.Or(strings.Join(t.console, "\n"), "The console is empty.")
}
