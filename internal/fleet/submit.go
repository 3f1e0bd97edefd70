package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/service"
	"github.com/hame/hame/session"
)

// inFlight is how many tasks of a batch are submitted and not yet finished.
const inFlight = 2000

// Batch is tasks that run under a service's options. Each is the session NAME-ID,
// so a batch that is run again starts none twice.
type Batch struct {
	Name  string
	Tasks []Task
	// Patches is the folder for each task's ID.patch.
	Patches string
	// Wait counts a paused task as unfinished.
	Wait bool
	// Report is told of each task as it finishes, of one at a time.
	Report func(Outcome) error
}

// Outcome is a task's line of the results.
type Outcome struct {
	ID string `json:"id"`
	*hame.Result
	// Patch is a file, if the task changed anything, and Commit what it applies to.
	Patch  string `json:"patch,omitempty"`
	Commit string `json:"commit,omitempty"`
	// Omitted are the changed files that are too large for the patch.
	Omitted []string `json:"omitted,omitempty"`
}

// Submit runs a batch to its end. If it is cut short, the started tasks go on.
func (s *Service) Submit(outer context.Context, b Batch) error {
	group, ctx := errgroup.WithContext(outer)
	group.SetLimit(inFlight)
	var reporting sync.Mutex
	starting := make(chan struct{}, 4)
	for _, t := range b.Tasks {
		if ctx.Err() != nil {
			break
		}
		starting <- struct{}{}
		group.Go(func() error {
			id := b.Name + "-" + t.ID
			err := s.submit(ctx, id, t)
			<-starting
			var state *session.State
			if err == nil {
				state, err = s.Await(ctx, id, b.Wait)
			}
			reporting.Lock()
			defer reporting.Unlock()
			if errors.Is(err, service.ErrUnusable) {
				return b.Report(Outcome{ID: t.ID, Result: hame.ResultOf("", &session.State{Run: session.Run{Ended: session.Ended{Status: session.Failed, Reason: err.Error()}}})})
			}
			if err != nil {
				return fmt.Errorf("task %s: %w", t.ID, err)
			}
			outcome := Outcome{ID: t.ID, Result: hame.ResultOf(id, state)}
			if err := s.writePatch(ctx, &outcome, state, b.Patches); err != nil {
				return fmt.Errorf("the patch of task %s: %w", t.ID, err)
			}
			return b.Report(outcome)
		})
	}
	return cmp.Or(group.Wait(), outer.Err())
}

func (s *Service) submit(ctx context.Context, id string, t Task) error {
	request, _ := json.Marshal(t) // it was read from JSON
	key := service.NewKey(id, request)
	receipt, err := key.FindStored(ctx, s.Store, id)
	if receipt != nil {
		return nil
	}
	if err == nil || errors.Is(err, service.ErrKeyReused) {
		return fmt.Errorf("%w: the session %s is another task's; choose another --batch", service.ErrUnusable, id)
	}
	if !errors.Is(err, session.ErrNotFound) {
		return err
	}
	opts := s.Policy.Options
	opts.Dir = t.Dir
	opts.Model = cmp.Or(t.Model, opts.Model)
	opts.Verify = cmp.Or(t.Verify, opts.Verify)
	opts.Attempts = cmp.Or(t.Attempts, opts.Attempts)
	if t.Model != "" {
		opts.AttemptModels = nil
	}
	return s.start(ctx, id, opts, t.Source, t.message(), key)
}

// Await returns a session's state once its run has stopped.
func (s *Service) Await(ctx context.Context, id string, throughPauses bool) (*session.State, error) {
	for {
		one, err := s.Store.Summary(ctx, id)
		if err != nil {
			return nil, err
		}
		if one.Status != session.Running && (one.Status != session.Paused || !throughPauses) {
			state, err := session.Load(ctx, s.Store, id)
			if err != nil || state.Seq == one.Seq && session.Next(state) == session.Rest {
				return state, err
			}
		}
		if err := s.Store.Wait(ctx, id, one.Seq); err != nil {
			return nil, err
		}
	}
}

func (s *Service) writePatch(ctx context.Context, o *Outcome, state *session.State, dir string) error {
	patch, commit, err := Patch(ctx, s.Store, state)
	if errors.Is(err, ErrShared) {
		return nil
	}
	o.Commit = commit
	if err == nil {
		o.Omitted, err = Omitted(ctx, s.Store, state)
	}
	if err != nil || len(patch) == 0 {
		return err
	}
	o.Patch = filepath.Join(dir, o.ID+".patch")
	return errors.Join(os.MkdirAll(dir, 0o777), os.WriteFile(o.Patch, patch, 0o666))
}
