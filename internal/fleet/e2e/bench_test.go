//go:build fleet

package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/hame/hame/internal/fleet"
	"github.com/hame/hame/session"
)

// A step is a reply from a model that takes no time, and a sandboxed command that
// writes a file, with its snapshot.
func BenchmarkSteps(b *testing.B) {
	for _, size := range []struct{ sessions, steps int }{{1, 60}, {24, 20}} {
		b.Run(fmt.Sprint(size.sessions, "_sessions"), func(b *testing.B) {
			r := newRig(b)
			var lines []string
			for i := range size.steps - 1 {
				lines = append(lines, fmt.Sprint("echo ", i, " > file"))
			}
			var tasks []fleet.Task
			for i := range size.sessions {
				tasks = append(tasks, fleet.Task{ID: fmt.Sprint(i), Prompt: do(lines...)})
			}
			for range 3 {
				r.worker("--max-sessions", "8")
			}
			wait, _ := r.submit(tasks)
			r.until("a request has come", func() bool { return len(r.model.Requests()) > 0 })
			began := time.Now()
			wait()
			took := time.Since(began)
			steps := float64(size.sessions * size.steps)
			if r.count()[session.Done] != size.sessions {
				b.Fatal(r.count())
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(took.Seconds()*1000/steps, "ms/step")
			b.ReportMetric(steps/took.Seconds(), "steps/s")
			b.ReportMetric(float64(ok(r.store.Summary(b.Context(), "b-0"))(b).Seq)/float64(size.steps), "events/step")
		})
	}
}
