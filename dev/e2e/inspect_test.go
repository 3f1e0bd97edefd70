package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/dev/spending"
	"github.com/hame/hame/internal/model/mockapi"
	"github.com/hame/hame/session"
)

// The terminal's and the page's tests hold their totals against the same sessions.
func TestResultWhyAndExportsHaveTheProvidersTotal(t *testing.T) {
	t.Parallel()
	seen := map[string]int{}
	for seed := range uint64(6) {
		u := newUserOf(t)
		place := spending.Place{Program: os.Getenv(programVariable), Dir: u.dir, Home: u.home + "/hame"}
		for _, s := range spending.Play(t, place, seed) {
			t.Run(s.ID, func(t *testing.T) { checkTotals(t, place, s) })
			for share := range s.Bill {
				seen[share]++
			}
		}
	}
	for _, share := range []string{"steps", "summaries", "monitor", "subagents", "other"} {
		if seen[share] < 4 {
			t.Errorf("only %d sessions spent on %s", seen[share], share)
		}
	}
}

func checkTotals(t *testing.T, place spending.Place, s *spending.Session) {
	var result hame.Result
	decode(t, s.Result, &result)
	checkCount(t, "the run", session.Total{Requests: s.RunBill.Requests, Usage: result.Usage, Cost: result.Cost}, s.RunBill)
	var why struct{ Total session.Total }
	decode(t, place.Command(t, "why", s.ID, "--json"), &why)
	var atif struct {
		Metrics struct {
			Prompt int           `json:"total_prompt_tokens"`
			Cost   float64       `json:"total_cost_usd"`
			Total  session.Total `json:"extra"`
		} `json:"final_metrics"`
	}
	decode(t, place.Command(t, "sessions", "export", s.ID, "--format", "atif"), &atif)
	for name, total := range map[string]session.Total{"result": result.Total, "why": why.Total, "atif": atif.Metrics.Total} {
		checkCount(t, name, total, s.Bill.Sum())
		for share, want := range s.Bill {
			checkCount(t, name+" "+share, total.Split[share], want)
		}
	}
	sum := s.Bill.Sum()
	if atif.Metrics.Prompt != sum.Prompt() || math.Abs(atif.Metrics.Cost-sum.USD) > 1e-9 {
		t.Errorf("ATIF has %+v, and the provider %+v", atif.Metrics, sum)
	}
	s.Bill.CheckWords(t, string(place.Command(t, "why", s.ID, "--cost")))
	whole := regexp.MustCompile(`In all: (\$[\d.]+), ` + regexp.QuoteMeta(sum.Tokens()))
	for _, args := range [][]string{{"why", s.ID}, {"sessions", "export", s.ID}} {
		if line := whole.FindSubmatch(place.Command(t, args...)); line == nil || !sum.Shows(string(line[1])) {
			t.Errorf("%q has %q, and the provider %+v", args, line, sum)
		}
	}
	steps := fmt.Sprintf("after %d steps", s.Bill["steps"].Requests)
	if said := place.Command(t, "why", s.ID); !bytes.Contains(said, []byte(steps)) {
		t.Errorf("why does not say %q:\n%s", steps, said)
	}
}

func decode(t *testing.T, data []byte, into any) {
	t.Helper()
	if err := json.Unmarshal(data, into); err != nil {
		t.Fatalf("%v in %.500s", err, data)
	}
}

func checkCount(t *testing.T, name string, got session.Total, want spending.Count) {
	t.Helper()
	u := got.Usage
	counted := spending.Count{Requests: got.Requests, Input: u.Input, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite, Output: u.Output, USD: want.USD}
	if counted != want || got.Cost == nil || math.Abs(*got.Cost-want.USD) > 1e-9 {
		t.Errorf("%s has %+v, and the provider %+v", name, got, want)
	}
}

func TestWhyContextAndRewindTakeThisFoldersLatestSession(t *testing.T) {
	u := newUser(t)
	u.contains(u.wait(u.command("why"), 2).errs.String(), "this folder has no session")
	u.run(0, "--session", "older", "One.")
	u.run(0, "--session", "latest", "Two.")
	elsewhere := *u
	elsewhere.dir = t.TempDir()
	elsewhere.run(0, "--session", "elsewhere", "Three.")
	for _, args := range [][]string{{"why"}, {"context"}, {"context", "--find", "two"}, {"rewind", "--dry-run"}} {
		u.contains(u.hame(0, append(args, "--json")...), `"session":"latest"`)
	}
}

func TestAnExportTakesItsFormFromTheFilesName(t *testing.T) {
	u := newUser(t)
	u.run(0, "--session", "s", "One.")
	for name, start := range map[string]string{"x.html": "<!doctype html>", "x.JSON": "{\n", "x.jsonl": `{"seq":1`, "x.md": "# Session", "x": "# Session"} {
		u.hame(0, "sessions", "export", "s", "-o", name)
		if !strings.HasPrefix(u.read(name), start) {
			t.Errorf("%s starts with %.40q", name, u.read(name))
		}
	}
	u.hame(0, "sessions", "export", "s", "--format", "markdown", "-o", "x.html")
	u.contains(u.read("x.html"), "# Session")
}

func TestContextFindsATextAndPrintsItsItemWhole(t *testing.T) {
	u := newUser(t, mockapi.Use("read", `{"path": "notes.txt"}`))
	u.write("notes.txt", strings.Repeat("A note of no great interest.\n", 13)+"The port is 8443.\nThe end.\n")
	u.run(0, "--session", "s", "One.")
	found := u.hame(0, "context", "s", "--find", "PORT is")
	u.contains(found, "at step 2, in line 14 of the result of `read notes.txt` at step 1", "still sees it")
	item := regexp.MustCompile(`Item (\S+):`).FindStringSubmatch(found)[1]
	u.contains(u.hame(0, "context", "s", "--item", item), "A note of", "The end.")
	u.contains(u.wait(u.command("context", "s", "--item", "nine"), 2).errs.String(), "no such item")
}
