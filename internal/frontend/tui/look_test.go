package tui_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/hame/hame/internal/model/mockapi"
)

func TestAShortFixTakesFewRows(t *testing.T) {
	t.Parallel()
	call := func(name, args string) mockapi.Call { return mockapi.Call{Name: name, Args: args} }
	todo := func(status string) mockapi.Call {
		return call("todo", `{"todos":[{"content":"Fix it","status":"`+status+`"}]}`)
	}
	p := newProject(t, mockapi.Start(t,
		mockapi.Turn{Reasoning: "Long\n\nmusings.", Calls: []mockapi.Call{todo("in_progress"), call("search", `{"pattern":"rate"}`), call("read", `{"path":"a.py"}`)}},
		mockapi.Use("read", `{"path":"README.md"}`),
		mockapi.Use("edit", `{"path":"a.py","old":"* rate","new":"* tax"}`),
		mockapi.Turn{Calls: []mockapi.Call{call("write", fmt.Sprintf(`{"path":"b.txt","content":%q}`, strings.Repeat("x\n", 40))), todo("completed")}},
		mockapi.Say("Fixed *.log and *.tmp.")))
	p.write("a.py", "def f():\n    return total * rate\n")
	term := p.start("go")
	term.idle("Fixed")
	took := regexp.MustCompile(` · [\d.]+s\b`) // shown only on a slow machine
	contains(t, took.ReplaceAllString(term.text(), ""), `❯ go

● thought · search rate · read README.md, a.py

● edit a.py · +1 −1
  1   def f():
  2 -     return total * rate
  2 +     return total * tax

● write b.txt · +40
  1 + x
`, `  8 + x
  … 32 more lines (ctrl+o)

● todo 1 of 1 done

  Fixed *.log and *.tmp.
`)
	lacks(t, term.text(), "musings")
	term.press("\x0freasoning\r")
	term.see("  Long\n\n  musings.")
}

func TestALongWriteShowsProgress(t *testing.T) {
	t.Parallel()
	turn := mockapi.Use("write", `{"path":"a.txt","content":"`+strings.Repeat("x", 9000)+`"}`)
	turn.Fault = mockapi.Stall
	term := newProject(t, mockapi.Start(t, turn)).start("go")
	term.see("Preparing write: ", " KB…")
}

func TestTheTitleAndTheBranchAreShown(t *testing.T) {
	t.Parallel()
	p := newProject(t, mockapi.Start(t))
	p.write(".git/HEAD", "ref: refs/heads/fix/cents\n")
	term := p.start()
	term.see("· fix/cents ·")
	term.press("!echo ref: refs/heads/next >.git/HEAD\r")
	term.see("· next ·")
	term.press("/rename Cents " + pasted("\a") + "\r")
	term.idle("The session's title is Cents")
	contains(t, term.output(), "\x1b]2;shop · hame\x1b\\", "\x1b]2;Cents ")
	lacks(t, term.output(), "\a")
	term.press("/new\r")
	term.idle("A new session")
	term.press("/resume\r")
	term.see("▸ Cents")
}

func TestTheClipboardGivesAnImageAndTakesTheAnswer(t *testing.T) {
	t.Parallel()
	p := newProject(t, mockapi.Start(t, mockapi.Say("It is **grey**.")))
	var picture bytes.Buffer
	png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8)))
	p.write("../bin/wl-paste", "#!/bin/sh\ncat ../clipboard")
	p.write("../bin/xclip", "#!/bin/sh\nexit 1")
	p.write("../bin/osascript", "#!/bin/sh\ncat ../clipboard")
	p.write("../bin/pbcopy", "#!/bin/sh\ncat >../clipboard")
	p.write("../clipboard", "words")
	p.write("my shot.png", picture.String())
	p.env = append(p.env, "PATH="+p.home+"/bin:"+os.Getenv("PATH"))
	term := p.start()
	term.press("\x16")
	term.see("the clipboard holds no image")
	p.write("../clipboard", picture.String())
	term.press("compare \x16")
	term.see("❯ compare [image 1]")
	term.press(" with " + pasted("'"+p.dir+"/my shot.png' "))
	term.see("with [image 2]")
	term.press("\r")
	term.idle("It is grey.")
	if n := p.lastRequest().Last().Files; n != 2 {
		t.Errorf("%d images were sent", n)
	}
	term.press("/copy\r")
	term.idle("Copied the last answer")
	contains(t, p.read("../clipboard"), "It is **grey**.")
	contains(t, term.output(), "\x1b]52;c;"+base64.StdEncoding.EncodeToString([]byte("It is **grey**.")))
}

func TestADraftCanBeHadBack(t *testing.T) {
	t.Parallel()
	p := newProject(t, mockapi.Start(t))
	term := p.start()
	term.press("a long thought\x1b\x1b")
	term.idle("Ask anything")
	term.press("\x1f")
	term.see("❯ a long thought\n")
	term.press(" goes on")
	term.see("goes on")
	term.stop()
	term = p.start()
	term.press(up)
	term.see("❯ a long thought goes on")
}

func TestEnterSendsAFolderAsItWasTyped(t *testing.T) {
	t.Parallel()
	p := newProject(t, mockapi.Start(t, mockapi.Say("Seen.")))
	p.write("src/basket.go", "package basket")
	term := p.start()
	term.press("look at @src")
	term.see("src/basket.go")
	term.press("\r")
	term.idle("Seen.")
	if said := p.said(); len(said) != 1 || said[0] != "look at @src" {
		t.Errorf("sent %q", said)
	}
}
