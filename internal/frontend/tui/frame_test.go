package tui

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"

	"github.com/hame/hame"
	"github.com/hame/hame/harness"
	"github.com/hame/hame/internal/frontend/tui/screen"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// after returns a terminal that has shown so many messages, and draws to nowhere.
func after(t testing.TB, messages int) *model {
	return drawingTo(t, os.DevNull, "http://127.0.0.1:1", messages)
}

func drawingTo(t testing.TB, path, baseURL string, messages int) *model {
	t.Setenv("HAME_HOME", t.TempDir())
	t.Setenv("OPENAI_API_KEY", "dummy")
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	m, err := newModel(t.Context(), Config{Attach: func([]string) ([]llm.Part, error) { return nil, nil }})
	must(err)
	m.Options.Dir = t.TempDir()
	m.Options.Model = "openai-chat/test"
	m.Options.BaseURL = baseURL
	m.session, err = m.service.Attach(t.Context(), "", m.Options)
	must(err)
	master, tty, err := pty.Open()
	must(err)
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	must(err)
	t.Cleanup(func() {
		m.session.Close()
		master.Close()
		tty.Close()
		out.Close()
	})
	m.screen, err = screen.Open(tty, out, false)
	must(err)
	m.log.Session = m.session.ID()
	must(m.session.Create(t.Context()))
	for i := range messages {
		must(m.session.Note(t.Context(), session.FromUser, "test", fmt.Sprint("message ", i)))
		m.Update(wake{})
	}
	if got := len(m.session.State().Items); got != messages {
		t.Fatalf("the conversation has %d of %d messages", got, messages)
	}
	return m
}

func (m *model) until(t *testing.T, ready func() bool) {
	t.Helper()
	for deadline := time.After(20 * time.Second); !ready(); m.Update(wake{}) {
		select {
		case <-m.box.ready:
		case <-deadline:
			t.Fatal("it never happened")
		}
	}
}

func BenchmarkFrame(b *testing.B) {
	for _, messages := range []int{5, 5000} {
		b.Run(fmt.Sprint("message", messages), func(b *testing.B) {
			m := after(b, messages)
			for b.Loop() {
				m.box.observe(hame.Update{Session: m.session.ID(), Delta: &hame.Delta{Text: "ends here.\n\nA line with **bold** and `code` that "}})
				m.Update(wake{})
			}
		})
	}
}

func TestTheLivePartFitsTheWindow(t *testing.T) {
	m := after(t, 1)
	m.box.observe(hame.Update{Session: m.session.ID(), Delta: &hame.Delta{Text: strings.Repeat("| a | b |\n", 150)}})
	m.Update(wake{})
	for range 60 {
		m.Update(tea.KeyPressMsg{Code: 'j', Mod: tea.ModCtrl})
	}
	if f := m.frame(); len(f.Lines) >= m.height || f.Row >= len(f.Lines) {
		t.Errorf("%d lines in a window of %d, with the cursor on %d", len(f.Lines), m.height, f.Row)
	}
}

func TestAnAnswerIsShownWholeInANarrowWindow(t *testing.T) {
	m := after(t, 1)
	m.log.Width = 40
	for _, guarded := range []bool{true, false} {
		m.dialog = &dialog{title: "A question that is longer than the window is wide?", guard: guard{guarded: guarded, behind: guarded},
			choices: []choice{{key: "a", label: "Always", detail: "Bash(go test *), Bash(go vet *), Bash(make *)"}}}
		lines := m.frame().Lines
		for i, line := range lines {
			lines[i] = ansi.Strip(ansi.Truncate(line, m.log.Width, ""))
		}
		if shown := strings.Join(lines, "\n"); !strings.Contains(shown, "wide?") || (!guarded && !strings.Contains(shown, "Bash(make")) {
			t.Errorf("something is cut:\n%s", shown)
		}
	}
}

func TestTheMailboxMergesDeltasAndKeepsOrder(t *testing.T) {
	var box mailbox
	for _, d := range []*hame.Delta{{Reasoning: "r"}, {Text: "a"}, {Text: "b"}, nil, {Text: "c"}, {Call: "1", Output: "x"}, {Call: "2", Output: "y"}, {Call: "1", Output: "z"}} {
		box.observe(hame.Update{Delta: d})
	}
	var got []string
	for _, l := range box.take() {
		if text, kind := payload(l.update.Delta); text != nil {
			got = append(got, kind+" "+*text)
		} else {
			got = append(got, "event")
		}
	}
	if want := "reasoning r, text ab, event, text c, output 1 xz, output 2 y"; strings.Join(got, ", ") != want {
		t.Errorf("got %q, want %s", got, want)
	}
}

func TestAQuestionFromARunningCallIsAnsweredDuringTheRun(t *testing.T) {
	m := after(t, 1)
	var answer session.Answer
	m.begin("", func(ctx context.Context) func() {
		got, err := m.session.View.(*harness.Session).Ask(ctx, session.Question{Tool: "network", Reason: "a host"})
		return func() {
			answer = got
			m.check(err)
		}
	})
	m.job.run = true
	m.until(t, func() bool { return m.dialog != nil && !m.dialog.guarded })
	m.Update(tea.KeyPressMsg{Code: 'y', Text: "y"})
	m.Update(tea.KeyPressMsg{Code: tea.KeyEnter})
	m.until(t, func() bool { return m.job == nil })
	if !answer.Allow {
		t.Errorf("the call got %+v", answer)
	}
}
