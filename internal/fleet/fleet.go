package fleet

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/hame/hame/internal/fleet/flow"
	"github.com/hame/hame/internal/fleet/pgstore"
	"github.com/hame/hame/session"
)

// Fleet is what all the processes of a fleet share.
type Fleet struct {
	Store    *pgstore.Store
	Temporal client.Client
	// Queue is the task queue, which names the fleet within its namespace.
	Queue string
	// Workspaces is the resolved folder that holds sessions' own workspaces. It
	// has the same path on every worker, since sessions log their paths.
	Workspaces string
	Log        *slog.Logger
}

const (
	signalTimeout = 5 * time.Second
	// commandTimeout bounds the tries of a command, each write of which may take
	// the store's whole retry timeout.
	commandTimeout = 2 * time.Minute
)

func (f *Fleet) signal(ctx context.Context, id, name string, seq int64) error {
	ctx, cancel := context.WithTimeout(ctx, signalTimeout)
	defer cancel()
	start := client.StartWorkflowOptions{TaskQueue: f.Queue}
	at := flow.Cursor{Request: flow.Request{Root: id, Session: id}}
	_, err := f.Temporal.SignalWithStartWorkflow(ctx, flow.ID(f.Queue, id), name, seq, start, flow.SessionWorkflow, at)
	return err
}

// writeAndWake calls write, and then wakes the session. If Temporal is away or this
// process dies in between, a note in the outbox has a worker do that.
func (f *Fleet) writeAndWake(ctx context.Context, id string, write func(context.Context) (head int64, err error)) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), commandTimeout)
	defer cancel()
	note, err := f.Store.AddWakeup(ctx, id)
	if err != nil {
		return err
	}
	head, err := write(ctx)
	if errors.Is(err, pgstore.ErrUnavailable) || ctx.Err() != nil {
		return err
	}
	if head > 0 {
		if err := f.signal(ctx, id, flow.Wake, head); err != nil {
			f.Log.Warn("Temporal is out of reach; a worker will pass the command on", "session", id, "error", err)
			_ = f.Store.Abandon(ctx, note) // else it is passed on more than once
			return nil
		}
	}
	_ = f.Store.RemoveWakeup(ctx, note) // one that stays only wakes the session again
	return err
}

// relay wakes the sessions whose notes are overdue, until ctx ends.
func (f *Fleet) relay(ctx context.Context) {
	for {
		select {
		case <-time.After(signalTimeout):
		case <-ctx.Done():
			return
		}
		wakeups, _ := f.Store.Overdue(ctx, signalTimeout, 2*commandTimeout) // tried again in a moment
		for _, wakeup := range wakeups {
			one, err := f.Store.Summary(ctx, wakeup.Session)
			if err == nil {
				err = f.signal(ctx, wakeup.Session, flow.Wake, one.Seq)
			}
			if err != nil && !errors.Is(err, session.ErrNotFound) {
				break
			}
			if wakeup.Abandoned {
				_ = f.Store.RemoveWakeup(ctx, wakeup.Note)
			}
		}
	}
}
