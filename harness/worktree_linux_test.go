package harness_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/dev/testkit"
	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/feature/undo"
	"github.com/hame/hame/internal/files/worktree"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/sandbox"
	"github.com/hame/hame/session"
)

// inWorktree has a repository with uncommitted work, and enough packages for a layer.
func inWorktree(t *testing.T, turns ...llmtest.Turn) *project {
	p := newProject(t, append(turns, llmtest.Say("Done."))...)
	p.options.Worktree = true
	p.shell(`git config --global user.name n; git config --global user.email e@example.com; git init -q -b main
		printf 'node_modules/\n.env\n' >.gitignore; mkdir src; echo one >src/a; git add -A; git commit -qm first; echo dirty >src/a; echo PORT=3000 >.env
		mkdir -p node_modules/.store/p; ln -s .store/p node_modules/p; for i in $(seq 320); do echo $i >node_modules/p/$i.js; done`)
	return p
}

func (p *project) tree() *worktree.Tree {
	p.Helper()
	tree, err := worktree.Store(p.home + "/.hame/worktrees").Open("test")
	p.must(err)
	return tree
}

const projectState = "find . -path ./.git -prune -o -type f -exec cksum {} + | sort; git for-each-ref; git status --porcelain"

func atEachLevel(t *testing.T, test func(*testing.T, sandbox.Level)) {
	for _, level := range []sandbox.Level{sandbox.Namespaces, sandbox.Bubblewrap, sandbox.Landlock} {
		t.Run(string(level), func(t *testing.T) {
			t.Setenv("HAME_SANDBOX_LEVEL", string(level))
			if newProject(t).open().Sandbox().Level != level {
				t.Skip("this machine lacks the level")
			}
			test(t, level)
		})
	}
}

func TestWorkInAWorktreeSeesTheTreeAsItIsAndLeavesTheOriginal(t *testing.T) {
	atEachLevel(t, func(t *testing.T, level sandbox.Level) {
		p := inWorktree(t,
			bash(`cat src/a .env node_modules/p/7.js; echo agent >>src/a; echo patched >node_modules/p/8.js; rm node_modules/p/9.js
				git -c user.name=n -c user.email=e@example.com commit -qam second; git log --format=%s; git status --porcelain | wc -l`),
			llmtest.Call("read", args{"path": "node_modules/p/8.js"}))
		before := p.shell(projectState)
		p.run("Go.", session.Done)
		p.contains(p.sent(-1), "your own copy of "+p.dir, "dirty\nPORT=3000\n7\nsecond\nfirst\n0", "patched")
		p.equal(p.shell(projectState), before)
		p.equal(len(p.tree().Layers()) == 1, level == sandbox.Namespaces)

		p.must(p.tree().Fill(t.Context(), "/", nil))
		p.equal(p.shell("cd "+p.tree().Dir()+"/node_modules; cat p/8.js; ls p/ | wc -l; ls -A"), "patched\n319\n.store\np\n")
	})
}

func TestPackagesCanBeSearchedAndListedInAWorktree(t *testing.T) {
	atEachLevel(t, func(t *testing.T, _ sandbox.Level) {
		p := inWorktree(t,
			llmtest.Call("search", args{"pattern": "^301$", "path": "node_modules"}),
			llmtest.Call("search", args{"pattern": "^302$", "ignored": true}),
			llmtest.Call("read", args{"path": "node_modules"}))
		p.run("Go.", session.Done)
		p.contains(p.sent(-1), "301.js:1:301", "302.js:1:302", "tool:.store/")
		p.lacks(p.sent(-1), worktree.Marker)
	})
}

func TestTheOriginalsPathsLeadToTheCopy(t *testing.T) {
	p := inWorktree(t)
	p.model = llmtest.New(bash("echo agent >"+p.dir+"/src/a; cat src/a"),
		llmtest.Call("write", args{"path": p.dir + "/src/new", "content": "new\n"}), bash("cat src/new"), llmtest.Say("Done."))
	before := p.shell(projectState)
	p.run("Go.", session.Done)
	p.contains(p.sent(-1), "agent\n", "src/new", "new")
	p.equal(p.shell(projectState), before)
}

func TestAnActiveVenvWithAnEditableInstallImportsTheCopysCode(t *testing.T) {
	if exec.Command("python3", "-c", "import venv").Run() != nil {
		t.Skip("there is no Python")
	}
	for _, mode := range []string{"auto", "full"} {
		p := inWorktree(t, bash(`echo 'WHO = "copy"' >src/app.py; python -c 'import app, sys; print(app.WHO, sys.prefix)'`))
		p.options.Mode = mode
		p.shell(`python3 -m venv --without-pip .venv; echo 'WHO = "original"' >src/app.py; for site in .venv/lib/*/site-packages; do echo "$PWD/src" >$site/app.pth; done`)
		t.Setenv("PATH", p.dir+"/.venv/bin:"+os.Getenv("PATH"))
		p.run("Go.", session.Done)
		p.contains(p.sent(-1), "copy "+p.tree().Dir()+"/.venv")
	}
}

