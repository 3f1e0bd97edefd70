package e2e

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hame/hame/internal/model/mockapi"
)

var undoSeeds = flag.Uint64("undo-seeds", 12, "how many histories the property test of undo tries")

func (u *user) try(script string) (string, error) {
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir = u.dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + u.home, "GIT_AUTHOR_DATE=1700000000 +0000", "GIT_COMMITTER_DATE=1700000000 +0000"}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (u *user) shell(script string) string {
	u.Helper()
	out, err := u.try(script)
	if err != nil {
		u.Fatalf("%s: %v\n%s", script, err, out)
	}
	return out
}

const (
	undoProject = `git config --global user.name u; git config --global user.email u@example.com; git config --global init.defaultBranch main
mkdir -p src/deep data; printf '.env\ndata/\nlib/\nnotes*/\n' >.gitignore; for f in a b src/c src/deep/d .env data/e; do echo $f >$f; done; seq 30000 >data/big; ln -s a link
ln data/e data/twin; ln .env data/env; mkdir -p notes/deep; echo n >notes/n; echo m >notes/deep/m
git init -q; git add -A; git commit -qm one; git tag base; git checkout -qb old; echo old >a; git rm -q b; git commit -qam old; git checkout -q main
echo stashed >b; git stash -q; echo staged >src/c; git add src/c; echo work >a
git init -q lib; echo l >lib/l; git -C lib add l; git -C lib commit -qm lib`

	// describeAll prints all that a person could tell of the files and of each repository.
	describeAll = `find . -name .git -prune -o -type f -printf '%p %m %U:%G %n links\n' -o -printf '%p %y %m %U:%G %l\n' | sort; find . -name .git -prune -o -type f -print | sort | xargs -rd '\n' cksum
for d in $(find . -name .git -prune | sort); do echo $d; g="git --git-dir=$d"
$g fsck --no-dangling --no-progress || :; cat $d/HEAD || :; $g for-each-ref || :; $g ls-files -s || :; $g reflog --format='%H %gs' stash -- 2>/dev/null || :; done`
)

func (u *user) setUpForUndo() {
	u.shell(undoProject)
	for _, path := range []string{"b", "src", "data/big", "data/e"} {
		if err := unix.Setxattr(u.dir+"/"+path, "user.origin", []byte(path), 0); err != unix.ENOTSUP {
			u.must(err)
		}
	}
}

func (u *user) wholeState() string {
	state := u.shell(describeAll)
	for path := range strings.FieldsSeq(u.shell("find . -name .git -prune -o -print | sort")) {
		value := make([]byte, 100)
		if n, err := unix.Lgetxattr(u.dir+"/"+path, "user.origin", value); err == nil {
			state += fmt.Sprintf("%s has the attribute %s\n", path, value[:n])
		}
	}
	return state
}

func agentsCommand(random *rand.Rand) string {
	pick := func(list string) string {
		choices := strings.Split(list, "|")
		return choices[random.IntN(len(choices))]
	}
	const paths = "a|b|src|src/c|src/deep|src/deep/d|.env|data|data/e|data/big|data/twin|link|lib|lib/l|new|new/x|u0|u1"
	command := pick("rm -rf P|rm -rf P|mv P Q|mv P Q|cp -a P Q|echo junk >P|echo junk >>P|sed -i s/./x/ P|truncate -s 1 P|chmod 700 P|ln -sfn P Q|mkdir -p P|" +
		"mv P moved; ln -sr moved P|mv -T P Q|ln -f P Q|rm -rf P; ln -sr Q P|rm -rf P; mkdir -p P/d|rm -rf P; echo junk >P|" +
		"echo junk >>P; rm P|chown -h 1:1 P|cp --attributes-only --preserve=xattr data/big P|rm notes*/n|rm -r notes*/deep|sed -i s/./x/ notes*/deep/m|" +
		"git checkout -qB topic|git branch -m old old/er|git commit -q --amend -m amended|git rebase --autostash old|git tag -fam note old-tag|git stash clear|" +
		"git reflog expire --expire=now --all|git pack-refs --all|git worktree add -q new|git reset -q --soft old|" +
		"git clean -ffdxq|git reset -q --hard|git checkout -qf old|git add -A; git commit -qm agent|git stash -uq|git stash drop|git stash pop|git branch -D old|" +
		"git merge old|git gc -q --prune=now|rm -rf .git|rm -rf lib/.git|git -C lib commit --amend -qm amended|git rm -rq --cached .")
	return strings.NewReplacer("P", pick(paths), "Q", pick(paths)).Replace(command)
}

