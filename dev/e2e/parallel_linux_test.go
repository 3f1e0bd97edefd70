//go:build stress

package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/hame/hame/internal/model/mockapi"
	"github.com/hame/hame/session"
)

const crowd = 20

// crowded has twenty sessions start in the background, each in a worktree of one repository.
// Each command that the model asks for is next(name, n), for that session's nth.
func crowded(t *testing.T, steps int, next func(name string, n int) string) (*user, []string) {
	u := newUserOf(t)
	var names, sections []string
	for i := range crowd {
		names = append(names, fmt.Sprint("s", i))
		sections = append(sections, fmt.Sprintf("%s todo\n-\n-\n-\n", names[i]))
	}
	u.write("shared", strings.Join(sections, ""))
	u.shell("git init -q; git add -A; git -c user.name=u -c user.email=u@example.com commit -qm first")
	u.api = mockapi.StartFunc(t, func(r *mockapi.Request) mockapi.Turn {
		_, name, _ := strings.Cut(r.Messages[0].Text, "You are ")
		name, _, _ = strings.Cut(name, ".")
		if n := len(r.Results()); n < steps {
			return bash(next(name, n))
		}
		return mockapi.Say("Done.")
	})
	for _, name := range names {
		u.hame(0, u.runArgs("--background", "--worktree", "--session", name, "You are "+name+".")...)
	}
	return u, names
}

// processes lists those that run the built command for this user, with their sandboxes.
func (u *user) processes() (pids []int) {
	parents := map[int]int{}
	entries, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range entries {
		pid, _ := strconv.Atoi(filepath.Base(dir))
		stat, _ := os.ReadFile(dir + "/stat")
		if fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:])); len(fields) > 1 && fields[0] != "Z" {
			parents[pid], _ = strconv.Atoi(fields[1])
			if cwd, _ := os.Readlink(dir + "/cwd"); strings.HasPrefix(cwd, filepath.Dir(u.dir)) {
				pids = append(pids, pid)
			}
		}
	}
	for pid, parent := range parents {
		if slices.Contains(pids, parent) && !slices.Contains(pids, pid) {
			pids = append(pids, pid)
		}
	}
	return pids
}

func commandLine(pid int) string {
	line, _ := os.ReadFile(fmt.Sprint("/proc/", pid, "/cmdline"))
	return string(line)
}

// Here time is the input: kills, attaches and applies must fall at arbitrary moments.
func TestTwentyBackgroundSessionsSurviveKillsAttachesAndApplies(t *testing.T) {
	const steps = 25
	u, names := crowded(t, steps, func(name string, n int) string {
		return fmt.Sprintf("echo %d >>%s.log; sed -i 's/^%[2]s .*/%[2]s %[1]d/' shared; sleep .2; echo wrote %[1]d", n, name)
	})
	var kills, attaches, applies, edits atomic.Int64
	var seen sync.Map // What watchers were shown: a session and a Seq, to the event's time.
	stop := time.Now().Add(30 * time.Second)
	var all sync.WaitGroup
	disturb := func(seed uint64, pause time.Duration, do func(r *rand.Rand, name string)) {
		all.Go(func() {
			for r := rand.New(rand.NewPCG(seed, 0)); time.Now().Before(stop); time.Sleep(time.Duration(r.Int64N(int64(pause)))) {
				do(r, names[r.IntN(crowd)])
			}
		})
	}
	disturb(1, 400*time.Millisecond, func(r *rand.Rand, _ string) {
		hosts := slices.DeleteFunc(u.processes(), func(pid int) bool { return !strings.Contains(commandLine(pid), "host-session") })
		if len(hosts) > 0 && syscall.Kill(hosts[r.IntN(len(hosts))], syscall.SIGKILL) == nil {
			kills.Add(1)
		}
	})
	disturb(2, 100*time.Millisecond, func(_ *rand.Rand, name string) { u.command("run", "--background", "--session", name).Run() })
	disturb(3, 200*time.Millisecond, func(r *rand.Rand, name string) {
		u.watch(name, time.Duration(r.IntN(800))*time.Millisecond, &seen)
		attaches.Add(1)
	})
	for seed := range uint64(2) {
		disturb(4+seed, 200*time.Millisecond, func(_ *rand.Rand, name string) {
			if u.command("apply", name).Run() == nil {
				applies.Add(1)
			}
		})
	}
	disturb(6, 300*time.Millisecond, func(*rand.Rand, string) { u.shell(fmt.Sprint("echo ", edits.Add(1), " >>mine")) })
	all.Wait()

	for _, name := range names {
		u.hame(0, "run", "--background", "--session", name)
	}
	for _, name := range names {
		u.hame(0, "wait", name)
		u.hame(0, "apply", name)
		u.checkSession(name, &seen)
	}
	u.equal(len(strings.Fields(u.read("mine"))), edits.Load())
	u.equal([]any{u.processes(), u.sockets()}, "[[] []]")
	if kills.Load() < 10 || applies.Load() < 5 {
		t.Errorf("the run was too quiet")
	}
	t.Logf("%d kills, %d attaches, %d applies, %d edits of the user's", kills.Load(), attaches.Load(), applies.Load(), edits.Load())
}

