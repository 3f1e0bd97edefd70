package fleet

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/fleet/flow"
	"github.com/hame/hame/internal/fleet/pgstore"
	"github.com/hame/hame/internal/service"
	"github.com/hame/hame/policy"
	"github.com/hame/hame/session"
)

// claimed is the event with which a worker takes a session over. Whoever had it
// before can append no more.
type claimed struct {
	Worker string `json:"worker"`
	Nonce  string `json:"nonce"`
}

func claimOf(state *session.State) (c claimed) {
	state.Value(claimName, &c)
	return c
}

// claim opens a session here, if it has work.
func (w *Worker) claim(ctx context.Context, req flow.Request) (flow.Result, error) {
	rest := flow.Result{Next: session.Rest}
	leave, err := w.enter(ctx, req.Root)
	if err != nil {
		return rest, err
	}
	defer leave()
	log, err := session.Open(ctx, w.Store, req.Root)
	if err != nil {
		return rest, err
	}
	cancel, err := cancels(ctx, w.Store, req.Root, req.Cancel)
	if log.State().Seq == 0 || err == nil && opening(log.State(), cancel) == nil {
		return rest, nil
	}
	if err != nil {
		return rest, err
	}
	select {
	case w.runningSlots <- struct{}{}:
	case <-time.After(flow.WorkerTimeout):
		return rest, errNotHere
	case <-w.leaving.Done():
		return rest, errNotHere
	}
	l, err := w.take(ctx, log, cancel)
	if l == nil {
		<-w.runningSlots
		if errors.Is(err, session.ErrConflict) {
			return flow.Result{Lost: true}, nil // a command came between, which is no reason to move
		}
		return rest, err
	}
	return flow.Result{Claim: l.claim, Next: session.Next(l.session.State())}, nil
}

// enter keeps other claims of the session out of this process, and closes what an
// earlier one left open.
func (w *Worker) enter(ctx context.Context, id string) (leave func(), err error) {
	w.mu.Lock()
	old := w.leases[id]
	busy := w.claiming[id]
	w.claiming[id] = true
	w.mu.Unlock()
	if busy {
		return nil, errNotHere
	}
	leave = func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.claiming, id)
	}
	if old != nil {
		err = old.close(ctx)
	}
	if w.leaving.Err() != nil {
		err = errNotHere
	}
	if err != nil {
		leave()
	}
	return leave, err
}

// opening returns the event with which a worker takes a session up, or nil if
// there is no work.
func opening(state *session.State, cancel bool) session.Data {
	next := session.Next(state)
	switch {
	case next == session.Follow:
		return &session.Started{Prompt: state.Queue[0].Seq, Budget: state.Run.Budget}
	case next != session.Rest, cancel && service.Cancellable(state):
		return &session.Resumed{Budget: state.Run.Budget} // the time between workers is not the run's
	}
	return nil
}

// take fences the last worker out, and only then touches the workspace. It returns
// no lease and no error if the session has come to rest.
func (w *Worker) take(ctx context.Context, log *session.Log, cancel bool) (*lease, error) {
	before := claimOf(log.State())
	mine := claimed{w.host, rand.Text()}
	err := log.Update(ctx, session.FromHarness, func(state *session.State) ([]session.Data, error) {
		if first := opening(state, cancel); first != nil {
			return []session.Data{first, lasting(claimName, mine)}, nil
		}
		return nil, nil
	})
	if err != nil || claimOf(log.State()) != mine {
		return nil, err
	}
	l := w.newLease(log.ID(), log.State().Seq)
	if err = recovering(func() error { return w.open(ctx, l, log, before) }); err == nil {
		return l, nil
	}
	l.detach(hame.ErrDetach)
	l.workspace.remove()
	if ctx.Err() != nil || w.leaving.Err() != nil || errors.Is(err, pgstore.ErrUnavailable) || errors.Is(err, session.ErrConflict) {
		return nil, err
	}
	return nil, log.Append(ctx, session.FromHarness, &session.Ended{Status: session.Failed, Cause: session.CauseError, Reason: err.Error()})
}

func (w *Worker) open(ctx context.Context, l *lease, log *session.Log, before claimed) error {
	spec, err := specOf(log.State())
	if err != nil {
		return err
	}
	if !w.Unsandboxed && (spec.Trust || spec.Options.Mode == string(policy.Full)) {
		return errors.New("--mode full and --trust run code outside the sandbox, which needs workers started with --allow-unsandboxed")
	}
	place := spec.place(l.id, log.State())
	if place != log.State().Created.Place {
		if err := log.Append(ctx, session.FromHarness, place.Moved()); err != nil {
			return err
		}
	}
	if err := w.setUpWorkspace(ctx, l, log, spec, place, before); err != nil {
		return fmt.Errorf("the workspace cannot be set up: %w", err)
	}
	opts := spec.Options
	if !spec.Shared {
		opts.WorktreeDir = l.workspace.worktreeDir()
	}
	opts.Dir = place.Dir
	opts.Trust = spec.Trust
	opts.Attended = spec.Attended
	opts.NoSave = true
	opts.Worktree = false // The workspace is a copy already.
	opts.DiscardAttempts = true
	opts.Observe = w.observer()
	opts.Delegate = l.delegate
	l.session, err = w.harness.Open(l.life, l.id, opts)
	if err != nil {
		return err
	}
	if claimOf(l.session.State()) != claimOf(log.State()) {
		err = session.ErrConflict
	} else if found := l.session.Dirs().Workspace; found != place.Workspace {
		err = fmt.Errorf("the workspace %s lies in the git repository %s on this worker; move it out", place.Workspace, found)
	} else if err = l.session.Create(ctx); err == nil { // which stores the options
		err = w.keep(l)
	}
	if err != nil {
		return errors.Join(err, l.session.Close())
	}
	return nil
}

// setUpWorkspace reports the losses before it saves, since a new snapshot no longer names them.
func (w *Worker) setUpWorkspace(ctx context.Context, l *lease, log *session.Log, spec Spec, place session.Place, before claimed) error {
	lost := &losses{moved: before.Worker != w.host, shared: spec.Shared}
	var err error
	if !spec.Shared {
		err = w.restoreWorkspace(ctx, l, log, spec, place, before, lost)
	}
	if err == nil && before != (claimed{}) {
		err = lost.report(ctx, log, l.claim)
	}
	if err != nil || spec.Shared {
		return err
	}
	return l.workspace.begin(ctx, log, spec, place)
}

// detachingStore is the store of open sessions. When the database is unreachable it
// detaches the session, so that the outage does not fail the run.
type detachingStore struct {
	*pgstore.Store
	worker *Worker
}

func (g detachingStore) Append(ctx context.Context, id string, head int64, events []session.Event) error {
	err := g.Store.Append(ctx, id, head, events)
	if !errors.Is(err, pgstore.ErrUnavailable) {
		return err
	}
	if l := g.worker.leaseOf(id); l != nil {
		l.detach(hame.ErrDetach)
	}
	return errors.Join(err, hame.ErrDetach)
}
