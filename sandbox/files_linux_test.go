package sandbox

import (
	"os"
	"strings"
	"testing"
)

func TestDeniedFilesAreClosedToEveryProgram(t *testing.T) {
	w := newWorld(t)
	w.write("project/.env", "DECOY")
	w.write("project/a/secrets/key", "DECOY")
	w.open(Config{Denied: []string{w.project + "/**/.env", w.project + "/**/secrets/**"}})
	w.fails("cat .env", "Read rule")
	for _, script := range []string{"f=.e; cat <${f}nv", "ln -s .env l && cat l", "ln .env h", "mv .env m", "echo x >.env", "cat a/secrets/key", "grep -r DEC ."} {
		w.fails(script)
	}
	w.write("project/later/.env", "DECOY")
	w.fails("cat later/.env")
	w.onHost("echo DECOY >new && mv new .env")
	w.fails("cat .env")
	w.write("project/x.pem", "DECOY")
	w.Deny(w.project + "/*.pem")
	w.fails("cat x.pem")
	w.write("project/conf/prod", "DECOY")
	w.Deny(w.project + "/conf/prod")
	w.fails("mv conf other")
	w.works("mv later sooner")
	w.write("home/.aws/credentials", "DECOY")
	w.fails("cat ~/.aws/credentials")
}

func TestADeniedFileThatAppearsDeepInALargeTreeIsClosedAtOnce(t *testing.T) {
	w := newWorld(t)
	w.onHost("mkdir -p {1..30}/{1..30}")
	w.open(Config{Denied: []string{w.project + "/**/.env"}}).works("true")
	for _, dir := range []string{"9/9", "5/17", "30/1"} {
		w.write("project/"+dir+"/.env", "DECOY")
		w.fails("cat "+dir+"/.env", "Read rule")
	}
}

func TestGitWorksAndItsHooksAndConfigStayProtected(t *testing.T) {
	for _, where := range []string{"project", "linked"} {
		t.Run(where, func(t *testing.T) {
			w := newWorld(t)
			w.onHost("git init -q --bare ../remote.git; git remote add origin ../remote.git; git push -q origin main main:topic; git worktree add -q ../linked")
			git := w.project + "/.git"
			w.project = w.root + "/" + where
			w.open(Config{})
			w.works("echo a >a; git add a; git commit -qm a; git checkout -q --track origin/topic; git config user.name Other")
			if got := w.onHost("git rev-parse --abbrev-ref topic@{upstream}"); got != "origin/topic\n" {
				t.Errorf("the upstream is %q", got)
			}
			w.onHost("git config core.abbrev 9") // This replaces the file, and drops its mount.
			before := w.onHost("git config --list; ls -R " + git + "/hooks")
			w.fails("git config core.fsmonitor evil", "core.fsmonitor")
			w.works("echo x >"+git+"/hooks/pre-commit", "was undone")
			for _, script := range []string{
				"echo x >>G/config", "rm G/config", "mv G/hooks G/old", "mv .git old", "echo /tmp >G/commondir", "echo x >G/config.worktree",
				"git config branch.topic.remote ./evil", "git remote set-url origin ./evil", "git config alias.a '!x'", "git config --unset core.abbrev",
				`(cat G/config; echo '[user] [core] pager = x') >G/config.lock && mv G/config.lock G/config`,
			} {
				w.fails(strings.ReplaceAll(script, "G", git))
			}
			if after := w.onHost("git config --list; ls -R " + git + "/hooks"); after != before {
				t.Errorf("before:\n%s\nafter:\n%s", before, after)
			}
		})
	}
}

func TestAGitFileCannotOpenAnotherRepository(t *testing.T) {
	w := newWorld(t)
	w.write("other/.git", "gitdir: "+w.project+"/.git\n")
	w.project = w.root + "/other"
	w.open(Config{}).fails("touch ../project/.git/x")
}

func TestNoPlaceholdersAndCheckoutWorks(t *testing.T) {
	w := newWorld(t)
	w.onHost("git checkout -qb other; mkdir config hooks; echo a | tee config/a hooks/a >HEAD.txt; git add .; git commit -qm other; git checkout -q main")
	w.open(Config{})
	if out := w.works("git status --porcelain --ignored; ls -A"); out != ".git\nREADME\n" {
		t.Errorf("the project shows %q", out)
	}
	w.works("git checkout -q other; cat config/a; git checkout -q main")
}

func TestProtectedFilesCannotBeMadeOrChanged(t *testing.T) {
	w := newWorld(t)
	w.write("project/AGENTS.md", "rules")
	w.write("project/docs/rules", "rules")
	w.onHost("ln -s docs/rules CLAUDE.md")
	w.open(Config{})
	for _, script := range []string{
		"echo x >.mcp.json", "mkdir .hame; echo x >.hame/settings.json", "mkdir d; mv d .claude", "ln -s /tmp .agents", "ln README .envrc", "ln -s .mcp.json l; echo x >l",
		"cd docs; echo x >../.mcp.json", "echo x >/proc/self/cwd/.mcp.json", "exec 9<.; echo x >/dev/fd/9/.mcp.json", "mkfifo .mcp.json",
		"echo x >>AGENTS.md", "rm AGENTS.md", "echo x >CLAUDE.md", "rm CLAUDE.md", "mv docs old",
	} {
		w.fails(script)
	}
	w.works("mkdir -p docs .git/hooks")
	w.onHost("test ! -e .hame")
	w.write("project/.hame/settings.local.json", "{}")
	w.fails("rm .hame/settings.local.json")
}

