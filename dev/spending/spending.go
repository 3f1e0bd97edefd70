// Package spending plays seeded random sessions through the built command, with
// summaries, a monitor, subagents, forks and rewinds. The tests of each front end
// hold what it shows against the scripted provider's own bill.
package spending

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/hame/hame/dev/testkit"
	"github.com/hame/hame/internal/model/mockapi"
)

const settings = `{
	"providers": {"listed": {"wire": "anthropic", "base_url": %q}, "charged": {"wire": "openai-chat", "base_url": %q}},
	"models": {"listed/main": %[3]s, "listed/judge": %[3]s, "charged/main": %[3]s, "charged/judge": %[3]s},
	"model": "%s/main",
	"monitor": {"model": "%s/judge", "strict": %t}
}`

const facts = `{"window": 12000, "price": {"input": 3, "cache_read": 1, "cache_write": 4, "output": 15}}`

// Place says where sessions are played.
type Place struct {
	// Program is the built command, Dir the workspace, and Home the HAME_HOME.
	Program, Dir, Home string
}

// Session is one that was played.
type Session struct {
	ID   string
	Bill Bill
	// Result is the JSON that its last run printed.
	Result []byte
	// RunBill is the part of Bill that came from that run.
	RunBill Count
}

type player struct {
	testing.TB
	Place
	provider *provider
	random   *rand.Rand
}

// Play makes a session and a fork of it, and returns both.
func Play(t testing.TB, place Place, seed uint64) []*Session {
	p := &player{TB: t, Place: place, random: rand.New(rand.NewPCG(seed, 1))}
	p.provider = &provider{random: rand.New(rand.NewPCG(seed, 2)), monitorRandom: rand.New(rand.NewPCG(seed, 3))}
	p.setUp(mockapi.StartFunc(t, p.provider.answer), seed)
	source := &Session{ID: fmt.Sprint("s", seed), Bill: Bill{}}
	p.run(source)
	fork := p.runAndFork(source)
	for _, s := range []*Session{source, fork} {
		for range 1 + p.random.IntN(2) {
			p.maybeRewind(s)
			p.run(s)
		}
	}
	return []*Session{source, fork}
}

func (p *player) setUp(api *mockapi.Server, seed uint64) {
	providers := []string{"listed", "charged"}
	chosen := fmt.Sprintf(settings, api.BaseURL("anthropic"), api.BaseURL("openai-chat"), facts, providers[seed%2], providers[(seed+1)%2], seed%3 == 0)
	var notes strings.Builder
	for i := range 250 {
		fmt.Fprintln(&notes, "Note", i, "says that amounts are kept in cents.")
	}
	for path, content := range map[string]string{p.Home + "/settings.json": chosen, p.Dir + "/notes.txt": notes.String()} {
		testkit.Must(p, os.MkdirAll(filepath.Dir(path), 0o700))
		testkit.Must(p, os.WriteFile(path, []byte(content), 0o600))
	}
}

// Cmd prepares the command in the place.
func (p Place) Cmd(args ...string) *exec.Cmd {
	cmd := exec.Command(p.Program, args...)
	cmd.Dir = p.Dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + filepath.Dir(p.Home), "HAME_HOME=" + p.Home}
	return cmd
}

// Command runs the command, and returns its standard output.
func (p Place) Command(t testing.TB, args ...string) []byte {
	t.Helper()
	var stderr strings.Builder
	cmd := p.Cmd(args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("hame %q: %v\n%s%s", args, err, &stderr, out)
	}
	return out
}

func (p *player) run(s *Session) {
	before := s.Bill.Sum()
	p.provider.mu.Lock()
	p.provider.bill = s.Bill
	p.provider.beforeRun = nil
	p.provider.left = 2 + p.random.IntN(9)
	p.provider.mu.Unlock()
	s.Result = p.Command(p, "run", "--json", "--session", s.ID, ownerMark+" wants the cause found.")
	p.provider.mu.Lock()
	defer p.provider.mu.Unlock()
	s.RunBill = s.Bill.Sum().plus(Count{-before.Requests, -before.Input, -before.CacheRead, -before.CacheWrite, -before.Output, -before.USD})
}

// runAndFork forks from the end of a new run, or from before its first step.
func (p *player) runAndFork(source *Session) *Session {
	first := source.Bill["steps"].Requests + 1
	p.run(source)
	fork := &Session{ID: source.ID + "-fork", Bill: maps.Clone(source.Bill)}
	args := []string{"sessions", "fork", source.ID, fork.ID}
	if p.random.IntN(2) == 0 {
		fork.Bill = p.provider.beforeRun
		args = append(args, "--step", strconv.Itoa(first))
	}
	p.Command(p, args...)
	return fork
}

func (p *player) maybeRewind(s *Session) {
	args := []string{"rewind", s.ID, "--yes"}
	switch p.random.IntN(4) {
	case 0:
		p.Command(p, args...)
	case 1:
		p.Command(p, append(args, "--step", strconv.Itoa(1+p.random.IntN(s.Bill["steps"].Requests)))...)
	case 2:
		p.Command(p, args...)
		p.Command(p, append(args, "--undo")...)
	}
}

// Shows reports whether a price, as it is written for people, is the count's.
func (c Count) Shows(price string) bool {
	usd, err := strconv.ParseFloat(strings.TrimPrefix(price, "$"), 64)
	_, decimals, _ := strings.Cut(price, ".")
	return err == nil && len(decimals) >= 2 && math.Abs(usd-c.USD) <= 0.5001*math.Pow10(-len(decimals))
}

// Tokens is the count as `hame why` words it.
func (c Count) Tokens() string {
	return fmt.Sprintf("%d tokens in (cache: %d read, %d written), %d out", c.Prompt(), c.CacheRead, c.CacheWrite, c.Output)
}

// CheckWords holds the lines of `hame why --cost` against the bill. They may have been wrapped.
func (b Bill) CheckWords(t testing.TB, words string) {
	t.Helper()
	words = strings.Join(strings.Fields(words), " ")
	check := func(lead string, want Count) {
		t.Helper()
		line := regexp.MustCompile(lead + `(\$[\d.]+), ` + regexp.QuoteMeta(want.Tokens())).FindStringSubmatch(words)
		if line == nil || !want.Shows(line[1]) {
			t.Errorf("no line %q has %+v in:\n%s", lead, want, words)
		}
	}
	check("In all: ", b.Sum())
	for share, want := range b {
		check(fmt.Sprintf(`%s(?: on \S+)?: %d requests?, `, share, want.Requests), want)
	}
}
