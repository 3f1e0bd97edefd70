package worktree

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hame/hame/dev/testkit"
)

// site is a project, and a store for its copies.
type site struct {
	testing.TB
	dir   string
	store Store
}

func newSite(t testing.TB, script string) *site {
	top, err := filepath.EvalSymlinks(t.TempDir())
	testkit.Must(t, err)
	t.Setenv("HOME", top)
	s := &site{t, top + "/project", Store(top + "/worktrees")}
	testkit.Must(t, os.Mkdir(s.dir, 0o755))
	s.sh(s.dir, "git config --global user.name n; git config --global user.email e@example.com; git config --global init.defaultBranch main; "+script)
	return s
}

const committed = "; git init -q; git add -A; git commit -qm first"

func (s *site) sh(dir, script string) string {
	s.Helper()
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (s *site) copy(name string) *Tree {
	s.Helper()
	t, err := s.store.Create(s.Context(), name, s.dir, Options{})
	testkit.Must(s, err)
	return t
}

func (s *site) apply(t *Tree) *Report {
	s.Helper()
	r, err := t.Apply(s.Context(), Trial{})
	if err != nil {
		s.Fatalf("%v\n%s", err, r)
	}
	return r
}

// contents describes each entry of a tree, apart from git's.
func contents(t testing.TB, dir string) map[string]string {
	all := map[string]string{}
	testkit.Must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() == ".git" {
			return cmp.Or(err, skip(entry))
		}
		info, _ := entry.Info()
		text, err := os.Readlink(path)
		if err != nil && !entry.IsDir() {
			data, _ := os.ReadFile(path)
			text = string(data)
		}
		all[path[len(dir):]] = fmt.Sprint(info.Mode(), " ", text)
		return nil
	}))
	return all
}

func sameTrees(t testing.TB, got, want map[string]string) {
	t.Helper()
	if !maps.Equal(got, want) {
		t.Fatalf("got  %.2000q\nwant %.2000q", fmt.Sprint(got), fmt.Sprint(want))
	}
}

func TestACopyHasTheTreeAsItIsWithItsGitState(t *testing.T) {
	s := newSite(t, "mkdir src; echo 1 >src/a; echo .env >.gitignore; printf x >run; chmod 755 run; ln -s src/a link; printf y >$'caf\\xe9'"+committed+
		"; echo stashed >src/a; git stash -q; echo staged >src/a; git add src/a; echo dirty >>src/a; echo KEY=1 >.env; echo new >new; mkdir empty")
	tree := s.copy("s")
	sameTrees(t, contents(t, tree.Dir()), contents(t, s.dir))
	const state = "git status --porcelain; git stash list; git log --oneline; git diff --cached"
	testkit.Equal(t, s.sh(tree.Dir(), state), s.sh(s.dir, state))
	changes, err := tree.Changes(t.Context(), true)
	testkit.Must(t, err)
	testkit.Equal(t, len(changes), 0)
}

func TestNothingDoneInACopyReachesTheOriginal(t *testing.T) {
	s := newSite(t, `echo 1 >a; ln -s "$PWD/a" absolute; ln -s ../project/a around; mkdir -p node_modules/p; echo 1 >node_modules/p/i.js; echo node_modules >.gitignore`+committed+"; git branch other")
	const state = "git for-each-ref; git status --porcelain; cat .git/config; git fsck 2>&1; find .git/objects -type f | sort"
	before, gitBefore := contents(t, s.dir), s.sh(s.dir, state)
	s.sh(s.copy("s").Dir(), "echo 2 >>absolute; echo 3 >>around; echo 2 >>node_modules/p/i.js; git commit -qam second; git branch -qD other; git config a.b c; git gc -q --prune=now")
	sameTrees(t, contents(t, s.dir), before)
	testkit.Equal(t, s.sh(s.dir, state), gitBefore)
}

func TestLinkedWorktreesAndSubmodulesGetRepositoriesOfTheirOwn(t *testing.T) {
	s := newSite(t, `mkdir ../lib; (cd ../lib; echo l >l`+committed+`); echo 1 >a`+committed+
		`; git -c protocol.file.allow=always submodule -q add ../lib lib; git commit -qm lib; git worktree add -q ../linked -b side; git worktree add -q inner -b inner; echo dirty >../linked/a`)
	tree := s.copy("s")
	testkit.Equal(t, s.sh(tree.Dir(), "ls; cd lib; echo 2 >l; git commit -qam two; git rev-parse --show-toplevel"), "a\nlib\n"+tree.Dir()+"/lib")
	testkit.Equal(t, s.sh(s.dir, "git -C lib log --format=%s"), "first")
	testkit.Equal(t, s.apply(tree).Refs, []string{"refs/hame/s/main"})
	testkit.Equal(t, s.sh(s.dir, "cat lib/l; git -C lib log -1 --format=%s refs/hame/s/main"), "2\ntwo")

	s.dir = filepath.Dir(s.dir) + "/linked"
	testkit.Equal(t, s.sh(s.copy("t").Dir(), "git branch --show-current; git status --porcelain; git commit -qam mine"), "side\n M a")
	testkit.Equal(t, s.sh(s.dir, "git log -1 --format=%s"), "lib")
}

