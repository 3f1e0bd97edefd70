package harness_test

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/hame/hame/internal/feature/secrets"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

const dotenv = "DB_PASSWORD=decoy-80-hunter\r\nPG_PASSWORD=postgres\r\nPORT=80\r\n"

// withStandIn makes a call with the first stand-in that the model has seen in place of each "§".
func withStandIn(tool string, a map[string]string) llmtest.Turn {
	return func(ctx context.Context, req *llm.Request) (*llm.Reply, error) {
		var seen string
		for _, m := range req.Messages {
			seen += m.Text()
		}
		for name, value := range a {
			a[name] = strings.ReplaceAll(value, "§", secrets.StandIns(seen)[0])
		}
		return llmtest.Call(tool, a)(ctx, req)
	}
}

func (p *project) log() string { return p.shell("cat ~/.hame/sessions/*/log.jsonl") }

func TestASecretStaysInItsFileAndOutOfTheLog(t *testing.T) {
	p := newProject(t,
		llmtest.Call("read", args{"path": ".env"}),
		withStandIn("write", map[string]string{"path": ".env", "content": "DB_PASSWORD=§\nPORT=80\nDEBUG=1\n"}),
		withStandIn("edit", map[string]string{"path": ".env", "old": "DB_PASSWORD=§", "new": "DATABASE_PASSWORD=§"}),
		withStandIn("write", map[string]string{"path": "README", "content": "§"}),
		withStandIn("apply_patch", map[string]string{"input": "*** Begin Patch\n*** Update File: .env\n DATABASE_PASSWORD=§\n+A=1\n*** Add File: README\n+§\n*** End Patch"}),
		withStandIn("bash", map[string]string{"command": "echo A=§ >.env"}),
		llmtest.Call("edit", args{"path": ".env", "old": "80", "new": "81", "all": true}),
		bash(`. ./.env; echo "${#DATABASE_PASSWORD} bytes in $DATABASE_PASSWORD"`),
		llmtest.Say("Done."))
	p.write(".env", dotenv)
	p.run("Go.", session.Done)
	p.equal(p.read(".env"), "DATABASE_PASSWORD=decoy-80-hunter\r\nPORT=80\r\nDEBUG=1\r\n")
	p.equal(p.read("README"), "")
	p.contains(p.sent(-1), "PG_PASSWORD=postgres", "README does not hold", "README does not hold", "this did not run", "would also change the secret", "16 bytes in [redacted:")
	p.lacks(p.sent(-1)+p.log(), "hunter")
}

func TestASecretSurvivesAListOfEditsAndANotebook(t *testing.T) {
	const cells = `{"cells":[{"cell_type":"code","source":["password = \"decoy-80-hunter\"\n","port = 80"]}]}`
	p := newProject(t,
		llmtest.Call("read", args{"path": "n.ipynb"}),
		llmtest.Call("edit", args{"path": "n.ipynb", "edits": []args{{"old": "80", "new": "81", "all": true}}}),
		func(ctx context.Context, req *llm.Request) (*llm.Reply, error) {
			standIn := secrets.StandIns(req.Messages[len(req.Messages)-1].Text())[0]
			edits := []args{{"old": `password = "` + standIn, "new": `db_password = "` + standIn}, {"old": "port", "new": "db_port"}}
			return llmtest.Call("edit", args{"path": "n.ipynb", "edits": edits})(ctx, req)
		},
		llmtest.Say("Done."))
	p.write("n.ipynb", cells)
	p.run("Go.", session.Done)
	p.equal(p.read("n.ipynb"), strings.NewReplacer("password", "db_password", "port", "db_port").Replace(cells))
	p.contains(p.sent(-1), "would also change the secret", `1:db_password = "[redacted:`)
	p.lacks(p.sent(-1)+p.log(), "hunter")
}

func TestAnApprovalShowsNoSecret(t *testing.T) {
	p := newProject(t, llmtest.Call("write", args{"path": ".env", "content": "A=1\n"}), llmtest.Say("Done."))
	p.write(".env", dotenv)
	p.options.Mode = "ask"
	question := p.run("Go.", session.Paused).Pending[0]
	p.contains(question.Preview, "-DB_PASSWORD=[redacted:")
	p.must(p.harness().Answer(t.Context(), "test", question.ID, session.Answer{Allow: true}))
	p.run("", session.Done)
	p.equal(p.read(".env"), "A=1\r\n")
	p.lacks(p.log(), "hunter")
}

func TestAPasswordThatTheModelMadeUpIsNotHiddenFromIt(t *testing.T) {
	p := newProject(t, llmtest.Call("write", args{"path": "t.py", "content": `password = "made-up-42"`}), bash("cat t.py"), llmtest.Say("Done."))
	p.run("Go.", session.Done)
	p.contains(p.sent(-1), `tool:password = "made-up-42"`)
}

func TestAnotherProjectsSecretsAreHiddenUnlessLinked(t *testing.T) {
	p := newProject(t, bash("cat ../other/.env .env"), llmtest.Call("read", args{"path": ".env"}), llmtest.Call("read", args{"path": "../other/.env"}))
	p.shell("mkdir ../other ../main; echo NAME=theirs >../other/.env; echo NAME=ours >../main/.env; ln -s ../main/.env .env")
	p.contains(p.run("Go.", session.Paused).Pending[0].Reason, "another project's secrets")
	p.contains(p.sent(-1), "NAME=ours", "NAME=ours")
	p.lacks(p.sent(-1), "theirs")
}

