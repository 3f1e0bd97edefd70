package flow

import (
	"log/slog"
	"path/filepath"
	"testing"

	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
)

func quiet() log.Logger { return log.NewStructuredLogger(slog.New(slog.DiscardHandler)) }

// The histories come from a real server: see -record in package e2e. Add to them,
// and never replace one, since a fleet may still be running its like.
func TestStoredHistoriesReplay(t *testing.T) {
	files, _ := filepath.Glob("testdata/*/*.json")
	if len(files) == 0 {
		t.Fatal("there is no history")
	}
	for _, file := range files {
		replayer := worker.NewWorkflowReplayer()
		Register(replayer)
		if err := replayer.ReplayWorkflowHistoryFromJSONFile(quiet(), file); err != nil {
			t.Errorf("%s: %v", file, err)
		}
	}
}

func TestAChangedWorkflowFailsTheReplay(t *testing.T) {
	replayer := worker.NewWorkflowReplayer()
	replayer.RegisterWorkflowWithOptions(func(ctx workflow.Context, at Cursor) error {
		if err := workflow.Sleep(ctx, WorkerTimeout); err != nil {
			return err
		}
		return runSession(ctx, at)
	}, workflow.RegisterOptions{Name: SessionWorkflow})
	if replayer.ReplayWorkflowHistoryFromJSONFile(quiet(), "testdata/1/session.json") == nil {
		t.Error("the replay passed")
	}
}
