package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hame/hame/internal/model/mockapi"
)

// own is hame's folder, as seen from the project.
const own = "../home/.hame/"

// capClock ends a wait that uses no processor.
const capClock = time.Minute

// withCaps gives a command 2 GB of data and 20 s of processor time.
func withCaps(c *command) *command {
	c.Path = "/bin/sh"
	c.Args = append([]string{"sh", "-c", `ulimit -d 2000000; ulimit -t 20; exec "$@"`, "sh"}, c.Args...)
	return c
}

// capped runs a command within the caps, and returns its standard error.
func (u *user) capped(c *command, code int) string {
	u.Helper()
	u.must(withCaps(c).Start())
	defer time.AfterFunc(capClock, func() { c.Process.Kill() }).Stop()
	return u.wait(c, code).errs.String()
}

// swell makes a file 100 GB long, without using the disk, and returns it open.
func (u *user) swell(name string) *os.File {
	path := filepath.Join(u.dir, name)
	u.must(os.MkdirAll(filepath.Dir(path), 0o700))
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR|os.O_APPEND, 0o600)
	u.must(err)
	u.Cleanup(func() { file.Close() })
	u.must(file.Truncate(100 << 30))
	return file
}

func TestAFilePastItsLimitIsRefused(t *testing.T) {
	for _, c := range []struct {
		file, args, limit string
		code              int
	}{
		{"a.txt", "run --attach a.txt x", "32 MiB", 2},
		{"schema.json", "run --schema schema.json x", "8 MiB", 2},
		{".hame/settings.json", "run x", "8 MiB", 2},
		{".claude/settings.json", "run x", "8 MiB", 2},
		{own + "keys.json", "run x", "8 MiB", 2},
		{"task/prompt.md", "eval task", "4 MiB", 2},
		{"task/check.sh", "eval task", "100 KiB", 2},
		{own + "probes/a.yaml", "probe", "1 MiB", 2},
		// The run goes on without these.
		{"AGENTS.md", "run x", "4 MiB", 0},
		{".claude/rules/a.md", "run x", "4 MiB", 0},
		{".claude/skills/a/SKILL.md", "run x", "4 MiB", 0},
		{".claude/commands/a.md", "run /a", "4 MiB", 0},
		{".claude/agents/a.md", "run x", "4 MiB", 0},
		{".mcp.json", "run --trust x", "8 MiB", 0},
		{"../home/.claude.json", "run x", "256 MiB", 0},
	} {
		t.Run(strings.TrimLeft(c.file, "./"), func(t *testing.T) {
			u := newUser(t)
			u.write("task/prompt.md", "Go.")
			u.swell(c.file)
			args := append(strings.Fields(c.args), u.runArgs()[1:]...)
			u.contains(u.capped(u.command(args...), c.code), filepath.Base(c.file)+" is larger than the limit of "+c.limit)
			u.equal(len(u.api.Requests()) > 0, c.code == 0)
		})
	}
}

func TestAPromptPastItsLimitIsRefused(t *testing.T) {
	u := newUser(t)
	piped := u.command(u.runArgs("x")...)
	piped.Stdin = u.swell("huge")
	u.contains(u.capped(piped, 2), "standard input is larger than the limit of 32 MiB")
	u.contains(u.capped(u.command(u.runArgs("--schema", "/dev/zero", "x")...), 2), "larger than the limit of 8 MiB")
	u.contains(u.capped(u.command(u.runArgs("--session", strings.Repeat("n", 201), "x")...), 2), "200")
	u.write("part", strings.Repeat("some text\n", 1<<20))
	many := append(slices.Repeat([]string{"--attach", "part"}, 1000), "x")
	u.contains(u.capped(u.command(u.runArgs(many...)...), 2), "together are larger than the limit of 64 MiB")
	u.equal(len(u.api.Requests()), 0)
}

