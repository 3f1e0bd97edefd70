// Command bench measures a hame binary against a model that takes no time, with the
// sandbox, log syncing and snapshots on. See docs/performance.md.
//
//	go run ./dev/bench bin/hame [SCENARIO...]
package main

import (
	"context"
	"encoding/pem"
	"fmt"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/hame/hame/session"
)

type scenario struct {
	name string
	run  func(*bench)
}

func main() {
	log.SetFlags(0)
	scenarios := []scenario{{"start", (*bench).start}, {"steps", (*bench).steps}, {"tree", (*bench).tree}, {"long", (*bench).long}, {"list", (*bench).list}, {"soak", (*bench).soak}}
	if len(os.Args) < 2 {
		log.Fatal("usage: bench HAME [start|steps|tree|long|list|soak]...")
	}
	for _, s := range scenarios {
		if len(os.Args) == 2 || slices.Contains(os.Args[2:], s.name) {
			b := &bench{program: must(filepath.Abs(os.Args[1])), root: must(os.MkdirTemp("", "hame-bench-"))}
			check(os.Mkdir(b.root+"/project", 0o755))
			s.run(b)
			check(os.RemoveAll(b.root))
		}
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

// bench is a fresh home and project.
type bench struct{ program, root string }

func (b *bench) command(args ...string) *exec.Cmd {
	cmd := exec.Command(b.program, args...)
	cmd.Dir = b.root + "/project"
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + b.root, "HAME_HOME=" + b.root + "/.hame", "SSL_CERT_FILE=" + b.root + "/bundle.pem"}
	return cmd
}

// trial is one run of hame, and what it took.
type trial struct {
	model
	tls   bool
	flags []string

	start, cpu time.Duration
	samples    []usage
}

func (b *bench) trial(l *trial) *trial {
	l.Server = httptest.NewUnstartedServer(&l.model)
	if l.tls {
		l.StartTLS()
		// With the system's bundle too, so that loading costs what it costs users.
		system, _ := os.ReadFile("/etc/ssl/certs/ca-certificates.crt")
		check(os.WriteFile(b.root+"/bundle.pem", append(system, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: l.Certificate().Raw})...), 0o600))
	} else {
		l.Start()
	}
	defer l.Close()
	args := []string{"run", "--model", "openai-chat/test", "--base-url", l.URL + "/v1", "--context-window", "10000000", "--max-steps", strconv.Itoa(l.steps + 1)}
	cmd := b.command(slices.Concat(args, l.flags, []string{"Go."})...)
	l.each = func(step int) {
		if step > 0 && step%max(l.steps/20, 1) == 0 {
			l.samples = append(l.samples, usageOf(cmd.Process.Pid))
		}
	}
	started := time.Now()
	if out, err := cmd.CombinedOutput(); err != nil || len(l.gaps) != l.steps {
		log.Fatalf("%v after %d steps:\n%s", err, len(l.gaps), out[max(len(out)-1000, 0):])
	}
	l.start = l.first.Sub(started)
	l.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	return l
}

func echo(steps int, flags ...string) *trial {
	return &trial{model: model{steps: steps, command: "echo step-%d"}, flags: flags}
}

func (l *trial) peak() (megabytes float64) {
	for _, u := range l.samples {
		megabytes = max(megabytes, u.megabytes)
	}
	return megabytes
}

func median(times []time.Duration) string {
	return fmt.Sprintf("%.1f ms", slices.Sorted(slices.Values(times))[len(times)/2].Seconds()*1000)
}

func repeat(n int, measure func() time.Duration) string {
	times := make([]time.Duration, n)
	for i := range times {
		times[i] = measure()
	}
	return median(times)
}

func report(what string, format string, args ...any) {
	fmt.Printf("%-46s %s\n", what, fmt.Sprintf(format, args...))
}

// timed reports how long a command takes from start to exit.
func (b *bench) timed(what string, args ...string) {
	report(what, "%s", repeat(5, func() time.Duration {
		started := time.Now()
		check(b.command(args...).Run())
		return time.Since(started)
	}))
}

func (b *bench) start() {
	report("start to first request", "%s", repeat(21, func() time.Duration { return b.trial(echo(0)).start }))
	report("the same over TLS", "%s", repeat(21, func() time.Duration { return b.trial(&trial{tls: true}).start }))
}

func (b *bench) steps() {
	report("bash -c 'echo x' alone", "%s", repeat(101, func() time.Duration {
		started := time.Now()
		must(exec.Command("bash", "-c", "echo x").Output())
		return time.Since(started)
	}))
	for _, n := range []int{500, 5000} {
		l := b.trial(echo(n))
		report(fmt.Sprint(n, " steps"), "first 50 %s, last 50 %s, peak %.0f MB, CPU %.1f s", median(l.gaps[:50]), median(l.gaps[n-50:]), l.peak(), l.cpu.Seconds())
	}
}

func (b *bench) tree() {
	made := 0
	for _, files := range []int{1000, 1_000_000} {
		for ; made < files; made++ {
			dir := fmt.Sprintf("%s/project/d%d/e%d", b.root, made/2000, made/50)
			check(os.MkdirAll(dir, 0o755))
			check(os.WriteFile(fmt.Sprintf("%s/f%d.txt", dir, made), nil, 0o644))
		}
		l := b.trial(&trial{model: model{steps: 9, command: "echo %d > note.txt", think: time.Second}})
		report(fmt.Sprint(files, " files, a model that takes 1 s"), "start %s, first step %s, later steps %s, peak %.0f MB",
			median([]time.Duration{l.start}), median(l.gaps[:1]), median(l.gaps[1:]), l.peak())
	}
}

func (b *bench) long() {
	for _, n := range []int{1000, 10_000} {
		id := strconv.Itoa(n)
		b.trial(echo(n, "--session", id))
		report("resume "+id+" steps, to the first request", "%s", repeat(5, func() time.Duration { return b.trial(echo(0, "--session", id)).start }))
		b.timed("hame context on them", "context", id)
		b.timed("hame why --about on them", "why", id, "--about", "step-500")
	}
}

func (b *bench) list() {
	b.trial(echo(2, "--session", "0"))
	ctx := context.Background()
	store := session.NewFiles(b.root + "/.hame/sessions")
	var events []session.Event
	for e, err := range store.Read(ctx, "0", 0) {
		events = append(events, must(e, err))
	}
	made := 1
	for _, n := range []int{1000, 10_000} {
		for ; made < n; made++ {
			id := strconv.Itoa(made)
			unlock := must(store.Lock(ctx, id))
			check(store.Append(ctx, id, 0, events))
			unlock()
		}
		b.timed(fmt.Sprint("list ", n, " sessions"), "sessions", "list", "--json")
		b.timed("search them", "sessions", "search", "nowhere")
	}
}

// soak runs noisy commands in a window that compaction keeps bounded.
func (b *bench) soak() {
	l := b.trial(&trial{model: model{steps: 20_000, command: "seq -f 'step-%d %%050g' 32"}, flags: []string{"--context-window", "64000"}})
	for i := 4; i < len(l.samples); i += 5 {
		u := l.samples[i]
		step := (i + 1) * 1000
		report(fmt.Sprint("soak, at step ", step), "%.0f MB, %d descriptors, %d threads, step %s", u.megabytes, u.files, u.threads, median(l.gaps[step-1000:step]))
	}
}