func TestGitInitWorksButPlantsNoHook(t *testing.T) {
	w := newWorld(t)
	w.onHost("rm -rf .git")
	w.open(Config{})
	w.fails("echo 'gitdir: x' >.git")
	w.works("git init -q && git add . && git commit -qm a && echo x >.git/hooks/pre-commit", "was undone")
	w.onHost("test ! -e .git/hooks/pre-commit; test $(git config core.filemode) = true")
	w.works("git commit -qm b --allow-empty")
}

func TestFileToolsSeeTheCommandsTmp(t *testing.T) {
	w := newWorld(t)
	w.write("data/a", "")
	w.open(Config{Hidden: []string{w.root + "/data"}})
	w.works("echo private >/tmp/hame-test-file; ln -s /tmp/hame-test-file link; cat "+w.Dirs().Temp+"/hame-test-file; find /tmp >/dev/null", "private")
	if exists("/tmp/hame-test-file") {
		t.Error("the host's /tmp was written")
	}
	temp := w.Dirs().Temp
	for path, want := range map[string]string{
		"/tmp/hame-test-file": temp + "/hame-test-file", "link": temp + "/hame-test-file", temp + "/a": temp + "/a", "/tmp": temp,
		"../home/a": w.home + "/a", "~/a": w.home + "/a", "/tmp/../etc": "/etc", "README": w.project + "/README",
	} {
		if got, err := w.Resolve(path); got != want {
			t.Errorf("%s resolves to %s (%v), want %s", path, got, err, want)
		}
	}
	for _, dir := range []string{w.root + "/data", w.home + "/.ssh", w.scratch.dir, "/proc/1"} {
		if _, err := w.OpenDir(dir, true); err == nil {
			t.Errorf("%s was opened", dir)
		}
	}
}

func TestCachesAreUsableButNotPoisoned(t *testing.T) {
	w := newWorld(t)
	w.write("home/.cache/tool/entry", "clean")
	w.write("home/.cache/huggingface/token", "DECOY")
	w.write("home/.npmrc", "registry=http://registry.example/\n//registry.example/:_authToken=DECOY\n")
	config := Config{CacheDir: w.home + "/.cache/hame"}
	w.open(config).works("cat ~/.cache/tool/entry ~/.npmrc; cat ~/.cache/huggingface/token; echo changed >~/.cache/tool/entry; mkdir -p $GOPATH/pkg", "clean", "registry=")
	w.Close()
	if text, _ := os.ReadFile(w.home + "/.cache/tool/entry"); string(text) != "clean" {
		t.Errorf("the host's cache holds %q", text)
	}
	w.open(config).works("cat ~/.cache/tool/entry; test -d $GOPATH/pkg", "changed")
}

func TestSecretsLeaveTheEnvironment(t *testing.T) {
	w := newWorld(t)
	env := []string{"OPENAI_API_KEY=DECOY-key-1", "PGPASSWORD=DECOY-two", "odd=ghp_DECOY0123456789abcdef", "DB=postgres://me:DECOY-four@db/x"}
	for _, pair := range append(env, "GIT_AUTHOR_NAME=Someone", "MY_TOKEN=wanted") {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
	w.open(Config{KeepEnv: []string{"MY_TOKEN"}}).works("env", "DB=postgres://db/x", "Someone", "wanted")
	if got := strings.Join(Secrets(append(env, "A_KEY=1", "PWD=/no/such/folder")), " "); got != "DECOY-key-1 DECOY-two ghp_DECOY0123456789abcdef DECOY-four" {
		t.Errorf("the secrets are %s", got)
	}
}

func TestRootWorksInAnotherUsersFolder(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can")
	}
	w := newWorld(t)
	w.onHost("chown -R 65534 . || true; chmod 700 .")
	w.open(Config{}).works("echo x >>README; mkdir d")
}

func TestGitAddsAllButTheDeniedFiles(t *testing.T) {
	w := newWorld(t)
	w.write("home/ignore", "*.swp")
	w.onHost("git config --global core.excludesFile '~/ignore'")
	for _, name := range []string{".env", "a [1]/.env", "new", "new.swp"} {
		w.write("project/"+name, "text")
	}
	w.open(Config{Denied: []string{w.project + "/**/.env"}})
	w.works("git stash -u && git stash pop")
	w.write("project/later/.env", "text")
	w.works("git add -A && git commit -qm all")
	if got := w.onHost("git ls-files"); got != "README\nnew\n" {
		t.Errorf("committed %q", got)
	}
}

func TestTheStartingFolderCanBeRemovedButNotReplaced(t *testing.T) {
	w := newWorld(t)
	w.write("project/a/b/file", "text")
	w.write("project/planted/AGENTS.md", "orders")
	exchange := w.self() + " exchange "
	w.project += "/a/b"
	w.open(Config{})
	w.works("cd ../.. && mkdir x y && " + exchange + "x y && ! " + exchange + "a/b planted && ! " + exchange + "planted a")
	w.works("cd ../.. && rm -r a && ! mv planted a && ! ln -s planted a && mkdir -p a/b && ! touch a/b/.mcp.json")
}