func TestJSONTooDeepOrTooFullIsRefused(t *testing.T) {
	u := newUser(t)
	for content, want := range map[string]string{
		strings.Repeat("[", 201):                     "nests more than 200 deep",
		strings.Repeat(`["\"]",`, 1<<20):             "nests more than 200 deep",
		strings.Repeat("[/*]*/", 1<<20):              "nests more than 200 deep",
		`{"x":[` + strings.Repeat("1,", 4e6) + "1]}": "more than the limit of 250000 values",
	} {
		u.write("schema.json", content)
		u.contains(u.capped(u.command(u.runArgs("--schema", "schema.json", "x")...), 2), "schema.json", want)
		u.write(".hame/settings.json", content)
		u.contains(u.capped(u.command(u.runArgs("x")...), 2), "settings.json", want)
	}
	u.write(".hame/settings.json", `{"permissions": {"deny": [`+strings.Repeat("\"Bash(awk '{ *)\", // [\n", 300)+`]}}`)
	u.run(0, "x")
}

func TestADamagedSessionCannotExhaustMemory(t *testing.T) {
	u := newUser(t)
	const sessions = own + "sessions/"
	for _, name := range []string{"fold", "blob", "end", "middle"} {
		u.run(0, "--session", name, strings.Repeat("long ", 20_000))
	}
	resume := func(name string, code int) string { return u.capped(u.command("run", "--session", name, "x"), code) }

	u.swell(sessions + "fold/fold.bin")
	u.swell(sessions + "fold/summary.json")
	resume("fold", 0)

	blobs, _ := filepath.Glob(filepath.Join(u.dir, sessions, "blob/blobs/*"))
	u.swell(sessions + "blob/blobs/" + filepath.Base(blobs[0]))
	u.contains(resume("blob", 2), "damaged at event", "limit of 2 GiB")

	u.swell(sessions + "end/log.jsonl")
	u.contains(resume("end", 2), "damaged at its end", "limit of 16 MiB")

	fmt.Fprintln(u.swell(sessions+"middle/log.jsonl"), "\n"+`{"seq":99,"type":"noticed","data":{}}`)
	u.contains(resume("middle", 2), "damaged at event", "limit of 16 MiB")

	list := u.command("sessions", "list")
	u.capped(list, 0)
	u.contains(list.out.String(), "fold")
}

func TestAnEndlessReplyIsRefused(t *testing.T) {
	u := newUser(t)
	endless := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		_, err := fmt.Fprint(w, `data: {"choices":[{"delta":{"content":"`)
		for text := bytes.Repeat([]byte("a"), 1<<20); err == nil; {
			_, err = w.Write(text)
		}
	}))
	defer endless.Close()
	u.contains(u.capped(u.command("run", "--model", "openai-chat/test", "--base-url", endless.URL+"/v1", "x"), 1), "larger than 256 MiB")
}

func TestAFloodFromAServerOrAHookIsCutOff(t *testing.T) {
	u := newUser(t)
	u.write(".mcp.json", `{"mcpServers": {"flood": {"command": "cat", "args": ["/dev/zero"]}}}`)
	u.write(".hame/settings.json", `{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "echo begun; head -c 2200000000 /dev/zero"}]}]}}`)
	u.contains(u.capped(u.command(u.runArgs("--trust", "x")...), 0), "flood is left out", "limit of 32 MiB")
	u.contains(string(u.lastRequest().Body), "begun")
	u.equal(len(u.lastRequest().Body) < 100_000, true)
}

func TestAModelCannotExhaustMemoryThroughItsTools(t *testing.T) {
	u := newUser(t,
		mockapi.Use("read", `{"path":"huge"}`),
		mockapi.Use("edit", `{"path":"huge","old":"a","new":"b"}`),
		mockapi.Use("search", `{"pattern":"small","names":true}`),
		bash("head -c 2200000000 /dev/zero; echo the end"))
	u.must(os.MkdirAll(u.home+"/.hame", 0o700))
	u.must(os.WriteFile(u.home+"/.hame/settings.json", []byte(`{"undo": {"ask": false}}`), 0o600)) // So that edit meets the file.
	u.write("small", "")
	u.swell("huge")
	u.swell(".gitignore")
	u.capped(u.command(u.runArgs("x")...), 0)
	for i, want := range []string{"binary", "64 MB", "small", "the end"} {
		u.contains(u.lastRequest().Results()[i].Text, want)
	}
}
