//go:build outside

package web_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/hame/hame/dev/spending"
	"github.com/hame/hame/dev/testkit"
	"github.com/hame/hame/internal/model/mockapi"
	"github.com/hame/hame/llm/llmtest"
)

const (
	longSteps = 5000

	mostStepTime   = 300 * time.Millisecond
	mostExportTime = 10 * time.Second
	mostExportSize = 30e6
)

// playLong has the built command work on this module's source for 5,000 steps, in a window of
// 64,000 tokens. One step in ten writes a file. There is a .env, and one command prints a password.
func playLong(b *testing.B, place spending.Place) {
	paths, _ := filepath.Glob("../../../tools/*.go")
	var sources []string
	for _, path := range paths {
		if data, _ := os.ReadFile(path); len(data) > 6000 {
			testkit.Must(b, os.WriteFile(fmt.Sprint(place.Dir, "/", len(sources), ".txt"), data, 0o600))
			sources = append(sources, string(data))
		}
	}
	testkit.Must(b, os.WriteFile(place.Dir+"/.env", []byte("API_KEY=k7Qw2ZpL9vXb4NmR8tYc3HsD\nDB_PASSWORD=c0rrect-h0rse-9Xq\n"), 0o600))
	random := rand.New(rand.NewPCG(1, 1))
	step := 0
	api := mockapi.StartFunc(b, func(req *mockapi.Request) mockapi.Turn {
		defer func() { *req = mockapi.Request{Wire: req.Wire} }() // The server would keep a gigabyte of them.
		turn := mockapi.Say(strings.Repeat("Files were read and written. ", 50))
		if !strings.Contains(req.Last().Text, "Write the summary now.") {
			step++
			turn = longTurn(step, random, sources)
		}
		turn.Usage.Input = req.Tokens()
		turn.Usage.Output = 100
		return turn
	})
	place.Command(b, "run", "--session", "long", "--model", "openai-chat/test", "--base-url", api.BaseURL("openai-chat"),
		"--context-window", "64000", "--max-steps", strconv.Itoa(longSteps), "Read everything.")
}

func longTurn(step int, random *rand.Rand, sources []string) mockapi.Turn {
	file := random.IntN(len(sources))
	turn := mockapi.Use("read", fmt.Sprintf(`{"path": "%d.txt", "offset": %d, "limit": %d}`, file, 1+random.IntN(40), 10+random.IntN(130)))
	switch {
	case step == longSteps:
		return mockapi.Say("Done.")
	case step == longSteps/2:
		turn = mockapi.Use("bash", `{"command": "echo DB_PASS=tr0ub4dor-horse"}`)
	case step%10 == 0:
		content, _ := json.Marshal(strings.ToValidUTF8(sources[file][:500+random.IntN(4500)], ""))
		turn = mockapi.Use("write", fmt.Sprintf(`{"path": "out/%d.txt", "content": %s}`, step, content))
	}
	turn.Text = fmt.Sprintf("File %d may hold the cause, so I look there next.", file)
	return turn
}

// BenchmarkALongSession fails if a step or the export misses its limit.
func BenchmarkALongSession(b *testing.B) {
	p := newPage(b, llmtest.New())
	place := p.place()
	playLong(b, place)
	log, err := os.Stat(place.Home + "/sessions/long/log.jsonl")
	p.must(err)
	b.Logf("the log: %.1f MB", float64(log.Size())/1e6)
	file := b.TempDir() + "/long.html"
	took := timeCommand(b, place, "sessions", "export", "long", "-o", file)
	export, err := os.Stat(file)
	p.must(err)
	b.Logf("the export: %.1f MB", float64(export.Size())/1e6)
	if took > mostExportTime || export.Size() > mostExportSize {
		b.Errorf("an export may take %v and %g bytes", mostExportTime, mostExportSize)
	}
	timeCommand(b, place, "context", "long", "--step", "2500")

	p.signIn()
	before := heapMB()
	p.timeSteps("served", p.api.URL+"/#/s/long/inspector/2500")
	b.Logf("the server keeps %d MB for it", heapMB()-before)
	p.timeSteps("exported", "file://"+file+"#0/2500")
}

func heapMB() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc / 1e6)
}

func timeCommand(b *testing.B, place spending.Place, args ...string) time.Duration {
	cmd := place.Cmd(args...)
	start := time.Now()
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	took := time.Since(start)
	cpu := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	b.Logf("hame %s %s: %v, with %v of CPU and %d MB", args[0], args[1], took.Round(time.Millisecond), cpu.Round(time.Millisecond), cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss/1000)
	return took
}

// timeSteps opens the inspector, and times jumps to 50 steps until each is drawn whole and painted.
func (p *page) timeSteps(name, address string) {
	start := time.Now()
	p.do(chromedp.Navigate(address))
	p.atStep(2500)
	opened := time.Since(start)
	var times []time.Duration
	for i := range 50 {
		times = append(times, p.timeUntil(fmt.Sprintf(`location.hash = location.hash.replace(/\d+$/, %d)`, 1+i*2099%longSteps),
			fmt.Sprintf(`document.querySelector(".detail h3").textContent == "Step %d" && document.querySelector(".detail .source")`, 1+i*2099%longSteps)))
	}
	search := p.timeUntil(`((e) => (e.value = "db_pass", e.dispatchEvent(new Event("input"))))(document.querySelector(".find input"))`, `document.querySelector(".hit mark")`)
	slices.Sort(times)
	p.Logf("%s: opens in %v; a step takes %v, and at most %v; a search takes %v", name, opened.Round(time.Millisecond), times[len(times)/2], slices.Max(times), search)
	if slices.Max(times) > mostStepTime {
		p.Errorf("a step may take %v", mostStepTime)
	}
}

// timeUntil times, in the browser, from an action to the frame after a condition holds.
func (p *page) timeUntil(action, condition string) time.Duration {
	p.eval(fmt.Sprintf(`(() => {
		const start = performance.now();
		const done = () => (window.took = Math.ceil(performance.now() - start));
		const check = () => requestAnimationFrame(%s ? done : check);
		window.took = 0;
		%s;
		check();
	})()`, condition, action))
	p.until("window.took")
	ms, err := strconv.Atoi(p.eval("window.took"))
	p.must(err)
	return time.Duration(ms) * time.Millisecond
}