func TestAnEditableInstallAndItsScriptsNameTheCopy(t *testing.T) {
	for _, packages := range []int{1, 400} {
		s := newSite(t, fmt.Sprintf(`site=.venv/lib/python3.12/site-packages; mkdir -p .venv/bin $site; echo home >.venv/pyvenv.cfg; for i in $(seq %d); do : >$site/m$i.py; done
			echo "$PWD/src" >$site/__editable__.p.pth; echo "${PWD}2/src" >$site/other.pth; echo "#!$PWD/.venv/bin/python" >.venv/bin/pytest; chmod 755 .venv/bin/pytest`, packages))
		tree := s.copy("s")
		testkit.Must(t, tree.Fill(t.Context(), "/", nil))
		got := s.sh(tree.Dir(), "test -x .venv/bin/pytest; cat .venv/lib/*/*/*.pth .venv/bin/pytest; ls .venv/lib/*/* | wc -l")
		testkit.Equal(t, strings.Fields(got), []any{tree.Dir() + "/src", s.dir + "2/src", "#!" + tree.Dir() + "/.venv/bin/python", packages + 2})
		testkit.Equal(t, len(s.apply(tree).Changes), 0)
	}
}

func TestApplyMergesBesideTheUsersEditsAndUndoSparesLaterOnes(t *testing.T) {
	s := newSite(t, "seq 20 >both; echo 1 >gone; echo 1 >mine; echo 1 >run; mkdir d; echo 1 >d/f; echo '*.out' >.gitignore"+committed)
	tree := s.copy("s")
	s.sh(tree.Dir(), "sed -i.b 's/^2$/agent/' both; rm both.b gone; chmod +x run; rm -r d; echo file >d; mkdir -p new/deep; echo n >new/deep/n; ln -s both link; echo r >report.out")
	s.sh(s.dir, "sed -i.b 's/^10$/user/' both; rm both.b; echo 2 >mine; echo 2 >run")
	testkit.InOrder(t, s.apply(tree).String(), "both (merged", "added     d\n", "deleted   d/f", "deleted   gone", "link", "new/deep/n", "report.out (ignored", "run")
	testkit.Equal(t, s.sh(s.dir, "test ! -e gone; test -x run; grep '[a-z]' link; cat mine run d new/deep/n report.out"), "agent\nuser\n2\n2\nfile\nn\nr")
	testkit.Equal(t, len(s.apply(tree).Changes), 0)

	s.sh(s.dir, "sed -i.b 's/^18$/later/' both; rm both.b")
	_, err := tree.Undo(t.Context(), Trial{})
	testkit.Must(t, err)
	testkit.Equal(t, s.sh(s.dir, "test ! -x run; grep '[a-z]' both; ls; cat d/f"), "user\nlater\nboth\nd\ngone\nmine\nrun\n1")
	s.apply(tree)
	testkit.Equal(t, s.sh(s.dir, "grep '[a-z]' both"), "agent\nuser\nlater")
}

func TestAConflictChangesNothingAndCanBeResolvedInTheCopy(t *testing.T) {
	for name, c := range map[string]struct{ agent, user, path string }{
		"the same line":        {"echo agent >a", "echo user >a", "a"},
		"added twice":          {"echo agent >n", "echo user >n", "n"},
		"deleted by the user":  {"echo agent >a", "rm a", "a"},
		"deleted by the agent": {"rm a", "echo user >a", "a"},
		"binary":               {`printf '\0agent' >a`, `printf '\0user' >a`, "a"},
		"large":                {"head -c 5000000 /dev/zero >a", "head -c 5000001 /dev/zero >a", "a"},
		"a file for a folder":  {"rm -r d; echo agent >d", "echo user >d/n", "d"},
		"a link for a folder":  {"echo agent >d/n", "mv d ../elsewhere; ln -s ../elsewhere d", "d/n"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, "echo 1 >a; echo 1 >b; echo 1 >c; mkdir d; echo 1 >d/f"+committed)
			tree := s.copy("s")
			s.sh(tree.Dir(), "echo agent >b; "+c.agent)
			s.sh(s.dir, "echo user >c; "+c.user)
			before := contents(t, s.dir)
			r, err := tree.Apply(t.Context(), Trial{})
			if !errors.Is(err, ErrConflict) || r.Conflicts[0].Path != c.path {
				t.Fatalf("%v\n%s", err, r)
			}
			sameTrees(t, contents(t, s.dir), before)

			r, err = tree.Update(t.Context())
			testkit.Must(t, err)
			testkit.Equal(t, s.sh(tree.Dir(), "cat b c"), "agent\nuser")
			if _, err := tree.Apply(t.Context(), Trial{}); !errors.Is(err, ErrConflict) {
				t.Fatalf("an unresolved conflict was applied: %v", err)
			}
			sameTrees(t, contents(t, s.dir), before)
			s.sh(tree.Dir(), fmt.Sprintf("rm -rf %[1]s %[1]s.conflict; echo settled >%[1]s", r.Conflicts[0].Path))
			s.apply(tree)
			testkit.Equal(t, s.sh(s.dir, "cat b c "+r.Conflicts[0].Path), "agent\nuser\nsettled")
		})
	}
}

