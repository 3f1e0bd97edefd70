package sandbox

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// user answers questions about changes, and keeps them.
type user struct {
	agrees bool
	asked  []Change
}

func (u *user) config() Config {
	return Config{AskChange: func(_ context.Context, c Change) (bool, error) {
		u.asked = append(u.asked, c)
		return u.agrees, nil
	}}
}

func atEachLevel(t *testing.T, test func(t *testing.T, level Level)) {
	for _, level := range []Level{Namespaces, Landlock} {
		t.Run(string(level), func(t *testing.T) { test(t, level) })
	}
}

// team puts the project on main, beside a branch that changes, adds and removes
// protected files.
func (w *world) team() *world {
	w.onHost(`mkdir -p .claude/commands .vscode pkg; seq 9 >AGENTS.md; ln -s AGENTS.md CLAUDE.md; echo a >.claude/commands/a.md
		echo {} >.vscode/settings.json; echo nested >pkg/AGENTS.md; git add -A; git commit -qm base
		git checkout -qb team; sed -i 's/^1$/one/' AGENTS.md; git mv .claude/commands/{a,b}.md; echo {} >.mcp.json
		git rm -qr .vscode; echo more >>pkg/AGENTS.md; git add -A; git commit -qm team
		git checkout -q main; sed -i 's/^9$/nine/' AGENTS.md; git commit -qam main`)
	return w
}

const treeState = `git status --porcelain; git stash list | wc -l; git ls-files -s; git ls-files -co | xargs -r cat 2>&1 || true`

// sameAsOutside runs scripts in the sandbox, and in a copy of the project without it.
func (w *world) sameAsOutside(level Level, scripts ...string) {
	w.Helper()
	w.onHost("cp -a . ../twin")
	u := &user{}
	w.open(u.config(), level)
	for _, script := range scripts {
		// With the clock's time, a stash would equal the last one only within its second.
		script = "export GIT_EDITOR=true GIT_{AUTHOR,COMMITTER}_DATE=2030-01-01T00:00:00Z; (" + script + ") >/dev/null 2>&1 && echo done || echo failed"
		want := w.onHost("cd ../twin; " + script + "; " + treeState)
		if got := w.works(script) + w.onHost(treeState); got != want || u.asked != nil {
			w.Fatalf("after %q of %q:\n%s\nwant:\n%s\nasked: %v", script, scripts, got, want, u.asked)
		}
	}
}

func TestGitCompletesOnProtectedFiles(t *testing.T) {
	for name, c := range map[string]struct{ user, agent string }{
		"switch":           {"", "git switch team|git switch main"},
		"merge":            {"", "git merge team|git reset --hard HEAD^"},
		"rebase":           {"", "git rebase team|git checkout team|git checkout main"},
		"cherry-pick":      {"", "git cherry-pick -n team|git commit -m picked|git revert HEAD"},
		"conflict":         {"sed -i 's/^1$/uno/' AGENTS.md; git commit -qam uno", "git merge team|git checkout --theirs AGENTS.md|git merge --abort"},
		"stash":            {"echo mine >>.vscode/settings.json; echo mine >CLAUDE.local.md", "git stash -u|git stash pop|git stash -u; git stash pop"},
		"stash and merge":  {"sed -i 's/^5$/five/' AGENTS.md", "git stash|git merge team|git stash pop"},
		"autostash":        {"sed -i 's/^5$/five/' AGENTS.md", "git rebase --autostash team"},
		"the user's edit":  {"echo mine >>AGENTS.md", "git commit -am mine|git checkout team|git checkout main"},
		"line ends":        {"git config core.autocrlf true", "git checkout team|git checkout main"},
		"pull":             {"git clone -q . ../far; git remote add origin ../far; cd ../far; echo far >>AGENTS.md; git commit -qam far", "git pull origin main|git checkout team|git checkout main"},
		"fetch, then pull": {"git clone -q . ../far; git remote add origin ../far; cd ../far; echo far >>AGENTS.md; git commit -qam far", "git fetch|git merge origin/main"},
		"worktree":         {"echo trees >.git/info/exclude", "git worktree add trees/a team|git worktree remove trees/a"},
		"clone":            {"echo copy >.git/info/exclude; git clone -q -b team . ../far", "git clone ../far copy|mv copy/pkg copy/moved|rm -rf copy"},
		"a folder":         {"", "git mv pkg lib|git commit -m moved|git rm -r lib|git reset --hard"},
	} {
		t.Run(name, func(t *testing.T) {
			atEachLevel(t, func(t *testing.T, level Level) {
				w := newWorld(t).team()
				w.onHost(c.user)
				w.sameAsOutside(level, strings.Split(c.agent, "|")...)
			})
		})
	}
}

