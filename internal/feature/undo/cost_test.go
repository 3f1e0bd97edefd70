package undo

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

// BenchmarkCost runs a command by turns alone, and as a call with the sandbox and undo,
// and reports the ratio of the medians.
func BenchmarkCost(b *testing.B) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	must(b, err)
	sources := strings.TrimSpace(string(root)) + "/src/cmd"
	for _, c := range []struct{ name, prepare, command string }{
		{"build", "rm -rf cache", "GOCACHE=$PWD/cache GOTOOLCHAIN=local go build -o gofmt cmd/gofmt"},
		{"copy a tree", "rm -rf tree", "cp -r " + sources + " tree"},
		{"make and remove", ":", "cp -r " + sources + " new; rm -r new"},
		{"remove a tree", "rm -rf tree; cp -r " + sources + " tree", "rm -r tree"},
	} {
		b.Run(c.name, func(b *testing.B) {
			r := watchedRig(b)
			var alone, inside []time.Duration
			timed := func(times *[]time.Duration, work func()) {
				r.user(c.prepare + "; sync")
				began := time.Now()
				work()
				*times = append(*times, time.Since(began))
			}
			for b.Loop() {
				timed(&alone, func() { r.user(c.command) })
				timed(&inside, func() { r.run(bash(c.command)) })
				equal(b, r.results[len(r.results)-1], "[No output.]")
			}
			median := func(times []time.Duration) float64 {
				return slices.Sorted(slices.Values(times))[len(times)/2].Seconds()
			}
			b.ReportMetric(median(alone), "s/alone")
			b.ReportMetric(median(inside)/median(alone), "times")
		})
	}
}