func TestAnIgnoredFileThatBothWroteIsLeftAndKeepsTheCopy(t *testing.T) {
	s := newSite(t, "echo 1 >a; echo 1 >app.log; echo '*.log' >.gitignore"+committed)
	tree := s.copy("s")
	s.sh(tree.Dir(), "echo agent >>app.log; echo 2 >a")
	s.sh(s.dir, "echo user >>app.log")
	testkit.InOrder(t, s.apply(tree).String(), "modified  a", "left      app.log")
	testkit.Equal(t, s.sh(s.dir, "cat a app.log"), "2\n1\nuser")
	testkit.Equal(t, tree.RemoveIfApplied(t.Context()), false)
}

func TestALargeFileIsAppliedAndComesBack(t *testing.T) {
	s := newSite(t, "head -c 5000000 /dev/urandom >big")
	before := contents(t, s.dir)
	tree := s.copy("s")
	s.sh(tree.Dir(), "echo more >>big")
	s.apply(tree)
	sameTrees(t, contents(t, s.dir), contents(t, tree.Dir()))
	_, err := tree.Undo(t.Context(), Trial{})
	testkit.Must(t, err)
	sameTrees(t, contents(t, s.dir), before)
}

func TestAChangeThatKeepsSizeAndTimeIsSeen(t *testing.T) {
	s := newSite(t, "mkdir x y; echo 1 >x/f; echo 2 >y/f; echo 1 >g; touch -r x/f y/f g")
	tree := s.copy("s")
	s.sh(tree.Dir(), "mv x z; mv y x; mv z y; echo 2 >g; touch -r x/f g")
	s.apply(tree)
	testkit.Equal(t, s.sh(s.dir, "cat x/f y/f g"), "2\n1\n2")
}

func TestABranchHasTheCopysCommitsAndChangesButNotTheUsersOtherWork(t *testing.T) {
	s := newSite(t, "echo 1 >a; echo 1 >b; echo 1 >c; echo '*.out' >.gitignore"+committed+"; echo dirty >c")
	tree := s.copy("s")
	s.sh(tree.Dir(), "echo 2 >a; git commit -qm mine a; rm b; echo n >n; echo r >r.out")
	before := contents(t, s.dir)
	r, err := tree.Branch(t.Context(), tree.DefaultBranch(), "The rest", nil)
	testkit.Must(t, err)
	testkit.InOrder(t, r.String(), "left      r.out")
	sameTrees(t, contents(t, s.dir), before)
	testkit.Equal(t, s.sh(s.dir, "git log --format=%s hame/s; git diff --name-status main hame/s"), "The rest\nmine\nfirst\nM\ta\nD\tb\nA\tn")
	if _, err := tree.Branch(t.Context(), "main", "", nil); err == nil {
		t.Fatal("the user's branch was moved")
	}
	_, err = tree.Undo(t.Context(), Trial{})
	testkit.Must(t, err)
	testkit.Equal(t, s.sh(s.dir, "git branch"), "* main")
}

func TestPruneNeverRemovesWorkThatWasNotApplied(t *testing.T) {
	s := newSite(t, "echo 1 >a"+committed)
	for name, script := range map[string]string{
		"idle": "true", "used": "true", "applied": "echo 2 >b", "changed": "echo 2 >a", "undone": "echo 2 >c",
		"committed": "git switch -qc side; echo 2 >a; git commit -qam two; git switch -q main",
	} {
		s.sh(s.copy(name).Dir(), script)
	}
	s.apply(s.copy("applied"))
	s.apply(s.copy("undone"))
	_, err := s.copy("undone").Undo(t.Context(), Trial{})
	testkit.Must(t, err)
	release, err := s.copy("used").Use(t.Context())
	testkit.Must(t, err)
	defer release()
	left := func(days time.Duration) string {
		s.store.Prune(t.Context(), time.Now().Add(days*24*time.Hour))
		return strings.Join(strings.Fields(s.sh(string(s.store), "ls")), " ")
	}
	testkit.Equal(t, left(0), "applied changed committed idle undone used")
	testkit.Equal(t, left(2), "applied changed committed undone used")
	testkit.Equal(t, left(8), "changed committed undone used")
}

func TestNamesFitFoldersAndBranchesAndStayApart(t *testing.T) {
	seen := map[string]bool{}
	for _, session := range []string{"fix", "Fix", "fix it", "fix-it", "-x", "a..b.lock", "日本", "日", strings.Repeat("n", 200)} {
		name := Name(session)
		if seen[name] || exec.Command("git", "check-ref-format", "--branch", name).Run() != nil || strings.ContainsAny(name, " /") {
			t.Errorf("%q gives %q", session, name)
		}
		seen[name] = true
	}
}
