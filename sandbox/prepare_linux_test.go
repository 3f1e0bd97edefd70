package sandbox

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/host"
	"github.com/hame/hame/tools"
)

// bash returns a new bash tool. Its first command gets a shell of its own, and
// each later one the shell that was prepared after the one before.
func (w *world) bash() func(command string) string {
	tool := tools.Bash(w.Sandbox)
	return func(command string) string {
		w.Helper()
		c := &hame.Call{Tool: &tool, Limit: 10_000}
		c.Args, _ = json.Marshal(map[string]string{"command": command})
		c.Access, _ = tool.Access(c)
		out, err := tool.Run(w.Context(), c)
		if err != nil {
			w.Fatalf("%s: %v", command, err)
		}
		return out.Text
	}
}

const whichShell = `grep -c 'read -[r]d' /proc/$$/cmdline; :`

func TestAPreparedShellActsAsAFreshOne(t *testing.T) {
	w := newWorld(t).open(Config{})
	warm := w.bash()
	if first, second := warm(whichShell), warm(whichShell); first != "0\n" || second != "1\n" {
		t.Fatalf("prepared shells: %q, then %q", first, second)
	}
	for _, command := range []string{
		`echo "$? $0 $# $- $SECONDS $SHLVL $LINENO $PWD [$IFS] $BASH_EXECUTION_STRING"`, "exit 3", "false", "kill -9 $$", "-x", "nosuch\n\nnosuch",
		"cat; read x; echo $?; readlink /proc/$$/fd/0; ls /proc/self/fd; :", "set -e; false; echo on", "trap 'echo bye' EXIT", `echo 'é\ ' \`,
		"cat <<'E'\n a $b\nE\n", "echo ${x?}; echo on", "echo \xff >/dev/stderr", "env | sort", "x=1; cd /", "echo $x; pwd", "touch ../outside",
		"echo " + strings.Repeat("x", 505), "echo " + strings.Repeat("x", 600),
	} {
		if got, want := warm(command), w.bash()(command); got != want {
			t.Errorf("%q gave %q, and in a fresh shell %q", command, got, want)
		}
	}
}

func TestAPreparedShellKeepsUpWithTheConfinement(t *testing.T) {
	for _, level := range []Level{Namespaces, Landlock} {
		t.Run(string(level), func(t *testing.T) {
			w := newWorld(t)
			w.open(Config{Denied: []string{w.project + "/**/.env"}}, level)
			// Feed is called directly, so that each change surely comes after the start.
			refuses := func(why string, change func()) {
				t.Helper()
				p := w.prepared()
				change()
				if fed, err := p.Feed("touch $TMPDIR/ran"); fed || err != nil {
					t.Errorf("it was fed although %s: %v", why, err)
				}
				p.Wait()
			}
			refuses("the workspace became read-only", func() { w.SetReadOnly(true) })
			refuses("the workspace became writable", func() { w.SetReadOnly(false) })
			refuses("a denied file appeared", func() { w.write("project/.env", "DECOY") })
			w.works("test ! -e $TMPDIR/ran")
			if level == Namespaces {
				w.fails("cat .env")
				p := w.prepared()
				w.write("home/.netrc", "DECOY")
				if fed, err := p.Feed("! grep DECOY ~/.netrc"); !fed || err != nil {
					t.Fatal("not fed:", err)
				}
				if exit, _ := p.Wait(); exit.Code != 0 {
					t.Error("a key that appeared after the start could be read")
				}
			}
		})
	}
}

func TestAPreparedShellThatNoLongerFitsIsReplaced(t *testing.T) {
	w := newWorld(t)
	w.write("project/sub/old", "")
	w.project += "/sub"
	bash := w.open(Config{}).bash()
	bash("true")
	killed, moved := w.prepared(), w.prepared()
	killed.Kill()
	killed.Wait()
	if fed, _ := killed.Feed("true"); fed {
		t.Error("a dead process was fed")
	}
	os.Rename(w.project, w.project+".old")
	w.write("project/sub/new", "")
	if fed, _ := moved.Feed("true"); fed {
		t.Error("a process in a folder that has moved was fed")
	}
	if got := bash("ls"); got != "new\n" {
		t.Errorf("ls gave %q", got)
	}
}

func (w *world) prepared() *process {
	w.Helper()
	null, _ := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	defer null.Close()
	p, err := (&process{sandbox: w.Sandbox}).Prepare(w.Context(), host.Command{Args: []string{"bash", "-c", `eval "$(cat)"`}, Output: null})
	if err != nil {
		w.Fatal(err)
	}
	w.works("true") // Commands start in order, so p has started.
	return p.(*process)
}
