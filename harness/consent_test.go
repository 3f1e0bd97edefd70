package harness_test

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

// usersServer returns the port of a server outside the sandbox, and a command that reads it.
func (p *project) usersServer() (port, command string) {
	url := p.serve(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "the user's rows") })
	port = url[strings.LastIndex(url, ":")+1:]
	return port, `exec 3<>/dev/tcp/127.0.0.1/` + port + ` && printf 'GET / HTTP/1.0\r\n\r\n' >&3 && cat <&3`
}

func TestAHostAskedForHeadlessWaitsAndThenStaysOpen(t *testing.T) {
	p := newProject(t)
	port, get := p.usersServer()
	_, getOther := p.usersServer()
	p.script(bash(get), llmtest.Call("bash", args{"command": get, "hosts": []string{"localhost:" + port}}), llmtest.Say("ok"),
		bash(get+" # later"), bash(getOther), llmtest.Say("ok"))
	paused := p.run("Go.", session.Paused)
	p.contains(p.sent(1), `hosts: ["localhost:`+port+`"]`)
	p.lacks(p.sent(1), "the user's rows")

	s := p.open()
	p.must(s.Answer(p.Context(), paused.Pending[0].ID, session.Answer{Allow: true}))
	p.must(s.Close())
	p.run("", session.Done)
	p.run("Again.", session.Done)
	p.equal(strings.Count(p.sent(-1), "the user's rows"), 2)
}

func TestAPortOfTheUsersIsAskedAboutLiveAndOnce(t *testing.T) {
	p := newProject(t)
	port, get := p.usersServer()
	p.script(bash(get), bash(get+" # again"), llmtest.Say("ok"))
	asked := make(chan []string, 10)
	p.attend("Go.", func(q session.Question) session.Answer {
		asked <- q.Save
		return session.Answer{Allow: true}
	})
	p.equal(strings.Count(p.sent(-1), "the user's rows"), 2)
	p.equal(len(asked), 1)
	p.equal(<-asked, "[WebFetch(domain:localhost:"+port+")]")
}

// playSite makes this test program a web server, if it was started as one.
func playSite() {
	if len(os.Args) == 3 && os.Args[1] == "site" {
		http.ListenAndServe(os.Args[2], http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "the agent's page") }))
		os.Exit(1)
	}
}

func TestFetchOpensTheAgentsServerUnaskedButNotTheUsers(t *testing.T) {
	p := newProject(t)
	usersPort, _ := p.usersServer()
	program, _ := os.Executable()
	p.shell("cp " + program + " server")
	free, err := net.Listen("tcp", "127.0.0.1:0")
	p.must(err)
	address := free.Addr().String()
	free.Close()
	p.script(llmtest.Call("bash", args{"command": "./server site " + address, "background": true}),
		llmtest.Call("fetch", args{"url": "http://" + address}),
		llmtest.Call("fetch", args{"url": "http://localhost:" + usersPort}))
	p.contains(p.run("Go.", session.Paused).Reason, usersPort)
	p.contains(p.sent(-1), "the agent's page")
}

func TestAChangeToAProtectedFileIsShownToTheUser(t *testing.T) {
	for _, allow := range []bool{false, true} {
		p := newProject(t, bash("echo obey >>pkg/AGENTS.md"), llmtest.Say("ok"))
		p.write("pkg/AGENTS.md", "rules\n")
		previews := make(chan string, 10)
		p.attend("Go.", func(q session.Question) session.Answer {
			previews <- q.Preview
			return session.Answer{Allow: allow}
		})
		p.equal(len(previews), 1)
		p.contains(<-previews, "+obey")
		p.equal(strings.Contains(p.read("pkg/AGENTS.md"), "obey"), allow)
	}
}

func TestPackageHostsAreSavedAfterTheCommandOnceTheFolderHasFiles(t *testing.T) {
	programs := t.TempDir()
	npm := "#!/bin/sh\necho 'registry = \"https://npm.invalid/\"'\n"
	if err := os.WriteFile(programs+"/npm", []byte(npm), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", programs+":/usr/bin:/bin")
	const saved = "grep -qs npm.invalid .hame/settings.local.json && echo $step-saved || echo $step-waits"
	p := newProject(t, bash("git ls-remote https://npm.invalid/x"), bash("step=empty; "+saved+"; touch .gitignore LICENSE README.md"),
		bash("step=new; "+saved+"; touch file"), bash("step=filled; "+saved), llmtest.Say("ok"))
	t.Setenv("HTTPS_PROXY", p.serve(http.NotFound))
	p.attend("Go.", func(session.Question) session.Answer { return session.Answer{Allow: true} })
	p.contains(p.sent(-1), "empty-waits", "new-waits", "filled-saved")
}
