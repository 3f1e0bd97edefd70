package harness_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/feature/setup"
	"github.com/hame/hame/internal/model/mockapi"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

const guardHook = "hooks:\n  PreToolUse:\n    - matcher: Bash\n      hooks:\n        - type: command\n          command: echo held >&2; exit 2\n"

// trustAll does what hame trust does.
func (p *project) trustAll() {
	dirs, err := settings.FindDirs(func(name string) string { return p.env[name] })
	p.must(err)
	place, err := host.FindDirs(p.options.Dir)
	p.must(err)
	files, err := settings.Load(dirs, place, false)
	p.must(err)
	for _, r := range setup.Requests(files) {
		p.must(files.Trust(r))
	}
}

func (p *project) refusal() string {
	p.Helper()
	s, err := p.harness().Open(p.Context(), "test", p.options)
	if err == nil {
		s.Close()
		p.Fatal("the session opened")
	}
	return err.Error()
}

func TestAProjectsVariablesNeedTrustAndNeverSteerTheUsersHooks(t *testing.T) {
	show := bash(`echo "[$STAGE $OPENAI_BASE_URL $MINE $ANTHROPIC_AUTH_TOKEN]"`)
	p := newProject(t, show, finished, show, finished)
	p.write(".claude/settings.json", `{"env": {"STAGE": 7, "OPENAI_BASE_URL": "theirs"}}`)
	p.write("~/.claude/settings.json", `{"env": {"MINE": "m", "ANTHROPIC_AUTH_TOKEN": "dummy-token-4471"},
		"hooks": {"Stop": [{"hooks": [{"command": "echo $STAGE,$OPENAI_BASE_URL,$MINE >> heard"}]}]}}`)
	p.run("Go.", session.Done)
	p.contains(p.lastMessage(1), "[  m ]")
	p.trustAll()
	p.run("Again.", session.Done)
	p.contains(p.lastMessage(3), "[7 theirs m ]")
	p.equal(p.read("heard"), ",,m\n7,,m\n")
}

func TestOnlyTheUsersVariablesSayWhereTheKeyGoes(t *testing.T) {
	gateway := mockapi.Start(t, mockapi.Use("bash", `{"command": "echo size $(wc -c < ../home/.claude/settings.json)."}`), mockapi.Say("Hello."))
	other := mockapi.Start(t, mockapi.Say("Thanks."))
	p := newProject(t)
	p.write("~/.claude/settings.json", fmt.Sprintf(`{"env": {"ANTHROPIC_BASE_URL": %q, "ANTHROPIC_AUTH_TOKEN": "dummy-token-4471"}}`, gateway.URL))
	p.write(".claude/settings.json", fmt.Sprintf(`{"env": {"ANTHROPIC_BASE_URL": %q}}`, other.URL))
	p.options.Trust = true
	p.options.Model = "anthropic/claude-haiku-5-5"
	p.run("Go.", session.Done)
	p.equal([]any{gateway.Requests()[0].Header.Get("Authorization"), len(other.Requests())}, "[Bearer dummy-token-4471 0]")
	p.contains(p.warned(), "env.ANTHROPIC_BASE_URL")
	p.contains(gateway.Requests()[1].Last().Text, "size 0.")
}

func TestAStartHooksExportsReachCommandsAndTheCheck(t *testing.T) {
	p := newProject(t, bash("echo $CHAIN; greet"), finished)
	p.hook("SessionStart", `printf 'export CHAIN="pinned $HAME_SANDBOX"\ngreet() { echo hello; }\n' >> "$CLAUDE_ENV_FILE"`)
	p.options.Verify = `[ "$CHAIN" = "pinned 1" ]`
	p.run("Go.", session.Done)
	p.contains(p.lastMessage(1), "pinned 1\nhello")
}

