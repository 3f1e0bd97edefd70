package tui_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/hame/hame/harness"
	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/frontend/tui"
	"github.com/hame/hame/internal/model/mockapi"
	"github.com/hame/hame/sandbox"
	"github.com/hame/hame/session"
)

const (
	patience = 20 * time.Second
	// armed is on the screen once a question shows its choices.
	armed = "y  Yes"
)

var binary string

func TestMain(m *testing.M) {
	sandbox.Main()
	if where := os.Getenv("PANIC_IN"); where != "" {
		runWithPanic(where)
	}
	dir, err := os.MkdirTemp("", "hame-tui")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "hame")
	if out, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", binary, "../../../cmd/hame").CombinedOutput(); err != nil {
		panic(fmt.Sprint(err, string(out)))
	}
	// Most of these tests wait for a question's choices, and leave the processor idle.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	m.Run()
}

// runWithPanic is the terminal with a bug on its own goroutine, or on a worker's.
func runWithPanic(where string) {
	config := tui.Config{In: os.Stdin, Out: os.Stdout, DescribeTrust: func([]settings.Request) string { return "" }}
	config.Export = func(context.Context, *harness.Harness, string, string) error { panic("planted") }
	if where == "update" {
		config.DescribeTrust = func([]settings.Request) string { panic("planted") }
	}
	fmt.Println(tui.Run(context.Background(), config))
	os.Exit(1)
}

// project is a home, a workspace and a scripted model.
type project struct {
	t         testing.TB
	home, dir string
	api       *mockapi.Server
	env       []string
}

func newProject(t testing.TB, api *mockapi.Server) *project {
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	p := &project{t: t, home: home, dir: filepath.Join(home, "shop"), api: api}
	p.env = []string{
		"HOME=" + home, "HAME_HOME=" + filepath.Join(home, "hame"), "PATH=" + os.Getenv("PATH"), "TERM=xterm-256color", "LANG=C.UTF-8",
		"ANTHROPIC_BASE_URL=" + api.BaseURL("anthropic"), "ANTHROPIC_API_KEY=dummy-key-for-tests",
	}
	p.write("README.md", "A shop.\n")
	return p
}

func (p *project) write(name, content string) {
	p.t.Helper()
	path := filepath.Join(p.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		p.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
		p.t.Fatal(err)
	}
}

func (p *project) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(p.dir, name))
	return string(data)
}

// terminal is a program in a pseudo-terminal, and an emulator that watches it.
type terminal struct {
	t        testing.TB
	cmd      *exec.Cmd
	pty, tty *os.File
	exited   chan struct{}
	changed  chan struct{}
	mu       sync.Mutex
	emulator *vt.Emulator
	raw      []byte
	modes    map[ansi.Mode]bool
	bells    int
	entered  bool
}

// start runs hame, and waits for its session to open.
func (p *project) start(args ...string) *terminal {
	p.t.Helper()
	term := p.launch(80, 24, binary, args...)
	term.see("context ")
	return term
}

func (p *project) launch(cols, rows int, program string, args ...string) *terminal {
	p.t.Helper()
	term := &terminal{t: p.t, emulator: vt.NewEmulator(cols, rows), modes: map[ansi.Mode]bool{}, exited: make(chan struct{}), changed: make(chan struct{}, 1)}
	term.emulator.SetCallbacks(vt.Callbacks{
		Bell:        func() { term.bells++ },
		EnableMode:  func(mode ansi.Mode) { term.modes[mode] = true },
		DisableMode: func(mode ansi.Mode) { term.modes[mode] = false },
	})
	var err error
	term.pty, term.tty, err = pty.Open()
	if err != nil {
		p.t.Fatal(err)
	}
	term.resize(cols, rows)
	term.cmd = exec.Command(program, args...)
	term.cmd.Dir = p.dir
	term.cmd.Env = p.env
	term.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	term.cmd.Stdin = term.tty
	term.cmd.Stdout = term.tty
	term.cmd.Stderr = term.tty
	if err := term.cmd.Start(); err != nil {
		p.t.Fatal(err)
	}
	go func() {
		term.cmd.Wait()
		close(term.exited)
	}()
	go io.Copy(term.pty, term.emulator)
	go io.Copy(term, term.pty)
	p.t.Cleanup(term.stop)
	return term
}

func (term *terminal) Write(p []byte) (int, error) {
	term.mu.Lock()
	defer term.mu.Unlock()
	term.raw = append(term.raw, p...)
	select {
	case term.changed <- struct{}{}:
	default:
	}
	return term.emulator.Write(p)
}

func (term *terminal) resize(cols, rows int) {
	term.mu.Lock()
	defer term.mu.Unlock()
	term.emulator.Resize(cols, rows)
	if err := pty.Setsize(term.pty, &pty.Winsize{Cols: uint16(cols), Rows: uint16(rows)}); err != nil {
		term.t.Fatal(err)
	}
}

