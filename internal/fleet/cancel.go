package fleet

import (
	"context"

	"github.com/hame/hame/session"
)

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
