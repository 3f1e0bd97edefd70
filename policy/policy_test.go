package policy

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/host"
	"github.com/hame/hame/sandbox"
	"github.com/hame/hame/session"
	"github.com/hame/hame/tools"
)

func TestMain(m *testing.M) {
	sandbox.Main()
	os.Exit(m.Run())
}

const allow, ask, deny = session.Allow, session.Ask, session.Deny

// world is a home, hame's data and a git project with a remote, side by side.
type world struct {
	testing.TB
	root, project string
	host          host.Host
	*Policy
}

func newWorld(t testing.TB) *world {
	root := real(t.TempDir())
	w := &world{TB: t, root: root, project: root + "/project"}
	t.Setenv("HOME", root+"/home")
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("PATH", root+"/bin:"+os.Getenv("PATH"))
	w.put("home/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n")
	for _, secret := range []string{"home/.ssh/id_ed25519", "home/.aws/credentials", "home/.netrc", "data/settings.json", "project/.env"} {
		w.put(secret, "DECOY\n")
	}
	w.put("bin/gh", "#!/bin/sh\n")
	w.put("project/pkg/a.go", "package a\n")
	w.put("project/.gitignore", ".env\n")
	w.sh("git init -q; git add .; git commit -qm first; git init -q --bare ../remote.git; git remote add origin ../remote.git")
	return w
}

func (w *world) put(path, text string) {
	path = filepath.Join(w.root, path)
	os.MkdirAll(filepath.Dir(path), 0o755)
	if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
		w.Fatal(err)
	}
}

