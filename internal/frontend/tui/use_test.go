package tui_test

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hame/hame/internal/model/mockapi"
)

func TestSteerFollowUpAndInterrupt(t *testing.T) {
	t.Parallel()
	p := newProject(t, mockapi.Start(t, bash("echo waiting; until [ -e gate ]; do sleep 0.02; done"), mockapi.Say("First."),
		bash("echo kept; sleep 60"), mockapi.Say("Resumed.")))
	term := p.start("go")
	term.see("│ waiting")
	term.press("use tabs\rthen test\t")
	term.see("next step: use tabs", "afterwards: then test")
	p.write("gate", "")
	term.see("│ kept")
	term.press("\x1b")
	term.idle("Interrupted.")
	term.press("\r")
	term.idle("Resumed.")
	all := p.api.Requests()
	contains(t, string(all[1].Body), "use tabs")
	lacks(t, string(all[1].Body), "then test")
	contains(t, all[2].Last().Text, "then test")
	contains(t, all[3].Results()[1].Text, "kept")
}

func TestRetryAndSubagent(t *testing.T) {
	t.Parallel()
	p := newProject(t, mockapi.Start(t, mockapi.Turn{Text: "half a thought", Fault: mockapi.StreamError},
		mockapi.Use("task", `{"prompt":"look around"}`), bash("until [ -e gate ]; do sleep 0.02; done"), mockapi.Say("Found."), mockapi.Say("Over.")))
	term := p.start("go")
	term.see("task look around · 1 step", "│ bash until")
	p.write("gate", "")
	term.idle("Over.")
	contains(t, term.text(), "retries 1", "● task look around · done, 2 steps")
	lacks(t, term.text(), "half a thought")
}

func TestEditorFilesShellAndHistory(t *testing.T) {
	t.Parallel()
	p := newProject(t, mockapi.StartFunc(t, func(r *mockapi.Request) mockapi.Turn { return mockapi.Say(fmt.Sprint("Reply ", len(r.Messages))) }))
	var picture bytes.Buffer
	png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8)))
	p.write("my shot.png", picture.String())
	p.write("src/basket.go", "package basket")
	p.write("edit.sh", `echo "$(cat "$1") and more" > "$1"`)
	p.env = append(p.env, "EDITOR=sh edit.sh", "MINE=mine")
	term := p.start()
	term.press("!echo $MINE-output\r")
	term.idle("mine-output")
	term.press(`see my\ shot.png` + "\n@bask")
	term.see("▸ src/basket.go")
	term.press("\t\x07")
	term.see("and more")
	term.press("\r")
	term.idle("Reply 1")
	sent := p.lastRequest().Last()
	contains(t, sent.Text, "mine-output", "package basket", "and more")
	if sent.Files != 1 {
		t.Errorf("%d images were sent", sent.Files)
	}
	term.press("the key is dummy-key-for-tests\r")
	term.idle("Reply 3")
	term.press("\x04")
	term.see("To go on: hame --session")
	term.wait()

	term = p.start("--continue")
	term.see("Reply 1", "Reply 3")
	term.press("\x12MINE\r")
	term.see("❯ !echo $MINE-output")
	history, _ := filepath.Glob(filepath.Join(p.home, "hame", "*history.jsonl"))
	if info, err := os.Stat(strings.Join(history, "")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the history file: %v, %v", info, err)
	}
	lacks(t, p.read("../hame/history.jsonl"), "dummy-key")
}

func TestALongFileDoesNotBuryTheOthersInTheDiff(t *testing.T) {
	t.Parallel()
	p := newProject(t, mockapi.Start(t, bash("echo short >a.txt; seq 7001 7400 >lock"), mockapi.Say("Written.")))
	term := p.start("go")
	term.idle("Written.")
	term.press("/diff\r")
	term.idle("lock   +400 · too long for here: /diff lock")
	contains(t, term.text(), "1 + short", "a.txt  +1")
	lacks(t, term.text(), "+ 7400")
	term.press("/diff lock\r")
	term.idle("400 + 7400")
	term.press("/diff src\r")
	term.idle("no file at src")
}

func TestAdviceForTheModelIsNotShownWithAJob(t *testing.T) {
	t.Parallel()
	p := newProject(t, mockapi.Start(t, mockapi.Use("bash", `{"command":"sleep 600","background":true}`),
		mockapi.Use("bash", `{"job":1,"timeout":0.1}`), mockapi.Say("It runs.")))
	term := p.start("go")
	term.idle("It runs.")
	contains(t, term.text(), "[Started job 1.]", "[Job 1 is still running")
	lacks(t, term.text(), "Ending your turn")
	contains(t, string(p.lastRequest().Body), "Ending your turn")
}