func TestAVenvOutsideTheProjectImportsTheCopysCodeWithNoSandbox(t *testing.T) {
	if exec.Command("python3", "-c", "import venv").Run() != nil {
		t.Skip("there is no Python")
	}
	p := inWorktree(t, bash(`echo 'WHO = "copy"' | tee src/app.py flat/__init__.py; cd /; python -c 'import app, flat; print(app.WHO, flat.WHO)'`))
	p.options.Mode = "full"
	p.shell(`python3 -m venv --without-pip ~/venv; mkdir flat; echo 'WHO = "original"' | tee src/app.py flat/__init__.py
		for site in ~/venv/lib/*/site-packages; do echo "$PWD/src" >$site/app.pth; echo "MAPPING: dict[str, str] = {'flat': '$PWD/flat'}" >$site/__editable___flat_1_finder.py; done`)
	t.Setenv("PATH", p.home+"/venv/bin:"+os.Getenv("PATH"))
	p.run("Go.", session.Done)
	p.contains(p.sent(-1), "copy copy")
}

func TestALayerCanBeRemovedMovedAndEdited(t *testing.T) {
	for command, want := range map[string]string{
		"rm -rf node_modules && mkdir node_modules && echo fresh >node_modules/f; ls node_modules": "f\n",
		"mv node_modules old && cat old/p/5.js && ls":                                              "5\nold\nsrc\n",
	} {
		p := inWorktree(t, bash("echo begin; "+command+"; echo end"))
		before := p.shell(projectState)
		p.run("Go.", session.Done)
		p.contains(p.sent(-1), "begin\n"+want+"end")
		p.equal(p.shell(projectState), before)
		p.equal(len(p.tree().Layers()), 0)
	}
}

func TestARewindInAWorktreeRestoresOrNamesWhatChangedInALayer(t *testing.T) {
	rewind := func(turn llmtest.Turn) (plan, content string) {
		p := inWorktree(t, turn, bash("cat node_modules/p/2.js"))
		p.run("Go.", session.Done)
		p.contains(p.sent(-1), "tool:changed")
		s := p.open()
		manager := undo.New(p.home+"/.hame", s.Dirs().Workspace)
		defer manager.Close()
		planned, err := manager.Plan(t.Context(), s.Log(), undo.Target{})
		p.must(err)
		p.must(manager.Apply(t.Context(), s.Log(), planned))
		p.must(p.tree().Fill(t.Context(), "/", nil))
		return planned.String(), p.shell("cat " + p.tree().Dir() + "/node_modules/p/2.js")
	}
	_, content := rewind(llmtest.Call("edit", args{"path": "node_modules/p/2.js", "old": "2", "new": "changed"}))
	testkit.Equal(t, content, "2\n")
	if plan, content := rewind(bash("echo changed >node_modules/p/2.js")); content != "2\n" {
		testkit.InOrder(t, plan, "leave", "node_modules/")
	}
}

func TestRulesAndTrustHoldInAWorktree(t *testing.T) {
	atEachLevel(t, func(t *testing.T, _ sandbox.Level) {
		p := inWorktree(t)
		p.write("private/a", "MARK-A")
		p.write("b.key", "MARK-B")
		p.write("guard.sh", `#!/bin/sh
			! grep -q forbidden || { echo "refused in $CLAUDE_PROJECT_DIR" >&2; exit 2; }`)
		p.write(".hame/settings.local.json", `{"permissions": {"deny": ["Read(/`+p.dir+`/private/**)", "Read(/b.key)"]},
			"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "$CLAUDE_PROJECT_DIR/guard.sh"}]}]}}`)
		dirs, err := settings.FindDirs(func(name string) string { return p.env[name] })
		p.must(err)
		files, err := settings.Load(dirs, host.Dirs{Workspace: p.dir}, false)
		p.must(err)
		p.must(files.Trust(files.Requests()[0]))
		p.model = llmtest.New(bash(`for d in . `+p.dir+`; do (cd $d; cat priv*/? b.k*); done`), llmtest.Call("read", args{"path": p.dir + "/b.key"}), bash("echo forbidden"), llmtest.Say("Done."))
		p.run("Go.", session.Done)
		p.lacks(p.sent(-1), "MARK-")
		p.contains(p.sent(-1), "refused in "+p.tree().Dir())
	})
}

