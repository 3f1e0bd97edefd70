package replay_test

import (
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/dev/testkit"
	"github.com/hame/hame/internal/inspect/replay"
	"github.com/hame/hame/session"
)

func TestAReplayFindsTheFirstCallThatOtherRulesJudgeOtherwise(t *testing.T) {
	s := testkit.Recorded(t)
	for word, want := range map[string]string{"private": "[true 0 3]", "public": "[false 1 3]"} {
		gate := func(*session.State) (hame.Gate, error) { return testkit.Deny(word), nil }
		report, err := replay.Run(t.Context(), s.Store, testkit.ID, replay.Rules{Gate: gate})
		testkit.Must(t, err)
		testkit.Equal(t, []any{report.Same, report.Step, report.Requests}, want)
	}
}
