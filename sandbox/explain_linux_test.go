package sandbox

import (
	"os"
	"strings"
	"testing"
)

func TestEachBlockIsNamedThroughAPipe(t *testing.T) {
	atEachLevel(t, func(t *testing.T, level Level) {
		w := newWorld(t)
		w.write("home/.ssh/config", "DECOY")
		w.write("project/.env", "DECOY")
		t.Setenv("SERVICE_TOKEN", "DECOY-1234")
		w.open(Config{Denied: []string{w.project + "/.env"}}, level)
		for script, want := range map[string]string{
			"touch ~/notes":             w.home + "/notes cannot be written",
			"cat ~/.ssh/config":         ".ssh/config is hidden",
			"cat .env":                  "denied by a Read rule",
			`echo "$SERVICE_TOKEN"`:     "the user has set SERVICE_TOKEN",
			viaProxy("example.invalid"): `hosts: ["example.invalid"]`,
		} {
			w.works("("+script+") 2>&1 | tail -1", "Sandbox: ", want)
		}
	})
}

func TestAFileInTheUsersTmpIsExplained(t *testing.T) {
	file, err := os.CreateTemp("/tmp", "hame-test-")
	if err != nil {
		t.Fatal(err)
	}
	defer os.Remove(file.Name())
	defer file.Close()
	w := newWorld(t).open(Config{})
	w.works("cat "+file.Name()+" | head", "/tmp is private here")
	if out := w.fails("cat /tmp/never-was"); strings.Contains(out, "Sandbox:") {
		t.Errorf("a file that is nowhere was blamed on the sandbox: %s", out)
	}
}

func TestAnOrdinaryFailureIsNotBlamedOnTheSandbox(t *testing.T) {
	atEachLevel(t, func(t *testing.T, level Level) {
		w := newWorld(t).open(Config{}, level)
		for _, script := range []string{"false", "./README/x", "touch plain; ./plain", "git checkout nowhere", fetch("127.0.0.1:1")} {
			if out := w.fails(script); strings.Contains(out, "Sandbox:") {
				t.Errorf("%s: %s", script, out)
			}
		}
	})
}