func TestAnAttachedFileIsShownBelowItsPrompt(t *testing.T) {
	t.Parallel()
	p := newProject(t, mockapi.Start(t, mockapi.Say("Seen.")))
	p.write("a.txt", "one")
	p.start("look at @a.txt").idle("❯ look at @a.txt\n\n● read a.txt\n\n  Seen.")
}

func TestAToDoListGoesOnceARunHasPassedItBy(t *testing.T) {
	t.Parallel()
	list := mockapi.Use("todo", `{"todos":[{"content":"polish","status":"pending"}]}`)
	p := newProject(t, mockapi.Start(t, list, mockapi.Say("One."), mockapi.Say("Two."), list, mockapi.Say("Three.")))
	term := p.start("first")
	term.idle("One.\n\n  ○ polish")
	term.press("second\r")
	term.idle("Two.")
	lacks(t, term.text(), "○ polish")
	term.press("third\r")
	term.idle("Three.\n\n  ○ polish")
}

func TestCommands(t *testing.T) {
	t.Parallel()
	p := newProject(t, mockapi.Start(t, mockapi.Use("write", `{"path":"a.txt","content":"one\n"}`), mockapi.Say("Written."), mockapi.Say("Greeted.")))
	p.write(".claude/commands/greet.md", "Say hello to $ARGUMENTS")
	term := p.start("--session", "first", "write it")
	term.idle("Written.")
	do := func(keys, want string) {
		t.Helper()
		term.press(keys)
		term.idle(want)
	}
	do("/help\r", "/permissions")
	do("/diff\r", "❯ /diff\n\n  a.txt\n  1 + one")
	do("/cost\r", "anthropic/claude")
	do("/context\r", "system")
	do("/why\r", "done")
	do("/permissions\r\r", "workspace  ~/shop")
	do("/mcp\r", "no MCP servers")
	do("/agents\r", "explorer")
	do("/export out.md\r", "Wrote out.md")
	contains(t, p.read("out.md"), "Written.")
	do("/export\r", "Wrote hame-first.md")
	do("/export\r", "hame-first.md exists already")
	do("/effort high\r", "high · auto")
	term.press("/model anthropic/other\r")
	term.see(armed)
	do("y\r", "other high")
	term.press("/model\r")
	term.see("▸ anthropic/other")
	do("\r", "other high")
	do("/mode full\r", "full · no sandbox")
	do("/mode\r\x1b[A\r", "other high · auto")
	do("\x1b[Z", "· plan")
	do("/mode auto\r", "The mode is auto")
	term.press("/rewind\r")
	term.see("? Rewind to before", "▸ write it")
	lacks(t, term.text(), "The last rewind")
	term.press("\r")
	term.see(armed)
	term.press("y\r")
	term.see("Rewound.", "\n❯ write it\n─")
	if p.read("a.txt") != "" {
		t.Error("the rewind left the file")
	}
	term.press("\x15/rewind\r")
	term.see("The last rewind")
	do("\x03", "Rewound.")
	do("/fork second\r", "This is now second")
	do("/greet Ada\r", "Greeted.")
	contains(t, string(p.lastRequest().Body), "Say hello to Ada", `"other"`)
	do("/new\r", "A new session")
	term.press("/resume\r")
	term.see("· second")
	term.press("second\r")
	term.until("the conversation again", func() bool { return strings.Count(term.text(), "Greeted.") == 2 })
	term.press("/quit\r")
	if code := term.wait(); code != 0 {
		t.Errorf("exit code %d", code)
	}
}

func TestFirstRunAndTrust(t *testing.T) {
	t.Parallel()
	p := newProject(t, mockapi.Start(t, mockapi.Say("Hello.")))
	empty := httptest.NewServer(http.NotFoundHandler())
	defer empty.Close()
	p.env = append(p.env, "ANTHROPIC_API_KEY=")
	p.write("../hame/settings.json", fmt.Sprintf(`{"providers":{"ollama":%[1]s,"llamacpp":%[1]s,"lmstudio":%[1]s,"vllm":%[1]s}}`, `{"base_url":"`+empty.URL+`"}`))
	p.write(".hame/settings.json", `{"permissions":{"allow":["Bash(make *)"]}}`)
	term := p.launch(80, 24, binary, "hi")
	term.see("Bash(make *)", "Trust this project", armed)
	term.press("n\r")
	term.see("A local model")
	term.press("\rsecret-typed-key")
	term.see("••••••••••••••••")
	term.press("\r")
	term.idle("Hello.")
	contains(t, fmt.Sprint(p.lastRequest().Header), "secret-typed-key")
	lacks(t, term.output()+p.read("../hame/history.jsonl"), "secret-typed")

	term = p.start() // neither question comes again
	term.press("/trust\r")
	term.see(armed)
	term.press("y\r/permissions\r")
	term.see("Bash(make *), from")
}

