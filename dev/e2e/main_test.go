// Package e2e drives the built command, as a script would.
package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/model/mockapi"
)

// programVariable passes the built command from TestMain to the tests.
const programVariable = "HAME_E2E_PROGRAM"

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "hame-e2e-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	if out, err := exec.Command("go", "build", "-o", dir+"/hame", "../../cmd/hame").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, out))
	}
	os.Setenv(programVariable, dir+"/hame")
	m.Run()
}

// user has a project, an empty home and a scripted service.
type user struct {
	*testing.T
	dir, home string
	api       *mockapi.Server
	wire      string
	env       []string
}

func newUser(t *testing.T, turns ...mockapi.Turn) *user {
	t.Parallel()
	u := newUserOf(t)
	u.api = mockapi.Start(t, append(turns, mockapi.Say("Done."))...)
	return u
}

func newUserOf(t *testing.T) *user {
	root, _ := filepath.EvalSymlinks(t.TempDir())
	u := &user{T: t, dir: root + "/project", home: root + "/home", wire: "openai-chat"}
	u.must(os.Mkdir(u.dir, 0o755))
	u.must(os.Mkdir(u.home, 0o755))
	return u
}

func (u *user) must(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

func (u *user) write(name, content string) {
	u.must(os.MkdirAll(filepath.Dir(filepath.Join(u.dir, name)), 0o755))
	u.must(os.WriteFile(filepath.Join(u.dir, name), []byte(content), 0o644))
}

func (u *user) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(u.dir, name))
	return string(data)
}

type command struct {
	*exec.Cmd
	out, errs bytes.Buffer
}

func (u *user) command(args ...string) *command { return u.commandIn(u.Context(), args...) }

func (u *user) commandIn(ctx context.Context, args ...string) *command {
	c := &command{Cmd: exec.CommandContext(ctx, os.Getenv(programVariable), args...)}
	c.Dir = u.dir
	c.Stdout = &c.out
	c.Stderr = &c.errs
	c.WaitDelay = time.Minute
	c.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + u.home, "HAME_HOME=" + u.home + "/.hame"}, u.env...)
	return c
}

// runArgs is hame run with the scripted model.
func (u *user) runArgs(args ...string) []string {
	return append([]string{"run", "--model", u.wire + "/test", "--base-url", u.api.BaseURL(u.wire)}, args...)
}

// wait runs the command if it has not started, and checks its exit code.
func (u *user) wait(c *command, code int) *command {
	u.Helper()
	if c.Process == nil {
		u.must(c.Start())
	}
	c.Wait()
	if c.ProcessState.ExitCode() != code {
		u.Fatalf("%q: %v, want exit %d\n%s%s", c.Args[1:], c.ProcessState, code, &c.out, &c.errs)
	}
	return c
}

// hame runs the command, and returns its standard output.
func (u *user) hame(code int, args ...string) string {
	u.Helper()
	return u.wait(u.command(args...), code).out.String()
}

func (u *user) run(code int, args ...string) (result hame.Result) {
	u.Helper()
	u.must(json.Unmarshal([]byte(u.hame(code, u.runArgs(append([]string{"--output", "json"}, args...)...)...)), &result))
	return result
}

// lifeline makes a pipe in the project for commands to hold open. Its first read
// returns once a command has written to it, and its end comes when all have died.
func (u *user) lifeline() *os.File {
	u.must(syscall.Mkfifo(u.dir+"/lifeline", 0o666))
	keep, err := os.OpenFile(u.dir+"/lifeline", os.O_RDWR, 0)
	u.must(err)
	u.Cleanup(func() { keep.Close() })
	return keep
}

func (u *user) contains(got string, pieces ...string) {
	u.Helper()
	for _, piece := range pieces {
		if !strings.Contains(got, piece) {
			u.Fatalf("%q is missing from:\n%s", piece, got)
		}
	}
}

func (u *user) equal(got, want any) {
	u.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		u.Fatalf("got %v, want %v", got, want)
	}
}

func (u *user) lastRequest() *mockapi.Request { return u.api.Requests()[len(u.api.Requests())-1] }

func bash(line string) mockapi.Turn {
	args, _ := json.Marshal(map[string]string{"command": line})
	return mockapi.Use("bash", string(args))
}