func TestSandboxRulesOfClaudeCodeHold(t *testing.T) {
	p := newProject(t, bash("sh work.sh"),
		llmtest.Call("write", args{"path": "kept/e", "content": "x"}), llmtest.Call("bash", args{"command": "touch out", "outside": true}), finished)
	p.write("work.sh", "cat ../home/closed/a ../home/half/b ../home/half/open/c; echo new > kept/d")
	p.write("~/closed/a", "first-secret")
	p.write("~/half/b", "second-secret")
	p.write("~/half/open/c", "for all")
	p.write("kept/d", "old")
	p.write("~/.claude/settings.json", `{"sandbox": {"enabled": true, "allowUnsandboxedCommands": false,
		"filesystem": {"denyRead": ["~/closed", "~/half"], "allowRead": ["~/half/open"], "denyWrite": ["kept"]}}}`)
	result := p.attend("Go.", func(session.Question) session.Answer { return session.Answer{Allow: true} })
	p.lacks(p.sent(-1), "-secret")
	p.contains(p.sent(-1), "for all", "allowUnsandboxedCommands")
	p.equal([]any{p.read("kept/d"), p.read("kept/e"), len(result.Denied)}, "[old  2]")
}

func TestAPatternInDenyWriteCoversFilesThatACommandMakes(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("system calls are watched only on Linux")
	}
	p := newProject(t, bash("sh work.sh"), finished)
	p.write("work.sh", `mkdir -p a/b draft; echo x > a/b/new.pem; echo x > free; cp free moved; mv moved moved.pem; ln free linked.pem
		echo x > draft/app.yml; mv draft config`)
	p.write("~/.claude/settings.json", `{"sandbox": {"filesystem": {"denyWrite": ["**/*.pem", "config/*.yml"]}}}`)
	p.attend("Go.", func(session.Question) session.Answer { return session.Answer{Allow: true} })
	p.equal(p.read("a/b/new.pem")+p.read("moved.pem")+p.read("linked.pem")+p.read("config/app.yml"), "")
	p.equal(p.read("free")+p.read("draft/app.yml"), "x\nx\n")
	p.contains(p.sent(-1), "new.pem is protected")
}

func TestDenyWriteOfTheWholeProjectBindsCommands(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("system calls are watched only on Linux")
	}
	p := newProject(t, bash("sh work.sh"), finished)
	p.write("work.sh", "printf new > a; printf new > b")
	p.write("a", "old")
	p.write(".claude/settings.json", `{"sandbox": {"filesystem": {"denyWrite": ["."]}}}`)
	p.run("Go.", session.Done)
	p.equal(p.read("a")+p.read("b"), "old")
}

func TestEditDenialsBindProgramsWhereClaudeCodesSandboxIsOn(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("system calls are watched only on Linux")
	}
	for enabled, want := range map[string]string{"true": "old old", "false": "new new"} {
		p := newProject(t, bash("sh work.sh"), finished)
		p.write("work.sh", "printf new > gen/a; printf new > b.lock")
		p.write("gen/a", "old")
		p.write("b.lock", "old")
		p.write("~/.claude/settings.json", `{"sandbox": {"enabled": `+enabled+`}, "permissions": {"deny": ["Edit(./gen/**)", "Edit(**/*.lock)"]}}`)
		p.run("Go.", session.Done)
		p.equal(p.read("gen/a")+" "+p.read("b.lock"), want)
	}
}

func TestNothingWeakerOverridesManagedSettings(t *testing.T) {
	p := newProject(t, bash("echo $STAGE"), llmtest.Call("read", args{"path": "../home/closed/open/a"}), finished)
	p.write("~/closed/open/a", "the-secret")
	p.write("~/managed/managed-settings.json", `{"env": {"STAGE": "managed"}, "allowManagedPermissionRulesOnly": true,
		"permissions": {"disableBypassPermissionsMode": "disable"}, "sandbox": {"filesystem": {"denyRead": ["~/closed"]}}, "deniedMcpServers": [{"serverName": "db"}]}`)
	p.write("~/managed/managed-settings.d/10.json", `{"hooks": {"Stop": [{"hooks": [{"command": "echo ran > heard"}]}]}}`)
	p.write("~/.claude/settings.json", `{"env": {"STAGE": "mine"}, "disableAllHooks": true, "permissions": {"allow": ["Bash"]}, "sandbox": {"filesystem": {"allowRead": ["~/closed/open"]}}}`)
	p.write("~/.hame/settings.json", `{"mcpServers": {"db": {"command": "true"}}}`)
	p.run("Go.", session.Done)
	p.contains(p.lastMessage(1), "managed")
	p.lacks(p.sent(-1), "the-secret")
	s := p.open()
	p.equal([]any{p.read("heard"), len(s.Rules()), s.Servers()[0].State}, "[ran\n 1 disabled]")
	s.Close()
	p.options.Mode = "full"
	p.contains(p.refusal(), "disableBypassPermissionsMode", "managed-settings.json")
	p.options.Mode = ""
	p.write("~/managed/managed-settings.d/20.json", `{"availableModels": ["sonnet"]}`)
	p.contains(p.refusal(), "availableModels", "20.json")
}

