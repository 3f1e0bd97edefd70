package tui

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/hame/hame/dev/testkit"
	"github.com/hame/hame/internal/model/mockapi"
	"github.com/hame/hame/internal/service"
	"github.com/hame/hame/policy"
	"github.com/hame/hame/session"
)

// shared is a terminal whose session another front end drives too, through the service.
type shared struct {
	*model
	t    *testing.T
	path string
}

func newShared(t *testing.T, mode policy.Mode, turns ...mockapi.Turn) shared {
	path := filepath.Join(t.TempDir(), "screen")
	s := shared{drawingTo(t, path, mockapi.Start(t, turns...).BaseURL("openai-chat"), 0), t, path}
	s.must(s.session.SetMode(t.Context(), mode))
	return s
}

func (s shared) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s shared) sendElsewhere(message string) {
	s.must(s.service.Send(s.t.Context(), s.session.ID(), service.Message{Text: message}, ""))
}

func (s shared) drawn() string {
	data, _ := os.ReadFile(s.path)
	return ansi.Strip(string(data))
}

func (s shared) awaitChoices() {
	s.until(s.t, func() bool { return s.dialog != nil && !s.dialog.guarded })
}

func TestARunAndAnAnswerFromElsewhereAreFollowed(t *testing.T) {
	write := func(name string) mockapi.Turn { return mockapi.Use("write", `{"path":"`+name+`","content":"x"}`) }
	s := newShared(t, policy.Ask, write("one"), write("two"), mockapi.Say("Over."))
	s.sendElsewhere("from the page")
	s.awaitChoices()
	s.Update(tea.KeyPressMsg{Code: 'y', Text: "y"})
	s.must(s.service.Answer(t.Context(), s.session.ID(), s.dialog.question.ID, session.Answer{Text: "not that one"}, ""))
	s.until(t, func() bool { return s.dialog != nil && strings.Contains(s.dialog.question.Preview, "two") })
	s.Update(tea.KeyPressMsg{Code: tea.KeyEnter}) // the y was for the first question
	s.must(s.service.Answer(t.Context(), s.session.ID(), s.dialog.question.ID, session.Answer{Allow: true}, ""))
	s.until(t, func() bool { return s.job == nil && s.dialog == nil && strings.Contains(s.drawn(), "Over.") })
	testkit.InOrder(t, s.drawn(), "❯ from the page", "answered elsewhere: refused: not that one", "write one · refused", "answered elsewhere: allowed", "write two · +1 · allowed", "Over.")
}

func TestAPlanIsNoLongerOfferedOnceTheSessionGoesOnElsewhere(t *testing.T) {
	s := newShared(t, policy.Plan, mockapi.Say("1. Do it."), mockapi.Turn{Fault: mockapi.Stall})
	s.sendElsewhere("plan it")
	s.awaitChoices()
	s.sendElsewhere("think again")
	s.until(t, func() bool { return s.running() && s.dialog == nil && strings.Contains(s.drawn(), "❯ think again") })
	s.Update(tea.KeyPressMsg{Code: tea.KeyEscape})
	s.until(t, func() bool { return s.job == nil })
	testkit.Equal(t, s.session.State().Run.Status, "cancelled")
	testkit.Equal(t, s.session.Mode(), "plan")
}