// text is the scrollback, and then the screen.
func (term *terminal) text() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	var b strings.Builder
	for _, line := range term.emulator.Scrollback().Lines() {
		b.WriteString(line.String() + "\n")
	}
	lines := strings.Split(b.String()+term.emulator.String(), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " ")
	}
	return strings.Join(lines, "\n")
}

func (term *terminal) output() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return string(term.raw)
}

func (term *terminal) until(what string, ready func() bool) {
	term.t.Helper()
	for deadline := time.After(patience); !ready(); {
		select {
		case <-term.changed:
		case <-time.After(20 * time.Millisecond): // what is waited for may not be on the screen
		case <-deadline:
			term.t.Fatalf("never saw %s in:\n%s", what, term.text())
		}
	}
}

func (term *terminal) see(all ...string) {
	term.t.Helper()
	for _, want := range all {
		term.until(fmt.Sprintf("%q", want), func() bool { return strings.Contains(term.text(), want) })
	}
}

// idle waits for a text, and then for the work to end.
func (term *terminal) idle(after string) {
	term.t.Helper()
	term.until(fmt.Sprintf("the prompt after %q", after), func() bool {
		text := term.text()
		return strings.Contains(text, after) && strings.Contains(text, "Ask anything") && strings.Contains(text, "context ") && !strings.Contains(text, "esc stops")
	})
}

// press types keys. After an Enter it waits for that to be read, or the lines would be a paste.
func (term *terminal) press(keys string) {
	term.t.Helper()
	if strings.Contains(keys, ansi.BracketedPasteStart) {
		term.awaitEnter()
		term.send(keys)
		return
	}
	for line := range strings.SplitAfterSeq(keys, "\r") {
		if line != "" {
			term.awaitEnter()
			term.send(line)
		}
	}
}

func (term *terminal) awaitEnter() {
	term.t.Helper()
	term.until("that the last Enter was read", func() bool {
		waiting, err := unix.Poll([]unix.PollFd{{Fd: int32(term.tty.Fd()), Events: unix.POLLIN}}, 0)
		return !term.entered || err == nil && waiting == 0
	})
}

// send writes all keys at once.
func (term *terminal) send(keys string) {
	term.t.Helper()
	term.entered = strings.HasSuffix(keys, "\r")
	if _, err := term.pty.WriteString(keys); err != nil {
		term.t.Fatal(err)
	}
}

func (term *terminal) wait() int {
	term.t.Helper()
	select {
	case <-term.exited:
	case <-time.After(patience):
		term.t.Fatalf("it did not exit:\n%s", term.text())
	}
	return term.cmd.ProcessState.ExitCode()
}

func (term *terminal) stop() {
	term.cmd.Process.Signal(syscall.SIGTERM)
	term.wait()
	term.tty.Close()
	term.pty.Close()
	term.emulator.InputPipe().(io.Closer).Close()
}

// answer waits for a question's choices, and types a line.
func (term *terminal) answer(line string) {
	term.t.Helper()
	term.see(armed)
	term.press(line + "\r")
}

func pasted(s string) string { return ansi.BracketedPasteStart + s + ansi.BracketedPasteEnd }

func (p *project) has(name string) bool {
	_, err := os.Stat(filepath.Join(p.dir, name))
	return err == nil
}

// gate is a command that says "waiting", and goes on until the file "gate" is there.
const gate = "echo waiting; until [ -e gate ]; do sleep 0.02; done"

func contains(t testing.TB, got string, all ...string) {
	t.Helper()
	for _, want := range all {
		if !strings.Contains(got, want) {
			t.Errorf("%q is missing from:\n%s", want, got)
		}
	}
}

func lacks(t testing.TB, got string, all ...string) {
	t.Helper()
	for _, unwanted := range all {
		if strings.Contains(got, unwanted) {
			t.Errorf("%q is in:\n%q", unwanted, got)
		}
	}
}

func bash(command string) mockapi.Turn {
	args, _ := json.Marshal(map[string]string{"command": command})
	return mockapi.Use("bash", string(args))
}

// state is that of the latest session, as it is stored.
func (p *project) state() *session.State {
	p.t.Helper()
	store := session.NewFiles(p.home + "/hame/sessions")
	all, err := session.List(p.t.Context(), store)
	if err != nil || len(all) == 0 {
		p.t.Fatalf("%d sessions: %v", len(all), err)
	}
	state, err := session.Load(p.t.Context(), store, all[0].ID)
	if err != nil {
		p.t.Fatal(err)
	}
	return state
}

// said lists the user's messages in the latest session's conversation.
func (p *project) said() (all []string) {
	for _, item := range p.state().Items {
		if item.Source == session.SourceUser {
			all = append(all, item.Message.Text())
		}
	}
	return all
}

func (p *project) lastRequest() *mockapi.Request {
	all := p.api.Requests()
	return all[len(all)-1]
}
