package fleetcli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/dev/testkit"
	"github.com/hame/hame/internal/fleet"
	"github.com/hame/hame/session"
)

// run returns the command's exit code and standard error.
func run(t *testing.T, args string) (int, string) {
	file, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	testkit.Must(t, err)
	defer file.Close()
	before := os.Stderr
	defer func() { os.Stderr = before }()
	os.Stderr = file
	code := Main(strings.Fields(args))
	said, err := os.ReadFile(file.Name())
	testkit.Must(t, err)
	return code, string(said)
}

func TestAMistakeIsNamedBeforeAnyConnection(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("HAME_HOME", t.TempDir())
	t.Setenv("HAME_FLEET_DATABASE", "")
	t.Chdir(t.TempDir())
	testkit.Must(t, os.WriteFile("tasks.jsonl", []byte(`{"prompt":"Go."}`), 0o600))
	for args, want := range map[string]string{
		"worker":                            "set HAME_FLEET_DATABASE",
		"worker --max-sessions 0":           "--max-sessions must be",
		"worker --workspaces relative":      "must be an absolute path",
		"patch":                             "the form is: hame-fleet patch SESSION",
		"patch a b":                         "the form is: hame-fleet patch SESSION",
		"submit missing.jsonl":              "missing.jsonl",
		"submit tasks.jsonl --batch a/b":    "--batch must be",
		"submit tasks.jsonl --on-ask allow": "--on-ask must be",
	} {
		if code, said := run(t, args); code != 2 || !strings.Contains(said, want) {
			t.Errorf("%s: exit %d, %q; want 2 and %q", args, code, said, want)
		}
	}
}

func TestEachOutcomeIsALineOfJSONAndALineOfProgress(t *testing.T) {
	var results, log strings.Builder
	p := &progress{results: &results, log: &log, total: 2}
	testkit.Must(t, p.report(fleet.Outcome{ID: "a", Result: &hame.Result{Status: session.Done, Steps: 1}}))
	testkit.Must(t, p.report(fleet.Outcome{ID: "b", Result: &hame.Result{Status: session.Paused, Steps: 2, Reason: "needs\nconsent"}}))
	testkit.InOrder(t, log.String(), "[1/2] a: done, 1 step\n", "[2/2] b: paused, 2 steps: needs")
	testkit.Equal(t, []int{p.done, p.paused, strings.Count(log.String(), "\n")}, []int{1, 1, 2})
	var ids []string
	for line := range strings.Lines(results.String()) {
		var outcome struct{ ID string }
		testkit.Must(t, json.Unmarshal([]byte(line), &outcome))
		ids = append(ids, outcome.ID)
	}
	testkit.Equal(t, ids, []string{"a", "b"})
}
