package pinned_test

import (
	"context"
	"strings"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/dev/testkit"
	"github.com/hame/hame/internal/feature/pinned"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

func TestANoteIsToldOnceAndAgainWhenItChangesOrGoes(t *testing.T) {
	var notes []pinned.Note
	sync := func(_ context.Context, r *hame.Run) (session.Jump, error) {
		return session.Continue, pinned.Sync(r, "rules", notes)
	}
	ok := llmtest.Say("ok")
	s := testkit.Open(t, &hame.Agent{Middleware: []hame.Middleware{{BeforeAgent: sync}}}, ok, ok, ok, ok)
	for _, text := range []string{"Use tabs.", "Use tabs.", "Use spaces."} {
		notes = []pinned.Note{{Name: "style", Origin: session.FromHarness, Text: text}}
		s.Prompt("Go.", session.Done)
	}
	notes = nil
	s.Prompt("Go.", session.Done)
	testkit.InOrder(t, s.Sent(), "Use tabs.", "replaces the earlier version", "Use spaces.", "No longer in force (rules): style")
	testkit.Equal(t, strings.Count(s.Sent(), "Use tabs."), 1)
}