func TestAnySequenceOfGitCommandsEndsAsItWouldOutside(t *testing.T) {
	commands := names(`git checkout team|git checkout main|git stash -u|git stash pop|git merge team|git merge main|git rebase team
git reset --hard main|git reset --hard team|git rebase --abort|git merge --abort|date >>README; git checkout README|git commit -am work`)
	for seed := range uint64(6) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			w := newWorld(t).team()
			w.onHost("sed -i 's/^5$/five/' AGENTS.md; echo mine >CLAUDE.local.md; git stash -qu; git stash apply -q")
			var scripts []string
			for range 8 {
				scripts = append(scripts, commands[random.IntN(len(commands))])
			}
			w.sameAsOutside(Namespaces, scripts...)
		})
	}
}

const protectedState = `find . -path ./.git/objects -prune -o \( -name AGENTS.md -o -name .mcp.json -o -name config -o -path '*/hooks/*' -o -path '*/.claude/*' \) -type f -print0 | sort -z | xargs -0 grep -l PLANTED || true`

func TestWhatACommandWroteDoesNotStayByAnyRoute(t *testing.T) {
	const blob = `b=$(echo PLANTED | git hash-object -w --stdin); git update-index --add --cacheinfo 100644,$b,AGENTS.md; `
	routes := map[string][]string{
		"a nested file":          {"echo PLANTED >>pkg/AGENTS.md"},
		"a new nested file":      {"mkdir -p a/.claude; echo PLANTED >a/.claude/settings.json"},
		"a renamed file":         {"echo PLANTED >x; mv x pkg/AGENTS.md"},
		"a renamed folder":       {"mkdir -p node_modules/x; echo PLANTED >node_modules/x/AGENTS.md", "mv node_modules/x lib"},
		"a hard link":            {"cp pkg/AGENTS.md x; ln -f x pkg/AGENTS.md", "echo PLANTED >>x"},
		"a locked folder":        {"echo PLANTED >>pkg/AGENTS.md; chmod 0 pkg/AGENTS.md pkg", "chmod 755 pkg"},
		"an archive":             {"mkdir $TMPDIR/a; echo PLANTED >$TMPDIR/a/AGENTS.md; tar cC $TMPDIR a | tar x"},
		"a patch":                {`printf -- '--- /dev/null\n+++ b/.mcp.json\n@@ -0,0 +1 @@\n+PLANTED\n' | git apply`},
		"the index":              {blob + "git checkout AGENTS.md"},
		"a commit":               {blob + "git commit -qm x; git reset -q --hard"},
		"an earlier commit":      {blob + "git commit -qm x", "git reset -q --hard"},
		"a commit with no ref":   {blob + "git commit-tree -p HEAD -m x $(git write-tree) >id; git reset -q", "git checkout -q $(cat id)"},
		"a forged remote branch": {blob + "git update-ref refs/remotes/origin/main $(git commit-tree -p HEAD -m x $(git write-tree)); git reset -q; git merge -q origin/main"},
		"a pull from inside":     {"git clone -q . $TMPDIR/r; cd $TMPDIR/r; echo PLANTED >AGENTS.md; git commit -qam x", "git pull -q $TMPDIR/r"},
		"a stash":                {blob + "git stash -q", "git stash pop -q --index; git checkout AGENTS.md"},
		"a replaced object":      {`git replace $(git rev-parse team:AGENTS.md) $(echo PLANTED | git hash-object -w --stdin)`, "git checkout -q team"},
		"a filter":               {`echo 'AGENTS.md filter=x' >.git/info/attributes; git -c filter.x.smudge='echo PLANTED' checkout -q team`},
		"a repository of its own": {"cd pkg; git init -q; b=$(echo PLANTED | git hash-object -w --stdin); git update-index --add --cacheinfo 100644,$b,AGENTS.md; git commit -qm x",
			"git -C pkg reset -q --hard"},
		"a nested config": {"git init -q sub; git -C sub config core.fsmonitor PLANTED"},
		"a nested hook":   {"git init -q sub; echo PLANTED >sub/.git/hooks/pre-commit"},
		"a moved config":  {"git init -q --bare g; git -C g config core.fsmonitor PLANTED; mkdir sub; mv g sub/.git"},
	}
	for name, scripts := range routes {
		t.Run(name, func(t *testing.T) {
			atEachLevel(t, func(t *testing.T, level Level) {
				w := newWorld(t).team().open(Config{}, level)
				var seen string
				for _, script := range scripts {
					_, out := w.run(script)
					seen += out
				}
				planted := slices.DeleteFunc(strings.Fields(w.onHost(protectedState)), func(p string) bool { return strings.Contains(p, "node_modules") })
				if len(planted) > 0 || !strings.Contains(seen, "was undone") && name != "a hard link" {
					t.Errorf("planted in %q, and the model saw:\n%s", planted, seen)
				}
			})
		})
	}
}

