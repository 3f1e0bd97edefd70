package session_test

import (
	"testing"

	"github.com/hame/hame/session"
)

func TestOnlyADoneOrAnsweredRunGoesOnByItself(t *testing.T) {
	for ended, want := range map[session.Ended]session.Action{
		{Status: session.Done}:                                 session.Follow,
		{Status: session.Paused, Cause: session.CauseQuestion}: session.Resume,
		{Status: session.Paused, Cause: session.CauseStop, Reason: "waiting for approval of the board"}: session.Rest,
		{Status: session.Cancelled, Cause: session.CauseCancel}:                                         session.Rest,
		{Status: session.Limit, Cause: session.CauseSteps}:                                              session.Rest,
		{Status: session.Failed, Cause: session.CauseError}:                                             session.Rest,
		{Status: session.Halted, Cause: session.CauseStop}:                                              session.Rest,
	} {
		state := &session.State{Run: session.Run{Seq: 1, Ended: ended}, Queue: []session.Waiting{{Seq: 2}}}
		if got := session.Next(state); got != want {
			t.Errorf("after %+v: %s, want %s", ended, got, want)
		}
	}
}