func TestAnotherAgentsHabitsSendNothing(t *testing.T) {
	t.Parallel()
	api := mockapi.Start(t)
	term := newProject(t, api).start("/usage")
	term.see("/cost says")
	term.press("/plugin install kit\r")
	term.see("`hame plugins`")
	term.press("\x15exit\r")
	if code := term.wait(); code != 0 || len(api.Requests()) > 0 {
		t.Errorf("exit code %d after %d requests", code, len(api.Requests()))
	}
}

func TestPlainMode(t *testing.T) {
	t.Parallel()
	p := newProject(t, mockapi.Start(t, bash("touch a"), mockapi.Say("All **done**.")))
	p.env = append(p.env, "TERM=dumb")
	term := p.start("--mode", "ask")
	term.press("go\n")
	term.see("$ touch a", "y: Yes")
	term.press("y\n")
	term.see("All done.", "Done.")
	term.press("\x04")
	if code := term.wait(); code != 0 {
		t.Errorf("exit code %d", code)
	}
	lacks(t, term.output(), "\x1b")
}

func TestNoColor(t *testing.T) {
	t.Parallel()
	p := newProject(t, mockapi.Start(t, mockapi.Say("# Title\n```go\nreturn 1\n```")))
	p.env = append(p.env, "NO_COLOR=1")
	term := p.start("go")
	term.idle("return 1")
	if colour := regexp.MustCompile(`\x1b\[(\d+;)*[349]\d(;\d+)*m`).FindString(term.output()); colour != "" {
		t.Errorf("it wrote the colour %q", colour)
	}
}

func TestWrongStarts(t *testing.T) {
	t.Parallel()
	p := newProject(t, mockapi.Start(t, mockapi.Say("Never.")))
	for want, args := range map[string][]string{"did you mean `hame sessions`": {"sesions"}, "no provider": {"--model", "nobody/x"}} {
		term := p.launch(120, 24, binary, args...)
		term.see(want)
		if term.wait() != 2 {
			t.Errorf("%v: exit code %d", args, term.wait())
		}
	}
	piped := exec.Command(binary, "a prompt")
	piped.Env = p.env
	out, _ := piped.CombinedOutput()
	contains(t, string(out), "use `hame run")
}

// BenchmarkStart is the time from exec until a typed key is shown in the prompt.
func BenchmarkStart(b *testing.B) {
	p := newProject(b, mockapi.Start(b, mockapi.Say("Never.")))
	for b.Loop() {
		term := p.launch(80, 24, binary)
		term.see("❯ ")
		term.press("x")
		term.see("❯ x")
		b.StopTimer()
		term.stop()
		b.StartTimer()
	}
}

func TestSuspendAndOpenOutput(t *testing.T) {
	t.Parallel()
	p := newProject(t, mockapi.Start(t, bash("seq -f row%g 50"), mockapi.Say("Counted.")))
	term := p.launch(80, 24, "bash", "--norc", "--noprofile", "-i")
	term.press(binary + " go\r")
	term.idle("Counted.")
	lacks(t, term.text(), "row7\n")
	term.press("\x1a")
	term.see("Stopped")
	term.press("fg\r")
	term.idle("Stopped")
	term.press("\x0f\r")
	term.see("▾ bash seq", "row7\n")
	term.press("\x04")
	term.see("To go on")
	term.press("exit\r")
	term.wait()
}

func TestCompactAndInterruptedShell(t *testing.T) {
	t.Parallel()
	p := newProject(t, mockapi.StartFunc(t, func(r *mockapi.Request) mockapi.Turn {
		if strings.Contains(r.Last().Text, "the basket") {
			return mockapi.Say("A summary.")
		}
		return mockapi.Say(strings.Repeat("Many words. ", 400) + fmt.Sprint("\nEnd ", len(r.Messages)))
	}))
	term := p.start("say a lot")
	term.idle("End 1")
	term.press("!echo begun; sleep 60\r")
	term.see("│ begun")
	term.press("\x1b")
	term.idle("· interrupted")
	term.press("two\r")
	term.idle("End 3")
	term.press("/compact the basket\r")
	term.idle("The context went from")
}

func TestAMentionedFileIsSentOnceAndUnderTheRules(t *testing.T) {
	t.Parallel()
	p := newProject(t, mockapi.Start(t, mockapi.Say("Seen.")))
	p.write("open.txt", "open words")
	p.write("shut.txt", "shut words")
	term := p.start("--deny", "Read(shut.txt)")
	term.press("see @open.txt and @shut.txt now\r")
	term.idle("Seen.")
	sent := p.lastRequest().Last().Text
	lacks(t, sent, "shut words")
	if strings.Count(sent, "open words") != 1 {
		t.Errorf("sent %q", sent)
	}
}