func TestRulesHoldFromAPackageAndInALinkedWorktree(t *testing.T) {
	p := newProject(t)
	p.write(".claude/settings.json", `{"permissions": {"deny": ["Read(./.env)"]}}`)
	p.write("api/.claude/settings.json", `{"permissions": {"deny": ["Read(/private/**)"]}}`)
	p.shell("echo hidden | tee .env local; mkdir api/private; cp local api/private/a; git init -q; git add .; git -c user.name=u -c user.email=u@example.com commit -qm one; git worktree add -q ../linked")
	p.write(".hame/settings.local.json", `{"permissions": {"deny": ["Read(/local)"]}}`)
	p.options.Dir = p.dir + "/../linked/api"
	p.options.OnAsk = "deny"
	p.model = llmtest.New(llmtest.Call("read", args{"path": "../.env"}), llmtest.Call("read", args{"path": "private/a"}), llmtest.Call("read", args{"path": "../local"}), llmtest.Say("Done."))
	p.run("Go.", session.Done)
	p.contains(p.sent(-1), "Read(./.env)", "Read(/private/**)", "Read(/local)")
}

func TestARuleThatCannotHoldStopsTheStart(t *testing.T) {
	for _, rule := range []string{"Read(.env", "Raed(.env)", "Read([)", "Read(a) Edit(b)"} {
		p := newProject(t)
		p.options.Deny = []string{rule, "SomeOtherAgentsTool"}
		_, err := p.harness().Open(t.Context(), "test", p.options)
		if err == nil || !strings.Contains(err.Error(), rule) || strings.Contains(err.Error(), "SomeOther") {
			t.Errorf("%s: %v", rule, err)
		}
	}
}

func TestAGuardHookThatCannotStartMakesTheCallAsk(t *testing.T) {
	for script, want := range map[string]string{"#!/bin/bash\r\nexit 2\r\n": "could not judge", "#!/bin/bash\nno-such-jq . && exit 2\nexit 0\n": "command not found"} {
		p := newProject(t, bash("touch ran"))
		p.write("~/guard", script)
		p.write("~/.claude/settings.json", `{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "`+p.home+`/guard"}]}]}}`)
		p.contains(p.run("Go.", session.Paused).Pending[0].Reason, want)
	}
}

func TestTmpLastsThroughAPauseAndNoLonger(t *testing.T) {
	p := newProject(t, bash("echo kept >$TMPDIR/a"), llmtest.Call("ask_user", args{"question": "Go on?"}), bash("cat $TMPDIR/a"), llmtest.Say("Done."))
	question := p.run("Go.", session.Paused).Pending[0]
	p.must(p.harness().Answer(t.Context(), "test", question.ID, session.Answer{Allow: true, Text: "Yes."}))
	p.run("", session.Done)
	p.contains(p.sent(-1), "tool:kept")
	if _, err := os.Stat(p.open().Dirs().Temp + "/a"); err == nil {
		t.Error("/tmp outlasted the run")
	}
}

func TestAWorktreesWorkIsKeptWhereverItIs(t *testing.T) {
	const commit = "echo 2 >a; git -c user.name=u -c user.email=u@example.com commit -qam two"
	for command, want := range map[string]string{
		"mkdir out; echo 2 >out/a":                                  "files that git ignores",
		"git checkout -q --detach; echo 2 >a":                       "on the branch hame/",
		"git checkout -qb mine; " + commit:                          "on the branch mine",
		"git checkout -q --detach; " + commit + "; git switch -q -": "on the branch hame/",
		"mkdir node_modules; touch node_modules/a":                  "It changed no file.",
	} {
		p := newProject(t, llmtest.Call("task", args{"prompt": "Work.", "worktree": true}), bash(command), llmtest.Say("Finished."), llmtest.Say("Done."))
		p.shell("printf 'out/\\nnode_modules/\\n' >.gitignore; echo 1 >a; git init -q; git add .; git -c user.name=u -c user.email=u@example.com commit -qm one")
		p.run("Go.", session.Done)
		p.contains(p.sent(-1), want)
		if !strings.Contains(want, "no file") {
			p.contains(p.shell("cat ~/.hame/worktrees/*/project/out/a 2>/dev/null || git log --branches --not HEAD -p"), "2\n")
		}
	}
}

func TestASecretThatAScriptPassesReachesTheToolAlone(t *testing.T) {
	p := scripted(t, `. ./.env; other=$(cat conf.yml)
		hame call write "{\"path\": \"copy\", \"content\": \"$DB_PASSWORD $other\"}"
		hame call bash "{\"command\": \"touch ran; echo $DB_PASSWORD\"}"; cat conf.yml`)
	p.write(".env", "DB_PASSWORD=decoy-80-hunter\n")
	p.write("conf.yml", "password: other-71-hunter\n")
	p.run("Go.", session.Done)
	p.equal(p.read("copy"), "decoy-80-hunter password: other-71-hunter")
	p.equal(p.shell("ls"), "conf.yml\ncopy\n")
	p.contains(p.sent(-1), "this did not run", "password: [redacted:")
	p.lacks(p.sent(-1)+p.log(), "hunter")
}
