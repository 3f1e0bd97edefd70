package tui_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hame/hame/internal/model/mockapi"
)

// usage returns the process's own memory in KiB, and its open files.
func (term *terminal) usage() (memory, files int) {
	proc := fmt.Sprint("/proc/", term.cmd.Process.Pid)
	status, _ := os.ReadFile(proc + "/status")
	_, rest, _ := strings.Cut(string(status), "RssAnon:")
	if _, err := fmt.Sscan(rest, &memory); err != nil {
		term.t.Fatal(err)
	}
	open, _ := os.ReadDir(proc + "/fd")
	return memory, len(open)
}

// Each call prints 400 KB, so a display that kept it all would grow by 48 MB.
func TestNoisyCallsLevelOff(t *testing.T) {
	t.Parallel()
	var count atomic.Int64
	p := newProject(t, mockapi.StartFunc(t, func(r *mockapi.Request) (turn mockapi.Turn) {
		if len(r.Results()) > 0 {
			return mockapi.Say(fmt.Sprintf("Finished %d.", count.Load()))
		}
		for range 30 {
			turn.Calls = append(turn.Calls, bash(fmt.Sprintf("yes noise %d $(seq 30) | head -c 400000", count.Add(1))).Calls...)
		}
		return turn
	}))
	term := p.start()
	var memory, files [5]int
	for i := range memory {
		term.press("go\r")
		term.idle(fmt.Sprintf("Finished %d.", 30*i+30))
		term.press("/new\r")
		term.until("a new session", func() bool { return strings.Count(term.text(), "A new session") == i+1 })
		term.idle("· sandbox")
		memory[i], files[i] = term.usage()
	}
	t.Log(memory, files)
	if memory[4]-memory[0] > 20<<10 || files[4]-files[0] > 3 {
		t.Errorf("memory grew as %v KiB, and open files as %v", memory, files)
	}
}

// BenchmarkIdle reports the CPU time of all threads in each idle second.
func BenchmarkIdle(b *testing.B) {
	term := newProject(b, mockapi.Start(b, mockapi.Say("Hello."))).start("hi")
	term.idle("Hello.")
	spent := func() (total float64) {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", term.cmd.Process.Pid))
		for _, thread := range threads {
			data, _ := os.ReadFile(thread)
			word, _, _ := strings.Cut(string(data), " ")
			ns, _ := strconv.ParseFloat(word, 64)
			total += ns
		}
		return total
	}
	time.Sleep(3 * time.Second)
	before := spent()
	if before == 0 {
		b.Fatal("this kernel does not count CPU time in schedstat")
	}
	for b.Loop() {
		time.Sleep(time.Second)
	}
	b.ReportMetric((spent()-before)/1e3/float64(b.N), "cpu-µs/s")
}
