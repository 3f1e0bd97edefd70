package a2a

import (
	"testing"

	"github.com/hame/hame/dev/testkit"
	"github.com/hame/hame/session"
)

func TestOnlyAPlainYesAgrees(t *testing.T) {
	for answer, want := range map[string]bool{"Yes!": true, " ok\n": true, "yes, but not main": false, "": false, "no": false} {
		if agrees(answer) != want {
			t.Errorf("%q: want %v", answer, want)
		}
	}
}

func TestADeliberatePauseNeedsInputWhateverItsWords(t *testing.T) {
	for cause, want := range map[session.Cause]string{session.CauseStop: "INPUT_REQUIRED", session.CauseQuestion: "WORKING"} {
		paused := session.Ended{Status: session.Paused, Cause: cause, Reason: "waiting for the board"}
		task := taskOf("s", &session.State{Run: session.Run{Seq: 3, Ended: paused}}, true)
		testkit.Equal(t, []any{task.ID, task.Status.State}, "[s:3 TASK_STATE_"+want+"]")
	}
}
