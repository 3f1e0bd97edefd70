package fleet

import (
	"context"

	"github.com/hame/hame/session"
)

// revival returns the event with which a run that has stopped goes on by itself,
// because an answer or a message came just as it stopped; or else nil.
func revival(state *session.State) session.Data {
	switch run := state.Run; run.Status {
	case session.Paused:
		// A deliberate pause, such as a monitor's, has no question either.
		if len(state.Pending()) == 0 && run.Cause == session.CauseQuestion {
			return &session.Resumed{Budget: run.Budget}
		}
	case session.Failed, session.Limit:
		if len(state.Queue) > 0 && state.Queue[0].Seq > run.Seq {
			return &session.Started{Prompt: state.Queue[0].Seq, Budget: run.Budget}
		}
	}
	return nil
}

func endsForGood(e session.Event) bool {
	ended, ok := e.Data.(*session.Ended)
	return ok && ended.Status != session.Paused
}

// cancels reports whether a cancel that was given at seq is still to be done, and
// was not meant for an earlier run.
func cancels(ctx context.Context, store session.Store, id string, seq int64) (bool, error) {
	if seq == 0 {
		return false, nil
	}
	for e, err := range store.Read(ctx, id, seq) {
		if _, started := e.Data.(*session.Started); err != nil || started || endsForGood(e) {
			return false, err
		}
	}
	return true, nil
}
