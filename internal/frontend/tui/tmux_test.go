//go:build outside

package tui_test

import (
	"cmp"
	"flag"
	"fmt"
	"html"
	"image/color"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	uv "github.com/charmbracelet/ultraviolet"

	"github.com/hame/hame/internal/model/mockapi"
	"github.com/hame/hame/llm"
)

var pages = flag.String("pages", "", "write a web page of each state of the screen to this folder")

// inTmux starts hame in a tmux server of its own. history returns all its lines.
func (p *project) inTmux(cols, rows int, args ...string) (term *terminal, history func() string) {
	dir, err := os.MkdirTemp("", "tmux") // a socket's path must be short
	if err != nil {
		p.t.Fatal(err)
	}
	socket := filepath.Join(dir, "s")
	p.write("../tmux.conf", "set -g status off\nset -s escape-time 0\nset -as terminal-features ,*:RGB\n")
	term = p.launch(cols, rows, "tmux", append([]string{"-u", "-S", socket, "-f", "../tmux.conf", "new", "env", "COLORTERM=truecolor", binary}, args...)...)
	p.t.Cleanup(func() {
		term.press("\x03\x03\x03\x03")
		term.wait()
		os.RemoveAll(dir)
	})
	return term, func() string {
		out, _ := exec.Command("tmux", "-S", socket, "capture-pane", "-p", "-J", "-S", "-").Output()
		return string(out)
	}
}

func TestInATerminalThatReflows(t *testing.T) {
	api, next := longAnswer(t)
	term, history := newProject(t, api).inTmux(100, 24, "go")
	term.see("none0")
	term.press(strings.Repeat("draft ", 14))
	for i, cols := range []int{30, 90} {
		term.see(fmt.Sprint("none", i), "draft draft")
		term.resize(cols, 20+4*i)
		term.until("the new width", func() bool { return strings.Contains(history(), "\n"+strings.Repeat("─", cols)+"\n") })
		next <- struct{}{}
	}
	term.see("line 300")
	eachOnce(t, history(), 300)
	if strings.Count(history(), "❯ draft") != 1 {
		t.Errorf("the live part was left behind:\n%s", history())
	}
}

const answer = "The discount was taken off **after** rounding, so some totals were a cent out. `total` now rounds once:\n\n" +
	"```python\nreturn round(sum(prices) * (1 - discount), 2)  # round last\n```\n\n" +
	"| Basket | Before | After |\n|---|--:|--:|\n| 3 × 0.335, 10% off | 0.92 | 0.90 |\n| 19.99, no discount | 19.99 | 19.99 |\n"

func todos(done int) mockapi.Call {
	var items []string
	for i, item := range []string{"Find the failing case", "Fix the rounding", "Commit the fix"} {
		items = append(items, fmt.Sprintf(`{"content":%q,"status":%q}`, item, []string{"completed", "in_progress", "pending"}[1+cmp.Compare(i, done)]))
	}
	return mockapi.Call{Name: "todo", Args: `{"todos":[` + strings.Join(items, ",") + `]}`}
}

func TestAWholeTask(t *testing.T) {
	for _, c := range []struct {
		cols  int
		theme string
	}{{80, "dark"}, {40, "light"}, {160, "light"}} {
		turns := []mockapi.Turn{
			{Reasoning: "A cent out suggests rounding in the wrong place.", Calls: []mockapi.Call{todos(0), bash("sh test.sh").Calls[0], {Name: "read", Args: `{"path":"cart.py"}`}}},
			{Calls: []mockapi.Call{{Name: "edit", Args: `{"path":"cart.py","old":"sum(round(p, 2) for p in prices) * (1 - discount)","new":"round(sum(prices) * (1 - discount), 2)"}`}}},
			bash("sh test.sh"),
			{Text: answer, Calls: []mockapi.Call{todos(2), bash("git commit -am 'Round the total once'").Calls[0]}},
			{Calls: []mockapi.Call{todos(3)}},
			mockapi.Say("## Done\n\n- The tests pass.\n- Nothing is committed, as you asked. See [the notes](https://example.com/notes) for _why_ it matters."),
		}
		for i := range turns {
			turns[i].Usage = llm.Usage{Input: 300, CacheRead: 21000 + 900*i, CacheWrite: 900, Output: 160}
		}
		p := newProject(t, mockapi.Start(t, turns...))
		p.write("../hame/settings.json", `{"theme":"`+c.theme+`"}`)
		p.write(".git/HEAD", "ref: refs/heads/main\n")
		p.write("cart.py", "def total(prices, discount=0):\n    return sum(round(p, 2) for p in prices) * (1 - discount)\n")
		p.write("test.sh", `grep -q 'return round' cart.py && echo '2 passed' && exit
echo 'FAILED test_discount: 0.92 != 0.90'; until [ -e ../gate ]; do sleep 0.02; done; exit 1`)
		term, _ := p.inTmux(c.cols, 44, "--ask", "Bash(git commit *)", "--max-cost", "2")
		state := func(name string, want ...string) {
			t.Helper()
			term.see(want...)
			if *pages != "" {
				if err := os.WriteFile(filepath.Join(*pages, fmt.Sprintf("%d-%s.html", c.cols, name)), term.page(c.theme), 0o644); err != nil {
					t.Fatal(err)
				}
			}
		}
		term.see("sandbox")
		term.press("/")
		state("1-menu", "/compact", "1 of")
		term.press("\x15Some totals are a cent out. Fix it and commit.\r")
		state("2-working", "FAILED test_discount", "Commit the fix", "esc stops")
		p.write("../gate", "")
		state("3-approval", armed, "esc cancels")
		term.press("leave it to me\r")
		term.idle("matters")
		term.press("/model\r")
		state("4-done", "? Model", "esc cancels")
		term.press("\x03/context\r")
		term.idle("system")
		state("5-context")
		contains(t, p.read("cart.py"), "return round(sum")
	}
}

// page draws the screen's cells as HTML.
func (term *terminal) page(theme string) []byte {
	term.mu.Lock()
	defer term.mu.Unlock()
	colours := map[string]string{"dark": "background:#16181d;color:#dcdfe4", "light": "background:#fff;color:#1f2328"}[theme]
	page := fmt.Appendf(nil, `<meta charset=utf-8><style>i{display:inline-block;width:9px;height:18px;vertical-align:top;font-style:normal}</style>`+
		`<body style="margin:0;%s"><pre style="margin:0;padding:16px;font:15px/18px 'DejaVu Sans Mono',Menlo,monospace">`, colours)
	for y := range term.emulator.Height() {
		for x := range term.emulator.Width() {
			cell := term.emulator.CellAt(x, y)
			css := ""
			if cell.Style.Fg != nil {
				c := color.RGBAModel.Convert(cell.Style.Fg).(color.RGBA)
				css = fmt.Sprintf("color:rgb(%d,%d,%d);", c.R, c.G, c.B)
			}
			if cell.Style.Bg != nil {
				c := color.RGBAModel.Convert(cell.Style.Bg).(color.RGBA)
				css += fmt.Sprintf("background:rgb(%d,%d,%d);", c.R, c.G, c.B)
			}
			if cell.Style.Attrs&uv.AttrBold != 0 {
				css += "font-weight:bold;"
			}
			if cell.Style.Attrs&uv.AttrItalic != 0 {
				css += "font-style:italic;"
			}
			page = fmt.Appendf(page, `<i style="%s">%s</i>`, css, html.EscapeString(cell.Content))
		}
		page = append(page, '\n')
	}
	return page
}
