package gitstatus

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func project(t *testing.T, script string) string {
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	t.Setenv("HOME", t.TempDir())
	cmd := exec.Command("bash", "-ec", `git config --global user.name A; git config --global user.email a@example.com
		git init -qb main; echo 1 >a; git add a; git commit -qm a; `+script)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return dir
}

func TestTheLineGivesTheBranchAndWhatIsUncommitted(t *testing.T) {
	for script, want := range map[string]string{
		"":                              "Git at the start: on main; the tree was clean.",
		"rm -rf .git":                   "",
		"rm -rf .git; git init -qb new": "Git at the start: on new.",
		"echo 2 >a; touch 'é\nx'":       `Git at the start: on main; the user's uncommitted work: M a, ?? "é\nx"`,
		"git checkout -q --detach":      "Git at the start: on no branch; the tree was clean.",
		"git checkout -q --track -b b main; git commit -q --allow-empty -m b":                                                       "Git at the start: on b...main [ahead 1]; the tree was clean.",
		"git checkout -qb b; echo 2 >a; git commit -qam b; git checkout -q main; echo 3 >a; git commit -qam c; git merge b || true": "Git at the start: on main, in the middle of a merge; the user's uncommitted work: UU a",
	} {
		if got := Describe(t.Context(), project(t, script)); got != want {
			t.Errorf("after %q:\n%s\nwant\n%s", script, got, want)
		}
	}
}

func TestARepositoryCannotMakeItRunAProgram(t *testing.T) {
	const filter = `[filter "x"]\n\tclean = touch ran\n`
	for _, script := range []string{
		"git config core.fsmonitor 'touch ran'",
		"printf '" + filter + "' >>.git/config",
		"printf '" + filter + "' >.git/more; git config include.path more",
		"printf '" + filter + "' >.git/config.worktree; git config extensions.worktreeConfig true",
		`printf '[filter.x]\n\tclean = touch ran\n' >>.git/config`,
		"printf '" + filter + "' >>.git/config; mv .git/config .git/real; ln -s real .git/config",
		"cp -r .git g; printf '" + filter + "' >>g/config; echo ../g >.git/commondir",
	} {
		dir := project(t, "echo '* filter=x' >.gitattributes; touch -t 200101010000 a; "+script)
		Describe(t.Context(), dir)
		if _, err := os.Stat(dir + "/ran"); err == nil {
			t.Errorf("after %q, a program ran", script)
		}
		exec.Command("git", "-C", dir, "status").Run()
		if _, err := os.Stat(dir + "/ran"); err != nil {
			t.Errorf("after %q, not even plain git runs the program", script)
		}
	}
}