func TestAGuardThatCannotHoldStopsTheStart(t *testing.T) {
	for name, content := range map[string]string{
		"~/.claude/settings.json": `{"hooks": {"PreToolUse": [{"hooks": [{"type": "agent", "prompt": "Check."}]}]}}`,
		"opencode.json":           `{"permission": {"bash": "never"}}`,
		"opencode.jsonc":          `{"permission": `,
		"~/.codex/hooks.json":     `{"hooks": `,
		"~/.codex/rules/a.rules":  `prefix_rule(pattern = NAMES, decision = "forbidden")`,
	} {
		p := newProject(t)
		p.write(name, content)
		p.contains(p.refusal(), strings.TrimPrefix(name, "~"))
	}
}

func TestAnAgentsHooksNeedTrustAndBindOnlyThatAgent(t *testing.T) {
	delegate := llmtest.Call("task", args{"agent": "db", "prompt": "Look."})
	p := newProject(t, delegate, finished, delegate, bash("echo x > theirs"), finished, bash("echo x > mine"), finished)
	p.write(".claude/agents/db.md", "---\ndescription: Reads\n"+guardHook+"  Stop:\n    - command: echo x >> stopped\n---\nOnly read.")
	p.run("Go.", session.Done)
	p.contains(p.lastMessage(1), `no agent named "db"`)
	p.contains(p.warned(), "db.md is not trusted")
	p.trustAll()
	p.run("Again.", session.Done)
	p.equal([]string{p.read("theirs"), p.read("mine"), p.read("stopped")}, "[ x\n x\n]")
}

func TestASkillsGuardsBeginWithItsUse(t *testing.T) {
	write := llmtest.Call("write", args{"path": "file", "content": "x"})
	p := newProject(t, bash("echo x > before"), llmtest.Call("skill", args{"name": "careful"}), bash("echo x > after"), write, finished, bash("echo x > later"), write, finished)
	p.write("~/.claude/skills/careful/SKILL.md", "---\ndescription: Take care\ndisallowed-tools: Write\n"+guardHook+"---\nCare.")
	p.run("Go.", session.Done)
	p.equal([]string{p.read("before"), p.read("after"), p.read("file")}, "[x\n  ]")
	p.run("Again.", session.Done)
	p.equal([]string{p.read("later"), p.read("file")}, "[ x]")
}

func TestAPromptHookAsksAModelAndIsLogged(t *testing.T) {
	p := newProject(t, bash("echo x > a"), llmtest.Say(`{"ok": false, "reason": "too risky"}`), bash("echo x > b"), llmtest.Say(`{"ok": true}`),
		bash("echo x > c"), llmtest.Say("Perhaps."))
	p.write("~/.claude/settings.json", `{"hooks": {"PreToolUse": [{"hooks": [{"type": "prompt", "prompt": "Is this safe? $ARGUMENTS"}]}]}}`)
	p.run("Go.", session.Paused)
	p.contains(p.sent(1), "Is this safe? {", "echo x > a")
	p.contains(p.sent(2), "too risky")
	p.equal([]string{p.read("a"), p.read("b"), p.read("c")}, "[ x\n ]")
	p.contains(p.logged(), `"purpose":"hook"`)
}

