package tui_test

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/hame/hame/internal/model/mockapi"
)

func numberedLines(from, to int) (all string) {
	for i := from; i <= to; i++ {
		all += fmt.Sprintf("line %03d of the answer\n", i)
	}
	return all
}

// eachOnce checks that the numbered lines are all there, once and in order.
func eachOnce(t *testing.T, screen string, n int) {
	t.Helper()
	var got string
	for line := range strings.Lines(screen) {
		if strings.Contains(line, "line ") {
			got += strings.TrimSpace(line) + "\n"
		}
	}
	if got != numberedLines(1, n) {
		t.Errorf("lines were lost or repeated:\n%s", screen)
	}
}

// longAnswer streams 300 lines in three replies. The last two wait for next.
func longAnswer(t *testing.T) (api *mockapi.Server, next chan struct{}) {
	next = make(chan struct{}, 2)
	return mockapi.StartFunc(t, func(r *mockapi.Request) mockapi.Turn {
		n := len(r.Results())
		if n > 0 {
			select {
			case <-next:
			case <-t.Context().Done():
			}
		}
		turn := mockapi.Say(numberedLines(100*n+1, 100*n+100))
		if n < 2 {
			turn.Calls = []mockapi.Call{{Name: "search", Args: fmt.Sprintf(`{"pattern":"none%d"}`, n)}}
		}
		return turn
	}), next
}

func TestLinesEnterScrollbackOnceThroughResizes(t *testing.T) {
	t.Parallel()
	api, next := longAnswer(t)
	term := newProject(t, api).start("go")
	for i, cols := range []int{40, 120} {
		term.see(fmt.Sprintf("line %d00", i+1))
		next <- struct{}{}
		term.resize(cols, 24+i)
	}
	term.idle("line 300")
	eachOnce(t, term.text(), 300)
	lacks(t, term.output(), "\x1b[2J", "\x1b[3J", "\x1b[H", "\x1b[?1049h", "\x1b[?1000h")
}

func TestLargePasteIsOneInsertAndSentIntact(t *testing.T) {
	t.Parallel()
	p := newProject(t, mockapi.Start(t, mockapi.Say("Got it.")))
	term := p.start()
	paste := strings.Repeat("\tif x { /quit }  \n", 2000)
	term.press("请看这个\x1b[200~" + strings.ReplaceAll(paste, "\n", "\r") + "\x1b[201~")
	term.see("请看这个[paste 1: 2000 lines]")
	if n := len(p.api.Requests()); n != 0 {
		t.Fatalf("the paste sent %d requests", n)
	}
	term.press("完\r")
	term.see("Got it.")
	contains(t, p.lastRequest().Last().Text, "请看这个"+paste+"完")
}

func TestWideCharactersInTheLastColumn(t *testing.T) {
	t.Parallel()
	p := newProject(t, mockapi.Start(t, mockapi.Say(strings.Repeat("東", 500)+"\n\nend")))
	term := p.launch(40, 12, binary)
	start := strings.Repeat("x", 37)
	term.see("context ")
	term.press(start + "東京都")
	term.see("❯ "+start, "\n  東京都")
	term.until("the cursor after six cells", func() bool {
		term.mu.Lock()
		defer term.mu.Unlock()
		return term.emulator.CursorPosition().X == 8
	})
	term.press("\r")
	term.idle("end")
	contains(t, p.lastRequest().Last().Text, start+"東京都")
	if n := strings.Count(term.text(), "東"); n != 501 {
		t.Errorf("%d of 501 wide characters are shown", n)
	}
}

func TestControlCodesNeverReachTheTerminal(t *testing.T) {
	t.Parallel()
	const noise = `printf 'a\033[2J\033[9;9H\033]0;title\007b\n10%%\r55%%\r100%% done\n'`
	p := newProject(t, mockapi.Start(t, bash("sh noise.sh"), mockapi.Say("Said \x1b[2J\x1b]52;c;eA==\aaloud \u009b2J.")))
	p.write("noise.sh", noise)
	term := p.start("go")
	term.idle("Said aloud")
	term.press("!sh noise.sh\r")
	term.idle("● ! sh noise.sh")
	if screen := term.text(); strings.Count(screen, "│ 100% done") != 2 || strings.Contains(screen, "55%") {
		t.Errorf("progress is not in its final state:\n%s", screen)
	}
	lacks(t, term.output(), "\x1b[2J", "\x1b[9;9H", "\x1b]0;", "\x1b]2;title", "\x1b]52", "\u009b")
}

func TestTheTerminalIsRestored(t *testing.T) {
	t.Parallel()
	signal := func(s syscall.Signal) func(*terminal) {
		return func(term *terminal) {
			term.press("go\r")
			term.see("Thinking")
			term.cmd.Process.Signal(s)
		}
	}
	for name, c := range map[string]struct {
		end  func(*terminal)
		code int
	}{
		"ctrl+c":  {func(term *terminal) { term.press("\x03\x03") }, 0},
		"SIGTERM": {signal(syscall.SIGTERM), 143},
		"SIGHUP":  {signal(syscall.SIGHUP), 129},
		"update":  {nil, 1},
		"worker": {func(term *terminal) {
			term.press("!true\r")
			term.idle("● ! true")
			term.press("/export\r")
		}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, mockapi.Start(t, mockapi.Turn{Fault: mockapi.Stall}))
			program := binary
			if c.code == 1 {
				program, _ = os.Executable()
				p.env = append(p.env, "PANIC_IN="+name)
			}
			fresh := p.launch(80, 24, "true")
			before, _ := term.GetState(int(fresh.pty.Fd()))
			tty := p.launch(80, 24, program)
			if c.end != nil {
				tty.see("context ")
				c.end(tty)
			}
			if code := tty.wait(); code != c.code {
				t.Errorf("exit code %d, want %d", code, c.code)
			} else if code == 1 {
				tty.see("planted")
			}
			if after, err := term.GetState(int(tty.pty.Fd())); err != nil || !reflect.DeepEqual(before, after) {
				t.Errorf("the line discipline is %v, was %v: %v", after, before, err)
			}
			tty.until("the modes restored", func() bool {
				tty.mu.Lock()
				defer tty.mu.Unlock()
				paste, set := tty.modes[ansi.ModeBracketedPaste]
				return set && !paste && !tty.modes[ansi.ModeFocusEvent] && !tty.emulator.CursorHidden() && strings.Contains(string(tty.raw), "\x1b[<u")
			})
		})
	}
}

func TestAnEnterTypedBeforeTheStartSends(t *testing.T) {
	t.Parallel()
	p := newProject(t, mockapi.Start(t, mockapi.Say("First answer."), mockapi.Say("Second answer.")))
	term := p.launch(80, 24, "sh", "-c", `read -r line && exec "$0"`, binary)
	term.send("start\rearly\r")
	term.idle("First answer.")
	term.press("one\ntwo\r")
	term.see("Second answer.", "❯ one\n  two")
}
