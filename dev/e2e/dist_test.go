//go:build dist

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/hame/hame/internal/model/mockapi"
)

const module = "github.com/hame/hame"

// withGoTool runs a script in the project, with the Go tool's own environment.
func (u *user) withGoTool(script string, env ...string) string {
	u.Helper()
	root, _ := filepath.Abs("../..")
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = u.dir
	cmd.Env = append(append(os.Environ(), "CHECKOUT="+root, "CGO_ENABLED=0"), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		u.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// doesTheMainJob has the program in the project's bin folder run a sandboxed command.
func (u *user) doesTheMainJob() {
	c := u.command(u.runArgs("Go.")...)
	c.Path = u.dir + "/bin/hame"
	u.equal([]string{u.wait(c, 0).out.String(), u.read("made")}, []string{"Done.\n", "42\n"})
}

func TestShippedArchive(t *testing.T) {
	u := newUser(t, bash("echo $((6 * 7)) > made"))
	u.withGoTool(`(cd "$CHECKOUT/dist" && shasum -a 256 -c SHA256SUMS); mkdir bin
		tar -xzf "$CHECKOUT"/dist/*-` + runtime.GOOS + "-" + runtime.GOARCH + `.tar.gz --strip-components 1 -C bin; test -s bin/completions/hame.zsh`)
	u.doesTheMainJob()
}

func TestShippedByGoInstallFromAGitURL(t *testing.T) {
	u := newUser(t, bash("echo $((6 * 7)) > made"))
	u.withGoTool(`export GIT_CONFIG_KEY_0="url.file://$CHECKOUT.insteadOf"; GOBIN="$PWD/bin" go install -trimpath `+module+`/cmd/hame@$(git -C "$CHECKOUT" rev-parse HEAD)`,
		"GOPRIVATE="+module, "GIT_CONFIG_COUNT=1", "GIT_CONFIG_VALUE_0=https://"+module, "GIT_ALLOW_PROTOCOL=file")
	u.doesTheMainJob()
}

func TestShippedReadmeExampleBuildsAndRunsInAnotherModule(t *testing.T) {
	u := newUser(t, mockapi.Use("clock", `{"zone":"UTC"}`))
	readme, _ := os.ReadFile("../../README.md")
	_, example, _ := strings.Cut(string(readme), "```go\n")
	example, _, _ = strings.Cut(example, "```")
	u.write("main.go", example)
	u.withGoTool(`go mod init example.com/outside; go mod edit -require ` + module + `@v0.0.0 -replace ` + module + `="$CHECKOUT"; go build -mod=mod -o example .`)
	u.env = []string{"ANTHROPIC_API_KEY=dummy", "ANTHROPIC_BASE_URL=" + u.api.BaseURL("anthropic")}
	c := u.command()
	c.Path = u.dir + "/example"
	u.equal(u.wait(c, 0).out.String(), "Done.\n")
	u.contains(u.lastRequest().Last().Text, "M")
}