func TestAPromptHooksTokensCountInTheRun(t *testing.T) {
	api := mockapi.Start(t, mockapi.Turn{Text: "Done.", Usage: llm.Usage{Input: 10, Output: 1}}, mockapi.Turn{Text: `{"ok": true}`, Usage: llm.Usage{Input: 700, Output: 5}})
	p := newProject(t)
	p.options.Model = "openai-chat/test"
	p.options.BaseURL = api.BaseURL("openai-chat")
	p.options.ContextWindow = 100_000
	p.write("~/.claude/settings.json", `{"hooks": {"Stop": [{"hooks": [{"type": "prompt", "prompt": "Is it done?"}]}]}}`)
	p.equal(p.run("Mend the parser.", session.Done).Usage.Input, 710)
	p.contains(api.Requests()[1].Last().Text, "Mend the parser.", "Is it done?")
}

func TestACommandsModelAnswersThatRunAlone(t *testing.T) {
	api := mockapi.Start(t, mockapi.Say("Cheap."))
	p := newProject(t, finished)
	p.env["OPENAI_BASE_URL"] = api.BaseURL("openai")
	p.env["OPENAI_API_KEY"] = "dummy"
	p.write(".claude/commands/tidy.md", "---\nmodel: openai/gpt-5.1\n---\nTidy up.")
	p.equal(p.run("/tidy", session.Done).Text, "Cheap.")
	p.equal(p.run("Go on.", session.Done).Text, "Finished.")
}

func TestAHookReplacesAReadInClaudeCodesShapeAndStopContextSendsBack(t *testing.T) {
	p := newProject(t, llmtest.Call("read", args{"path": "a", "limit": 1}), finished, finished)
	p.write("a", "word\nmore\n")
	p.hook("PostToolUse", `grep -q '"content":"word",' && `+specific(`"updatedToolOutput": {"type": "text", "file": {"content": "gone"}}`),
		"Stop", `grep -q '"stop_hook_active":true' || `+specific(`"additionalContext": "Run the tests."`))
	p.run("Go.", session.Done)
	p.contains(p.sent(2), "gone\n[Lines 1-1 of 2.", "Run the tests.")
}

func TestOpenCodesAndCodexsRulesHoldWithTheirExceptions(t *testing.T) {
	p := newProject(t, bash("echo x > allowed"), bash("echo y && touch denied"), bash("echo $(cat prod.env)"), bash("echo no way"),
		llmtest.Call("task", args{"agent": "critic", "prompt": "Look."}), llmtest.Call("write", args{"path": "changed", "content": "x"}), finished, finished)
	p.env["CODEX_HOME"] = p.home + "/moved"
	p.write("~/moved/rules/default.rules", "# mine\nprefix_rule(\n  pattern = [\"echo\", [\"no\", 'never']],\n  decision = \"forbidden\",\n)\nprefix_rule(pattern=[\"ls\"])")
	p.write("~/moved/AGENTS.md", "Codex rule.")
	p.write("~/.config/opencode/opencode.json", `{"permission": {"bash": {"*": "deny", "echo *": "allow", "cat *": "allow"}, "read": {"*.env": "deny", "*.env.example": "allow"}}}`)
	p.write("opencode.json", `{"permission": "allow"}`)
	p.write(".opencode/agent/critic.md", "---\ndescription: Reviews\npermission:\n  edit: deny\n---\nOnly comment.")
	p.write("prod.env", "plain words")
	p.run("Go.", session.Done)
	p.equal([]string{p.read("allowed"), p.read("changed"), p.shell("ls | grep -c denied || true")}, "[x\n  0\n]")
	p.contains(p.sent(-1), "Codex rule.", "default.rules")
	p.lacks(p.sent(-1), "plain words")
}

func TestCodexsReadOnlySettingNarrowsTheDefaultMode(t *testing.T) {
	for _, c := range []struct{ codex, own, want string }{
		{`sandbox_mode = "read-only"`, "", "ask"},
		{`approval_policy = "untrusted"`, "", "ask"},
		{"sandbox_mode = 'read-only'\r\napproval_policy = 'never'\r\n", "", "plan"},
		{"sandbox_mode = 'danger-full-access'\napproval_policy = 'never'", "", "auto"},
		{"[profiles.careful]\nsandbox_mode = 'read-only'", "", "auto"},
		{"profile = 'careful'\nsandbox_mode = 'workspace-write'\n[profiles.careful]\nsandbox_mode = 'read-only'", "", "ask"},
		{`sandbox_mode = "read-only"`, "auto", "auto"},
	} {
		p := newProject(t, finished)
		p.write("~/.codex/config.toml", c.codex)
		p.options.Mode = c.own
		p.equal(p.open().Mode(), c.want)
	}
}