// usersCommand has the same effect whatever the agent has done, unless that took the repository away.
func usersCommand(random *rand.Rand, n int) string {
	const commit = "$(git commit-tree -p base -m mine%d base^{tree})"
	choices := []string{
		"rm -rf u0; echo mine%d >u0", "rm -rf u1; echo mine%d >u1", "git branch mine%d base", "git status >/dev/null # %d", "git pack-refs --all # %d",
		"mv notes* notes%d", "git tag -f mine " + commit, "git branch -f work " + commit, "echo mine%d >staged%[1]d; git add staged%[1]d",
		"git stash store -m mine%d $(git commit-tree -p base -p " + strings.Replace(commit, "%d", "%[1]d", 1) + " -m stash base^{tree})",
	}
	return "git --git-dir=.git rev-parse -q --verify base >/dev/null; " + fmt.Sprintf(choices[random.IntN(len(choices))], n)
}

// The control has the user's and the second session's changes alone.
func TestPropertyARewindLeavesWhatOthersDidAndNothingElse(t *testing.T) {
	for seed := range *undoSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 15))
			u := newUserOf(t)
			control := newUserOf(t)
			u.setUpForUndo()
			control.setUpForUndo()
			for step := range 8 {
				meanwhile := func() {
					name := fmt.Sprint("other", step)
					u.act("other", bash("echo other >"+name))
					control.write(name, "other\n")
				}
				if random.IntN(4) == 0 {
					args, _ := json.Marshal(map[string]string{"path": []string{"a", ".env", "made/deep/f", "data/e"}[random.IntN(4)], "content": "written\n"})
					u.act("s", mockapi.Use("write", string(args)), mockapi.Use("write", string(args)))
				} else {
					u.actAndWait(agentsCommand(random)+"; "+agentsCommand(random), meanwhile, random.IntN(3) == 0)
				}
				script := usersCommand(random, step)
				if _, err := u.try(script); err == nil {
					t.Log("user: ", script)
					control.shell(script)
				}
			}
			withAgent := u.wholeState()
			said := u.hame(0, "rewind", "s", "--step", "1")
			want := control.wholeState()
			u.sameLines(withoutOnlyCopies(u.wholeState(), want, said), want, said)
			said = u.hame(0, "rewind", "s", "--undo")
			u.sameLines(u.wholeState(), withAgent, said)
		})
	}
}

func TestARewoundWorktreeSubagentLeavesNoBranch(t *testing.T) {
	for _, mode := range []string{"auto", "full"} {
		for _, work := range []mockapi.Turn{bash("echo new >added"), mockapi.Use("write", `{"path": "added", "content": "new"}`)} {
			u := newUserOf(t)
			u.setUpForUndo()
			start := u.wholeState()
			u.delegateToWorktree(mode, work)
			withAgent := u.wholeState()
			u.contains(withAgent, "refs/heads/hame/")
			said := u.hame(0, "rewind", "s")
			u.sameLines(u.wholeState(), start, said)
			said = u.hame(0, "rewind", "s", "--undo")
			u.sameLines(u.wholeState(), withAgent, said)
		}
	}
}

