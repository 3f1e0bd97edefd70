//go:build outside

package web_test

import (
	"bytes"
	"fmt"
	"image/png"
	"net/http"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/session"
	"github.com/hame/hame/tools/web"
)

const app = `<!doctype html><meta charset=utf-8><title>App</title>
<meta http-equiv="Content-Security-Policy" content="script-src 'unsafe-inline'">
<style>@media (max-width: 500px) { #wide { display: none } }</style>
<p id=wide>Wide layout</p><p id=late hidden>Loaded   at last</p><p id=heard></p>
<form action=/sent><label>Name <input name=name value=old></label><label>Town <input name=town></label><button>Send</button></form>
<script>onkeydown = e => { if (e.key === "Escape") heard.textContent = "Escape was pressed" }</script>`

// openApp returns the browser at the page, and the page's outline.
func openApp(t *testing.T) (hame.Tool, string) {
	url, hosts := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		if r.URL.Path == "/" {
			fmt.Fprint(w, app)
		} else {
			fmt.Fprintf(w, "<p>Got %s of %s</p>", r.FormValue("name"), r.FormValue("town"))
		}
	})
	browser, stop := web.Browser(hosts)
	t.Cleanup(func() { stop() })
	return browser, try(t, browser, args{"action": "open", "url": url}).Text
}

func script(source string) args { return args{"action": "script", "script": source} }

func TestTheBrowserWaitsForTextASelectorOrSomeTime(t *testing.T) {
	browser, _ := openApp(t)
	expect(t, try(t, browser, args{"action": "wait", "selector": "#late", "seconds": 0.2}), true, "did not show", "Wide layout")
	expect(t, try(t, browser, args{"action": "wait", "selector": "p["}), true, "not a valid selector")
	expect(t, try(t, browser, args{"action": "wait"}), true, "needs text")
	expect(t, try(t, browser, args{"action": "wait", "seconds": 0.1}), false, "Wide layout")
	try(t, browser, script(`setTimeout(() => late.hidden = false, 900)`))
	expect(t, try(t, browser, args{"action": "wait", "selector": "#late", "text": "Loaded at last"}), false, "Loaded at last")
	try(t, browser, script(`setTimeout(() => location = "/sent?name=A&town=B", 900)`))
	expect(t, try(t, browser, args{"action": "wait", "text": "Got A of B"}), false, "Got A of B", "/sent")
}

func TestTheBrowserPressesKeys(t *testing.T) {
	browser, outline := openApp(t)
	ref, _ := strconv.Atoi(regexp.MustCompile(`\[(\d+)\] textbox "Name"`).FindStringSubmatch(outline)[1])
	expect(t, try(t, browser, args{"action": "press", "keys": "Escape"}), false, "Escape was pressed")
	expect(t, try(t, browser, args{"action": "press", "ref": ref, "keys": "z Hyperspace"}), true, "no key was pressed")
	keys := "Control+a Backspace Shift+a Space é + Tab x ArrowLeft y Enter"
	expect(t, try(t, browser, args{"action": "press", "ref": ref, "keys": keys}), false, "Got A é+ of yx")
}

func TestASelectorOfOneElementStandsInForItsRef(t *testing.T) {
	browser, _ := openApp(t)
	expect(t, try(t, browser, args{"action": "click", "selector": "input"}), true, "matches 2 visible")
	expect(t, try(t, browser, args{"action": "click", "selector": "#late"}), true, "matches 0 visible")
	expect(t, try(t, browser, args{"action": "click", "selector": "p["}), true, "not a valid selector")
	expect(t, try(t, browser, args{"action": "click", "selector": "button", "ref": 1}), true, `does not take "selector"`)
	expect(t, try(t, browser, args{"action": "type", "selector": "[name=name]", "text": "Ann"}), false, `value="Ann"`)
	expect(t, try(t, browser, args{"action": "press", "selector": "[name=town]", "keys": "x"}), false, `value="x"`)
	expect(t, try(t, browser, args{"action": "click", "selector": "button"}), false, "Got Ann of x")
}

func TestAScriptGivesItsLastValueOrItsError(t *testing.T) {
	browser, _ := openApp(t)
	for source, want := range map[string]string{
		`const n = 6; n * 7`: "42", `const n = document.title; n`: "App", `null`: "null", `undefined`: "undefined", `""`: `""`, `0/0`: "NaN", `false`: "false",
		`({a: [1, "é"]})`:                          `{"a":[1,"é"]}`,
		`await Promise.resolve(1) + 1`:             "2",
		`fetch("/sent").then(r => r.status)`:       "200",
		`document.querySelector("#wide")`:          `<p id="wide">Wide layout</p>`,
		`document.querySelectorAll("form button")`: `["<button>Send</button>"]`,
	} {
		if out := try(t, browser, script(source)); out.Failed || out.Text != want || out.Origin.Kind() != session.FromWeb {
			t.Errorf("%s gave %+v, want %s", source, out, want)
		}
	}
	expect(t, try(t, browser, script(`missing.x`)), true, "missing is not defined")
	expect(t, try(t, browser, script(`Promise.reject("refused")`)), true, "refused")
	expect(t, try(t, browser, script(`window`)), true, "circular")
	expect(t, try(t, browser, script(`"x".repeat(1e6)`)), false, "Cut at byte")
	expect(t, try(t, browser, script(fmt.Sprintf(`await fetch(%q).catch(() => "failed")`, decoy(t)))), false, "denied by the test")
}

func TestAScriptDoesNotRunOnceThePageHasLeftItsSite(t *testing.T) {
	browser, _ := openApp(t)
	try(t, browser, script(`location = "about:blank"`))
	expect(t, try(t, browser, script(`1`)), true, "has moved")
}

func TestScriptsAndKeysAreJudgedAsAClickIs(t *testing.T) {
	browser, _ := openApp(t)
	access := func(given string) []session.Access {
		all, err := browser.Access(&hame.Call{Args: []byte(given)})
		if err != nil {
			t.Fatal(err)
		}
		return all
	}
	click := access(`{"action":"click","ref":1}`)
	for _, given := range []string{`{"action":"script","script":"1"}`, `{"action":"press","keys":"Enter"}`} {
		if got := access(given); click[0].Kind != session.Network || !reflect.DeepEqual(got, click) {
			t.Errorf("%s declares %v, and a click %v", given, got, click)
		}
	}
	expect(t, try(t, browser, args{"action": "wait", "seconds": 1, "script": "1"}), true, `does not take "script"`)
	expect(t, try(t, browser, args{"action": "resize", "width": 400}), true, `needs the argument "height"`)
}

func TestTheBrowserChangesItsSize(t *testing.T) {
	browser, _ := openApp(t)
	narrow := try(t, browser, args{"action": "resize", "width": 400, "height": 700})
	if narrow.Failed || strings.Contains(narrow.Text, "Wide layout") {
		t.Errorf("got %s", narrow.Text)
	}
	size, err := png.DecodeConfig(bytes.NewReader(try(t, browser, args{"action": "screenshot"}).Media[0].Data))
	if err != nil || size.Width != 400 || size.Height != 700 {
		t.Errorf("the screenshot is %+v, %v", size, err)
	}
}
