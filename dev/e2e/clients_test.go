//go:build outside

package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hame/hame/internal/model/mockapi"
)

// outside runs a Node program that `make test-clients` has installed.
func (u *user) outside(script string, args ...string) string {
	c := u.command(args...)
	script, _ = filepath.Abs("../../.tools/clients/" + script)
	node, err := exec.LookPath("node")
	u.must(err)
	c.Path = node
	c.Args = append([]string{node, script}, args...)
	return u.wait(c, 0).out.String()
}

func TestClientAcpxCompletesATurnWithAnApproval(t *testing.T) {
	u := newUser(t, bash("echo made > file"))
	agent := u.command().Path + " acp " + strings.Join(u.runArgs("--mode", "ask")[1:], " ")
	u.contains(u.outside("node_modules/.bin/acpx", "--agent", agent, "--cwd", u.dir, "--approve-all", "--format", "json", "exec", "Make it."), "request_permission", "end_turn")
	u.equal(u.read("file"), "made\n")
}

func TestClientA2AJSCompletesATaskWithAnApproval(t *testing.T) {
	u := newUser(t, bash("echo made > file"), mockapi.Say("It is made."))
	u.equal(u.outside("a2a-client.mjs", u.serve("--mode", "ask"), token),
		"TASK_STATE_INPUT_REQUIRED\nIt is made.\nTASK_STATE_COMPLETED\nTASK_STATE_COMPLETED\n")
	u.equal(u.read("file"), "made\n")
}
