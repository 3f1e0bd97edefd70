//go:build outside

package web_test

import (
	"bytes"
	"fmt"
	"image/png"
	"net/http"
	"regexp"
	"strconv"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/tools/web"
)

const form = `<!doctype html><meta charset=utf-8><title>Order</title><h1>Order</h1><img src="%[1]s/image">
<form method=post action=/thanks><label>Name <input name=name value=old></label>
<label>Size <select name=size><option>small<option>large</select></label>
<label><input type=checkbox name=gift> Gift</label><div style="height:2000px"></div>
<button onclick="return confirm('Sure?')">Send</button></form>
<script>console.log("ready"); fetch("%[1]s/fetch").catch(() => {}); new WebSocket("%[1]s/socket".replace("http", "ws"))</script>`

func TestAFormIsFilledInAndItsScreenshotReachesTheModel(t *testing.T) {
	other := decoy(t)
	url, hosts := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		switch r.URL.Path {
		case "/":
			fmt.Fprintf(w, form, other)
		case "/thanks":
			fmt.Fprintf(w, "<p>%s %s %s</p><a href=/more target=_blank>More</a>", r.FormValue("name"), r.FormValue("size"), r.FormValue("gift"))
		case "/away":
			http.Redirect(w, r, other, http.StatusFound)
		default:
			fmt.Fprint(w, `<body style="background:#f00">The end`)
		}
	})
	browser, stop := web.Browser(hosts)
	defer stop()
	expect(t, try(t, browser, args{"action": "read"}), true, "no page is open")
	if away := try(t, browser, args{"action": "open", "url": url + "/away"}); !regexp.MustCompile("denied by the test").MatchString(away.Text) {
		t.Fatal(away.Text)
	}
	page := try(t, browser, args{"action": "open", "url": url})
	t.Log(page.Text)
	expect(t, page, false, `heading "Order"`, "denied by the test")
	act := func(action, element, text string) hame.Output {
		found := regexp.MustCompile(`\[(\d+)\] ` + element).FindStringSubmatch(page.Text)
		if found == nil {
			t.Fatalf("no %s in\n%s", element, page.Text)
		}
		ref, _ := strconv.Atoi(found[1])
		page = try(t, browser, args{"action": action, "ref": ref, "text": text})
		return page
	}
	expect(t, act("type", `textbox "Name"`, "Åsa 東京"), false, `value="Åsa 東京"`)
	expect(t, act("type", `combobox "Size"`, "large"), false, `value="large"`)
	expect(t, act("click", `checkbox "Gift"`, ""), false, "checked")
	expect(t, act("click", `button "Send"`, ""), false, "Sure?", "Åsa 東京 large on")
	expect(t, act("click", `link "More"`, ""), false, "The end")
	expect(t, try(t, browser, args{"action": "console"}), false, "ready")
	expect(t, try(t, browser, args{"action": "click", "ref": 99999}), true, "read the page again")

	model := llmtest.New(llmtest.Call("browser", args{"action": "screenshot"}), llmtest.Say("Red."))
	if _, err := (&hame.Agent{Model: model, Tools: []hame.Tool{browser}}).Run(t.Context(), "Look."); err != nil {
		t.Fatal(err)
	}
	messages := model.Requests()[1].Messages
	parts := messages[len(messages)-1].Parts
	if len(parts) != 2 || parts[1].Kind != llm.KindImage {
		t.Fatalf("the model got %+v", parts)
	}
	image, err := png.Decode(bytes.NewReader(parts[1].Data))
	if err != nil {
		t.Fatal(err)
	}
	if r, g, _, _ := image.At(300, 300).RGBA(); r != 0xffff || g != 0 {
		t.Errorf("the page is not red: %v", image.At(300, 300))
	}
}