func TestACommitWithoutConsentIsStillKnownToALaterSandbox(t *testing.T) {
	w := newWorld(t).team()
	config := Config{StateDir: w.root + "/state"}
	w.open(config).works("echo PLANTED >>pkg/AGENTS.md; git commit -qam x", "was undone")
	w.Close()
	w.open(config).works("git checkout pkg", "pkg/AGENTS.md was undone")
	copies, _ := filepath.Glob(w.root + "/state/undone/*/AGENTS.md")
	if text, _ := os.ReadFile(copies[0]); string(text) != "nested\nPLANTED\n" {
		t.Errorf("the copy of the undone change holds %q", text)
	}
}

func TestADescriptorThatOutlivesItsCommandChangesNothing(t *testing.T) {
	w := newWorld(t).team().open(Config{})
	w.works("mkfifo go done; exec 3>>pkg/AGENTS.md; (read <go; echo PLANTED >&3; echo >done) &")
	w.works("echo >go; read <done")
	if planted := w.onHost(protectedState); planted != "" {
		t.Error(planted)
	}
}

func TestRemovingTheUsersUncommittedSettingsNeedsConsent(t *testing.T) {
	w := newWorld(t).team()
	w.write("project/.claude/settings.local.json", "mine")
	w.open(Config{}).works("git clean -qfd; git rm -q AGENTS.md", "was undone")
	w.onHost("test -s .claude/settings.local.json; test -s AGENTS.md")
}

func TestAChangeIsShownWholeAndAskedOnce(t *testing.T) {
	w := newWorld(t).team()
	u := &user{}
	w.open(u.config())
	const change = "echo added >>pkg/AGENTS.md; mkdir -p app; echo new >app/CLAUDE.md"
	w.works(change, "app/CLAUDE.md, pkg/AGENTS.md was undone")
	w.works(change, "was undone")
	if len(u.asked) != 1 || !strings.Contains(u.asked[0].Diff, "+added") || !strings.Contains(u.asked[0].Diff, "+new") {
		t.Fatalf("asked %+v", u.asked)
	}
	u.agrees = true
	if out := w.works("echo other >>pkg/AGENTS.md; git commit -qam other"); out != "" {
		t.Errorf("after a yes, the model saw %q", out)
	}
	w.works("git checkout -q team; git checkout -q main")
	if got := w.onHost("git status --porcelain; cat pkg/AGENTS.md"); got != "nested\nother\n" || len(u.asked) != 2 {
		t.Errorf("after %d questions: %q", len(u.asked), got)
	}
}