func TestARewindLeavesASubagentsWorktreeThatHoldsWork(t *testing.T) {
	u := newUserOf(t)
	u.setUpForUndo()
	u.delegateToWorktree("auto", bash("echo new >added; echo new >.env"))
	u.contains(u.hame(0, "rewind", "s"), "refs/heads/hame/")
	u.contains(u.hame(0, "ps", "--worktrees", "--json"), `"unapplied":1`)
}

func (u *user) delegateToWorktree(mode string, work mockapi.Turn) {
	task := mockapi.Use("task", `{"prompt": "Add a file.", "worktree": true}`)
	u.api = mockapi.Start(u.T, task, work, mockapi.Say("Added."), mockapi.Say("Done."))
	u.run(0, "--session", "s", "--mode", mode, "--on-ask", "deny", "Go.")
}

// withoutOnlyCopies drops from got the one thing that a rewind may add: the place, which it
// names, where the agent had put a file that the user then wrote anew.
func withoutOnlyCopies(got, want, said string) string {
	if !regexp.MustCompile(`leave +u\d/? \(changed since`).MatchString(said) {
		return got
	}
	var marks []string
	for _, left := range regexp.MustCompile(`leave +(\S+?)/? \(it (may hold the only copy|holds files that stay)`).FindAllStringSubmatch(said, -1) {
		marks = append(marks, "./"+left[1]+" ", "./"+left[1]+"\n")
		if left[1] == ".git/refs/stash" {
			marks = append(marks, " WIP on ")
			tip := regexp.MustCompile(`.*\trefs/stash\n`)
			got = strings.Replace(got, tip.FindString(got), tip.FindString(want), 1)
		}
	}
	var rest strings.Builder
	for line := range strings.Lines(got) {
		named := slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(line, mark) })
		if !named || strings.Contains(want, line) {
			rest.WriteString(line)
		}
	}
	return rest.String()
}

func (u *user) sameLines(got, want, said string) {
	u.Helper()
	if got != want {
		u.must(os.WriteFile(u.home+"/got", []byte(got), 0o600))
		u.must(os.WriteFile(u.home+"/want", []byte(want), 0o600))
		u.Fatalf("%s\nafter: %s", u.shell("diff ~/want ~/got || :"), said)
	}
}

func (u *user) act(session string, turns ...mockapi.Turn) {
	u.api = mockapi.Start(u.T, append(turns, mockapi.Say("Done."))...)
	u.run(0, "--session", session, "--on-ask", "deny", "Go.")
}

// actAndWait holds the agent's command open while something else happens, and may then kill hame.
func (u *user) actAndWait(script string, meanwhile func(), kill bool) {
	u.Logf("agent: %s (killed: %v)", script, kill)
	dir := u.TempDir()
	u.must(syscall.Mkfifo(dir+"/ready", 0o666))
	u.must(syscall.Mkfifo(dir+"/go", 0o666))
	ready, err := os.OpenFile(dir+"/ready", os.O_RDWR, 0)
	u.must(err)
	defer ready.Close()
	u.api = mockapi.Start(u.T, bash(fmt.Sprintf("%s; echo >%s/ready; read <%[2]s/go", script, dir)), mockapi.Say("Done."))
	c := u.command(u.runArgs("--session", "s", "--on-ask", "deny", "--add-dir", dir, "Go.")...)
	u.must(c.Start())
	u.must(ready.SetReadDeadline(time.Now().Add(time.Minute)))
	_, err = bufio.NewReader(ready).ReadString('\n')
	u.must(err)
	meanwhile()
	if !kill {
		u.must(os.WriteFile(dir+"/go", []byte("\n"), 0))
		u.wait(c, 0)
		return
	}
	u.must(c.Process.Kill())
	u.wait(c, -1)
	u.shell(`for j in ~/.hame/snapshots/v2/journals/*; do [ ! -e $j ] || flock $j true; done`) // The sandbox seals its journal as it ends.
	u.api = mockapi.Start(u.T, mockapi.Say("Done."))
	u.run(0, "--session", "s")
}