func (w *world) sh(script string) string {
	w.Helper()
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir = w.project
	out, err := cmd.CombinedOutput()
	if err != nil {
		w.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// confine sets up a sandbox and a policy. Each rule is "VERDICT RULE".
func (w *world) confine(mode Mode, rules ...string) *world {
	s, err := sandbox.New(sandbox.Config{
		Dirs: host.Dirs{Start: w.project}, Hidden: []string{w.root + "/data"},
		Hosts: func(host string, port int) (bool, bool, string) { return w.Hosts(host, port) },
	})
	if err != nil {
		w.Fatal(err)
	}
	if err := s.Available(); err != nil {
		w.Skip(err)
	}
	return w.on(s, mode, rules)
}

func (w *world) unconfined(mode Mode, rules ...string) *world {
	local, err := host.NewLocal(w.project)
	if err != nil {
		w.Fatal(err)
	}
	return w.on(local, mode, rules)
}

func (w *world) on(h host.Host, mode Mode, rules []string) *world {
	w.Cleanup(func() { h.Close() })
	p, err := New(Config{Host: h, Mode: mode, Hidden: []string{w.root + "/data"}, StateDir: w.root + "/data/state"})
	if err != nil {
		w.Fatal(err)
	}
	w.host, w.Policy = h, p
	for _, r := range rules {
		verdict, text, _ := strings.Cut(r, " ")
		if warnings := p.Add(Rule{Verdict: session.Verdict(verdict), Text: text, Source: "settings.json"}); warnings != nil {
			w.Fatal(warnings)
		}
	}
	return w
}

func (w *world) tools() []hame.Tool {
	return []hame.Tool{tools.Bash(w.host), tools.Read(w.host), tools.Write(w.host), tools.Edit(w.host), tools.Search(w.host, w.Unreadable)}
}

// parseCall reads "TOOL TARGET".
func parseCall(call string) (tool string, args map[string]any) {
	tool, target, _ := strings.Cut(call, " ")
	switch tool {
	case "bash":
		return tool, map[string]any{"command": target}
	case "outside":
		return "bash", map[string]any{"command": target, "outside": true}
	case "write":
		return tool, map[string]any{"path": target, "content": "planted"}
	case "edit":
		return tool, map[string]any{"path": target, "old": "DEC", "new": "planted"}
	case "search":
		return tool, map[string]any{"path": target, "pattern": "DEC"}
	case "read":
		return tool, map[string]any{"path": target}
	}
	return tool, map[string]any{"name": target}
}

func (w *world) judge(call string) session.Decision {
	w.Helper()
	name, args := parseCall(call)
	c := &hame.Call{Tool: &hame.Tool{Name: name}, Run: &hame.Run{}}
	c.Args, _ = json.Marshal(args)
	if kind, ok := map[string]session.AccessKind{"fetch": session.Network, "task": session.Delegate}[name]; ok {
		c.Access = []session.Access{{Kind: kind, Target: args["name"].(string)}}
	}
	for _, tool := range w.tools() {
		if tool.Name == name {
			c.Tool = &tool
			c.Access, _ = tool.Access(c)
		}
	}
	return w.Check(w.Context(), c)
}

func (w *world) want(v session.Verdict, calls ...string) (d session.Decision) {
	w.Helper()
	for _, call := range calls {
		if d = w.judge(call); d.Verdict != v || d.Rule == "" || d.Source == "" || d.Reason == "" {
			w.Errorf("in %s mode, %s: %+v, want %s", w.Mode(), call, d, v)
		}
	}
	return d
}

// always answers a question as the user's "always" does.
func (w *world) always(d session.Decision) {
	for _, text := range d.Save {
		if warnings := w.Add(Rule{Verdict: allow, Text: text, Source: "local"}); warnings != nil {
			w.Error(warnings)
		}
	}
}

func TestEachPartAllowedMeansNoPrompt(t *testing.T) {
	w := newWorld(t).confine(Ask, "allow Bash(npm run test:*)", "allow Bash(find *)", "allow Edit(out/**)")
	w.want(allow, "bash cd pkg && git diff 2>/dev/null | head", "bash CI=1 timeout 5 npm run test 2>&1 | tail -5", "bash ls >out/list", "bash bash -c 'npm run test'")
	w.want(ask, "bash npm run test && make", "bash npm run test:unit", "bash NODE_OPTIONS=x npm run test", "bash ./npm run test", "bash ls >list",
		"bash npm run test $(make)", "bash find . -delete", "bash sudo npm run test", "bash ls >$x", "bash echo 'open")
}

func TestADeniedCommandIsDeniedInEveryMode(t *testing.T) {
	w := newWorld(t).confine(Auto, "deny Bash(git push *)", "allow Bash")
	for _, mode := range []Mode{Plan, Ask, Auto, Full} {
		w.SetMode(mode)
		d := w.want(deny, "bash cd x && git push", "bash A=1 git push", "bash echo $(git push)")
		if d.Rule != "Bash(git push *)" || d.Source != "settings.json" || !strings.Contains(d.Reason, d.Rule) {
			t.Errorf("%+v", d)
		}
	}
	w.want(deny, "bash $g push")
	w.SetMode(Auto)
	w.want(ask, "bash $g push", "bash echo 'open")
	w.confine(Auto).want(allow, "bash $g push", "bash echo 'open")
}

func TestAlwaysSavesANarrowRule(t *testing.T) {
	w := newWorld(t).confine(Ask)
	d := w.want(ask, "bash cd app && go test ./a 2>&1")
	if !slices.Equal(d.Save, []string{"Bash(go test *)"}) {
		t.Errorf("it saves %q", d.Save)
	}
	w.always(d)
	w.want(allow, "bash go test ./b")
	for _, call := range []string{"bash rm -rf build", "bash A=1 npm run lint && python -m pytest x >log", "write a[1].txt", "fetch https://example.com/a", "mcp__db__query"} {
		w.always(w.want(ask, call))
		w.want(allow, call)
	}
	w.want(ask, "bash go run .", "bash rm -rf src", "bash python -c x", "write a1.txt", "fetch https://a.example.com", "mcp__db__drop")
}

func TestADeniedFileIsDeniedInEveryTool(t *testing.T) {
	w := newWorld(t)
	w.sh("ln -s .env link; cp .env pkg")
	for _, setUp := range []func(Mode, ...string) *world{w.confine, w.unconfined} {
		for _, mode := range []Mode{Auto, Full} {
			setUp(mode, "deny Read(.env)")
			w.want(deny, "read .env", "read link", "read pkg/.env", "edit .env", "write .env", "search .env", "bash cat .env", "bash cd pkg; head <.env", "bash echo >.env")
			if !w.Unreadable(w.project+"/pkg/.env") || w.Unreadable(w.project+"/pkg/a.go") {
				t.Error("search is told the wrong files")
			}
		}
	}
	w.want(deny, "bash cat .e*")
	w.want(allow, "bash echo .env >>.gitignore", "bash grep .env .gitignore")
}

func TestPathPatterns(t *testing.T) {
	w := newWorld(t)
	for pattern, paths := range map[string][2]string{ // One that it denies, and one that it does not.
		"./a": {"a", "b/a"}, "/a/*.go": {"a/x.go", "b/a/x.go"}, "src/**": {"b/src/x", "srcs/x"}, "*.pem": {"b/x.pem", "pem"}, "d/": {"b/d/x", "b/dd"},
		"~/n": {"~/n/x", "n"}, "/" + w.root + "/o": {"../o", "o"}, "{a,b}": {"{a,b}", "c"},
	} {
		w.unconfined(Full, "deny Edit("+pattern+")")
		w.want(deny, "write "+paths[0], "bash echo | tee '"+paths[0]+"'")
		w.want(allow, "write "+paths[1], "read "+paths[0])
	}
	w.sh("mkdir src; ln -s ../../home src/out")
	w.confine(Ask, "allow Edit(src/**)").want(allow, "write src/a")
	w.want(ask, "write pkg/src/a", "write src/out/a")
}

func TestModes(t *testing.T) {
	w := newWorld(t).confine(Auto)
	for call, verdicts := range map[string]string{ // In plan, ask, auto and full.
		"read pkg/a.go": "++++", "read ~/.gitconfig": "++++", "read ~/.ssh/id_ed25519": "---+", "read ../data/settings.json": "---+", "read /proc/self/environ": "---+",
		"write a": "-?++", "write ../a": "-??+", "write .git/hooks/pre-push": "-??+", "write sub/.mcp.json": "-??+", "write ../data/settings.json": "---+",
		"bash ls": "++++", "bash make": "+?++", "bash touch a": "-?++", "outside make": "-??+", "bash git push": "-??+",
		"fetch https://example.com": "???+", "fetch http://localhost:1": "---+", "mcp__a__b": "-??+", "custom": "-?++", "task helper": "++++",
	} {
		for i, mode := range []Mode{Plan, Ask, Auto, Full} {
			w.SetMode(mode)
			w.want(map[byte]session.Verdict{'+': allow, '?': ask, '-': deny}[verdicts[i]], call)
		}
	}
	if !w.judge("bash ls").Outside {
		t.Error("full mode is confined")
	}
	if w.SetMode("acceptEdits"); w.Mode() != Auto || w.judge("bash ls").Outside {
		t.Error("acceptEdits is not a confined auto")
	}
}

func TestWithNoSandboxCommandsAreAskedAbout(t *testing.T) {
	w := newWorld(t).unconfined(Auto)
	w.want(allow, "bash git status && cat pkg/a.go | wc -l")
	w.want(ask, "bash make", "bash cat ~/.netrc", "bash grep -r a ~", "bash echo $KEY", "bash cat </proc/1/environ", "bash cd; cat .netrc")
}

func TestPrecedenceAndToolNames(t *testing.T) {
	w := newWorld(t).confine(Auto, "allow Bash(make *)", "ask Bash(make dep*)", "deny Bash(make deploy prod)", "allow mcp__db", "deny mcp__db__drop_*",
		"deny Agent(Explore)", "deny Grep", "allow Edit", "deny Skill(ship)", "deny bash(outside:true)")
	w.want(allow, "bash make", "mcp__db__query", "task other", "write ../a", "skill other")
	w.want(ask, "bash make deploy", "mcp__db2__query", "write .claude/settings.json", "write ~/.bashrc")
	w.want(deny, "bash make deploy prod", "mcp__db__drop_all", "task explore", "search .", "skill ship", "outside ls")
	if !w.Hides("search") || !w.Hides("mcp__db__drop_all") || w.Hides("read") || w.Hides("bash") {
		t.Error("the wrong tools are hidden")
	}
}

func TestHosts(t *testing.T) {
	w := newWorld(t).unconfined(Auto, "allow WebFetch(domain:*.example.com)", "allow WebFetch(domain:LocalHost:5432)", "deny WebFetch(domain:bad.example.com)", "allow WebFetch")
	for _, c := range []struct {
		host                   string
		port                   int
		allowed, named, denied bool
	}{
		{"a.b.Example.com.", 443, true, false, false}, {"example.com", 443, false, false, false}, {"bad.example.com", 443, false, false, true},
		{"localhost", 5432, true, true, false}, {"localhost", 22, false, false, false},
	} {
		if allowed, named, denial := w.Hosts(c.host, c.port); allowed != c.allowed || named != c.named || (denial != "") != c.denied {
			t.Errorf("%+v: %v %v %q", c, allowed, named, denial)
		}
	}
}

func TestAnUnknownRuleIsNamed(t *testing.T) {
	w := newWorld(t).confine(Ask)
	for _, text := range []string{"Bash:*", "Bash(ls", "Bsh(ls)", "*", "WebFetch(example.com)", "Read([)", "Bash()", ""} {
		if got := w.Add(Rule{Verdict: allow, Text: text, Source: "a.json"}); len(got) != 1 || !strings.Contains(got[0], `"`+text+`" from a.json`) {
			t.Errorf("%q: %q", text, got)
		}
	}
	w.want(ask, "bash make")
}

func TestARememberedRuleSmugglesNothingOutside(t *testing.T) {
	w := newWorld(t).confine(Auto, "allow Bash")
	w.always(w.want(ask, "bash git push -u origin main"))
	w.always(w.want(ask, "bash gh pr create -t a"))
	if d := w.want(allow, "bash git push", "bash gh pr create -b \"$(cat <<'EOF'\ntext\nEOF\n)\"", "bash cd pkg && git push origin main 2>&1 | tail -3"); !d.Outside {
		t.Errorf("it stays inside: %+v", d)
	}
	w.sh("git init -q nested; git init -q --bare inner.git; git remote add inner inner.git; ln -s ~/.netrc notes")
	for _, command := range []string{
		"git push && cat ~/.netrc", "git push; ./x", "git push $(./x)", "git push >~/.bashrc", "GIT_SSH_COMMAND=./x git push", "PATH=.; git push", "./git push",
		"git -c core.hooksPath=h push", "git push --receive-pack=./x origin", "git push https://example.com/r", "git push inner", "git push inner.git",
		"cd nested && git push", "git -C nested push", "git() { ./x; }; git push", "git push | tail notes", "gh pr create -F notes", "gh auth token",
		"git commit -S -m a", "docker ps",
	} {
		w.want(ask, "bash "+command)
	}
	w.put("project/bin/git", "")
	t.Setenv("PATH", w.project+"/bin:"+os.Getenv("PATH"))
	w.want(ask, "bash git push origin")
}

func TestAChangedHookAsksAgain(t *testing.T) {
	w := newWorld(t)
	w.put("project/.husky/_/pre-push", "#!/bin/sh\n. .husky/pre-push\n")
	w.put("project/.husky/pre-push", "true\n")
	w.sh("git config core.hooksPath .husky/_; git config commit.gpgsign true")
	const rule = "allow Bash(git push *)"
	w.confine(Auto, rule).want(allow, "bash git push")
	w.want(ask, "bash git commit -m a")
	for w.judge("bash git push").Verdict == allow && t.Context().Err() == nil && len(w.sh("cat .husky/pre-push")) < 200 {
		w.sh("echo : >>.husky/pre-push") // Until the file system's coarse clock has moved on.
	}
	w.confine(Auto, rule) // A later session.
	w.always(w.want(ask, "bash git push"))
	w.want(allow, "bash git push")
	w.put("project/.husky/pre-push", "./x\n")
	w.want(ask, "bash git push")
}

func FuzzCommand(f *testing.F) {
	for _, seed := range []string{"cd a && cat <b | tee c", "bash -c 'eval $x'", "env -S x; find -exec ;", "cat ~/* [a] $'\\x'"} {
		f.Add(seed)
	}
	w := newWorld(f).unconfined(Auto, "deny Bash(forbidden *)", "deny Read(.env)", "allow Bash(go *)")
	f.Fuzz(func(t *testing.T, text string) {
		c := &hame.Call{Tool: &hame.Tool{Name: "bash"}, Access: []session.Access{{Kind: session.Exec, Target: "forbidden\n" + text}}}
		if d := w.Check(t.Context(), c); d.Verdict == allow {
			t.Errorf("%q: %+v", text, d)
		}
	})
}

func BenchmarkCheck(b *testing.B) {
	w := newWorld(b).confine(Auto)
	c := &hame.Call{Tool: &hame.Tool{Name: "bash"}, Access: []session.Access{{Kind: session.Exec, Target: "cd pkg && go test ./... 2>&1 | tail"}}}
	for b.Loop() {
		w.Check(b.Context(), c)
	}
}

func TestARulePastedWithANoBreakSpaceHolds(t *testing.T) {
	newWorld(t).unconfined(Full, "deny Bash(npm\u00a0publish\u00a0*)").want(deny, "bash npm publish --tag next")
}

func FuzzADenyRuleHoldsOrIsRefused(f *testing.F) {
	for _, seed := range []string{`"Read(.env, *.{pem,key})"; Bash(git push:*)`, "Edit(file_path:$HOME/a|~/b)", "WebFetch(domain:*.a.b:80)", "mcp__a__*(b:c)"} {
		f.Add(seed)
	}
	w := newWorld(f).unconfined(Auto)
	f.Fuzz(func(t *testing.T, text string) {
		if rules, err := w.compileAll(Rule{Verdict: session.Deny, Text: text}); err == nil && len(rules) == 0 {
			t.Errorf("%q is dropped in silence", text)
		}
	})
}