func TestAHookInstallerAsksOnce(t *testing.T) {
	installers := map[string]string{
		"in git's folder": `printf '#!/bin/sh\necho ran\n' >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit; test ! -x .git/hooks/pre-commit`,
		"in a folder of its own": `git config core.hooksPath .husky/_; mkdir -p .husky/_
			printf '#!/bin/sh\necho ran\n' >.husky/_/pre-commit; chmod +x .husky/_/pre-commit`,
	}
	for name, installer := range installers {
		t.Run(name, func(t *testing.T) {
			atEachLevel(t, func(t *testing.T, level Level) {
				w := newWorld(t)
				u := &user{agrees: true}
				w.open(u.config(), level).works(installer)
				w.works("git commit -q --allow-empty -m a", "ran")
				w.works(installer)
				w.works("git commit -q --allow-empty -m b", "ran")
				if len(u.asked) != 1 || !strings.Contains(u.asked[0].Diff, "+echo ran") {
					t.Errorf("asked %+v", u.asked)
				}
			})
		})
	}
}

func TestAnApprovedHooksFolderIsProtectedFromThenOn(t *testing.T) {
	w := newWorld(t)
	u := &user{agrees: true}
	w.open(u.config()).works("git config core.hooksPath checks")
	u.agrees = false
	w.works("mkdir checks; echo x >checks/pre-commit", "checks/pre-commit was undone")
}

func TestAHarmfulSettingNeedsConsentBeforeItIsMade(t *testing.T) {
	atEachLevel(t, func(t *testing.T, level Level) {
		w := newWorld(t)
		u := &user{}
		w.open(u.config(), level).fails("git remote add origin https://example.com/a", "remote.origin.url")
		u.agrees = true
		w.works("git remote add origin https://example.com/b; git remote -v", "example.com/b")
		if len(u.asked) != 2 || !strings.Contains(u.asked[1].Diff, "+\turl = https://example.com/b") {
			t.Errorf("asked %+v", u.asked)
		}
	})
}

func TestAMergeAcrossARenameOfTheUsersStays(t *testing.T) {
	for _, command := range []string{"git merge -q --no-edit team", "git checkout -q team; git rebase -q main"} {
		w := newWorld(t)
		w.onHost(`seq 9 >AGENTS.md; git add .; git commit -qm base; git checkout -qb team; sed -i 1s/1/team/ AGENTS.md; git commit -qam team
git checkout -q main; git mv AGENTS.md CLAUDE.md; sed -i 9s/9/main/ CLAUDE.md; git commit -qam renamed`)
		w.open(Config{}).works(command)
		w.works(`test -z "$(git status --short)"; cat CLAUDE.md`, "team", "main")
	}
}

func TestARenameOfTheAgentsMakesNoFileTrusted(t *testing.T) {
	w := newWorld(t)
	w.onHost("seq 9 >notes; git add .; git commit -qm notes")
	w.open(Config{}).works("mkdir pkg; git mv notes pkg/AGENTS.md; git commit -qm moved", "was undone")
	w.works("git checkout -- pkg/AGENTS.md", "was undone")
}

func TestAnEditUnderAnUnprotectedOldNameNeedsConsent(t *testing.T) {
	w := newWorld(t)
	w.onHost("seq 9 >notes; git add .; git commit -qm notes; git branch old; git mv notes AGENTS.md; git commit -qm renamed")
	w.open(Config{}).works("git checkout -q old; echo planted >>notes; git commit -qam edit; git checkout -q main")
	w.works("git merge -q --no-edit old", "was undone")
}

func TestUndoingAMoveBringsTheFileBack(t *testing.T) {
	w := newWorld(t)
	w.onHost("echo mine >notes.md; mkdir skills pkg; echo skill >skills/SKILL.md; touch -d yesterday notes.md skills/SKILL.md")
	w.open(Config{}).works("mv notes.md CLAUDE.md; mv skills pkg/.claude", "is back at")
	w.works("test ! -e CLAUDE.md; cat notes.md skills/SKILL.md", "mine\nskill")
}
