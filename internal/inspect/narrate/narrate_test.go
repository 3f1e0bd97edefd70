package narrate_test

import (
	"encoding/json"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/dev/testkit"
	"github.com/hame/hame/internal/inspect/narrate"
	"github.com/hame/hame/session"
)

func TestAStoppedRunSaysHowToGoOn(t *testing.T) {
	r := &hame.Result{Session: "my fix", Status: session.Paused, Pending: []session.Question{{ID: "c1", Tool: "bash", Args: json.RawMessage(`{"command":"git push"}`)}}}
	testkit.InOrder(t, narrate.Result(r), "paused", "Approval c1: bash git push", "hame approve 'my fix'", "hame run --session 'my fix'")
	r.WorkflowName = "publish"
	testkit.InOrder(t, narrate.Resume(r), "the program that runs the workflow publish")
}

func TestFiguresAreBriefAndAnUnknownPriceIsNotZero(t *testing.T) {
	got := []string{narrate.Tokens(9999), narrate.Tokens(12345), narrate.Tokens(1_200_000), narrate.Cost(nil), narrate.Cost(new(0.0042))}
	testkit.Equal(t, got, "[9999 12.3k 1.2M - $0.0042]")
}