type sighting struct {
	Session string
	Seq     int64
}

// watch attaches for a while, and checks that the events come with no gap.
func (u *user) watch(name string, patience time.Duration, seen *sync.Map) {
	c := u.command("attach", name, "--json")
	c.Stdout = nil
	out, _ := c.StdoutPipe()
	if c.Start() != nil {
		return
	}
	defer c.Wait()
	defer time.AfterFunc(patience, func() { c.Process.Kill() }).Stop()
	var last int64
	for lines := bufio.NewScanner(out); lines.Scan(); {
		var e struct {
			sighting
			Time time.Time
		}
		if json.Unmarshal(lines.Bytes(), &e) != nil || e.Seq == 0 {
			continue
		}
		if last != 0 && e.Seq != last+1 {
			u.Errorf("a watcher of %s got event %d after %d", name, e.Seq, last)
		}
		last = e.Seq
		seen.Store(e.sighting, e.Time)
	}
}

// checkSession holds the user's files against the log: each command that ended is there, and none twice.
func (u *user) checkSession(name string, seen *sync.Map) {
	applied := strings.Fields(u.read(name + ".log"))
	u.equal(len(slices.Compact(slices.Clone(applied))), len(applied))
	times := map[int64]time.Time{}
	for e, err := range u.store().Read(u.Context(), name, 0) {
		u.must(err)
		times[e.Seq] = e.Time
		if ended, ok := e.Data.(*session.CallEnded); ok {
			if n, wrote := strings.CutPrefix(strings.TrimSpace(ended.Parts[0].Text), "wrote "); wrote && !slices.Contains(applied, n) {
				u.Errorf("%s lost its edit %s", name, n)
			}
		}
	}
	for key, at := range seen.Range {
		if s := key.(sighting); s.Session == name && !times[s.Seq].Equal(at.(time.Time)) {
			u.Errorf("%s lost event %d, which a watcher had seen", name, s.Seq)
		}
	}
	own, _ := os.ReadFile(strings.TrimSpace(u.hame(0, "open", name)) + "/shared")
	for line := range strings.Lines(string(own)) {
		if strings.HasPrefix(line, name+" ") {
			u.contains(u.read("shared"), line)
		}
	}
}

// Each session has made 50 steps, and waits for a command. Pages that processes share are counted once (PSS).
func TestTwentyBackgroundSessionsFitIn600MB(t *testing.T) {
	u, names := crowded(t, 51, func(name string, n int) string {
		if n == 50 {
			return "touch reached; sleep 1000"
		}
		return fmt.Sprintf("seq %d %d | tee %s.log", n, n+400, name)
	})
	for reached := 0; reached < crowd; time.Sleep(100 * time.Millisecond) {
		found, _ := filepath.Glob(u.home + "/.hame/worktrees/*/project/reached")
		reached = len(found)
	}
	total := map[string]int{}
	for _, pid := range u.processes() {
		if line := commandLine(pid); strings.Contains(line, "host-session") || strings.Contains(line, "hame-sandbox") {
			rollup, err := os.ReadFile(fmt.Sprint("/proc/", pid, "/smaps_rollup"))
			u.must(err)
			total["processes"]++
			for line := range strings.Lines(string(rollup)) {
				kilobytes, _ := strconv.Atoi(strings.Fields(line)[1])
				total[strings.Fields(line)[0]] += kilobytes
			}
		}
	}
	began := time.Now()
	u.equal(len(u.rows()), crowd)
	t.Logf("%d processes: %d MB PSS, %d MB if each counted its shared pages; hame ps takes %v", total["processes"], total["Pss:"]>>10, total["Rss:"]>>10, time.Since(began))
	if total["processes"] < crowd || total["Pss:"]>>10 >= 600 {
		t.Fail()
	}
	for _, name := range names {
		u.hame(0, "stop", name)
	}
}
