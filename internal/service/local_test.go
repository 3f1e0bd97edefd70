package service_test

import (
	"context"
	"errors"
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/harness"
	"github.com/hame/hame/internal/service"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/sandbox"
	"github.com/hame/hame/session"
)

func TestMain(m *testing.M) {
	sandbox.Main()
	os.Exit(m.Run())
}

// counting is a store that counts the events read from it.
type counting struct {
	*session.Memory
	read atomic.Int64
	// stored, if set, hears of each event before its append returns.
	stored func(session.Event)
	// crashIn, if above zero, counts down to the event at which an append is cut off.
	crashIn atomic.Int64
}

var errCrash = errors.New("crash")

func (c *counting) Append(ctx context.Context, id string, head int64, events []session.Event) error {
	if left := c.crashIn.Load(); left > 0 && c.crashIn.Add(-int64(len(events))) <= 0 {
		return errors.Join(errCrash, c.Memory.Append(ctx, id, head, events[:left-1]))
	}
	err := c.Memory.Append(ctx, id, head, events)
	for _, e := range events {
		if err == nil && c.stored != nil {
			c.stored(e)
		}
	}
	return err
}

func (c *counting) Read(ctx context.Context, id string, after int64) iter.Seq2[session.Event, error] {
	return func(yield func(session.Event, error) bool) {
		for e, err := range c.Memory.Read(ctx, id, after) {
			c.read.Add(1)
			if !yield(e, err) {
				return
			}
		}
	}
}

type fixture struct {
	*testing.T
	local   *service.Local
	store   *counting
	options harness.Options
}

func setUp(t *testing.T, turns ...llmtest.Turn) *fixture {
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	env := map[string]string{"HOME": t.TempDir()}
	f := &fixture{T: t, store: &counting{Memory: &session.Memory{}}, options: harness.Options{Dir: dir, Tools: []string{"none"}}}
	h, err := harness.New(harness.Config{Getenv: func(name string) string { return env[name] }, Store: f.store, Model: llmtest.New(turns...)})
	f.is(err, nil)
	f.local = service.NewLocal(h, service.Config{Policy: service.Policy{Options: f.options, Roots: service.Roots{dir}}})
	t.Cleanup(func() {
		f.local.Drain(t.Context())
		h.Close()
	})
	return f
}

func (f *fixture) is(err, want error) {
	f.Helper()
	if !errors.Is(err, want) {
		f.Fatalf("got %v, want %v", err, want)
	}
}

func (f *fixture) attach(id string) *service.Attached {
	s, err := f.local.Attach(f.Context(), id, f.options)
	f.is(err, nil)
	f.Cleanup(func() { s.Close() })
	return s
}

// stall is a turn that tells of its request, and never answers.
func stall(asked chan<- struct{}) llmtest.Turn {
	return func(ctx context.Context, _ *llm.Request) (*llm.Reply, error) {
		close(asked)
		<-ctx.Done()
		return nil, ctx.Err()
	}
}

func TestAKeyedCommandDoesNotReadALongLog(t *testing.T) {
	f := setUp(t)
	key := service.NewKey("k", []byte("create"))
	id, err := f.local.Create(t.Context(), service.Create{}, key)
	f.is(err, nil)
	log, err := session.Open(t.Context(), f.store, id)
	f.is(err, nil)
	for range 2000 {
		f.is(log.Append(t.Context(), session.FromHarness, &session.Noticed{Text: "filler"}), nil)
	}
	f.is(log.Close(), nil)

	f.store.read.Store(0)
	_, err = f.local.Create(t.Context(), service.Create{}, key)
	f.is(err, nil)
	f.is(f.local.Cancel(t.Context(), id, service.NewKey("k", []byte("cancel"))), service.ErrKeyReused)
	f.is(f.local.Cancel(t.Context(), id, service.NewKey("new", nil)), nil)
	if read := f.store.read.Load(); read > 20 {
		t.Errorf("three commands read %d events", read)
	}
}

func TestAMessageIsTakenAsSoonAsTheStoreShowsTheRunsEnd(t *testing.T) {
	f := setUp(t, llmtest.Say("one"), llmtest.Say("two"))
	sent := make(chan error, 1)
	var once sync.Once
	f.store.stored = func(e session.Event) {
		if _, ended := e.Data.(*session.Ended); ended {
			once.Do(func() {
				go func() { sent <- f.local.Send(t.Context(), "s", service.Message{Text: "Next."}, "") }()
				for i := 0; i < 200_000 && len(sent) == 0; i++ { // Let the message overtake the append.
					runtime.Gosched()
				}
			})
		}
	}
	_, err := f.local.Create(t.Context(), service.Create{Name: "s", Message: &service.Message{Text: "Go."}}, "")
	f.is(err, nil)
	f.is(<-sent, nil)
}

func TestWaitCancelsTheRunWithItsContextsCause(t *testing.T) {
	asked := make(chan struct{})
	f := setUp(t, stall(asked))
	s := f.attach("")
	f.is(s.Send(t.Context(), hame.Input{Text: "Go."}, service.Prompt), nil)
	<-asked
	f.is(s.Send(t.Context(), hame.Input{Text: "Again."}, service.Prompt), hame.ErrRunning)
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(errors.New("Ctrl-C"))
	needed := s.NeedsWait()
	if result := s.Wait(ctx); result.Cause != session.CauseCancel || result.Reason != "Ctrl-C" || !needed || s.NeedsWait() {
		t.Errorf("got %+v", result)
	}
}

func TestAnAttachedSessionIsExclusiveUntilClosed(t *testing.T) {
	asked := make(chan struct{})
	f := setUp(t, stall(asked))
	s := f.attach("a")
	_, err := f.local.Attach(t.Context(), "a", f.options)
	f.is(err, session.ErrBusy)
	f.is(s.Send(t.Context(), hame.Input{Text: "Go."}, service.Prompt), nil)
	<-asked
	f.is(s.Close(), nil)
	if status := f.attach("a").State().Run.Status; status != session.Cancelled {
		t.Errorf("closing left the run %s", status)
	}
}

func TestAPanicFailsItsRunOnly(t *testing.T) {
	f := setUp(t, func(context.Context, *llm.Request) (*llm.Reply, error) { panic("planted") }, llmtest.Say("Fine."))
	s := f.attach("")
	f.is(s.Send(t.Context(), hame.Input{Text: "Go."}, service.Prompt), nil)
	if result := s.Wait(t.Context()); result.Status != session.Failed || !strings.Contains(result.Reason, "planted") {
		t.Fatalf("got %+v", result)
	}
	f.is(s.Resume(t.Context(), nil), nil)
	if result := s.Wait(t.Context()); result.Text != "Fine." {
		t.Errorf("got %+v", result)
	}
}

func TestSessionsOutsideTheRootsTakeNoCommands(t *testing.T) {
	f := setUp(t)
	f.options.Dir = t.TempDir()
	s := f.attach("elsewhere")
	f.is(errors.Join(s.Create(t.Context()), s.Close()), nil)
	f.is(f.local.Send(t.Context(), "elsewhere", service.Message{Text: "Go."}, ""), session.ErrNotFound)
}
