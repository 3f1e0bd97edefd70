//go:build outside

package web_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/hame/hame/llm/llmtest"
)

// firefox speaks Marionette, in which a message is its length, a colon and JSON.
type firefox struct {
	conn   net.Conn
	reader *bufio.Reader
}

func startFirefox(p *page) *firefox {
	profile := p.TempDir()
	p.must(os.WriteFile(profile+"/user.js", []byte(`user_pref("marionette.port", 0); user_pref("network.dns.disabled", true);
user_pref("ui.primaryPointerCapabilities", 6); user_pref("ui.allPointerCapabilities", 6);`), 0o644)) // a mouse
	cmd := exec.Command("firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", profile)
	cmd.Env = append(os.Environ(), "HOME="+profile)
	p.must(cmd.Start())
	f := &firefox{}
	p.Cleanup(func() {
		if f.conn == nil || f.call("Marionette:Quit", args{}, nil) != nil {
			cmd.Process.Kill()
		}
		cmd.Wait()
	})
	for ; f.conn == nil; time.Sleep(50 * time.Millisecond) {
		p.must(p.ctx.Err())
		if port, _ := os.ReadFile(profile + "/MarionetteActivePort"); len(port) > 0 {
			f.conn, _ = net.Dial("tcp", "127.0.0.1:"+strings.TrimSpace(string(port)))
		}
	}
	f.reader = bufio.NewReader(f.conn)
	p.must(f.read(new(any))) // its greeting
	p.must(f.call("WebDriver:NewSession", args{}, nil))
	return f
}

func (f *firefox) read(into any) error {
	f.conn.SetDeadline(time.Now().Add(time.Minute))
	var size int64
	if _, err := fmt.Fscanf(f.reader, "%d:", &size); err != nil {
		return err
	}
	return json.NewDecoder(io.LimitReader(f.reader, size)).Decode(into)
}

func (f *firefox) call(command string, params args, result any) error {
	message, _ := json.Marshal([]any{0, 1, command, params})
	if _, err := fmt.Fprintf(f.conn, "%d:%s", len(message), message); err != nil {
		return err
	}
	var failure map[string]any
	if err := f.read(&[]any{nil, nil, &failure, result}); err != nil || failure == nil {
		return err
	}
	return fmt.Errorf("%s: %v", command, failure["message"])
}

func (f *firefox) navigate(url string) error {
	return f.call("WebDriver:Navigate", args{"url": url}, nil)
}

func (f *firefox) evaluate(script string) (string, error) {
	var result struct{ Value string }
	err := f.call("WebDriver:ExecuteScript", args{"script": "return " + script}, &result)
	return result.Value, err
}

func (f *firefox) perform(device string, actions ...args) error {
	return f.call("WebDriver:PerformActions", args{"actions": []args{{"type": device, "id": device, "actions": actions}}}, nil)
}

func (f *firefox) keys(text string) error {
	var actions []args
	for _, key := range strings.ReplaceAll(text, kb.Enter, "\uE006") {
		actions = append(actions, args{"type": "keyDown", "value": string(key)}, args{"type": "keyUp", "value": string(key)})
	}
	return f.perform("key", actions...)
}

func (f *firefox) mouse(x, y float64) error {
	return f.perform("pointer", args{"type": "pointerMove", "x": int(x), "y": int(y)}, args{"type": "pointerDown", "button": 0}, args{"type": "pointerUp", "button": 0})
}

func TestTheMainPathInFirefox(t *testing.T) {
	model := llmtest.New(bash("rm keep"), write("a.txt", "hello\n"), llmtest.Call("ask_user", args{"question": "Which colour?"}),
		bash("echo live$((1+1)); sleep 60"), llmtest.Say("It is **done**."), llmtest.Say("Noted."))
	p := newSite(t, model)
	p.browser = startFirefox(p)
	p.put("keep", "mine")
	p.signIn()
	p.eval(`document.querySelector("#mode").value = "ask"`)
	p.press("write a file" + kb.Enter)
	p.sees(".question:has(.approve:enabled)", "rm keep")
	p.tap(".question h3", "Approve")
	p.press("use a dry run" + kb.Enter)
	p.sees(".question .added", "+hello")
	p.tap("button", "Approve")
	p.sees(".composer button", "Answer")
	p.press("teal" + kb.Enter)
	p.sees(".question", "sleep 60")
	p.tap("button", "Approve")
	p.sees(".live", "live2")
	p.press("turn left" + kb.Enter)
	p.sees(".message.waiting", "turn left")
	p.tap("button", "Stop")
	p.holds("turn left")
	p.press(kb.Enter)
	p.sees(".reply strong", "done")
	p.tap(".tabs a", "Changes")
	p.tap(".added button", "")
	p.press("say goodbye" + kb.Enter)
	p.sees(".comment", "Sent")
	p.tap(".tabs a", "Conversation")
	p.sees(".reply", "Noted.")
	for _, words := range []string{"refused: use a dry run", "teal", "turn left", "a.txt, line 1"} {
		p.times(heard(model), words, 1)
	}
	p.tap(".tabs a", "Inspector")
	p.sees(".detail h3", "Step 6")
	p.tap(".tabs a", "Conversation")
	p.tap("button", "Rewind to here")
	p.tap("dialog button", "Rewind")
	p.holds("write a file")
	p.equal([]string{p.file("keep"), p.file("a.txt")}, "[mine (none)]")
}