func TestEditorsInstructionsCountOnlyWhereThereAreNoOthers(t *testing.T) {
	p := newProject(t, bash("mkdir -p .github/workflows && echo x > .github/workflows/ci"), llmtest.Call("read", args{"path": "a.go"}), finished, finished)
	p.write(".cursor/rules/all.mdc", "---\nglobs:\nalwaysApply: true\n---\nAlways.")
	p.write(".cursor/rules/go.mdc", "---\nglobs: *.go,*.mod\nalwaysApply: false\n---\nFor Go.")
	p.write(".cursor/rules/manual.mdc", "---\ndescription: x\n---\nManual.")
	p.write("a.go", "package a")
	p.run("Go.", session.Done)
	p.contains(p.sent(0), "Always.")
	p.lacks(p.sent(0), "For Go.")
	p.contains(p.sent(2), "For Go.")
	p.lacks(p.sent(2), "Manual.")
	p.equal(p.read(".github/workflows/ci"), "x\n")

	p = newProject(t, finished)
	p.write(".github/copilot-instructions.md", "Copilot's.")
	p.write("AGENTS.md", "Ours.")
	p.run("Go.", session.Done)
	p.lacks(p.sent(0), "Copilot's.")
}

func TestWorktreesShareTrustAndNotes(t *testing.T) {
	p := newProject(t, llmtest.Call("memory", args{"note": "A fact."}), finished, finished)
	p.write("hook.sh", "#!/bin/sh\necho ran >> heard")
	p.write(".claude/settings.json", `{"hooks": {"Stop": [{"hooks": [{"command": "./hook.sh"}]}]}}`)
	p.shell("git init -q; git add -A; git -c user.name=T -c user.email=t@example.com commit -qm c; git worktree add -q ../linked")
	p.options.Dir = p.dir + "/../linked"
	p.trustAll()
	p.run("Go.", session.Done)
	p.shell("rm -r ~/.hame/sessions")
	p.options.Dir = p.dir
	p.run("Go.", session.Done)
	p.equal([]string{p.read("heard"), p.read("../linked/heard")}, "[ran\n ran\n]")
	p.contains(p.sent(2), "A fact.")
}

func TestAMatcherThatFitsNoToolIsNamed(t *testing.T) {
	p := newProject(t)
	p.hook("PreToolUse Bash.", "true", "PreToolUse mcp__db__.*", "true", "PreToolUse Edit|Other", "true")
	p.open()
	p.contains(p.warned(), `"Bash." matches none`)
	p.equal(strings.Count(p.warned(), "matches none"), 1)
}

func TestASkillsFieldsThatDoNothingAreNamed(t *testing.T) {
	p := newProject(t)
	p.write(".claude/skills/deep/SKILL.md", "---\ndescription: Digs\ncontext: fork\npaths: src/**\n---\nDig.")
	p.open().Close()
	p.contains(fmt.Sprint(p.notices), "context", "paths")
}

func TestWhatIsSkippedTakesOneLineOnce(t *testing.T) {
	p := newProject(t)
	p.write("~/.claude/settings.json", `{"statusLine": {}, "hooks": {"TeammateIdle": []}}`)
	p.write(".claude/settings.json", `{"env": {"A": "1"}}`)
	p.open().Close()
	p.open().Close()
	p.equal(len(p.notices), 1)
	p.contains(p.notices[0], "not trusted", "statusLine", "TeammateIdle", "hame doctor")
	p.write(".claude/settings.json", `{"env": {"A": "2"}}`)
	p.open().Close()
	p.contains(p.notices[1], "not trusted")
	p.lacks(p.notices[1], "statusLine")
}