func TestASessionGoesOnInItsCopyOrInANewOneIfThatWasRemoved(t *testing.T) {
	p := inWorktree(t, bash("echo agent >a"), llmtest.Say("Done."), bash("cat a"), llmtest.Say("Done."), bash("pwd; cat a"))
	p.options.Dir += "/src"
	p.run("One.", session.Done)
	p.options.Worktree = false
	p.run("Two.", session.Done)
	p.contains(p.sent(-1), "Two.", "agent")
	latest, err := p.harness().Latest(t.Context(), p.dir+"/src")
	p.must(err)
	p.equal(latest, "test")

	p.must(p.tree().Remove(t.Context()))
	p.options.Dir = p.home
	p.run("Three.", session.Done)
	p.contains(p.sent(-1), "Three.", p.tree().Dir()+"/src\ndirty")
}

func TestASessionThatNeverRanLeavesNoCopy(t *testing.T) {
	p := inWorktree(t)
	p.must(p.open().Close())
	p.equal(len(worktree.Store(p.home+"/.hame/worktrees").List()), 0)
}

func TestTwoWorktreesServeOnOnePortAndEachIsFound(t *testing.T) {
	if exec.Command("python3", "-V").Run() != nil {
		t.Skip("there is no Python")
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	port := free.Addr().(*net.TCPAddr).Port
	free.Close()
	for _, name := range []string{"first", "second"} {
		p := inWorktree(t, bash(fmt.Sprintf(`echo %s >who; python3 -m http.server -b 127.0.0.1 %d >/dev/null 2>&1 &
			until (: </dev/tcp/127.0.0.1/%[2]d) 2>/dev/null; do sleep .02; done`, name, port)))
		p.options.OnAsk = "deny"
		s := p.open()
		if s.Sandbox().Level == sandbox.Landlock {
			t.Skip("commands share the machine's network")
		}
		_, err := s.Run(t.Context(), hame.Input{Text: "Go."})
		p.must(err)
		p.equal(len(s.Ports()), 1)
		reply, err := http.Get(fmt.Sprintf("http://127.0.0.1:%d/who", s.Ports()[0].Outside))
		p.must(err)
		who, _ := io.ReadAll(reply.Body)
		reply.Body.Close()
		p.equal(strings.TrimSpace(string(who)), name)
		if name == "second" {
			p.contains(p.sent(-1), fmt.Sprint("at localhost:", s.Ports()[0].Outside))
		}
	}
}

func TestADependencyBesideTheProjectCanBeReadFromACopy(t *testing.T) {
	atEachLevel(t, func(t *testing.T, _ sandbox.Level) {
		p := inWorktree(t)
		beside, err := os.MkdirTemp("/var/tmp", "hame-") // The sandbox has a /tmp of its own.
		p.must(err)
		defer os.RemoveAll(beside)
		p.shell("cp -R . " + beside + "/app; cd " + beside + "; mkdir lib private; echo MARK-A >lib/l; echo MARK-B >private/p")
		p.options.Dir = beside + "/app"
		p.options.Deny = []string{"Read(/" + beside + "/private/**)"}
		p.model = llmtest.New(bash("for f in ../[lp]*/?; do cat $f; done; sh -c 'echo x >>../lib/l'"), llmtest.Call("read", args{"path": "../private/p"}), llmtest.Say("Done."))
		p.options.OnAsk = "deny"
		p.run("Go.", session.Done)
		p.contains(p.sent(-1), "MARK-A")
		p.lacks(p.sent(-1), "MARK-B")
		p.equal(p.shell("cat "+beside+"/lib/l"), "MARK-A\n")
	})
}

func TestApplyingAForkKeepsWhatTheUserHasEditedSince(t *testing.T) {
	for _, inCopy := range []bool{false, true} {
		p := inWorktree(t, bash("sed -i s/^1$/first/ f"), bash("sed -i s/^first$/second/ f; echo later >later"))
		p.options.Worktree = inCopy
		p.shell("seq 9 >f")
		p.run("Go.", session.Done)
		p.shell("echo user >>f")
		h := p.harness()
		seq, err := session.BeforeStep(t.Context(), h.Store(), "test", 2)
		p.must(err)
		_, err = h.ForkInWorktree(t.Context(), "test", seq, "again")
		p.must(err)
		tree, err := h.Worktrees().Open("again")
		p.must(err)
		p.equal(p.shell("cd "+tree.Dir()+"; grep '[a-z]' f; sed -i s/^5$/fork/ f"), "first\n")
		_, err = tree.Apply(t.Context(), worktree.Trial{})
		p.must(err)
		p.contains(p.shell("cat f"), "fork", "user")
		p.lacks(p.shell("ls"), "later")
	}
}
