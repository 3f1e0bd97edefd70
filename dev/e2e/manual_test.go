package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"github.com/hame/hame/dev/manual"
	"github.com/hame/hame/internal/model/mockapi"
)

// newReader is a user whose vendors' keys lead to a model that does any task in one call.
func newReader(t *testing.T) *user {
	t.Parallel()
	u := newUserOf(t)
	u.api = mockapi.StartFunc(t, func(r *mockapi.Request) mockapi.Turn {
		switch {
		case len(r.Results()) > 0:
			return mockapi.Say("Done.")
		case strings.Contains(r.Last().Text, "subtract.sh"):
			return bash(`echo 'echo $(($1 - $2))' > subtract.sh`)
		}
		return bash(`echo 'echo $(($1 + $2))' > add.sh; mktemp notes.XXXXXX`)
	})
	u.env = []string{
		"PATH=" + filepath.Dir(os.Getenv(programVariable)) + ":" + os.Getenv("PATH"),
		"ANTHROPIC_API_KEY=dummy", "ANTHROPIC_BASE_URL=" + u.api.BaseURL("anthropic"),
		"OPENAI_API_KEY=dummy", "OPENAI_BASE_URL=" + u.api.BaseURL("openai"),
		"DEEPSEEK_API_KEY=dummy", "DEEPSEEK_BASE_URL=" + u.api.BaseURL("openai-chat"),
	}
	u.must(os.CopyFS(u.dir+"/examples/broken", os.DirFS(manual.Root+"/examples/broken")))
	return u
}

// practice gives a page what it takes for granted: a project with a failing test, and
// the session "fix", which has mended it.
const practice = `cp examples/broken/* .
printf 'test:\n\tsh test.sh\n' > Makefile
git init -q
git add .
git -c user.name=a -c user.email=a@example.com commit -qm Start
hame run --session fix "Fix the failing test"
`

func TestTheManualsCommandsRun(t *testing.T) {
	for _, page := range manual.Pages(t) {
		script := strings.Join(page.Code("sh"), "")
		if script == "" {
			continue
		}
		if page.Path != "docs/first-hour.md" {
			script = practice + script
		}
		t.Run(filepath.Base(page.Path), func(t *testing.T) {
			u := newReader(t)
			if out, err := u.follow(script); err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
		})
	}
}

func TestAManualsCommandThatFailsIsNoticed(t *testing.T) {
	u := newReader(t)
	out, err := u.follow("false # exits 1\ntrue # exits 4\ntouch reached\n")
	u.equal(err, "exit status 1")
	u.equal(out, "$ false\n$ true\nexit 0, want 4\n")
}

// follow runs a script in one shell, and stops at the first exit status that is not
// 0, or what the line's comment says.
func (u *user) follow(script string) (string, error) {
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(script), "")
	u.must(err)
	var checked strings.Builder
	// Runs in the background must not outlive the test's folders.
	checked.WriteString(`trap 'hame ps --json | grep -o "\"session\":\"[^\"]*" | cut -d\" -f4 | xargs -n1 hame wait >/dev/null 2>&1' EXIT` + "\n")
	for _, statement := range file.Stmts {
		want := "0"
		for _, comment := range statement.Comments {
			if match := regexp.MustCompile(`exits (\d+)`).FindStringSubmatch(comment.Text); match != nil {
				want = match[1]
			}
		}
		statement.Comments = nil
		var line strings.Builder
		u.must(syntax.NewPrinter().Print(&line, statement))
		shown, err := syntax.Quote("$ "+line.String(), syntax.LangBash)
		u.must(err)
		fmt.Fprintf(&checked, "echo %s\n%s\ngot=$?; [ $got = %[3]s ] || { echo \"exit $got, want %[3]s\"; exit 1; }\n", shown, &line, want)
	}
	ctx, cancel := context.WithTimeout(u.Context(), 5*time.Minute)
	defer cancel()
	shell := exec.CommandContext(ctx, "bash", "-c", checked.String())
	shell.Dir = u.dir
	shell.Env = u.command().Env
	shell.WaitDelay = time.Minute
	out, err := shell.CombinedOutput()
	return string(out), err
}

func TestTheManualsSettingsLoadWithoutAWarning(t *testing.T) {
	for _, page := range manual.Pages(t) {
		for _, example := range page.Settings() {
			// These would start other programs, so only the schema checks them.
			if strings.Contains(example, "mcpServers") || strings.Contains(example, "key_command") {
				continue
			}
			t.Run(filepath.Base(page.Path), func(t *testing.T) {
				u := newReader(t)
				u.equal(u.warningsAbout(strings.Replace(example, "{", `{"$schema": "settings.schema.json",`, 1)), []string{})
			})
		}
	}
}

func TestASettingThatTheManualLacksIsWarnedAbout(t *testing.T) {
	u := newReader(t)
	u.contains(fmt.Sprint(u.warningsAbout(`{"browser": false}`)), "browser")
}

// warningsAbout runs a task with these settings, and returns the lines that name their file.
func (u *user) warningsAbout(settings string) []string {
	u.write("../home/.hame/settings.json", settings)
	c := u.wait(u.command("run", "Fix the failing test"), 0)
	return regexp.MustCompile(`.*settings\.json.*`).FindAllString(c.errs.String(), -1)
}
