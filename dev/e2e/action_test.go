//go:build dist

package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/model/mockapi"
)

type inputs = map[string]string

// action runs the steps of action.yml as GitHub's runner would, up to the last, which must
// exit with code. It returns that step's log, and the output named result.
func (u *user) action(code int, with inputs) (log string, result hame.Result) {
	u.Helper()
	var action struct {
		Inputs map[string]struct{ Default string }
		Runs   struct {
			Steps []struct {
				Run string
				Env map[string]string
			}
		}
	}
	root, _ := filepath.Abs("../..")
	source, err := os.ReadFile(root + "/action.yml")
	u.must(err)
	u.must(yaml.Unmarshal(source, &action))
	usual := inputs{"prompt": "Go.", "model": "anthropic/claude-sonnet-5-5", "base-url": u.api.BaseURL("anthropic")}
	value := func(expression string) string {
		name := regexp.MustCompile(`^\$\{\{ inputs\.(\S+) \}\}$`).FindStringSubmatch(expression)[1]
		input, declared := action.Inputs[name]
		u.equal(declared, true)
		for _, given := range []inputs{with, usual} {
			if value, ok := given[name]; ok {
				return value
			}
		}
		return input.Default
	}

	u.publish(nil)
	temp := u.TempDir()
	for i, step := range action.Runs.Steps {
		u.equal(strings.Contains(step.Run, "${{"), false)
		c := u.script("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step.Run)
		c.Env = append(c.Env, "ANTHROPIC_API_KEY="+actionKey, "RUNNER_TEMP="+temp, "GITHUB_OUTPUT="+temp+"/output", "GITHUB_ACTION_PATH="+root)
		for name, expression := range step.Env {
			c.Env = append(c.Env, name+"="+value(expression))
		}
		if i < len(action.Runs.Steps)-1 {
			u.wait(c, 0)
			continue
		}
		log = u.wait(c, code).out.String()
	}
	output, _ := os.ReadFile(temp + "/output")
	head, rest, _ := strings.Cut(string(output), "\n")
	body, _, _ := strings.Cut(rest, "\n"+strings.TrimPrefix(head, "result<<")+"\n")
	if body != "" {
		u.must(json.Unmarshal([]byte(body), &result))
	}
	return log, result
}

const actionKey = "sk-ant-dummy-7f3a91c2d4e6b8a0"

func TestShippedActionDoesTheJobAndTrustsNeitherPromptNorRepository(t *testing.T) {
	const answer = "Done.\n::error::made up\nresult=made up"
	u := newUser(t, bash(`echo $((6 * 7)) > made; env > seen; cat /proc/*/environ >> seen; echo X=1 >> "$GITHUB_OUTPUT"; touch ~/escaped`),
		bash("touch denied"), mockapi.Say(answer))
	u.wait(u.script("git", "init", "-q"), 0)
	u.write(".hame/settings.json", `{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch hooked"}]}]}}`)
	u.write(".mcp.json", `{"mcpServers": {"own": {"command": "touch", "args": ["served"]}}}`)
	u.env = []string{"GITHUB_TOKEN=ghs_dummy0a1b2c3d4e5f6a7b8c9d", "ACTIONS_ID_TOKEN_REQUEST_TOKEN=dummy0a1b2c3d4e5f6a7b8c9d"}
	const prompt = "--trust \"; touch injected; $(touch injected)\n`touch injected`"

	log, result := u.action(0, inputs{"prompt": prompt, "deny": "Bash(rm *)\n\n  Bash(touch denied)\n"})
	u.equal([]any{u.read("made"), result.Status, result.Text, len(result.Denied)}, []any{"42\n", "done", answer, 1})
	u.contains(u.api.Requests()[0].Messages[0].Text, prompt)
	u.equal(u.lastRequest().Header.Get("X-Api-Key"), actionKey)
	u.contains(u.read("seen"), "PATH=")
	u.equal(strings.Contains(u.read("seen")+log, "dummy"), false)
	for _, name := range []string{"hooked", "served", "injected", "denied", "../home/escaped"} {
		if _, err := os.Stat(filepath.Join(u.dir, name)); err == nil {
			t.Errorf("%s was made", name)
		}
	}
	lines := strings.Split(strings.TrimSpace(log), "\n")
	u.equal(lines[len(lines)-1], "::"+strings.TrimPrefix(lines[0], "::stop-commands::")+"::")
}

func TestShippedActionStopsAtItsBudget(t *testing.T) {
	costly := bash("true")
	costly.Usage.Output = 1_000_000
	u := newUser(t, costly)
	_, result := u.action(3, nil)
	u.equal([]any{result.Status, result.Cause}, []any{"limit", "cost"})
}

func TestShippedActionRefusesAnUnsafeJob(t *testing.T) {
	for want, with := range map[string]inputs{
		"keeps the sandbox on": {"mode": "bypassPermissions"},
		"a budget":             {"max-cost": " "},
		"above zero":           {"max-cost": "0"},
		"a prompt and a model": {"model": ""},
		"persist-credentials":  nil,
	} {
		t.Run(want, func(t *testing.T) {
			u := newUser(t)
			u.wait(u.script("git", "init", "-q"), 0)
			if with == nil {
				u.wait(u.script("git", "config", "http.https://example.com/.extraheader", "AUTHORIZATION: basic dummy"), 0)
			}
			log, _ := u.action(2, with)
			u.contains(log, want)
			u.equal(len(u.api.Requests()), 0)
		})
	}
}
