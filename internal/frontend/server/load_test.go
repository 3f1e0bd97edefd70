package server_test

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/hame/hame/client"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

func BenchmarkThousandSessions(b *testing.B) {
	for b.Loop() {
		load(b, 1000, llmtest.Call("work", nil))
	}
}

func BenchmarkHundredSandboxes(b *testing.B) {
	for b.Loop() {
		load(b, 100, llmtest.Call("bash", args{"command": "echo hello > /tmp/f && cat /tmp/f"}))
	}
}

// load runs n sessions of a call and an answer, each with a watcher, against a model
// that takes a second. No session gets its answer until all have made their call.
// The memory reported is the peak of this process, clients included.
func load(b *testing.B, n int, call llmtest.Turn) {
	s := newSite(b)
	var called atomic.Int64
	all := make(chan struct{})
	s.model = llmtest.Func(func(ctx context.Context, req *llm.Request) (*llm.Reply, error) {
		time.Sleep(time.Second)
		if req.Messages[len(req.Messages)-1].Role != llm.RoleTool {
			return call(ctx, req)
		}
		if called.Add(1) == int64(n) {
			close(all)
		}
		select {
		case <-all:
		case <-ctx.Done():
		}
		return llmtest.Say("All done here.")(ctx, req)
	})
	s.tools = append(s.tools, tool("work", func(context.Context) error { return nil }))
	s.config.Options.Allow = []string{"work"}
	s.config.MaxRunning = n
	s.unchecked = true
	s.start()
	var events atomic.Int64
	var sessions sync.WaitGroup
	for i := range n {
		sessions.Go(func() {
			seen, err := s.follow(fmt.Sprint("s", i))
			events.Add(seen)
			if err != nil {
				b.Error(err)
			}
		})
	}
	sessions.Wait()
	for i := range n {
		s.must(s.local.Cancel(s.ctx, fmt.Sprint("s", i), "")) // waits until it is at rest
	}
	if pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); err != syscall.ECHILD {
		b.Errorf("idle sessions left a process: %d, %v", pid, err)
	}
	var usage syscall.Rusage
	s.must(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	peak := float64(usage.Maxrss) / 1e3
	if runtime.GOOS == "darwin" {
		peak /= 1e3
	}
	peak *= 1.024
	if peak > 500 {
		b.Errorf("the peak was %.0f MB", peak)
	}
	b.ReportMetric(peak, "peak-MB")
	b.ReportMetric(float64(events.Load()), "events")
}

// follow runs a session, and checks that its watcher gets every event.
func (s *site) follow(id string) (seq int64, _ error) {
	if _, err := s.Create(s.ctx, client.Create{Name: id, Message: &client.Message{Text: "go"}}); err != nil {
		return 0, err
	}
	for u, err := range s.Watch(s.ctx, id, 0) {
		if err != nil {
			return seq, err
		} else if u.Event == nil {
			continue
		}
		seq++
		if u.Event.Seq != seq {
			return seq, fmt.Errorf("%s: event %d came in place of %d", id, u.Event.Seq, seq)
		}
		if d, ok := u.Event.Data.(*session.CallEnded); ok && d.Outcome != session.CallOK {
			return seq, fmt.Errorf("%s: %s", id, llm.JoinText(d.Parts))
		}
		if d, ok := u.Event.Data.(*session.Ended); ok && d.Status != session.Done {
			return seq, fmt.Errorf("%s: %s: %s", id, d.Status, d.Reason)
		} else if ok {
			break
		}
	}
	return seq, nil
}
