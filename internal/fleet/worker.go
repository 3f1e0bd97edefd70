package fleet

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"

	"github.com/hame/hame"
	"github.com/hame/hame/harness"
	"github.com/hame/hame/internal/fleet/flow"
	"github.com/hame/hame/internal/fleet/pgstore"
	"github.com/hame/hame/llm"
)

// Worker performs the actions of sessions. Set its exported fields, and Run it.
type Worker struct {
	*Fleet
	// MaxSessions is how many sessions work here at once.
	MaxSessions int
	// ModelRate, unless zero, is the whole fleet's model requests a second.
	ModelRate float64
	// Unsandboxed takes sessions in full mode, and those that trust their project.
	Unsandboxed bool
	// Grace is how long actions may take to finish on shutdown.
	Grace time.Duration

	host    string // the task queue that is this process's alone
	harness *harness.Harness
	// leaving ends when shutdown begins, and life when its grace is over.
	leaving, life context.Context
	runningSlots  chan struct{}
	deltas        chan pgstore.Delta
	closing       sync.WaitGroup

	mu             sync.Mutex
	claiming       map[string]bool
	leases         map[string]*lease
	idleWorkspaces map[string]*localWorkspace // the workspaces of sessions at rest
}

// Run works until ctx ends, and then hands its sessions over.
func (w *Worker) Run(ctx context.Context) (err error) {
	name, _ := os.Hostname()
	w.host = fmt.Sprintf("%s/workers/%d@%s-%s", w.Queue, os.Getpid(), name, strings.ToLower(rand.Text()[:8]))
	w.runningSlots = make(chan struct{}, w.MaxSessions)
	w.deltas = make(chan pgstore.Delta, deltaBacklog)
	w.claiming = map[string]bool{}
	w.leases = map[string]*lease{}
	w.idleWorkspaces = map[string]*localWorkspace{}
	w.harness, err = harness.New(harness.Config{
		Store: detachingStore{w.Store, w}, Middleware: []hame.Middleware{w.saving(), {Name: "model-rate", BeforeRequest: w.permit}},
		Notice: func(message string) { w.Log.Info("notice", "text", message) },
	})
	if err != nil {
		return err
	}
	defer w.harness.Close()
	life, end := context.WithCancelCause(context.Background())
	defer end(hame.ErrDetach)
	leaving, leave := context.WithCancelCause(ctx)
	defer leave(nil)
	w.leaving = leaving
	w.life = life
	for _, poller := range w.pollers(leave) {
		if err := poller.Start(); err != nil {
			return err
		}
		defer poller.Stop()
	}
	go w.relay(life)
	go w.publish(life)
	w.Log.Info("working", "queue", w.host)
	<-leaving.Done()
	w.drain(end)
	if ctx.Err() == nil {
		return context.Cause(leaving)
	}
	return nil
}

func (w *Worker) pollers(fail context.CancelCauseFunc) []worker.Worker {
	poller := func(queue string, options worker.Options, activities map[string]any) worker.Worker {
		options.OnFatalError = fail
		options.WorkerStopTimeout = time.Second
		options.DisableWorkflowWorker = queue != w.Queue
		options.MaxHeartbeatThrottleInterval = flow.WorkerTimeout / 5
		p := worker.New(w.Temporal, queue, options)
		for name, run := range activities {
			p.RegisterActivityWithOptions(run, activity.RegisterOptions{Name: name})
		}
		return p
	}
	// A full worker takes few claims off the queue, so the backlog stays in Temporal.
	all := []worker.Worker{
		poller(w.Queue, worker.Options{MaxConcurrentActivityExecutionSize: 4, MaxConcurrentWorkflowTaskPollers: 4},
			map[string]any{flow.Claim: w.activity(w.claim)}),
		poller(w.host, worker.Options{MaxConcurrentActivityExecutionSize: 1000 + 16*w.MaxSessions, MaxConcurrentActivityTaskPollers: 4},
			map[string]any{flow.Claim: w.activity(w.claim), flow.Step: w.activity(w.step), flow.Interrupt: w.activity(w.interrupt)}),
	}
	flow.Register(all[0])
	if w.ModelRate > 0 {
		all = append(all, poller(flow.ModelQueue(w.Queue), worker.Options{TaskQueueActivitiesPerSecond: w.ModelRate},
			map[string]any{flow.Permit: func(context.Context) error { return nil }}))
	}
	return all
}

// errNotHere leaves a claim to another worker, or to a later try.
var errNotHere = errors.New("the worker is full or leaving")

// activity adds heartbeats, and keeps the text of errors, which may quote a prompt
// or a key, out of Temporal.
func (w *Worker) activity(do func(context.Context, flow.Request) (flow.Result, error)) any {
	return func(ctx context.Context, req flow.Request) (result flow.Result, err error) {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		go heartbeat(ctx)
		err = recovering(func() (err error) {
			result, err = do(ctx, req)
			return err
		})
		if errors.Is(err, errNotHere) {
			return result, temporal.NewApplicationErrorWithOptions(errNotHere.Error(), "busy", temporal.ApplicationErrorOptions{
				Category: temporal.ApplicationErrorCategoryBenign, NextRetryDelay: time.Second,
			})
		}
		if err != nil {
			w.Log.Warn("activity failed", "session", req.Session, "error", err)
			return flow.Result{}, temporal.NewApplicationError("see the worker's log", "worker")
		}
		if w.leaving.Err() == nil || !result.Lost {
			result.Host = w.host
		}
		return result, nil
	}
}

// heartbeat runs until the activity ends.
func heartbeat(ctx context.Context) {
	for {
		select {
		case <-time.After(flow.WorkerTimeout / 4):
			activity.RecordHeartbeat(context.WithoutCancel(ctx)) // one that is cut short upsets the server
		case <-ctx.Done():
			return
		}
	}
}

var errCrashed = errors.New("the worker met a bug in hame")

func recovering(do func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("%w: %v", errCrashed, p)
		}
	}()
	return do()
}

// permit waits its turn in the queue that carries the fleet's rate limit.
func (w *Worker) permit(ctx context.Context, _ llm.Info) error {
	if w.ModelRate <= 0 {
		return nil
	}
	for {
		options := client.StartWorkflowOptions{ID: flow.ModelQueue(w.Queue) + "/" + rand.Text(), TaskQueue: w.Queue, WorkflowExecutionTimeout: time.Hour}
		run, err := w.Temporal.ExecuteWorkflow(ctx, options, flow.PermitWorkflow)
		if err == nil {
			if err = run.Get(ctx, nil); err == nil {
				return nil
			}
		}
		select {
		case <-time.After(time.Second):
			w.Log.Warn("no permit for a model request yet", "error", err)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// drain lets each session finish its action. Its next step then finds it lost.
func (w *Worker) drain(end context.CancelCauseFunc) {
	for deadline := time.Now().Add(w.Grace); len(w.runningSlots) > 0 && time.Now().Before(deadline); {
		time.Sleep(50 * time.Millisecond)
	}
	w.mu.Lock()
	end(hame.ErrDetach)
	w.mu.Unlock()
	closed := make(chan struct{})
	go func() {
		w.closing.Wait()
		close(closed)
	}()
	select {
	case <-closed:
	case <-time.After(flow.WorkerTimeout):
		w.Log.Error("some sessions did not stop")
	}
	w.mu.Lock()
	idleWorkspaces := slices.Collect(maps.Values(w.idleWorkspaces))
	w.mu.Unlock()
	for _, d := range idleWorkspaces {
		d.remove()
	}
}
